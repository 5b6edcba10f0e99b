"""What checking a user's text needs from a language. Each `languages/<code>/checking.py` is a module of this shape."""

import re
from collections.abc import Sequence
from enum import IntEnum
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


class Change(NamedTuple):
    """A fix puts `replacement` in place of the characters from `start` to `end` of a sentence."""

    sentence: str
    start: int
    end: int
    replacement: str  # A mark without a suggestion has what was typed here.
    earlier_prose: str = ""  # what leads up to the sentence
    is_noisy: bool = False  # whether the text is taken to be hardly spelled at all

    @property
    def typed(self) -> str:
        """What is replaced."""
        return self.sentence[self.start : self.end]

    @property
    def mended(self) -> str:
        """The sentence with the fix."""
        return self.sentence[: self.start] + self.replacement + self.sentence[self.end :]

    def narrowed(self) -> "Change":
        """Give the same change, without the characters that it keeps at either end. A mere mark stays as it is."""
        if self.typed == self.replacement:
            return self
        first, last = shared_ends(self.typed, self.replacement)
        replacement = self.replacement[first : len(self.replacement) - last]
        return self._replace(start=self.start + first, end=self.end - last, replacement=replacement)


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """Count the items that two sequences share at their start, and those of the rest that they share at their end."""
    most = min(len(old), len(new))
    first = next((at for at in range(most) if old[at] != new[at]), most)
    return first, next((at for at in range(most - first) if old[-1 - at] != new[-1 - at]), most - first)


class Verdict(IntEnum):
    """What becomes of a fix. Of several verdicts, the greatest holds."""

    ALLOWED = 0
    UNSAFE = 1  # It may well be right, so it is shown. But only the writer can tell, so it is not applied.
    REFUSED = 2  # It is mostly wrong.


class Checking(Protocol):
    """The path from a text to its findings knows nothing else of a language, beside its tokens."""

    STAND_IN: str  # what a model reads in place of an address or code
    LINE_JOINT: str  # how the break of a wrapped line is read
    SPELLING_TYPE: str  # the type of error that needs no whole sentence to be judged
    # The types that put one right word for another, move it or drop it. Even a sure model is often wrong there.
    REWORDING_TYPES: frozenset[str]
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

    def judge(self, change: Change) -> Verdict:
        """Keep a fix from changing a negation, a name or a cited spelling, or one accepted spelling to another."""

    def negation_meant(self, typed: str) -> str | None:
        """Give the negation of which this is a shortening, if it can be nothing else."""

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
