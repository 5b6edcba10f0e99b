"""One spelling for each character: NFC, no entities, no look-alikes, nothing invisible, single spaces."""

from collections.abc import Sequence

import numpy as np

from gecforge.pipelines.languages.vi.analysis.letters import LATIN, codes, composed, kind
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import NEWLINE, SPACE, folding, unescaped

_BORROWED_START, _BORROWED_END = 0x1CD, 0x460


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


_FOLDED, _BORROWED = _folding(), _borrowings()


@helper
def _normalise_one(chars: np.ndarray, result: np.ndarray) -> int:
    length = gap = 0
    for at in range(len(chars)):
        char = int(chars[at])
        if char < 0x10000:
            char = int(_FOLDED[char])
        if char <= SPACE:
            gap = char if char and gap != NEWLINE else gap
            continue
        if gap and length:
            result[length] = gap
            length += 1
        gap = 0
        if _BORROWED_START <= char < _BORROWED_END:
            previous = result[length - 1] if length else 0
            if composed(previous, char):
                char, length = composed(previous, char), length - 1
            elif _BORROWED[char] and (kind(previous) | kind(chars[min(at + 1, len(chars) - 1)])) & LATIN:
                char = int(_BORROWED[char])
        result[length] = char
        length += 1
    return length


@kernel
def _normalise(text: Text, result: np.ndarray, offsets: np.ndarray) -> None:
    for index in range(len(text.starts)):
        chars = text.chars[text.starts[index] : text.ends[index]]
        offsets[index + 1] = offsets[index] + _normalise_one(chars, result[offsets[index] :])


def normalise(documents: Sequence[str]) -> Text:
    """Lines are parted by one newline, and words by one space."""
    text = Text.of(unescaped(documents))
    result, offsets = np.empty_like(text.chars), np.zeros(text.size + 1, np.int32)
    _normalise(text, result, offsets)
    return Text.packed(result, offsets)
