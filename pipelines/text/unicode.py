"""What every language's normaliser starts from: NFC, no entities, nothing invisible, one kind of space."""

import html
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

INVISIBLE, NEWLINE, SPACE = 0, ord("\n"), ord(" ")
# Only with the semicolon: html.unescape alone would also read the "&copy" of "A&copy".
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")


def folding() -> np.ndarray:
    """What stands for each character of the basic plane."""
    table = np.arange(0x10000, dtype=np.uint16)
    for start, end in ((0, 0x20), (0x7F, 0xA0), (0x200B, 0x2010), (0x202A, 0x202F), (0x2060, 0x2070), (0xFE00, 0xFE10)):
        table[start:end] = INVISIBLE
    table[0x2000:0x200B] = SPACE
    for folded, members in (
        (INVISIBLE, "\xad\u034f\ufeff"),
        (SPACE, "\t\xa0\u1680\u202f\u205f\u3000"),
        (NEWLINE, "\n\r\v\f\x85\u2028\u2029"),
    ):
        table[list(map(ord, members))] = folded
    return table


def _unescape(match: re.Match[str]) -> str:
    return html.unescape(f"&{match[1]};")


def unescaped(documents: Sequence[str]) -> list[str]:
    plain = (_ENTITY.sub(_unescape, document) if "&" in document else document for document in documents)
    return [unicodedata.normalize("NFC", document) for document in plain]
