"""The best sequence of edits through the lattice of a sentence's least-cost alignments.

Cell (i, j) stands for the first i tokens of the source and the first j of the output. An edit is a shortest path in the
lattice, over at most two unchanged tokens. The best sequence has the most gold edits, then the fewest other steps, then
the fewest edits. Listing all edits would take minutes on a line that repeats itself, so each cell keeps only the few
best that are still open, and time follows the size of the lattice.
"""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.text.compiled import helper, kernel

MOST_UNCHANGED = 2  # the official scorer's default

# The steps that lead into a cell.
DIAGONAL = 1
DELETION = 2
INSERTION = 4
INSERTION_IN_BOTH = 8  # of the two kinds of alignment

_OPEN_EDITS = 4  # that a cell keeps for each number of unchanged tokens
_SLOTS = _OPEN_EDITS * (MOST_UNCHANGED + 1)

# What a path pays. Each is so much larger than the one before that no number of those outweighs it.
_EDIT_COST = 1
_STEP_COST = 1 << 20
_GOLD_REWARD = 1 << 40
_UNREACHED = 1 << 60

# A way to a cell is a row of numbers: its cost, and the cell where its last edit or unchanged token starts.
# One that has just arrived also says how many unchanged tokens that edit has passed.
_COST, _START, _OUTPUT_START, _UNCHANGED = range(4)


class Site(NamedTuple):
    """An edit: `source[start:end]` becomes `output[output_start:output_end]`."""

    start: int
    end: int
    output_start: int
    output_end: int


class _Scratch(NamedTuple):
    """Arrays that the kernels work in, since they allocate none."""

    distances: np.ndarray  # [i, j]
    marks: np.ndarray  # [i, j]: whether a cell is on a least-cost path; later, a count of unchanged tokens
    best: np.ndarray  # [i, j]: the best way to each cell
    open_edits: np.ndarray  # [i % 2, j, slot]: the best ways whose last edit may go on
    arrivals: np.ndarray  # the ways into the current cell
    path: np.ndarray  # the best sequence's sites, from the last


@helper
def _origin(step: int, i: int, j: int) -> tuple[int, int]:
    """The cell that a step into (i, j) comes from."""
    return i - (step != INSERTION), j - (step != DELETION)


@helper
def _fill_distances(source: np.ndarray, output: np.ndarray, substitution_cost: int, distances: np.ndarray) -> None:
    """The edit distance at each cell."""
    for i in range(len(source) + 1):
        for j in range(len(output) + 1):
            if i == 0 or j == 0:
                distances[i, j] = i + j
            else:
                across = distances[i - 1, j - 1] + substitution_cost * (source[i - 1] != output[j - 1])
                distances[i, j] = min(across, distances[i - 1, j] + 1, distances[i, j - 1] + 1)


@helper
def _add_step(steps: np.ndarray, i: int, j: int, step: int) -> None:
    """An insertion that is there already came from the other kind of alignment."""
    if step == INSERTION and steps[i, j] & INSERTION:
        steps[i, j] |= INSERTION_IN_BOTH
    steps[i, j] |= step


@helper
def _add_alignments(
    source: np.ndarray, output: np.ndarray, substitution_cost: int, scratch: _Scratch, steps: np.ndarray
) -> None:
    """Add the steps of every least-cost alignment, going back from the last cell along those that cost no extra."""
    distances = scratch.distances
    _fill_distances(source, output, substitution_cost, distances)
    is_on_path = scratch.marks
    is_on_path[:] = 0
    is_on_path[len(source), len(output)] = 1
    for i in range(len(source), -1, -1):
        for j in range(len(output), -1, -1):
            if not is_on_path[i, j]:
                continue
            for step in (DIAGONAL, DELETION, INSERTION):
                up, left = _origin(step, i, j)
                if up < 0 or left < 0:
                    continue
                cost = substitution_cost * (source[up] != output[left]) if step == DIAGONAL else 1
                if distances[up, left] + cost == distances[i, j]:
                    _add_step(steps, i, j, step)
                    is_on_path[up, left] = 1


@kernel
def _fill_steps(source: np.ndarray, output: np.ndarray, scratch: _Scratch, steps: np.ndarray) -> None:
    """A substitution may cost as much as one step or as two. `steps` starts at zero."""
    for substitution_cost in (1, 2):
        _add_alignments(source, output, substitution_cost, scratch, steps)


@helper
def _is_edit(source: np.ndarray, output: np.ndarray, steps: np.ndarray, scratch: _Scratch, most_unchanged: int) -> bool:
    """Whether the shortest path across this part of the lattice is one edit."""
    lengths = scratch.distances
    unchanged = scratch.marks
    for i in range(len(source) + 1):
        for j in range(len(output) + 1):
            lengths[i, j] = _STEP_COST if i or j else 0
            unchanged[i, j] = 0
            for step in (DIAGONAL, DELETION, INSERTION):
                up, left = _origin(step, i, j)
                if steps[i, j] & step and up >= 0 and left >= 0:
                    passed = unchanged[up, left] + (step == DIAGONAL and source[up] == output[left])
                    if lengths[up, left] + 1 < lengths[i, j] and passed <= most_unchanged:
                        lengths[i, j] = lengths[up, left] + 1
                        unchanged[i, j] = passed
    return unchanged[len(source), len(output)] < lengths[len(source), len(output)] < _STEP_COST


@helper
def _offer(way: np.ndarray, cost: int, start: int, output_start: int) -> None:
    """Replace a way with this one, if it is cheaper."""
    if cost < way[_COST]:
        way[_COST] = cost
        way[_START] = start
        way[_OUTPUT_START] = output_start


@helper
def _arrive(arrivals: np.ndarray, count: int, cost: int, origin: tuple[int, int], unchanged: int) -> int:
    """The new count. Of the paths from one cell, only the shortest is an edit; among equals, the first."""
    at = 0
    while at < count and (arrivals[at, _START], arrivals[at, _OUTPUT_START]) != origin:
        at += 1
    if at == count or cost < arrivals[at, _COST]:
        arrivals[at, _COST] = cost
        arrivals[at, _START], arrivals[at, _OUTPUT_START] = origin
        arrivals[at, _UNCHANGED] = unchanged
    return max(count, at + 1)


@helper
def _keep_open(slots: np.ndarray, cost: int, start: int, output_start: int) -> None:
    worst = 0
    for at in range(len(slots)):
        if slots[at, _COST] > slots[worst, _COST]:
            worst = at
    _offer(slots[worst], cost, start, output_start)


@helper
def _enter(source: np.ndarray, output: np.ndarray, steps: int, scratch: _Scratch, i: int, j: int) -> None:
    """Find the best way into a cell that uses no gold edit last, and the edits that stay open in it."""
    best = scratch.best
    best[i, j, _COST] = _UNREACHED if i or j else 0
    count = 0
    for step in (DIAGONAL, DELETION, INSERTION):
        if not steps & step:
            continue
        up, left = _origin(step, i, j)
        is_kept = step == DIAGONAL and source[up] == output[left]
        if is_kept:
            _offer(best[i, j], best[up, left, _COST] + _STEP_COST, up, left)
        else:
            count = _arrive(scratch.arrivals, count, best[up, left, _COST] + _STEP_COST + _EDIT_COST, (up, left), 0)
        # An edit that has passed the most unchanged tokens cannot pass another.
        for slot in range(_SLOTS - _OPEN_EDITS * is_kept):
            cost, start, output_start = scratch.open_edits[up % 2, left, slot]
            if cost < _UNREACHED:
                unchanged = slot // _OPEN_EDITS + is_kept
                count = _arrive(scratch.arrivals, count, cost + _STEP_COST, (start, output_start), unchanged)
    slots = scratch.open_edits[i % 2, j]
    slots[:, _COST] = _UNREACHED
    for at in range(count):
        cost, start, output_start, unchanged = scratch.arrivals[at]
        _offer(best[i, j], cost, start, output_start)
        _keep_open(slots[unchanged * _OPEN_EDITS : (unchanged + 1) * _OPEN_EDITS], cost, start, output_start)


@helper
def _trace_back(source: np.ndarray, output: np.ndarray, scratch: _Scratch) -> int:
    i = len(source)
    j = len(output)
    count = 0
    while i or j:
        _, start, output_start = scratch.best[i, j]
        is_kept = i - start == 1 and j - output_start == 1 and source[start] == output[output_start]
        if not is_kept:
            for column, bound in enumerate((start, i, output_start, j)):
                scratch.path[count, column] = bound
            count += 1
        i = start
        j = output_start
    return count


@kernel
def _find_path(
    source: np.ndarray, output: np.ndarray, steps: np.ndarray, gold: np.ndarray, gold_unchanged: int, scratch: _Scratch
) -> int:
    """Fill `scratch.path`, and give its length. `gold` holds sites, sorted by their ends."""
    best = scratch.best
    next_gold = 0
    for i in range(len(source) + 1):
        for j in range(len(output) + 1):
            if (i or j) and not steps[i, j]:
                continue
            _enter(source, output, steps[i, j], scratch, i, j)
            while next_gold < len(gold):
                start, end, output_start, output_end = gold[next_gold]
                if (end, output_end) > (i, j):
                    break
                next_gold += 1
                starts_in_lattice = steps[start, output_start] > 0 or start + output_start == 0
                if (end, output_end) == (i, j) and starts_in_lattice:
                    part = steps[start:, output_start:]
                    if _is_edit(source[start:i], output[output_start:j], part, scratch, gold_unchanged):
                        _offer(best[i, j], best[start, output_start, _COST] - _GOLD_REWARD, start, output_start)
    return _trace_back(source, output, scratch)


class Lattice:
    """The least-cost alignments of a source and an output. `steps[i, j]` holds the steps that lead into each cell."""

    def __init__(self, source: list[str], output: list[str]) -> None:
        ids = {token: number for number, token in enumerate(source + output)}
        self._source = np.array([ids[token] for token in source], np.int64)
        self._output = np.array([ids[token] for token in output], np.int64)
        cells = len(source) + 1, len(output) + 1
        self._scratch = _Scratch(
            distances=np.empty(cells, np.int32),
            marks=np.empty(cells, np.int32),
            best=np.empty((*cells, 3), np.int64),
            open_edits=np.empty((2, len(output) + 1, _SLOTS, 3), np.int64),
            arrivals=np.empty((3 * (_SLOTS + 1), 4), np.int64),
            path=np.empty((len(source) + len(output) + 1, 4), np.int64),
        )
        self.steps = np.zeros(cells, np.uint8)
        _fill_steps(self._source, self._output, self._scratch, self.steps)

    def best_edits(self, gold: list[Site], gold_unchanged: int) -> list[Site]:
        """The best sequence, in order. A gold edit may pass over `gold_unchanged` unchanged tokens."""
        sites = np.array(sorted(gold, key=lambda site: (site.end, site.output_end)), np.int64).reshape(-1, 4)
        count = _find_path(self._source, self._output, self.steps, sites, gold_unchanged, self._scratch)
        return [Site(*bounds) for bounds in self._scratch.path[:count][::-1].tolist()]
