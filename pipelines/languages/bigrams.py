"""What a corpus and a word list say of two neighbouring units: Vietnamese syllables, or Chinese words."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, lookup, pair


class Bigrams(NamedTuple):
    """The counts of units and of their pairs, which every guard goes by."""

    pairs: np.ndarray  # a table from the `pair` of two units to its count in the corpus
    words: np.ndarray  # a table of the pairs that spell a listed word
    counts: np.ndarray  # float64, by unit, in the corpus
    total: float  # of those counts
    shares: np.ndarray  # float64, by unit: its estimated share of running text, even without a corpus
    edge: int  # the unit that stands for either end of a sentence
    unknown: int = -1  # the unit that all unknown words share, whose counts therefore say nothing of any one


@helper
def times_seen(bigrams: Bigrams, left: int, right: int) -> int:
    """Return how often the corpus has two units side by side."""
    return max(lookup(bigrams.pairs, pair(left, right)), 0)


@helper
def spells_word(bigrams: Bigrams, left: int, right: int) -> bool:
    """Tell whether two units side by side would be read as one listed word."""
    return lookup(bigrams.words, pair(left, right)) != MISSING
