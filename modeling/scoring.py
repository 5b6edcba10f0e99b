"""Precision, recall and F-scores of BIO labels, from counts that add up over sentences."""

from collections.abc import Sequence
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


def score(counts: np.ndarray) -> Score:
    """From [sentence, (correct, proposed, gold)]."""
    blocks = np.array([block.sum(axis=0) for block in np.array_split(counts, min(len(counts), _BLOCKS))])
    resampled = blocks[np.random.default_rng(0).integers(len(blocks), size=(_RESAMPLES, len(blocks)))].sum(axis=1)
    low, high = np.percentile(f_score(*resampled.T), [2.5, 97.5]).tolist()
    correct, proposed, gold = counts.sum(axis=0).tolist()
    rates = 100 * correct / max(proposed, 1), 100 * correct / max(gold, 1)
    f05, f1 = (float(f_score(correct, proposed, gold, beta)) for beta in (0.5, 1))
    return Score(correct, proposed, gold, *rates, f05, f1, (low, high))


def types_of(labels: np.ndarray) -> np.ndarray:
    """0 for O, and 1 + t for type t."""
    return (labels + 1) // 2


def span_ends(labels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where a span starts, the token after its end; elsewhere 0. An I that continues nothing starts a span."""
    types = types_of(labels)
    continues = np.zeros(len(labels) + 1, np.bool_)
    continues[1:-1] = (labels[1:] > 0) & (labels[1:] % 2 == 0) & (types[1:] == types[:-1])
    continues[offsets] = False
    bounds, ends = np.flatnonzero(~continues), np.zeros(len(labels), np.int64)
    ends[bounds[:-1]] = bounds[1:]
    return ends * (labels > 0)


def sentence_counts(
    predicted: np.ndarray, gold: np.ndarray, offsets: np.ndarray, types: Sequence[str]
) -> dict[tuple[str, str], np.ndarray]:
    """Counts for `score`, by ("token" or "span", what). "any" ignores the type, and "typed" needs it right."""
    ours, theirs = types_of(predicted), types_of(gold)
    ends = span_ends(predicted, offsets), span_ends(gold, offsets)
    units = {"token": (ours > 0, theirs > 0, True), "span": (ends[0] > 0, ends[1] > 0, ends[0] == ends[1])}
    counts = {}
    for unit, (proposed, wanted, same_place) in units.items():
        kinds = {"any": (True, True, True), "typed": (True, True, ours == theirs)}
        kinds |= {name: (ours == at, theirs == at, True) for at, name in enumerate(types, 1)}
        for name, (is_ours, is_theirs, same_type) in kinds.items():
            flags = [proposed & is_ours, wanted & is_theirs]
            totals = np.cumsum([flags[0] & flags[1] & same_place & same_type, *flags], axis=1)
            counts[unit, name] = np.diff(np.pad(totals, ((0, 0), (1, 0)))[:, offsets]).T.astype(np.int32)
    return counts
