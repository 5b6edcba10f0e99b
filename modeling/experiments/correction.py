"""The table of Wang and Liang (2024), from a plain Transformer to an ensemble."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gecforge.modeling.corrector.corrector import Corrector
from gecforge.modeling.corrector.training import CONFIGS, train_corrector
from gecforge.modeling.data import Rows
from gecforge.modeling.experiments.bench import Bench, minutes_of
from gecforge.modeling.experiments.results import Result
from gecforge.modeling.runs import load_config
from gecforge.schemas.model import Config, CorrectorConfig
from gecforge.schemas.scores import CorrectionScores
from gecforge.storage.paths import PathLike

NAME, _BERT = "correction", "google-bert/bert-base-chinese"
_CONFIGS = {"transformer": "paper-transformer", "init": "paper-init", "fuse": "paper"}


class _Row(NamedTuple):
    name: str
    paper: float
    kind: str
    is_boosted: bool = False
    has_more_data: bool = False
    models: int = 1


_TABLE = [
    _Row("Transformer", 27.86, "transformer"),
    _Row("BERT init", 29.35, "init"),
    _Row("BERT fuse", 29.74, "fuse"),
    _Row("MacBERT init", 30.74, "init"),
    _Row("MacBERT fuse", 31.53, "fuse"),
    _Row("MacBERT init + fluency boost", 31.38, "init", True),
    _Row("MacBERT fuse + fluency boost", 31.88, "fuse", True),
    _Row("MacBERT fuse + fluency boost + more data", 34.76, "fuse", True, True),
    _Row("MacBERT fuse + fluency boost + more data + ensemble", 37.26, "fuse", True, True, 3),
]


def _config(row: _Row, config: PathLike | Config | None, baseline: PathLike | Config | None) -> CorrectorConfig:
    """The MacBERT rows take `config` and the others `baseline`; without those, the paper's settings."""
    given = config if row.name.startswith("MacBERT") else baseline
    encoder = _BERT if row.name.startswith("BERT") and not given else None
    return load_config(
        CorrectorConfig, CONFIGS, given or _CONFIGS[row.kind], network={"kind": row.kind, "encoder": encoder}
    )


def results(
    data: Sequence[str],
    bench: Bench,
    config: PathLike | Config | None,
    baseline: PathLike | Config | None,
    scored: Callable[[Corrector], CorrectionScores],
) -> Iterator[Result]:
    """The first dataset holds the real pairs. The rest are the "more data"."""
    configs = {row: _config(row, config, baseline) for row in _TABLE if not bench.skips(row.name)}
    for row in _TABLE:
        if row not in configs or (row.has_more_data and len(data) < 2):
            yield Result(row.name, "needs a second dataset" if row in configs else "skipped", row.paper)
            continue
        own, folders = configs[row], data if row.has_more_data else data[:1]
        seeds = ({"seed": own.training.seed + at} for at in range(row.models))
        seeded = (load_config(CorrectorConfig, CONFIGS, own, training=seed) for seed in seeds)
        models = [bench.model(row.name, train_corrector, folders, each) for each in seeded]
        found = scored(Corrector.load(*models, fluency=own.network.encoder if row.is_boosted else None))
        setting = f"width {own.network.width}, depth {own.network.depth}, {own.training.epochs} epochs"
        rows, by_type = Rows(folders, "train", "zh").size, {name: score.f05 for name, score in found.types.items()}
        yield Result(row.name, setting, row.paper, found.total, rows, sum(map(minutes_of, models)), by_type)
