"""How often to try each type and each rule, so that their errors come out in the shares that were asked for.

A rule that has a site in one sentence of a hundred must be tried far more often than one that fits anywhere.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

# These three were fitted so that builds of Chinese news and Wikipedia meet the default recipe's mix of types.
_ROOM = 1.6  # a type should find sites in this many times the sentences that it needs
_LEAST_NEEDED = 0.25  # and in this share of sentences at least
_TOGETHER = 0.72  # sites go together, in long sentences, so rare rules reach only this share of what they would apart
RARE_REACH = 0.5  # a rule that reaches fewer sentences cannot stand in for the others
_SCALES = 200  # steps in the search for the least eagerness that is enough


class RuleOdds(NamedTuple):
    """A rule is tried at all with its odds, capped at 1. Among those tried, higher odds tend to come first."""

    odds: np.ndarray
    availability: float  # the share of sentences that then take an error of the type


class Attempts(NamedTuple):
    """The types to try in turn for one error, and the odds of trying each."""

    types: list[str]
    odds: np.ndarray


def rule_odds(weights: np.ndarray, reaches: np.ndarray, type_share: float, is_commonest: bool) -> RuleOdds:
    """The odds of one type's rules, whose weights are all above 0.

    If every rule were always tried, the few that fit any sentence would take the place of all that find no site. So
    the odds rise only until the type has sites enough. The commonest type must take whatever the others leave.
    """
    reaches = np.minimum(reaches, 1)
    eagerness = weights / reaches / (weights / reaches).max()
    odds = np.geomspace(0.1, 1 / eagerness.min(), _SCALES)[:, None] * eagerness
    if is_commonest:
        return RuleOdds(odds[-1], 1.0)
    misses = 1 - np.minimum(odds, 1) * reaches
    is_rare = reaches < RARE_REACH
    together = _TOGETHER if is_rare.sum() > 1 else 1
    found = 1 - (1 - together * (1 - misses[:, is_rare].prod(axis=1))) * misses[:, ~is_rare].prod(axis=1)
    at = min(int(np.searchsorted(found, max(_ROOM * type_share, _LEAST_NEEDED))), _SCALES - 1)
    return RuleOdds(odds[at], float(found[at]))


def type_attempts(
    shares: Mapping[str, float], availability: Mapping[str, float], unblocked: float
) -> Iterator[Attempts]:
    """For a sentence's first, second and every later error."""
    available = dict(availability)
    order = sorted(shares, key=available.__getitem__)
    while True:
        all_odds = []
        for at, name in enumerate(order):
            # The rarest type goes first, and is tried as often as it must be to get its share of what is left.
            share_of_rest = shares[name] / sum(shares[later] for later in order[at:])
            odds = min(share_of_rest / max(available[name], 1e-9), 1)
            all_odds.append(odds)
            # A sentence seldom has a rare site twice, and each error also blocks the sites beside it.
            available[name] *= (1 - odds * (1 - available[name])) * unblocked
        # A sentence that found no site gets any other type, or short sentences would stay clean.
        fallbacks = order[:-1][::-1]
        yield Attempts(order + fallbacks, np.array(all_odds + [1.0] * len(fallbacks)))
