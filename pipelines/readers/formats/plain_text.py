"""Plain text that is not one document a line: hard-wrapped paragraphs, and numbered lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from gecforge.pipelines.readers.columns import BAD_BYTES, TEXT, Record, broken
from gecforge.pipelines.readers.content import HAN, ends_sentence
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.text.batch import LONGEST_TEXT

LINE_NUMBER = re.compile(r"\s*[(\[]?(\d{1,18})(?:[.,:](?!\d)|[)\]|;、．，：\s])[\s|]*(?=\S)")

_NARROWEST = 12  # characters; shorter lines of one length are verse or a list
_WIDEST = 200
_FULL = 0.8  # a line that reaches this share of the usual width was broken for lack of room
_FIRST_WIDE_CHARACTER = "\u2e80"  # from here on, scripts are written without spaces
_INDENTS = (" ", "\t", "\u3000")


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


def _width(lines: Sequence[str]) -> float:
    """The usual length of a line that stops in the middle of a sentence."""
    lengths = [len(line) for line in lines if not ends_sentence(line)] or list(map(len, lines)) or [0]
    longest = sorted(lengths)[len(lengths) * 9 // 10]
    return median(length for length in lengths if 2 * length >= longest)  # without the headings


def is_wrapped(head: Sequence[str]) -> bool:
    """Whether lines of one width, with none much longer, break off in the middle of their sentences."""
    lines = [line.strip() for line in head if line.strip()]
    width = _width(lines)
    if not _NARROWEST <= width <= _WIDEST or sum(len(line) > 1.5 * width for line in lines) > 0.05 * len(lines):
        return False
    if not any(ends_sentence(line) for line in lines):
        return False
    breaks = [(line, after) for line, after in pairwise(lines) if len(line) > width / 2 and not ends_sentence(line)]
    continued = sum(
        abs(len(line) - width) <= 0.1 * width if HAN.search(line) else after[0].islower() for line, after in breaks
    )
    # A line in small letters is a sure sign. Chinese has none, so one line of it might be a title.
    fewest = 2 if HAN.search(lines[0]) else 1
    return continued >= max(fewest, 0.6 * len(breaks), 0.2 * len(lines))


def _continues(previous: str, line: str, width: float, is_after_gap: bool) -> bool:
    """Whether `line` belongs to the paragraph whose last line so far is `previous`."""
    text = line.strip()
    first_word = text[0] if text[0] >= _FIRST_WIDE_CHARACTER else text.split(maxsplit=1)[0]
    was_full = len(previous) + len(first_word) >= _FULL * width
    if ends_sentence(previous):
        had_no_room = len(previous) + 1 + len(first_word) > width
        return not is_after_gap and ((had_no_room and not line.startswith(_INDENTS)) or text[0].islower())
    return text[0].islower() or (was_full and not (is_after_gap and text[0].isupper()))


def _joined(lines: Sequence[str]) -> str:
    pieces = [lines[0]]
    for previous, line in pairwise(lines):
        is_spaced = previous[-1] < _FIRST_WIDE_CHARACTER and line[0] < _FIRST_WIDE_CHARACTER
        pieces.append(" " + line if is_spaced and not HAN.search(previous[-3:] + line[:3]) else line)
    return "".join(pieces)


def paragraph_records(source: OpenFile) -> Iterator[Record]:
    """One document for each paragraph of hard-wrapped lines."""
    width = _width([line.strip() for line in source.head if line.strip()])
    paragraph: list[str] = []
    first = last = length = 0
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        is_very_long = length > LONGEST_TEXT // 2 and ends_sentence(paragraph[-1])
        if paragraph and (is_very_long or not _continues(paragraph[-1], line, width, number > last + 1)):
            yield _record(source, first, _joined(paragraph))
            paragraph = []
            length = 0
        if not paragraph:
            first = number
        paragraph.append(line.strip())
        length += len(line)
        last = number
    if paragraph:
        yield _record(source, first, _joined(paragraph))
