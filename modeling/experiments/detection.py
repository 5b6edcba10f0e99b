"""The tables of Zhang et al., Computer Science 49(11), 2022."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from gecforge.checking.detector import Detector
from gecforge.modeling.evaluation import by_marks, gold_of_rows
from gecforge.modeling.experiments.bench import AS_IN_THE_PAPERS, Bench, check_config, minutes_of, training_rows
from gecforge.modeling.experiments.results import Result
from gecforge.modeling.hardware import find_hardware
from gecforge.modeling.networks.token_tagger.vectors import read_vectors
from gecforge.modeling.phases import phase
from gecforge.modeling.training.config import config_name, load_config
from gecforge.modeling.training.data import Rows
from gecforge.schemas.detector import DetectorConfig
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike


class _Row(NamedTuple):
    name: str
    paper: float | None  # the published F0.5
    network: dict[str, Any]


_BILSTM = _Row("BiLSTM + word2vec", 53.6, {"body": "bilstm"})
_MHAL = _Row("MHAL", 62.6, {"body": "mhal"})
_MBERT = _Row("mBERT", 66.5, {"body": "none", "features": False})
_WHOLE = _Row("mBERT + LSTM + features", 71.4, {"body": "bilstm", "features": True})
TABLES = {
    "comparison": [
        _BILSTM,
        _Row("BiLSTM + GloVe", 56.6, {"body": "bilstm"}),
        _Row("IDCNN + word2vec", 52.1, {"body": "idcnn"}),
        _Row("IDCNN + GloVe", 53.5, {"body": "idcnn"}),
        _MHAL,
        _MBERT,
        _WHOLE,
    ],
    "ablation": [
        _MBERT,
        _Row("mBERT + LSTM", 66.8, {"body": "bilstm", "features": False}),
        _Row("mBERT + features", 68.2, {"body": "none", "features": True}),
        _WHOLE,
        _Row(f"{_WHOLE.name}, tones stripped", None, _WHOLE.network | {"strip_tones": True}),
    ],
    # The paper shows this one only as a plot.
    "scaling": [row._replace(paper=None) for row in (_BILSTM, _MHAL, _WHOLE)],
}


def _setting(config: DetectorConfig) -> str:
    network = config.network
    size = f"{network.layers or 'all'} layers" if network.encoder else f"width {network.width}"
    return f"{size}, 1 epoch" if config.training.epochs == 1 else f"{size}, {config.training.epochs} epochs"


def _config(row: _Row, bench: Bench, glove: PathLike | None) -> DetectorConfig:
    """The mBERT rows take `config` and the others `baseline`. Raises if the row could not be trained."""
    has_encoder = row.name.startswith(_MBERT.name)
    by_hardware = "paper" if find_hardware().device_type == "cuda" else "reduced"
    given = (bench.config or by_hardware) if has_encoder else (bench.baseline or "baseline")
    base = load_config(DetectorConfig, given)
    if has_encoder and not base.network.encoder:
        raise GecforgeError(f"{config_name(given)}: the mBERT rows need a config with a network.encoder")
    network = row.network | {"vectors": str(glove) if "GloVe" in row.name else None}
    config = load_config(DetectorConfig, base, network=network, training=AS_IN_THE_PAPERS)
    check_config(config, given)
    return config


def results(name: str, bench: Bench, glove: PathLike | None) -> Iterator[Result]:
    """Every model is scored on the first dataset's test rows. Scaling trains on each dataset, the rest on all."""
    test = Rows(bench.data[:1], "test", "vi")
    if name == "scaling" and len(bench.data) < 2:
        raise GecforgeError("scaling needs two or more datasets: builds of one corpus that differ in --size")
    training_sets = [[folder] for folder in bench.data] if name == "scaling" else [list(bench.data)]
    sizes = [training_rows(folders, "vi") for folders in training_sets]
    configs = {
        row.name: _config(row, bench, glove)
        for row in TABLES[name]
        if not bench.skips(row.name) and (glove or "GloVe" not in row.name)
    }
    if glove:
        for width in {config.network.width for row_name, config in configs.items() if "GloVe" in row_name}:
            read_vectors(Path(glove), width)

    for row, (folders, rows) in product(TABLES[name], zip(training_sets, sizes, strict=True)):
        if config := configs.get(row.name):
            model = bench.model(row.name, folders, config)
            with phase(f"Scoring {row.name}"):
                score = by_marks(Detector.load(model).proofreader, gold_of_rows(test)).total
            yield Result(row.name, _setting(config), row.paper, score, rows, minutes_of(model))
        else:
            yield Result(row.name, "skipped" if bench.skips(row.name) else "needs --glove", row.paper, rows=rows)
