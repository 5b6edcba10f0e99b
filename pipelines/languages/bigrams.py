"""What a corpus and a word list say of two neighbouring units: Vietnamese syllables, or Chinese words."""

from typing import Any, NamedTuple

import numpy as np

from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, lookup


class Bigrams(NamedTuple):
    """The counts of units and of their pairs, which every guard goes by."""

    pairs: np.ndarray  # a table from a pair's key to its count in the corpus
    words: np.ndarray  # a table of the pairs that spell a listed word
    counts: np.ndarray  # float64, by unit, in the corpus
    total: float  # of those counts
    shares: np.ndarray  # float64, by unit: its estimated share of running text, even without a corpus
    pair_bits: int
    edge: int  # the unit that stands for either end of a sentence
    unknown: int = -1  # the unit that all unknown words share, whose counts therefore say nothing of any one


@helper
def bigram_key(bigrams: Bigrams, left: Any, right: Any) -> Any:
    """Return the key of two units. Outside a kernel, they may also be arrays."""
    return np.int64(left) << bigrams.pair_bits | right


@helper
def times_seen(bigrams: Bigrams, left: int, right: int) -> int:
    """Return how often the corpus has two units side by side."""
    return max(lookup(bigrams.pairs, bigram_key(bigrams, left, right)), 0)


@helper
def spells_word(bigrams: Bigrams, left: int, right: int) -> bool:
    """Tell whether two units side by side would be read as one listed word."""
    return lookup(bigrams.words, bigram_key(bigrams, left, right)) != MISSING
