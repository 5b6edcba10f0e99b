"""Score a detector on a dataset, and fit its threshold."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.modeling.data import Rows
from gecforge.modeling.detector.detector import Detector, Judged
from gecforge.pipelines.metrics.labels import sentence_counts
from gecforge.pipelines.text.batch import Text, numbers
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.scores import Score, f_score, score

_THRESHOLDS = 1 / (1 + np.exp(-np.linspace(-2, 7, 91)))
_MOST_VALIDATION_ROWS = 30_000


class Evaluation(NamedTuple):
    split: str
    rows: int
    threshold: float
    false_alarms: float  # percent of the rows' clean sentences in which something is marked
    token: dict[str, Score]  # "any", "typed", and each type
    span: dict[str, Score]


def gold_labels(table: pa.Table, tokens: int) -> np.ndarray:
    labels = numbers(table["labels"].combine_chunks().flatten())
    if len(labels) != tokens:
        raise GecforgeError("the dataset's labels do not match the tokens of its text; build or import it again")
    return labels


def _judged(detector: Detector, rows: Rows) -> Iterator[tuple[Judged, np.ndarray, np.ndarray]]:
    """The texts as judged, their labels, and the highest confidence in each clean sentence."""
    for table in rows.windows(["text", "target", "labels"]):
        noisy, clean = (detector.judge(Text.from_arrow(table[name])) for name in ("text", "target"))
        highest = np.maximum.reduceat(np.append(clean.confidence, 0), clean.tokens.offsets[:-1])
        yield noisy, gold_labels(table, len(noisy.guesses)), highest


def fit_threshold(detector: Detector, rows: Rows) -> tuple[float, float]:
    """The threshold with the best token F0.5 among those that leave clean sentences alone, and its F0.5.

    Training text is mostly wrong and real text mostly right, so the best F0.5 alone would flood an article with alarms.
    """
    counts, seen = np.zeros((len(_THRESHOLDS), 4)), 0
    for noisy, gold, highest in _judged(detector, rows):
        for at, threshold in enumerate(_THRESHOLDS):
            marked = noisy.confidence > threshold
            counts[at] += (marked & (gold > 0)).sum(), marked.sum(), (gold > 0).sum(), (highest > threshold).sum()
        seen += len(highest)
        if seen >= _MOST_VALIDATION_ROWS:
            break
    is_quiet = counts[:, 3] <= max(detector.card.config.false_alarms * seen, counts[-1, 3])
    scores = f_score(*counts[:, :3].T)
    best = np.where(is_quiet, scores, -1).argmax()
    return float(_THRESHOLDS[best]), float(scores[best])


def on_dataset(detector: Detector, rows: Rows, threshold: float | None = None) -> Evaluation:
    threshold = detector.card.threshold if threshold is None else threshold
    types, parts, alarms = [label[2:] for label in detector.card.labels[1::2]], [], 0
    for noisy, gold, highest in _judged(detector, rows):
        parts.append(sentence_counts(noisy.labels(threshold), gold, noisy.tokens.offsets, types))
        alarms += int((highest > threshold).sum())
    scores = {key: score(np.concatenate([part[key] for part in parts])) for key in parts[0]}
    token, span = ({name: own for (kind, name), own in scores.items() if kind == unit} for unit in ("token", "span"))
    return Evaluation(rows.split, rows.size, threshold, 100 * alarms / rows.size, token, span)
