"""What the reverse tagger learns from a table of rows: each edit, as the error that was put into the target."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from gecforge.modeling.batching import IGNORED, Batcher, Ragged, Slot
from gecforge.modeling.networks.characters.vocabulary import PAD, UNKNOWN, Vocabulary
from gecforge.modeling.networks.reverse import network
from gecforge.modeling.networks.reverse.network import (
    MISSING,
    NO_ERROR,
    ORDER,
    REDUNDANT,
    SELECTION,
    Letters,
    ReverseBatch,
)
from gecforge.pipelines.text.batch import Text, offsets_of, ranges
from gecforge.pipelines.text.edits import edits_in


class _ErrorSizes(NamedTuple):
    """Each error writes `written` characters of its row's wrong sentence in place of `removed` of the right one."""

    rows: np.ndarray
    written: np.ndarray
    removed: np.ndarray


def _turn(right: list[int], wrong: list[int]) -> int:
    """Count the characters that have gone from the front to the back, or give 0 if that is not what happened."""
    return next((turn for turn in range(1, len(right)) if right[turn:] + right[:turn] == wrong), 0)


class ReverseExamples:
    """A row is two sentences of a batch: its target, with the errors to make, and its text, with where it is wrong."""

    def __init__(self, table: pa.Table, vocabulary: Vocabulary) -> None:
        self._right = network.encoded(Text.from_arrow(table["target"]), vocabulary)
        self._wrong = network.encoded(Text.from_arrow(table["text"]), vocabulary)
        self.lengths = np.maximum(self._right.lengths, self._wrong.lengths)
        edits = edits_in(table["edits"].combine_chunks())
        rows = edits.rows
        _, starts, ends, replacements, _ = edits
        errors = _ErrorSizes(rows, ends - starts, replacements.ends - replacements.starts)
        growth = offsets_of(errors.removed - errors.written)[:-1]
        growth_in_row = growth - growth[np.searchsorted(rows, rows)]  # by the errors before each
        right_places = self._right.offsets[rows] + 1 + starts + growth_in_row
        wrong_places = self._wrong.offsets[rows] + 1 + starts

        # A gap is marked on the character after it.
        self._verdicts = np.zeros(len(self._wrong.values), np.int8)
        self._verdicts[ranges(wrong_places, wrong_places + np.maximum(errors.written, 1))] = 1

        turns = self._turns(errors, right_places, wrong_places)
        types = np.select([turns > 0, errors.removed == 0, errors.written == 0], [ORDER, REDUNDANT, MISSING], SELECTION)
        is_short = np.maximum(turns, errors.removed - turns) <= network.LONGEST_SPAN
        is_short &= (types == ORDER) | (errors.written <= network.MOST_WRITTEN)
        is_short &= errors.removed + errors.written > 0
        self._types = np.full(len(self._right.values), NO_ERROR, np.int8)
        self._types[right_places] = np.where(is_short, types, IGNORED)

        writes = is_short & ((types == SELECTION) | (types == REDUNDANT))
        self._sizes = np.full((len(self._right.values), network.SIZE_CHOICES), IGNORED, np.int8)
        for applies, places, choices, sizes in (
            (types == SELECTION, right_places, network.REPLACED, errors.removed),
            (types == MISSING, right_places, network.LEFT_OUT, errors.removed),
            (types == ORDER, right_places, network.FIRST_PART, turns),
            (types == ORDER, right_places + turns, network.SECOND_PART, errors.removed - turns),
            (writes, right_places, network.count_choice(errors.removed), errors.written),
        ):
            chosen = applies & is_short
            self._sizes[places[chosen], np.broadcast_to(choices, chosen.shape)[chosen]] = sizes[chosen] - 1
        self._list_letters(
            _ErrorSizes(*(field[writes] for field in errors)), right_places[writes], wrong_places[writes]
        )

    def _turns(self, errors: _ErrorSizes, right_places: np.ndarray, wrong_places: np.ndarray) -> np.ndarray:
        turns = np.zeros(len(errors.rows), np.int64)
        may_be_order = (errors.removed == errors.written) & (errors.removed > 1)
        for at in np.flatnonzero(may_be_order & (errors.removed <= 2 * network.LONGEST_SPAN)).tolist():
            right = self._right.values[right_places[at] :][: errors.removed[at]]
            wrong = self._wrong.values[wrong_places[at] :][: errors.removed[at]]
            turns[at] = _turn(right.tolist(), wrong.tolist())
        return turns

    def _list_letters(self, errors: _ErrorSizes, right_places: np.ndarray, wrong_places: np.ndarray) -> None:
        """List the letters to write. Those of row `i` are from `_letter_offsets[i]` to the next."""
        owners = np.repeat(np.arange(len(errors.rows)), errors.written)
        steps = np.arange(len(owners)) - offsets_of(errors.written)[owners]
        written_at = wrong_places[owners] + steps
        previous = np.where(steps > 0, self._wrong.values[written_at - 1], PAD)
        sizes = errors.removed[owners], errors.written[owners]
        letters = Letters.of(self._right.values, right_places[owners], sizes, steps, previous)
        rows = errors.rows[owners]
        self._letters = np.array(letters._replace(places=letters.places - self._right.offsets[rows]), np.int64)
        written = self._wrong.values[written_at].astype(np.int64)
        self._written = np.where((written == UNKNOWN) | (written == letters.origins), IGNORED, written)
        self._letter_offsets = np.searchsorted(rows, np.arange(len(self.lengths) + 1))

    def _letters_of(self, slot: Slot, *, is_padded: bool) -> tuple[np.ndarray, np.ndarray]:
        starts = self._letter_offsets[slot.members]
        ends = self._letter_offsets[slot.members + 1]
        chosen = ranges(starts, ends)
        letters = self._letters[:, chosen]
        letters[0] += np.repeat(np.arange(len(starts)) * slot.width, ends - starts)
        padding = (0, Batcher(is_padded=is_padded).rows_for(len(chosen)) - len(chosen))
        written = np.pad(self._written[chosen], padding, constant_values=IGNORED)
        return np.pad(letters, ((0, 0), padding), "edge"), written

    def batch(self, slot: Slot, *, is_padded: bool) -> ReverseBatch:
        """Make the slot's batch, which has twice its rows."""
        right = self._right.padded(slot, PAD)
        places, is_filled = self._right.places(slot)
        types = np.where(is_filled, self._types[places], IGNORED)
        sizes = np.where(is_filled[..., None], self._sizes[places], IGNORED)
        halves = (
            (right, self._wrong.padded(slot, PAD)),
            (types, np.full_like(types, IGNORED)),
            (sizes, np.full_like(sizes, IGNORED)),
            (np.where(is_filled, 0, IGNORED), Ragged(self._verdicts, self._wrong.offsets).padded(slot, IGNORED)),
        )
        arrays = (
            *(np.concatenate(both, dtype=np.int64) for both in halves),
            *self._letters_of(slot, is_padded=is_padded),
        )
        return ReverseBatch(*map(torch.from_numpy, arrays))
