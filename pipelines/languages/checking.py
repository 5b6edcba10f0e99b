"""What checking a user's text needs from a language. Each `languages/<code>/checking.py` is a module of this shape."""

import re
from functools import cache
from importlib import import_module
from typing import NamedTuple, Protocol, cast

import numpy as np

from gecforge.pipelines.text.batch import Text


class InSentence(NamedTuple):
    """The characters from `start` to `end` of a sentence, or of the nearest part of a very long one."""

    sentence: str
    start: int
    end: int


class Checking(Protocol):
    """The path from a text to its findings knows nothing else of a language, beside its tokens."""

    STAND_IN: str  # what a model reads in place of an address or code
    LINE_JOINT: str  # how the break of a wrapped line is read
    SPELLING_TYPE: str  # the type of error that needs no whole sentence to be judged
    ABBREVIATIONS: frozenset[str]  # in small letters, and without their stop
    OWN_LETTER: re.Pattern[str] | None  # a letter that shows a word to be of this language, even in a foreign sentence
    NUMERAL: re.Pattern[str] | None  # a number that is written in the language's own digits

    def sentences_of(self, texts: Text) -> tuple[Text, np.ndarray]:
        """Split texts into sentences, and give the text of each. A line break always ends one."""

    def is_readable(self, sentences: Text) -> np.ndarray:
        """Tell for each whether it is in this language. To a network, another is one error after another."""

    def is_readable_noise(self, sentences: Text) -> np.ndarray:
        """The same for a model of dense noise. It reads more that is garbled, and would put accents on English."""

    def misencoding(self, text: str) -> str | None:
        """Say what is wrong with a text that is in this language, but in an encoding that cannot be read."""

    def is_convention(self, error_type: str, marked: InSentence) -> bool:
        """Tell whether what a model marked is a custom of the language, as the capitals of a headline are."""

    def in_style(self, replacement: str, marked: InSentence, typed: str, around: str) -> str | None:
        """Write a replacement for `typed` as the text around it is written.

        Gives None if it matters and that text does not show how, so that more of the text is needed.
        """

    def term_forms(self, terms: Text) -> list[Text]:
        """Give a user's terms in each script."""


@cache
def checking_of(code: str) -> Checking:
    """Give the module of the language with this code, such as "vi"."""
    return cast(Checking, import_module(f"gecforge.pipelines.languages.{code}.checking"))
