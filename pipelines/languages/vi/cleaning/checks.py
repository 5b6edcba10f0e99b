"""The single checks on a Vietnamese sentence. `filters` puts them in order."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import ALL_LETTERS, HAS_ACCENT, SMALL
from gecforge.pipelines.languages.vi.analysis.letters import (
    LATIN,
    LETTER,
    LOWER,
    ORDINARY,
    TONED,
    WORD,
    among,
    kind,
    part,
)
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, FOREIGN, NUMBER, Lexicon
from gecforge.pipelines.languages.vi.cleaning.cues import ABBREVIATION, INTRODUCTION, cues_at, signals
from gecforge.pipelines.languages.vi.cleaning.sentences import DASHES, QUOTES
from gecforge.pipelines.languages.vi.cleaning.stops import CLOSERS, OPENERS, STOPS
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, absorb, lookup, mix
from gecforge.pipelines.text.unicode import codes

MOST_REPEATED = 0.9  # the share of a sentence's syllables that may stand in it more than once
_LONGEST_LABEL = 10  # tokens before the colon of "Ban tổ chức trận đấu tốt nhất: ..."
_LONGEST_DATE = 5  # tokens before the dash of "2 tháng 9 năm 1945 – ..."
_FEWEST_IN_NAME_LIST = 8
_WORDS_PER_SMALL_WORD = 4  # more than this, and the words are nearly all names and numbers
_PAUSES = tuple(codes(",;:"))
_COMMAS = tuple(codes(",;"))
_DOT = ord(".")
_OPEN = ord("(")
_CLOSE = ord(")")


class Sentence(NamedTuple):
    """One sentence and its tokens."""

    chars: np.ndarray
    batch: np.ndarray  # the characters that `starts` and `ends` point into
    starts: np.ndarray
    ends: np.ndarray
    lowered: np.ndarray
    shapes: np.ndarray
    ids: np.ndarray
    ways: np.ndarray


@helper
def count_special(chars: np.ndarray) -> tuple[int, int]:
    """How many characters have no place in a clean sentence, and how many of those are letters of another script."""
    special = other_script = 0
    for char in chars:
        bits = kind(char)
        if not bits & ORDINARY:
            special += 1
            other_script += (bits & (LETTER | LATIN)) == LETTER
    return special, other_script


@helper
def has_stop(chars: np.ndarray) -> bool:
    """Whether it ends with a stop, closing marks aside."""
    last = len(chars) - 1
    while last and among(chars[last], CLOSERS):
        last -= 1
    return among(chars[last], STOPS)


@helper
def opens_well(chars: np.ndarray) -> bool:
    """Whether it starts with a capital or a digit, opening marks aside."""
    first = 0
    while first < len(chars) - 1 and among(chars[first], OPENERS):
        first += 1
    return (kind(chars[first]) & (WORD | LOWER)) == WORD


@helper
def _mark(sentence: Sentence, at: int) -> int:
    """The first character of a token that is punctuation. 0 for a word, and outside the sentence."""
    if 0 <= at < len(sentence.ids) and sentence.ids[at] == BREAK:
        return int(sentence.batch[sentence.starts[at]])
    return 0


@helper
def has_broken_brackets(sentence: Sentence) -> bool:
    """Unpaired brackets, or the "( )" and ", ," that a lost template or formula leaves behind."""
    depth = previous = 0
    for at in range(len(sentence.ids)):
        mark = _mark(sentence, at)
        if mark:
            depth += int(mark == _OPEN) - int(mark == _CLOSE)
            is_empty = (previous == _OPEN or among(previous, _PAUSES)) and (mark == _CLOSE or among(mark, _PAUSES))
            if depth < 0 or is_empty:
                return True
        previous = mark
    return depth > 0


@helper
def _touches_next(sentence: Sentence, at: int) -> bool:
    return 0 <= at < len(sentence.ids) - 1 and sentence.starts[at + 1] == sentence.ends[at]


@helper
def _is_stray_dot(sentence: Sentence, at: int, cues: np.ndarray) -> bool:
    """Of a token of dots: "xong..", "xong,." and "xong. rồi" are slips."""
    length = sentence.ends[at] - sentence.starts[at]
    if length > 1:
        return length != len("...")
    before = _mark(sentence, at - 1)
    if among(before, _PAUSES) or among(before, STOPS):
        return True
    is_between_words = 0 < at < len(sentence.ids) - 1 and not _mark(sentence, at + 1)
    if not (is_between_words and sentence.shapes[at - 1] & SMALL):
        return False
    return not signals(cues, sentence.lowered[at - 1], ABBREVIATION)


@helper
def _is_stray_mark(sentence: Sentence, at: int, cues: np.ndarray) -> bool:
    mark = _mark(sentence, at)
    following = _mark(sentence, at + 1)
    if mark == _DOT:
        return _is_stray_dot(sentence, at, cues)
    if among(mark, _COMMAS):  # mến,em
        return _touches_next(sentence, at) and not following
    if among(mark, OPENERS):  # an empty quotation, or two apostrophes for a quotation mark
        return (mark == ord("“") and following == ord("”")) or (following == mark and _touches_next(sentence, at))
    if mark == ord("-"):  # two hyphens, or the dateline that joins a headline to its article: ... (NLĐ)- Chiều qua
        is_dateline = _mark(sentence, at - 1) == _CLOSE and _touches_next(sentence, at - 1)
        return is_dateline or sentence.ends[at] - sentence.starts[at] > 1
    return mark == ord("&") and _touches_next(sentence, at - 1) != _touches_next(sentence, at)  # a broken entity


@helper
def has_faulty_punctuation(sentence: Sentence, cues: np.ndarray) -> bool:
    """A stray mark, an unpaired quotation mark, or a space before some commas and stops only.

    Tokenised text has a space before every one, and passes.
    """
    quotes = spaced = unspaced = 0
    for at in range(len(sentence.ids)):
        mark = _mark(sentence, at)
        if not mark:
            continue
        if _is_stray_mark(sentence, at, cues):
            return True
        quotes += among(mark, QUOTES)
        is_single = sentence.ends[at] - sentence.starts[at] == 1
        if is_single and (mark == _DOT or among(mark, _COMMAS)):
            unspaced += _touches_next(sentence, at - 1)
            spaced += not _touches_next(sentence, at - 1)
    return quotes % 2 == 1 or (spaced > 0 and unspaced > 0)


@helper
def _opens_with_label(sentence: Sentence, cues: np.ndarray) -> bool:
    """As "Khí hậu: nóng ẩm." and "1945 – Chiến tranh kết thúc." do."""
    for at in range(1, min(len(sentence.ids) - 1, _LONGEST_LABEL + 1)):
        mark = _mark(sentence, at)
        if mark == ord(":") and not among(_mark(sentence, at + 1), QUOTES):
            for before in range(at):
                if cues_at(cues, sentence.lowered, before) & INTRODUCTION:
                    return False
            return True
        is_date = sentence.ids[0] == NUMBER and sentence.ids[at - 1] == NUMBER and at <= _LONGEST_DATE
        if is_date and among(mark, DASHES) and sentence.ids[at + 1] != NUMBER:
            return True
    return False


@helper
def is_list_item(sentence: Sentence, cues: np.ndarray) -> bool:
    """A labelled entry, a name with a note in brackets, or a run of names and numbers."""
    words = small = small_outside = depth = 0
    for at in range(len(sentence.ids)):
        mark = _mark(sentence, at)
        depth += int(mark == _OPEN) - int(mark == _CLOSE)
        words += not mark
        if sentence.shapes[at] & SMALL:
            small += 1
            small_outside += not depth
    is_name_with_note = small_outside < min(small, 2)
    is_name_list = words >= _FEWEST_IN_NAME_LIST and words > _WORDS_PER_SMALL_WORD * (small + 1)
    return is_name_with_note or is_name_list or _opens_with_label(sentence, cues)


@helper
def is_repetitive(sentence: Sentence, words: int) -> bool:
    """Whether more than MOST_REPEATED of its `words` stand in it twice or more."""
    single = 0
    for at in range(len(sentence.ids)):
        if sentence.ids[at] != BREAK:
            times = 0
            for other in sentence.lowered:
                times += other == sentence.lowered[at]
            single += times == 1
            if words - single <= MOST_REPEATED * words:
                return False
    return True


@helper
def _has_wrong_accents(word: np.ndarray, syllables: np.ndarray) -> bool:
    """Of an accented word that is no syllable: it has misplaced marks (đaị) or two tones (sệcánh), unlike ôtô."""
    bare_hash = 1
    tones = 0
    for char in word:
        bare_hash = absorb(bare_hash, ord("d") if char == ord("đ") else part(char, 0))
        tones += (kind(char) & TONED) > 0
    return tones > 1 or lookup(syllables, mix(0, bare_hash)) != MISSING


@helper
def is_misspelled(sentence: Sentence, lexicon: Lexicon) -> bool:
    """Whether a word in lower case has wrong accents, or is an accented syllable that no listed word holds."""
    for at in range(len(sentence.ids)):
        if sentence.shapes[at] != SMALL | ALL_LETTERS | HAS_ACCENT:
            continue
        word_id = sentence.ids[at]
        if word_id == FOREIGN:
            if _has_wrong_accents(sentence.batch[sentence.starts[at] : sentence.ends[at]], lexicon.table):
                return True
        elif word_id >= FIRST_SYLLABLE and not lexicon.shares[word_id] and not lexicon.shares[lexicon.keys[word_id]]:
            return True
    return False
