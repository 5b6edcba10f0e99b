"""The characters that a corrector reads, and those that it may change or write."""

import sys
import unicodedata

import numpy as np
import torch

from gecforge.modeling.batching import Ragged
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, codes
from gecforge.pipelines.languages.zh.analysis.scripts import is_traditional
from gecforge.pipelines.text.batch import Text, offsets_of, ranges

PAD, UNKNOWN, START, END, MASK = range(5)
SPECIALS = 5  # The characters' numbers follow these.
FRAME = 2  # START and END
LONGEST = 250  # characters that a network reads at once, unless its encoder has a lower limit

_LARGEST_VOCABULARY = 6000
_LEAST_COUNT = 3
_EDITABLE_MARKS = "，。、？！；："
# BERT's Chinese vocabulary lacks the first of each pair.
_STAND_INS = {"“": "「", "”": "」", "‘": "『", "’": "』", "—": "－", "…": "⋯"}
# Texts mix the widths of these.
_WIDE = dict(zip(",?!;:", "，？！；：", strict=True))


def commonest_characters(rows: Rows) -> str:
    """In the order of their code points, which says nothing of the text."""
    counts = np.zeros(len(KINDS), np.int64)
    for table in rows.windows(["text", "target"]):
        for column in table.columns:
            chars = Text.from_arrow(column).chars
            counts += np.bincount(chars[chars < len(KINDS)], minlength=len(KINDS))
    least_count = min(_LEAST_COUNT, np.median(counts[counts > 0]))  # A tiny dataset keeps half of its characters.
    commonest = np.argsort(-counts, kind="stable")[:_LARGEST_VOCABULARY]
    return "".join(map(chr, np.sort(commonest[counts[commonest] >= least_count])))


def visible_places(numbers: torch.Tensor) -> torch.Tensor:
    """What attention may see of [sentence, place]. A row of padding shows its first place, or it would give NaN."""
    return (numbers != PAD) | (torch.arange(numbers.shape[1], device=numbers.device) == 0)


class Vocabulary:
    """Numbers for characters. Other widths and cases of a character get its number.

    Only a model that `has_traditional` text in its training may change or write a Traditional character.
    """

    def __init__(self, characters: str, *, has_traditional: bool = False) -> None:
        self.characters = characters
        self.size = SPECIALS + len(characters)
        self._numbers = {char: number for number, char in enumerate(characters, SPECIALS)}
        self._by_code_point = np.zeros(sys.maxunicode + 1, np.int32)  # PAD until a character is first met
        # Names in other scripts, numbers, spaces and quotation marks stay as typed.
        editable = (KINDS == HAN) & (has_traditional | ~is_traditional())
        editable[codes(_EDITABLE_MARKS)] = True
        self.writable = frozenset(char for char in characters if ord(char) < len(KINDS) and editable[ord(char)])
        self.is_writable = torch.tensor([False] * SPECIALS + [char in self.writable for char in characters])

    def _number(self, char: str) -> int:
        forms = _WIDE.get(char, ""), char, _STAND_INS.get(char, ""), unicodedata.normalize("NFKC", char).lower()
        return next((self._numbers[form] for form in forms if form in self._numbers), UNKNOWN)

    def numbers(self, code_points: np.ndarray) -> np.ndarray:
        """One for each, in the same shape."""
        for code_point in np.unique(code_points[self._by_code_point[code_points] == PAD]).tolist():
            self._by_code_point[code_point] = self._number(chr(code_point))
        return self._by_code_point[code_points]

    def encode(self, texts: Text) -> Ragged:
        """One number for each character of each text."""
        chars = texts.chars[ranges(texts.starts, texts.ends)]
        return Ragged(self.numbers(chars), offsets_of(texts.ends - texts.starts))

    def character(self, number: int) -> str:
        """Empty for what a corrector may not write."""
        char = self.characters[number - SPECIALS] if number >= SPECIALS else ""
        return char if char in self.writable else ""

    def may_change(self, text: str, start: int, end: int) -> bool:
        """An insertion needs a character beside it that could be changed."""
        if start == end:
            return any(char in self.writable for char in text[max(start - 1, 0) : end + 1])
        return self.writable.issuperset(text[start:end])


def framed(sentences: Ragged) -> Ragged:
    """With START before each sentence, and END after it."""
    offsets = offsets_of(sentences.lengths + FRAME)
    values = np.full(offsets[-1], START, sentences.values.dtype)
    values[offsets[1:] - 1] = END
    values[ranges(offsets[:-1] + 1, offsets[1:] - 1)] = sentences.values
    return Ragged(values, offsets)
