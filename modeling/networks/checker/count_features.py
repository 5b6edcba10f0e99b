"""What the n-gram counts say of each token among its neighbours, and of the candidates that would fit there best."""

from typing import NamedTuple

import numpy as np

from gecforge.modeling.networks.checker.ngram_counts import (
    CAPITAL,
    CAPITAL_FIRST,
    CAPITAL_SECOND,
    EDGE,
    GAP,
    KINDS,
    LEAST_COUNT,
    LISTED,
    MARGIN,
    MOST_DOCUMENTS,
    NO_KEY,
    ONE_DOCUMENT,
    PAIR,
    TRIPLE,
    WORD,
    Counts,
    WordStream,
    key,
    keys_at,
    keys_of,
)
from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN
from gecforge.pipelines.languages.features import MOST_CANDIDATES, Candidates
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import looked_up, lookup, prefetch_key, table_of

BEST_CANDIDATES = 4
_COMPARED = 1 + BEST_CANDIDATES  # the typed word, and then its candidates
# For each of those: the word, its two pairs and its three triples. Then whether the word list has the first three.
_WORD_COUNTS = 6
_WORD_FLAGS = 3
NGRAM_FEATURES = _WORD_COUNTS + _WORD_FLAGS
SURROUNDINGS = 14  # counts, which `_surrounding_keys` lists

# A count is shown as a byte that grows with its logarithm.
LEVELS_FOR_EACH_E = 20
_LEVELS = np.round(LEVELS_FOR_EACH_E * np.log1p(np.arange(MOST_DOCUMENTS + 1))).astype(np.uint8)
_FLAG_LEVEL = 3 * LEVELS_FOR_EACH_E

_OWN_SLOTS = 1 << 17  # A sentence has about a hundred keys, so two seldom share a slot.
_UNSEEN_PAIR = 0.3  # what a pair that no document has counts as, if its word is in all of them
_UNSEEN_WORD = 5.0


class CountFeatures(NamedTuple):
    """The counts of each token and of its best candidates. Each array has a row for each token."""

    ngrams: np.ndarray  # [token, compared word, feature]
    surroundings: np.ndarray
    candidates: np.ndarray  # the ids of the best ones, or UNKNOWN
    slips: np.ndarray  # how the token differs from each


class _Scratch(NamedTuple):
    clean_keys: np.ndarray  # those of the sentence as the counts hold it, each in the slot of its low bits
    asked: np.ndarray  # keys, and then their values
    scores: np.ndarray  # of each candidate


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
def _note_own_keys(own_text: WordStream, sentence: int, scratch: _Scratch, is_erasing: bool) -> None:
    start = own_text.starts[sentence]
    end = own_text.starts[sentence + 1]
    for at in range(start, end if end - start > MARGIN else start):
        keys_at(own_text, at, scratch.asked)
        for found in scratch.asked[:KINDS]:
            if found != NO_KEY:
                scratch.clean_keys[_own_slot(found)] = NO_KEY if is_erasing else found


@helper
def _answer(table: np.ndarray, scratch: _Scratch, count: int) -> None:
    """Replace so many asked keys by their values without the sentence's own document."""
    asked = scratch.asked
    for at in range(count):
        prefetch_key(table, asked[at])
    for at in range(count):
        value = max(lookup(table, asked[at]), 0)
        if scratch.clean_keys[_own_slot(asked[at])] == asked[at]:
            would_be_stored = value // ONE_DOCUMENT > LEAST_COUNT
            value = value - ONE_DOCUMENT if would_be_stored else value & LISTED
        asked[at] = value


@helper
def _score_candidates(
    counts: CountTable, around: np.ndarray, candidates: np.ndarray, slips: np.ndarray, scratch: _Scratch
) -> None:
    """Score each candidate by the kind of slip, and by its pairs with both neighbours."""
    total = 0
    while total < MOST_CANDIDATES and candidates[total] != UNKNOWN:
        scratch.asked[2 * total] = key(PAIR, around[1], int(candidates[total]), 0)
        scratch.asked[2 * total + 1] = key(PAIR, int(candidates[total]), around[3], 0)
        total += 1
    _answer(counts.table, scratch, 2 * total)
    for at in range(MOST_CANDIDATES):
        scratch.scores[at] = 0.0
    for at in range(total):
        documents = counts.documents[candidates[at]] + _UNSEEN_WORD
        unseen = ONE_DOCUMENT * _UNSEEN_PAIR * documents / counts.all_documents
        likelihood = (scratch.asked[2 * at] + unseen) * (scratch.asked[2 * at + 1] + unseen) / documents
        scratch.scores[at] = likelihood * counts.slip_probabilities[slips[at]]


@helper
def _take_best(scores: np.ndarray) -> int:
    """Remove the best candidate that is left, and give its place, or -1."""
    best = -1
    best_score = 0.0
    for at in range(len(scores)):
        if scores[at] > best_score:
            best = at
            best_score = scores[at]
    if best >= 0:
        scores[best] = 0.0
    return best


@helper
def _word_keys(around: np.ndarray, word: int, keys: np.ndarray) -> None:
    """Write the keys that this word would have in the middle of the five words `around`."""
    keys[0] = key(WORD, word, 0, 0)
    keys[1] = key(PAIR, around[1], word, 0)
    keys[2] = key(PAIR, word, around[3], 0)
    keys[3] = key(TRIPLE, around[0], around[1], word)
    keys[4] = key(TRIPLE, around[1], word, around[3])
    keys[5] = key(TRIPLE, word, around[3], around[4])


@helper
def _surrounding_keys(around: np.ndarray, keys: np.ndarray) -> None:
    left = around[1]
    word = around[2]
    right = around[3]
    # How much the corpus can know of these neighbours at all.
    keys[0] = key(WORD, left, 0, 0)
    keys[1] = key(WORD, right, 0, 0)
    keys[2] = key(PAIR, around[0], left, 0)
    keys[3] = key(PAIR, right, around[4], 0)
    keys[4] = key(GAP, left, right, 0)
    # Without the word.
    keys[5] = key(PAIR, left, right, 0)
    keys[6] = key(TRIPLE, around[0], left, right)
    keys[7] = key(TRIPLE, left, right, around[4])
    # With another word before it, and swapped with each neighbour.
    keys[8] = key(GAP, left, word, 0)
    keys[9] = key(PAIR, word, left, 0)
    keys[10] = key(PAIR, right, word, 0)
    # With a capital.
    keys[11] = key(CAPITAL, word, 0, 0)
    keys[12] = key(CAPITAL_SECOND, left, word, 0)
    keys[13] = key(CAPITAL_FIRST, word, right, 0)


@helper
def _describe(table: np.ndarray, around: np.ndarray, scratch: _Scratch, found: CountFeatures, token: int) -> None:
    """Fill in a token's counts, once its best candidates are known."""
    asked = scratch.asked
    _surrounding_keys(around, asked)
    _word_keys(around, around[2], asked[SURROUNDINGS:])
    compared = 1
    while compared < _COMPARED and found.candidates[token, compared - 1] != UNKNOWN:
        candidate = int(found.candidates[token, compared - 1])
        _word_keys(around, candidate, asked[SURROUNDINGS + compared * _WORD_COUNTS :])
        compared += 1
    _answer(table, scratch, SURROUNDINGS + compared * _WORD_COUNTS)
    for at in range(SURROUNDINGS):
        found.surroundings[token, at] = _LEVELS[min(asked[at] // ONE_DOCUMENT, MOST_DOCUMENTS)]
    for word in range(compared):
        values = asked[SURROUNDINGS + word * _WORD_COUNTS :]
        features = found.ngrams[token, word]
        for at in range(_WORD_COUNTS):
            features[at] = _LEVELS[min(values[at] // ONE_DOCUMENT, MOST_DOCUMENTS)]
        for at in range(_WORD_FLAGS):
            features[_WORD_COUNTS + at] = _FLAG_LEVEL * (values[at] & LISTED)


@kernel
def _gather(
    counts: CountTable,
    texts: tuple[WordStream, WordStream],
    candidates: Candidates,
    distinct: np.ndarray,
    scratch: _Scratch,
    found: CountFeatures,
) -> None:
    text, own_text = texts
    token = 0
    for sentence in range(len(text.starts) - 1):
        _note_own_keys(own_text, sentence, scratch, False)
        for at in range(text.starts[sentence], text.starts[sentence + 1] - MARGIN):
            around = text.words[at - MARGIN : at + MARGIN + 1]
            ids = candidates.ids[distinct[token]]
            slips = candidates.slips[distinct[token]]
            _score_candidates(counts, around, ids, slips, scratch)
            for rank in range(BEST_CANDIDATES):
                best = _take_best(scratch.scores)
                if best >= 0:
                    found.candidates[token, rank] = ids[best]
                    found.slips[token, rank] = slips[best]
            _describe(counts.table, around, scratch, found, token)
            token += 1
        _note_own_keys(own_text, sentence, scratch, True)


def count_features(
    counts: CountTable,
    text: WordStream,
    candidates: Candidates,
    distinct: np.ndarray,
    own_text: WordStream | None = None,
) -> CountFeatures:
    """Look up each token, whose row in `candidates` is in `distinct`. What `own_text` added is left out."""
    tokens = len(distinct)
    if own_text is None:
        own_text = WordStream.of(np.zeros(0, np.int64), np.zeros(0, np.bool_), np.zeros(len(text.starts), np.int64))
    found = CountFeatures(
        ngrams=np.zeros((tokens, _COMPARED, NGRAM_FEATURES), np.uint8),
        surroundings=np.zeros((tokens, SURROUNDINGS), np.uint8),
        candidates=np.zeros((tokens, BEST_CANDIDATES), np.int32),
        slips=np.zeros((tokens, BEST_CANDIDATES), np.uint8),
    )
    scratch = _Scratch(np.full(_OWN_SLOTS, NO_KEY), np.empty(2 * MOST_CANDIDATES, np.int64), np.empty(MOST_CANDIDATES))
    _gather(counts, (text, own_text), candidates, distinct, scratch, found)
    return found
