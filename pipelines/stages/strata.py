"""How many rows of each kind a sized build takes, so that together they have the recipe's mix.

A stratum is all rows that have the same number of errors of each type, and that are all clean or all wrong. For
example: the wrong rows with one `order` error and two `syllable` errors.
"""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.catalogue import types_of
from gecforge.pipelines.text.hashing import uniform_draws
from gecforge.schemas.recipe import Recipe

_COUNT_BITS = 4  # A stratum is one integer: a bit for "clean", then this many bits for each type's count.
_MOST_TYPES = 13  # That many counts fit in a stratum, with room left for the number of a step.
_FIRST_STEP = 100  # rows
_GROWTH = 1.05  # Each later step adds 5% to the rows, so a million take about 150 steps.
_FITTING_ROUNDS = 60  # The shares have stopped moving by then.
_REFITS = 6  # within a step, as strata run out; after that the step is filled from all that are left
_ALMOST_NEVER = 1e-15  # the rate of a stratum that the recipe does not ask for
# Rows have the mix by themselves if no share is short by more than a tenth of itself or by more than one point.
_RELATIVE_TOLERANCE = 0.1
_ABSOLUTE_TOLERANCE = 0.01


def _count_shifts(types: np.ndarray) -> np.ndarray:
    """The lowest bit of each type's count in a stratum. Bit 0 says "clean"."""
    return 1 + _COUNT_BITS * types


def _type_shares(recipe: Recipe) -> np.ndarray:
    shares = recipe.type_shares()
    return np.array([shares.get(name, 0) for name in types_of(recipe)], np.float64)


def counted_types(recipe: Recipe) -> np.ndarray:
    """For each of a recipe's types, which count of a stratum it adds to. If they are many, the rarest share one.

    A rule without a weight makes its errors even if their type has no share. They count as the commonest type's, or
    their rows would never be taken.
    """
    shares = _type_shares(recipe)
    counted = np.arange(len(shares))
    if len(shares) > _MOST_TYPES:
        counted = np.minimum(np.argsort(np.argsort(-shares, kind="stable")), _MOST_TYPES - 1)
    return np.where(shares > 0, counted, counted[shares.argmax()])


def strata_of(types: np.ndarray, offsets: np.ndarray, is_clean: np.ndarray) -> np.ndarray:
    """The stratum of each row, whose errors have the types `types[offsets[row]:offsets[row + 1]]`."""
    one_error = np.int64(1) << _count_shifts(types)
    running_total = np.append(0, one_error.cumsum())  # If it overflows, the differences are still right.
    return np.diff(running_total[offsets]) + is_clean


def _error_counts(strata: np.ndarray, types: int) -> np.ndarray:
    """The errors that a row of each stratum has, as [stratum, type]."""
    shifts = _count_shifts(np.arange(types))
    return (strata[:, None] >> shifts) % (1 << _COUNT_BITS)


def _is_clean(strata: np.ndarray) -> np.ndarray:
    return strata % 2


class Mix(NamedTuple):
    """The shares that a recipe asks of one split."""

    types: np.ndarray  # of all errors, by `counted_types`
    errors_per_row: np.ndarray  # the share of rows with 0, 1, 2... errors, counting those that a clean row was spared
    clean: float

    @classmethod
    def of(cls, recipe: Recipe, split: str) -> "Mix":
        errors_per_row = np.array([0, *recipe.errors_per_sentence])
        return cls(
            types=np.bincount(counted_types(recipe), _type_shares(recipe)),
            errors_per_row=errors_per_row / errors_per_row.sum(),
            clean=recipe.clean_of(split),
        )

    def _compared(self, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each type, and then for wrong rows: the share asked for, the share found, and of how many."""
        errors = _error_counts(strata, len(self.types))
        by_type = errors.sum(axis=0)
        all_errors = max(by_type.sum(), 1)
        wrong_rows = np.count_nonzero(errors.any(axis=1) & (_is_clean(strata) == 0))
        asked = np.append(self.types, 1 - self.clean)
        found = np.append(by_type / all_errors, wrong_rows / len(strata))
        return asked, found, np.append(np.full(len(self.types), all_errors), len(strata))

    def is_met_by(self, strata: np.ndarray) -> bool:
        """Whether rows of these strata have this mix, allowing for chance."""
        asked, found, totals = self._compared(strata)
        by_chance = 3 * np.sqrt(asked * (1 - asked) / totals)
        tolerance = np.minimum(_RELATIVE_TOLERANCE * asked, _ABSOLUTE_TOLERANCE)
        return bool(np.all(asked - found <= by_chance + tolerance))

    def scarcity_in(self, strata: np.ndarray) -> float:
        """How many times too rare the scarcest thing is in rows of these strata. Huge if one is missing."""
        asked, found, _ = self._compared(strata)
        return max(float(np.max(asked / (found + _ALMOST_NEVER))), 1.0)

    def rates(self, strata: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Each stratum's share of rows that would have this mix, as near as can be to its share of `sizes`.

        This is iterative proportional fitting: the shares are tilted towards the types, then scaled to the errors per
        row and the clean share, again and again.
        """
        errors = _error_counts(strata, len(self.types)).astype(np.float64)
        errors_in_row = errors.sum(axis=1).astype(np.int64)
        # A group is the strata with one number of errors, either clean or wrong. The recipe fixes each one's share.
        groups = 2 * errors_in_row + _is_clean(strata)
        group_shares = np.outer(self.errors_per_row, [1 - self.clean, self.clean]).ravel() + _ALMOST_NEVER
        # A row with several errors is tilted once for each, so a whole tilt for each would overshoot.
        exponents = errors / max(errors_in_row.max(), 1)
        rates = sizes
        for _ in range(_FITTING_ROUNDS):
            reached = rates @ errors + _ALMOST_NEVER
            tilts = np.clip(self.types * reached.sum() / reached, 0.5, 2)
            rates = rates * np.exp(exponents @ np.log(tilts))
            rates = np.maximum(rates * group_shares[groups] / np.bincount(groups, rates)[groups], _ALMOST_NEVER)
        return rates / rates.sum()


def step_ends(size: int) -> np.ndarray:
    """How many rows are taken by the end of each step. A larger size has the same steps, and more."""
    ends = [float(_FIRST_STEP)]
    # One step more than the size needs, since fractions of rows are rounded.
    while len(ends) < 2 or ends[-2] < size:
        ends.append(max(ends[-1] * _GROWTH, ends[-1] + _FIRST_STEP))
    return np.array(ends)


def quotas(mix: Mix, strata: np.ndarray, supply: np.ndarray, size: int) -> np.ndarray:
    """How many rows each stratum gives, if `supply[step, stratum]` may have been taken by the end of each step.

    No quota ever falls as the size grows. The rates are fitted anew at each step, to the rows that are left, so when
    a rare stratum runs out the others make up for it.
    """
    history = [np.zeros(len(strata))]  # rows taken after each step, in fractions of rows
    for end, available in zip(step_ends(size), supply, strict=True):
        history.append(_taken_by(end, history[-1], available, mix, strata))
    first_rows = _strata_in_order(np.array(history), strata)[:size]
    return np.bincount(first_rows, minlength=len(strata))


def _strata_in_order(history: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Round the fractions `history[step, stratum]` to whole rows: the index of each row's stratum, in their order.

    A stratum that has given 2.0 rows by step 3 and 4.0 by step 4 passes 2.5 at the moment 3.25, and 3.5 at 3.75. Those
    are the moments of its third and its fourth row, and the rows of all strata are sorted by their moments.
    """
    # If each gave its first row at one half, the many small strata would all be late together.
    thresholds = 0.01 + 0.98 * uniform_draws(strata, 0)  # each stratum's own "half", from 0.01 to 0.99
    steps = np.arange(len(history))
    moments = [
        np.interp(np.arange(threshold, taken[-1]), taken, steps)
        for taken, threshold in zip(history.T, thresholds, strict=True)
    ]
    stratum_of_row = np.repeat(np.arange(len(strata)), list(map(len, moments)))
    return stratum_of_row[np.argsort(np.concatenate(moments), kind="stable")]


def _taken_by(end: float, taken: np.ndarray, available: np.ndarray, mix: Mix, strata: np.ndarray) -> np.ndarray:
    """One step: take more from each stratum, until there are `end` rows in all or none is left."""
    if available.sum() <= end:
        return available
    for _ in range(_REFITS):
        lacking = end - taken.sum()
        if lacking < 0.01:
            break
        left = available - taken
        more = np.zeros(len(strata))
        more[left > 0] = lacking * mix.rates(strata[left > 0], left[left > 0])
        taken = np.minimum(taken + more, available)
    left = available - taken
    return taken + left * max(end - taken.sum(), 0) / left.sum()
