"""Turn rewritten sentences into proposals."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gecforge.checking.proposals import Fix, Proposal
from gecforge.checking.thresholds import Thresholds
from gecforge.modeling.batching import equal_parts
from gecforge.modeling.networks.characters.rewriting import Rewrite, Rewriting
from gecforge.modeling.networks.characters.vocabulary import LONGEST
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.rows import Edit


def _edit(lang: str, sentence: str, start: int, end: int, meant: str) -> Edit:
    """Give the edit with the type and rule that would make its error."""
    neighbours = sentence[max(start - 1, 0) : start], sentence[end : end + 1]
    return Edit(start, end, meant, *language(lang).classify(sentence[start:end], meant, neighbours))


def _edits_in_place(lang: str, sentence: str, rewritten: str) -> Iterator[Edit]:
    start = 0
    for differs, run in groupby(old != new for old, new in zip(sentence, rewritten, strict=True)):
        end = start + len(list(run))
        if differs:
            yield _edit(lang, sentence, start, end, rewritten[start:end])
        start = end


def edits_of(lang: str, before: Sequence[str], after: Sequence[str], only_replaces: bool) -> Iterable[list[Edit]]:
    """Where characters were only replaced, an alignment might still find a deletion and an insertion."""
    if only_replaces:
        return [list(_edits_in_place(lang, *pair)) for pair in zip(before, after, strict=True)]
    return edits_between(language(lang), before, after)


class _Part(NamedTuple):
    """A sentence, or a part of one that is too long for the network."""

    sentence: int
    start: int
    text: str


@dataclass(frozen=True)
class RewritingProposer:
    """An edit tagger, a speller, an encoder-decoder or an ensemble, as the path takes it."""

    lang: str
    rewrite_at: Callable[[float | None], Rewrite]  # for a threshold, or for the models' own
    longest: int = LONGEST  # the most characters that it reads at once
    only_replaces: bool = False
    card_thresholds: Thresholds | None = None  # An encoder-decoder has none.
    given_threshold: float | None = None

    suggests = True
    reads_noise = False
    second_opinion = None

    @property
    def types(self) -> Sequence[str]:
        return language(self.lang).TYPES

    @property
    def thresholds(self) -> Thresholds | None:
        return self.card_thresholds if self.given_threshold is None else Thresholds.all_at(self.given_threshold)

    def with_threshold(self, threshold: float) -> "RewritingProposer":
        self.rewrite_at(threshold)  # A model that has no threshold refuses at once.
        return replace(self, given_threshold=threshold)

    def prepare(self, sentences: Text) -> list[_Part]:
        """A long sentence that had no place to cut goes in equal parts, each with room to grow."""
        lengths = sentences.ends - sentences.starts
        owners, starts, ends = equal_parts(lengths, -(-lengths // max(self.longest // 2, 1)))
        bases = sentences.starts[owners]
        parts = Text(sentences.chars, (bases + starts).astype(np.int32), (bases + ends).astype(np.int32))
        return list(map(_Part, owners.tolist(), parts.starts.tolist(), parts.to_strings()))

    def propose(self, prepared: list[_Part]) -> list[Proposal]:
        distinct = list(dict.fromkeys(part.text for part in prepared))
        rewritings = dict(zip(distinct, self.rewrite_at(self.given_threshold)(distinct), strict=True))
        changed = [part for part in prepared if rewritings[part.text].text != part.text]
        before = [part.text for part in changed]
        after = [rewritings[text].text for text in before]
        proposals = []
        for part, edits in zip(changed, edits_of(self.lang, before, after, self.only_replaces), strict=True):
            rewriting = rewritings[part.text]
            found = [self._proposal(part, edit, rewriting) for edit in edits]
            proposals += [first._replace(rounds=rewriting.rounds) for first in found[:1]] + found[1:]
        return proposals

    def _proposal(self, part: _Part, edit: Edit, rewriting: Rewriting) -> Proposal:
        """Two typos side by side are one edit. Each is a part of it, since the other may lie in a listed term."""
        typed = part.text[edit.start : edit.end]
        parts = []
        if len(typed) == len(edit.replacement) > 1 and sorted(typed) != sorted(edit.replacement):
            parts = [
                self._proposal(part, _edit(self.lang, part.text, at, at + 1, new), rewriting)
                for at, new in enumerate(edit.replacement, edit.start)
                if new != part.text[at]
            ]
        fix = Fix(part.start + edit.start, part.start + edit.end, edit.replacement)
        confidence = rewriting.confidence_at(edit.start, edit.end)
        return Proposal(part.sentence, fix.start, fix.end, edit.type, confidence, [fix], edit.rule, parts)
