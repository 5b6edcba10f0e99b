"""Score a detector, and fit its threshold."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gecforge.modeling.data import Rows
from gecforge.modeling.detector.detector import Detector
from gecforge.modeling.detector.model import Judged
from gecforge.pipelines.metrics.gold import DATASET_COLUMNS, Gold, gold_of_tables
from gecforge.pipelines.metrics.gold_labels import GoldLabels, Mark
from gecforge.pipelines.text.batch import Text, batches, numbers
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.scores import Evaluation, f_score

_THRESHOLDS = 1 / (1 + np.exp(-np.linspace(-2, 7, 91)))  # evenly spaced in log-odds, from 0.12 to 0.999
_SENTENCES_AT_ONCE = 30_000


def gold_labels(table: pa.Table, tokens: int) -> np.ndarray:
    """The labels of all rows, which must be as many as the tokens that the model reads in them."""
    labels = numbers(table["labels"].combine_chunks().flatten())
    if len(labels) != tokens:
        raise GecforgeError("the dataset's labels do not match the tokens of its text; build or import it again")
    return labels


def _highest_confidences(judged: Judged) -> np.ndarray:
    """In each sentence."""
    return np.maximum.reduceat(np.append(judged.confidence, 0), judged.tokens.offsets[:-1])


def _count_above(confidences: np.ndarray) -> np.ndarray:
    """For each of the thresholds."""
    return len(confidences) - np.searchsorted(np.sort(confidences), _THRESHOLDS, side="right")


def fit_threshold(detector: Detector, rows: Rows) -> tuple[float, float]:
    """The threshold with the best token F0.5 among those that leave clean sentences alone, and its F0.5.

    Training text is mostly wrong and real text mostly right, so the best F0.5 alone would flood an article with alarms.
    """
    correct, proposed, wanted, alarms = np.zeros((4, len(_THRESHOLDS)))
    for table in rows.windows(["text", "target", "labels"]):
        noisy = detector.judge(Text.from_arrow(table["text"]))
        is_error = gold_labels(table, len(noisy.confidence)) > 0
        correct += _count_above(noisy.confidence[is_error])
        proposed += _count_above(noisy.confidence)
        wanted += is_error.sum()
        alarms += _count_above(_highest_confidences(detector.judge(Text.from_arrow(table["target"]))))
    # If every threshold raises too many alarms, the quietest will have to do.
    is_quiet = alarms <= max(detector.card.config.false_alarms * rows.size, alarms[-1])
    scores = f_score(correct, proposed, wanted)
    best = np.where(is_quiet, scores, -1).argmax()
    return float(_THRESHOLDS[best]), float(scores[best])


def _labels_by_row(detector: Detector, sentences: list[str], threshold: float) -> Iterator[list[int]]:
    """For a dataset's sentences, which are normalised and need no splitting."""
    for batch in batches(sentences, _SENTENCES_AT_ONCE):
        judged = detector.judge(batch)
        labels = judged.labels(threshold).tolist()
        yield from (labels[start:end] for start, end in pairwise(judged.tokens.offsets.tolist()))


def on_gold(detector: Detector, gold: Gold, threshold: float | None = None) -> Evaluation:
    """The scores that `score --metric labels` gives its predictions, and its false alarms on the references."""
    threshold = detector.card.threshold if threshold is None else threshold
    answers = GoldLabels(gold, types=[label.removeprefix("B-") for label in detector.card.labels[1::2]])
    clean = gold.reference_texts
    if gold.kind == "conll":
        clean = [source for source, is_right in zip(gold.sources, answers.are_right(), strict=True) if is_right]
    if gold.kind == "dataset":
        predicted = list(_labels_by_row(detector, gold.sources, threshold))
        alarms = sum(map(any, _labels_by_row(detector, clean, threshold)))
    else:
        predicted = [
            answers.labels_of(row, [Mark.in_text(source, span.start, span.end, span.type) for span in spans])
            for row, (source, spans) in enumerate(zip(gold.sources, detector(gold.sources, threshold), strict=True))
        ]
        alarms = sum(map(bool, detector(clean, threshold)))
    scores = answers.scores(predicted).scores
    false_alarms = 100 * alarms / max(len(clean), 1)
    return Evaluation(
        gold.split, scores.sentences, threshold, false_alarms, scores.token, scores.span, scores.signature
    )


def on_dataset(detector: Detector, rows: Rows, threshold: float | None = None) -> Evaluation:
    """`on_gold`, for rows that are already open."""
    gold = gold_of_tables(rows.windows(DATASET_COLUMNS), rows.manifests, rows.split, "the dataset")
    return on_gold(detector, gold, threshold)
