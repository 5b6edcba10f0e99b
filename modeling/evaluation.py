"""`gecforge.evaluate`: score a model of either kind."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from gecforge.checking.corrector import Corrector
from gecforge.checking.detector import Detector
from gecforge.checking.terms import Ignored
from gecforge.modeling import corrector_scores as correction
from gecforge.modeling import detector_scores as detection
from gecforge.pipelines.metrics.gold import PLAIN, Gold, ReadOptions, read_gold
from gecforge.pipelines.metrics.score import METRICS, checked_choice
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.scores import CorrectionScores
from gecforge.storage.model_card import holds_model
from gecforge.storage.paths import PathLike


def _checked(gold: Gold, lang: str) -> Gold:
    if gold.lang != lang:
        holder = "dataset" if gold.kind == "dataset" else "text"
        found = "another language" if gold.lang == PLAIN else gold.lang
        raise GecforgeError(f"{gold.name}: the {holder} is in {found}, but this model is for {lang}")
    return gold.with_only(gold.sentences)


def m2_scorer(path: PathLike) -> Callable[[Corrector], CorrectionScores]:
    """Scores correctors by MaxMatch. The gold is read at once, so that a fault in it is found before any training."""
    gold = _checked(read_gold(path, ReadOptions()), "zh")
    return partial(correction.on_gold, gold=gold, metric="maxmatch")


def evaluate(
    model: PathLike | Detector | Corrector,
    data: PathLike | Iterable[PathLike],
    *,
    metric: str | None = None,
    split: str | None = None,
    lang: str | None = None,
    threshold: float | None = None,
    ignore: Ignored = None,
    encoding: str = "utf-8",
    format: str | None = None,
    text_column: str | None = None,
    target_column: str | Sequence[str] = (),
    no_header: bool = False,
) -> Any:
    """Run a model on any gold that `score` takes. The keywords are the command's options.

    A detector's result is an Evaluation, by labels. A corrector's is that of `score`, by default by MaxMatch, or
    a speller's by `spelling`. So is a detector's by any other metric, which scores what `correct` would write.
    """
    metric = checked_choice("metric", metric, METRICS)
    reading = ReadOptions(
        encoding=encoding, format=format, text_column=text_column, target_column=target_column, no_header=no_header
    )
    if isinstance(model, Corrector) and threshold is not None:
        raise GecforgeError("a loaded corrector has its threshold already; give it to Corrector.load")
    if isinstance(model, Detector | Corrector):
        if ignore is not None:
            raise GecforgeError("a loaded model has its terms to ignore already; give them to its `load`")
    elif holds_model(CorrectorCard, model):
        model = Corrector.load(model, threshold=threshold, ignore=ignore, encoding=encoding)
    else:
        model = Detector.load(model, ignore=ignore, encoding=encoding)
    if isinstance(model, Detector) and metric not in (None, "labels"):
        proofreader = model.proofreader.with_threshold(threshold)
        if not proofreader.proposer.suggests:
            raise GecforgeError(f"this detector makes no corrections for {metric} to score; its metric is labels")
        model = Corrector(proofreader.proposer, proofreader.terms)
    gold = read_gold(data, reading, split, lang)
    if isinstance(model, Corrector):
        return correction.on_gold(model, _checked(gold, model.proofreader.proposer.lang), metric)
    return detection.on_gold(model, _checked(gold, model.proofreader.proposer.lang), threshold)
