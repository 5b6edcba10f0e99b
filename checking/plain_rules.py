"""Propose the errors that need no network, such as a lost space or a doubled word. Each language has its own rules."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gecforge.checking.proposals import Fix, Proposal, Proposer
from gecforge.pipelines.languages.plain_rules import Hit, plain_rules_of
from gecforge.pipelines.text.batch import Text

SAFE_PRECISION = 0.97  # A rule that is right less often is shown, but not applied unless the user asks.
_NO_SENTENCES = Text.of([])


class _Found(NamedTuple):
    hit: Hit
    sentence: int

    @property
    def is_safe(self) -> bool:
        return self.hit.rule.precision >= SAFE_PRECISION

    def proposal(self) -> Proposal:
        rule, start, end, replacement, _ = self.hit
        fixes = [Fix(start, end, replacement)]
        return Proposal(self.sentence, start, end, rule.type, rule.precision, fixes, rule.name, is_safe=self.is_safe)


def _is_same_place(edit: Fix | Proposal, error_type: str, hit: Hit) -> bool:
    """Two edits that only touch may still mend one error, as when each adds the lost space on its own side."""
    start, end = hit.evidence
    if edit.start == edit.end or error_type == hit.rule.type:
        return edit.start <= end and start <= edit.end
    return edit.start < end and start < edit.end


class RuleProposals:
    """What the rules found in some sentences. Without any hits, it leaves a network's proposals as they are."""

    def __init__(self, hits: Iterable[Hit] = (), sentences: Text = _NO_SENTENCES) -> None:
        self._chars = sentences.chars
        self._found: list[_Found] = []
        for hit in sorted(hits, key=lambda hit: hit.evidence):
            sentence = int(sentences.starts.searchsorted(hit.start, side="right")) - 1
            # A hit may lie in a sentence that is not read, such as a foreign one.
            if sentence >= 0 and hit.start < sentences.ends[sentence]:
                self._found.append(_Found(hit, sentence))
        evidence = [found.hit.evidence for found in self._found]
        self._starts = [start for start, _ in evidence]
        self._widest = max((end - start for start, end in evidence), default=0)

    def before(self, others: Sequence[Proposal]) -> list[Proposal]:
        """Give the rules' proposals, and then those of a network that are about other places.

        Where the network makes the very edit that a rule only suggests, the network's thresholds say if it is safe.
        """
        seconded = {
            found
            for other in others
            for found in self._at_place_of(other)
            if not found.is_safe and other.fixes and self._give_same_text(found.hit, other.fixes[0])
        }
        own = [found.proposal() for found in self._found if found not in seconded]
        return [*own, *self._elsewhere(others, seconded)]

    def _at_place_of(self, proposal: Proposal) -> list[_Found]:
        edit = proposal.fixes[0] if proposal.fixes else proposal
        near = self._found[bisect_left(self._starts, edit.start - self._widest) : bisect_right(self._starts, edit.end)]
        return [
            found
            for found in near
            if found.sentence == proposal.sentence and _is_same_place(edit, proposal.type, found.hit)
        ]

    def _give_same_text(self, hit: Hit, fix: Fix) -> bool:
        """The two edits may differ, as when each drops another copy of a doubled word."""
        start = min(hit.start, fix.start)
        typed = self._chars[start : max(hit.end, fix.end)].tobytes().decode("utf-32-le")
        results = {typed[: edit.start - start] + edit.replacement + typed[edit.end - start :] for edit in (hit, fix)}
        return len(results) == 1

    def _elsewhere(self, proposals: Sequence[Proposal], seconded: set[_Found]) -> Iterator[Proposal]:
        """Give the proposals, or the parts of them, that no rule wins over."""
        for proposal in proposals:
            here = self._at_place_of(proposal)
            if seconded.issuperset(here):
                yield proposal._replace(rule_precision=here[0].hit.rule.precision) if here else proposal
            else:
                yield from self._elsewhere(proposal.parts, seconded)


def rule_proposals(proposer: Proposer, passages: Text, sentences: Text) -> RuleProposals:
    """Run those rules whose edits are of a kind that this model makes. The sentences lie in order in the passages."""
    if not proposer.suggests or not sentences.size:
        return RuleProposals()
    hits = plain_rules_of(proposer.lang).hits_in(passages, sentences)
    if proposer.only_replaces:
        hits = (hit for hit in hits if len(hit.replacement) == hit.end - hit.start)
    return RuleProposals(hits, sentences)
