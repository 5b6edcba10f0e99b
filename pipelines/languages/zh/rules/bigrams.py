"""The bigrams of Chinese words, from a dictionary and the word list."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.bigrams import Bigrams, times_seen
from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.words import BREAK, FOREIGN, pair_keys, unit_of
from gecforge.pipelines.languages.zh.rules.dictionary import WORD_LIST_CHARACTERS
from gecforge.pipelines.languages.zh.rules.links import RARE_WORD
from gecforge.pipelines.text.batch import Text, to_numpy
from gecforge.pipelines.text.compiled import cached_on_disk, helper
from gecforge.pipelines.text.hashing import MISSING, table_of

_LONGEST_JOINED = 4  # characters
_SMOOTHING = 1.0  # sightings, added to both sides of a ratio of small counts
_BREAK_SHARE = 0.15  # of the words in running text are punctuation


class _WordList(NamedTuple):
    joined: np.ndarray  # a table of the pairs of words that spell one word
    shares: np.ndarray


@cached_on_disk(lambda: [])
def _word_list() -> _WordList:
    known = lexicon()
    words = known.spellings.take(FIRST_LONG + np.flatnonzero(known.counts[FIRST_LONG:] >= RARE_WORD))
    keys = []
    for length in range(1, _LONGEST_JOINED):
        longer = words.take(np.flatnonzero(words.ends - words.starts > length))
        left = ids_of(longer._replace(ends=longer.starts + length))
        right = ids_of(longer._replace(starts=longer.starts + length))
        are_words = (left != MISSING) & (right != MISSING)
        keys.append(pair_keys(left[are_words], right[are_words]))
    joined = np.concatenate(keys)
    shares = known.counts / known.counts.sum()
    shares[BREAK] = _BREAK_SHARE
    return _WordList(table_of(joined, np.ones(len(joined))), shares)


def bigrams_of(dictionary: Dictionary) -> Bigrams:
    """Rows that name no word of the lexicon are passed over: no sentence is ever cut into them."""
    left = ids_of(Text.from_arrow(dictionary.neighbours["left"]))
    right = ids_of(Text.from_arrow(dictionary.neighbours["right"]))
    is_known = (left != MISSING) & (right != MISSING)
    pairs = table_of(
        pair_keys(left[is_known], right[is_known]), np.abs(to_numpy(dictionary.neighbours["count"])[is_known])
    )
    ids = ids_of(Text.from_arrow(dictionary.syllables["syllable"]))
    shares = _word_list().shares
    counts = np.zeros(len(shares))
    np.add.at(counts, ids[ids != MISSING], np.abs(to_numpy(dictionary.syllables["count"])[ids != MISSING]))
    total = float(counts.sum()) if len(ids) else 0.0
    if total:
        counts[BREAK] = _BREAK_SHARE * total
        shares = (counts + WORD_LIST_CHARACTERS * shares) / (total + WORD_LIST_CHARACTERS)
    return Bigrams(pairs, _word_list().joined, counts, total, shares, edge=BREAK, unknown=FOREIGN)


@helper
def attraction(bigrams: Bigrams, left: int, right: int) -> float:
    """How many times more often the corpus has two words side by side than chance would. Near 1 if it cannot say."""
    seen = times_seen(bigrams, unit_of(left), unit_of(right))
    by_chance = bigrams.total * bigrams.shares[left] * bigrams.shares[right]
    return (seen + _SMOOTHING) / (by_chance + _SMOOTHING)
