"""The errors chosen for a batch of clean sentences, as arrays that each language's kernels fill."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.text.compiled import helper, view
from gecforge.schemas.recipe import LONGEST_CONFUSION

LONGEST_CHANGE = 3 * LONGEST_CONFUSION + 3  # a decomposed letter is up to three code points


class Changes(NamedTuple):
    """Change `i` of a row puts `letters[row, i, :lengths[row, i]]` in place of `chars[starts[row, i]:ends[row, i]]`."""

    counts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    rules: np.ndarray
    lengths: np.ndarray
    letters: np.ndarray
    refusals: np.ndarray  # how often each guard refused a change


def no_changes(rows: int, most: int, guards: int) -> Changes:
    starts, ends, rules, lengths = np.zeros((4, rows, most), np.int32)
    letters = np.empty((rows, most, LONGEST_CHANGE), np.uint32)
    return Changes(np.zeros(rows, np.int32), starts, ends, rules, lengths, letters, np.zeros(guards, np.int64))


@helper
def is_untouched(changes: Changes, row: int, start: int, end: int) -> bool:
    for index in range(changes.counts[row]):
        if changes.starts[row, index] <= end and start <= changes.ends[row, index]:
            return False
    return True


@view
def draft(changes: Changes, row: int) -> np.ndarray:
    """Where to write the letters of a row's next change."""
    return changes.letters[row, changes.counts[row]]


@helper
def commit(changes: Changes, row: int, start: int, end: int, length: int, rule: int) -> None:
    """Accept the first `length` letters of the draft."""
    index = changes.counts[row]
    changes.starts[row, index], changes.ends[row, index] = start, end
    changes.lengths[row, index], changes.rules[row, index] = length, rule
    changes.counts[row] += 1
