"""Keep a Chinese sentence, or say why not. Also find its template: what is left without numbers and foreign words."""

from functools import cache

import numpy as np

from gecforge.pipelines.languages.fault_patterns import FaultPatterns
from gecforge.pipelines.languages.lines import AFTER_OPEN_LINE
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, KEPT
from gecforge.pipelines.languages.sections import HEADING_MARKS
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
    kind,
)
from gecforge.pipelines.languages.zh.analysis.scripts import SIMPLIFIED, comparable, forms, read_scripts
from gecforge.pipelines.languages.zh.cleaning.conversion import UNCERTAIN, has_leftover, suspects
from gecforge.pipelines.languages.zh.cleaning.doubling import has_doubled_noun
from gecforge.pipelines.languages.zh.cleaning.normalise import has_traditional
from gecforge.pipelines.languages.zh.cleaning.sentences import CLAUSE, LONGEST
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import absorb, mix

REASONS = (
    "kept",
    "heading",
    FOREIGN_TEXT,
    "special-character",
    "fragment",
    "too-long",
    "repeated-characters",
    "reference",
    "unclear-boundary",
    "mixed-script",
    "lost-words",
    "list-item",
    "punctuation",
    "extra-word",
    "misspelled",
)
HEADING = REASONS.index("heading")
OTHER_LANGUAGE = REASONS.index(FOREIGN_TEXT)
SPECIAL = REASONS.index("special-character")
FRAGMENT = REASONS.index("fragment")
LONG = REASONS.index("too-long")
REPEATED = REASONS.index("repeated-characters")
REFERENCE = REASONS.index("reference")
UNCLEAR_BOUNDARY = REASONS.index("unclear-boundary")
MIXED_SCRIPT = REASONS.index("mixed-script")
EXTRA_WORD = REASONS.index("extra-word")

FEWEST_CHARACTERS = 5
LONGEST_REPEAT = 4  # 好好好好 is still speech
_LATIN_PER_HAN = 3  # a Latin word has about as many letters as this for each character of its Chinese equal
_HAN_PER_OTHER_SCRIPT = 4  # Japanese has kana for far more than a fifth of its characters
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
    if _LATIN_PER_HAN * han < latin or _HAN_PER_OTHER_SCRIPT * other_script > han:
        return OTHER_LANGUAGE, han
    if uncertain:
        return MIXED_SCRIPT, han
    return SPECIAL if special or other_script else KEPT, han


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
def _verdict(chars: np.ndarray, place: int) -> int:
    if chars[0] in HEADING_MARKS:
        return HEADING
    reason, han = _character_fault(chars)
    if reason != KEPT:
        return reason
    if place & CLAUSE or len(chars) > LONGEST:
        return LONG
    last = len(chars) - 1
    while last and kind(chars[last]) & CLOSER:
        last -= 1
    if not (kind(chars[last]) & STOP or chars[last] == ord("…")):
        return FRAGMENT if kind(chars[last]) & PAUSE or chars[last] == ord("、") else HEADING
    if han < FEWEST_CHARACTERS or 2 * han < len(chars) or _has_broken_marks(chars):
        return FRAGMENT
    if _stutters(chars):
        return REPEATED
    return UNCLEAR_BOUNDARY if place & AFTER_OPEN_LINE else KEPT


@kernel
def _judge(sentences: Text, places: np.ndarray, reasons: np.ndarray, templates: np.ndarray) -> None:
    for row in range(len(reasons)):
        chars = sentences.chars[sentences.starts[row] : sentences.ends[row]]
        state = 1
        for char in chars:
            if kind(char) == HAN:
                state = absorb(state, char)
        reasons[row] = _verdict(chars, places[row])
        templates[row] = mix(state, 0)


@cache
def _patterns() -> FaultPatterns:
    return FaultPatterns(data("cleaning.toml"), REASONS)


def _pattern_verdict(sentence: str, is_simplified: bool) -> int:
    if is_simplified and has_leftover(sentence):
        return MIXED_SCRIPT
    return _patterns().verdict(sentence)


def _apply_patterns(sentences: Text, is_simplified: np.ndarray, reasons: np.ndarray) -> None:
    """Give a reason to each kept sentence that matches a pattern, doubles a noun, or has a Traditional leftover."""
    rows = _patterns().candidates(sentences, reasons, suspects())
    reasons[rows] = list(map(_pattern_verdict, sentences.take(rows).to_strings(), is_simplified[rows]))
    reasons[(reasons == KEPT) & has_doubled_noun(sentences)] = EXTRA_WORD


def judge(sentences: Text, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's index in REASONS, and the hash of its Chinese characters."""
    reasons, templates = np.empty((2, sentences.size), np.int64)
    _judge(sentences, places, reasons, templates)
    reasons[(reasons == KEPT) & has_traditional(sentences)] = MIXED_SCRIPT
    _apply_patterns(sentences, np.ones(sentences.size, np.bool_), reasons)
    return reasons, templates


def judge_as_written(sentences: Text, places: np.ndarray) -> tuple[Text, np.ndarray, np.ndarray]:
    """How sentences of either script read in the Simplified one, and what `judge` gives. None may mix the two."""
    readable, scripts = read_scripts(sentences)
    reasons, templates = np.empty((2, sentences.size), np.int64)
    # Both scripts must give one template, whatever a conversion made of 著 or 甚麼.
    _judge(sentences._replace(chars=comparable(sentences.chars)), places, reasons, templates)
    signs = forms().signs.take(sentences.chars, mode="clip")
    is_mixed = (_count_in_each(sentences, signs > 0) > 0) & (_count_in_each(sentences, signs < 0) > 0)
    reasons[(reasons == KEPT) & is_mixed] = MIXED_SCRIPT
    _apply_patterns(readable, scripts == SIMPLIFIED, reasons)
    return readable, reasons, templates


def _count_in_each(sentences: Text, is_counted: np.ndarray) -> np.ndarray:
    totals = np.append(0, is_counted.cumsum())
    return totals[sentences.ends] - totals[sentences.starts]


def is_chinese(sentences: Text) -> np.ndarray:
    """Whether each has Chinese characters, and no kana or other script with which they could be Japanese or Korean."""
    kinds = KINDS[np.minimum(sentences.chars, UNKNOWN)]
    han = _count_in_each(sentences, kinds == HAN)
    other_script = _count_in_each(sentences, kinds == OTHER_SCRIPT)
    return (han > 1) & (_HAN_PER_OTHER_SCRIPT * other_script <= han)
