"""Plain text that is not one document a line: hard-wrapped paragraphs, parts of sentences, and numbered lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import median

from gecforge.pipelines.readers.columns import BAD_BYTES, TEXT, Record, broken
from gecforge.pipelines.readers.content import may_go_on
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import Purpose
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.pipelines.text.likeness import ends_sentence
from gecforge.pipelines.text.unicode import HAN

LINE_NUMBER = re.compile(r"\s*[(\[]?(\d{1,18})(?:[.,:](?!\d)|[)\]|;、．，：\s])[\s|]*(?=\S)")

_NARROWEST = 12  # characters; shorter lines of one length are verse or a list
_WIDEST = 200
_FULL = 0.8  # a line that reaches this share of the usual width was broken for lack of room
_NO_ROOM = 0.95  # the same, for a line with the next word added
_FEW_LINES = 20  # in a longer file, wrapping shows in many lines
_WIDEST_CUE = 100  # columns
_MOST_HELD = 1000  # lines
# Cleaning joins no lines across an empty one, and drops the sentence after a line that ends in a comma.
_DOUBTFUL_BREAK = ",\n\n"
_PAUSES = tuple(",，、")
_LATIN_LETTERS = re.compile("[A-Za-z]+")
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
    """The usual length of the longest lines, leaving out the odd one that could not be broken."""
    lengths = sorted(map(len, lines)) or [0]
    longest = lengths[len(lengths) * 95 // 100]
    return median(length for length in lengths if length >= _FULL * longest)


def is_wrapped(head: Sequence[str]) -> bool:
    """Whether the longest lines break off in the middle of their sentences."""
    lines = [line.strip() for line in head if line.strip()]
    width = _width(lines)
    if not _NARROWEST <= width <= _WIDEST or not any(map(ends_sentence, lines)):
        return False
    full = [(line, after) for line, after in pairwise(lines) if len(line) >= _FULL * width]
    breaks = [(line, after) for line, after in full if not ends_sentence(line)]
    if sum(bool(HAN.search(line)) for line in lines) > len(lines) / 2:
        # Chinese has no small letters to show that a sentence goes on, so the lengths must agree closely.
        continued = sum(abs(len(line) - width) <= 0.1 * width for line, _ in breaks)
        return continued >= max(2, 0.5 * len(full), 0.2 * len(lines))
    continued = sum(after[0].islower() for _, after in breaks)
    return continued >= max(1, 0.25 * len(full), 0.05 * len(lines)) and not all(map(str.islower, lines))


def _may_break_off(line: str, following: str) -> bool:
    is_full = len(line) >= max(_NARROWEST, _FULL * len(following))
    return bool(following) and not ends_sentence(line) and (is_full or line.endswith(_PAUSES))


def may_be_wrapped(head: Sequence[str]) -> bool:
    """Whether a file too short to show its width has a line that may be a heading, or else half a sentence."""
    lines = list(map(str.strip, head))
    if sum(map(bool, lines)) > _FEW_LINES or not any(map(ends_sentence, lines)):
        return False
    return any(_may_break_off(*pair) for pair in pairwise(lines))


def _doubtful_records(source: OpenFile) -> Iterator[Record]:
    """A line that may break off shares a document with the next. Cleaning then joins them, or drops the halves."""
    held: list[str] = []
    for number, (line, following) in enumerate(pairwise(chain(map(str.strip, source.lines()), [""])), 1):
        held.append(line)
        if not _may_break_off(line, following):
            if line:
                yield _record(source, number - len(held) + 1, "\n".join(held))
            held = []


def _is_open(line: str) -> bool:
    """A marked heading is closed, and so is a line before a list's item, which ends in a colon or a semicolon."""
    return may_go_on(line) and not line.endswith(tuple(":;：；")) and not line.startswith(("=", "#"))


def is_ragged(head: Sequence[str]) -> bool:
    """Whether sentences often go on in the next line with no margin to break them, as in captions and verse."""
    lines = [line.strip() for line in head if line.strip()]
    width = _width(lines)
    shortest_full = _FULL * width if is_wrapped(head) else _WIDEST
    following = [after for line, after in pairwise(lines) if _is_open(line) and len(line) < shortest_full]
    # Formulas and code start with small letters too, but have no accents.
    if sum(after[0].islower() and not after.isascii() for after in following) >= max(2, 0.05 * len(lines)):
        return True
    # A capital or a Chinese character may also follow a heading. But headings are few, and head longer lines.
    columns = 2 * width if any(map(HAN.search, lines)) else width
    return columns <= _WIDEST_CUE and sum(map(ends_sentence, following)) >= max(2, 0.1 * len(lines))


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
        if not _is_open(line) or len(held) > _MOST_HELD:
            yield _record(source, first, "".join(held))
            held = ["…"] if _is_open(line) else []
    if held:
        yield _record(source, first, "".join(held))


def _continues(previous: str, line: str, width: float, is_after_gap: bool) -> bool:
    """Whether `line` belongs to the paragraph whose last line so far is `previous`."""
    text = line.strip()
    is_chinese = HAN.search(previous) is not None
    first_word = text[0] if text[0] >= _FIRST_WIDE_CHARACTER else text.split(maxsplit=1)[0]
    needed_width = len(previous) + 1 + len(first_word)
    if ends_sentence(previous):
        had_no_room = needed_width > width and not line.startswith(_INDENTS)
        return not is_after_gap and (had_no_room or text[0].islower())
    if is_chinese:  # Its lines hold fewer characters if they were cut by their width on the page.
        return needed_width >= _FULL * width
    return text[0].islower() or (needed_width >= _NO_ROOM * width and not is_after_gap)


def _joined(lines: Sequence[str], width: float) -> str:
    is_chinese = sum(len(HAN.findall(line)) for line in lines[:3]) > sum(map(len, lines[:3])) / 4
    if not is_chinese:
        return " ".join(lines)
    pieces = [lines[0]]
    for previous, line in pairwise(lines):
        # A full line of Chinese may end anywhere, even in a Latin word.
        parts_latin_words = len(previous) < width and _LATIN_LETTERS.fullmatch(previous[-1] + line[0])
        pieces.append(" " + line if parts_latin_words else line)
    return "".join(pieces)


def paragraph_records(source: OpenFile) -> Iterator[Record]:
    """One document for each paragraph of hard-wrapped lines."""
    if source.reading.format is None and source.purpose is Purpose.CLEAN_TEXT and is_ragged(source.head):
        yield from _ragged_records(source)
        return
    if source.reading.format is None and not is_wrapped(source.head):
        yield from _doubtful_records(source)
        return
    width = _width([line.strip() for line in source.head if line.strip()])
    paragraph: list[str] = []
    first = 0  # the numbers of the paragraph's lines
    last = 0
    length = 0
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        is_very_long = length > LONGEST_TEXT // 2 and ends_sentence(paragraph[-1])
        if paragraph and (is_very_long or not _continues(paragraph[-1], line, width, number > last + 1)):
            yield _record(source, first, _joined(paragraph, width))
            paragraph = []
            length = 0
        if not paragraph:
            first = number
        paragraph.append(line.strip())
        length += len(line)
        last = number
    if paragraph:
        yield _record(source, first, _joined(paragraph, width))
