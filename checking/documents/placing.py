"""Turn an edit of a passage's prose into an edit of the source, which keeps its markup and its line breaks."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from gecforge.checking.documents.passages import OBJECT, Passage, RunKind
from gecforge.pipelines.text.unicode import HAN_RANGE

# Each Chinese character counts as a word.
_WORD_OR_MARK = re.compile(rf"(?:[^\W{HAN_RANGE}]|[\u0300-\u036f])+|.", re.DOTALL)


class Change(NamedTuple):
    """Put `text` in the place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str


class CannotPlace(Exception):
    """The edit changes an object, empties an element, strands a line break, or cannot be spelled in the format."""


def changed_words(old: str, change: Change) -> Iterator[Change]:
    """Cut a change into those of single words, so that a word which stays keeps its formatting."""
    # Where only spaces change, every letter stays in its place, since markup may lie within a word that is parted.
    words_of = list if old.replace(" ", "") == change.text.replace(" ", "") else _WORD_OR_MARK.findall
    old_words = words_of(old)
    new_words = words_of(change.text)
    starts = list(accumulate(map(len, old_words), initial=change.start))
    for tag, first, last, new_first, new_last in Levenshtein.opcodes(old_words, new_words).as_list():
        words = new_words[new_first:new_last]
        if tag == "replace":  # Its two sides have one length.
            yield from map(Change, starts[first:last], starts[first + 1 : last + 1], words)
        elif tag != "equal":
            yield Change(starts[first], starts[last], "".join(words))


def narrowed(text: str, change: Change) -> Change:
    """Leave out the letters that stay at both ends of a word, since markup or a new format may start between them."""
    old = text[change.start : change.end]
    before = Prefix.similarity(old, change.text)
    after = Postfix.similarity(old[before:], change.text[before:])
    return Change(change.start + before, change.end - after, change.text[before : len(change.text) - after])


class Placer:
    """Places edits of one passage. `escaped` spells new prose as the source needs it."""

    def __init__(self, passage: Passage, source: str, escaped: Callable[[str], str]) -> None:
        self._text = passage.text
        self._source = source
        self._escaped = escaped
        self._runs = [run for run in passage.runs if run.text]
        self._starts = list(accumulate((len(run.text) for run in self._runs), initial=0))
        runs_at = zip(self._starts, self._runs, strict=False)
        self._breaks = [start for start, run in runs_at if run.kind is RunKind.LINE_BREAK]

    def bounds(self, start: int, end: int) -> tuple[int, int]:
        """Give the range of the source that spells a range of the prose."""
        if start == end:
            return self._gap(start), self._gap(start)
        return self._spelling(start)[0], self._spelling(end - 1)[1]

    def place(self, change: Change) -> Change:
        """Give the same change as one of the source. Its text holds the markup and line breaks of its range."""
        if change.text.count(OBJECT) != self._text.count(OBJECT, change.start, change.end):
            raise CannotPlace
        index = self._run_at(change.start)
        run = self._runs[index]
        is_whole_run = change.end - change.start == len(run.text)
        if not is_whole_run and run.kind is RunKind.VERBATIM and change.start < change.end <= self._starts[index + 1]:
            return Change(*self.bounds(change.start, change.end), self._escaped(change.text))
        change = self._with_room_for_breaks(self._of_whole_escapes(change))
        parts = [
            part
            for in_line in self._by_line(change)
            for of_word in changed_words(self._text[in_line.start : in_line.end], in_line)
            for part in self._in_source(self._of_whole_escapes(narrowed(self._text, of_word)))
        ]
        if self._empties_element(change, parts):
            raise CannotPlace
        start, end = self.bounds(change.start, change.end)
        start = copied_to = min([start, *(part.start for part in parts)])
        written = []
        for part in parts:
            written += [self._source[copied_to : part.start], part.text]
            copied_to = max(copied_to, part.end)
        return Change(start, max(end, copied_to), "".join(written) + self._source[copied_to:end])

    def _empties_element(self, change: Change, parts: list[Change]) -> bool:
        """Tell whether a text between two tags would lose all its characters, as a link of one doubled word would."""
        deleted = {part.start for part in parts if not part.text} - {part.start for part in parts if part.text}
        for index in range(self._run_at(change.start), self._run_at(max(change.end - 1, 0)) + 1):
            run = self._runs[index]
            neighbours = self._runs[max(index - 1, 0) : index] + self._runs[index + 1 : index + 2]
            stands_alone = all(other.end != run.start and other.start != run.end for other in neighbours)
            if stands_alone and run.text.strip() and deleted.issuperset(range(run.start, run.end)):
                return True
        return False

    def _run_at(self, at: int) -> int:
        return min(bisect_right(self._starts, at), len(self._runs)) - 1

    def _spelling(self, at: int) -> tuple[int, int]:
        """Give the range of the source that spells one character."""
        index = self._run_at(at)
        run = self._runs[index]
        if run.kind is not RunKind.VERBATIM:
            return run.start, run.end
        start = run.start + at - self._starts[index]
        return start, start + 1

    def _gap(self, at: int) -> int:
        """An insertion follows the character before it, unless it opens a line, whose prefix must stay first."""
        opens_line = not at or self._runs[self._run_at(at - 1)].kind is RunKind.LINE_BREAK
        return self._spelling(at)[0] if opens_line else self._spelling(at - 1)[1]

    def _widened(self, change: Change, start: int, end: int) -> Change:
        return Change(start, end, self._text[start : change.start] + change.text + self._text[change.end : end])

    def _of_whole_escapes(self, change: Change) -> Change:
        """Widen a change that starts or ends within an escape of several characters."""
        start, end = change.start, change.end
        first = self._run_at(start)
        last = self._run_at(max(end - 1, 0))
        if self._runs[first].kind is RunKind.ESCAPE and start < self._starts[first + 1]:
            start = self._starts[first]
        if self._runs[last].kind is RunKind.ESCAPE and end:
            end = self._starts[last + 1]
        return self._widened(change, start, end)

    def _breaks_in(self, change: Change) -> list[int]:
        return self._breaks[bisect_left(self._breaks, change.start) : bisect_left(self._breaks, change.end)]

    def _with_room_for_breaks(self, change: Change) -> Change:
        """Each line break needs a space to stand for. A change that has too few takes in the nearest ones."""
        while len(self._breaks_in(change)) > change.text.count(" "):
            before = self._text.rfind(" ", 0, change.start)
            after = self._text.find(" ", change.end)
            if after >= 0 and (before < 0 or after - change.end < change.start - before):
                change = self._widened(change, change.start, after + 1)
            elif before >= 0:
                change = self._widened(change, before, change.end)
            else:
                raise CannotPlace
            runs = self._runs[self._run_at(change.start) : self._run_at(change.end - 1) + 1]
            if any(self._source[run.end : following.start].strip("> \t") for run, following in pairwise(runs)):
                raise CannotPlace  # A word would move into or out of its markup.
        return change

    def _by_line(self, change: Change) -> Iterator[Change]:
        """Share the new words out among the lines. Each line gets as many as it had, while they last."""
        breaks = self._breaks_in(change)
        words = change.text.split(" ")
        start = change.start
        for lines_left, line_break in zip(range(len(breaks), 0, -1), breaks, strict=True):
            count = min(self._text.count(" ", start, line_break) + 1, len(words) - lines_left)
            yield Change(start, line_break, " ".join(words[:count]))
            words = words[count:]
            start = line_break + 1
        yield Change(start, change.end, " ".join(words))

    def _in_source(self, change: Change) -> Iterator[Change]:
        """The new text takes the place of the first character. The others go, and the markup between them stays."""
        text = self._escaped(change.text)
        if change.start == change.end:
            yield Change(*self.bounds(change.start, change.end), text)
        for at in range(change.start, change.end):
            if self._runs[self._run_at(at)].kind is RunKind.OBJECT:
                raise CannotPlace
            yield Change(*self._spelling(at), text if at == change.start else "")
