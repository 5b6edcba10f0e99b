"""One spelling for each character: NFC, no entities, no look-alikes, nothing invisible, single spaces."""

from collections.abc import Sequence

import numpy as np

from gecforge.pipelines.languages.vi.analysis.letters import LATIN, composed, kind
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import BASIC_PLANE, INVISIBLE, NEWLINE, SPACE, codes, folding, unescaped

# This range holds ǎ, the combining marks, and the Greek and Cyrillic letters.
_BORROWED_START = 0x1CD
_BORROWED_END = 0x460


def _folding() -> np.ndarray:
    table = folding()
    table[0xFF01:0xFF5F] = range(0x21, 0x7F)  # full-width forms
    table[codes("ÐðƉ‐‑‒−―„‟′″º")] = codes("ĐđĐ--–-—““'\"°")
    return table


def _borrowings() -> np.ndarray:
    """Letters of other alphabets that stand in for Latin ones, but only inside a Latin word."""
    table = np.zeros(_BORROWED_END, np.uint16)
    table[codes("аеорсухіАВЕКМНОРСТХοΑΒΕΗΚΜΝΟΡΤΧǎǍ")] = codes("aeopcyxiABEKMHOPCTXoABEHKMNOPTXăĂ")
    return table


_FOLDED = _folding()
_BORROWED = _borrowings()


@helper
def _normalise_one(chars: np.ndarray, result: np.ndarray) -> int:
    """Write one document to `result`, and return its length."""
    length = 0
    gap = INVISIBLE  # what parts this character from the one before: nothing, SPACE or NEWLINE
    for at in range(len(chars)):
        char = int(chars[at])
        if char < BASIC_PLANE:
            char = int(_FOLDED[char])
        if char <= SPACE:
            if char != INVISIBLE and gap != NEWLINE:
                gap = char
            continue
        if gap and length:
            result[length] = gap
            length += 1
        gap = INVISIBLE
        if _BORROWED_START <= char < _BORROWED_END:
            previous = result[length - 1] if length else 0
            following = chars[min(at + 1, len(chars) - 1)]
            if composed(previous, char):
                char = composed(previous, char)
                length -= 1
            elif _BORROWED[char] and (kind(previous) | kind(following)) & LATIN:
                char = int(_BORROWED[char])
        result[length] = char
        length += 1
    return length


@kernel
def _normalise(text: Text, result: np.ndarray, offsets: np.ndarray) -> None:
    for index in range(len(text.starts)):
        chars = text.chars[text.starts[index] : text.ends[index]]
        offsets[index + 1] = offsets[index] + _normalise_one(chars, result[offsets[index] :])


def tidied(documents: Sequence[str]) -> Text:
    """`normalise` for documents that are in NFC already, without entities."""
    text = Text.of(documents)
    result = np.empty_like(text.chars)
    offsets = np.zeros(text.size + 1, np.int32)
    _normalise(text, result, offsets)
    return Text.packed(result, offsets)


def normalise(documents: Sequence[str]) -> Text:
    """Lines are parted by one newline, and words by one space."""
    return tidied(unescaped(documents))
