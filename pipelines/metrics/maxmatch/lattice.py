"""The best sequence of edits through the lattice of a sentence's least-cost alignments.

An edit is a shortest path in the lattice, over at most two unchanged tokens. The best sequence has the most gold edits,
then the fewest other steps, then the fewest edits. Listing all edits would take minutes on a line that repeats itself,
so each cell keeps only the few best that are still open, and time follows the size of the lattice.
"""

import numpy as np

from gecforge.pipelines.text.compiled import helper, kernel

MOST_UNCHANGED = 2
DIAGONAL, DELETION, INSERTION = 1, 2, 4  # the steps that lead into a cell
INSERTION_IN_BOTH = 8  # of the two kinds of alignment
_OPEN = 4  # edits that a cell keeps for each number of unchanged tokens
SLOTS = _OPEN * (MOST_UNCHANGED + 1)
_EDIT, _STEP, _GOLD, _NEVER = 1, 1 << 20, -(1 << 40), 1 << 60


@helper
def _add_alignments(
    source: np.ndarray, output: np.ndarray, substitution: int, work: np.ndarray, steps: np.ndarray
) -> None:
    for i in range(len(source) + 1):
        for j in range(len(output) + 1):
            work[i, j, 0], work[i, j, 1] = i + j, 0
            if i and j:
                across = work[i - 1, j - 1, 0] + substitution * (source[i - 1] != output[j - 1])
                work[i, j, 0] = min(across, work[i - 1, j, 0] + 1, work[i, j - 1, 0] + 1)
    work[len(source), len(output), 1] = 1
    for i in range(len(source), -1, -1):
        for j in range(len(output), -1, -1):
            for step in (DIAGONAL, DELETION, INSERTION):
                up, left = i - (step != INSERTION), j - (step != DELETION)
                if work[i, j, 1] and up >= 0 and left >= 0:
                    cost = substitution * (source[up] != output[left]) if step == DIAGONAL else 1
                    if work[up, left, 0] + cost == work[i, j, 0]:
                        steps[i, j] |= step | (steps[i, j] & step == INSERTION) * INSERTION_IN_BOTH
                        work[up, left, 1] = 1


@kernel
def fill_lattice(source: np.ndarray, output: np.ndarray, work: np.ndarray, steps: np.ndarray) -> None:
    """A substitution may cost as much as one step or as two. `steps` starts at zero."""
    for substitution in (1, 2):
        _add_alignments(source, output, substitution, work, steps)


@helper
def _is_edit(source: np.ndarray, output: np.ndarray, steps: np.ndarray, work: np.ndarray, most_unchanged: int) -> bool:
    """Whether the shortest path across this part of the lattice is one edit."""
    for i in range(len(source) + 1):
        for j in range(len(output) + 1):
            work[i, j, 0], work[i, j, 1] = (_STEP if i or j else 0), 0
            for step in (DIAGONAL, DELETION, INSERTION):
                up, left = i - (step != INSERTION), j - (step != DELETION)
                if steps[i, j] & step and up >= 0 and left >= 0:
                    unchanged = work[up, left, 1] + (step == DIAGONAL and source[up] == output[left])
                    if work[up, left, 0] + 1 < work[i, j, 0] and unchanged <= most_unchanged:
                        work[i, j, 0], work[i, j, 1] = work[up, left, 0] + 1, unchanged
    length, unchanged = work[len(source), len(output), 0], work[len(source), len(output), 1]
    return length < _STEP and unchanged < length


@helper
def _offer(best: np.ndarray, cost: int, start: int, first: int) -> None:
    """A way to a cell is its cost, and the cell where its last edit or unchanged token starts."""
    if cost < best[0]:
        best[0], best[1], best[2] = cost, start, first


@helper
def _arrive(arrivals: np.ndarray, count: int, cost: int, start: int, first: int, unchanged: int) -> int:
    """Of the paths from one cell, only the shortest is an edit; among equals, the first."""
    at = 0
    while at < count and (arrivals[at, 1] != start or arrivals[at, 2] != first):
        at += 1
    if at == count or cost < arrivals[at, 0]:
        arrivals[at, 0], arrivals[at, 1], arrivals[at, 2], arrivals[at, 3] = cost, start, first, unchanged
    return max(count, at + 1)


@helper
def _keep(slots: np.ndarray, cost: int, start: int, first: int) -> None:
    worst = 0
    for at in range(len(slots)):
        worst = at if slots[at, 0] > slots[worst, 0] else worst
    _offer(slots[worst], cost, start, first)


@kernel
def best_edits(
    source: np.ndarray,
    output: np.ndarray,
    golds: np.ndarray,
    gold_unchanged: int,
    steps: np.ndarray,
    work: np.ndarray,
    best: np.ndarray,
    opened: np.ndarray,
    arrivals: np.ndarray,
    edits: np.ndarray,
) -> int:
    """`golds` and `edits` hold (start, end, and their bounds in the output).

    `golds` is sorted by its ends in the source and the output. `edits` is filled from the last one.
    """
    waiting = 0
    for i in range(len(source) + 1):
        for j in range(len(output) + 1):
            if (i or j) and not steps[i, j]:
                continue
            best[i, j, 0], count, own = _NEVER * (i + j > 0), 0, opened[i % 2, j]
            own[:, 0] = _NEVER
            for step in (DIAGONAL, DELETION, INSERTION):
                if steps[i, j] & step:
                    up, left = i - (step != INSERTION), j - (step != DELETION)
                    is_kept, before = step == DIAGONAL and source[up] == output[left], opened[up % 2, left]
                    if is_kept:
                        _offer(best[i, j], best[up, left, 0] + _STEP, up, left)
                    else:
                        count = _arrive(arrivals, count, best[up, left, 0] + _STEP + _EDIT, up, left, 0)
                    for slot in range(SLOTS - _OPEN * is_kept):
                        cost, start, first = before[slot]
                        if cost < _NEVER:
                            count = _arrive(arrivals, count, cost + _STEP, start, first, slot // _OPEN + is_kept)
            for at in range(count):
                cost, start, first, unchanged = arrivals[at]
                _offer(best[i, j], cost, start, first)
                _keep(own[unchanged * _OPEN : (unchanged + 1) * _OPEN], cost, start, first)
            while waiting < len(golds) and (golds[waiting, 1], golds[waiting, 3]) <= (i, j):
                start, end, first, last = golds[waiting]
                waiting += 1
                if (end, last) == (i, j) and (steps[start, first] or not start + first):
                    if _is_edit(source[start:i], output[first:j], steps[start:, first:], work, gold_unchanged):
                        _offer(best[i, j], best[start, first, 0] + _GOLD, start, first)
    i, j, count = len(source), len(output), 0
    while i or j:
        _, start, first = best[i, j]
        edits[count, 0], edits[count, 1], edits[count, 2], edits[count, 3] = start, i, first, j
        i, j, count = start, first, count + (i - start != 1 or j - first != 1 or source[start] != output[first])
    return count
