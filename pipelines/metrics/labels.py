"""Count how BIO labels agree, by token and by span. Label 0 is O; type t has 1 + 2t for B and 2 + 2t for I."""

from collections.abc import Sequence

import numpy as np


def _types_of(labels: np.ndarray) -> np.ndarray:
    """0 for O, and 1 + t for type t."""
    return (labels + 1) // 2


def span_ends(labels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where a span starts, the token after its end; elsewhere 0. An I that continues nothing starts a span."""
    types = _types_of(labels)
    is_inside = (labels > 0) & (labels % 2 == 0)
    continues = np.zeros(len(labels) + 1, np.bool_)
    continues[1:-1] = is_inside[1:] & (types[1:] == types[:-1])
    continues[offsets] = False
    bounds = np.flatnonzero(~continues)
    ends = np.zeros(len(labels), np.int64)
    ends[bounds[:-1]] = bounds[1:]
    return ends * (labels > 0)


def _by_sentence(offsets: np.ndarray, *flags: np.ndarray) -> np.ndarray:
    """[sentence, flag]: how many of its tokens have it."""
    return np.column_stack([np.diff(np.searchsorted(np.flatnonzero(flag), offsets)) for flag in flags]).astype(np.int32)


def sentence_counts(
    predicted: np.ndarray, gold: np.ndarray, offsets: np.ndarray, types: Sequence[str]
) -> dict[tuple[str, str], np.ndarray]:
    """Counts for `score`, by ("token" or "span", what). "any" ignores the type, and "typed" needs it right."""
    predicted_types = _types_of(predicted)
    gold_types = _types_of(gold)
    predicted_ends = span_ends(predicted, offsets)
    gold_ends = span_ends(gold, offsets)
    # For each unit, the tokens that are found, proposed and wanted. A span is counted at its first token.
    units = {
        "token": ((predicted > 0) & (gold > 0), predicted > 0, gold > 0),
        "span": ((predicted_ends > 0) & (predicted_ends == gold_ends), predicted_ends > 0, gold_ends > 0),
    }
    counts = {}
    for unit, (found, proposed, wanted) in units.items():
        found_with_type = found & (predicted_types == gold_types)
        counts[unit, "any"] = _by_sentence(offsets, found, proposed, wanted)
        counts[unit, "typed"] = _by_sentence(offsets, found_with_type, proposed, wanted)
        for number, name in enumerate(types, 1):
            is_wanted_type = gold_types == number
            counts[unit, name] = _by_sentence(
                offsets,
                found_with_type & is_wanted_type,
                proposed & (predicted_types == number),
                wanted & is_wanted_type,
            )
    return counts
