"""How many real mistakes a model marks, at the threshold that marks a given share of right sentences.

Models that were trained on different errors have different thresholds and name different types. Held to one rate of
false alarms, and asked only where a mistake is, they can be compared.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.metrics.gold_labels import NO_TYPE, GoldLabels, Mark, type_of
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.schemas.exceptions import GecforgeError

ALL = "all"  # in place of a type
_HALVINGS = 24  # A float32 confidence has no more bits.

# What a model marks in each text at a threshold: things with a `start` and an `end`. A lower threshold marks more.
Marker = Callable[[Sequence[str], float], Sequence[Sequence[Any]]]


class Mistake(NamedTuple):
    """The tokens from `first` up to `end` of one sentence of the gold."""

    row: int
    first: int
    end: int
    type: str


class Marking(NamedTuple):
    """What one model did."""

    threshold: float
    false_alarms: float  # percent of the right sentences
    is_marked: np.ndarray  # for each mistake


def lowest_threshold(marker: Marker, right_sentences: Sequence[str], false_alarms: float) -> float:
    """Find the lowest that marks at most this share of the sentences. Each halving checks only those still in doubt."""
    allowed = int(false_alarms * len(right_sentences) + 1e-9)
    low = 0.0
    high = 1.0
    in_doubt = list(right_sentences)  # marked at `low`, but not at `high`
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_marked = list(map(bool, marker(in_doubt, middle)))
        is_too_low = sum(is_marked) > allowed
        if is_too_low:
            low = middle
        else:
            high = middle
            allowed -= sum(is_marked)
        in_doubt = [sentence for sentence, marked in zip(in_doubt, is_marked, strict=True) if marked == is_too_low]
    return high


def _spans(labels: Sequence[int]) -> list[tuple[int, int]]:
    ends = span_ends(np.array(labels, np.int64), np.array([0, len(labels)]))
    return [(first, int(ends[first])) for first in np.flatnonzero(ends).tolist()]


class RealMistakes:
    """The mistakes and the right sentences of a test set. Of several references, the one with the fewest edits counts.

    `kinds` may give a source's kind of mistake. All its edits are then one mistake of that type.
    """

    def __init__(self, gold: Gold, kinds: Mapping[str, str] | None = None) -> None:
        self.gold = gold
        self._answers = GoldLabels(gold)
        self.mistakes = list(self._mistakes(kinds or {}))
        self.right_sentences = list(dict.fromkeys(self._answers.right_sentences))
        if not self.mistakes:
            raise GecforgeError(f"{gold.name}: no sentence has a mistake to find")
        if not self.right_sentences:
            raise GecforgeError(f"{gold.name}: no sentence is right or has a correction, so false alarms cannot be set")

    def _mistakes(self, kinds: Mapping[str, str]) -> Iterator[Mistake]:
        for row, references in enumerate(self._answers.references):
            spans, labels = min(((_spans(labels), labels) for labels in references), key=lambda pair: len(pair[0]))
            if spans and (kind := kinds.get(self.gold.sources[row])):
                yield Mistake(row, spans[0][0], spans[-1][1], kind)
            else:
                yield from (Mistake(row, *span, self._answers.types[type_of(labels[span[0]])]) for span in spans)

    @property
    def types(self) -> list[str]:
        """ALL, and then the types from the commonest down."""
        counts = Counter(mistake.type for mistake in self.mistakes)
        return [ALL, *(name for name, _ in counts.most_common() if name not in (ALL, NO_TYPE))]

    def marking(self, marker: Marker, false_alarms: float) -> Marking:
        """A mark counts on a mistake, or on the token before or after it, since a missing word has no place."""
        threshold = lowest_threshold(marker, self.right_sentences, false_alarms)
        alarms = sum(map(bool, marker(self.right_sentences, threshold)))
        rows = list(dict.fromkeys(mistake.row for mistake in self.mistakes))
        sources = [self.gold.sources[row] for row in rows]
        marked_tokens = {
            row: self._answers.labels_of(row, [Mark.in_text(source, span.start, span.end, NO_TYPE) for span in spans])
            for row, source, spans in zip(rows, sources, marker(sources, threshold), strict=True)
        }
        is_marked = [any(marked_tokens[row][max(first - 1, 0) : end + 1]) for row, first, end, _ in self.mistakes]
        return Marking(threshold, 100 * alarms / len(self.right_sentences), np.array(is_marked))

    def counts(self, markings: Sequence[Marking], error_type: str) -> np.ndarray:
        """Give `scores.score` the counts of each sentence with mistakes of this type, summed over the markings.

        Each mistake counts as both proposed and wanted, so that every F-score of these is the share that is marked.
        """
        chosen = [at for at, mistake in enumerate(self.mistakes) if error_type in (ALL, mistake.type)]
        _, sentences = np.unique([self.mistakes[at].row for at in chosen], return_inverse=True)
        marked = np.bincount(sentences, sum(marking.is_marked[chosen].astype(np.int64) for marking in markings))
        wanted = np.bincount(sentences) * len(markings)
        return np.column_stack([marked, wanted, wanted]).astype(np.int64)
