"""Apply edits to sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.text.batch import Text, copy_into, offsets_of
from gecforge.pipelines.text.compiled import kernel
from gecforge.schemas.rows import Edit


class Applied(NamedTuple):
    """Edited sentences. The replacement of edit `i` stands at `starts[i]:ends[i]` of its sentence."""

    texts: Text
    starts: np.ndarray
    ends: np.ndarray


@kernel
def _fill(
    texts: Text, offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray, replacements: Text, result: Applied
) -> bool:
    """Write the edited texts. Return False if an edit is out of order or lies outside its sentence."""
    length = 0
    for row in range(len(texts.starts)):
        sentence = texts.chars[texts.starts[row] : texts.ends[row]]
        base = length
        read = 0
        for edit in range(offsets[row], offsets[row + 1]):
            if not read <= starts[edit] <= ends[edit] <= len(sentence):
                return False
            length = copy_into(sentence[read : starts[edit]], result.texts.chars, length)
            result.starts[edit] = length - base
            replacement = replacements.chars[replacements.starts[edit] : replacements.ends[edit]]
            length = copy_into(replacement, result.texts.chars, length)
            result.ends[edit] = length - base
            read = ends[edit]
        length = copy_into(sentence[read:], result.texts.chars, length)
        result.texts.ends[row] = length
    return True


def apply_edits(texts: Text, offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray, replacements: Text) -> Applied:
    """Put each replacement in the place of `starts[i]:ends[i]`, which count from the start of its sentence.

    Sentence `row` has the edits `offsets[row]` to `offsets[row + 1]`. A ValueError says that they are not sorted, or
    overlap, or lie outside it.
    """
    counts_agree = len(starts) == len(ends) == replacements.size and len(offsets) == texts.size + 1
    if not counts_agree or offsets[0] < 0 or offsets[-1] > len(starts) or (np.diff(offsets) < 0).any():
        raise ValueError("the edits do not belong to these sentences")
    chars = np.empty(texts.total_length + replacements.total_length, np.uint32)
    bounds = np.zeros(texts.size + 1, np.int32)
    result = Applied(Text.packed(chars, bounds), np.zeros(len(starts), np.int32), np.zeros(len(starts), np.int32))
    if not _fill(texts, offsets, starts, ends, replacements, result):
        raise ValueError("an edit lies outside its sentence")
    return result._replace(texts=Text.packed(chars[: bounds[-1]], bounds))


def corrected_texts(texts: Sequence[str], edits: Sequence[Sequence[Edit]]) -> list[str]:
    """`apply_edits` for Python's strings, with a list of edits for each."""
    flat = [edit for row in edits for edit in row]
    offsets = offsets_of(np.array([len(row) for row in edits], np.int32))
    starts = np.array([edit.start for edit in flat], np.int32)
    ends = np.array([edit.end for edit in flat], np.int32)
    replacements = Text.of([edit.replacement for edit in flat])
    return apply_edits(Text.of(texts), offsets, starts, ends, replacements).texts.to_strings()
