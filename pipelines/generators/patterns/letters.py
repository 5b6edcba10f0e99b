"""Capitals and letters, in any alphabet that has them."""

import numpy as np

from gecforge.pipelines.generators.patterns.compiled_patterns import wide
from gecforge.pipelines.text.compiled import helper

SPACE = ord(" ")
_LAST_CASED = 0x1FFF  # Latin, Greek and Cyrillic letters, with all their accents, end here
_COMBINING_MARKS = slice(0x300, 0x370)

_CHARACTERS = np.arange(_LAST_CASED + 1, dtype=np.uint32).view("U1")
_UPPER = np.char.upper(_CHARACTERS).astype("U1").view(np.uint32)
_LOWER = np.char.lower(_CHARACTERS).astype("U1").view(np.uint32)
_IN_WORD = np.char.isalnum(_CHARACTERS)
_IN_WORD[_COMBINING_MARKS] = True


@helper
def upper(char: int) -> int:
    """A letter's capital. Any other character stays as it is."""
    return wide(_UPPER[char] if char <= _LAST_CASED else char)


@helper
def lower(char: int) -> int:
    """A capital's small letter. Any other character stays as it is."""
    return wide(_LOWER[char] if char <= _LAST_CASED else char)


@helper
def is_capital(char: int) -> bool:
    """Whether a character has a small form."""
    return lower(char) != char


@helper
def is_in_word(char: int) -> bool:
    """Whether it is a digit, an accent, or a letter of an alphabet that puts spaces between its words."""
    return char <= _LAST_CASED and _IN_WORD[char]
