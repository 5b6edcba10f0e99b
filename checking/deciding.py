"""Decide which proposals become findings, how they are written, and which are safe to apply."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gecforge.checking.choices import Choices
from gecforge.checking.evidence import question_of, with_repetitions, with_rule, with_second_opinion
from gecforge.checking.findings import Finding
from gecforge.checking.limits import Limits
from gecforge.checking.markup import with_entities
from gecforge.checking.proposals import Fix, Proposal, Proposer
from gecforge.checking.repetition import repetitions
from gecforge.checking.sites import Site
from gecforge.checking.surroundings import Surroundings
from gecforge.checking.thresholds import Thresholds
from gecforge.pipelines.languages.checking import checking_of

MOST_ALTERNATIVES = 3
_DIGITS = 4  # of a confidence


class Sited(NamedTuple):
    """A proposal, and where in its document it stands."""

    proposal: Proposal
    site: Site
    surroundings: Surroundings
    passage: int  # its number in the document

    def instead(self, proposal: Proposal) -> "Sited":
        return Sited(proposal, *self[1:])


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


def _precedence(sited: Sited) -> tuple[bool, float]:
    return not sited.proposal.is_safe, -(sited.proposal.confidence or 0)


def _without_overlaps(proposals: Sequence[Sited]) -> list[Sited]:
    """The surest chooses first. Where its fix covers another mark, as when two words swap, the two are one error."""
    taken: list[tuple[int, int]] = []
    kept: list[Sited] = []

    def is_free(start: int, end: int) -> bool:
        at = bisect_left(taken, (end, 0))
        return not at or taken[at - 1][1] <= start

    for sited in sorted(proposals, key=_precedence):
        proposal = sited.proposal
        if not is_free(proposal.start, proposal.end):
            continue
        fixes = [fix for fix in proposal.fixes if is_free(fix.start, fix.end)]
        is_safe = proposal.is_safe and fixes[:1] == list(proposal.fixes[:1])
        fixes = fixes and _of_one_range(fixes, sited.site.view.string)
        start, end = (fixes[0].start, fixes[0].end) if fixes else (proposal.start, proposal.end)
        at = bisect_left(taken, (start, end))
        taken.insert(at, (start, end))
        kept.insert(at, sited.instead(proposal._replace(start=start, end=end, fixes=fixes, is_safe=is_safe)))
    return kept


class Policy:
    """With `are_sentences`, each passage is known to be a whole sentence, as a dataset's rows are."""

    def __init__(self, proposer: Proposer, choices: Choices, are_sentences: bool) -> None:
        self._language = checking_of(proposer.lang)
        self._thresholds = proposer.thresholds or Thresholds()
        self._second_opinion = proposer.second_opinion
        self._counts_repetitions = not proposer.reads_noise  # Noise repeats itself.
        self._choices = choices
        self._limits = Limits(proposer, are_sentences)

    def findings(self, proposals: Sequence[Sited]) -> dict[int, list[Finding]]:
        """Decide on the proposals for one view. Gives the findings of its texts, in which their offsets count."""
        by_model = [sited for sited in proposals if sited.proposal.is_safe is None]
        by_rules = [sited for sited in proposals if sited.proposal.is_safe is not None]
        if self._choices.applies_all:
            by_rules = [sited.instead(sited.proposal._replace(is_safe=True)) for sited in by_rules]
        weighed = map(self._with_repetitions, self._with_second_opinions(list(self._allowed(by_model))))
        by_owner: dict[int, list[Sited]] = defaultdict(list)
        for sited in (*self._allowed(by_rules), *self._above_thresholds(weighed)):
            by_owner[sited.site.owner].append(sited)
        return {
            owner: [finding for sited in _without_overlaps(kept) if (finding := self._finding(sited))]
            for owner, kept in by_owner.items()
        }

    def _allowed(self, proposals: Iterable[Sited]) -> Iterator[Sited]:
        for sited in proposals:
            earlier_prose = sited.surroundings.before(sited.passage)
            for part in self._limits.allowed(sited.proposal, sited.site, earlier_prose):
                if part.type not in self._choices.skipped_types:
                    yield sited.instead(part)

    def _with_second_opinions(self, proposals: list[Sited]) -> Iterator[Sited]:
        if not self._second_opinion:
            yield from proposals
            return
        questions = [question_of(sited.proposal, sited.site) for sited in proposals if sited.proposal.fixes]
        answers = iter(self._second_opinion(questions))
        for sited in proposals:
            first = sited.proposal
            is_rewording = first.type in self._language.REWORDING_TYPES
            second = with_second_opinion(first, next(answers) if first.fixes else (), is_rewording=is_rewording)
            if first.fixes and first.fixes[0].replacement != second.fixes[0].replacement:
                yield from self._allowed([sited.instead(second)])  # The limits judge a proposal by its best fix.
            else:
                yield sited.instead(second)

    def _with_repetitions(self, sited: Sited) -> Sited:
        proposal = sited.proposal
        if not self._counts_repetitions or not proposal.fixes or proposal.confidence is None:
            return sited
        fix = proposal.fixes[0]
        prose = sited.surroundings.near(sited.passage, *sited.site.in_passage(fix.start, fix.end))
        count = repetitions(fix, sited.site, prose, is_spaced=bool(self._language.LINE_JOINT))
        return sited.instead(with_repetitions(proposal, count))

    def _above_thresholds(self, proposals: Iterable[Sited]) -> Iterator[Sited]:
        """Keep those that are sure enough to be shown, and say of each whether it is sure enough to be applied."""
        marks, edits = self._thresholds
        for sited in proposals:
            proposal = with_rule(sited.proposal)
            confidence = 1.0 if proposal.confidence is None else proposal.confidence
            if confidence < marks.of(proposal.type):
                continue
            is_sure = bool(proposal.fixes) and confidence * proposal.fixes[0].probability >= edits.of(proposal.type)
            is_safe = proposal.is_safe is None and (is_sure or self._choices.applies_all)
            yield sited.instead(proposal._replace(is_safe=is_safe))

    def _finding(self, sited: Sited) -> Finding | None:
        proposal, site, surroundings, passage = sited
        start, end = site.in_passage(proposal.start, proposal.end)
        confidence = None if proposal.confidence is None else round(proposal.confidence, _DIGITS)
        probabilities: dict[str, float] = {}
        replacements = [self._in_style(fix, site, surroundings, passage) for fix in proposal.fixes]
        for fix, replacement in zip(proposal.fixes, replacements, strict=True):
            # Two that differ only in the placement of a tone become one.
            probabilities[replacement] = probabilities.get(replacement, 0) + fix.probability
        probabilities.pop(site.passage.text[start:end], None)
        if not probabilities:
            # If the writer's own style turns every fix into what was typed, there is no error.
            return None if proposal.fixes else Finding(start, end, proposal.type, confidence)
        best, *alternatives = probabilities
        both = None
        if proposal.confidence is not None:
            both = round(proposal.confidence * min(probabilities[best], 1), _DIGITS)
        return Finding(
            start,
            end,
            proposal.type,
            confidence,
            replacement=best,
            alternatives=alternatives,
            replacement_confidence=both,
            rule=proposal.rule,
            is_safe=bool(proposal.is_safe) and best == replacements[0],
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
