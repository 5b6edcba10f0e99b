"""The confidences from which a model's findings are shown, and from which they are applied."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple


class ByType(NamedTuple):
    """A threshold for each type of error."""

    usual: float = 0.0
    own: Mapping[str, float] = {}  # of the types that do not have the usual one

    def of(self, error_type: str) -> float:
        return self.own.get(error_type, self.usual)

    @property
    def lowest(self) -> float:
        return min([self.usual, *self.own.values()])


class Thresholds(NamedTuple):
    """A finding's `confidence` must reach `marks`, and a safe one's `replacement_confidence` must reach `edits`."""

    marks: ByType = ByType()
    edits: ByType = ByType()

    @classmethod
    def all_at(cls, threshold: float) -> "Thresholds":
        return cls(ByType(threshold), ByType(threshold))


def combined(all_thresholds: Sequence[Thresholds], *, by_mean: bool) -> Thresholds:
    """Give the thresholds of an ensemble: the mean of its models', or else the lowest."""
    combine = fmean if by_mean else min

    def one_of(tables: Sequence[ByType]) -> ByType:
        types = {name for table in tables for name in table.own}
        own = {name: combine([table.of(name) for table in tables]) for name in sorted(types)}
        return ByType(combine([table.usual for table in tables]), own)

    return Thresholds(*map(one_of, zip(*all_thresholds, strict=True)))
