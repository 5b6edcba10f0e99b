"""`gecforge.evaluate`: score a model of either kind."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gecforge.modeling.corrector import evaluation as correction
from gecforge.modeling.corrector.corrector import Corrector
from gecforge.modeling.detector import evaluation as detection
from gecforge.modeling.detector.detector import Detector
from gecforge.pipelines.metrics.gold import Gold, Reading, read_gold
from gecforge.pipelines.metrics.score import METRICS, checked_choice
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.scores import CorrectionScores
from gecforge.storage.paths import PathLike

_CORRECTOR_LANGUAGE = "zh"


def is_corrector(folder: PathLike) -> bool:
    """Rather than a detector."""
    return Path(folder, CorrectorCard.FILE).exists()


def _checked(gold: Gold, lang: str) -> Gold:
    if gold.lang != lang:
        holder = "dataset" if gold.kind == "dataset" else "text"
        raise GecforgeError(f"{gold.name}: the {holder} is in {gold.lang}, but this model is for {lang}")
    return gold.with_only(gold.sentences)


def m2_scorer(path: PathLike) -> Callable[[Corrector], CorrectionScores]:
    """Scores correctors by MaxMatch. The gold is read at once, so that a fault in it is found before any training."""
    gold = _checked(read_gold(path, Reading()), _CORRECTOR_LANGUAGE)
    return partial(correction.on_gold, gold=gold, metric="maxmatch")


def evaluate(
    model: PathLike | Detector | Corrector,
    data: PathLike | Iterable[PathLike],
    *,
    metric: str | None = None,
    split: str | None = None,
    threshold: float | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    text_column: str | None = None,
    target_column: str | Sequence[str] = (),
    no_header: bool = False,
) -> Any:
    """Run a model on any gold that `score` takes. The keywords are the command's options.

    A detector's result is an Evaluation, by labels. A corrector's is that of `score`, by default by MaxMatch.
    """
    metric = checked_choice("metric", metric, METRICS)
    reading = Reading(
        encoding=encoding, format=format, text_column=text_column, target_column=target_column, no_header=no_header
    )
    if isinstance(model, Corrector) and threshold is not None:
        raise GecforgeError("a loaded corrector has its threshold already; give it to Corrector.load")
    if not isinstance(model, Detector | Corrector):
        model = Corrector.load(model, threshold=threshold) if is_corrector(model) else Detector.load(model)
    gold = read_gold(data, reading, split)
    if isinstance(model, Corrector):
        return correction.on_gold(model, _checked(gold, _CORRECTOR_LANGUAGE), metric)
    if metric not in (None, "labels"):
        raise GecforgeError(f"a detector makes no corrections for {metric} to score; its metric is labels")
    return detection.on_gold(model, _checked(gold, model.card.lang), threshold)
