"""Turn alignments into edits, by ChERRANT's rules for merging."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from gecforge.pipelines.metrics.cherrant.alignment import (
    DELETION,
    INSERTION,
    MARKS,
    MATCH,
    REORDERING,
    SUBSTITUTION,
    Aligner,
    Lattice,
)

_LARGEST_GAP_FOR_ALL = 10  # Where the lengths differ by more, ChERRANT follows only its first alignment.
_MOST_ALIGNMENTS = 256  # Ties multiply. ChERRANT lists them all, and so never ends on a line with many.
_UNCHANGED = "unchanged"

Cell = tuple[int, int]


class CharacterEdit(NamedTuple):
    """`source[start:end]` becomes `correction`."""

    start: int
    end: int
    correction: str
    type: str  # selection, redundant, missing or order


class _Block(NamedTuple):
    """`source[start:end]` becomes `output[output_start:output_end]`."""

    kind: str  # an edit's type, or _UNCHANGED
    start: int
    end: int
    output_start: int
    output_end: int


def _changed(start: int, end: int, output_start: int, output_end: int) -> _Block:
    kind = "missing" if start == end else "redundant" if output_start == output_end else "selection"
    return _Block(kind, start, end, output_start, output_end)


def _steps_at(lattice: Lattice, cell: Cell, first_only: bool) -> int:
    steps: int = lattice.steps.item(cell)
    lowest_bit = steps & -steps
    return lowest_bit if first_only else steps


def _run_starts(lattice: Lattice, end: Cell, first_only: bool) -> list[Cell]:
    """Where a run of substitutions, insertions and deletions that ends at a cell may start. It may be empty."""
    starts = []
    waiting = [end]
    seen = {end}
    while waiting:
        i, j = cell = waiting.pop()
        steps = _steps_at(lattice, cell, first_only)
        if steps & (MATCH | REORDERING) or cell == (0, 0):
            starts.append(cell)
        for step, earlier in ((SUBSTITUTION, (i - 1, j - 1)), (INSERTION, (i, j - 1)), (DELETION, (i - 1, j))):
            if steps & step and earlier not in seen:
                seen.add(earlier)
                waiting.append(earlier)
    return starts


def _block_before_run(lattice: Lattice, cell: Cell) -> _Block:
    """The reordering, or all the unchanged characters, that end at a cell."""
    i, j = cell
    if lattice.steps.item(cell) != MATCH:
        length = lattice.reordered.item(cell)
        return _Block("order", i - length, i, j - length, j)
    length = 1
    while lattice.steps.item(i - length, j - length) == MATCH:
        length += 1
    return _Block(_UNCHANGED, i - length, i, j - length, j)


def _alignments(lattice: Lattice, last: Cell, first_only: bool) -> Iterator[list[_Block]]:
    """Each least-cost alignment as blocks. Those that differ only inside a run of changes come once."""
    waiting: list[tuple[Cell, list[_Block]]] = [(last, [])]
    while waiting:
        end, later = waiting.pop()
        for start in _run_starts(lattice, end, first_only):
            blocks = later if start == end else [_changed(start[0], end[0], start[1], end[1]), *later]
            if start == (0, 0):
                yield blocks
            else:
                before = _block_before_run(lattice, start)
                waiting.append(((before.start, before.output_start), [before, *blocks]))


def _are_swapped(first: tuple[str, str], last: tuple[str, str]) -> bool:
    """Whether two substitutions, each as its wrong and right text, trade places. Longer words may also change."""
    slack = 0 if min(map(len, first + last)) == 1 else 1
    return Levenshtein.distance(first[0], last[1]) <= slack and Levenshtein.distance(first[1], last[0]) <= slack


def _is_moved(deleted: str, inserted: str) -> bool:
    """Whether what is deleted in one place is, or nearly is, what is inserted in another."""
    if min(len(deleted), len(inserted)) == 1:
        return deleted == inserted and deleted not in MARKS
    is_rotated = len(deleted) == len(inserted) and inserted in 2 * deleted
    return is_rotated or Levenshtein.distance(deleted, inserted) <= 1


def _is_one_reordering(source: str, output: str, first: _Block, middle: _Block, last: _Block) -> bool:
    before = source[first.start : first.end], output[first.output_start : first.output_end]
    after = source[last.start : last.end], output[last.output_start : last.output_end]
    if first.kind == last.kind == "selection":
        return middle.kind == _UNCHANGED and _are_swapped(before, after)
    if {first.kind, last.kind} == {"redundant", "missing"} and middle.kind in (_UNCHANGED, "order"):
        return _is_moved(before[0] + after[0], before[1] + after[1])
    return False


def _with_moves_merged(source: str, output: str, blocks: list[_Block]) -> Iterator[_Block]:
    """The changed blocks."""
    index = 0
    while index < len(blocks):
        block = blocks[index]
        index += 1
        if block.kind == _UNCHANGED:
            continue
        if index + 1 < len(blocks) and _is_one_reordering(source, output, block, blocks[index], blocks[index + 1]):
            last = blocks[index + 1]
            block = _Block("order", block.start, last.end, block.output_start, last.output_end)
            index += 2
        yield block


def _trimmed(source: str, output: str, block: _Block) -> _Block:
    """A substitution without the characters that both of its sides start or end with."""
    if block.kind != "selection":
        return block
    wrong = source[block.start : block.end]
    right = output[block.output_start : block.output_end]
    front = Prefix.similarity(wrong, right)
    back = Postfix.similarity(wrong[front:], right[front:])
    return _changed(block.start + front, block.end - back, block.output_start + front, block.output_end - back)


def extract_edits(aligner: Aligner, source: str, output: str) -> list[CharacterEdit]:
    """Return the edits of every least-cost alignment in turn, as ChERRANT's M2 does. So an edit may come twice."""
    if source == output:
        return []
    first_only = abs(len(source) - len(output)) > _LARGEST_GAP_FOR_ALL
    alignments = _alignments(aligner.lattice(source, output), (len(source), len(output)), first_only)
    distinct = dict.fromkeys(
        tuple(_trimmed(source, output, block) for block in _with_moves_merged(source, output, blocks))
        for blocks in islice(alignments, _MOST_ALIGNMENTS)
    )
    return [
        CharacterEdit(start, end, output[output_start:output_end], kind)
        for blocks in distinct
        for kind, start, end, output_start, output_end in blocks
        if source[start:end] != output[output_start:output_end]
    ]
