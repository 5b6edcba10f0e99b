"""How often to try each type and each rule, so that their errors come out in the shares that were asked for.

A rule that has a site in one sentence of a hundred must be tried far more often than one that fits anywhere.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

# These three were fitted so that builds of Chinese news and Wikipedia meet the default recipe's mix of types.
_ROOM = 1.6  # a type should find sites in this many times the sentences that it needs
_LEAST_NEEDED = 0.25  # and in this share of sentences at least
_TOGETHER = 0.72  # sites go together, in long sentences, so rare rules cover only this share of what they would apart
RARE_COVERAGE = 0.5  # a rule that covers fewer sentences cannot stand in for the others
_SCALES = 200  # steps in the search for the least rates that are enough


class Attempts(NamedTuple):
    """The types to try in turn for one error, and the probability of trying each."""

    types: list[str]
    probabilities: np.ndarray


def _availability(rates: np.ndarray, coverages: np.ndarray) -> np.ndarray:
    """For each row of rates, return the share of sentences in which some rule is tried and finds a site."""
    misses = 1 - np.minimum(rates, 1) * coverages
    is_rare = coverages < RARE_COVERAGE
    any_rare_hits = 1 - misses[:, is_rare].prod(axis=1)
    if is_rare.sum() > 1:
        any_rare_hits *= _TOGETHER
    all_common_miss = misses[:, ~is_rare].prod(axis=1)
    return 1 - (1 - any_rare_hits) * all_common_miss


def rule_rates(
    weights: np.ndarray, coverages: np.ndarray, type_share: float, is_commonest: bool
) -> tuple[np.ndarray, float]:
    """Return the rates of one type's rules, whose weights are all above 0, and their coverage together.

    A rate, capped at 1, is the probability that its rule is tried. Higher rates also tend to be tried first.
    If every rule were always tried, the few that fit any sentence would take the place of all that find no site. So
    the rates rise only until the type has sites enough. The commonest type must take whatever the others leave.
    """
    coverages = np.minimum(coverages, 1)
    relative_rates = weights / coverages / (weights / coverages).max()
    scales = np.geomspace(0.1, 1 / relative_rates.min(), _SCALES)
    rates_by_scale = scales[:, None] * relative_rates
    if is_commonest:
        return rates_by_scale[-1], 1.0
    availability = _availability(rates_by_scale, coverages)
    needed = max(_ROOM * type_share, _LEAST_NEEDED)
    least_enough = min(int(np.searchsorted(availability, needed)), _SCALES - 1)
    return rates_by_scale[least_enough], float(availability[least_enough])


def type_attempts(
    shares: Mapping[str, float], availability: Mapping[str, float], unblocked: float
) -> Iterator[Attempts]:
    """Yield the attempts for a sentence's first, second and every later error."""
    available = dict(availability)
    order = sorted(shares, key=available.__getitem__)
    while True:
        probabilities = []
        for at, name in enumerate(order):
            # The rarest type goes first, and is tried as often as it must be to get its share of what is left.
            share_of_rest = shares[name] / sum(shares[later] for later in order[at:])
            probability = min(share_of_rest / max(available[name], 1e-9), 1)
            probabilities.append(probability)
            # A sentence seldom has a rare site twice, and each error also blocks the sites beside it.
            used_up = probability * (1 - available[name])
            available[name] *= (1 - used_up) * unblocked
        # A sentence that found no site gets any other type, or short sentences would stay clean.
        fallbacks = order[:-1][::-1]
        yield Attempts(order + fallbacks, np.array(probabilities + [1.0] * len(fallbacks)))
