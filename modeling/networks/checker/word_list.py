"""What a checker takes from the word list. Its vocabulary holds the syllables; the pairs are looked up at each load."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np

from gecforge.modeling.networks.checker.counts import PAIR, WORD, keys_of
from gecforge.modeling.networks.tokens.inputs import UNKNOWN
from gecforge.pipelines.languages.vi.analysis.lexicon import IN_ENTRY, ids_of, lexicon, pair
from gecforge.pipelines.text.batch import Text


def listed_syllables() -> list[str]:
    """Every syllable of the word list."""
    return lexicon().spellings.take(np.flatnonzero(lexicon().shares)).to_strings()


def listed_keys(vocabulary: Sequence[str]) -> np.ndarray:
    """Give the keys of the vocabulary's listed syllables, and of those that are neighbours in the list's entries."""
    words = lexicon()
    numbers = {word: number for number, word in enumerate(vocabulary, UNKNOWN + 1)}
    listed = [word for word in listed_syllables() if word in numbers]
    spellings: dict[int, list[int]] = defaultdict(list)
    for word, syllable in zip(listed, words.keys[ids_of(Text.of(listed))].tolist(), strict=True):
        spellings[syllable].append(numbers[word])
    pair_keys, flags = words.listed.T
    lefts, rights = np.divmod(pair_keys[flags.clip(min=0) & IN_ENTRY > 0], pair(1, 0))
    neighbours = zip(lefts.tolist(), rights.tolist(), strict=True)
    pairs = np.array([both for left, right in neighbours for both in product(spellings[left], spellings[right])])
    listed_numbers = np.array([numbers[word] for word in listed])
    return np.append(keys_of(WORD, listed_numbers), keys_of(PAIR, *pairs.reshape(-1, 2).T))
