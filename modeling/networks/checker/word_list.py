"""What a checker takes from the word list. Its vocabulary holds the syllables; the pairs are looked up at each load."""

from collections.abc import Sequence

import numpy as np

from gecforge.modeling.networks.checker.counts import PAIR, WORD, keys_of
from gecforge.modeling.networks.tokens.inputs import UNKNOWN
from gecforge.pipelines.languages.features import TokenFeatures


def listed_keys(vocabulary: Sequence[str], language: TokenFeatures) -> np.ndarray:
    """Give the keys of the vocabulary's listed syllables, and of those that are neighbours in the list's entries."""
    ids = {word: number for number, word in enumerate(vocabulary, UNKNOWN + 1)}
    listed = [word for word in language.listed_syllables() if word in ids]
    listed_ids = np.array([ids[word] for word in listed], np.int64)
    lefts, rights = listed_ids[language.listed_pairs(listed)].T
    return np.append(keys_of(WORD, listed_ids), keys_of(PAIR, lefts, rights))
