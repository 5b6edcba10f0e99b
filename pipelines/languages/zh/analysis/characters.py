"""What kind of character a code point is."""

import numpy as np

from gecforge.pipelines.text.compiled import helper

HAN, DIGIT, LATIN, SPACE, STOP, PAUSE, OPENER, CLOSER, QUOTE, SIGN, OTHER_SCRIPT = (1 << bit for bit in range(11))
UNKNOWN = 0xFFFD  # stands for every character beyond the basic plane


def codes(text: str) -> list[int]:
    return list(map(ord, text))


def _kinds() -> np.ndarray:
    table = np.zeros(0x10000, np.uint16)
    for kind, ranges in {
        HAN: [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0x3007, 0x3007)],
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
    return int(char) if char < 0x10000 else UNKNOWN


@helper
def kind(char: int) -> int:
    return KINDS[basic(char)]
