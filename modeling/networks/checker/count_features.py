"""What the n-gram counts say of each token among its neighbours, and of the candidates that would fit there best."""

from typing import NamedTuple

import numpy as np

from gecforge.modeling.networks.checker.count_lookups import CountTable, Lookups, answer, note_own_keys
from gecforge.modeling.networks.checker.ngram_counts import (
    CAPITAL,
    CAPITAL_FIRST,
    CAPITAL_SECOND,
    GAP,
    LISTED,
    MARGIN,
    MOST_DOCUMENTS,
    ONE_DOCUMENT,
    PAIR,
    TRIPLE,
    WORD,
    WordStream,
    key,
)
from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN
from gecforge.pipelines.languages.features import MOST_CANDIDATES, Candidates
from gecforge.pipelines.text.compiled import helper, kernel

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

_UNSEEN_PAIR = 0.3  # what a pair that no document has counts as, if its word is in all of them
_UNSEEN_WORD = 5.0


class Texts(NamedTuple):
    """The forms of some sentences."""

    typed: WordStream
    context: WordStream  # what a token's neighbours are taken to be. It has the same places as `typed`
    own: WordStream  # what the counts hold of each sentence, which is left out of its features


class CountFeatures(NamedTuple):
    """The counts of each token and of its best candidates. Each array has a row for each token."""

    ngrams: np.ndarray  # [token, compared word, feature]
    surroundings: np.ndarray
    candidates: np.ndarray  # the ids of the best ones, or UNKNOWN
    slips: np.ndarray  # how the token differs from each


@helper
def _score_candidates(
    counts: CountTable,
    around: np.ndarray,
    candidates: np.ndarray,
    slips: np.ndarray,
    lookups: Lookups,
    scores: np.ndarray,
) -> None:
    """Score each candidate by the kind of slip, and by its pairs with both neighbours."""
    total = 0
    while total < MOST_CANDIDATES and candidates[total] != UNKNOWN:
        lookups.asked[2 * total] = key(PAIR, around[1], int(candidates[total]), 0)
        lookups.asked[2 * total + 1] = key(PAIR, int(candidates[total]), around[3], 0)
        total += 1
    answer(counts.table, lookups, 2 * total)
    for at in range(MOST_CANDIDATES):
        scores[at] = 0.0
    for at in range(total):
        documents = counts.documents[candidates[at]] + _UNSEEN_WORD
        unseen = ONE_DOCUMENT * _UNSEEN_PAIR * documents / counts.all_documents
        likelihood = (lookups.asked[2 * at] + unseen) * (lookups.asked[2 * at + 1] + unseen) / documents
        scores[at] = likelihood * counts.slip_probabilities[slips[at]]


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
def _surrounding_keys(around: np.ndarray, word: int, keys: np.ndarray) -> None:
    left = around[1]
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
def _describe(
    table: np.ndarray, around: np.ndarray, typed: int, lookups: Lookups, found: CountFeatures, token: int
) -> None:
    """Fill in a token's counts, once its best candidates are known."""
    asked = lookups.asked
    _surrounding_keys(around, typed, asked)
    _word_keys(around, typed, asked[SURROUNDINGS:])
    compared = 1
    while compared < _COMPARED and found.candidates[token, compared - 1] != UNKNOWN:
        candidate = int(found.candidates[token, compared - 1])
        _word_keys(around, candidate, asked[SURROUNDINGS + compared * _WORD_COUNTS :])
        compared += 1
    answer(table, lookups, SURROUNDINGS + compared * _WORD_COUNTS)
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
    texts: Texts,
    candidates: Candidates,
    distinct: np.ndarray,
    lookups: Lookups,
    scores: np.ndarray,
    found: CountFeatures,
) -> None:
    text, context, own_text = texts
    token = 0
    for sentence in range(len(text.starts) - 1):
        note_own_keys(own_text, sentence, lookups, False)
        for at in range(text.starts[sentence], text.starts[sentence + 1] - MARGIN):
            around = context.words[at - MARGIN : at + MARGIN + 1]
            ids = candidates.ids[distinct[token]]
            slips = candidates.slips[distinct[token]]
            _score_candidates(counts, around, ids, slips, lookups, scores)
            for rank in range(BEST_CANDIDATES):
                best = _take_best(scores)
                if best >= 0:
                    found.candidates[token, rank] = ids[best]
                    found.slips[token, rank] = slips[best]
            _describe(counts.table, around, text.words[at], lookups, found, token)
            token += 1
        note_own_keys(own_text, sentence, lookups, True)


def count_features(counts: CountTable, texts: Texts, candidates: Candidates, distinct: np.ndarray) -> CountFeatures:
    """Look up each token, whose row in `candidates` is in `distinct`."""
    tokens = len(distinct)
    found = CountFeatures(
        ngrams=np.zeros((tokens, _COMPARED, NGRAM_FEATURES), np.uint8),
        surroundings=np.zeros((tokens, SURROUNDINGS), np.uint8),
        candidates=np.zeros((tokens, BEST_CANDIDATES), np.int32),
        slips=np.zeros((tokens, BEST_CANDIDATES), np.uint8),
    )
    _gather(counts, texts, candidates, distinct, Lookups.empty(), np.empty(MOST_CANDIDATES), found)
    return found
