"""Read wrong and corrected sentences from tables, JSON Lines, VSEC, M2 and NLPCC 2018's training format."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import dropwhile, islice
from typing import Any

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import lines_in
from gecforge.pipelines.readers.records import Chunk, Columns, MissingColumn, Record, chunks_of, gathered
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import read_m2

LONGEST_PAIR = 20_000  # characters a side; aligning takes time in proportion to the product of the lengths
_NLPCC, _LINES_TO_TELL = re.compile(r'\s*("?)\d+\1\t\1\d+\1\t'), 5
_NAMES = [
    ("text", "target"),
    ("source", "target"),
    ("src", "tgt"),
    ("wrong", "right"),
    ("wrong", "correct"),
    ("incorrect", "correct"),
    ("original", "corrected"),
    ("input", "output"),
]


def _names(columns: Collection[str]) -> tuple[str, str] | None:
    return next((names for names in _NAMES if names[0] in columns and names[1] in columns), None)


_COLUMNS = Columns(
    lambda columns: "annotations" in columns or _names(columns) is not None,
    "columns 'text' and 'target'",
    "give the wrong and the corrected sentence these names, or part them with a tab",
    unnamed=_NAMES[0],
)


def _sentences(record: dict[str, Any], place: str) -> list[str]:
    """The two sentences of a record, which loses their columns."""
    try:
        if names := _names(record):
            sides = [record.pop(name) or "" for name in names]
        elif "annotations" in record:  # VSEC
            labels = record["annotations"]
            typed = [label["current_syllable"] for label in labels]
            meant = (
                own if label["is_correct"] else "".join(label["alternative_syllables"][:1])
                for own, label in zip(typed, labels, strict=True)
            )
            sides = [" ".join(typed), " ".join(filter(None, meant))]
        else:
            raise _COLUMNS.missing(place, record)
        sides = [str.strip(side) for side in sides]
    except KeyError as error:
        raise GecforgeError(f"{place}: an annotation has no {error}") from None
    except TypeError:
        raise GecforgeError(f"{place}: a sentence or an annotation holds something other than text") from None
    if max(map(len, sides)) > LONGEST_PAIR:
        raise GecforgeError(f"{place}: longer than the limit of {LONGEST_PAIR:,} characters; split it into sentences")
    return sides


def _annotated(file: Input, encoding: str) -> Iterator[Record]:
    """One pair for each annotator."""
    for sentence in read_m2(lines_in(file, encoding), file.path):
        for edits in sentence.annotations:
            yield sentence.line, {"text": " ".join(sentence.tokens), "target": " ".join(sentence.corrected(edits))}


def _numbered(file: Input, encoding: str) -> Iterator[Record]:
    """NLPCC 2018: a number, the count of corrections, the source, and the corrections. With none, it is right."""
    below_title = dropwhile(lambda own: "\t" not in own[1].strip(), enumerate(lines_in(file, encoding), 1))
    for number, line in below_title:
        if found := _NLPCC.match(line):
            text, *targets = (next(csv.reader([line], delimiter="\t")) if found[1] else line.split("\t"))[2:]
            yield from ((number, {"text": text, "target": own}) for own in list(filter(str.strip, targets)) or [text])
        elif line.strip():
            raise GecforgeError(f"{file.path}: line {number}: expected a number, a count and sentences, parted by tabs")


def _top(file: Input, encoding: str) -> list[str]:
    return list(islice(filter(str.strip, lines_in(file, encoding)), _LINES_TO_TELL))


def _is_m2(file: Input, top: list[str]) -> bool:
    return file.suffix == ".m2" or all(line.startswith(("S ", "A ")) and "\t" not in line for line in top)


def _chunks(file: Input, encoding: str) -> Iterator[Chunk]:
    if file.format in ("text", "tsv"):
        top = _top(file, encoding)
        if _is_m2(file, top) or any(map(_NLPCC.match, top)):
            records = (_annotated if _is_m2(file, top) else _numbered)(file, encoding)
            return (Chunk(file, batch, 0) for batch in gathered(records))
    return chunks_of(file, encoding, _COLUMNS)


def holds_pairs(file: Input, encoding: str) -> bool:
    """Rather than sentences alone."""
    try:
        first = next((record for chunk in _chunks(file, encoding) for _, record in chunk.records()), {})
    except MissingColumn:
        return False
    return _COLUMNS.suffice(first)


def written_pairs(file: Input, encoding: str) -> Iterator[tuple[list[str], list[dict[str, Any]]]]:
    """Batches of sentences as typed, each wrong one before its correction; and the rest of each pair's record."""
    for chunk in _chunks(file, encoding):
        records = list(chunk.records())
        typed = [side for number, record in records for side in _sentences(record, chunk.place(number))]
        yield typed, [record for _, record in records]
