"""Count how BIO labels agree, by token and by span."""

from collections.abc import Sequence

import numpy as np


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
