"""The table of Wang and Liang (2024), from a plain Transformer to an ensemble."""

from collections.abc import Iterator
from typing import NamedTuple

from gecforge.checking.choices import MODEL_ALONE
from gecforge.checking.proofreader import Proofreader
from gecforge.modeling.evaluation import by_output, gold_for
from gecforge.modeling.experiments.bench import AS_IN_THE_PAPERS, Bench, check_config, minutes_of, training_rows
from gecforge.modeling.experiments.results import Result
from gecforge.modeling.loading import load_proposer
from gecforge.modeling.phases import phase
from gecforge.modeling.training.config import load_config
from gecforge.pipelines.metrics.gold import Gold, read_gold
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.schemas.corrector import CorrectorConfig
from gecforge.storage.paths import PathLike

NAME = "correction"
_BERT = "google-bert/bert-base-chinese"
_CONFIGS = {"transformer": "paper-transformer", "init": "paper-init", "fuse": "paper"}


class _Row(NamedTuple):
    name: str
    paper: float  # the published F0.5
    kind: str
    is_boosted: bool = False
    has_more_data: bool = False
    models: int = 1


TABLE = [
    _Row("Transformer", 27.86, "transformer"),
    _Row("BERT init", 29.35, "init"),
    _Row("BERT fuse", 29.74, "fuse"),
    _Row("MacBERT init", 30.74, "init"),
    _Row("MacBERT fuse", 31.53, "fuse"),
    _Row("MacBERT init + fluency boost", 31.38, "init", is_boosted=True),
    _Row("MacBERT fuse + fluency boost", 31.88, "fuse", is_boosted=True),
    _Row("MacBERT fuse + fluency boost + more data", 34.76, "fuse", is_boosted=True, has_more_data=True),
    _Row(
        "MacBERT fuse + fluency boost + more data + ensemble",
        37.26,
        "fuse",
        is_boosted=True,
        has_more_data=True,
        models=3,
    ),
]


def _without_encoder_settings(config: CorrectorConfig) -> CorrectorConfig:
    """One baseline serves both the BERT rows and the plain Transformer, which has no pretrained layers."""
    network = config.network.model_copy(update={"layers": None, "frozen_layers": 0})
    training = config.training.model_copy(update={"encoder_rate": None})
    return config.model_copy(update={"network": network, "training": training})


def _config(row: _Row, bench: Bench) -> CorrectorConfig:
    """The MacBERT rows take `config` and the others `baseline`; without those, the paper's settings."""
    given = bench.config if row.name.startswith("MacBERT") else bench.baseline
    encoder = _BERT if row.name.startswith("BERT") and not given else None
    network = {"kind": row.kind, "encoder": encoder}
    config = load_config(CorrectorConfig, given or _CONFIGS[row.kind], network=network, training=AS_IN_THE_PAPERS)
    config = _without_encoder_settings(config) if row.kind == "transformer" else config
    check_config(config, given)
    return config


def _result(row: _Row, config: CorrectorConfig, bench: Bench, gold: Gold) -> Result:
    folders = bench.data if row.has_more_data else bench.data[:1]
    models = []
    for seed in range(config.training.seed, config.training.seed + row.models):
        seeded = load_config(CorrectorConfig, config, training={"seed": seed})
        models.append(bench.model(row.name, folders, seeded))
    with phase(f"Scoring {row.name}"):
        proposer = load_proposer(*models, fluency=config.network.encoder if row.is_boosted else None)
        scores = by_output(Proofreader(proposer, choices=MODEL_ALONE), gold, "maxmatch")
    return Result(
        name=row.name,
        setting=f"width {config.network.width}, depth {config.network.depth}, {config.training.epochs} epochs",
        paper=row.paper,
        score=scores.total,
        rows=training_rows(folders, "zh"),
        minutes=sum(map(minutes_of, models)),
        types={name: type_score.f05 for name, type_score in scores.types.items()},
    )


def results(bench: Bench, m2_file: PathLike) -> Iterator[Result]:
    """The first dataset holds the real pairs. The rest are the "more data"."""
    gold = gold_for("zh", read_gold(m2_file, ReadOptions()))  # A fault in it is found before any training.
    configs = {row: _config(row, bench) for row in TABLE if not bench.skips(row.name)}  # A bad one stops it at once.
    training_rows(bench.data, "zh")  # So does a bad dataset that only the last rows read.
    for row in TABLE:
        if row not in configs:
            yield Result(row.name, "skipped", row.paper)
        elif row.has_more_data and len(bench.data) < 2:
            yield Result(row.name, "needs a second dataset", row.paper)
        else:
            yield _result(row, configs[row], bench, gold)
