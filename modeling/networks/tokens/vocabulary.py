"""The vocabulary of a network over tokens: its ids, and the form in which a card stores its words."""

import hashlib
from collections.abc import Iterable
from itertools import takewhile

import numpy as np

from gecforge.pipelines.languages.features import TokenFeatures
from gecforge.pipelines.text.batch import Tokens
from gecforge.pipelines.text.hashing import numbered

UNKNOWN = 0  # the id of every word outside the vocabulary
CACHED_TOKENS = 200_000
_LONGEST_TOKEN = 256  # No word is as long, and the caches would hold on to a whole line without spaces.
_DIGEST_LENGTH = 8  # hexadecimal digits: enough to tell 24,000 words apart, and too few to give a long one back


def ids_of(vocabulary: Iterable[str]) -> dict[str, int]:
    return {entry: number for number, entry in enumerate(vocabulary, UNKNOWN + 1)}


def distinct_tokens(tokens: Tokens) -> tuple[list[str], np.ndarray]:
    """Give each distinct token once, and every token's index among them. An overlong one loses its middle."""
    firsts, indices = numbered(tokens.spans.hashes())
    strings = tokens.spans.take(firsts).to_strings()
    return [text if len(text) <= _LONGEST_TOKEN else text[:_LONGEST_TOKEN] + text[-1] for text in strings], indices


def starts_with_capital(tokens: list[str]) -> np.ndarray:
    return np.array([token[0].isupper() for token in tokens], np.bool_)


def digest(word: str) -> str:
    """Give what stands for a word in a stored vocabulary, if it may not be shown."""
    return "#" + hashlib.sha256(word.encode()).hexdigest()[:_DIGEST_LENGTH]


def is_digest(entry: str) -> bool:
    return len(entry) > 1 and entry.startswith("#")


def writable_words(vocabulary: Iterable[str]) -> list[str]:
    """Give the words that a checker may suggest. They come first in its vocabulary."""
    return list(takewhile(lambda entry: not is_digest(entry), vocabulary))


def stored_entry(word: str, language: TokenFeatures) -> str:
    """Only syllables and single characters are stored as they are. Any other word could be an address or a password."""
    return word if len(word) <= 1 or language.is_syllable(word) else digest(word)
