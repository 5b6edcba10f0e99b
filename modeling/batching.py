"""Group sentences into batches.

A CPU pays for every padded token, so its batches are tight. An accelerator pays for every small batch and
every new shape, so its batches are filled to a budget of tokens and padded to one of a few widths.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gecforge.modeling.phases import counted
from gecforge.pipelines.text.batch import offsets_of

IGNORED = -100  # the label of padding, which torch's cross-entropy passes over

# Closest together where most sentences are, from 15 to 60 tokens.
WIDTHS = (12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 128, 176, 256, 512)
WIDEST = WIDTHS[-1]
_ROWS_MULTIPLE = 8  # Tensor cores work on tiles of 8 rows.

BATCH_DIVISOR = ContextVar("batch_divisor", default=1)  # Every batch that this thread plans is so many times smaller.


def length_limit(model: Any) -> int:
    """Give the most tokens that a model of transformers, if any, reads at once, with those that mark the ends."""
    if model is None:
        return WIDEST
    positions = getattr(model.config, "max_position_embeddings", None) or WIDEST
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa's positions start after its padding token's number: PhoBERT has 258 of them, and reads 256 tokens.
    padding = getattr(table, "padding_idx", None)
    return min(positions - (0 if padding is None else padding + 1), WIDEST)


def reduced(rows: int) -> int:
    """Give the rows of a batch under the present BATCH_DIVISOR."""
    return max(rows // BATCH_DIVISOR.get(), 1)


class Slot(NamedTuple):
    """The plan of one batch: the sentences in it, and its shape. Rows past the members are all padding."""

    members: np.ndarray
    rows: int
    width: int

    def parts(self, rows: int) -> list["Slot"]:
        """Cut the batch into batches of at most so many sentences, in their order."""
        groups = np.array_split(self.members, -(-len(self.members) // rows))
        return [Slot(members, len(members), self.width) for members in groups]


def with_progress(slots: Sequence[Slot]) -> Iterator[Slot]:
    """Give the batches, and note how many of their sentences are done."""
    return counted(slots, sum(len(slot.members) for slot in slots), "sentences", lambda slot: len(slot.members))


class Ragged(NamedTuple):
    """Rows of different lengths: row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        lengths = np.fromiter(map(len, rows), np.int32, len(rows))
        return cls(np.fromiter(chain.from_iterable(rows), np.int64), offsets_of(lengths))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def lengths_of(self, rows: np.ndarray) -> np.ndarray:
        return self.offsets[rows + 1] - self.offsets[rows]

    def places(self, slot: Slot) -> tuple[np.ndarray, np.ndarray]:
        """Give the `grid` of the slot's members."""
        return grid(self.offsets[slot.members], self.lengths_of(slot.members), slot)

    def row(self, index: int) -> list[int]:
        return self.values[self.offsets[index] : self.offsets[index + 1]].tolist()

    def padded(self, slot: Slot, fill: int) -> np.ndarray:
        """Give the slot's members as [row, column], with `fill` for padding."""
        places, is_filled = self.places(slot)
        table = np.full(places.shape, fill, np.int64)
        table[is_filled] = self.values[places[is_filled]]
        return table


def grid(starts: np.ndarray, lengths: np.ndarray, slot: Slot) -> tuple[np.ndarray, np.ndarray]:
    """Lay out runs of a flat array, one a row. Gives each cell's index there, and whether it is not padding."""
    columns = np.arange(slot.width)
    places = np.zeros((slot.rows, slot.width), np.int64)
    is_filled = np.zeros(places.shape, np.bool_)
    is_filled[: len(starts)] = columns < lengths[:, None]
    places[: len(starts)] = starts[:, None] + columns
    return places * is_filled, is_filled


@dataclass(frozen=True, kw_only=True)
class Batcher:
    """Plans batches of at most `rows` sentences and `tokens` tokens, padding included.

    With `is_padded`, a batch has one of `WIDTHS`, or else `widest`, the most that its network reads. In training each
    width has one number of rows. In prediction, where there may be few sentences, it is a power of two.
    """

    is_padded: bool
    rows: int = 1
    tokens: int | None = None
    widest: int = WIDEST
    is_training: bool = False

    def width_for(self, length: int) -> int:
        if not self.is_padded or length >= self.widest:
            return length
        return min(WIDTHS[bisect_left(WIDTHS, length)], self.widest)

    def rows_for(self, count: int) -> int:
        """Give the rows of a batch that holds so many sentences in prediction."""
        return 1 << (count - 1).bit_length() if self.is_padded and count else count

    def slot_for(self, lengths: np.ndarray) -> Slot:
        """Plan one batch for prediction that holds all of these sentences."""
        return Slot(np.arange(len(lengths)), self.rows_for(len(lengths)), self.width_for(int(lengths.max())))

    def plan(self, lengths: np.ndarray, frame: int = 0) -> list[Slot]:
        """Put each sentence beside others of nearly its length. Of equal ones, the earlier come first.

        `frame` is how many of a sentence's tokens only mark its ends. A tight batch does not count them.
        """
        return self._filled(lengths) if self.is_padded else self._tight(lengths, frame)

    def plan_among(self, rows: np.ndarray, lengths: np.ndarray, frame: int = 0) -> list[Slot]:
        """Plan only these rows, in this order. `lengths` are those of all rows."""
        return [slot._replace(members=rows[slot.members]) for slot in self.plan(lengths[rows], frame)]

    def plan_same_length(self, lengths: np.ndarray, pieces: np.ndarray) -> list[Slot]:
        """Plan batches that pad no token, and so need no mask. Each also pads its word pieces little."""
        order = np.lexsort((pieces, lengths))
        slots = []
        for group in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1) if len(order) else ():
            width = int(lengths[group[0]])
            batches = -(-len(group) // self._most_rows(width))
            slots += [Slot(members, len(members), width) for members in np.array_split(group, batches)]
        return slots

    def _most_rows(self, width: int) -> int:
        return reduced(self.rows if self.tokens is None else min(self.rows, self.tokens // width))

    def _full_rows(self, width: int) -> int:
        most = self._most_rows(width)
        if not self.is_training:
            return 1 << (most.bit_length() - 1)
        return most if most == self.rows or most < _ROWS_MULTIPLE else most - most % _ROWS_MULTIPLE

    def _filled(self, lengths: np.ndarray) -> list[Slot]:
        """Plan from the longest down. Shorter sentences fill up each width's last batch, so only one is not full."""
        order = np.argsort(-lengths, kind="stable")
        slots = []
        start = 0
        while start < len(order):
            width = self.width_for(int(lengths[order[start]]))
            rows = self._full_rows(width)
            members = order[start : start + rows]
            slots.append(Slot(members, rows if self.is_training else self.rows_for(len(members)), width))
            start += rows
        return slots

    def _tight(self, lengths: np.ndarray, frame: int) -> list[Slot]:
        order = np.argsort(lengths, kind="stable")
        slots = []
        start = 0
        while start < len(order):
            widths = lengths[order[start : start + self.rows]]
            tokens_by_count = (widths - frame) * np.arange(1, len(widths) + 1)
            count = min(int((tokens_by_count <= (self.tokens or np.inf)).sum()), reduced(self.rows)) or 1
            slots.append(Slot(order[start : start + count], count, int(widths[count - 1])))
            start += count
        return slots


class Budget(NamedTuple):
    """The most sentences and tokens in a batch for prediction, on a CPU and on an accelerator."""

    cpu_rows: int
    cpu_tokens: int | None
    accelerator_rows: int
    accelerator_tokens: int

    def batcher(self, is_accelerator: bool, widest: int = WIDEST) -> Batcher:
        if is_accelerator:
            return Batcher(is_padded=True, rows=self.accelerator_rows, tokens=self.accelerator_tokens, widest=widest)
        return Batcher(is_padded=False, rows=self.cpu_rows, tokens=self.cpu_tokens, widest=widest)


TOKENS = Budget(64, None, 2048, 24_576)  # More rows would leave a CPU's cache.
EDIT_TAGGER = Budget(128, 2048, 2048, 24_576)
SPELLER = Budget(128, 2048, 1024, 16_384)  # Each token has a score for 5,000 characters or more, a few times over.
DECODER = Budget(64, 2048, 1024, 65_536)  # An accelerator's tokens are those of all beams, at about 50 kB each.
FLUENCY = Budget(64, 1024, 512, 4096)  # Each token has a score for every word of a vocabulary of up to 250,000.
REVERSE_TAGGER = Budget(512, 512, 16_384, 16_384)  # Only the tokens limit it.


def equal_parts(lengths: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut each length into so many nearly equal parts. Gives each part's owner, and its start and end there."""
    owners = np.repeat(np.arange(len(parts)), parts)
    numbers = np.arange(len(owners)) - offsets_of(parts)[owners]
    whole = lengths[owners].astype(np.int64)
    return owners, whole * numbers // parts[owners], whole * (numbers + 1) // parts[owners]
