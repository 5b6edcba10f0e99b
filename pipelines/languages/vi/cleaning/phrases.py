"""Decide whether a phrase from the lists of data/cleaning.toml is a fault where it stands."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, INNER_CAPITAL, SMALL
from gecforge.pipelines.languages.vi.analysis.lexicon import FOREIGN, NUMBER, Lexicon
from gecforge.pipelines.languages.vi.cleaning.checks import Sentence, id_at, makes_word, mark_at
from gecforge.pipelines.languages.vi.cleaning.cues import (
    EXTRA_WORD,
    LOST_NUMBER,
    LOST_WORDS,
    NAME,
    NO_CAPITAL,
    SET_PHRASE,
    phrase_end,
)
from gecforge.pipelines.text.compiled import helper

FAULTS = LOST_WORDS | LOST_NUMBER | EXTRA_WORD | NAME | NO_CAPITAL
_LONGEST_SET_PHRASE = 4  # tokens


@helper
def _is_in_set_phrase(sentence: Sentence, at: int, cues: np.ndarray) -> bool:
    """Whether a token or the next is part of a phrase such as "tiền của", in which it is no word of grammar."""
    for start in range(max(at + 1 - _LONGEST_SET_PHRASE, 0), at + 2):
        if phrase_end(cues, sentence.lowered, start, SET_PHRASE) > at:
            return True
    return False


@helper
def _lacks_capital(sentence: Sentence, start: int, end: int, lexicon: Lexicon) -> bool:
    """Of the tokens that spell a name. In "tập trung quốc phòng" they belong to other words."""
    has_small_word = False
    for at in range(start, end):
        has_small_word |= (sentence.shapes[at] & SMALL) > 0
    if not has_small_word:
        return False
    ends_word = sentence.shapes[start] & SMALL and makes_word(lexicon, id_at(sentence, start - 1), sentence.ids[start])
    starts_word = sentence.shapes[end - 1] & SMALL and makes_word(lexicon, sentence.ids[end - 1], id_at(sentence, end))
    return not (ends_word or starts_word)


@helper
def _has_needless_capital(sentence: Sentence, at: int) -> bool:
    """Whether a word has a capital, though it follows a small word or a comma and starts no name."""
    if at == 0 or sentence.shapes[at] & (CAPITAL | INNER_CAPITAL) != CAPITAL or id_at(sentence, at + 1) < FOREIGN:
        return False
    is_inside = sentence.shapes[at - 1] & SMALL or mark_at(sentence, at - 1) == ord(",")
    return bool(is_inside and sentence.shapes[at + 1] & SMALL)


@helper
def faults_at(sentence: Sentence, at: int, found: int, cues: np.ndarray, lexicon: Lexicon) -> int:
    """Which of the FAULTS that were `found` at a token hold there."""
    faults = 0
    if found & NO_CAPITAL and _has_needless_capital(sentence, at):
        faults |= NO_CAPITAL
    if found & NAME and _lacks_capital(sentence, at, phrase_end(cues, sentence.lowered, at, NAME), lexicon):
        faults |= NAME
    if found & LOST_NUMBER:
        # With a capital it is an acronym, as in "tăng HA". Before a number it names a place, as in "đến km 34".
        is_unit = not sentence.shapes[at + 1] & CAPITAL and id_at(sentence, at + 2) != NUMBER
        faults |= LOST_NUMBER * is_unit
    if found & (LOST_WORDS | EXTRA_WORD) and not _is_in_set_phrase(sentence, at, cues):
        is_in_name = at > 0 and sentence.shapes[at] & CAPITAL  # tỉnh Xiêng Khoảng.
        faults |= 0 if is_in_name else found & (LOST_WORDS | EXTRA_WORD)
    return faults
