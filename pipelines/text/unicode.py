"""What every language's normaliser starts from: NFC, no entities, nothing invisible, one kind of space."""

import html
import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

import numpy as np

INVISIBLE = 0
NEWLINE = ord("\n")
SPACE = ord(" ")
BASIC_PLANE = 0x10000  # the code points below this; tables of characters end here
# A word joiner after a character keeps it from conversion between scripts. It is invisible, so normalising removes it.
AS_WRITTEN = "\u2060"
# The Han characters of the basic plane, by their first and last code points: Extension A, and the common ones.
RARE_HAN = (0x3400, 0x4DBF)
COMMON_HAN = (0x4E00, 0x9FFF)
COMMON_HAN_RANGE = "-".join(map(chr, COMMON_HAN))  # for a character class of a regular expression
HAN_RANGE = "-".join(map(chr, RARE_HAN)) + COMMON_HAN_RANGE
HAN = re.compile(f"[{HAN_RANGE}]")

# Only with the semicolon: html.unescape alone would also read the "&copy" of "A&copy".
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")

_INVISIBLE_RANGES = (
    (0x00, 0x20),  # control characters
    (0x7F, 0xA0),
    (0x200B, 0x2010),  # zero-width spaces and joiners
    (0x202A, 0x202F),  # changes of writing direction
    (0x2060, 0x2070),
    (0xFE00, 0xFE10),  # variation selectors
)

# Unicode's stream-safe format (UAX #15) takes 30 combining marks in a row to be more than any language needs.
_LONGEST_RUN = 128
# Every combining mark is of this class: no letter or common punctuation, or one of the two half-width kana marks.
_MAYBE_MARK = r"(?:[^\w\x00-\u02ff\u2000-\u206f\u3000-\u3020\uff00-\uff65]|[\uff9e\uff9f])"
_TWO_MARKS = re.compile(_MAYBE_MARK * 2)
_LONG_RUN = re.compile(f"({_MAYBE_MARK}{{{_LONGEST_RUN}}})")


def normal_form(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """`unicodedata.normalize` in linear time. Use it for all text that users bring.

    Python sorts each run of combining marks by insertion, which takes minutes on 300,000 of them and cannot be
    interrupted. Here an overlong run is normalised piece by piece. All other text gives exactly what Python gives.
    """
    # A long run shows as two marks in a row in this sample, which is far quicker to search than the text.
    if len(text) < _LONGEST_RUN or not _TWO_MARKS.search(text[:: _LONGEST_RUN // 2]):
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text))


def folding() -> np.ndarray:
    """What stands for each character of the basic plane: itself, SPACE, NEWLINE or INVISIBLE."""
    table = np.arange(BASIC_PLANE, dtype=np.uint16)
    for start, end in _INVISIBLE_RANGES:
        table[start:end] = INVISIBLE
    table[0x2000:0x200B] = SPACE  # the typographer's spaces
    table[codes("\xad\u034f\ufeff")] = INVISIBLE
    table[codes("\t\xa0\u1680\u202f\u205f\u3000")] = SPACE
    table[codes("\n\r\v\f\x85\u2028\u2029")] = NEWLINE
    return table


def codes(text: str) -> list[int]:
    """The code point of each character."""
    return [ord(char) for char in text]


def _unescape(match: re.Match[str]) -> str:
    return html.unescape(f"&{match[1]};")


def unescaped(documents: Sequence[str]) -> list[str]:
    """The documents in NFC, with their HTML entities decoded."""
    plain = (_ENTITY.sub(_unescape, document) if "&" in document else document for document in documents)
    return [normal_form("NFC", document) for document in plain]
