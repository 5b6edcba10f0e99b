"""Count a system's correct and proposed edits, and the gold's, in all and by type."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count, product, takewhile
from operator import itemgetter

import numpy as np

from gecforge.pipelines.metrics.maxmatch.lattice import (
    INSERTION,
    INSERTION_IN_BOTH,
    MOST_UNCHANGED,
    SLOTS,
    best_edits,
    fill_lattice,
)
from gecforge.pipelines.metrics.maxmatch.segmenting import in_characters, in_gold_words
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import Annotated, TokenEdit
from gecforge.schemas.scores import CorrectionScores, score

SEGMENTATIONS = ("given", "gold", "characters")
LARGEST_LATTICE = 4_000_000  # the tokens of a source times those of its output
_SHAPES = {"S": "selection", "R": "redundant", "M": "missing", "W": "order"}
_GOLD = 2  # the column after those of correct and proposed edits


def _shape(wrong: list[str], right: list[str]) -> str:
    if not wrong or not right:
        return _SHAPES["R" if wrong else "M"]
    return _SHAPES["W" if sorted("".join(wrong)) == sorted("".join(right)) else "S"]


def _insertions(steps: list[int], output: list[str], wanted: deque[TokenEdit]) -> Iterator[tuple[int, int]]:
    """Where the gold insertions at one place stand in the output. Each counts in one spot only.

    As in the official scorer, that is the first found when the runs of inserted tokens are tried from both ends in
    turn, and a further insertion must adjoin it.
    """
    runs: deque[tuple[int, int]] = deque()
    for first in range(len(output)):
        for last in takewhile(lambda at: steps[at] & INSERTION, range(first + 1, len(steps))):
            runs += [(first, last)] * (1 + (last == first + 1 and steps[last] & INSERTION_IN_BOTH > 0))
    is_forward = True
    while runs and wanted:
        is_forward |= len(runs) == 1
        first, last = runs.popleft() if is_forward else runs.pop()
        found = [at for at, edit in enumerate(wanted) if output[first:last] in edit.corrections]
        if not found:
            is_forward = not is_forward
            continue
        yield first, last
        for _ in range(found[0] + 1 if is_forward else len(wanted) - found[-1]):
            wanted.popleft() if is_forward else wanted.pop()
        while runs and (runs[0][0] != last if is_forward else runs[-1][1] != first):
            runs.popleft() if is_forward else runs.pop()


def _gold_sites(output: list[str], gold: list[TokenEdit], steps: np.ndarray) -> np.ndarray:
    sites, inserted = [], defaultdict[int, deque[TokenEdit]](deque)
    for edit in gold:
        if edit.start == edit.end:
            inserted[edit.start].append(edit)
        elif edit.start < edit.end:
            for last, own in product(steps[edit.end].nonzero()[0].tolist(), edit.corrections):
                if len(own) <= last and output[last - len(own) : last] == own:
                    sites.append((edit.start, edit.end, last - len(own), last))
    for at, wanted in inserted.items():
        sites += [(at, at, *site) for site in _insertions(steps[at].tolist(), output, wanted)]
    return np.array(sorted(sites, key=itemgetter(1, 3)), np.int64).reshape(-1, 4)


def _readings(sentence: Annotated, output: list[str], widest: int) -> Iterator[list[tuple[str, int]]]:
    """For each annotator: the type of each edit of the output, and how many gold edits it matches."""
    source, numbers = sentence.tokens, defaultdict[str, int](count().__next__)
    sides = [np.array([numbers[token] for token in own], np.int64) for own in (source, output)]
    cells, edits = (len(source) + 1, len(output) + 1), np.empty((len(source) + len(output) + 1, 4), np.int64)
    steps, work = np.zeros(cells, np.uint8), np.empty((*cells, 2), np.int32)
    scratch = [np.empty(shape, np.int64) for shape in ((*cells, 3), (2, cells[1], SLOTS, 3), (3 * SLOTS + 3, 4))]
    best, opened, arrivals = scratch
    fill_lattice(sides[0], sides[1], work, steps)
    for gold in sentence.annotations:
        found = best_edits(
            sides[0], sides[1], _gold_sites(output, gold, steps), widest, steps, work, best, opened, arrivals, edits
        )
        passed, proposals = 0, []
        for start, end, first, last in edits[:found][::-1].tolist():
            # The official scorer looks only past the gold edit that it matched last, and counts a repeated one twice.
            same = [
                at
                for at in range(passed, len(gold))
                if gold[at][:2] == (start, end) and output[first:last] in gold[at].corrections
            ]
            proposals.append((gold[same[0]].type if same else _shape(source[start:end], output[first:last]), len(same)))
            passed = same[-1] + 1 if same else passed
        yield proposals


def _merit(correct: int, proposed: int, gold: int) -> tuple[float, int, float]:
    """Of the running totals. Each sentence is judged by the annotator who makes this highest."""
    effort = proposed + 0.25 * gold
    return 1.25 * correct / effort if effort else 1.0, correct, -effort


def _is_segmented(outputs: list[str], gold: list[Annotated]) -> bool:
    """Whether the output has at least half as many spaces as the gold, for its length."""
    own, sources = " ".join(outputs).split(), [token for sentence in gold for token in sentence.tokens]
    gaps = len(own) - sum(bool(output.strip()) for output in outputs), len(sources) - len(gold)
    return 2 * gaps[0] * sum(map(len, sources)) >= gaps[1] * sum(map(len, own))


def max_match(outputs: list[str], gold: list[Annotated], segmentation: str | None = None) -> CorrectionScores:
    segmentation = segmentation or ("given" if _is_segmented(outputs, gold) else "gold")
    if segmentation not in SEGMENTATIONS:
        raise GecforgeError(f"unknown segmentation {segmentation!r}; choose from: {', '.join(SEGMENTATIONS)}")
    cut = [output.split() for output in outputs]
    if segmentation != "given":
        cut, gold = (in_gold_words if segmentation == "gold" else in_characters)(outputs, gold)
    # A moved phrase passes over more characters than words.
    widest = LARGEST_LATTICE if segmentation == "characters" else MOST_UNCHANGED
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(gold), 3), np.int64))
    totals = [0, 0, 0]
    for row, (tokens, sentence) in enumerate(zip(cut, gold, strict=True)):
        if len(tokens) * len(sentence.tokens) > LARGEST_LATTICE:
            raise GecforgeError(
                f"line {row + 1}: {len(tokens):,} tokens for {len(sentence.tokens):,} are too many to score"
            )
        readings = []
        for edits, proposals in zip(sentence.annotations, _readings(sentence, tokens, widest), strict=True):
            own = sum(correct for _, correct in proposals), len(proposals), len(edits)
            readings.append(([total + more for total, more in zip(totals, own, strict=True)], proposals, edits))
        totals, proposals, edits = max(readings, key=lambda reading: _merit(*reading[0]))
        for name, correct in proposals:
            counts[_SHAPES.get(name, name)][row, :_GOLD] += correct, 1
        for edit in edits:
            counts[_SHAPES.get(edit.type, edit.type)][row, _GOLD] += 1
    whole = sum(counts.values(), np.zeros((len(gold), 3), np.int64))
    types = {name: score(counts[name]) for name in sorted(counts, key=lambda name: -counts[name][:, _GOLD].sum())}
    return CorrectionScores(len(gold), segmentation, score(whole), types)
