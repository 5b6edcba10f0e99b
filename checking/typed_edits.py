"""The edits between what a corrector read and what it wrote, as edits of the text that was typed."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from gecforge.checking.view import Protected, View
from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.rows import Edit


def replacement(sentence: str, start: int, end: int, meant: str) -> Edit:
    """With the type and rule that would make this error."""
    neighbours = sentence[max(start - 1, 0) : start], sentence[end : end + 1]
    return Edit(start, end, meant, *language("zh").classify(sentence[start:end], meant, neighbours))


def _runs(flags: Sequence[bool], first: int) -> Iterator[tuple[int, int]]:
    """The start and end of each run of true flags, whose places count from `first`."""
    for is_true, run in groupby(flags):
        end = first + len(list(run))
        if is_true:
            yield first, end
        first = end


def edits_in_place(sentence: str, rewritten: str) -> list[Edit]:
    """Of a rewriting that only replaces characters. An alignment might find a deletion and an insertion in it."""
    differs = [old != new for old, new in zip(sentence, rewritten, strict=True)]
    return [replacement(sentence, start, end, rewritten[start:end]) for start, end in _runs(differs, 0)]


def _typed_insertion(view: View, base: int, edit: Edit) -> Iterator[Edit]:
    """It follows the character before it, unless it opens its sentence. Nothing is added beside a stand-in."""
    at = base + edit.start
    neighbour = np.array([at - 1 if edit.start else at])
    starts, ends = view.as_typed(neighbour, neighbour + 1)
    place = ends if edit.start else starts
    around = np.clip([at - 1, at], base, len(view.texts.chars) - 1)
    if not (view.typed_holds(place, place).any() or view.holds(around, around + 1, Protected.NAME).any()):
        yield edit._replace(start=int(place[0]), end=int(place[0]))


def _typed_change(view: View, base: int, sentence: str, edit: Edit) -> Iterator[Edit]:
    places = np.arange(base + edit.start, base + edit.end)
    if not view.holds(places[:1], places[-1:] + 1)[0]:
        starts, ends = view.as_typed(places[:1], places[-1:] + 1)
        yield edit._replace(start=int(starts[0]), end=int(ends[0]))
    elif len(edit.replacement) == len(places) > 1 and sorted(edit.replacement) != sorted(
        sentence[edit.start : edit.end]
    ):
        # A typo beside a listed term is still mended, though the model changed both at once.
        for at, new in enumerate(edit.replacement, edit.start):
            if new != sentence[at]:
                yield from _typed_change(view, base, sentence, replacement(sentence, at, at + 1, new))


def as_typed(view: View, base: int, sentence: str, edits: Sequence[Edit]) -> Iterator[Edit]:
    """Those that touch nothing protected, with offsets into `view.typed.chars`. `sentence` starts at `base`."""
    for edit in edits:
        if edit.start == edit.end:
            yield from _typed_insertion(view, base, edit)
        else:
            yield from _typed_change(view, base, sentence, edit)
