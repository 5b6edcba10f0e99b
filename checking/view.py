"""Texts as a reader would see them, which is how a model gets them, and the way back to the texts as typed."""

from enum import Enum, auto

import numpy as np

from gecforge.checking.markup import character_of, ends_in_item_opening, is_latin_letter
from gecforge.checking.terms import Terms
from gecforge.pipelines.text.batch import Text, offsets_of, ranges
from gecforge.pipelines.text.markup import Markup, Role, markup_in
from gecforge.pipelines.text.unicode import BASIC_PLANE, INVISIBLE, SPACE, folding

_FOLDING = folding()
_LONGEST_ITEM_OPENING = 500  # characters, with the attributes of its tags


class Protected(Enum):
    """Why a part of a text may not be marked or changed."""

    MARKUP = auto()  # The model does not see it, or sees the character that it stands for.
    NAME = auto()  # An address, a formula or code. The model sees a name there.
    TERM = auto()  # The user listed it.


class _Stretches:
    """Of the typed characters. They may overlap."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray) -> None:
        self._starts = np.sort(starts)
        self._ends = np.sort(ends)

    def overlap(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """For each range. An empty one overlaps a stretch that it lies within."""
        return np.searchsorted(self._starts, ends) > np.searchsorted(self._ends, starts, side="right")


def _shown(markup: Markup, text: str, name: str) -> str:
    if markup.role is Role.CHARACTER:
        return character_of(text[markup.start : markup.end])
    return {Role.NOTHING: "", Role.BREAK: "\n", Role.SPACE: " ", Role.NAME: name}[markup.role]


def _folded(chars: np.ndarray) -> np.ndarray:
    """With one kind of space and of line break, and INVISIBLE for what has no shape."""
    return np.where(chars < BASIC_PLANE, _FOLDING.take(chars, mode="clip"), chars)


class View:
    """`texts` has no markup, and `name` in place of each address or piece of code. Ranges count in `texts.chars`.

    The texts that it is given must lie end to end.
    """

    def __init__(self, typed: Text, name: str, terms: Terms) -> None:
        self.typed = typed
        self.typed_strings = typed.to_strings()
        folded = _folded(typed.chars)
        lengths = (folded != INVISIBLE).astype(np.int32)  # how many characters stand for each typed one
        bounds: dict[Protected, list[tuple[int, int]]] = {Protected.MARKUP: [], Protected.NAME: []}
        stand_ins = {}  # by where the markup starts
        self._widths = np.ones(len(lengths), np.uint8)  # of each typed letter, which may be an entity
        for base, text in zip(typed.starts.tolist(), self.typed_strings, strict=True):
            for markup in markup_in(text):
                start = base + markup.start
                end = base + markup.end
                if markup.role is not Role.WORD:
                    stand_ins[start] = _shown(markup, text, name)
                    lengths[start:end] = 0
                    lengths[start] = len(stand_ins[start])
                if markup.role in (Role.NAME, Role.WORD):
                    bounds[Protected.NAME].append((start, end))
                elif markup.role is Role.CHARACTER and is_latin_letter(stand_ins[start]):
                    self._widths[start] = end - start
                else:
                    bounds[Protected.MARKUP].append((start, end))
        offsets = offsets_of(lengths)
        self._origins = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        chars = folded[self._origins]
        if stand_ins:
            replaced = np.array(list(stand_ins))
            written = _folded(Text.of(list(stand_ins.values())).chars)
            chars[ranges(offsets[replaced], offsets[replaced + 1])] = np.where(written == INVISIBLE, SPACE, written)
        self.texts = Text(chars, offsets[typed.starts], offsets[typed.ends])
        found = {reason: np.array(pairs).T for reason, pairs in bounds.items() if pairs}
        if terms.size:
            found[Protected.TERM] = np.array(self.as_typed(*terms.found_in(self.texts)))
        self._protected = {reason: _Stretches(*stretches) for reason, stretches in found.items()}

    def read(self, start: int, end: int) -> str:
        """Empty if the range is."""
        return self.texts.chars[start:end].tobytes().decode("utf-32-le")

    def as_typed(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ranges that are not empty, in `typed.chars`."""
        lasts = self._origins[ends - 1]
        return self._origins[starts], lasts + self._widths[lasts]

    def opens_item(self, start: int) -> bool:
        """Whether the character is the first of a list's item or of a table's cell."""
        typed_start = int(self._origins[start])
        text_start = self.typed.starts[np.searchsorted(self.typed.starts, typed_start, side="right") - 1]
        before = self.typed.chars[max(typed_start - _LONGEST_ITEM_OPENING, text_start) : typed_start]
        return ends_in_item_opening(before.tobytes().decode("utf-32-le"))

    def holds(self, starts: np.ndarray, ends: np.ndarray, *reasons: Protected) -> np.ndarray:
        """For each range that is not empty: whether some of it is protected, for one of these reasons or for any."""
        return self.typed_holds(*self.as_typed(starts, ends), *reasons)

    def typed_holds(self, starts: np.ndarray, ends: np.ndarray, *reasons: Protected) -> np.ndarray:
        """`holds`, for ranges of `typed.chars`. An empty one counts if it lies within what is protected."""
        overlaps = np.zeros(len(starts), np.bool_)
        for reason, stretches in self._protected.items():
            if not reasons or reason in reasons:
                overlaps |= stretches.overlap(starts, ends)
        return overlaps
