"""A Vietnamese sentence as the checks see it, and the checks on its shape. `filters` puts them all in order."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import SMALL
from gecforge.pipelines.languages.vi.analysis.letters import LATIN, LETTER, LOWER, ORDINARY, WORD, among, kind
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, NUMBER
from gecforge.pipelines.languages.vi.cleaning.cues import INTRODUCTION, cues_at
from gecforge.pipelines.languages.vi.cleaning.sentences import DASHES, QUOTES
from gecforge.pipelines.languages.vi.cleaning.stops import CLOSERS, OPENERS, STOPS
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.unicode import codes

MOST_REPEATED = 0.9  # the share of a sentence's syllables that may stand in it more than once
_LONGEST_LABEL = 10  # tokens before the colon of "Ban tổ chức trận đấu tốt nhất: ..."
_LONGEST_DATE = 5  # tokens before the dash of "2 tháng 9 năm 1945 – ..."
_FEWEST_IN_NAME_LIST = 8
_WORDS_PER_SMALL_WORD = 4  # more than this, and the words are nearly all names and numbers
PAUSES = tuple(codes(",;:"))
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
def mark_at(sentence: Sentence, at: int) -> int:
    """The first character of a token that is punctuation. 0 for a word, and outside the sentence."""
    if 0 <= at < len(sentence.ids) and sentence.ids[at] == BREAK:
        return int(sentence.batch[sentence.starts[at]])
    return 0


@helper
def id_at(sentence: Sentence, at: int) -> int:
    """The id of a token. It is BREAK outside the sentence."""
    return int(sentence.ids[at]) if 0 <= at < len(sentence.ids) else BREAK


@helper
def length_at(sentence: Sentence, at: int) -> int:
    """The number of characters in a token."""
    return sentence.ends[at] - sentence.starts[at]


@helper
def touches_next(sentence: Sentence, at: int) -> bool:
    """Whether another token follows this one without a space."""
    return 0 <= at < len(sentence.ids) - 1 and sentence.starts[at + 1] == sentence.ends[at]


@helper
def has_broken_brackets(sentence: Sentence) -> bool:
    """Unpaired brackets, or the "( )" and ", ," that a lost template or formula leaves behind."""
    depth = previous = 0
    for at in range(len(sentence.ids)):
        mark = mark_at(sentence, at)
        if mark:
            depth += int(mark == _OPEN) - int(mark == _CLOSE)
            is_empty = (previous == _OPEN or among(previous, PAUSES)) and (mark == _CLOSE or among(mark, PAUSES))
            if depth < 0 or is_empty:
                return True
        previous = mark
    return depth > 0


@helper
def _opens_with_label(sentence: Sentence, cues: np.ndarray) -> bool:
    """Tell whether it opens as "Khí hậu: nóng ẩm." and "1945 – Chiến tranh kết thúc." do."""
    for at in range(1, min(len(sentence.ids) - 1, _LONGEST_LABEL + 1)):
        mark = mark_at(sentence, at)
        is_time_or_ratio = sentence.ids[at + 1] == NUMBER and touches_next(sentence, at)
        if mark == ord(":") and not is_time_or_ratio and not among(mark_at(sentence, at + 1), QUOTES):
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
        mark = mark_at(sentence, at)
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
