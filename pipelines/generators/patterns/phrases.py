"""Find listed phrases in sentences, in a time that does not depend on how many are listed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Analysis, Language
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, absorb, lookup, numbered, table_of

_SEED = 1


class PhraseIndex(NamedTuple):
    """Phrases are numbered from 0. All that start at a token follow from the longest, by `shorter_starting`."""

    prefixes: np.ndarray  # a table from the hash of a phrase's first tokens to a row of the next two arrays
    phrase_of: np.ndarray  # the phrase that a prefix spells, or MISSING
    goes_on: np.ndarray  # whether a longer phrase starts with it
    # By phrase:
    lengths: np.ndarray  # in tokens
    shorter_starting: np.ndarray  # the longest other phrase that it starts with, or MISSING
    shorter_ending: np.ndarray  # and that it ends with


class Found(NamedTuple):
    """For each token, the longest phrase that starts with it and the longest that ends with it, or MISSING."""

    starting: np.ndarray
    ending: np.ndarray


def nothing_found(tokens: int) -> Found:
    """Room for `scan` to fill."""
    return Found(np.empty(tokens, np.int32), np.empty(tokens, np.int32))


@helper
def scan(index: PhraseIndex, keys: np.ndarray, start: int, end: int, found: Found) -> None:
    """Fill in `found` for the tokens from `start` up to `end`."""
    for first in range(end - 1, start - 1, -1):
        found.starting[first] = MISSING
        found.ending[first] = MISSING
        state = _SEED
        for last in range(first, end):
            state = absorb(state, keys[last])
            prefix = lookup(index.prefixes, state)
            if prefix == MISSING:
                break
            if index.phrase_of[prefix] != MISSING:
                found.starting[first] = index.phrase_of[prefix]
                found.ending[last] = index.phrase_of[prefix]
            if not index.goes_on[prefix]:
                break


@kernel
def _scan_each(index: PhraseIndex, keys: np.ndarray, starts: np.ndarray, ends: np.ndarray, found: Found) -> None:
    for row in range(len(starts)):
        scan(index, keys, starts[row], ends[row], found)


def find_phrases(index: PhraseIndex, keys: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens at which a phrase starts, and the longest that starts at each. `offsets` part the sentences."""
    found = nothing_found(len(keys))
    _scan_each(index, keys, offsets[:-1], offsets[1:], found)
    firsts = np.flatnonzero(found.starting != MISSING)
    return firsts, found.starting[firsts]


def tokens_within(index: PhraseIndex, analysis: Analysis) -> np.ndarray:
    """The tokens that are part of any of the phrases."""
    firsts, phrases = find_phrases(index, analysis.keys, analysis.offsets)
    return ranges(firsts, firsts + index.lengths[phrases])


@kernel
def _hash_prefixes(keys: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    for phrase in range(len(offsets) - 1):
        state = _SEED
        for at in range(offsets[phrase], offsets[phrase + 1]):
            state = absorb(state, keys[at])
            hashes[at] = state


def phrase_index(lang: Language, phrases: Sequence[str]) -> tuple[PhraseIndex, np.ndarray]:
    """The index of some phrases, and the number of each. Two spellings of one phrase get one number."""
    analysis = lang.analyse(Text.of(phrases)).analysis
    keys = analysis.keys
    starts = analysis.offsets[:-1]
    ends = analysis.offsets[1:]
    hashes = np.empty(len(keys), np.int64)
    _hash_prefixes(keys, analysis.offsets, hashes)
    first_uses, prefix_of_token = numbered(hashes)
    distinct, ids = numbered(hashes[ends - 1])
    phrase_of = np.full(len(first_uses), MISSING, np.int32)
    phrase_of[prefix_of_token[ends - 1]] = ids
    goes_on = np.zeros(len(first_uses), np.bool_)
    goes_on[np.delete(prefix_of_token, ends - 1)] = True

    starts = starts[distinct]
    ends = ends[distinct]
    shorter_starting = np.full(len(distinct), MISSING, np.int32)
    shorter_ending = shorter_starting.copy()
    prefixes = table_of(hashes[first_uses], np.arange(len(first_uses)), room=4)
    index = PhraseIndex(prefixes, phrase_of, goes_on, ends - starts, shorter_starting, shorter_ending)
    # The shorter phrases are those found in a phrase without its last token, or without its first.
    is_long = ends - starts > 1
    found = nothing_found(len(keys))
    _scan_each(index, keys, starts, ends - 1, found)
    shorter_starting[is_long] = found.starting[starts[is_long]]
    _scan_each(index, keys, starts + 1, ends, found)
    shorter_ending[is_long] = found.ending[ends[is_long] - 1]
    return index, ids
