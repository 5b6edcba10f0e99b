"""Decide which of a passage's proposals become findings, how they are written, and which are safe to apply."""

from bisect import bisect_left
from collections.abc import Sequence

from gecforge.checking.findings import Finding
from gecforge.checking.limits import Limits
from gecforge.checking.markup import with_entities
from gecforge.checking.proposals import Fix, Proposal
from gecforge.checking.sites import Site
from gecforge.checking.surroundings import Surroundings
from gecforge.pipelines.languages.checking import Checking

MOST_ALTERNATIVES = 3
_DIGITS = 4  # of a confidence

Sited = tuple[Proposal, Site]


def _of_one_range(fixes: Sequence[Fix], text: str) -> list[Fix]:
    """Give the first fix and its alternatives. A mark takes in a space for an alternative's sake, but never a word."""
    best = fixes[0]
    kept = [fix for fix in fixes if not (text[fix.start : best.start] + text[best.end : fix.end]).strip()]
    kept = kept[: 1 + MOST_ALTERNATIVES]
    start = min(fix.start for fix in kept)
    end = max(fix.end for fix in kept)
    return [
        Fix(start, end, text[start : fix.start] + fix.replacement + text[fix.end : end], fix.probability)
        for fix in kept
    ]


def _without_overlaps(proposals: Sequence[Sited]) -> list[Sited]:
    """The surest chooses first. Where its fix covers another mark, as when two words swap, the two are one error."""
    taken: list[tuple[int, int]] = []
    kept: list[Sited] = []

    def is_free(start: int, end: int) -> bool:
        at = bisect_left(taken, (end, 0))
        return not at or taken[at - 1][1] <= start

    for proposal, site in sorted(proposals, key=lambda sited: -(sited[0].confidence or 0)):
        if not is_free(proposal.start, proposal.end):
            continue
        fixes = [fix for fix in proposal.fixes if is_free(fix.start, fix.end)]
        fixes = fixes and _of_one_range(fixes, site.view.string)
        start, end = (fixes[0].start, fixes[0].end) if fixes else (proposal.start, proposal.end)
        at = bisect_left(taken, (start, end))
        taken.insert(at, (start, end))
        kept.insert(at, (proposal._replace(start=start, end=end, fixes=fixes), site))
    return kept


class Policy:
    """A finding is safe to apply if its `replacement_confidence` reaches `correction_threshold`."""

    def __init__(self, language: Checking, correction_threshold: float, limits: Limits) -> None:
        self._language = language
        self._correction_threshold = correction_threshold
        self._limits = limits

    def findings(self, proposals: Sequence[Sited], surroundings: Surroundings, passage: int) -> list[Finding]:
        """Decide on all the proposals for one passage. The offsets of the findings count in that passage."""
        earlier_prose = surroundings.before(passage)
        allowed = [
            (part, site) for proposal, site in proposals for part in self._limits.allowed(proposal, site, earlier_prose)
        ]
        findings = (self._finding(*sited, surroundings, passage) for sited in _without_overlaps(allowed))
        return [finding for finding in findings if finding]

    def _finding(self, proposal: Proposal, site: Site, surroundings: Surroundings, passage: int) -> Finding | None:
        start, end = site.in_passage(proposal.start, proposal.end)
        confidence = None if proposal.confidence is None else round(proposal.confidence, _DIGITS)
        probabilities: dict[str, float] = {}
        for fix in proposal.fixes:  # Two that differ only in the placement of a tone become one.
            replacement = self._in_style(fix, site, surroundings, passage)
            probabilities[replacement] = probabilities.get(replacement, 0) + fix.probability
        probabilities.pop(site.passage.text[start:end], None)
        if not probabilities:
            # If the writer's own style turns every fix into what was typed, there is no error.
            return None if proposal.fixes else Finding(start, end, proposal.type, confidence)
        best, *alternatives = probabilities
        both = None
        if proposal.confidence is not None:
            both = round(proposal.confidence * min(probabilities[best], 1), _DIGITS)
        is_sure = both is None or both >= self._correction_threshold
        return Finding(
            start,
            end,
            proposal.type,
            confidence,
            replacement=best,
            alternatives=alternatives,
            replacement_confidence=both,
            rule=proposal.rule,
            is_safe=is_sure if proposal.is_safe is None else proposal.is_safe,
            rounds=proposal.rounds,
        )

    def _in_style(self, fix: Fix, site: Site, surroundings: Surroundings, passage: int) -> str:
        start, end = site.in_passage(fix.start, fix.end)
        typed = site.passage.text[start:end]
        marked = site.in_sentence(fix.start, fix.end)
        for around in surroundings.around(passage, start, end):
            styled = self._language.in_style(fix.replacement, marked, typed, around)
            if styled is not None:
                return with_entities(styled, typed, around)
        return fix.replacement
