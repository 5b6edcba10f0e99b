"""`gecforge.score`: a system's output against an M2 file, a file of pairs or a dataset."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Unpack

from gecforge.pipelines.metrics.chat_outputs import is_chat_output, unwrapped
from gecforge.pipelines.metrics.conventions import Metric, with_conventions
from gecforge.pipelines.metrics.copied_gold import check_not_copied
from gecforge.pipelines.metrics.counting import Counted
from gecforge.pipelines.metrics.gold import Gold, read_gold
from gecforge.pipelines.metrics.outputs import Output, corrected_sentences, read_output
from gecforge.pipelines.readers.options import ReadKeywords, ReadOptions
from gecforge.schemas import scores
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike

METRICS = ("maxmatch", "cherrant", "spelling", "labels", "wer")
SEGMENTATIONS = ("given", "gold", "characters")


def checked_choice(what: str, choice: str | None, known: Sequence[str]) -> str | None:
    """Return the choice in lower case, and refuse an unknown one."""
    if choice is not None and choice.lower() not in known:
        raise GecforgeError(f"unknown {what} {choice!r}; choose from: {', '.join(known)}")
    return choice and choice.lower()


def _correction_metric(metric: str, segmentation: str | None) -> Metric:
    """Each is imported when it is asked for, since loading another's kernels takes as long as scoring."""
    if metric == "cherrant":
        from gecforge.pipelines.metrics.cherrant.scoring import cherrant

        return cherrant
    if metric == "wer":
        from gecforge.pipelines.metrics.error_rate import word_error_rate

        return word_error_rate
    if metric == "spelling":
        from gecforge.pipelines.metrics.spelling import spelling

        return spelling
    from gecforge.pipelines.metrics.maxmatch.scoring import max_match

    return partial(max_match, segmentation=segmentation)


def score_output(
    output: Output, gold: Gold, metric: str | None = None, segmentation: str | None = None
) -> Counted[Any]:
    """Score one output: by default by MaxMatch, or by labels if the gold has nothing else."""
    metric = checked_choice("metric", metric, METRICS) or ("labels" if gold.kind == "conll" else "maxmatch")
    segmentation = checked_choice("segmentation", segmentation, SEGMENTATIONS)
    if segmentation and metric != "maxmatch":
        raise GecforgeError(f"a segmentation is for maxmatch; {metric} has its own")
    if is_chat_output(output):
        sentences, answered, answers = unwrapped(output, gold)
        counted = _counted(sentences, answered, metric, segmentation)
        counted = counted._replace(scores=counted.scores._replace(answers=answers))
    else:
        counted = _counted(output, gold, metric, segmentation)
    check_not_copied(output, gold, counted.scores)
    return counted


def _counted(output: Output, gold: Gold, metric: str, segmentation: str | None) -> Counted[Any]:
    if metric == "labels":
        from gecforge.pipelines.metrics.predictions import score_labels

        return score_labels(output, gold)
    sentences, gold = corrected_sentences(output, gold)
    count = _correction_metric(metric, segmentation)
    try:
        counted = count(sentences, gold)
        return counted if metric == "wer" else with_conventions(counted, sentences, gold, count)
    except GecforgeError as error:
        raise GecforgeError(f"{output.name}: {error}") from None


def score(
    hypotheses: PathLike | Iterable[Any],
    gold: PathLike | Iterable[PathLike],
    *,
    metric: str | None = None,
    compare: PathLike | Iterable[Any] | None = None,
    segmentation: str | None = None,
    split: str | None = None,
    lang: str | None = None,
    **read_keywords: Unpack[ReadKeywords],
) -> Any:
    """Score a file or a list with one output for each sentence of `gold`. The keywords are the command's options.

    The result is CorrectionScores for maxmatch and cherrant, SpellingScores, ErrorRateScores or LabelScores. Each has
    `total` and `signature`; and `comparison`, if a second output is given to `compare` with.
    """
    reading = ReadOptions(**read_keywords)
    answers = read_gold(gold, reading, split, lang)
    first = score_output(read_output(hypotheses, reading.encoding), answers, metric, segmentation)
    if compare is None:
        return first.scores
    second = score_output(read_output(compare, reading.encoding), answers, metric, segmentation)
    if first.scores.signature != second.scores.signature:
        raise GecforgeError(
            f"the two outputs are not scored alike ({first.scores.signature} and {second.scores.signature}); "
            "give both in one form, or choose a --segmentation"
        )
    if isinstance(first.scores, scores.ErrorRateScores):
        comparison = scores.compare_error_rates(first.counts, second.counts)
    else:
        beta = 1 if isinstance(first.scores, scores.SpellingScores) else 0.5
        comparison = scores.compare(first.counts, second.counts, beta)
    compared = first.scores._replace(comparison=comparison._replace(other_answers=second.scores.answers))
    if first.correction_counts is None or second.correction_counts is None:
        return compared
    return compared._replace(correction_comparison=scores.compare(first.correction_counts, second.correction_counts))
