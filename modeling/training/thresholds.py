"""Choose the confidences from which a model's marks and edits count, in either language.

Training text is mostly wrong and real text mostly right, so the threshold with the best score on validation rows would
flood an article with alarms. Their clean targets are real text, and show how often each type fires there.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gecforge.modeling.training.data import Rows
from gecforge.schemas.scores import f_score

THRESHOLDS = 1 / (1 + np.exp(-np.linspace(-4, 7, 111)))  # evenly spaced in log-odds, from 0.02 to 0.999

_FEWEST_WRONG_PAIRS = 50  # With fewer, one false mark more or less moves F0.5 by several points.
# Pairs label a type if it has this share of their errors. `import` takes a few typos for errors of other types.
_LABELLED_SHARE = 0.05
_NEIGHBOURS = np.array([1, 2, 3, 2, 1])  # Thresholds share their evidence, so that one lucky proposal does not decide.


class Basis(NamedTuple):
    """Rows on which to find the threshold with the best score."""

    rows: Rows
    types: frozenset[str] | None = None  # the types of error that a user's pairs label. None for built rows


class Verdict(NamedTuple):
    """A sentence's marks or edits, judged by one of its references."""

    errors: int  # that the reference has, in the same unit
    proposed: list[tuple[float, bool]]  # each one's confidence, and whether it is right

    @property
    def merit(self) -> tuple[int, int]:
        return sum(is_right for _, is_right in self.proposed), -self.errors


class Alarm(NamedTuple):
    """A mark or an edit in a clean sentence."""

    type: str
    confidence: float


def errors_by_type(rows: Rows) -> Counter[str]:
    types: Counter[str] = Counter()
    for table in rows.windows(["edits"]):
        types.update(pc.struct_field(pc.list_flatten(table["edits"]), "type").to_pylist())
    return types


def basis_of(validation: Rows, sample: Rows) -> Basis:
    """Take as many of the user's own pairs as `sample` has rows, if they are enough, and otherwise that sample."""
    imported = validation.imported().at_most(sample.size)
    tables = imported.windows(["edits"])
    if sum(np.count_nonzero(pc.list_value_length(table["edits"])) for table in tables) < _FEWEST_WRONG_PAIRS:
        return Basis(sample)
    types = errors_by_type(imported)
    return Basis(imported, frozenset(name for name, count in types.items() if count >= _LABELLED_SHARE * types.total()))


def _reaching(confidences: Sequence[float]) -> np.ndarray:
    """Tell for each of the thresholds which confidences reach it, as [threshold, confidence]."""
    return THRESHOLDS[:, None] <= np.array(confidences)


def best_threshold(by_sentence: Iterable[Iterable[Verdict]], beta: float = 0.5) -> float:
    """Choose the one with the best F-beta. Of a sentence's references, the one that agrees best counts."""
    verdicts = [max(of_sentence, key=lambda verdict: verdict.merit) for of_sentence in by_sentence]
    proposed = [each for verdict in verdicts for each in verdict.proposed]
    reached = _reaching([confidence for confidence, _ in proposed])
    right = reached @ np.array([is_right for _, is_right in proposed], np.int64)
    scores = f_score(right, reached.sum(axis=1), np.array(sum(verdict.errors for verdict in verdicts)), beta)
    smoothed = np.convolve(np.pad(scores, len(_NEIGHBOURS) // 2, "edge"), _NEIGHBOURS, "valid")
    return float(THRESHOLDS[(smoothed * (scores > 0)).argmax()])


def quiet_thresholds(
    alarms: Sequence[Alarm], errors: Mapping[str, int], allowed: float, *, is_calibrated: bool
) -> dict[str, float]:
    """Give each type the lowest threshold at which it keeps to its share of the `allowed` false alarms.

    That is its share of the `errors`. Clean text has real mistakes too. So where a confidence `is_calibrated`, an alarm
    counts only by its chance of being false.
    """
    thresholds = {}
    all_errors = max(sum(errors.values()), 1)
    for name in sorted({*errors, *(alarm.type for alarm in alarms)}):
        confidences = [alarm.confidence for alarm in alarms if alarm.type == name]
        chances = 1 - np.array(confidences) if is_calibrated else np.ones(len(confidences))
        is_quiet = _reaching(confidences) @ chances <= allowed * errors.get(name, 0) / all_errors
        # If every threshold raises too many alarms, the quietest will have to do.
        thresholds[name] = float(THRESHOLDS[is_quiet.argmax() if is_quiet.any() else -1])
    return thresholds
