"""Decide whether a stop ends a Vietnamese sentence."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, HAS_ACCENT, INNER_CAPITAL, SMALL, form
from gecforge.pipelines.languages.vi.analysis.letters import DIGIT, LETTER, UPPER, WORD, among, kind
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, Lexicon, id_of, is_word
from gecforge.pipelines.languages.vi.cleaning.cues import ABBREVIATION, LETTERED, OPENER, SURNAME, TITLE, signals
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, lookup
from gecforge.pipelines.text.unicode import SPACE, codes

# What a stop does.
GOES_ON = 0
ENDS = 1
UNCLEAR = 2

STOPS = tuple(codes(".!?…"))
CLOSERS = tuple(codes("\"'”’»)"))
OPENERS = tuple(codes("\"'“‘«("))
BULLETS = tuple(codes("-–—+*•·▪■●►> "))
_DISTRICTS = tuple(codes("PQHXT"))  # phường, quận, huyện, xã, tỉnh


class Knowledge(NamedTuple):
    """What stops are judged by."""

    cues: np.ndarray
    lexicon: Lexicon
    reads_context: bool  # False in format 1, which judged a stop after a capital by its form alone


class _Word(NamedTuple):
    """A word of a line. Where there is none, it is empty and has no case."""

    start: int
    end: int
    lowered: int
    shape: int


@helper
def _word_from(line: np.ndarray, start: int) -> _Word:
    end = start
    while end < len(line) and kind(line[end]) & LETTER:
        end += 1
    _, lowered, shape = form(line, start, end)
    return _Word(start, end, lowered, shape)


@helper
def _word_until(line: np.ndarray, end: int) -> _Word:
    start = end
    while start > 0 and kind(line[start - 1]) & WORD:
        start -= 1
    _, lowered, shape = form(line, start, end)
    return _Word(start, end, lowered, shape)


@helper
def _after_initial(line: np.ndarray, initial: _Word, first: _Word, second: _Word, known: Knowledge) -> int:
    """A stop between a single capital and the words `first` and `second`."""
    is_another_initial = first.end - first.start == 1 and first.end < len(line) and line[first.end] == ord(".")
    if is_another_initial:
        return GOES_ON
    is_district = among(line[initial.start], _DISTRICTS) and not second.shape & SMALL
    if initial.start > 0 and signals(known.cues, _word_until(line, initial.start - 1).lowered, LETTERED):
        return UNCLEAR if is_district else ENDS  # vitamin C. Trẻ em
    first_id = id_of(known.lexicon, first.lowered)
    if first_id < FIRST_SYLLABLE or is_district:
        return GOES_ON  # ông J. Smith, Q. Tân Bình
    if second.shape & SMALL and is_word(known.lexicon, first_id, id_of(known.lexicon, second.lowered)):
        return ENDS  # chị H. Bác sĩ: the capital belongs to a common word
    return UNCLEAR  # ông T. Hùng nói


@helper
def _after_acronym(line: np.ndarray, acronym: _Word, first: _Word, cues: np.ndarray) -> int:
    """A stop between an acronym and a name. The acronym may be a title that no list has."""
    mark_before = line[acronym.start - 2] if acronym.start >= 2 and line[acronym.start - 1] == SPACE else 0
    if acronym.start == 0 or among(mark_before, STOPS):
        return GOES_ON  # it opens its sentence
    return UNCLEAR if mark_before == ord(",") or signals(cues, first.lowered, SURNAME) else ENDS


@helper
def _after_word(line: np.ndarray, previous: _Word, first: _Word, known: Knowledge) -> int:
    """A lone full stop between a word and a capital or a digit. ENDS unless the word may be cut short."""
    is_spaced = line[previous.end + 1] == SPACE
    is_degrees = previous.start > 0 and line[previous.start - 1] == ord("°")
    is_initial = previous.end - previous.start == 1 and (previous.shape & CAPITAL) > 0 and not is_degrees
    is_name = first.end + 1 < len(line) and (kind(line[first.end + 1]) & UPPER) > 0
    abbreviations = ABBREVIATION | TITLE if known.reads_context and previous.shape & CAPITAL else ABBREVIATION
    if is_initial or signals(known.cues, previous.lowered, abbreviations):
        if is_spaced and signals(known.cues, first.lowered, OPENER) and not is_name:
            return ENDS
        if is_initial and is_spaced and known.reads_context:
            return _after_initial(line, previous, first, _word_from(line, first.end + 1), known)
        return GOES_ON
    if known.reads_context and is_spaced and is_name and previous.shape & CAPITAL and previous.shape & INNER_CAPITAL:
        return _after_acronym(line, previous, first, known.cues)
    return ENDS


@helper
def judge_stop(line: np.ndarray, stop: int, after: int, known: Knowledge) -> int:
    """What the stops and closing marks in `line[stop:after]` do: GOES_ON, ENDS or UNCLEAR."""
    is_spaced = line[after] == SPACE
    start = after + is_spaced
    while start < len(line) - 1 and (among(line[start], OPENERS) or (is_spaced and among(line[start], BULLETS))):
        start += 1
    if start == len(line) or not kind(line[start]) & (UPPER | DIGIT if is_spaced else UPPER):
        return GOES_ON
    previous = _word_until(line, stop)
    first = _word_from(line, start)
    if line[stop] == ord(".") and after == stop + 1 and previous.start < stop:
        verdict = _after_word(line, previous, first, known)
        if verdict != ENDS:
            return verdict
    if is_spaced:
        return ENDS
    # "tan.Mọi" is two sentences; "ASP.Net" and "Yahoo.Com" are not.
    syllables = known.lexicon.table
    if first.shape & INNER_CAPITAL or lookup(syllables, first.lowered) == MISSING:
        return GOES_ON
    follows_syllable = (previous.shape & SMALL) > 0 and lookup(syllables, previous.lowered) != MISSING
    return ENDS if first.shape & HAS_ACCENT or follows_syllable else GOES_ON
