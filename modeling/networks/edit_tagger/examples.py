"""What the edit tagger learns from a table of rows. All are encoded at once, and batches are cut from the arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from rapidfuzz.distance import Indel, Levenshtein

from gecforge.modeling.batching import IGNORED, Ragged, Slot
from gecforge.modeling.networks.characters.vocabulary import MASK, PAD, UNKNOWN, Vocabulary, framed
from gecforge.modeling.networks.edit_tagger.network import DELETE, KEEP, MOST_APPENDED, REPLACE, EditBatch
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.edits import edits_in

MASKED_SHARE = 0.15  # of the edits, shown as the gaps that prediction leaves to be filled
_INSERT = -1  # beside DELETE and REPLACE. It becomes a count of appended characters, or a new place.
_KINDS = {"insert": _INSERT, "delete": DELETE, "replace": REPLACE}
# A padded batch has room for a written character at one place in eight. Learners' text needs one in fifteen.
_PLACES_FOR_EACH_WRITTEN = 8


class _Operations(NamedTuple):
    """Edits as changes of one character each, in the order of their places."""

    edits: np.ndarray  # which edit each is part of
    kinds: np.ndarray
    places: np.ndarray  # among all framed sentences; for an insertion, the place that it follows
    written: np.ndarray


def _as_string(values: np.ndarray) -> str:
    """RapidFuzz aligns slices of a string several times as fast as lists of numbers."""
    return values.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _operations(table: pa.Table, sentences: Ragged, vocabulary: Vocabulary) -> _Operations:
    edits = edits_in(table["edits"].combine_chunks())
    types = pc.list_flatten(table["edits"]).combine_chunks().field("type").to_pylist()
    starts, ends = edits.within(sentences.offsets[:-1] + 1)
    replacements = vocabulary.encode(edits.replacements)
    wrong = _as_string(sentences.values)
    right = _as_string(replacements.values)

    def aligned() -> Iterator[tuple[int, int, int, int]]:
        columns = starts, ends, replacements.offsets[:-1], replacements.offsets[1:]
        rows = zip(types, *(column.tolist() for column in columns), strict=True)
        for edit, (error_type, start, end, right_start, right_end) in enumerate(rows):
            # A move is learnt as deleting here and inserting there, not as replacing all that lies between.
            aligner = Indel if error_type == "order" else Levenshtein
            for kind, at, right_at in aligner.editops(wrong[start:end], right[right_start:right_end]).as_list():
                yield edit, _KINDS[kind], start + at, right_start + right_at

    edit_indices, kinds, places, right_places = np.fromiter(aligned(), (np.int64, 4)).T
    written = np.append(replacements.values, PAD)[right_places]  # A deletion may point past the last one.
    written[(kinds == DELETE) | (written == UNKNOWN)] = IGNORED
    return _Operations(edit_indices, kinds, places - (kinds == _INSERT), written)


class TaggedExamples:
    """Each place's id, and what should happen there.

    A masked edit shows MASK for each character that it writes, so a missing character adds a place.
    """

    def __init__(self, table: pa.Table, vocabulary: Vocabulary, shuffler: np.random.Generator) -> None:
        sentences = framed(vocabulary.encode(Text.from_arrow(table["text"])))
        operations = _operations(table, sentences, vocabulary)
        is_masked_edit = shuffler.random(operations.edits.max(initial=0) + 1) < MASKED_SHARE
        is_masked = is_masked_edit[operations.edits] & (operations.kinds != DELETE)
        is_insertion = operations.kinds == _INSERT

        adds_place = is_masked & is_insertion
        added_after = operations.places[adds_place]
        origins = np.insert(sentences.values, added_after + 1, PAD)
        offsets = sentences.offsets + np.searchsorted(added_after, sentences.offsets)
        places = operations.places + adds_place.cumsum()

        shown = origins.copy()
        shown[places[is_masked]] = MASK
        actions = np.full(len(shown), KEEP, np.int8)
        actions[places[~is_insertion]] = operations.kinds[~is_insertion]
        actions[places[is_masked]] = IGNORED
        appended = np.bincount(places[is_insertion & ~is_masked], minlength=len(shown)).clip(max=MOST_APPENDED)
        actions[offsets[1:] - 1] = appended[offsets[1:] - 1] = IGNORED  # at END
        written = np.full(len(shown), IGNORED, np.int32)
        has_a_place = is_masked | ~is_insertion
        written[places[has_a_place]] = operations.written[has_a_place]

        self.lengths = np.diff(offsets)
        self._ids = Ragged(shown, offsets)
        self._origins = Ragged(origins, offsets)
        self._actions = Ragged(actions, offsets)
        self._appended = Ragged(appended, offsets)
        self._written = Ragged(written, offsets)

    def batch(self, slot: Slot, *, is_padded: bool) -> EditBatch:
        """List the written places on the host, since a device that looked for them would have to report how many."""
        written = self._written.padded(slot, IGNORED).ravel()
        written_at = np.flatnonzero(written != IGNORED)
        if is_padded:
            room = max(len(written) // _PLACES_FOR_EACH_WRITTEN, 1)
            while room < len(written_at):
                room *= 2
            written_at = np.pad(written_at, (0, room - len(written_at)))  # Place 0 is a START, which is never written.
        arrays = (
            self._ids.padded(slot, PAD),
            self._actions.padded(slot, IGNORED),
            self._appended.padded(slot, IGNORED),
            written_at,
            self._origins.padded(slot, PAD).ravel()[written_at],
            written[written_at],
        )
        return EditBatch(*map(torch.from_numpy, arrays))
