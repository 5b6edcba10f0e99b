"""Tell whether a change might leave correct Vietnamese, from the word list and the corpus's neighbours."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.bigrams import Bigrams, times_seen
from gecforge.pipelines.languages.protocol import ANOTHER_WORD, FITS_NEIGHBOURS, NO_EVIDENCE, SHARED_GUARDS, Dictionary
from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    BREAK,
    FIRST_SYLLABLE,
    FOREIGN,
    IS_WORD,
    REVERSIBLE,
    SOMETIMES_ALIKE,
    TONE_FIRST,
    TONE_LAST,
    VARIANTS,
    Lexicon,
    identify,
    ids_of,
    is_in_entry,
    is_word,
    lexicon,
    listed,
    pairs_with,
)
from gecforge.pipelines.languages.vi.rules.dictionary import estimated_counts
from gecforge.pipelines.text.batch import Text, to_numpy
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import pair, table_of

GUARDS = (*SHARED_GUARDS, "accepted-spelling", "repeatable")
ACCEPTED_SPELLING = GUARDS.index("accepted-spelling")
REPEATS = GUARDS.index("repeatable")
ALLOWED = -1  # the verdict when no guard refuses

_TYPO_RATE = 0.01  # a pair this much rarer than the one it replaces is the corpus's own typo
# A result that each neighbour allows is still a typo if the three together are this much less likely than what was
# meant. Without this, the guards refused a tenth of the typos in the `fit` half of VSEC.
_UNLIKELY = 0.04
_NAME_COUNT = 100  # a pair seen this often is a name that readers know, such as Hà Nội
_PHRASE_COUNT = 8  # a pair seen this often is a phrase
_INFORMED = 1_000_000  # in fewer syllables than this, a pair's absence says nothing
_RARE = 2e-5  # a syllable with a smaller share of the text seldom stands alone

# How firmly two syllables hold together.
_LOOSE = 0
_PHRASE = 1
_WORD = 2


class Usage(NamedTuple):
    """How syllables are used, by the word list and by the corpus if there is one."""

    words: Lexicon
    bigrams: Bigrams  # Their units are the keys of syllables, but their `shares` go by id.
    is_informed: bool
    tone_last_share: float  # how often the corpus writes hoà, not hòa


def usage_of(dictionary: Dictionary) -> Usage:
    """A dictionary's tables, arranged for the kernels."""
    words = lexicon()
    ids, ways = identify(forms_of(Text.from_arrow(dictionary.syllables["syllable"])))
    counts = to_numpy(dictionary.syllables["count"])
    estimates = estimated_counts(ids, counts)
    left = words.keys[ids_of(Text.from_arrow(dictionary.neighbours["left"]))]
    right = words.keys[ids_of(Text.from_arrow(dictionary.neighbours["right"]))]
    tone_first = int(counts[ways == TONE_FIRST].sum())
    tone_last = int(counts[ways == TONE_LAST].sum())
    key_counts = np.bincount(words.keys[ids], counts, len(words.keys)).astype(np.float64)
    listed_words = pairs_with(IS_WORD | REVERSIBLE)  # A reversible word counts as a word both ways round.
    return Usage(
        words=words,
        bigrams=Bigrams(
            pairs=table_of(pair(left, right), to_numpy(dictionary.neighbours["count"])),
            words=table_of(listed_words, np.zeros(len(listed_words), np.int64)),
            counts=key_counts,
            total=float(key_counts.sum()),
            shares=estimates / estimates.sum(),
            edge=BREAK,
            unknown=FOREIGN,
        ),
        is_informed=bool(counts.sum() >= _INFORMED),
        tone_last_share=(tone_last + 1) / (tone_first + tone_last + 4),  # a quarter, without a corpus
    )


@helper
def seen(usage: Usage, left: int, right: int) -> int:
    """How often the corpus has two syllables in a row."""
    keys = usage.words.keys
    return times_seen(usage.bigrams, keys[left], keys[right])


@helper
def is_attested(usage: Usage, left: int, right: int, replaced: int) -> bool:
    """Whether people write this pair, given the count of the one it replaces. A listing counts as one sighting."""
    return seen(usage, left, right) + is_in_entry(usage.words, left, right) > _TYPO_RATE * replaced


@helper
def _side(usage: Usage, left: int, right: int, new_left: int, new_right: int) -> tuple[bool, int]:
    """Whether a new pair fits, and how firmly the old one held."""
    old_count = seen(usage, left, right)
    bond = _LOOSE
    if is_word(usage.words, left, right):
        bond = _WORD
    elif old_count >= _PHRASE_COUNT and min(left, right) >= FIRST_SYLLABLE:
        bond = _PHRASE
    return is_attested(usage, new_left, new_right, old_count), bond


@helper
def _likelihood(usage: Usage, left: int, middle: int, right: int) -> float:
    """How likely a syllable is between two others, up to a factor, by a bigram model with add-one counts."""
    together = (seen(usage, left, middle) + 1) * (seen(usage, middle, right) + 1)
    return together / (usage.bigrams.counts[usage.words.keys[middle]] + 1)


@helper
def _is_unlikely(usage: Usage, left: int, old: int, new: int, right: int) -> bool:
    return usage.is_informed and _likelihood(usage, left, new, right) < _UNLIKELY * _likelihood(usage, left, old, right)


@helper
def _judge_sides(usage: Usage, left: int, old: int, new: int, right: int) -> int:
    """The verdict from each neighbour alone."""
    words = usage.words
    is_left_attested, left_bond = _side(usage, left, old, left, new)
    is_right_attested, right_bond = _side(usage, old, right, new, right)
    if (is_left_attested and left_bond == _WORD) or (is_right_attested and right_bond == _WORD):
        return ANOTHER_WORD
    firmest_broken = max(_LOOSE if is_left_attested else left_bond, _LOOSE if is_right_attested else right_bond)
    makes_word = (is_left_attested and is_word(words, left, new)) or (is_right_attested and is_word(words, new, right))
    if makes_word and firmest_broken != _WORD:
        return ANOTHER_WORD
    if firmest_broken != _LOOSE:
        return ALLOWED
    if is_left_attested or is_right_attested:
        return FITS_NEIGHBOURS
    changes_class = words.is_function_word[old] and not words.is_function_word[new]
    return ALLOWED if usage.is_informed or changes_class or usage.bigrams.shares[new] < _RARE else NO_EVIDENCE


@helper
def judge_swap(usage: Usage, left: int, old: int, new: int, right: int) -> int:
    """ALLOWED, or the guard that refuses to write the syllable `new` for `old` between these neighbours."""
    if new < FIRST_SYLLABLE:
        return ALLOWED
    words = usage.words
    kinship = listed(words, old, new)
    if words.keys[old] == words.keys[new] or kinship & VARIANTS:
        return ACCEPTED_SPELLING
    if kinship & SOMETIMES_ALIKE:
        is_in_word = is_word(words, left, old) or is_word(words, old, right)
        return ALLOWED if is_in_word and _is_unlikely(usage, left, old, new, right) else ACCEPTED_SPELLING
    verdict = _judge_sides(usage, left, old, new, right)
    return ALLOWED if verdict == ALLOWED or _is_unlikely(usage, left, old, new, right) else verdict


@helper
def is_known_pair(usage: Usage, left: int, right: int) -> bool:
    """Whether a reader would know two syllables as a word or a name, and so see a slip in either."""
    return min(left, right) >= FIRST_SYLLABLE and (
        is_word(usage.words, left, right) or seen(usage, left, right) >= _NAME_COUNT
    )
