"""A batch of sentences as the rules see it, and the guards that every rule passes."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.zh.analysis.characters import CLOSER, HAN, OPENER, QUOTE, codes, kind
from gecforge.pipelines.languages.zh.analysis.lexicon import ids_of
from gecforge.pipelines.languages.zh.analysis.words import Words, cut, pair_key, pair_keys
from gecforge.pipelines.languages.zh.rules.patterns import FIRST_LISTED, NAME, SELDOM_ALONE, Patterns, patterns
from gecforge.pipelines.text.batch import Text, numbers
from gecforge.pipelines.text.changes import Changes, commit, draft, is_untouched
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, table_of

GUARDS = ("another-word", "fits-its-neighbours", "stands-alone", "protected")
ANOTHER_WORD, FITS, STANDS_ALONE, PROTECTED = range(4)
_TITLE, _LONGEST_TITLE, _LONGEST_TERM = codes("《")[0], 30, 8


class Sites(NamedTuple):
    words: Words
    kinds: np.ndarray
    is_protected: np.ndarray  # names, titles and quoted terms
    openings: np.ndarray  # scratch: the bits of the patterns that may match from each word on


@helper
def _is_character(words: Words, at: int) -> bool:
    return words.ids[at] <= 0xFFFF and kind(words.ids[at]) == HAN


@kernel
def _mark(known: Patterns, sites: Sites) -> None:
    words = sites.words
    for row in range(len(words.offsets) - 1):
        opened = 0
        for at in range(words.offsets[row], words.offsets[row + 1]):
            word = words.ids[at]
            sites.kinds[at] = known.kinds[word]
            sites.is_protected[at] |= known.natures[word] == NAME
            if known.natures[word] == SELDOM_ALONE:
                # A name that the lexicon lacks falls into single characters.
                for other in (at - 1, at + 1):
                    if _is_character(words, other):
                        sites.is_protected[at] = True
                        sites.is_protected[other] |= known.kinds[words.ids[other]] < FIRST_LISTED
            bits = kind(word) if word <= 0xFFFF else 0
            if word == _TITLE or bits == OPENER | QUOTE:
                opened = at
            elif opened and bits & CLOSER:
                longest = _LONGEST_TITLE if words.ids[opened] == _TITLE else _LONGEST_TERM
                if words.starts[at] - words.ends[opened] <= longest:
                    sites.is_protected[opened : at + 1] = True
                opened = 0


def sites_of(sentences: Text) -> Sites:
    words = cut(sentences)
    sites = Sites(
        words,
        np.empty(len(words.ids), np.int16),
        np.zeros(len(words.ids), np.bool_),
        np.empty(len(words.ids), np.int64),
    )
    _mark(patterns(), sites)
    return sites


def neighbours_of(dictionary: Dictionary) -> np.ndarray:
    """A table of the pairs of words that the corpus shows side by side."""
    left, right = (ids_of(Text.from_arrow(dictionary.neighbours[side])) for side in ("left", "right"))
    known = (left != MISSING) & (right != MISSING)
    return table_of(pair_keys(left[known], right[known]), np.abs(numbers(dictionary.neighbours["count"])[known]))


@helper
def is_seen(neighbours: np.ndarray, left: int, right: int) -> bool:
    return left != MISSING and right != MISSING and lookup(neighbours, pair_key(left, right)) != MISSING


@helper
def is_free(words: Words, changes: Changes, row: int, first: int, end: int) -> bool:
    """Whether no earlier change is in or beside these words. There it could make this one right."""
    return is_untouched(changes, row, words.ends[first - 1] - 1, words.starts[end] + 1)


@helper
def refuse(changes: Changes, guard: int) -> bool:
    changes.refusals[guard] += 1
    return False


@helper
def commit_trimmed(
    chars: np.ndarray, changes: Changes, row: int, start: int, end: int, length: int, rule: int, least: int
) -> None:
    """Accept the draft without what it shares with the text at either end, leaving `least` characters of both."""
    letters, skipped = draft(changes, row), 0
    while min(end - start, length - skipped) > least and chars[start] == letters[skipped]:
        start, skipped = start + 1, skipped + 1
    while min(end - start, length - skipped) > least and chars[end - 1] == letters[length - 1]:
        end, length = end - 1, length - 1
    for at in range(length - skipped):
        letters[at] = letters[skipped + at]
    commit(changes, row, start, end, length - skipped, rule)
