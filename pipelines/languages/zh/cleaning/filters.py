"""Keep a Chinese sentence, or say why not. Also find its template: what is left without numbers and foreign words."""

from enum import IntEnum, auto
from functools import cache

import numpy as np

from gecforge.pipelines.languages.fault_patterns import FaultPatterns
from gecforge.pipelines.languages.lines import AFTER_OPEN_LINE
from gecforge.pipelines.languages.sections import HEADING_MARKS
from gecforge.pipelines.languages.zh.analysis.characters import (
    CLOSER,
    HAN,
    LATIN,
    OPENER,
    OTHER_SCRIPT,
    PAUSE,
    STOP,
    kind,
)
from gecforge.pipelines.languages.zh.analysis.foreign import CHINESE_PER_NEIGHBOUR
from gecforge.pipelines.languages.zh.analysis.scripts import SIMPLIFIED, comparable, forms, read_scripts
from gecforge.pipelines.languages.zh.cleaning.conversion import UNCERTAIN, has_leftover, suspects
from gecforge.pipelines.languages.zh.cleaning.doubling import has_doubled_noun
from gecforge.pipelines.languages.zh.cleaning.normalise import has_traditional
from gecforge.pipelines.languages.zh.cleaning.sentences import CLAUSE, SHORT
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text, count_within
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import absorb, mix


class Reason(IntEnum):
    """Why a sentence is dropped. A manifest counts each under its name in REASONS."""

    KEPT = 0  # as in protocol.py
    HEADING = auto()
    FOREIGN = auto()
    SPECIAL_CHARACTER = auto()
    FRAGMENT = auto()
    TOO_LONG = auto()
    REPEATED_CHARACTERS = auto()
    REFERENCE = auto()
    UNCLEAR_BOUNDARY = auto()
    MIXED_SCRIPT = auto()
    LOST_WORDS = auto()
    LIST_ITEM = auto()
    PUNCTUATION = auto()
    EXTRA_WORD = auto()
    MISSPELLED = auto()


REASONS = tuple(reason.name.lower().replace("_", "-") for reason in Reason)

FEWEST_CHARACTERS = 5
LONGEST_REPEAT = 4  # 好好好好 is still speech
_LATIN_PER_HAN = 3  # a Latin word has about as many letters as this for each character of its Chinese equal
_UNCERTAIN = ord(UNCERTAIN)


@helper
def _character_fault(chars: np.ndarray) -> tuple[int, int]:
    """The reason that a sentence's characters give, or KEPT; and how many are Chinese."""
    han = latin = other_script = special = uncertain = 0
    for char in chars:
        bits = kind(char)
        han += bits == HAN
        latin += bits == LATIN
        other_script += bits == OTHER_SCRIPT
        special += not bits
        uncertain += char == _UNCERTAIN
    if _LATIN_PER_HAN * han < latin or CHINESE_PER_NEIGHBOUR * other_script > han:
        return Reason.FOREIGN, han
    if uncertain:
        return Reason.MIXED_SCRIPT, han
    return Reason.SPECIAL_CHARACTER if special or other_script else Reason.KEPT, han


@helper
def _has_broken_marks(chars: np.ndarray) -> bool:
    """Unpaired brackets, a mark at the start, or the empty brackets and doubled pauses that lost markup leaves."""
    depth = 0
    previous = OPENER
    for char in chars:
        bits = kind(char)
        depth += ((bits & OPENER) > 0) - ((bits & CLOSER) > 0)
        if depth < 0 or (previous & (OPENER | PAUSE) and bits & (CLOSER | PAUSE | STOP)):
            return True
        previous = bits
    return depth > 0


@helper
def _stutters(chars: np.ndarray) -> bool:
    run = 1
    for at in range(1, len(chars)):
        run = run + 1 if chars[at] == chars[at - 1] else 1
        if run > LONGEST_REPEAT and kind(chars[at]) == HAN:
            return True
    return False


@helper
def _verdict(chars: np.ndarray, place: int, longest: int) -> int:
    if chars[0] in HEADING_MARKS:
        return Reason.HEADING
    reason, han = _character_fault(chars)
    if reason != Reason.KEPT:
        return reason
    if place & CLAUSE or len(chars) > longest:
        return Reason.TOO_LONG
    last = len(chars) - 1
    while last and kind(chars[last]) & CLOSER:
        last -= 1
    if not (kind(chars[last]) & STOP or chars[last] == ord("…")):
        return Reason.FRAGMENT if kind(chars[last]) & PAUSE or chars[last] == ord("、") else Reason.HEADING
    if han < FEWEST_CHARACTERS or 2 * han < len(chars) or _has_broken_marks(chars):
        return Reason.FRAGMENT
    if _stutters(chars):
        return Reason.REPEATED_CHARACTERS
    return Reason.UNCLEAR_BOUNDARY if place & AFTER_OPEN_LINE else Reason.KEPT


@kernel
def _judge(sentences: Text, places: np.ndarray, longest: int, reasons: np.ndarray, templates: np.ndarray) -> None:
    for row in range(len(reasons)):
        chars = sentences.chars[sentences.starts[row] : sentences.ends[row]]
        state = 1
        for char in chars:
            if kind(char) == HAN:
                state = absorb(state, char)
        reasons[row] = _verdict(chars, places[row], longest)
        templates[row] = mix(state, 0)


@cache
def _patterns() -> FaultPatterns:
    return FaultPatterns(data("cleaning.toml"), REASONS)


@cache
def _long_patterns() -> FaultPatterns:
    return FaultPatterns(data("cleaning.toml")["long"], REASONS)


def _pattern_verdict(sentence: str, is_simplified: bool) -> int:
    if is_simplified and has_leftover(sentence):
        return Reason.MIXED_SCRIPT
    return _patterns().verdict(sentence)


def judge(
    sentences: Text, places: np.ndarray, longest: int, *, keep_script: bool
) -> tuple[Text, np.ndarray, np.ndarray]:
    """Return the sentences as they read in the Simplified script, the `Reason` of each, and its template.

    Each must be Simplified, or with `keep_script` wholly in either script.
    """
    chars, starts, ends = sentences
    if keep_script:
        readable, scripts = read_scripts(sentences)
        signs = forms().signs.take(chars, mode="clip")
        is_mixed = (count_within(signs > 0, starts, ends) > 0) & (count_within(signs < 0, starts, ends) > 0)
        chars = comparable(chars)  # Both scripts must give one template, whatever a conversion made of 著 or 甚麼.
    else:
        readable, scripts = sentences, np.full(sentences.size, SIMPLIFIED)
        is_mixed = has_traditional(sentences)
    reasons, templates = np.empty((2, sentences.size), np.int64)
    _judge(Text(chars, starts, ends), places, longest, reasons, templates)
    reasons[(reasons == Reason.KEPT) & is_mixed] = Reason.MIXED_SCRIPT
    rows = _patterns().candidates(readable, reasons, suspects())
    reasons[rows] = list(map(_pattern_verdict, readable.take(rows).to_strings(), scripts[rows] == SIMPLIFIED))
    reasons[(reasons == Reason.KEPT) & has_doubled_noun(readable)] = Reason.EXTRA_WORD
    long = np.flatnonzero(ends - starts > SHORT)
    rows = long[_long_patterns().candidates(readable.take(long), reasons[long])]
    reasons[rows] = list(map(_long_patterns().verdict, readable.take(rows).to_strings()))
    return readable, reasons, templates
