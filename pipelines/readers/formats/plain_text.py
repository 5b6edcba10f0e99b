"""Plain text that is not one document a line: hard-wrapped paragraphs, parts of sentences, and numbered lines."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from gecforge.pipelines.languages.wrapping import (
    continues_paragraph,
    is_open_line,
    is_ragged,
    is_wrapped,
    joined_paragraph,
    may_break_off,
    usual_width,
)
from gecforge.pipelines.readers.columns import BAD_BYTES, TEXT, Record, broken
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import Purpose
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.pipelines.text.likeness import ends_sentence

LINE_NUMBER = re.compile(r"\s*[(\[]?(\d{1,18})(?:[.,:](?!\d)|[)\]|;、．，：\s])[\s|]*(?=\S)")

_MOST_HELD = 1000  # lines
# Cleaning joins no lines across an empty one, and drops the sentence after a line that ends in a comma.
_DOUBTFUL_BREAK = ",\n\n"


def _record(source: OpenFile, number: int, text: str, **fields: str) -> Record:
    if "\0" in text:
        return number, broken(BAD_BYTES, text)
    return number, {source.reading.text_column or TEXT: text, **fields}


def numbered_records(source: OpenFile) -> Iterator[Record]:
    """One document a line, behind its number."""
    for number, line in enumerate(source.lines(), 1):
        if prefix := LINE_NUMBER.match(line):
            yield _record(source, number, line[prefix.end() :], id=prefix[1])
        elif line.strip():
            yield _record(source, number, line)


def _doubtful_records(source: OpenFile) -> Iterator[Record]:
    """A line that may break off shares a document with the next. Cleaning then joins them, or drops the halves."""
    held: list[str] = []
    for number, (line, following) in enumerate(pairwise(chain(map(str.strip, source.lines()), [""])), 1):
        held.append(line)
        if not may_break_off(line, following):
            if line:
                yield _record(source, number - len(held) + 1, "\n".join(held))
            held = []


def _ragged_records(source: OpenFile) -> Iterator[Record]:
    """A line that starts with a small letter is joined to the one before. After any other open line, it is in doubt."""
    held: list[str] = []
    first = 0
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        if not line:
            continue
        if held:
            held.append(" " if line[0].islower() and not ends_sentence(held[-1]) else _DOUBTFUL_BREAK)
        else:
            first = number
        held.append(line)
        if not is_open_line(line) or len(held) > _MOST_HELD:
            yield _record(source, first, "".join(held))
            held = ["…"] if is_open_line(line) else []
    if held:
        yield _record(source, first, "".join(held))


def paragraph_records(source: OpenFile) -> Iterator[Record]:
    """One document for each paragraph of hard-wrapped lines."""
    if source.reading.format is None and source.purpose is Purpose.CLEAN_TEXT and is_ragged(source.head):
        yield from _ragged_records(source)
        return
    if source.reading.format is None and not is_wrapped(source.head):
        yield from _doubtful_records(source)
        return
    width = usual_width([line.strip() for line in source.head if line.strip()])
    paragraph: list[str] = []
    first = 0  # the numbers of the paragraph's lines
    last = 0
    length = 0
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        is_very_long = length > LONGEST_TEXT // 2 and ends_sentence(paragraph[-1])
        if paragraph and (is_very_long or not continues_paragraph(paragraph[-1], line, width, number > last + 1)):
            yield _record(source, first, joined_paragraph(paragraph, width))
            paragraph = []
            length = 0
        if not paragraph:
            first = number
        paragraph.append(line.strip())
        length += len(line)
        last = number
    if paragraph:
        yield _record(source, first, joined_paragraph(paragraph, width))
