"""In how many separate passages of the training text each word, pair and triple of words occurs.

A phrase's count is the least of three numbers: of its documents, of the different words before it, and of those after
it. A count of 1 is not stored. So a passage that is copied, however often, adds no phrase of its own, and cannot be
spelled out by trying each word after the last two. Many copies that each differ by a word still can be, so a checker
counts as holding its training text.

A training sentence's own document is left out by taking one away. The network then meets its rare words as it will meet
those of a new article.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from gecforge.modeling.networks.tokens.vocabulary import ids_of
from gecforge.pipelines.languages.features import TokenFeatures
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import mix

EDGE = 0xFFFF  # the id of what stands before and after a sentence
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
# For each kind, how many of its words come before the place where it is counted, and how many after.
_EXTENTS = ((0, 0), (1, 0), (0, 0), (1, 0), (0, 1), (2, 0), (2, 0))
_CONTEXT = 3  # words on either side of a phrase, by which its passages are told apart
LEAST_COUNT = 2

_WORD_BITS = 16
_KEY_BITS = 32  # One search in a thousand finds another's count.
_KEY_MASK = (1 << _KEY_BITS) - 1
# A value is twice the count, and one more if the word list has the word or the pair.
LISTED = 1
ONE_DOCUMENT = 2
MOST_DOCUMENTS = np.iinfo(np.uint16).max // ONE_DOCUMENT


class Counts(NamedTuple):
    """The keys of words and phrases, and their values. A model stores them without the word list's."""

    keys: np.ndarray
    values: np.ndarray

    @classmethod
    def load(cls, path: Path) -> "Counts":
        """Read and check a model's file, since the kernels would read past the end of an array that is too short."""
        stored = safetensors.numpy.load_file(path)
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


class WordStream(NamedTuple):
    """Word ids end to end, with edges around each sentence. Sentence `i` is `starts[i] : starts[i + 1] - MARGIN`."""

    words: np.ndarray
    has_capital: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, words: np.ndarray, has_capital: np.ndarray, offsets: np.ndarray) -> "WordStream":
        """Build it from each token's id and case, and from where each sentence's tokens start."""
        edges = np.repeat(offsets, MARGIN)
        starts = offsets + MARGIN * np.arange(1, len(offsets) + 1)
        return cls(np.insert(words.astype(np.int64), edges, EDGE), np.insert(has_capital, edges, False), starts)


@helper
def key(kind: int, first: int, second: int, third: int) -> int:
    """Hash the ids of an n-gram. A kind that has fewer than three words takes 0 for the rest."""
    words = (((np.int64(first) << _WORD_BITS) | second) << _WORD_BITS) | third
    return (mix(kind, int(words)) & _KEY_MASK & ~1) | (kind >= TRIPLE)  # Stored models have this lowest bit.


@helper
def keys_at(text: WordStream, at: int, keys: np.ndarray) -> None:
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


class _Occurrences(NamedTuple):
    """The occurrences of the phrases of one kind. Each array has an item for each of them."""

    keys: np.ndarray
    documents: np.ndarray
    before: np.ndarray  # a hash of the words before it
    after: np.ndarray


@helper
def _hash_of(words: np.ndarray, start: int, end: int) -> int:
    found = 0
    for at in range(start, end):
        found = mix(found, words[at])
    return found & _KEY_MASK


@kernel
def _find(text: WordStream, documents: np.ndarray, kind: int, keys: np.ndarray, found: _Occurrences) -> int:
    """Fill in the occurrences, and give their number. Where a sentence ends too soon, all of it is the context."""
    words_before, words_after = _EXTENTS[kind]
    count = 0
    for sentence in range(len(documents)):
        start = text.starts[sentence]
        end = text.starts[sentence + 1] - MARGIN
        whole = _hash_of(text.words, start, end)
        for at in range(start, end + MARGIN):
            keys_at(text, at, keys)
            if keys[kind] == NO_KEY:
                continue
            first = at - words_before
            last = at + words_after
            has_room_before = first - _CONTEXT >= start and first < end
            has_room_after = last + _CONTEXT < end
            found.keys[count] = keys[kind]
            found.documents[count] = documents[sentence]
            found.before[count] = _hash_of(text.words, first - _CONTEXT, first + 1) if has_room_before else whole
            found.after[count] = _hash_of(text.words, last, last + _CONTEXT + 1) if has_room_after else whole
            count += 1
    return count


@kernel
def _phrase_keys(kind: int, words: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        keys[row] = key(kind, words[row, 0], words[row, 1], 0)


def keys_of(kind: int, firsts: np.ndarray, seconds: np.ndarray | int = 0) -> np.ndarray:
    """Give the `key` of each of many words or pairs."""
    keys = np.empty(len(firsts), np.int64)
    _phrase_keys(kind, np.column_stack(np.broadcast_arrays(firsts, seconds)).astype(np.int64), keys)
    return keys


def listed_keys(vocabulary: Sequence[str], language: TokenFeatures) -> np.ndarray:
    """Give the keys of the vocabulary's listed syllables, and of those that are neighbours in the list's entries."""
    ids = ids_of(vocabulary)
    listed = [word for word in language.listed_syllables() if word in ids]
    listed_ids = np.array([ids[word] for word in listed], np.int64)
    lefts, rights = listed_ids[language.listed_pairs(listed)].T
    return np.append(keys_of(WORD, listed_ids), keys_of(PAIR, lefts, rights))


def _tallied(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each distinct value and its count. Sorting in place takes half the memory of `np.unique`."""
    values.sort()
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return values[firsts], np.diff(firsts, append=len(values))


def once_a_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Drop the repeats of a value in any one group, such as a document. The values have up to 32 bits."""
    both = groups.astype(np.int64)
    both <<= _KEY_BITS
    both |= values
    both.sort()
    return both[np.append(True, both[1:] != both[:-1])].astype(np.uint32)


def counted(text: WordStream, documents: np.ndarray) -> Counts:
    """Count the phrases of the text. `documents` numbers that of each sentence."""
    found = _Occurrences(*np.empty((len(_Occurrences._fields), len(text.words)), np.uint32))
    kept_keys = []
    kept_counts = []
    for kind in range(KINDS):
        size = _find(text, documents, kind, np.empty(KINDS, np.int64), found)
        if not size:
            continue
        keys, counts = _tallied(once_a_group(found.keys[:size], found.documents[:size]))
        for contexts in () if kind == WORD else (found.before, found.after):
            _, different = _tallied(once_a_group(found.keys[:size], contexts[:size]))
            counts = np.minimum(counts, different)
        kept_keys.append(keys[counts >= LEAST_COUNT])
        kept_counts.append(counts[counts >= LEAST_COUNT])
    values = ONE_DOCUMENT * np.minimum(np.concatenate(kept_counts), MOST_DOCUMENTS)
    return Counts(np.concatenate(kept_keys), values.astype(np.uint16))
