"""The characters that a corrector reads, and those that it may change or write."""

import sys
from collections.abc import Collection

import numpy as np
import torch

from gecforge.modeling.batching import Ragged
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import character_features
from gecforge.pipelines.text.batch import Text, offsets_of, ranges
from gecforge.pipelines.text.unicode import BASIC_PLANE

PAD, UNKNOWN, START, END, MASK = range(5)
SPECIALS = 5  # The characters' ids follow these.
FRAME = 2  # START and END
LONGEST = 250  # characters that a network reads at once, unless its encoder has a lower limit

_LARGEST_VOCABULARY = 6000
_LEAST_COUNT = 3


def commonest_characters(rows: Rows) -> str:
    """Give the commonest characters in the order of their code points, which says nothing of the text."""
    counts = np.zeros(BASIC_PLANE, np.int64)
    for table in rows.windows(["text", "target"]):
        for column in table.columns:
            chars = Text.from_arrow(column).chars
            counts += np.bincount(chars[chars < BASIC_PLANE], minlength=BASIC_PLANE)
    least_count = min(_LEAST_COUNT, np.median(counts[counts > 0]))  # A tiny dataset keeps half of its characters.
    commonest = np.argsort(-counts, kind="stable")[:_LARGEST_VOCABULARY]
    return "".join(map(chr, np.sort(commonest[counts[commonest] >= least_count])))


def visible_places(ids: torch.Tensor) -> torch.Tensor:
    """Tell what attention may see of [sentence, place]. A row of padding shows its first place, to avoid NaN."""
    return (ids != PAD) | (torch.arange(ids.shape[1], device=ids.device) == 0)


class Vocabulary:
    """Gives each character an id, which its other widths and cases share.

    `scripts` are those of the model's training text, and decide which characters it may change or write.
    """

    def __init__(self, characters: str, lang: str, scripts: Collection[str] = ()) -> None:
        self.language = character_features(lang)
        self.characters = characters
        self.size = SPECIALS + len(characters)
        self._ids = {char: char_id for char_id, char in enumerate(characters, SPECIALS)}
        self._by_code_point = np.zeros(sys.maxunicode + 1, np.int32)  # PAD until a character is first met
        self.writable = self.language.editable(characters, scripts)
        self.is_writable = torch.tensor([False] * SPECIALS + [char in self.writable for char in characters])

    def _id_of(self, char: str) -> int:
        return next((self._ids[form] for form in self.language.forms_of(char) if form in self._ids), UNKNOWN)

    def ids(self, code_points: np.ndarray) -> np.ndarray:
        """Give the id of each code point, in the same shape."""
        for code_point in np.unique(code_points[self._by_code_point[code_points] == PAD]).tolist():
            self._by_code_point[code_point] = self._id_of(chr(code_point))
        return self._by_code_point[code_points]

    def encode(self, texts: Text) -> Ragged:
        """Give the id of each character of each text."""
        chars = texts.chars[ranges(texts.starts, texts.ends)]
        return Ragged(self.ids(chars), offsets_of(texts.ends - texts.starts))

    def character(self, char_id: int) -> str:
        """Give the character with this id, or "" if a corrector may not write it."""
        char = self.characters[char_id - SPECIALS] if char_id >= SPECIALS else ""
        return char if char in self.writable else ""

    def may_change(self, text: str, start: int, end: int) -> bool:
        """Tell whether the span may change. An insertion needs a character beside it that may."""
        if start == end:
            return any(char in self.writable for char in text[max(start - 1, 0) : end + 1])
        return self.writable.issuperset(text[start:end])


def framed(sentences: Ragged) -> Ragged:
    """Put START before each sentence, and END after it."""
    offsets = offsets_of(sentences.lengths + FRAME)
    values = np.full(offsets[-1], START, sentences.values.dtype)
    values[offsets[1:] - 1] = END
    values[ranges(offsets[:-1] + 1, offsets[1:] - 1)] = sentences.values
    return Ragged(values, offsets)
