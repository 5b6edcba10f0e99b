"""Whether a sentence is Vietnamese, and whether it was typed with its accents."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import HAS_ACCENT, SMALL, forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, UNACCENTED, identify
from gecforge.pipelines.text.batch import Tokens
from gecforge.pipelines.text.compiled import helper, kernel

# What `language_fault` finds.
NO_FAULT = 0
WITHOUT_ACCENTS = 1
NOT_VIETNAMESE = 2

_LEAST_ACCENTED = 0.25  # about 85% of the syllables of running text have an accent
_FEWEST_TO_JUDGE = 6  # fewer words than this may well lack accents by chance
_LEAST_BARE_SYLLABLES = 0.8  # many short English words look like syllables, but not this share of a sentence


@helper
def language_fault(shapes: np.ndarray, ids: np.ndarray, ways: np.ndarray) -> int:
    """NO_FAULT for Vietnamese with its accents. Capitalised words are passed over, since names can be anything."""
    words = syllables = unaccented = accented = any_accent = 0
    for at in range(len(ids)):
        is_accented = (shapes[at] & HAS_ACCENT) > 0 and ids[at] >= FIRST_SYLLABLE
        any_accent |= is_accented
        if shapes[at] & SMALL:
            words += 1
            syllables += ids[at] >= FIRST_SYLLABLE
            unaccented += ways[at] == UNACCENTED
            accented += is_accented
    has_enough_accents = words < _FEWEST_TO_JUDGE or accented >= _LEAST_ACCENTED * words
    if any_accent and 2 * syllables >= words and has_enough_accents:
        return NO_FAULT
    return WITHOUT_ACCENTS if words and syllables + unaccented >= _LEAST_BARE_SYLLABLES * words else NOT_VIETNAMESE


@kernel
def _mark_vietnamese(
    offsets: np.ndarray, shapes: np.ndarray, ids: np.ndarray, ways: np.ndarray, marks: np.ndarray
) -> None:
    for sentence in range(len(marks)):
        span = slice(offsets[sentence], offsets[sentence + 1])
        marks[sentence] = language_fault(shapes[span], ids[span], ways[span]) != NOT_VIETNAMESE


def is_vietnamese(tokens: Tokens) -> np.ndarray:
    """For each sentence: whether it is Vietnamese, with its accents or without them."""
    forms = forms_of(tokens.spans)
    marks = np.empty(len(tokens.offsets) - 1, np.bool_)
    _mark_vietnamese(tokens.offsets, forms.shapes, *identify(forms), marks)
    return marks
