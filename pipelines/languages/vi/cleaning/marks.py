"""Find punctuation that is wrong in any sentence: a stray or doubled mark, or a space on the wrong side of one."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import ALL_LETTERS, HAS_ACCENT, SMALL
from gecforge.pipelines.languages.vi.analysis.letters import among
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, FOREIGN, NUMBER
from gecforge.pipelines.languages.vi.cleaning.checks import PAUSES, Sentence, id_at, length_at, mark_at, touches_next
from gecforge.pipelines.languages.vi.cleaning.cues import ABBREVIATION, signals
from gecforge.pipelines.languages.vi.cleaning.sentences import QUOTES
from gecforge.pipelines.languages.vi.cleaning.stops import OPENERS, STOPS
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.unicode import codes

_CLAUSE_ENDS = tuple(codes(",;:.?!"))
_OPENING = tuple(codes("(“"))
_CLOSING = tuple(codes(")”"))
_ROMAN_DIGITS = tuple(codes("IVX"))
_DOT, _COLON, _HYPHEN, _OPEN, _CLOSE, _PLAIN_QUOTE = codes('.:-()"')


@helper
def _ends_clause(sentence: Sentence, at: int) -> bool:
    """Whether a token is one pause or stop. An ellipsis is not, since writers space it in every way."""
    return among(mark_at(sentence, at), _CLAUSE_ENDS) and length_at(sentence, at) == 1


@helper
def _is_stray_dot(sentence: Sentence, at: int, cues: np.ndarray) -> bool:
    """Judge a token of dots: "xong..", "xong,.", "xong. rồi" and "Huế. rồi" are slips."""
    # The first dot of "vitamin A..." is in the token before, as an initial's would be.
    dots = length_at(sentence, at) + (at > 0 and sentence.batch[sentence.starts[at] - 1] == _DOT)
    if dots > 1:
        return dots != len("...")
    before = mark_at(sentence, at - 1)
    if among(before, PAUSES) or among(before, STOPS):
        return True
    if at == 0 or id_at(sentence, at + 1) == BREAK:
        return False
    is_short = length_at(sentence, at - 1) == len("Co") and not sentence.shapes[at - 1] & HAS_ACCENT
    may_be_cut_short = is_short or sentence.ids[at - 1] == FOREIGN  # Apple Inc. đã
    is_inside = sentence.shapes[at - 1] & SMALL or (sentence.shapes[at + 1] & SMALL and not may_be_cut_short)
    return is_inside and not signals(cues, sentence.lowered[at - 1], ABBREVIATION)


@helper
def _is_stray_mark(sentence: Sentence, at: int, cues: np.ndarray) -> bool:
    mark = mark_at(sentence, at)
    before = mark_at(sentence, at - 1)
    following = mark_at(sentence, at + 1)
    if mark == _DOT:
        return _is_stray_dot(sentence, at, cues)
    if among(mark, _CLAUSE_ENDS):  # sao?? and sao,?
        return mark == before or among(before, PAUSES)
    if among(mark, OPENERS):  # an empty quotation, or two apostrophes for a quotation mark
        return (mark == ord("“") and following == ord("”")) or (following == mark and touches_next(sentence, at))
    if mark == _HYPHEN:  # two hyphens, or the dateline that joins a headline to its article: ... (NLĐ)- Chiều qua
        is_dateline = before == _CLOSE and touches_next(sentence, at - 1)
        return is_dateline or length_at(sentence, at) > 1
    return mark == ord("&") and touches_next(sentence, at - 1) != touches_next(sentence, at)  # a broken entity


@helper
def _is_part_of_term(sentence: Sentence, at: int) -> bool:
    """Whether an opening bracket belongs to the word before it: file(s), f(x), sắt(III), Ca(OH)2."""
    if mark_at(sentence, at) != _OPEN or mark_at(sentence, at + 2) != _CLOSE:
        return False
    is_roman = True
    for char in sentence.batch[sentence.starts[at + 1] : sentence.ends[at + 1]]:
        is_roman &= among(char, _ROMAN_DIGITS)
    is_letter = length_at(sentence, at + 1) == 1 and sentence.ids[at + 1] != NUMBER
    return is_roman or is_letter or (touches_next(sentence, at + 2) and id_at(sentence, at + 3) == NUMBER)


@helper
def _is_badly_spaced(sentence: Sentence, at: int) -> bool:
    """Whether a mark has a space on the side where it holds to a word, or lacks the one on its other side."""
    mark = mark_at(sentence, at)
    touches_before = touches_next(sentence, at - 1)
    touches_after = touches_next(sentence, at)
    before = id_at(sentence, at - 1)
    after = id_at(sentence, at + 1)
    if _ends_clause(sentence, at):
        if mark == _COLON and before == NUMBER and after == NUMBER:  # a time or a ratio
            return False
        return not touches_before or (touches_after and after != BREAK and mark != _DOT)
    if among(mark, _OPENING):
        lacks_space = touches_before and (before != BREAK or _ends_clause(sentence, at - 1))
        return not touches_after or (lacks_space and not _is_part_of_term(sentence, at))
    if among(mark, _CLOSING):
        return not touches_before or (touches_after and after > NUMBER)
    if mark == _PLAIN_QUOTE:  # It may open or close, so it must hold to exactly one side.
        opens = touches_after and not _ends_clause(sentence, at + 1)
        return (touches_before and touches_after and after != BREAK and before != BREAK) or not (
            touches_before or opens
        )
    return False


@helper
def _runs_into_word(sentence: Sentence, at: int) -> bool:
    """Whether a number lacks the space before a syllable, as in 500tỷ. Symbols, as in 5kg, may do without it."""
    if not touches_next(sentence, at) or sentence.ids[at + 1] < FIRST_SYLLABLE:
        return False
    return sentence.shapes[at + 1] == SMALL | ALL_LETTERS | HAS_ACCENT


@helper
def has_faulty_punctuation(sentence: Sentence, cues: np.ndarray) -> bool:
    """Whether it has a stray mark, an unpaired quotation mark, or a space too many or too few."""
    quotes = 0
    for at in range(len(sentence.ids)):
        if sentence.ids[at] == BREAK:
            if _is_stray_mark(sentence, at, cues) or _is_badly_spaced(sentence, at):
                return True
            quotes += among(mark_at(sentence, at), QUOTES)
        elif sentence.ids[at] == NUMBER and _runs_into_word(sentence, at):
            return True
    return quotes % 2 == 1
