"""The errors chosen for a batch of clean sentences, as arrays that the rules' kernels fill."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.text.compiled import helper, view

LONGEST_CHANGE = 96  # code points: enough to move a phrase of some twenty Vietnamese syllables


class Changes(NamedTuple):
    """Change `i` of a row puts `letters[row, i, :lengths[row, i]]` in place of `chars[starts[row, i]:ends[row, i]]`."""

    counts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    rules: np.ndarray
    lengths: np.ndarray
    letters: np.ndarray
    refusals: np.ndarray  # how often each guard refused a change
    refused_rules: np.ndarray  # how often each rule was refused


def no_changes(rows: int, most: int, guards: int, rules: int) -> Changes:
    """Room for at most `most` changes in each row."""
    starts, ends, chosen_rules, lengths = np.zeros((4, rows, most), np.int32)
    return Changes(
        counts=np.zeros(rows, np.int32),
        starts=starts,
        ends=ends,
        rules=chosen_rules,
        lengths=lengths,
        letters=np.empty((rows, most, LONGEST_CHANGE), np.uint32),
        refusals=np.zeros(guards, np.int64),
        refused_rules=np.zeros(rules, np.int64),
    )


@helper
def is_untouched(changes: Changes, row: int, start: int, end: int) -> bool:
    """Whether no change of a row overlaps or touches these characters."""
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
    changes.starts[row, index] = start
    changes.ends[row, index] = end
    changes.lengths[row, index] = length
    changes.rules[row, index] = rule
    changes.counts[row] += 1


@helper
def refuse(changes: Changes, rule: int, guard: int) -> bool:
    """Count a refusal. Returns False, for "no change was made"."""
    changes.refusals[guard] += 1
    changes.refused_rules[rule] += 1
    return False


def refuse_all(changes: Changes, rules: np.ndarray, guard: int) -> None:
    """Count a refusal for each of these rules, outside a kernel."""
    changes.refusals[guard] += len(rules)
    np.add.at(changes.refused_rules, rules, 1)
