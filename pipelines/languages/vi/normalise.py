"""One spelling for each character: NFC, no entities, no look-alikes, nothing invisible, single spaces."""

import html
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from gecforge.pipelines.languages.compiled import helper, kernel
from gecforge.pipelines.languages.text import Text
from gecforge.pipelines.languages.vi.letters import LATIN, codes, composed, kind

# Only with the semicolon: html.unescape alone would also read the "&copy" of "A&copy".
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")
_INVISIBLE = 0
_SPACE, _NEWLINE = codes(" \n")
_BORROWED_START, _BORROWED_END = 0x1CD, 0x460


def _folding() -> np.ndarray:
    table = np.arange(0x10000, dtype=np.uint16)
    for start, end in ((0, 0x20), (0x7F, 0xA0), (0x200B, 0x2010), (0x202A, 0x202F), (0x2060, 0x2070), (0xFE00, 0xFE10)):
        table[start:end] = _INVISIBLE
    table[codes("\xad\u034f\ufeff")] = _INVISIBLE
    table[0x2000:0x200B] = table[codes("\t\xa0\u1680\u202f\u205f\u3000")] = _SPACE
    table[codes("\n\r\v\f\x85\u2028\u2029")] = _NEWLINE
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
        if char <= _SPACE:
            gap = char if char and gap != _NEWLINE else gap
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


def _unescape(match: re.Match[str]) -> str:
    return html.unescape(f"&{match[1]};")


def normalise(documents: Sequence[str]) -> Text:
    """Lines are parted by one newline, and words by one space."""
    unescaped = (_ENTITY.sub(_unescape, document) if "&" in document else document for document in documents)
    text = Text.of([unicodedata.normalize("NFC", document) for document in unescaped])
    result, offsets = np.empty_like(text.chars), np.zeros(text.size + 1, np.int32)
    _normalise(text, result, offsets)
    return Text.packed(result, offsets)
