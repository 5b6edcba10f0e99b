"""Propose the errors that need no network, such as a lost space or a doubled word. Each language has its own rules."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gecforge.checking.proposals import Fix, Proposal, Proposer
from gecforge.pipelines.languages.plain_rules import Hit, plain_rules_of
from gecforge.pipelines.text.batch import Text

SAFE_PRECISION = 0.97  # A rule that is right less often is shown, but not applied unless the user asks.


def _proposal(hit: Hit, sentence: int) -> Proposal:
    rule = hit.rule
    fixes = [Fix(hit.start, hit.end, hit.replacement)]
    is_safe = rule.precision >= SAFE_PRECISION
    return Proposal(sentence, hit.start, hit.end, rule.type, rule.precision, fixes, rule.name, is_safe=is_safe)


class RuleProposals:
    """What the rules propose in some sentences. Without any hits, it leaves a network's proposals as they are."""

    def __init__(self, hits: Iterable[Hit] = (), sentences: Text | None = None) -> None:
        self.proposals: list[Proposal] = []
        self._hits: dict[int, list[Hit]] = {}  # by sentence
        if sentences is None:
            return
        for hit in hits:
            sentence = int(np.searchsorted(sentences.starts, hit.start, side="right")) - 1
            # A hit may lie in a sentence that is not read, such as a foreign one.
            if sentence >= 0 and hit.start <= sentences.ends[sentence]:
                self.proposals.append(_proposal(hit, sentence))
                self._hits.setdefault(sentence, []).append(hit)

    def before(self, others: Sequence[Proposal]) -> list[Proposal]:
        """Give these proposals, and then those of a network that are about other places."""
        return [*self.proposals, *self._elsewhere(others)]

    def _elsewhere(self, proposals: Sequence[Proposal]) -> Iterator[Proposal]:
        for proposal in proposals:
            if any(_is_same_place(proposal, hit) for hit in self._hits.get(proposal.sentence, ())):
                yield from self._elsewhere(proposal.parts)
            else:
                yield proposal


def _is_same_place(proposal: Proposal, hit: Hit) -> bool:
    """Two edits that only touch may still mend one error, as when each adds the lost space on its own side."""
    edit = proposal.fixes[0] if proposal.fixes else proposal
    start, end = hit.evidence
    if edit.start == edit.end or proposal.type == hit.rule.type:
        return edit.start <= end and start <= edit.end
    return edit.start < end and start < edit.end


def rule_proposals(proposer: Proposer, passages: Text, sentences: Text) -> RuleProposals:
    """Run those rules whose edits are of a kind that this model makes. The sentences lie in order in the passages."""
    if not proposer.suggests or not sentences.size:
        return RuleProposals()
    hits = plain_rules_of(proposer.lang).hits_in(passages, sentences)
    if proposer.only_replaces:
        hits = (hit for hit in hits if len(hit.replacement) == hit.end - hit.start)
    return RuleProposals(hits, sentences)
