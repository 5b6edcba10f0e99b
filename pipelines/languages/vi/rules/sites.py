"""A batch of sentences as the error rules see it, and which of its syllables they may change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import (
    CAPITAL,
    DECOMPOSED,
    HAS_ACCENT,
    INNER_CAPITAL,
    SMALL,
    Forms,
    chained,
    forms_of,
    tokens_of,
)
from gecforge.pipelines.languages.vi.analysis.language_check import NO_FAULT, language_fault
from gecforge.pipelines.languages.vi.analysis.letters import WORD, among, codes, kind, lower, part, upper
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    BREAK,
    FIRST_SYLLABLE,
    FOREIGN,
    IS_WORD,
    NUMBER,
    Lexicon,
    identify,
    lexicon,
    listed,
)
from gecforge.pipelines.languages.vi.analysis.tagger import Tagging, untagged
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.changes import Changes, commit, draft, is_untouched
from gecforge.pipelines.text.compiled import helper, kernel, view
from gecforge.pipelines.text.hashing import chance

LONGEST_QUOTED_FORM = 6  # tokens; anything longer is speech, and may hold errors
LONGEST_PHRASE = 3  # tokens, in the lists of function words
TRIES = 4  # sites that a rule draws before it gives up
_QUOTES = tuple(codes("\"“”‘’'«»`"))
_GLUE = tuple(codes("-_/\\@#<>=&*|~+{}[]"))
_STOPS = tuple(codes(".!?…:"))


class Sites(NamedTuple):
    """Past `tokens`, each array has one item for each token."""

    tokens: Tokens
    forms: Forms
    ids: np.ndarray
    ways: np.ndarray
    keys: np.ndarray
    is_editable: np.ndarray
    tagging: Tagging
    weights: np.ndarray  # scratch: how likely each token is to be drawn


def _keys(forms: Forms, ids: np.ndarray) -> np.ndarray:
    return np.where(ids >= FIRST_SYLLABLE, lexicon().keys[ids], forms.lowered)


def token_keys(tokens: Text) -> np.ndarray:
    """A number for each token, equal for its accepted spellings in either case."""
    forms = forms_of(tokens)
    return _keys(forms, identify(forms)[0])


def keys_of(phrases: Sequence[str]) -> np.ndarray:
    """What `phrase` gives for these phrases where they stand in `Sites.keys`."""
    tokens = tokens_of(phrases)
    return chained(token_keys(tokens.spans), tokens.offsets)


@helper
def first_char(tokens: Text, at: int) -> int:
    return tokens.chars[tokens.starts[at]]


@helper
def _is_glued(tokens: Text, at: int, other: int) -> bool:
    touches = tokens.ends[min(at, other)] == tokens.starts[max(at, other)]
    return touches and (among(first_char(tokens, other), _GLUE) or kind(first_char(tokens, other)) & WORD > 0)


@helper
def _is_editable(sites: Sites, words: Lexicon, at: int, start: int, end: int, opens: bool) -> bool:
    ids, shapes = sites.ids, sites.forms.shapes
    if ids[at] < FIRST_SYLLABLE or shapes[at] & INNER_CAPITAL:
        return False
    if at > start and ids[at - 1] == NUMBER and words.is_unit[ids[at]]:
        return False
    for other in range(max(at - 1, start), min(at + 2, end)):
        in_foreign_phrase = ids[other] == FOREIGN and shapes[other] & SMALL and not shapes[at] & HAS_ACCENT
        if in_foreign_phrase or _is_glued(sites.tokens.spans, at, other):
            return False
    if not shapes[at] & CAPITAL:
        return True
    # The capital that opens a sentence may hide a name, unless the word is known to be another.
    if not opens or at + 1 == end or shapes[at + 1] & CAPITAL:
        return False
    return words.is_function_word[ids[at]] or listed(words, ids[at], ids[at + 1]) & IS_WORD > 0


@kernel
def _protect(sites: Sites, words: Lexicon) -> None:
    spans, offsets = sites.tokens
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        if language_fault(sites.forms.shapes[start:end], sites.ids[start:end], sites.ways[start:end]) != NO_FAULT:
            continue
        opens, quote = True, -1
        for at in range(start, end):
            sites.is_editable[at] = _is_editable(sites, words, at, start, end, opens)
            opens = sites.ids[at] == BREAK and (opens or among(first_char(spans, at), _STOPS))
            if sites.ids[at] == BREAK and among(first_char(spans, at), _QUOTES):
                if quote >= 0 and at - quote - 1 <= LONGEST_QUOTED_FORM:
                    sites.is_editable[quote:at] = False
                quote = at if quote < 0 else -1


def sites_of(sentences: Text) -> Sites:
    tokens = tokenize(sentences)
    forms = forms_of(tokens.spans)
    ids, ways = identify(forms)
    is_editable, weights = np.zeros(len(ids), np.bool_), np.empty(len(ids), np.float32)
    sites = Sites(tokens, forms, ids, ways, _keys(forms, ids), is_editable, untagged(tokens), weights)
    _protect(sites, lexicon())
    return sites


@helper
def bounds(sites: Sites, row: int) -> tuple[int, int]:
    return np.int64(sites.tokens.offsets[row]), np.int64(sites.tokens.offsets[row + 1])  # type: ignore[return-value]


@helper
def id_at(sites: Sites, row: int, at: int) -> int:
    start, end = bounds(sites, row)
    return sites.ids[at] if start <= at < end else BREAK


@helper
def is_free(sites: Sites, changes: Changes, row: int, first: int, last: int) -> bool:
    """Whether tokens `first` to `last` may change. Their neighbours, which the guards rely on, must be untouched."""
    start, end = bounds(sites, row)
    spans = sites.tokens.spans
    if last >= end:
        return False
    for at in range(first, last + 1):
        if not sites.is_editable[at] or (at > first and spans.starts[at] != spans.ends[at - 1] + 1):
            return False
    return is_untouched(changes, row, spans.starts[max(first - 1, start)], spans.ends[min(last + 1, end - 1)])


@helper
def draw(weights: np.ndarray, start: int, end: int, key: int, salt: int) -> int:
    """An index from `start` to `end`, in proportion to its weight. -1 if every weight is 0."""
    total = 0.0
    for at in range(start, end):
        total += weights[at]
    left, drawn = chance(key, salt) * total, -1
    for at in range(start, end):
        if weights[at] > 0:
            left, drawn = left - weights[at], at
            if left < 0:
                break
    return drawn


@helper
def write(letters: np.ndarray, length: int, chars: np.ndarray, capital: bool) -> int:
    """Add a word to a draft, in the case asked for."""
    for at in range(len(chars)):
        letters[length + at] = upper(lower(chars[at])) if capital and at == 0 else lower(chars[at])
    return length + len(chars)


@helper
def typed_alike(sites: Sites, row: int, letters: np.ndarray, length: int) -> int:
    """Decompose a draft's letters if the sentence's are, so that the form of an error does not give it away."""
    start, end = bounds(sites, row)
    shapes = extra = 0
    for at in range(start, end):
        shapes |= sites.forms.shapes[at]
    if not shapes & DECOMPOSED:
        return length
    for at in range(length):
        extra += (part(letters[at], 1) > 0) + (part(letters[at], 2) > 0)
    written = length + extra
    for at in range(length - 1, -1, -1):
        char = letters[at]
        for index in range(2, -1, -1):
            if part(char, index):
                written -= 1
                letters[written] = part(char, index)
    return length + extra


@view
def chars_of(text: Text, at: int) -> np.ndarray:
    return text.chars[text.starts[at] : text.ends[at]]


@helper
def has_capital(sites: Sites, at: int) -> bool:
    return sites.forms.shapes[at] & CAPITAL > 0


@helper
def replace(sites: Sites, changes: Changes, row: int, first: int, last: int, words: Text, word: int, rule: int) -> None:
    """Put one of `words` in place of tokens `first` to `last`."""
    letters, spans = draft(changes, row), sites.tokens.spans
    length = write(letters, 0, chars_of(words, word), has_capital(sites, first))
    commit(changes, row, spans.starts[first], spans.ends[last], typed_alike(sites, row, letters, length), rule)
