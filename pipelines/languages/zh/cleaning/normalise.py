"""One form for Chinese text: NFC, nothing invisible, no spaces between characters, and Simplified unless kept."""

from collections.abc import Callable, Sequence

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import DIGIT, LATIN, basic, kind
from gecforge.pipelines.languages.zh.analysis.scripts import forms
from gecforge.pipelines.languages.zh.cleaning.conversion import UNCERTAIN, has_leftover, simplified
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import BASIC_PLANE, INVISIBLE, NEWLINE, SPACE, codes, folding, unescaped
from gecforge.schemas.documents import HOLE

_ASCII_END = 0x80
_FIRST_WIDE = ord("—")  # Chinese punctuation starts here
_FOLDED = folding()
_WIDE = np.zeros(_ASCII_END, np.uint16)
_WIDE[codes(",;:?!")] = codes("，；：？！")


@helper
def _is_wide(char: int) -> bool:
    return char >= _FIRST_WIDE and not kind(char) & (LATIN | DIGIT)


@helper
def _tidy_one(chars: np.ndarray, widen: bool, result: np.ndarray) -> int:
    """Write one document to `result`, and return its length."""
    length = previous = 0
    gap = INVISIBLE  # what parts this character from the one before: nothing, SPACE or NEWLINE
    for typed in chars:
        char = int(_FOLDED[typed]) if typed < BASIC_PLANE else int(typed)
        if char <= SPACE:
            if char != INVISIBLE and gap != NEWLINE:
                gap = char
            continue
        if widen and char < _ASCII_END and _WIDE[char] and _is_wide(previous):
            char = int(_WIDE[char])
        if gap and previous and (gap == NEWLINE or not (_is_wide(previous) or _is_wide(char))):
            result[length] = gap
            length += 1
        result[length] = char
        length += 1
        previous = char
        gap = INVISIBLE
    return length


@kernel
def _tidy(text: Text, widen: bool, result: np.ndarray, offsets: np.ndarray) -> None:
    for index in range(len(text.starts)):
        chars = text.chars[text.starts[index] : text.ends[index]]
        offsets[index + 1] = offsets[index] + _tidy_one(chars, widen, result[offsets[index] :])


@kernel
def _mark_holders(text: Text, wanted: np.ndarray, found: np.ndarray) -> None:
    for index in range(len(text.starts)):
        for char in text.chars[text.starts[index] : text.ends[index]]:
            if wanted[basic(char)]:
                found[index] = True
                break


def has_traditional(text: Text) -> np.ndarray:
    """For each string: whether it has a character of the Traditional script alone."""
    found = np.zeros(text.size, np.bool_)
    _mark_holders(text, forms().is_traditional, found)
    return found


def tidied(documents: list[str], convert: Callable[[str], str] | None, *, widen: bool, leftovers: bool = False) -> Text:
    """NFC documents with even spacing, after any `convert` on those that have Traditional characters.

    With `widen`, ASCII punctuation after a Chinese character takes its full-width form. With `leftovers`, those
    whose only sign of the Traditional script is a form such as 看著 are converted too.
    """
    text = Text.of(documents)
    needs = has_traditional(text)
    if leftovers:
        needs |= np.fromiter(map(has_leftover, documents), np.bool_, len(documents))
    if convert and needs.any():
        text = Text.of(
            [convert(document) if need else document for document, need in zip(documents, needs, strict=True)]
        )
    result = np.empty_like(text.chars)
    offsets = np.zeros(text.size + 1, np.int32)
    _tidy(text, widen, result, offsets)
    return Text.packed(result, offsets)


def _simplified_or_hole(document: str) -> str:
    return simplified(document, marks_strays=False).replace(UNCERTAIN, HOLE)


def normalise(documents: Sequence[str]) -> Text:
    """Lines and punctuation stay as typed. A HOLE follows each character whose Simplified form is not certain."""
    return tidied(unescaped(documents), _simplified_or_hole, widen=False, leftovers=True)


def normalise_as_written(documents: Sequence[str]) -> Text:
    """`normalise`, with every character in the script that it has."""
    return tidied(unescaped(documents), None, widen=False)
