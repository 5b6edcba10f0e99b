"""Tell whether a change might leave correct Vietnamese, from the word list and the corpus's neighbours."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    FIRST_SYLLABLE,
    IN_ENTRY,
    IS_WORD,
    TONE_FIRST,
    TONE_LAST,
    VARIANTS,
    Lexicon,
    identify,
    ids_of,
    lexicon,
    listed,
    pair,
)
from gecforge.pipelines.languages.vi.rules.dictionary import estimated_counts
from gecforge.pipelines.text.batch import Text, numbers
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import lookup, table_of

GUARDS = (
    "accepted-spelling",
    "another-word",
    "fits-its-neighbours",
    "no-evidence",
    "reversible",
    "repeatable",
    "valid-pair",
    "not-a-function-word",
)
ACCEPTED_SPELLING, ANOTHER_WORD, FITS, NO_EVIDENCE, REVERSES, REPEATS, VALID_PAIR, NOT_FUNCTION_WORD = range(
    len(GUARDS)
)
ALLOWED = -1

_TYPO_RATE = 0.01  # a pair this much rarer than the one it replaces is the corpus's own typo
_BOUND = 8  # a pair seen this often is a phrase
_INFORMED = 1_000_000  # in fewer syllables than this, a pair's absence says nothing
_RARE = 2e-5  # a syllable with a smaller share of the text seldom stands alone


class Evidence(NamedTuple):
    words: Lexicon
    neighbours: np.ndarray  # pair of keys -> count
    shares: np.ndarray  # id -> share of running text
    is_informed: bool
    tone_last_share: float  # how often the corpus writes hoà, not hòa


def evidence_of(dictionary: Dictionary) -> Evidence:
    words = lexicon()
    ids, ways = identify(forms_of(Text.from_arrow(dictionary.syllables["syllable"])))
    counts = numbers(dictionary.syllables["count"])
    first, last = (int(counts[ways == way].sum()) for way in (TONE_FIRST, TONE_LAST))
    left, right = (words.keys[ids_of(Text.from_arrow(dictionary.neighbours[side]))] for side in ("left", "right"))
    estimates = estimated_counts(ids, counts)
    return Evidence(
        words,
        table_of(left.astype(np.int64) << 16 | right, numbers(dictionary.neighbours["count"])),
        estimates / estimates.sum(),
        bool(counts.sum() >= _INFORMED),
        (last + 1) / (first + last + 4),
    )


@helper
def refuses(changes: Changes, verdict: int) -> bool:
    """Count a guard's verdict, if it is a refusal."""
    if verdict != ALLOWED:
        changes.refusals[verdict] += 1
    return verdict != ALLOWED


@helper
def seen(evidence: Evidence, left: int, right: int) -> int:
    keys = evidence.words.keys
    return max(lookup(evidence.neighbours, pair(keys[left], keys[right])), 0)


@helper
def is_word(evidence: Evidence, left: int, right: int) -> bool:
    return listed(evidence.words, left, right) & IS_WORD > 0


@helper
def fits(evidence: Evidence, left: int, right: int, replaced: int) -> bool:
    """Whether people write this pair, given the count of the one it replaces. A listing counts as one sighting."""
    return seen(evidence, left, right) + (listed(evidence.words, left, right) & IN_ENTRY > 0) > _TYPO_RATE * replaced


@helper
def _side(evidence: Evidence, left: int, right: int, new_left: int, new_right: int) -> tuple[bool, int]:
    """Whether a new pair fits, and how firmly the old one held: 2 as a listed word, 1 as a phrase."""
    before = seen(evidence, left, right)
    is_phrase = before >= _BOUND and min(left, right) >= FIRST_SYLLABLE
    return fits(evidence, new_left, new_right, before), 2 if is_word(evidence, left, right) else int(is_phrase)


@helper
def judge_swap(evidence: Evidence, left: int, old: int, new: int, right: int) -> int:
    """The verdict on writing the syllable `new` for `old`."""
    if new < FIRST_SYLLABLE:
        return ALLOWED
    words = evidence.words
    if words.keys[old] == words.keys[new] or listed(words, old, new) & VARIANTS:
        return ACCEPTED_SPELLING
    left_fits, left_bond = _side(evidence, left, old, left, new)
    right_fits, right_bond = _side(evidence, old, right, new, right)
    broken = max(0 if left_fits else left_bond, 0 if right_fits else right_bond)
    if (left_fits and left_bond == 2) or (right_fits and right_bond == 2):
        return ANOTHER_WORD
    if broken < 2 and ((left_fits and is_word(evidence, left, new)) or (right_fits and is_word(evidence, new, right))):
        return ANOTHER_WORD
    if broken:
        return ALLOWED
    if left_fits or right_fits:
        return FITS
    changes_class = words.is_function_word[old] and not words.is_function_word[new]
    return ALLOWED if evidence.is_informed or changes_class or evidence.shares[new] < _RARE else NO_EVIDENCE
