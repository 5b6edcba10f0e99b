"""Decide whether a doubled word, or a phrase from the lists of data/cleaning.toml, is a fault where it stands."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, INNER_CAPITAL, SMALL
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    FIRST_SYLLABLE,
    FOREIGN,
    NUMBER,
    Lexicon,
    is_in_entry,
    is_word,
)
from gecforge.pipelines.languages.vi.cleaning.checks import Sentence, id_at, mark_at
from gecforge.pipelines.languages.vi.cleaning.cues import (
    EXTRA_WORD,
    LOST_NUMBER,
    LOST_WORDS,
    MAY_DOUBLE,
    NAME,
    NO_CAPITAL,
    SET_PHRASE,
    phrase_end,
    signals,
)
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import mix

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
    """Judge the tokens that spell a name. In "tập trung quốc phòng" they belong to other words."""
    has_small_word = False
    for at in range(start, end):
        has_small_word |= (sentence.shapes[at] & SMALL) > 0
    if not has_small_word:
        return False
    ends_word = sentence.shapes[start] & SMALL and is_word(lexicon, id_at(sentence, start - 1), sentence.ids[start])
    starts_word = sentence.shapes[end - 1] & SMALL and is_word(lexicon, sentence.ids[end - 1], id_at(sentence, end))
    return not (ends_word or starts_word)


@helper
def _has_needless_capital(sentence: Sentence, at: int) -> bool:
    """Whether a word has a capital, though it follows a small word or a comma and starts no name."""
    if at == 0 or sentence.shapes[at] & (CAPITAL | INNER_CAPITAL) != CAPITAL or id_at(sentence, at + 1) < FOREIGN:
        return False
    is_inside = sentence.shapes[at - 1] & SMALL or mark_at(sentence, at - 1) == ord(",")
    return bool(is_inside and sentence.shapes[at + 1] & SMALL)


@helper
def _may_stand_twice(sentence: Sentence, at: int, cues: np.ndarray, lexicon: Lexicon) -> bool:
    """Whether a list explains why the next syllable is the same: "xa xa", "máy bay bay", "hành vi vi phạm"."""
    syllable = sentence.ids[at]
    is_name = at > 0 and sentence.shapes[at] & CAPITAL
    # The word list has "là là" and "không không", but a word of grammar is far more often typed twice.
    if not lexicon.is_function_word[syllable] and (is_name or is_in_entry(lexicon, syllable, syllable)):
        return True
    if signals(cues, sentence.lowered[at], MAY_DOUBLE) or _is_in_set_phrase(sentence, at, cues):
        return True
    ends_word = is_in_entry(lexicon, id_at(sentence, at - 1), syllable)
    return ends_word and is_in_entry(lexicon, syllable, id_at(sentence, at + 2))


@helper
def has_doubled_word(sentence: Sentence, cues: np.ndarray, lexicon: Lexicon) -> bool:
    """Whether one syllable or two are typed twice, and nothing explains it."""
    ids = sentence.ids
    for at in range(len(ids) - 1):
        if ids[at] < FIRST_SYLLABLE or ids[at + 1] < FIRST_SYLLABLE or not sentence.shapes[at + 1] & SMALL:
            continue
        if ids[at] == ids[at + 1]:
            if not _may_stand_twice(sentence, at, cues, lexicon):
                return True
        elif ids[at] == id_at(sentence, at + 2) and ids[at + 1] == id_at(sentence, at + 3):
            both = mix(sentence.lowered[at], sentence.lowered[at + 1])
            if sentence.shapes[at + 2] & SMALL and not signals(cues, both, MAY_DOUBLE):
                return True
    return False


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
