"""A first guess at what a noisy sentence says, by a beam search over each token's candidates.

Where every word is wrong, the counts know nothing of a token's neighbours as they are typed. So the network reads each
token among the neighbours of this guess.
"""

from typing import NamedTuple

import numpy as np

from gecforge.modeling.networks.checker.count_lookups import CountTable, Lookups, answer, note_own_keys
from gecforge.modeling.networks.checker.ngram_counts import (
    EDGE,
    LISTED,
    MARGIN,
    ONE_DOCUMENT,
    PAIR,
    TRIPLE,
    WordStream,
    key,
)
from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN
from gecforge.pipelines.languages.features import Candidates
from gecforge.pipelines.text.compiled import helper, kernel

_CHOICES = 12  # for a token: the typed word, and its likeliest candidates
_BEAM = 5
_LEAST_SHARE = 1e-4  # of the best path's probability, that another needs to stay in the beam
_UNKNOWN_AS_TYPED = 1e-4  # the probability that what was meant is some word outside the vocabulary, and is this one
# A word's fit mixes its share after the last two words, after the last one, and alone. Text without accents and OCR
# chose these weights, and are about as well restored with half or twice each.
_PAIR_SMOOTHING = 40.0  # documents, added to those of the last two words
_AFTER_WORD_WEIGHT = 0.6
_LISTED_COUNT = 2.0  # what the word list's having a pair counts as
_ALONE_WEIGHT = 0.002
_ALONE_POWER = 0.7


class _Lattice(NamedTuple):
    """For each place of a sentence, the best path to each choice. Each array is [place, choice]."""

    words: np.ndarray
    scores: np.ndarray  # over the best at that place; 0 for no path
    parents: np.ndarray  # the choice at the place before
    pair_counts: np.ndarray  # of that one's word and this
    beam: np.ndarray  # scratch: the choices that are extended
    priors: np.ndarray  # scratch, by choice: how likely its word is to be typed so
    alone: np.ndarray  # scratch, by choice: the part of its fit that needs no neighbour


@helper
def _documents(counts: CountTable, word: int) -> float:
    return counts.all_documents if word == EDGE else counts.documents[word] + 1.0


@helper
def _fill_beam(lattice: _Lattice, place: int) -> int:
    """Choose the best paths that end at a place, and give their number. Their scores are negated, to mark them."""
    scores = lattice.scores[place]
    for size in range(_BEAM):
        best = 0
        for choice in range(_CHOICES):
            best = choice if scores[choice] > scores[best] else best
        if scores[best] < _LEAST_SHARE:
            return size
        lattice.beam[size] = best
        scores[best] = -scores[best]
    return _BEAM


@helper
def _extend(counts: CountTable, lookups: Lookups, lattice: _Lattice, place: int, choices: int) -> None:
    """Find the best path to each of so many choices at a place."""
    words = lattice.words[place]
    scores = lattice.scores[place]
    for choice in range(_CHOICES):
        scores[choice] = 0.0
    for choice in range(choices):
        lattice.alone[choice] = (
            _ALONE_WEIGHT * (_documents(counts, words[choice]) / counts.all_documents) ** _ALONE_POWER
        )
    best = 0.0
    for parent in lattice.beam[: _fill_beam(lattice, place - 1)]:
        last = lattice.words[place - 1, parent]
        second_last = lattice.words[max(place - 2, 0), lattice.parents[place - 1, parent]]
        last_pair = lattice.pair_counts[place - 1, parent]
        for choice in range(choices):
            lookups.asked[choice] = key(PAIR, last, words[choice], 0)
            lookups.asked[choices + choice] = key(TRIPLE, second_last, last, words[choice])
        answer(counts.table, lookups, 2 * choices if last_pair else choices)
        for choice in range(choices):
            pair_count = lookups.asked[choice] // ONE_DOCUMENT
            triple_count = lookups.asked[choices + choice] // ONE_DOCUMENT if last_pair else 0
            after_word = (pair_count + _LISTED_COUNT * (lookups.asked[choice] & LISTED)) / _documents(counts, last)
            after_pair = triple_count / (last_pair + _PAIR_SMOOTHING)
            fit = after_pair + _AFTER_WORD_WEIGHT * after_word + lattice.alone[choice]
            score = -lattice.scores[place - 1, parent] * fit * lattice.priors[choice]
            if score > scores[choice]:
                scores[choice] = score
                lattice.parents[place, choice] = parent
                lattice.pair_counts[place, choice] = pair_count
                best = max(best, score)
    for choice in range(choices):
        scores[choice] /= best


@kernel
def _search(
    counts: CountTable,
    texts: tuple[WordStream, WordStream],
    candidates: Candidates,
    distinct: np.ndarray,
    lookups: Lookups,
    lattice: _Lattice,
    restored: np.ndarray,
) -> None:
    text, own_text = texts
    token = 0
    for sentence in range(len(text.starts) - 1):
        note_own_keys(own_text, sentence, lookups, False)
        start = text.starts[sentence]
        length = text.starts[sentence + 1] - MARGIN - start
        for choice in range(_CHOICES):
            lattice.scores[0, choice] = choice == 0
        for place in range(1, length + 2):  # The last is the edge after the sentence.
            typed = text.words[start + place - 1]
            lattice.words[place, 0] = typed
            lattice.priors[0] = _UNKNOWN_AS_TYPED if typed == UNKNOWN else 1.0
            choices = 1
            while place <= length and choices < _CHOICES and candidates.ids[distinct[token], choices - 1] != UNKNOWN:
                lattice.words[place, choices] = candidates.ids[distinct[token], choices - 1]
                lattice.priors[choices] = counts.slip_probabilities[candidates.slips[distinct[token], choices - 1]]
                choices += 1
            token += place <= length
            _extend(counts, lookups, lattice, place, choices)
        choice = 0
        for place in range(length + 1, 1, -1):
            choice = lattice.parents[place, choice]
            restored[start + place - 2] = lattice.words[place - 1, choice]
        note_own_keys(own_text, sentence, lookups, True)


def restored(
    counts: CountTable, text: WordStream, candidates: Candidates, distinct: np.ndarray, own_text: WordStream
) -> WordStream:
    """Give the likeliest words for a text. Each token's row in `candidates` is in `distinct`."""
    places = int(np.diff(text.starts).max(initial=MARGIN))
    lattice = _Lattice(
        words=np.full((places, _CHOICES), EDGE),
        scores=np.zeros((places, _CHOICES)),
        parents=np.zeros((places, _CHOICES), np.int64),
        pair_counts=np.zeros((places, _CHOICES), np.int64),
        beam=np.zeros(_BEAM, np.int64),
        priors=np.zeros(_CHOICES),
        alone=np.zeros(_CHOICES),
    )
    words = text.words.copy()
    _search(counts, (text, own_text), candidates, distinct, Lookups.empty(), lattice, words)
    return text._replace(words=words)
