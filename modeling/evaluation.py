"""`gecforge.evaluate`: score a model of either kind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gecforge.modeling.corrector import evaluation as correction
from gecforge.modeling.corrector.corrector import Corrector
from gecforge.modeling.data import Rows
from gecforge.modeling.detector import evaluation as detection
from gecforge.modeling.detector.detector import Detector
from gecforge.pipelines.metrics.score import gold_of
from gecforge.schemas.model import CorrectorCard
from gecforge.schemas.scores import CorrectionScores
from gecforge.storage.dataset import read_manifest
from gecforge.storage.paths import PathLike


def is_corrector(folder: PathLike) -> bool:
    return Path(folder, CorrectorCard.FILE).exists()


def m2_scorer(path: PathLike) -> Callable[[Corrector], CorrectionScores]:
    return partial(correction.on_m2, gold=gold_of(path))


def evaluate(
    model: PathLike | Detector | Corrector, data: PathLike, *, split: str | None = None, threshold: float | None = None
) -> detection.Evaluation | CorrectionScores:
    """On a dataset's test split, or else its last one. A corrector also takes an M2 file."""
    if not isinstance(model, Detector | Corrector):
        model = Corrector.load(model, threshold=threshold) if is_corrector(model) else Detector.load(model)
    if isinstance(model, Corrector) and Path(data).is_file():
        return m2_scorer(data)(model)
    split = split or next(reversed(read_manifest(data).splits), "test")
    if isinstance(model, Corrector):
        return correction.on_dataset(model, Rows([data], split, "zh"))
    return detection.on_dataset(model, Rows([data], split, model.card.lang), threshold)
