"""Keep a Chinese sentence, or say why not. Also find its template: what is left without numbers and foreign words."""

import numpy as np

from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, KEPT
from gecforge.pipelines.languages.zh.analysis.characters import (
    CLOSER,
    HAN,
    KINDS,
    LATIN,
    OPENER,
    OTHER_SCRIPT,
    PAUSE,
    STOP,
    UNKNOWN,
    codes,
    kind,
)
from gecforge.pipelines.languages.zh.cleaning.sentences import LONGEST
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import absorb, mix

REASONS = ("kept", "heading", FOREIGN_TEXT, "special-character", "fragment", "too-long", "repeated-characters")
HEADING, OTHER_LANGUAGE, SPECIAL, FRAGMENT, LONG, REPEATED = range(1, 7)
FEWEST_CHARACTERS, LONGEST_REPEAT = 5, 4
_GOES_ON, _ELLIPSIS = tuple(codes("，；、")), ord("…")


@helper
def _fault(chars: np.ndarray) -> int:
    han = latin = other = special = depth = repeat = longest_repeat = previous = 0
    broken = False
    for char in chars:
        bits = kind(char)
        han, latin, other = han + (bits == HAN), latin + (bits == LATIN), other + (bits == OTHER_SCRIPT)
        special += not bits
        depth += (bits & OPENER > 0) - (bits & CLOSER > 0)
        # Empty brackets and doubled pauses are what is left where markup was lost.
        broken |= depth < 0 or (kind(previous) & (OPENER | PAUSE) > 0 and bits & (CLOSER | PAUSE | STOP) > 0)
        repeat = repeat + 1 if char == previous and bits == HAN else 1
        longest_repeat, previous = max(longest_repeat, repeat), char
    if 3 * han < latin or 4 * other > han:
        return OTHER_LANGUAGE
    if special or other:
        return SPECIAL
    last = len(chars) - 1
    while last and kind(chars[last]) & CLOSER:
        last -= 1
    if not (kind(chars[last]) & STOP or chars[last] == _ELLIPSIS or chars[last] in _GOES_ON):
        return FRAGMENT if kind(chars[last]) & PAUSE else HEADING
    if broken or depth or han < FEWEST_CHARACTERS or 2 * han < len(chars) or kind(chars[0]) & (PAUSE | STOP):
        return FRAGMENT
    return LONG if len(chars) > LONGEST else REPEATED if longest_repeat > LONGEST_REPEAT else KEPT


@kernel
def _judge(sentences: Text, reasons: np.ndarray, templates: np.ndarray) -> None:
    for row in range(len(reasons)):
        chars, state = sentences.chars[sentences.starts[row] : sentences.ends[row]], 1
        for char in chars:
            if kind(char) == HAN:
                state = absorb(state, char)
        reasons[row], templates[row] = _fault(chars), mix(state, 0)


def judge(sentences: Text) -> tuple[np.ndarray, np.ndarray]:
    reasons, templates = np.empty((2, sentences.size), np.int64)
    _judge(sentences, reasons, templates)
    return reasons, templates


def is_chinese(sentences: Text) -> np.ndarray:
    """Whether each has Chinese characters, and no kana or other script with which they could be Japanese or Korean."""
    kinds = KINDS[np.minimum(sentences.chars, UNKNOWN)]
    han, other = (np.append(0, (kinds == own).cumsum()) for own in (HAN, OTHER_SCRIPT))
    han, other = (totals[sentences.ends] - totals[sentences.starts] for totals in (han, other))
    return (han > 1) & (4 * other <= han)
