"""What the metrics share: counts by sentence and by type, and the limit on a sentence's length."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.scores import CORRECT, GOLD, PROPOSED, CorrectionScores, score, total_score

Result = TypeVar("Result")

LARGEST_LATTICE = 4_000_000  # the tokens of a source times those of its output
TYPE_NAMES = {"S": "selection", "R": "redundant", "M": "missing", "W": "order"}  # for the codes of NLPCC and ChERRANT


class Counted(NamedTuple, Generic[Result]):
    """A metric's scores, and the counts of their total for each sentence, by which two outputs are compared."""

    scores: Result
    counts: np.ndarray
    correction_counts: np.ndarray | None = None  # the same, of labels that come with replacements


def check_size(row: int, source_length: int, output_length: int) -> None:
    """Refuse a sentence whose alignment would take too long."""
    if source_length * output_length > LARGEST_LATTICE:
        raise GecforgeError(f"line {row + 1}: {output_length:,} tokens for {source_length:,} are too many to score")


class Judgement(NamedTuple):
    """The types of a sentence's edits, against one reference. The fields are in the order of the counts' columns."""

    correct: list[str]
    proposed: list[str]
    gold: list[str]


class EditCounts:
    """Correct, proposed and gold edits, by type and sentence."""

    def __init__(self, sentences: int) -> None:
        self._shape = sentences, 3
        self._totals = [0, 0, 0]
        self._by_type: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(self._shape, np.int64))

    def add(self, row: int, error_type: str, column: int, count: int = 1) -> None:
        self._by_type[TYPE_NAMES.get(error_type, error_type)][row, column] += count

    def add_best(self, row: int, judgements: Iterable[Judgement], merit: Callable[..., tuple[float, ...]]) -> None:
        """Count the judgement that gives the totals so far the highest `merit(correct, proposed, gold)`."""

        def totals_with(judgement: Judgement) -> list[int]:
            return [total + len(types) for total, types in zip(self._totals, judgement, strict=True)]

        best = max(judgements, key=lambda judgement: merit(*totals_with(judgement)))
        self._totals = totals_with(best)
        for column in (PROPOSED, CORRECT, GOLD):
            for error_type in best[column]:
                self.add(row, error_type, column)

    def scores(self, segmentation: str, signature: str) -> Counted[CorrectionScores]:
        """The types come in the order of their gold edits' number."""
        total = sum(self._by_type.values(), np.zeros(self._shape, np.int64))
        names = sorted(self._by_type, key=lambda name: -self._by_type[name][:, GOLD].sum())
        types = {name: score(self._by_type[name]) for name in names}
        return Counted(CorrectionScores(len(total), segmentation, total_score(total), types, signature), total)
