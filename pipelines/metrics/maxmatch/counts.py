"""Count a system's correct and proposed edits, and the gold's, in all and by type."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import product, takewhile

import numpy as np

from gecforge.pipelines.metrics.counting import LARGEST_LATTICE, EditCounts, Judgement, check_size
from gecforge.pipelines.metrics.maxmatch.lattice import INSERTION, INSERTION_IN_BOTH, MOST_UNCHANGED, Lattice, Site
from gecforge.schemas.m2 import Annotated, TokenEdit


def _shape(wrong: list[str], right: list[str]) -> str:
    if not wrong or not right:
        return "redundant" if wrong else "missing"
    return "order" if sorted("".join(wrong)) == sorted("".join(right)) else "selection"


def _inserted_runs(steps: list[int]) -> Iterator[tuple[int, int]]:
    """The runs of output tokens that one row of the lattice can insert. The official scorer lists some twice."""
    for start in range(len(steps) - 1):
        for end in takewhile(lambda at: steps[at] & INSERTION, range(start + 1, len(steps))):
            yield start, end
            if end == start + 1 and steps[end] & INSERTION_IN_BOTH:
                yield start, end


def _insertions(steps: list[int], output: list[str], wanted: deque[TokenEdit]) -> Iterator[tuple[int, int]]:
    """Where the gold insertions at one place stand in the output. Each counts in one spot only.

    As in the official scorer, that is the first found when the runs of inserted tokens are tried from both ends in
    turn, and a further insertion must adjoin it.
    """
    runs = deque(_inserted_runs(steps))
    is_forward = True
    while runs and wanted:
        is_forward |= len(runs) == 1
        start, end = runs.popleft() if is_forward else runs.pop()
        found = [at for at, edit in enumerate(wanted) if output[start:end] in edit.corrections]
        if not found:
            is_forward = not is_forward
            continue
        yield start, end
        if is_forward:
            for _ in range(found[0] + 1):
                wanted.popleft()
            while runs and runs[0][0] != end:
                runs.popleft()
        else:
            for _ in range(len(wanted) - found[-1]):
                wanted.pop()
            while runs and runs[-1][1] != start:
                runs.pop()


def _gold_sites(output: list[str], wanted: list[TokenEdit], steps: np.ndarray) -> list[Site]:
    """Every place in the lattice where the output holds a gold edit's correction."""
    sites = []
    insertions: dict[int, deque[TokenEdit]] = defaultdict(deque)
    for edit in wanted:
        if edit.start == edit.end:
            insertions[edit.start].append(edit)
        elif edit.start < edit.end:
            for output_end, correction in product(steps[edit.end].nonzero()[0].tolist(), edit.corrections):
                output_start = output_end - len(correction)
                if output_start >= 0 and output[output_start:output_end] == correction:
                    sites.append(Site(edit.start, edit.end, output_start, output_end))
    for at, edits in insertions.items():
        sites += [Site(at, at, *run) for run in _insertions(steps[at].tolist(), output, edits)]
    return sites


def _matched(lattice: Lattice, source: list[str], output: list[str], wanted: list[TokenEdit], width: int) -> Judgement:
    """Find the output's edits that agree best with one annotator's. Those may pass over `width` unchanged tokens."""
    judgement = Judgement([], [], [edit.type for edit in wanted])
    passed = 0
    for site in lattice.best_edits(_gold_sites(output, wanted, lattice.steps), width):
        correction = output[site.output_start : site.output_end]
        # The official scorer looks only past the gold edit that it matched last, and counts a repeated one twice.
        matches = [
            at
            for at, edit in enumerate(wanted[passed:], passed)
            if (edit.start, edit.end) == (site.start, site.end) and correction in edit.corrections
        ]
        if matches:
            judgement.correct.extend([wanted[matches[0]].type] * len(matches))
            judgement.proposed.append(wanted[matches[0]].type)
            passed = matches[-1] + 1
        else:
            judgement.proposed.append(_shape(source[site.start : site.end], correction))
    return judgement


def _judgements(sentence: Annotated, output: list[str], any_width: bool) -> Iterator[Judgement]:
    """Judge an output against each annotator."""
    lattice = None  # It is slow to make, and often not needed.
    for wanted in sentence.annotations:
        types = [edit.type for edit in wanted]
        if any_width and output == sentence.corrected(wanted):
            # It has made them all, even where a cheaper alignment would have it make others.
            yield Judgement(types, types, types)
        elif output == sentence.tokens:
            yield Judgement([], [], types)
        else:
            lattice = lattice or Lattice(sentence.tokens, output)
            yield _matched(lattice, sentence.tokens, output, wanted, LARGEST_LATTICE if any_width else MOST_UNCHANGED)


def _merit(correct: int, proposed: int, gold: int) -> tuple[float, int, float]:
    """Rank the running totals. Each sentence is judged by the annotator who makes this highest."""
    effort = proposed + 0.25 * gold
    f05 = 1.25 * correct / effort if effort else 1.0
    return f05, correct, -effort


def count_edits(outputs: list[list[str]], gold: list[Annotated], *, any_width: bool) -> EditCounts:
    """The official scorer's counts. With `any_width`, a gold edit may pass over any unchanged tokens."""
    counts = EditCounts(len(gold))
    for row, (output, sentence) in enumerate(zip(outputs, gold, strict=True)):
        check_size(row, len(sentence.tokens), len(output))
        counts.add_best(row, _judgements(sentence, output, any_width), _merit)
    return counts
