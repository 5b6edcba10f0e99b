"""Score the replacements that come with a checker's marks, by token and by type."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.metrics.counting import Counted, EditCounts
from gecforge.pipelines.metrics.gold_labels import NO_TYPE, GoldLabels, Mark
from gecforge.pipelines.metrics.tokens import Tokenizer
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.rows import Edit
from gecforge.schemas.scores import CORRECT, GOLD, PROPOSED, LabelScores

_PAIRS_AT_ONCE = 512


class Edited(NamedTuple):
    """A sentence, and edits of it in order."""

    text: str
    edits: list[Edit]

    def result(self, which: Iterable[int]) -> str:
        """Return the sentence with only these of its edits made."""
        text = self.text
        for at in sorted(which, reverse=True):
            text = text[: self.edits[at].start] + self.edits[at].replacement + text[self.edits[at].end :]
        return normal_form("NFC", text)

    def marks(self) -> list[Mark]:
        return [Mark.in_text(self.text, edit.start, edit.end, edit.type) for edit in self.edits]


class Agreement(NamedTuple):
    """The numbers of some proposed edits, and of the wanted edits that they come to."""

    proposed: set[int]
    wanted: set[int]


_Judged = tuple[tuple[Edited, Edited], Agreement]  # proposed and wanted edits, and those found to agree so far


def _groups(proposed: Edited, wanted: Edited, agreed: Agreement) -> Iterator[Agreement]:
    """The other edits of both sides, in runs that overlap or touch."""
    marks = [
        (mark.start, mark.end, side, at)
        for side, edited in enumerate((proposed, wanted))
        for at, mark in enumerate(edited.marks())
        if at not in agreed[side]
    ]
    group = Agreement(set(), set())
    group_end = 0
    for start, end, side, at in sorted(marks):
        if start > group_end:
            yield group
            group = Agreement(set(), set())
        group[side].add(at)
        group_end = max(group_end, end)
    yield group


def _add_alike_alone(judged: Sequence[_Judged], tokenizer: Tokenizer) -> None:
    """Single edits with one result need not be in one place: either copy of a doubled word may go."""
    singly_edited = [side.result([at]) for pair, _ in judged for side in pair for at in range(len(side.edits))]
    results = iter(tokenizer(singly_edited))
    for (proposed, wanted), agreed in judged:
        by_result = defaultdict(list)
        for at, tokens in enumerate(islice(results, len(proposed.edits))):
            by_result[tuple(tokens)].append(at)
        for at, tokens in enumerate(islice(results, len(wanted.edits))):
            if alike := by_result.get(tuple(tokens)):
                agreed.proposed.add(alike.pop())
                agreed.wanted.add(at)


def _add_alike_together(judged: Sequence[_Judged], tokenizer: Tokenizer) -> None:
    """One side may take two edits for what the other does in one."""
    candidates = [
        (pair, agreed, group)
        for pair, agreed in judged
        for group in _groups(*pair, agreed)
        if all(group) and sum(map(len, group)) > 2
    ]
    proposed = tokenizer([pair[0].result(group.proposed) for pair, _, group in candidates])
    wanted = tokenizer([pair[1].result(group.wanted) for pair, _, group in candidates])
    for (_, agreed, group), ours, theirs in zip(candidates, proposed, wanted, strict=True):
        if ours == theirs:
            agreed.proposed.update(group.proposed)
            agreed.wanted.update(group.wanted)


def agreements(pairs: Sequence[tuple[Edited, Edited]], tokenizer: Tokenizer) -> list[Agreement]:
    """For each pair of proposed and wanted edits of one sentence: those that give the same tokens."""
    found = [Agreement(set(), set()) for _ in pairs]
    judged = [(pair, agreed) for pair, agreed in zip(pairs, found, strict=True) if all(side.edits for side in pair)]
    for start in range(0, len(judged), _PAIRS_AT_ONCE):
        _add_alike_alone(judged[start : start + _PAIRS_AT_ONCE], tokenizer)
        _add_alike_together(judged[start : start + _PAIRS_AT_ONCE], tokenizer)
    return found


def with_corrections(
    counted: Counted[LabelScores], proposed: Sequence[Edited], gold_labels: GoldLabels
) -> Counted[LabelScores]:
    """Add the scores of these edits of each sentence, unless the gold has no corrections.

    An edit counts as many times as it has tokens. A right one counts under the gold's type, and a wrong one under its
    own. A sentence with several references is judged by the one that most edits agree with.
    """
    gold = gold_labels.gold
    if not all(sentence.references for sentence in gold.sentences):
        return counted
    pairs = [
        (edited, Edited(source, edits))
        for edited, source, references in zip(proposed, gold.sources, gold_labels.edits, strict=True)
        for edits in references
    ]
    tokenizer = Tokenizer.for_output([edited.text for edited in proposed], gold)
    judged = zip(pairs, agreements(pairs, tokenizer), strict=True)
    counts = EditCounts(len(proposed))

    def count(row: int, mark: Mark, *columns: int) -> None:
        for column in columns:
            counts.add(row, mark.type, column, int(np.count_nonzero(gold_labels.labels_of(row, [mark]))))

    for row, references in enumerate(gold_labels.edits):
        (ours, theirs), agreed = max(
            islice(judged, len(references)), key=lambda each: (len(each[1].wanted), -len(each[0][1].edits))
        )
        for at, mark in enumerate(theirs.marks()):
            count(row, mark, GOLD, *((CORRECT, PROPOSED) if at in agreed.wanted else ()))
        for at, mark in enumerate(ours.marks()):
            if at not in agreed.proposed:
                count(row, mark, PROPOSED)
    scores, total, _ = counts.scores("", "")
    by_type = {name: score for name, score in scores.types.items() if name != NO_TYPE}
    return Counted(counted.scores._replace(correction={"any": scores.total} | by_type), counted.counts, total)
