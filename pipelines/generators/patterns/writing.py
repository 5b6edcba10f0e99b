"""Write a change as its writer would have typed it: with the spaces mended, and the sentence's capital in its place."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.compiled_patterns import wide
from gecforge.pipelines.generators.patterns.guards import Span
from gecforge.pipelines.generators.patterns.letters import SPACE, is_capital, is_in_word, lower, upper
from gecforge.pipelines.generators.patterns.matching import Sentence
from gecforge.pipelines.languages.notation import CAPITAL, LOWER, LOWER_LAST, REPLACE, REVERSE, SWAP, TWICE
from gecforge.pipelines.languages.protocol import FREE, Analysis
from gecforge.pipelines.text.batch import Text, copy_into
from gecforge.pipelines.text.compiled import helper


class Draft(NamedTuple):
    """The first `length` letters written are to stand in place of the characters from `start` up to `end`."""

    start: int
    end: int
    length: int


@helper
def _draft(start: int, end: int, length: int) -> Draft:
    return Draft(wide(start), wide(end), wide(length))


@helper
def _initial(tokens: Text, at: int) -> int:
    return tokens.chars[tokens.starts[at]]


@helper
def _has_opening_capital(analysis: Analysis, at: int) -> bool:
    """Whether a token has a capital only because a sentence starts with it."""
    return analysis.protection[at] == FREE and is_capital(_initial(analysis.tokens, at))


@helper
def _follows_space(tokens: Text, sentence: Sentence, at: int) -> bool:
    return sentence.start < at < sentence.end and tokens.starts[at] > tokens.ends[at - 1]


@helper
def _copy_case(tokens: Text, span: Span, letters: np.ndarray, start: int, end: int) -> None:
    """Give each word written the case of the token in its place: none, a capital, or all capitals."""
    token = span.first
    for at in range(start, end):
        token += letters[at] == SPACE
        model = min(token, span.end - 1)
        is_initial = at == start or letters[at - 1] == SPACE
        is_long = tokens.ends[model] - tokens.starts[model] > 1
        is_shouted = is_long and is_capital(tokens.chars[tokens.ends[model] - 1])
        if is_capital(_initial(tokens, model)) and (is_shouted or (is_initial and token == model)):
            letters[at] = upper(letters[at])


@helper
def _replace(
    tokens: Text, sentence: Sentence, span: Span, phrase: np.ndarray, is_exact: bool, letters: np.ndarray
) -> Draft:
    start = tokens.starts[span.first]
    replaces_word = is_in_word(_initial(tokens, span.first))
    is_spaced = _follows_space(tokens, sentence, span.first)
    offset = 0
    if replaces_word and is_spaced and not is_in_word(phrase[0]):
        start = tokens.ends[span.first - 1]  # Punctuation stands right after its word.
    elif not replaces_word and not is_spaced and is_in_word(phrase[0]) and span.first > sentence.start:
        letters[0] = SPACE
        offset = 1
    length = copy_into(phrase, letters, offset)
    if not is_exact:
        _copy_case(tokens, span, letters, offset, length)
    return _draft(start, tokens.ends[span.end - 1], length)


@helper
def _delete(analysis: Analysis, sentence: Sentence, span: Span, letters: np.ndarray) -> Draft:
    tokens = analysis.tokens
    start = tokens.starts[span.first]
    end = tokens.ends[span.end - 1]
    space_before = _follows_space(tokens, sentence, span.first)
    if not _follows_space(tokens, sentence, span.end):
        is_before_word = span.end < sentence.end and is_in_word(_initial(tokens, span.end))
        if space_before and not is_before_word:
            return _draft(tokens.ends[span.first - 1], end, 0)
        letters[0] = SPACE
        would_join_words = is_before_word and not space_before and span.first > sentence.start
        return _draft(start, end, would_join_words)
    if not space_before and span.first > sentence.start and not is_in_word(_initial(tokens, span.first)):
        return _draft(start, end, 0)
    following = tokens.chars[tokens.starts[span.end] : tokens.ends[span.end]]
    passes_capital = is_capital(_initial(tokens, span.first)) and analysis.protection[span.end] == FREE
    if passes_capital and upper(following[0]) != following[0] and len(following) <= len(letters):
        copy_into(following, letters, 0)
        letters[0] = upper(letters[0])
        return _draft(start, tokens.ends[span.end], len(following))
    return _draft(start, tokens.starts[span.end], 0)


@helper
def _insert(analysis: Analysis, sentence: Sentence, position: int, phrase: np.ndarray, letters: np.ndarray) -> Draft:
    tokens = analysis.tokens
    if position > sentence.start:
        previous_end = tokens.ends[position - 1]
        if not is_in_word(phrase[0]):
            return _draft(previous_end, previous_end, copy_into(phrase, letters, 0))
        is_before_word = position < sentence.end and is_in_word(_initial(tokens, position))
        if not is_before_word and not _follows_space(tokens, sentence, position):
            letters[0] = SPACE
            return _draft(previous_end, previous_end, copy_into(phrase, letters, 1))
    start = tokens.starts[position]
    following = tokens.chars[start : tokens.ends[position]]
    length = copy_into(phrase, letters, 0) + 1
    letters[length - 1] = SPACE
    takes_capital = _has_opening_capital(analysis, position) and length + len(following) <= len(letters)
    if takes_capital or (position == sentence.start and is_capital(following[0])):
        letters[0] = upper(letters[0])
    if not takes_capital:
        return _draft(start, start, length)
    copy_into(following, letters, length)
    letters[length] = lower(letters[length])
    return _draft(start, tokens.ends[position], length + len(following))


@helper
def _rearrange(analysis: Analysis, span: Span, action: int, is_spaced: bool, letters: np.ndarray) -> Draft:
    """Swap the span's two parts, or write it twice."""
    tokens = analysis.tokens
    start = tokens.starts[span.first]
    end = tokens.ends[span.end - 1]
    front = tokens.chars[start : end if action == TWICE else tokens.ends[span.turn - 1]]
    length = 0 if action == TWICE else copy_into(tokens.chars[tokens.starts[span.turn] : end], letters, 0)
    if is_spaced:
        letters[length] = SPACE
        length += 1
    copy_into(front, letters, length)
    if is_spaced and _has_opening_capital(analysis, span.first):
        letters[length] = lower(letters[length])
        letters[0] = upper(letters[0])
    return _draft(end if action == TWICE else start, end, length + len(front))


@helper
def _recase(tokens: Text, span: Span, action: int, letters: np.ndarray) -> Draft:
    start = tokens.starts[span.first]
    end = tokens.ends[span.end - 1]
    copy_into(tokens.chars[start:end], letters, 0)
    first = span.end - 1 if action == LOWER_LAST else span.first
    for token in range(first, span.first + 1 if action == CAPITAL else span.end):
        offset = tokens.starts[token] - start
        if action in (LOWER, LOWER_LAST):
            for at in range(offset, tokens.ends[token] - start):
                letters[at] = lower(letters[at])
        else:
            letters[offset] = upper(letters[offset])
    return _draft(start, end, end - start)


@helper
def write(
    analysis: Analysis,
    sentence: Sentence,
    span: Span,
    action: int,
    phrase: np.ndarray,
    is_exact: bool,
    is_spaced: bool,
    letters: np.ndarray,
) -> Draft:
    """Write what an action makes of a span. The caller has seen to it that `letters` has room, and for a space."""
    tokens = analysis.tokens
    if action in (SWAP, REVERSE, TWICE):
        return _rearrange(analysis, span, action, is_spaced, letters)
    if action != REPLACE:
        return _recase(tokens, span, action, letters)
    if not is_spaced:
        start = tokens.starts[span.first] if span.first < sentence.end else tokens.ends[span.first - 1]
        return _draft(
            start, tokens.ends[span.end - 1] if span.first < span.end else start, copy_into(phrase, letters, 0)
        )
    if span.first == span.end:
        return _insert(analysis, sentence, span.first, phrase, letters)
    if not len(phrase):
        return _delete(analysis, sentence, span, letters)
    return _replace(tokens, sentence, span, phrase, is_exact, letters)


@helper
def _parts_word(chars: np.ndarray, position: int) -> bool:
    return 0 < position < len(chars) and is_in_word(chars[position - 1]) and is_in_word(chars[position])


@helper
def is_unchanged(chars: np.ndarray, draft: Draft, letters: np.ndarray) -> bool:
    """Whether a draft says what the text already does."""
    if draft.length != draft.end - draft.start:
        return False
    for at in range(draft.length):
        if letters[at] != chars[draft.start + at]:
            return False
    return True


@helper
def trimmed(chars: np.ndarray, draft: Draft, letters: np.ndarray, may_leave_gap: bool) -> Draft:
    """A draft without the tokens that it shares with the text at either end."""
    old = chars[draft.start : draft.end]
    new = letters[: draft.length]
    shortest = min(len(old), len(new))
    head = 0
    while head < shortest and old[head] == new[head]:
        head += 1
    while _parts_word(old, head) or _parts_word(new, head):
        head -= 1
    tail = 0
    while head + tail < shortest and old[len(old) - 1 - tail] == new[len(new) - 1 - tail]:
        tail += 1
    while _parts_word(old, len(old) - tail) or _parts_word(new, len(new) - tail):
        tail -= 1
    if head + tail == shortest and not may_leave_gap:
        return draft
    length = copy_into(new[head : len(new) - tail], letters, 0)
    return _draft(draft.start + head, draft.end - tail, length)
