"""What the n-gram counts say of each token among its neighbours, and of the candidates that would fit there best."""

from typing import NamedTuple

import numpy as np

from gecforge.modeling.networks.checker.counts import (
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
    Running,
    key,
    keys_at,
    keys_of,
)
from gecforge.modeling.networks.tokens.words import UNKNOWN
from gecforge.pipelines.languages.features import MOST_CANDIDATES, Candidates
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import looked_up, lookup, prefetch_key, table_of

BEST_RIVALS = 4
CANDIDATES = 1 + BEST_RIVALS  # the typed word comes first
# For each candidate: the word, its two pairs and its three triples. Then whether the word list has the first three.
_CANDIDATE_COUNTS = 6
_CANDIDATE_FLAGS = 3
CANDIDATE_FEATURES = _CANDIDATE_COUNTS + _CANDIDATE_FLAGS
SURROUNDINGS = 14  # counts, which `_surrounding_keys` lists

# A count is shown as a byte that grows with its logarithm.
LEVELS_FOR_EACH_E = 20
_LEVELS = np.round(LEVELS_FOR_EACH_E * np.log1p(np.arange(MOST_DOCUMENTS + 1))).astype(np.uint8)
_FLAG_LEVEL = 3 * LEVELS_FOR_EACH_E

_OWN_SLOTS = 1 << 17  # A sentence has about a hundred keys, so two seldom share a slot.
_UNSEEN_PAIR = 0.3  # what a pair that no document has counts as, if its word is in all of them
_UNSEEN_WORD = 5.0


class Evidence(NamedTuple):
    """The counts of each token and of its best candidates. Each array has a row for each token."""

    candidates: np.ndarray  # [token, candidate, feature]
    surroundings: np.ndarray
    rivals: np.ndarray  # the numbers of the best ones, or UNKNOWN
    slips: np.ndarray  # how the token differs from each


class _Scratch(NamedTuple):
    clean_keys: np.ndarray  # those of the sentence as the counts hold it, each in the slot of its low bits
    asked: np.ndarray  # keys, and then their values
    odds: np.ndarray  # of each rival


class CountTable(NamedTuple):
    """A model's counts, ready to be searched."""

    table: np.ndarray
    documents: np.ndarray  # by word number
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
def _note_own_keys(own_text: Running, sentence: int, scratch: _Scratch, is_erasing: bool) -> None:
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
def _weigh_rivals(
    counts: CountTable, around: np.ndarray, rivals: np.ndarray, slips: np.ndarray, scratch: _Scratch
) -> None:
    """Score each candidate by the kind of slip, and by its pairs with both neighbours."""
    total = 0
    while total < MOST_CANDIDATES and rivals[total] != UNKNOWN:
        scratch.asked[2 * total] = key(PAIR, around[1], int(rivals[total]), 0)
        scratch.asked[2 * total + 1] = key(PAIR, int(rivals[total]), around[3], 0)
        total += 1
    _answer(counts.table, scratch, 2 * total)
    for at in range(MOST_CANDIDATES):
        scratch.odds[at] = 0.0
    for at in range(total):
        documents = counts.documents[rivals[at]] + _UNSEEN_WORD
        unseen = ONE_DOCUMENT * _UNSEEN_PAIR * documents / counts.all_documents
        fit = (scratch.asked[2 * at] + unseen) * (scratch.asked[2 * at + 1] + unseen) / documents
        scratch.odds[at] = fit * counts.slip_probabilities[slips[at]]


@helper
def _take_best(odds: np.ndarray) -> int:
    """Remove the best candidate that is left, and give its place, or -1."""
    best = -1
    best_odds = 0.0
    for at in range(len(odds)):
        if odds[at] > best_odds:
            best = at
            best_odds = odds[at]
    if best >= 0:
        odds[best] = 0.0
    return best


@helper
def _candidate_keys(around: np.ndarray, word: int, keys: np.ndarray) -> None:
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
def _describe(table: np.ndarray, around: np.ndarray, scratch: _Scratch, found: Evidence, token: int) -> None:
    """Fill in a token's counts, once its best rivals are known."""
    asked = scratch.asked
    _surrounding_keys(around, asked)
    _candidate_keys(around, around[2], asked[SURROUNDINGS:])
    candidates = 1
    while candidates < CANDIDATES and found.rivals[token, candidates - 1] != UNKNOWN:
        rival = int(found.rivals[token, candidates - 1])
        _candidate_keys(around, rival, asked[SURROUNDINGS + candidates * _CANDIDATE_COUNTS :])
        candidates += 1
    _answer(table, scratch, SURROUNDINGS + candidates * _CANDIDATE_COUNTS)
    for at in range(SURROUNDINGS):
        found.surroundings[token, at] = _LEVELS[min(asked[at] // ONE_DOCUMENT, MOST_DOCUMENTS)]
    for candidate in range(candidates):
        values = asked[SURROUNDINGS + candidate * _CANDIDATE_COUNTS :]
        features = found.candidates[token, candidate]
        for at in range(_CANDIDATE_COUNTS):
            features[at] = _LEVELS[min(values[at] // ONE_DOCUMENT, MOST_DOCUMENTS)]
        for at in range(_CANDIDATE_FLAGS):
            features[_CANDIDATE_COUNTS + at] = _FLAG_LEVEL * (values[at] & LISTED)


@kernel
def _gather(
    counts: CountTable,
    texts: tuple[Running, Running],
    rivals: Candidates,
    distinct: np.ndarray,
    scratch: _Scratch,
    found: Evidence,
) -> None:
    text, own_text = texts
    token = 0
    for sentence in range(len(text.starts) - 1):
        _note_own_keys(own_text, sentence, scratch, False)
        for at in range(text.starts[sentence], text.starts[sentence + 1] - MARGIN):
            around = text.words[at - MARGIN : at + MARGIN + 1]
            numbers = rivals.ids[distinct[token]]
            slips = rivals.slips[distinct[token]]
            _weigh_rivals(counts, around, numbers, slips, scratch)
            for rank in range(BEST_RIVALS):
                best = _take_best(scratch.odds)
                if best >= 0:
                    found.rivals[token, rank] = numbers[best]
                    found.slips[token, rank] = slips[best]
            _describe(counts.table, around, scratch, found, token)
            token += 1
        _note_own_keys(own_text, sentence, scratch, True)


def evidence_of(
    counts: CountTable, text: Running, rivals: Candidates, distinct: np.ndarray, own_text: Running | None = None
) -> Evidence:
    """Look up each token, whose row in `candidates` is in `distinct`. What `own_text` added is left out."""
    tokens = len(distinct)
    if own_text is None:
        own_text = Running.of(np.zeros(0, np.int64), np.zeros(0, np.bool_), np.zeros(len(text.starts), np.int64))
    found = Evidence(
        candidates=np.zeros((tokens, CANDIDATES, CANDIDATE_FEATURES), np.uint8),
        surroundings=np.zeros((tokens, SURROUNDINGS), np.uint8),
        rivals=np.zeros((tokens, BEST_RIVALS), np.int32),
        slips=np.zeros((tokens, BEST_RIVALS), np.uint8),
    )
    scratch = _Scratch(np.full(_OWN_SLOTS, NO_KEY), np.empty(2 * MOST_CANDIDATES, np.int64), np.empty(MOST_CANDIDATES))
    _gather(counts, (text, own_text), rivals, distinct, scratch, found)
    return found
