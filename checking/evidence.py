"""Change a proposal's confidence by evidence that its network has not seen.

The weights are in log-odds. They were fitted by logistic regression to marks in the tuning part of real text, so that a
confidence is near the share of such marks that are right. docs/figures.md has the method.
"""

import math
from collections.abc import Sequence

from gecforge.checking.proposals import Answer, Fix, Proposal, Question
from gecforge.checking.sites import Site

_NETWORK_WEIGHT = 0.55  # of its log-odds. It is too sure, since it was trained on text that is mostly wrong.
_BIAS = -1.9
_FIX_WEIGHT = 0.65  # of the second opinion's log-probability of a fix
_TYPED_WEIGHT = 0.38  # and of what was typed
_UNREAD = -7.0  # stands for the log-probability of words that the second opinion could not score
_NOTHING = -2.5  # and for that of no word at all
_LOWEST = -14.0  # Below this, a log-probability says only that the word is rare.
_REPETITION_WEIGHT = 1.4  # of log(1 + repetitions)
_SUREST = 1 - 1e-6


def question_of(proposal: Proposal, site: Site) -> Question:
    """Ask about the range that holds all of a proposal's fixes."""
    start = min(fix.start for fix in proposal.fixes)
    end = max(fix.end for fix in proposal.fixes)
    text = site.view.string
    fixed = (text[start : fix.start] + fix.replacement + text[fix.end : end] for fix in proposal.fixes)
    sentence, first, last = site.in_sentence(start, end)
    return Question(sentence[:first], (text[start:end], *fixed), sentence[last:])


def _odds(probability: float) -> float:
    probability = min(probability, _SUREST)
    return probability / (1 - probability)


def _log_probability(answer: Answer) -> float:
    if answer.log_probability is None:
        return _UNREAD if answer.pieces else _NOTHING
    return max(answer.log_probability, _LOWEST)


def with_second_opinion(proposal: Proposal, answers: Sequence[Answer]) -> Proposal:
    """Weigh each fix against what was typed, and put the likeliest first. A mark without fixes has no answers."""
    assert proposal.confidence is not None
    typed, *of_fixes = map(_log_probability, answers) if answers else [_UNREAD]
    prior = _odds(proposal.confidence) ** _NETWORK_WEIGHT * math.exp(_BIAS - _TYPED_WEIGHT * typed)
    fix_odds = [
        prior * fix.probability * math.exp(_FIX_WEIGHT * log_probability)
        for fix, log_probability in zip(proposal.fixes, of_fixes, strict=True)
    ]
    # The error may be real although none of the fixes mends it.
    unlisted = max(1 - sum(fix.probability for fix in proposal.fixes), 0)
    all_odds = sum(fix_odds) + prior * unlisted * math.exp(_FIX_WEIGHT * _UNREAD)
    fixes: list[Fix] = [
        fix._replace(probability=odds / all_odds) for fix, odds in zip(proposal.fixes, fix_odds, strict=True)
    ]
    fixes.sort(key=lambda fix: -fix.probability)
    return proposal._replace(confidence=all_odds / (1 + all_odds), fixes=fixes)


def with_repetitions(proposal: Proposal, repetitions: int) -> Proposal:
    """Lower the confidence of a mark on words that its document has so many more times."""
    assert proposal.confidence is not None
    if not repetitions:
        return proposal
    odds = _odds(proposal.confidence) / (1 + repetitions) ** _REPETITION_WEIGHT
    return proposal._replace(confidence=odds / (1 + odds))
