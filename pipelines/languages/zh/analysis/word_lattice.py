"""What jieba's word list says of each place. It knows terms of law and medicine that a corpus of news lacks.

A text's cost is the negative log-probability of its likeliest cut into words. A candidate is a character that would
make a listed word with its neighbours, and its gain is how much the text's cost would fall.
"""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.features import NATS, OUTSIDE, LexiconFeatures
from gecforge.pipelines.languages.zh.analysis.lexicon import TAGS, Lexicon, lexicon, word_id
from gecforge.pipelines.languages.zh.analysis.near_words import (
    BY_SOUND,
    LONGEST_WORD,
    NearWords,
    near_words,
    words_like,
)
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING

_MOST_CANDIDATES = 6  # for each place
_UNRELATED = 0  # the relation of two characters that are alike in neither sound nor shape
_LOG_TOTAL = 17.9  # of all counts in jieba's list
_LEAST_RANK = -20.0
_NAME_TAGS = [TAGS.index("nr"), TAGS.index("ns")]


class _Lattice(NamedTuple):
    """A text, with the least cost of all that is before each place, and of all from there on."""

    chars: np.ndarray
    columns: np.ndarray
    before: np.ndarray
    after: np.ndarray


class Channel(NamedTuple):
    """The tables of `typo_channel.py`, for kernels."""

    forms: np.ndarray
    relations: np.ndarray
    log_priors: np.ndarray


class _Candidates(NamedTuple):
    """Each is [place, candidate]."""

    columns: np.ndarray
    words: np.ndarray
    ranks: np.ndarray  # the gain, and the log-priors of all typos that the word would mean
    gains: np.ndarray


@helper
def _cost(known: Lexicon, word: int) -> float:
    return np.inf if word == MISSING else _LOG_TOTAL - np.log(max(known.counts[word], 1))


@kernel
def _fill_costs(known: Lexicon, text: _Lattice) -> None:
    size = len(text.chars)
    for end in range(1, size + 1):
        text.before[end] = np.inf
        for start in range(max(end - LONGEST_WORD, 0), end):
            cost = text.before[start] + _cost(known, word_id(known, text.chars[start:end]))
            text.before[end] = min(text.before[end], cost)
    for start in range(size - 1, -1, -1):
        text.after[start] = np.inf
        for end in range(start + 1, min(start + LONGEST_WORD, size) + 1):
            cost = _cost(known, word_id(known, text.chars[start:end])) + text.after[end]
            text.after[start] = min(text.after[start], cost)


@helper
def _keep_if_better(found: _Candidates, place: int, column: int, word: int, rank: float, gain: float) -> None:
    """Put a candidate in place of an earlier one of that character, or else of the worst one."""
    slot = 0
    for other in range(_MOST_CANDIDATES):
        if found.columns[place, other] == column:
            slot = other
            break
        if found.ranks[place, other] < found.ranks[place, slot]:
            slot = other
    if rank > found.ranks[place, slot]:
        found.columns[place, slot] = column
        found.words[place, slot] = word
        found.ranks[place, slot] = rank
        found.gains[place, slot] = gain


@helper
def _offer(known: Lexicon, text: _Lattice, channel: Channel, start: int, word: int, found: _Candidates) -> None:
    """Make a candidate of each character in which the word differs from the text at `start`."""
    spelling = known.chars[known.offsets[word] : known.offsets[word + 1]]
    log_prior = 0.0
    for at in range(len(spelling)):
        if spelling[at] != text.chars[start + at]:
            relation = channel.relations[text.columns[start + at], channel.forms[spelling[at], 0]]
            if relation == _UNRELATED and len(spelling) == 2:
                return  # Hundreds of characters make a word with any one neighbour.
            log_prior += channel.log_priors[relation]
    gain = text.after[0] - text.before[start] - _cost(known, word) - text.after[start + len(spelling)]
    for at in range(len(spelling)):
        if spelling[at] != text.chars[start + at]:
            for column in channel.forms[spelling[at]]:
                if column != OUTSIDE:
                    _keep_if_better(found, start + at, column, word, gain + log_prior, gain)


@kernel
def _find_candidates(known: Lexicon, near: NearWords, text: _Lattice, channel: Channel, found: _Candidates) -> None:
    for start in range(len(text.chars)):
        for end in range(start + 1, min(start + LONGEST_WORD, len(text.chars)) + 1):
            if text.columns[end - 1] == OUTSIDE:
                break
            for hole in range(BY_SOUND, end - start):
                for word in words_like(near, text.chars[start:end], hole):
                    _offer(known, text, channel, start, word, found)


def _word_features(known: Lexicon, words: np.ndarray) -> list[np.ndarray]:
    lengths = known.offsets[words + 1] - known.offsets[words]
    is_name = np.isin(known.tags[words], _NAME_TAGS)
    return [lengths == 2, lengths == 3, lengths > 3, np.log1p(known.counts[words]) / NATS, is_name]


def _in_units(nats: np.ndarray) -> np.ndarray:
    return (nats / NATS).clip(-2, 2)


def lexicon_features(simplified: np.ndarray, columns: np.ndarray, channel: Channel) -> LexiconFeatures:
    """Describe each place of a text, which is given as Simplified code points and as columns."""
    known = lexicon()
    size = len(simplified)
    text = _Lattice(simplified, columns, *np.zeros((2, size + 1)))
    _fill_costs(known, text)
    shape = (size, _MOST_CANDIDATES)
    found = _Candidates(
        np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.full(shape, _LEAST_RANK), np.zeros(shape)
    )
    _find_candidates(known, near_words(), text, channel, found)

    words = cut(Text.packed(text.chars, np.array([0, size], np.int32)))
    typed_words = np.repeat(words.ids, words.ends - words.starts)
    single_costs = _LOG_TOTAL - np.log(known.counts[text.chars].clip(min=1))
    cost_of_standing_alone = text.before[:-1] + single_costs + text.after[1:] - text.after[0]
    best_rank = found.ranks.max(axis=1)
    features = [_in_units(cost_of_standing_alone), _in_units(best_rank), *_word_features(known, typed_words)]

    own_priors = channel.log_priors[channel.relations[text.columns[:, None], found.columns]]
    other_priors = found.ranks - found.gains - own_priors
    in_nats = [found.gains, own_priors, other_priors]
    candidate_features = [*map(_in_units, in_nats), *_word_features(known, found.words)]
    return LexiconFeatures(
        np.stack(features, axis=-1, dtype=np.float32),
        found.columns,
        np.stack(candidate_features, axis=-1, dtype=np.float32),
    )
