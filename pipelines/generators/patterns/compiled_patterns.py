"""The arrays that the matcher runs on. compiling.py makes them."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from gecforge.pipelines.languages.word_sets import CLASSES
from gecforge.pipelines.text.compiled import helper

# Numba needs one type for a variable or a tuple's field, whichever array its number came from.
wide = cast(Callable[[Any], int], np.int64)

_GROUP_BITS = 64

PATTERN_GUARDS = ("none", "words", "unattested", "unsaid")
UNGUARDED, WORDS, UNATTESTED, UNSAID = range(len(PATTERN_GUARDS))
SIDES = ("either", "left", "right", "both")
EITHER, LEFT, RIGHT, BOTH = range(len(SIDES))

ELEMENT = np.dtype([("word_set", np.int32), ("fewest", np.int8), ("most", np.int8)])
WORD_SET = np.dtype([("classes", np.int32), ("has_tags", np.bool_)])
OUTPUT = np.dtype([("action", np.int32), ("phrase", np.int32), ("is_exact", np.bool_)])
PATTERN = np.dtype(
    [
        ("rule", np.int32),
        # Its elements are `size` rows of that array, from `elements` on. The next four count from there.
        ("elements", np.int32),
        ("size", np.int32),
        ("anchor", np.int32),
        ("first", np.int32),
        ("turn", np.int32),
        ("end", np.int32),
        ("outputs", np.int32),
        ("output_count", np.int32),
        ("unless", np.int32),  # a word set, or MISSING
        ("whole_words", np.bool_),
        ("changes_names", np.bool_),
        ("may_leave_gap", np.bool_),  # whether its edit may be trimmed until one side is empty
        ("guard", np.int8),
        ("side", np.int8),
        ("least_old", np.float32),
        ("ratio", np.float32),
        ("least_expected", np.float32),
    ],
)


class CompiledPatterns(NamedTuple):
    """Some patterns, in groups that are searched one at a time."""

    patterns: np.ndarray  # of PATTERN
    rates: np.ndarray  # by pattern: the share of its sites that are considered
    elements: np.ndarray  # of ELEMENT
    word_sets: np.ndarray  # of WORD_SET
    members: np.ndarray  # a table from `pair(word set, phrase)` to a row of `classes`
    classes: np.ndarray  # [row, word class]: whether a word of that class belongs
    # The index: the patterns whose anchor can be a given phrase, or a word of a given class.
    by_phrase: np.ndarray  # a table from `pair(group, phrase)` to a list
    anchored_groups: np.ndarray  # by phrase: the `group_bit`s of the groups that list it, or a phrase it starts with
    by_class: np.ndarray  # [group, word class]: a list, or MISSING
    needs_tags: np.ndarray  # by group: whether it has any list in `by_class`
    list_offsets: np.ndarray
    listed: np.ndarray  # the lists of patterns, end to end
    outputs: np.ndarray  # of OUTPUT
    synonyms: np.ndarray  # a table of `pair(phrase, phrase)`
    # Output `i` in writing `w` is in `letters`, from `letter_offsets[WRITINGS * i + w]` to the next offset.
    letters: np.ndarray
    letter_offsets: np.ndarray


@helper
def group_bit(group: int) -> int:
    """A group's place in a mask of groups. Groups that share one are only searched for more often than they need be."""
    return wide(1) << (group % _GROUP_BITS)


def class_row(classes: int) -> np.ndarray:
    """A set of word classes, as one flag for each."""
    octets = np.frombuffer(classes.to_bytes(CLASSES // 8 + 1, "little"), np.uint8)
    return np.unpackbits(octets, count=CLASSES, bitorder="little").astype(np.bool_)
