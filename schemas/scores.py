"""Precision, recall and F-scores, from counts that add up over sentences."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

_RESAMPLES, _BLOCKS = 1000, 2000


class Score(NamedTuple):
    """In percent. `interval` holds F0.5 with 95% confidence, by a bootstrap over sentences."""

    correct: int
    proposed: int
    gold: int
    precision: float
    recall: float
    f05: float
    f1: float
    interval: tuple[float, float]


def f_score(correct: np.ndarray, proposed: np.ndarray, gold: np.ndarray, beta: float = 0.5) -> np.ndarray:
    return 100 * (1 + beta**2) * correct / np.maximum(beta**2 * gold + proposed, 1e-9)


@lru_cache(1)
def _resamplings(blocks: int) -> np.ndarray:
    """How often each resample draws each block."""
    draws = np.random.default_rng(0).integers(blocks, size=(_RESAMPLES, blocks))
    return np.array([np.bincount(own, minlength=blocks) for own in draws], np.float64)


def score(counts: np.ndarray) -> Score:
    """From [sentence, (correct, proposed, gold)]."""
    blocks = np.add.reduceat(counts, np.linspace(0, len(counts), min(len(counts), _BLOCKS), endpoint=False, dtype=int))
    resampled = _resamplings(len(blocks)) @ blocks.astype(np.float64)
    low, high = np.percentile(f_score(*resampled.T), [2.5, 97.5]).tolist()
    correct, proposed, gold = counts.sum(axis=0).tolist()
    rates = 100 * correct / max(proposed, 1), 100 * correct / max(gold, 1)
    f05, f1 = (float(f_score(correct, proposed, gold, beta)) for beta in (0.5, 1))
    return Score(correct, proposed, gold, *rates, f05, f1, (low, high))


class CorrectionScores(NamedTuple):
    sentences: int
    segmentation: str  # given, gold or characters
    total: Score
    types: dict[str, Score]
