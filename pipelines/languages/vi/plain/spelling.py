"""Find the slips within one word: a lost space beside a number, and a stray capital."""

from collections.abc import Iterator

import numpy as np

from gecforge.pipelines.languages.plain_rules import Hit
from gecforge.pipelines.languages.vi.analysis.forms import ALL_LETTERS, HAS_ACCENT, INNER_CAPITAL, SMALL
from gecforge.pipelines.languages.vi.analysis.letters import VOWELS, bare
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FOREIGN, NUMBER, ids_of, lexicon
from gecforge.pipelines.languages.vi.plain.rule_file import FILE
from gecforge.pipelines.languages.vi.plain.words import Words
from gecforge.pipelines.text.batch import Text

_WORD_AND_NUMBER = FILE.compiled("([{capital}]?[{small}]{2,})([0-9]+)")
_ACCENT_AND_CAPITAL = HAS_ACCENT | INNER_CAPITAL
_YEAR_DIGITS = 4
_NEAR = 2  # tokens on either side


def _is_common(spelling: str) -> bool:
    """Tell whether it is a syllable that some listed word holds."""
    return bool(lexicon().shares[ids_of(Text.of([spelling]))].item())


def _hit(key: str, words: Words, first: int, end: int, replacement: str) -> Hit:
    span = words.span(first, end)
    return Hit(FILE.rules[key], *span, replacement, span)


def _touches_number(words: Words, at: int) -> bool:
    """Tell whether a token follows a digit without a space."""
    return words.gaps[at] == 0 and words.ids[at - 1] == NUMBER and words.typed(at - 1, at)[-1].isdigit()


def numbers_before_words(words: Words) -> Iterator[Hit]:
    """Part 500tỷ. A symbol may do without its space, as in 5kg, and has no accent."""
    is_word = words.is_syllable & (words.shapes & (SMALL | HAS_ACCENT | INNER_CAPITAL) == SMALL | HAS_ACCENT)
    for at in np.flatnonzero(is_word & (words.gaps[:-1] == 0)).tolist():
        may_be_letter = bare(words.plain(at))[0] in VOWELS  # In 1ực, the digit stands for an l.
        if _touches_number(words, at) and not may_be_letter:
            number = words.typed(at - 1, at)
            yield _hit("number-before-word", words, at - 1, at + 1, f"{number} {words.typed(at, at + 1)}")


def _counts_something(words: Words, at: int, digits: str) -> bool:
    """Tell the number at the end of a token from that of a footnote, which stands before a mark."""
    if len(digits) >= _YEAR_DIGITS:
        return True
    if words.id_after(at) == BREAK:  # as in ngày17/11
        return words.gaps[at + 1] == 0 and words.id_after(at + 1) == NUMBER and words.gaps[at + 2] == 0
    return bool(words.shapes[at + 1] & SMALL)


def words_before_numbers(words: Words) -> Iterator[Hit]:
    """Part năm1976. Within a sentence, a capital shows a name or a label, which may end in a number."""
    is_mixed = (words.ids == FOREIGN) & (words.shapes & (ALL_LETTERS | HAS_ACCENT) == HAS_ACCENT)
    for at in np.flatnonzero(is_mixed & ((words.shapes & SMALL > 0) | (words.gaps[:-1] < 0))).tolist():
        parts = _WORD_AND_NUMBER.fullmatch(words.typed(at, at + 1))
        if parts and _is_common(parts[1]) and _counts_something(words, at, parts[2]):
            opening = " " if _touches_number(words, at) else ""  # 5năm2002
            yield _hit("word-before-number", words, at, at + 1, f"{opening}{parts[1]} {parts[2]}")


def _is_among_capitals(words: Words, at: int) -> bool:
    """In "ĐồNG Ý VớI", it is the small letters that are stray."""
    sentence = words.sentence_around(at)
    near = words.shapes[max(at - _NEAR, sentence.start) : min(at + _NEAR + 1, sentence.stop)]
    return int(np.count_nonzero(near & _ACCENT_AND_CAPITAL == _ACCENT_AND_CAPITAL)) > 1


def stray_capitals(words: Words) -> Iterator[Hit]:
    """Mend VIệt and nhÀ. Without an accent, such a word may be a symbol or an acronym, as CaO is."""
    for at in np.flatnonzero(words.is_syllable & (words.shapes & _ACCENT_AND_CAPITAL == _ACCENT_AND_CAPITAL)).tolist():
        if _touches_number(words, at):  # 25độC
            continue
        typed = words.typed(at, at + 1)
        # With a capital at both ends, it is all in capitals, or a name that is written so on purpose.
        letters = bare(typed)  # without the combining accent that may end it
        if not (letters[0].isupper() and letters[-1].isupper()) and not _is_among_capitals(words, at):
            yield _hit("stray-capital", words, at, at + 1, typed[0] + typed[1:].lower())
