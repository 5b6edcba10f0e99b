"""Change a proposal's confidence by evidence that its network has not seen.

The weights are in log-odds. They were fitted by logistic regression to marks in the tuning part of real text, so that a
confidence is near the share of such marks that are right. docs/figures.md has the method.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gecforge.checking.proposals import Answer, Fix, Proposal, Question
from gecforge.checking.sites import Site

_NETWORK_WEIGHT = 0.54  # of its log-odds. It is too sure, since it was trained on text that is mostly wrong.
_BIAS = -2.8
_BIAS_OF_REWORDING = -1.3  # Such errors are much rarer in real text than in training.
_UNLISTED_FIX = -7.0  # stands for the log-probability of a fix that the network did not think of
_LOWEST = -14.0  # Below this, a log-probability says only that the word is rare.
_REPETITION_WEIGHT = 1.6  # of log(1 + repetitions)
_SUREST = 1 - 1e-6


class _Side(NamedTuple):
    """How the second opinion of one version counts."""

    weight: float  # of its log-probability
    unscored: float  # stands for that of words that have more pieces than there were masks
    empty: float  # and for that of no word at all

    def log_odds(self, answer: Answer) -> float:
        if answer.log_probability is None:
            return self.weight * (self.unscored if answer.pieces else self.empty)
        return self.weight * max(answer.log_probability, _LOWEST)


_TYPED = _Side(weight=-0.31, unscored=-10.0, empty=-1.8)
_FIX = _Side(weight=0.51, unscored=-3.7, empty=-4.2)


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


def with_second_opinion(proposal: Proposal, answers: Sequence[Answer], *, is_rewording: bool) -> Proposal:
    """Weigh each fix against what was typed, and put the likeliest first. A mark without fixes has no answers."""
    assert proposal.confidence is not None
    typed, *of_fixes = answers or [Answer(1, None)]
    bias = _BIAS + is_rewording * _BIAS_OF_REWORDING
    prior = _odds(proposal.confidence) ** _NETWORK_WEIGHT * math.exp(bias + _TYPED.log_odds(typed))
    fix_odds = [
        prior * fix.probability * math.exp(_FIX.log_odds(answer))
        for fix, answer in zip(proposal.fixes, of_fixes, strict=True)
    ]
    # The error may be real although none of the fixes mends it.
    unlisted = max(1 - sum(fix.probability for fix in proposal.fixes), 0)
    all_odds = sum(fix_odds) + prior * unlisted * math.exp(_FIX.weight * _UNLISTED_FIX)
    fixes: list[Fix] = [
        fix._replace(probability=odds / all_odds) for fix, odds in zip(proposal.fixes, fix_odds, strict=True)
    ]
    fixes.sort(key=lambda fix: -fix.probability)
    return proposal._replace(confidence=all_odds / (1 + all_odds), fixes=fixes)


def with_rule(proposal: Proposal) -> Proposal:
    """Raise the confidence of an edit that a plain rule suggests too."""
    if proposal.confidence is None or proposal.rule_precision is None:
        return proposal
    odds = _odds(proposal.confidence) * _odds(proposal.rule_precision)
    return proposal._replace(confidence=odds / (1 + odds))


def with_repetitions(proposal: Proposal, repetitions: int) -> Proposal:
    """Lower the confidence of a mark on words that its document has so many more times."""
    assert proposal.confidence is not None
    if not repetitions:
        return proposal
    odds = _odds(proposal.confidence) / (1 + repetitions) ** _REPETITION_WEIGHT
    return proposal._replace(confidence=odds / (1 + odds))
