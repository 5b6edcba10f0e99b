"""What kind of character a code point is."""

import numpy as np

from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.unicode import BASIC_PLANE, COMMON_HAN, RARE_HAN
from gecforge.pipelines.text.unicode import codes as codes

# The bits of `kind`. A character with none of them has no place in a clean sentence.
HAN = 1 << 0
DIGIT = 1 << 1
LATIN = 1 << 2
SPACE = 1 << 3
STOP = 1 << 4  # ends a sentence
PAUSE = 1 << 5  # ends a clause
OPENER = 1 << 6  # an opening bracket or quotation mark
CLOSER = 1 << 7
QUOTE = 1 << 8  # set beside OPENER or CLOSER
SIGN = 1 << 9  # other ordinary punctuation
OTHER_SCRIPT = 1 << 10  # kana, Hangul, Cyrillic and so on
UNKNOWN = 0xFFFD  # stands for every character beyond the basic plane


def _kinds() -> np.ndarray:
    table = np.zeros(BASIC_PLANE, np.uint16)
    for kind, ranges in {
        HAN: [RARE_HAN, COMMON_HAN, (0x3007, 0x3007)],  # The last is 〇.
        DIGIT: [(0x30, 0x39), (0xFF10, 0xFF19)],
        LATIN: [(0x41, 0x5A), (0x61, 0x7A), (0xC0, 0x24F), (0x1E00, 0x1EFF), (0xFF21, 0xFF3A), (0xFF41, 0xFF5A)],
        OTHER_SCRIPT: [(0x370, 0x1DFF), (0x3040, 0x30FA), (0xAC00, 0xD7AF)],
    }.items():
        for first, last in ranges:
            table[first : last + 1] = kind
    table[[code for code in range(0x3001) if chr(code).isspace()]] = SPACE
    for kind, members in {
        STOP: "。！？!?",
        PAUSE: "，；：,;:",
        OPENER: "（《〈(",
        CLOSER: "）》〉)",
        OPENER | QUOTE: "“‘「『",
        CLOSER | QUOTE: "”’」』",
        SIGN: "、…—–－-·•・.．%％‰℃°/／~～+×\"'&",
    }.items():
        table[codes(members)] = kind
    return table


KINDS = _kinds()


@helper
def basic(char: int) -> int:
    """The character as an index in a table of the basic plane."""
    return int(char) if char < BASIC_PLANE else UNKNOWN


@helper
def kind(char: int) -> int:
    """The bits above that hold for a character."""
    return KINDS[basic(char)]
