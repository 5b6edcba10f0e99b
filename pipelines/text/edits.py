"""Apply edits to sentences."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.text.batch import Text, copy_into, list_offsets, offsets_of, to_numpy
from gecforge.pipelines.text.compiled import kernel
from gecforge.schemas.rows import Edit


class Edits(NamedTuple):
    """The edits of row `i` are those from `offsets[i]` to `offsets[i + 1]`. Places count from its start."""

    offsets: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    replacements: Text
    rules: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        """The row of each edit."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def within(self, first_places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the starts and the ends in an array where each row's text starts at its first place."""
        firsts = first_places[self.rows]
        return firsts + self.starts, firsts + self.ends


def edits_in(column: pa.ListArray) -> Edits:
    """Read a column of edits as arrays. Their rules are indices into `column.flatten()`."""
    flat = column.flatten()
    starts, ends = (to_numpy(flat.field(name)) for name in ("start", "end"))
    return Edits(list_offsets(column), starts, ends, Text.from_arrow(flat.field("replacement")), np.arange(len(flat)))


def packed_edits(found: Sequence[Sequence[Edit]], rule_of: Callable[[Edit], int] = lambda edit: 0) -> Edits:
    """Each row's list of edits, as arrays."""
    flat = [edit for row in found for edit in row]
    return Edits(
        offsets=offsets_of(np.array([len(row) for row in found], np.int32)),
        starts=np.array([edit.start for edit in flat], np.int32),
        ends=np.array([edit.end for edit in flat], np.int32),
        replacements=Text.of([edit.replacement for edit in flat]),
        rules=np.array([rule_of(edit) for edit in flat], np.int32),
    )


@kernel
def _fill(texts: Text, edits: Edits, edited: Text, undoing: Edits) -> bool:
    """Write the edited texts. Return False if an edit is out of order or lies outside its sentence."""
    replacements = edits.replacements
    length = 0
    for row in range(len(texts.starts)):
        sentence = texts.chars[texts.starts[row] : texts.ends[row]]
        read = 0
        for edit in range(edits.offsets[row], edits.offsets[row + 1]):
            if not read <= edits.starts[edit] <= edits.ends[edit] <= len(sentence):
                return False
            length = copy_into(sentence[read : edits.starts[edit]], edited.chars, length)
            undoing.starts[edit] = length - edited.starts[row]
            replacement = replacements.chars[replacements.starts[edit] : replacements.ends[edit]]
            length = copy_into(replacement, edited.chars, length)
            undoing.ends[edit] = length - edited.starts[row]
            undoing.replacements.starts[edit] = texts.starts[row] + edits.starts[edit]
            undoing.replacements.ends[edit] = texts.starts[row] + edits.ends[edit]
            read = edits.ends[edit]
        length = copy_into(sentence[read:], edited.chars, length)
        edited.ends[row] = length  # This is also the next one's start.
    return True


def inverted(texts: Text, edits: Edits) -> tuple[Text, Edits]:
    """Return the texts with their edits made, and the edits that lead back.

    A ValueError says that the edits are not sorted, or overlap, or lie outside their sentence.
    """
    offsets = edits.offsets
    counts_agree = len(edits.starts) == len(edits.ends) == edits.replacements.size and len(offsets) == texts.size + 1
    if not counts_agree or offsets[0] < 0 or offsets[-1] > len(edits.starts) or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("the edits do not belong to these sentences")
    chars = np.empty(texts.total_length + edits.replacements.total_length, np.uint32)
    bounds = np.zeros(texts.size + 1, np.int32)
    starts, ends, replaced_starts, replaced_ends = np.zeros((4, len(edits.starts)), np.int32)
    undoing = Edits(offsets, starts, ends, Text(texts.chars, replaced_starts, replaced_ends), edits.rules)
    if not _fill(texts, edits, Text.packed(chars, bounds), undoing):
        raise ValueError("an edit lies outside its sentence")
    return Text.packed(chars[: bounds[-1]], bounds), undoing


def corrected_texts(texts: Sequence[str], edits: Sequence[Sequence[Edit]]) -> list[str]:
    """Make the edits in Python's strings, with a list of edits for each."""
    return inverted(Text.of(texts), packed_edits(edits))[0].to_strings()
