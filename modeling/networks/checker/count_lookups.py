"""Look n-grams up in a model's counts. In training, what the sentence itself added to them is left out."""

from typing import NamedTuple

import numpy as np

from gecforge.modeling.networks.checker.ngram_counts import (
    EDGE,
    KINDS,
    LEAST_COUNT,
    LISTED,
    MARGIN,
    NO_KEY,
    ONE_DOCUMENT,
    WORD,
    Counts,
    WordStream,
    keys_at,
    keys_of,
)
from gecforge.pipelines.languages.features import MOST_CANDIDATES
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import looked_up, lookup, prefetch_key, table_of

_OWN_SLOTS = 1 << 17  # A sentence has a few hundred keys, so two seldom share a slot.


class Lookups(NamedTuple):
    """A kernel's scratch arrays."""

    clean_keys: np.ndarray  # those of the sentence as the counts hold it, each in the slot of its low bits
    asked: np.ndarray  # keys, and then their values

    @classmethod
    def empty(cls) -> "Lookups":
        return cls(np.full(_OWN_SLOTS, NO_KEY), np.empty(2 * MOST_CANDIDATES, np.int64))


class CountTable(NamedTuple):
    """A model's counts, ready to be searched."""

    table: np.ndarray
    documents: np.ndarray  # by word id
    all_documents: int
    slip_probabilities: np.ndarray

    @classmethod
    def of(cls, counts: Counts, words: int, slip_probabilities: np.ndarray) -> "CountTable":
        table = table_of(counts.keys, counts.values)
        values = looked_up(table, keys_of(WORD, np.append(np.arange(words + 1), EDGE)))
        documents = values.clip(min=0) // ONE_DOCUMENT
        return cls(table, documents[:-1], max(int(documents[-1]), 1), slip_probabilities)


@helper
def _own_slot(found: int) -> int:
    return (found >> 1) & (_OWN_SLOTS - 1)


@helper
def note_own_keys(own_text: WordStream, sentence: int, lookups: Lookups, is_erasing: bool) -> None:
    start = own_text.starts[sentence]
    end = own_text.starts[sentence + 1]
    for at in range(start, end if end - start > MARGIN else start):
        keys_at(own_text, at, lookups.asked)
        for found in lookups.asked[:KINDS]:
            if found != NO_KEY:
                lookups.clean_keys[_own_slot(found)] = NO_KEY if is_erasing else found


@helper
def answer(table: np.ndarray, lookups: Lookups, count: int) -> None:
    """Replace so many asked keys by their values without the sentence's own document."""
    asked = lookups.asked
    for at in range(count):
        prefetch_key(table, asked[at])
    for at in range(count):
        value = max(lookup(table, asked[at]), 0)
        if lookups.clean_keys[_own_slot(asked[at])] == asked[at]:
            would_be_stored = value // ONE_DOCUMENT > LEAST_COUNT
            value = value - ONE_DOCUMENT if would_be_stored else value & LISTED
        asked[at] = value
