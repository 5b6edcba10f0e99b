"""Keep a sentence, or say why not. Also find its template: what is left without names and numbers."""

from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.fault_patterns import FaultPatterns
from gecforge.pipelines.languages.lines import AFTER_OPEN_LINE, WHOLE_LINE
from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, SMALL, Forms, forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, Lexicon, identify, lexicon
from gecforge.pipelines.languages.vi.analysis.recognition import NO_FAULT, WITHOUT_ACCENTS, language_fault
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.cleaning.checks import (
    Sentence,
    count_special,
    has_broken_brackets,
    has_stop,
    is_list_item,
    is_repetitive,
    opens_well,
)
from gecforge.pipelines.languages.vi.cleaning.cues import (
    BYLINE,
    CITATION,
    EXTRA_WORD,
    LOST_NUMBER,
    LOST_WORDS,
    NAME,
    NO_CAPITAL,
    cue_table,
    cues_at,
)
from gecforge.pipelines.languages.vi.cleaning.marks import has_faulty_punctuation
from gecforge.pipelines.languages.vi.cleaning.phrases import FAULTS, faults_at, has_doubled_word
from gecforge.pipelines.languages.vi.cleaning.sentences import HEADING_LINE, HOLDS_UNCLEAR_STOP
from gecforge.pipelines.languages.vi.cleaning.typos import SlipIndex, is_misspelled, slip_index
from gecforge.pipelines.languages.vi.cleaning.wrong_accents import NearWords, has_wrong_accent, near_words
from gecforge.pipelines.languages.vi.resources import data
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import mix


class Reason(IntEnum):
    """Why a sentence is dropped. A manifest counts each under its name in REASONS."""

    KEPT = 0  # as in protocol.py
    HEADING = auto()
    REFERENCE = auto()
    BYLINE = auto()
    FOREIGN = auto()
    NO_ACCENTS = auto()
    SPECIAL_CHARACTER = auto()
    FRAGMENT = auto()
    TOO_LONG = auto()
    REPEATED_SYLLABLES = auto()
    MISSPELLED = auto()
    LOST_WORDS = auto()
    UNCLEAR_BOUNDARY = auto()
    LIST_ITEM = auto()
    PUNCTUATION = auto()
    EXTRA_WORD = auto()
    CAPITAL = auto()


REASONS = tuple(reason.name.lower().replace("_", "-") for reason in Reason)

# Lengths in words: syllables, numbers and foreign words.
FEWEST_WORDS = 3
LONGEST_SHORT = 40  # a longer sentence is also dropped on weaker signs
LONGEST_HEADING = 16  # a longer line without a stop is counted as a fragment
LONGEST_BYLINE = 6  # a name of three syllables, or two such


class _Tokenised(NamedTuple):
    sentences: Text
    places: np.ndarray
    tokens: Tokens
    forms: Forms
    ids: np.ndarray
    ways: np.ndarray
    longest: int  # the most words in a sentence that is kept


class _Survey(NamedTuple):
    """What one pass over a sentence's tokens finds."""

    words: int
    small_words: int
    cues: int


@helper
def _sentence(batch: _Tokenised, index: int) -> Sentence:
    span = slice(batch.tokens.offsets[index], batch.tokens.offsets[index + 1])
    return Sentence(
        batch.sentences.chars[batch.sentences.starts[index] : batch.sentences.ends[index]],
        batch.sentences.chars,
        batch.tokens.spans.starts[span],
        batch.tokens.spans.ends[span],
        batch.forms.lowered[span],
        batch.forms.shapes[span],
        batch.ids[span],
        batch.ways[span],
    )


@helper
def _survey(sentence: Sentence, cues: np.ndarray, known: Lexicon) -> _Survey:
    words = small_words = found = 0
    for at in range(len(sentence.ids)):
        words += sentence.ids[at] != BREAK
        small_words += (sentence.shapes[at] & SMALL) > 0
        here = cues_at(cues, sentence.lowered, at)
        found |= here & ~FAULTS
        if here & FAULTS:
            found |= faults_at(sentence, at, here, cues, known)
    return _Survey(words, small_words, found)


@helper
def _why_not_prose(sentence: Sentence, survey: _Survey, cues: np.ndarray) -> int:
    """KEPT for running Vietnamese text, whole or not."""
    if survey.cues & CITATION:
        return Reason.REFERENCE
    if not survey.words:
        return Reason.FRAGMENT
    special, other_script = count_special(sentence.chars)
    if special:
        return Reason.FOREIGN if 2 * other_script > len(sentence.chars) else Reason.SPECIAL_CHARACTER
    is_name = not survey.small_words and 1 < survey.words <= LONGEST_BYLINE and (sentence.shapes[0] & CAPITAL) > 0
    if is_name or cues_at(cues, sentence.lowered, 0) & BYLINE:
        return Reason.BYLINE
    if survey.words < FEWEST_WORDS:
        return Reason.FRAGMENT
    if not survey.small_words:
        return Reason.HEADING
    fault = language_fault(sentence.shapes, sentence.ids, sentence.ways)
    if fault == NO_FAULT:
        return Reason.KEPT
    return Reason.NO_ACCENTS if fault == WITHOUT_ACCENTS else Reason.FOREIGN


@helper
def _why_not_whole(sentence: Sentence, survey: _Survey, place: int, longest: int) -> int:
    """KEPT for one whole sentence of a length that we take."""
    if not opens_well(sentence.chars):
        return Reason.FRAGMENT
    if not has_stop(sentence.chars):
        return Reason.HEADING if place & WHOLE_LINE and survey.words <= LONGEST_HEADING else Reason.FRAGMENT
    if has_broken_brackets(sentence):
        return Reason.FRAGMENT
    if survey.words > longest:
        return Reason.TOO_LONG
    if survey.cues & (LOST_WORDS | LOST_NUMBER):
        return Reason.LOST_WORDS
    return Reason.UNCLEAR_BOUNDARY if place & (AFTER_OPEN_LINE | HOLDS_UNCLEAR_STOP) else Reason.KEPT


@helper
def _verdict(sentence: Sentence, place: int, longest: int, cues: np.ndarray, known: Lexicon, slips: SlipIndex) -> int:
    if place & HEADING_LINE:
        return Reason.HEADING
    survey = _survey(sentence, cues, known)
    reason = _why_not_prose(sentence, survey, cues)
    if reason == Reason.KEPT:
        reason = _why_not_whole(sentence, survey, place, longest)
    if reason != Reason.KEPT:
        return reason
    if is_repetitive(sentence, survey.words):
        return Reason.REPEATED_SYLLABLES
    if is_misspelled(sentence, cues, known, slips):
        return Reason.MISSPELLED
    if is_list_item(sentence, cues):
        return Reason.LIST_ITEM
    if survey.cues & EXTRA_WORD or has_doubled_word(sentence, cues, known):
        return Reason.EXTRA_WORD
    if survey.cues & (NAME | NO_CAPITAL):
        return Reason.CAPITAL
    return Reason.PUNCTUATION if has_faulty_punctuation(sentence, cues) else Reason.KEPT


@helper
def _template(sentence: Sentence, known: Lexicon) -> int:
    template = 0
    for at in range(len(sentence.ids)):
        if sentence.ids[at] >= FIRST_SYLLABLE and sentence.shapes[at] & SMALL:
            template = mix(template, known.keys[sentence.ids[at]])
    return template


@kernel
def _judge(
    batch: _Tokenised, cues: np.ndarray, known: Lexicon, slips: SlipIndex, reasons: np.ndarray, templates: np.ndarray
) -> None:
    for index in range(len(reasons)):
        sentence = _sentence(batch, index)
        reasons[index] = _verdict(sentence, batch.places[index], batch.longest, cues, known, slips)
        templates[index] = _template(sentence, known) if reasons[index] == Reason.KEPT else 0


@kernel
def _judge_long(batch: _Tokenised, known: Lexicon, near: NearWords, reasons: np.ndarray, is_long: np.ndarray) -> None:
    for index in range(len(reasons)):
        sentence = _sentence(batch, index)
        words = 0
        for word_id in sentence.ids:
            words += word_id != BREAK
        is_long[index] = words > LONGEST_SHORT
        if is_long[index] and reasons[index] == Reason.KEPT and has_wrong_accent(sentence, known, near):
            reasons[index] = Reason.MISSPELLED


@cache
def _patterns() -> tuple[FaultPatterns, FaultPatterns]:
    """Return those for every sentence, and those for long ones."""
    lists = data("cleaning.toml")
    return FaultPatterns(lists, REASONS), FaultPatterns(lists["long"], REASONS)


def _pattern_verdicts(patterns: FaultPatterns, sentences: Text, reasons: np.ndarray) -> np.ndarray:
    """Fill in the reasons that the patterns give, and return them all."""
    rows = patterns.candidates(sentences, reasons)
    reasons[rows] = [patterns.verdict(text[0].lower() + text[1:]) for text in sentences.take(rows).to_strings()]
    return reasons


def judge(sentences: Text, places: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's `Reason`, and the hash of its lower-case syllables. `longest` counts words."""
    tokens = tokenize(sentences)
    forms = forms_of(tokens.spans)
    reasons = np.empty(sentences.size, np.uint8)
    templates = np.empty(sentences.size, np.int64)
    batch = _Tokenised(sentences, places, tokens, forms, *identify(forms), longest)
    _judge(batch, cue_table(), lexicon(), slip_index(), reasons, templates)
    for_all, for_long = _patterns()
    reasons = _pattern_verdicts(for_all, sentences, reasons)
    is_long = np.empty(sentences.size, np.bool_)
    _judge_long(batch, lexicon(), near_words(), reasons, is_long)
    long = np.flatnonzero(is_long)
    reasons[long] = _pattern_verdicts(for_long, sentences.take(long), reasons[long])
    return reasons, templates
