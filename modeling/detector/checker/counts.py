"""In how many documents of the training text each word, pair and triple of words occurs.

Documents are counted, not occurrences, so that a training sentence's own document can be left out by taking one away.
The network then meets its rare words as it will meet those of a new article.

Hashing hides nothing here. Trying each word of the vocabulary after the last two spells out a passage that two
documents share, so a checker counts as holding its training text.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import mix

EDGE = 0xFFFF  # the number of what stands before and after a sentence
MARGIN = 2  # edges between sentences, so that no triple holds words of two

# What is counted.
WORD = 0
PAIR = 1
CAPITAL = 2  # a word with a capital, inside a sentence
CAPITAL_SECOND = 3  # a pair whose second word is such
CAPITAL_FIRST = 4
TRIPLE = 5
GAP = 6  # two words with any one between them
KINDS = 7
NO_KEY = -1

_WORD_BITS = 16
_KEY_BITS = 32  # One search in a thousand finds another's count.
_KEY_MASK = (1 << _KEY_BITS) - 1
# A key's lowest bit says that it is kept only if two documents have it. Most triples are in one alone.
NEEDS_TWO = 1
# A value is twice the count, and one more if the word list has the word or the pair.
LISTED = 1
ONE_DOCUMENT = 2
MOST_DOCUMENTS = np.iinfo(np.uint16).max // ONE_DOCUMENT


class Counts(NamedTuple):
    """The keys of words and phrases, and their values. A model stores them without the word list's."""

    keys: np.ndarray
    values: np.ndarray

    @classmethod
    def checked(cls, stored: dict[str, np.ndarray]) -> "Counts":
        """From a model's file. The kernels would read past the end of an array that is too short."""
        keys = stored["keys"]
        values = stored["values"]
        if (keys.dtype, values.dtype) != (np.uint32, np.uint16) or keys.ndim != 1 or keys.shape != values.shape:
            raise ValueError("its counts do not match their keys")
        return cls(keys, values)

    def with_listed(self, listed: np.ndarray) -> "Counts":
        """Add the word list's keys. A key may then stand twice, and its values add up in the table made of them."""
        keys, _ = _tallied(listed.astype(np.uint32))
        return Counts(np.append(self.keys, keys), np.append(self.values, np.full(len(keys), LISTED, np.uint16)))

    def without_listed(self) -> "Counts":
        """Keep only what was counted in the corpus."""
        is_counted = self.values != LISTED
        return Counts(self.keys[is_counted], self.values[is_counted])


class Running(NamedTuple):
    """Sentences end to end, with edges around each. Sentence `i` runs from `starts[i]` to `starts[i + 1] - MARGIN`."""

    words: np.ndarray
    has_capital: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, words: np.ndarray, has_capital: np.ndarray, offsets: np.ndarray) -> "Running":
        """From each token's number and case, and where each sentence's tokens start."""
        edges = np.repeat(offsets, MARGIN)
        starts = offsets + MARGIN * np.arange(1, len(offsets) + 1)
        return cls(np.insert(words.astype(np.int64), edges, EDGE), np.insert(has_capital, edges, False), starts)


@helper
def key(kind: int, first: int, second: int, third: int) -> int:
    """A kind that has fewer words takes 0 for the rest."""
    words = (((np.int64(first) << _WORD_BITS) | second) << _WORD_BITS) | third
    return (mix(kind, int(words)) & _KEY_MASK & ~NEEDS_TWO) | (kind >= TRIPLE)


@helper
def keys_at(text: Running, at: int, keys: np.ndarray) -> None:
    """Write the key of each kind that is counted at this place."""
    second_last = text.words[at - 2]
    last = text.words[at - 1]
    word = text.words[at]
    keys[WORD] = key(WORD, word, 0, 0)
    keys[PAIR] = key(PAIR, last, word, 0)
    keys[TRIPLE] = key(TRIPLE, second_last, last, word)
    keys[GAP] = key(GAP, second_last, word, 0)
    keys[CAPITAL] = keys[CAPITAL_SECOND] = keys[CAPITAL_FIRST] = NO_KEY
    if text.has_capital[at] and last != EDGE:
        keys[CAPITAL] = key(CAPITAL, word, 0, 0)
        keys[CAPITAL_SECOND] = key(CAPITAL_SECOND, last, word, 0)
        keys[CAPITAL_FIRST] = key(CAPITAL_FIRST, word, text.words[at + 1], 0)


@kernel
def _all_keys(text: Running, keys: np.ndarray) -> None:
    for at in range(MARGIN, len(text.words)):
        keys_at(text, at, keys[at - MARGIN])


@kernel
def _phrase_keys(kind: int, words: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        keys[row] = key(kind, words[row, 0], words[row, 1], 0)


def keys_of(kind: int, firsts: np.ndarray, seconds: np.ndarray | int = 0) -> np.ndarray:
    """`key` for many words or pairs."""
    keys = np.empty(len(firsts), np.int64)
    _phrase_keys(kind, np.column_stack(np.broadcast_arrays(firsts, seconds)).astype(np.int64), keys)
    return keys


def _tallied(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct value and its count. Sorting in place takes half the memory of `np.unique`."""
    values.sort()
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return values[firsts], np.diff(firsts, append=len(values))


def once_a_document(values: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """Values of up to 32 bits, without their repeats in any one document."""
    distinct, _ = _tallied((documents.astype(np.int64) << _KEY_BITS) | values)
    return distinct.astype(np.uint32)


def document_keys(text: Running, documents: np.ndarray) -> np.ndarray:
    """Each key once for each document that has it. `documents` numbers that of each sentence."""
    keys = np.empty((len(text.words) - MARGIN, KINDS), np.int64)
    _all_keys(text, keys)
    owners = np.broadcast_to(np.repeat(documents, np.diff(text.starts))[:, None], keys.shape)
    is_counted = keys != NO_KEY
    return once_a_document(keys[is_counted], owners[is_counted])


def summed(found: Iterable[np.ndarray], listed: np.ndarray) -> Counts:
    """From the results of `document_keys`, and the keys of the word list's words and pairs."""
    keys, documents = _tallied(np.concatenate(list(found)))
    is_kept = documents > (keys & NEEDS_TWO)
    values = ONE_DOCUMENT * np.minimum(documents[is_kept], MOST_DOCUMENTS)
    return Counts(keys[is_kept], values.astype(np.uint16)).with_listed(listed)
