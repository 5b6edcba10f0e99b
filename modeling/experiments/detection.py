"""The tables of Zhang et al., Computer Science 49(11), 2022."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import torch

from gecforge.modeling.data import Rows
from gecforge.modeling.detector.detector import Detector
from gecforge.modeling.detector.evaluation import on_dataset
from gecforge.modeling.detector.training import CONFIGS, train_detector
from gecforge.modeling.experiments.bench import AS_IN_THE_PAPERS, Bench, minutes_of
from gecforge.modeling.experiments.results import Result
from gecforge.modeling.runs import config_name, load_config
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


def results(name: str, bench: Bench, glove: PathLike | None) -> Iterator[Result]:
    """Every model is scored on the first dataset's test rows. Scaling trains on each dataset, the rest on all."""
    test = Rows(bench.data[:1], "test", "vi")
    if name == "scaling" and len(bench.data) < 2:
        raise GecforgeError("scaling needs two or more datasets: builds of one corpus that differ in --size")
    by_hardware = "paper" if torch.cuda.is_available() else "reduced"
    for_encoders = load_config(DetectorConfig, CONFIGS, bench.config or by_hardware)
    for_baselines = load_config(DetectorConfig, CONFIGS, bench.baseline or "baseline")
    if not for_encoders.network.encoder:
        raise GecforgeError(f"{config_name(bench.config)}: the mBERT rows need a config with a network.encoder")
    training_sets = [[folder] for folder in bench.data] if name == "scaling" else [list(bench.data)]
    for row, folders in product(TABLES[name], training_sets):
        rows = Rows(folders, "train", "vi").size
        is_glove = "GloVe" in row.name
        if bench.skips(row.name):
            yield Result(row.name, "skipped", row.paper, rows=rows)
        elif is_glove and not glove:
            yield Result(row.name, "needs --glove", row.paper, rows=rows)
        else:
            base = for_encoders if row.name.startswith(_MBERT.name) else for_baselines
            network = row.network | {"vectors": str(glove) if is_glove else None}
            config = load_config(DetectorConfig, CONFIGS, base, network=network, training=AS_IN_THE_PAPERS)
            model = bench.model(row.name, train_detector, folders, config)
            score = on_dataset(Detector.load(model), test).token["any"]
            yield Result(row.name, _setting(config), row.paper, score, rows, minutes_of(model))
