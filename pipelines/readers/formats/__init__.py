"""The table of formats that every command reads by. A new one needs a row here, and a sign in detection.py."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from gecforge.pipelines.readers.columns import Record
from gecforge.pipelines.readers.formats.detection import detect
from gecforge.pipelines.readers.formats.json_files import json_records
from gecforge.pipelines.readers.formats.markup import cged_records, wikiextractor_records
from gecforge.pipelines.readers.formats.parquet import parquet_records
from gecforge.pipelines.readers.formats.plain_text import numbered_records, paragraph_records
from gecforge.pipelines.readers.formats.tables import table_records
from gecforge.pipelines.readers.formats.tokenised import conll_records, conllu_records, m2_records
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import Purpose
from gecforge.schemas.exceptions import GecforgeError


class Format(NamedTuple):
    """A row of the table: what a format is good for, and how it is read."""

    description: str
    holds: tuple[Purpose, ...]  # what it can serve, besides --exclude
    read: Callable[[OpenFile], Iterator[Record]] | None = None  # None if records.py leaves the parsing to the workers
    unit: str = "line"  # what the numbers of its records count


_TEXT = (Purpose.CLEAN_TEXT,)
_LABELS = (Purpose.CORRECTIONS,)
_EITHER = _TEXT + _LABELS

PARALLEL = "parallel"  # the one format that spans several files; labelled.py reads it
FORMATS = {
    "text": Format("plain text", _TEXT),
    "paragraphs": Format("hard-wrapped text", _TEXT, paragraph_records),
    "numbered": Format("numbered lines", _TEXT, numbered_records),
    "wikipedia": Format("a Wikipedia dump", _TEXT),
    "wikiextractor": Format("wikiextractor's output", _TEXT, wikiextractor_records),
    "conllu": Format("CoNLL-U", _TEXT, conllu_records),
    "jsonl": Format("JSON Lines", _EITHER),
    "json": Format("JSON", _EITHER, json_records, "record"),
    "csv": Format("CSV", _EITHER, partial(table_records, default_delimiter=",")),
    "tsv": Format("TSV", _EITHER, partial(table_records, default_delimiter="\t")),
    "parquet": Format("Parquet", _EITHER, parquet_records, "row"),
    "m2": Format("M2", _LABELS, m2_records),
    "cged": Format("CGED's SGML", _LABELS, cged_records),
    "conll": Format("CoNLL", _LABELS, conll_records),
    PARALLEL: Format("line-aligned files", _LABELS),
}


def _check_options(source: OpenFile, found: Format) -> None:
    """A column's name may be meant for other files among the inputs, unless --format speaks for them all."""
    reading = source.reading
    has_columns = found.holds == _EITHER
    for column in reading.chosen_columns:
        if not has_columns and (reading.format or column.isdecimal()):
            raise GecforgeError(f"{source.name}: read as {found.description}, it has no column {column!r}")
    if reading.no_header and reading.format not in (None, "csv", "tsv"):
        raise GecforgeError(f"--no-header is for tables, not for --format {reading.format}")


def checked_format(source: OpenFile) -> str:
    """The format that the user named, or else the file's own. Refuses one that cannot hold what is wanted."""
    name = detect(source) if source.reading.format is None else source.reading.format
    if name not in FORMATS:
        raise GecforgeError(f"unknown format {name!r}; choose from: {', '.join(FORMATS)}")
    found = FORMATS[name]
    _check_options(source, found)
    if source.purpose is Purpose.ALL_TEXT or source.purpose in found.holds:
        return name
    if source.purpose is Purpose.CLEAN_TEXT:
        raise GecforgeError(
            f"{source.name}: {found.description} holds sentences with errors, not clean text; "
            "`gecforge import` makes a dataset of corrected sentences, and `build` can read that"
        )
    if not any(map(str.strip, source.head)):
        raise GecforgeError(f"{source.name}: no pairs of sentences")
    raise GecforgeError(
        f"{source.name}: read as {found.description}, it holds no corrections. For a table, pass --format csv or tsv; "
        "for line-aligned files, pass --format parallel and name the wrong sentences' file first"
    )
