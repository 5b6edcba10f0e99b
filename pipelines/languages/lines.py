"""What every language's splitter starts from and ends with: the lines of some documents, and its sentences' spans."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.wrapping import FULL
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel, view
from gecforge.pipelines.text.unicode import NEWLINE

# The bits of a sentence's place that every language has.
WHOLE_LINE = 1 << 0  # it is the only sentence of its line
AFTER_OPEN_LINE = 1 << 1  # it may be the second half of a sentence that the line before broke off


class Spans(NamedTuple):
    """Room for the lines or the sentences of some documents."""

    starts: np.ndarray
    ends: np.ndarray
    owners: np.ndarray  # the index of each one's document
    places: np.ndarray  # the bits above, and the language's own

    @classmethod
    def room_for(cls, documents: Text) -> "Spans":
        """Each takes up a character at least."""
        return cls(*np.empty((len(cls._fields), documents.total_length), np.int32))

    def first(self, count: int) -> "Spans":
        return Spans(*(array[:count] for array in self))

    def within(self, documents: Text) -> tuple[Text, np.ndarray, np.ndarray]:
        """Return the spans as text, the document of each, and the bits of its place there."""
        return Text(documents.chars, self.starts, self.ends), self.owners, self.places


@helper
def add_span(spans: Spans, count: int, start: int, end: int, owner: int, place: int) -> int:
    """Write one after the first `count`, and return their new number."""
    spans.starts[count] = start
    spans.ends[count] = end
    spans.owners[count] = owner
    spans.places[count] = place
    return count + 1


@helper
def _line_length(rest: np.ndarray) -> int:
    """The length of the first line of a normalised text."""
    for at in range(len(rest)):
        if rest[at] == NEWLINE:
            return at
    return len(rest)


@kernel
def _find_lines(documents: Text, lines: Spans) -> int:
    count = 0
    for document in range(len(documents.starts)):
        start = documents.starts[document]
        while start < documents.ends[document]:
            end = start + _line_length(documents.chars[start : documents.ends[document]])
            count = add_span(lines, count, start, end, document, 0)
            start = end + 1
    return count


def lines_of(documents: Text) -> Spans:
    """Every line, without its line break."""
    lines = Spans.room_for(documents)
    return lines.first(_find_lines(documents, lines))


def paragraphs_of(sentences: Text, owners: np.ndarray) -> np.ndarray:
    """Number the lines that hold sentences, from 0 in each document, and return the number of each sentence's."""
    lines = np.searchsorted(np.flatnonzero(sentences.chars == NEWLINE), sentences.starts)
    running_count = np.cumsum(np.diff(lines, prepend=0) > 0, dtype=np.int32)
    return running_count - running_count[np.searchsorted(owners, owners)]


@view
def rest_after(documents: Text, lines: Spans, number: int) -> np.ndarray:
    """The characters of a line's document that follow it. None follow its last."""
    return documents.chars[lines.ends[number] + 1 : documents.ends[lines.owners[number]]]


@helper
def may_be_wrapped(length: int, rest: np.ndarray, shortest: int) -> bool:
    """Whether a line without a stop is as likely to be half a sentence as a heading.

    That is so if it has at least `shortest` characters, and the next line, which starts `rest`, is hardly longer.
    """
    if length < shortest:
        return False
    reach = int(length / FULL) + 2
    return _line_length(rest[:reach]) < reach
