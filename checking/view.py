"""Protect what is not prose inside passages. A model reads them without it, and this knows the way back."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property

import numpy as np

from gecforge.checking.documents.passages import OBJECT
from gecforge.checking.markup import character_of, is_latin_letter
from gecforge.checking.terms import Terms
from gecforge.pipelines.text.batch import Text, offsets_of, ranges
from gecforge.pipelines.text.markup import Markup, Role, markup_in, unbounded_file_names
from gecforge.pipelines.text.unicode import BASIC_PLANE, INVISIBLE, NEWLINE, SPACE, folding

_FOLDING = folding()
_FOLDING[ord("\t")] = NEWLINE  # A tab parts cells.


class Protected(Enum):
    """Why a part of a text may not be marked or changed."""

    MARKUP = auto()  # The model does not see it, or sees the character that it stands for.
    NAME = auto()  # An address, a formula or code. The model sees a name there.
    TERM = auto()  # The user listed it.


class _Stretches:
    """Ranges of the typed characters. They may overlap."""

    def __init__(self, bounds: Sequence[tuple[int, int]]) -> None:
        self._starts = sorted(start for start, _ in bounds)
        self._ends = sorted(end for _, end in bounds)

    def overlap(self, start: int, end: int) -> bool:
        """An empty range overlaps a stretch that it lies within."""
        return bisect_left(self._starts, end) > bisect_right(self._ends, start)


def _shown(markup: Markup, text: str, name: str) -> str:
    if markup.role is Role.CHARACTER:
        return character_of(text[markup.start : markup.end])
    return {Role.NOTHING: "", Role.BREAK: "\n", Role.NAME: name}[markup.role]


def _folded(chars: np.ndarray) -> np.ndarray:
    """Give one kind of space and of line break, and INVISIBLE for what has no shape."""
    return np.where(chars < BASIC_PLANE, _FOLDING.take(chars, mode="clip"), chars)


def _markup_and_objects(text: str) -> list[Markup]:
    """Give both in order. An object within other markup is a part of that."""
    found = []
    free_from = 0
    for markup in [*markup_in(text), Markup(len(text), len(text), Role.NOTHING)]:
        while (at := text.find(OBJECT, free_from, markup.start)) >= 0:
            found.append(Markup(at, at + 1, Role.NAME))
            free_from = at + 1
        found.append(markup)
        free_from = markup.end
    return found[:-1]


class View:
    """`texts` has no markup, and `name` in place of each address or piece of code. Ranges count in `texts.chars`.

    Typed ranges count in the passages as they were given, laid end to end.
    """

    def __init__(self, passages: Sequence[str], name: str, terms: Terms) -> None:
        typed = Text.of(passages)
        self.typed_starts: list[int] = typed.starts.tolist()
        folded = _folded(typed.chars)
        lengths = (folded != INVISIBLE).astype(np.int32)  # how many characters stand for each typed one
        bounds: dict[Protected, list[tuple[int, int]]] = {reason: [] for reason in Protected}
        stand_ins = {}  # by where the markup starts
        self._widths = np.ones(len(lengths), np.uint8)  # of each typed letter, which may be an entity
        for base, text in zip(self.typed_starts, passages, strict=True):
            for markup in _markup_and_objects(text) if OBJECT in text else markup_in(text):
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
            bounds[Protected.NAME] += ((base + start, base + end) for start, end in unbounded_file_names(text))
        offsets = offsets_of(lengths)
        self._origins = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        chars = folded[self._origins]
        if stand_ins:
            replaced = np.array(list(stand_ins))
            written = _folded(Text.of(list(stand_ins.values())).chars)
            chars[ranges(offsets[replaced], offsets[replaced + 1])] = np.where(written == INVISIBLE, SPACE, written)
        self.texts = Text(chars, offsets[typed.starts], offsets[typed.ends])
        if terms.size:
            bounds[Protected.TERM] = list(map(self.as_typed, *terms.found_in(self.texts)))
        self._protected = {reason: _Stretches(pairs) for reason, pairs in bounds.items() if pairs}

    @cached_property
    def string(self) -> str:
        """All of `texts.chars`."""
        return self.texts.chars.tobytes().decode("utf-32-le")

    def as_typed(self, start: int, end: int, *, opens_sentence: bool = False) -> tuple[int, int]:
        """Give the typed range. An empty one follows the character before it, unless it opens its sentence."""
        if start == end and opens_sentence:
            return self._origins.item(start), self._origins.item(start)
        last = self._origins.item(end - 1)
        typed_end = last + self._widths.item(last)
        return typed_end if start == end else self._origins.item(start), typed_end

    def protects(self, typed_start: int, typed_end: int, *reasons: Protected) -> bool:
        """Tell whether some of a typed range is protected, for one of these reasons or for any."""
        return any(
            stretches.overlap(typed_start, typed_end)
            for reason, stretches in self._protected.items()
            if not reasons or reason in reasons
        )
