"""Precision, recall and F-scores, from counts that add up over sentences; and what each metric reports."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

CORRECT, PROPOSED, GOLD = range(3)  # the columns of an array of counts, which has a row for each sentence
RESAMPLES = 1000  # the usual number, after Koehn (2004)
_MOST_BLOCKS = 2000  # Neighbouring sentences of a larger set are drawn together, which bounds time and memory.
_SIGNIFICANCE = 0.05

Answers = dict[str, int]  # of a chat model's output: how many answers were wrapped, or faulty, in each way


class Score(NamedTuple):
    """In percent. `interval` holds F0.5 (for spelling, F1) with 95% confidence, by a bootstrap over sentences."""

    correct: int
    proposed: int
    gold: int
    precision: float
    recall: float
    f05: float
    f1: float
    interval: tuple[float, float]


class ErrorRate(NamedTuple):
    """What turns the references into the outputs. `rate` is its sum over `words`, in percent, and may pass 100."""

    substitutions: int
    deletions: int
    insertions: int
    words: int  # of the references; in Chinese, characters
    rate: float
    interval: tuple[float, float]  # holds the rate with 95% confidence, by a bootstrap over sentences


class Comparison(NamedTuple):
    """Two outputs on the same sentences, by a paired bootstrap."""

    other: Score | ErrorRate  # the second output's total
    measure: str  # F0.5, F1 or error rate
    difference: float  # the first output's minus the second's, in points
    interval: tuple[float, float]  # holds the difference with 95% confidence
    p_value: float  # two-sided
    differ: bool  # whether p is below 0.05
    other_answers: Answers | None = None  # of the second output


class Conventions(NamedTuple):
    """Ways of writing in which an output differs from the gold throughout. The scores count them as wrong edits."""

    kinds: list[str]  # punctuation, final marks, quotation marks, character width, script, spacing or capitals
    sentences: int  # that differ so
    total: Score  # what the total would be if the output wrote them as the gold does


class CorrectionScores(NamedTuple):
    """Of the metrics maxmatch and cherrant."""

    sentences: int
    segmentation: str  # given, gold or characters
    total: Score
    types: dict[str, Score]
    signature: str = ""
    comparison: Comparison | None = None
    conventions: Conventions | None = None
    answers: Answers | None = None


class SpellingScores(NamedTuple):
    """`total` is sentence-level correction, as papers count it."""

    sentences: int
    total: Score
    sentence: dict[str, Score]  # "detection" and "correction"; a wrong fix is both a miss and a false one
    pycorrector: dict[str, Score]  # the same, but a wrong fix of a wrong sentence is only a miss
    character: dict[str, Score]  # "detection" and "correction"; in Vietnamese, by syllable
    accuracy: float  # percent of the sentences that come out right
    false_alarms: float  # percent of the right sentences that were changed
    signature: str = ""
    comparison: Comparison | None = None
    conventions: Conventions | None = None
    answers: Answers | None = None


class ErrorRateScores(NamedTuple):
    """Of the metric wer. Only `with_case` counts a difference of case."""

    sentences: int
    unit: str  # word or character
    total: ErrorRate
    before: ErrorRate  # of the gold's sources
    with_case: ErrorRate
    signature: str = ""
    comparison: Comparison | None = None
    answers: Answers | None = None


class LabelScores(NamedTuple):
    """`total` is `token["any"]`."""

    sentences: int
    total: Score
    token: dict[str, Score]  # "any"; and if the predictions have types, "typed" and each type
    span: dict[str, Score]
    signature: str = ""
    comparison: Comparison | None = None
    correction: dict[str, Score] | None = None  # "any" and each type, by token, if the predictions have replacements
    correction_comparison: Comparison | None = None
    conventions: Conventions | None = None
    answers: Answers | None = None


class Evaluation(NamedTuple):
    """The label scores of a model's marks, and those of its corrections if it suggests any."""

    split: str | None  # None for a file
    rows: int
    threshold: float | None  # An encoder-decoder has none.
    false_alarms: float  # percent of the rows' clean sentences in which something is marked
    token: dict[str, Score]  # "any", "typed", and each type
    span: dict[str, Score]
    signature: str = ""
    thresholds: dict[str, float] | None = None  # of the types that have their own
    correction: dict[str, Score] | None = None  # of the edits that `correct` makes: "any" and each type, by token
    correction_threshold: float | None = None
    correction_thresholds: dict[str, float] | None = None

    @property
    def total(self) -> Score:
        return self.token["any"]


Scores = CorrectionScores | SpellingScores | ErrorRateScores | LabelScores


def f_score(correct: np.ndarray, proposed: np.ndarray, gold: np.ndarray, beta: float = 0.5) -> np.ndarray:
    """Return the F-score in percent, and 0 where nothing is proposed or wanted."""
    return 100 * (1 + beta**2) * correct / np.maximum(beta**2 * gold + proposed, 1e-9)


@lru_cache(1)
def _resamplings(blocks: int) -> np.ndarray:
    """[resample, block]: how often each resample draws each block."""
    draws = np.random.default_rng(0).integers(blocks, size=(RESAMPLES, blocks))
    return np.array([np.bincount(drawn, minlength=blocks) for drawn in draws], np.float64)


def _resampled_totals(counts: np.ndarray) -> np.ndarray:
    """[column, resample]. Arrays of one length get the same resamples, which is what pairs a comparison."""
    block_starts = np.linspace(0, len(counts), min(len(counts), _MOST_BLOCKS), endpoint=False, dtype=int)
    blocks = np.add.reduceat(counts, block_starts, dtype=np.float64)
    return (_resamplings(len(blocks)) @ blocks).T


def _resampled_f_scores(counts: np.ndarray, beta: float) -> np.ndarray:
    correct, proposed, gold = _resampled_totals(counts)
    scores = f_score(correct, proposed, gold, beta)
    # A resample of a few sentences may hold nothing to count. It says nothing, so it takes the whole set's score.
    return np.where(proposed + gold > 0, scores, _whole_f_score(counts, beta))


def _whole_f_score(counts: np.ndarray, beta: float) -> float:
    correct, proposed, gold = counts.sum(axis=0)
    return float(f_score(correct, proposed, gold, beta))


def _central_interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return low, high


def score(counts: np.ndarray, interval_beta: float = 0.5) -> Score:
    """Score counts of the shape [sentence, (correct, proposed, gold)]."""
    correct, proposed, gold = counts.sum(axis=0).tolist()
    return Score(
        correct,
        proposed,
        gold,
        precision=100 * correct / max(proposed, 1),
        recall=100 * correct / max(gold, 1),
        f05=_whole_f_score(counts, 0.5),
        f1=_whole_f_score(counts, 1),
        interval=_central_interval(_resampled_f_scores(counts, interval_beta)),
    )


def total_score(counts: np.ndarray, interval_beta: float = 0.5) -> Score:
    """Score as `score` does, but to leave right text alone scores 100, as it does in the official scorers."""
    if counts.any():
        return score(counts, interval_beta)
    return Score(0, 0, 0, precision=100.0, recall=100.0, f05=100.0, f1=100.0, interval=(100.0, 100.0))


def _resampled_error_rates(counts: np.ndarray) -> np.ndarray:
    *errors, words = _resampled_totals(counts)
    return 100 * sum(errors) / np.maximum(words, 1)


def error_rate(counts: np.ndarray) -> ErrorRate:
    """Score counts of the shape [sentence, (substitutions, deletions, insertions, words)]."""
    substitutions, deletions, insertions, words = counts.sum(axis=0).tolist()
    rate = 100 * (substitutions + deletions + insertions) / max(words, 1)
    interval = _central_interval(_resampled_error_rates(counts))
    return ErrorRate(substitutions, deletions, insertions, words, rate, interval)


def _comparison(
    other: Score | ErrorRate, measure: str, difference: float, resampled: np.ndarray, differs: np.ndarray
) -> Comparison:
    """p is how often a resample strays from the difference by as much as its size. `differs` is for each count."""
    as_extreme = int((np.abs(resampled - difference) >= abs(difference)).sum())
    # A bootstrap is too sure of a few sentences. If n differ, chance alone puts all on one side once in 2 ** (n - 1).
    differing = int(differs.any(axis=1).sum())
    p_value = min(max((as_extreme + 1) / (RESAMPLES + 1), 2.0 ** (1 - differing)), 1.0)
    return Comparison(other, measure, difference, _central_interval(resampled), p_value, differ=p_value < _SIGNIFICANCE)


def compare(first: np.ndarray, second: np.ndarray, beta: float = 0.5) -> Comparison:
    """Compare two outputs' counts by their F-scores."""
    totals = total_score(first, beta), total_score(second, beta)
    ours, theirs = (total.f1 if beta == 1 else total.f05 for total in totals)
    resampled = _resampled_f_scores(first, beta) - _resampled_f_scores(second, beta)
    return _comparison(totals[1], f"F{beta:g}", ours - theirs, resampled, first != second)


def compare_error_rates(first: np.ndarray, second: np.ndarray) -> Comparison:
    """Compare two outputs' counts by their error rates."""
    other = error_rate(second)
    resampled = _resampled_error_rates(first) - _resampled_error_rates(second)
    return _comparison(other, "error rate", error_rate(first).rate - other.rate, resampled, first != second)
