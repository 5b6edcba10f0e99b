"""What scoring needs of a language, for text in one that we do not know. No spelling stands for another here."""

import re
import unicodedata
from functools import cache

import numpy as np

from gecforge.pipelines.text.batch import Text, Tokens, offsets_of
from gecforge.pipelines.text.unicode import BASIC_PLANE, HAN_RANGE

TYPES: tuple[str, ...] = ()  # No M2 file of ours is in such a language.
IS_SPACED = True
FARTHEST_MOVE = 6
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters, which no spaces part into words.
_UNSPACED = f"\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff{HAN_RANGE}\uff66-\uff9f"


@cache
def _token() -> re.Pattern[str]:
    """A word, or any other character with its combining marks, which Python does not take for parts of words."""
    marks = "".join(char for char in map(chr, range(BASIC_PLANE)) if unicodedata.category(char).startswith("M"))
    letter = rf"[^\W{_UNSPACED}][{marks}]*+"
    return re.compile(rf"(?:{letter})++(?:(?:['’-]|(?<=\d)[.,:](?=\d))(?:{letter})++)*+|\S[{marks}]*+")


def tokenize(sentences: Text) -> Tokens:
    """Words, numbers and punctuation marks. In a script without spaces, each character is a token."""
    found = [[token.span() for token in _token().finditer(sentence)] for sentence in sentences.to_strings()]
    counts = np.array(list(map(len, found)), np.int32)
    starts, ends = np.array([span for spans in found for span in spans], np.int32).reshape(-1, 2).T
    bases = np.repeat(sentences.starts, counts)
    return Tokens(Text(sentences.chars, bases + starts, bases + ends), offsets_of(counts))


class _Words:
    """As much of a language's batch as alignment reads. Each token is a word."""

    def __init__(self, sentences: Text) -> None:
        self.analysis = self
        self.opens_word = np.ones(tokenize(sentences).spans.size, np.bool_)

    def tag(self, rows: np.ndarray) -> None:
        """Nothing is left to find."""


def analyse(sentences: Text) -> _Words:
    """The words of some sentences."""
    return _Words(sentences)


def token_keys(tokens: Text) -> np.ndarray:
    """A number for each token as it is written."""
    return tokens.hashes()


def classify(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    """An edit's type is only its shape. The rule "other" lets alignment cut a run of changed words into single ones."""
    if "".join(wrong.split()) == "".join(right.split()):
        return "selection", "spacing"
    if not wrong.strip():
        return "missing", "other"
    if not right.strip():
        return "redundant", "other"
    typed, meant = (_token().findall(side.lower()) for side in (wrong, right))
    if typed != meant and sorted(typed) == sorted(meant):
        return "order", "moved"
    return "selection", "other"
