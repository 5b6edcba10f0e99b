"""The characters that a corrector reads, and those that it may change or write."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import torch

from gecforge.modeling.data import Rows
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, codes
from gecforge.pipelines.languages.zh.cleaning.normalise import is_traditional
from gecforge.pipelines.text.batch import Text

PAD, UNKNOWN, START, END, MASK = range(5)
SPECIALS = 5
LONGEST = 250  # characters that a network reads at once
_MARKS, _LARGEST, _LEAST_COUNT = "，。、？！；：", 6000, 3
# BERT's Chinese vocabulary lacks the second of each pair, and texts mix the widths of the rest.
_STAND_INS = {"“": "「", "”": "」", "‘": "『", "’": "』", "—": "－", "…": "⋯"}
_WIDE = dict(zip(",?!;:", "，？！；：", strict=True))


def commonest_characters(rows: Rows) -> str:
    counts = np.zeros(len(KINDS), np.int64)
    for table in rows.windows(["text", "target"]):
        for column in table.columns:
            chars = Text.from_arrow(column).chars
            counts += np.bincount(chars[chars < len(KINDS)], minlength=len(KINDS))
    common = np.argsort(-counts, kind="stable")[:_LARGEST]
    return "".join(map(chr, common[counts[common] >= min(_LEAST_COUNT, np.median(counts[counts > 0]))]))


class Vocabulary:
    def __init__(self, characters: str) -> None:
        self.characters, self.size = characters, SPECIALS + len(characters)
        self._numbers = {char: number for number, char in enumerate(characters, SPECIALS)}
        self._known: dict[str, int] = {}
        # Names in other scripts, numbers, spaces, quotation marks and Traditional characters stay as typed.
        editable = (KINDS == HAN) & ~is_traditional()
        editable[codes(_MARKS)] = True
        self.writable = frozenset(char for char in characters if ord(char) < len(KINDS) and editable[ord(char)])
        self.is_writable = torch.tensor([False] * SPECIALS + [char in self.writable for char in characters])

    def _number(self, char: str) -> int:
        forms = _WIDE.get(char, ""), char, _STAND_INS.get(char, ""), unicodedata.normalize("NFKC", char).lower()
        self._known[char] = next((self._numbers[form] for form in forms if form in self._numbers), UNKNOWN)
        return self._known[char]

    def numbers(self, text: str) -> list[int]:
        return [self._known.get(char) or self._number(char) for char in text]

    def character(self, number: int) -> str:
        """Empty for what a corrector may not write."""
        char = self.characters[number - SPECIALS] if number >= SPECIALS else ""
        return char if char in self.writable else ""

    def may_change(self, text: str, start: int, end: int) -> bool:
        """An insertion needs a character beside it that could be changed."""
        if start == end:
            return any(char in self.writable for char in text[max(start - 1, 0) : end + 1])
        return self.writable.issuperset(text[start:end])


def padded(rows: Sequence[Sequence[int]], device: torch.device, fill: int = PAD) -> torch.Tensor:
    table = np.full((len(rows), max(map(len, rows))), fill, np.int64)
    for at, row in enumerate(rows):
        table[at, : len(row)] = row
    return torch.from_numpy(table).to(device)


def framed(numbers: Sequence[int]) -> list[int]:
    return [START, *numbers, END]
