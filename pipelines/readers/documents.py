"""Turn a chunk's records into documents: their text, and where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gecforge.pipelines.readers.records import BROKEN, Chunk, Columns, broken, column_of
from gecforge.pipelines.readers.wiki.dumps import SKIPPED
from gecforge.pipelines.text.batch import LONGEST_TEXT, Text
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import ORIGIN


@dataclass(frozen=True)
class Reading:
    """The options that the cleaned corpus depends on."""

    encoding: str
    text_column: str
    source: str | None
    license: str | None
    is_tolerant: bool

    @property
    def columns(self) -> Columns:
        return column_of(self.text_column)


BAD_RECORD = "bad-record"


def origin_of(record: dict[str, Any], source: str | None, license: str | None) -> list[str]:
    """The ORIGIN fields of a record; empty where it has none."""
    document = record.get("document", record.get("id"))
    terms = record.get("license") or record.get("licence") or license
    fields = record.get("source") or source, document, record.get("url"), terms
    return ["" if value is None else str(value).strip() for value in fields]


def origin_columns(origins: Sequence[Sequence[str]]) -> list[Text]:
    return [Text.of([origin[at] for origin in origins]) for at in range(len(ORIGIN))]


def _fault(record: dict[str, Any], column: str) -> str | None:
    if column not in record:
        return f"no column {column!r} (found: {', '.join(record):.200}); name the right one with --text-column"
    if not isinstance(record[column], str | None):
        return f"{column!r} holds {type(record[column]).__name__}, not text"
    return f"longer than the limit of {LONGEST_TEXT:,} characters" if len(record[column] or "") > LONGEST_TEXT else None


def documents_of(chunk: Chunk, options: Reading, lang: str, tally: Tally) -> tuple[list[str], list[Text]]:
    texts, origins, column = [], [], options.text_column
    for number, record in chunk.records(column, lang, options.is_tolerant):
        if SKIPPED in record:
            tally.add("dropped", record[SKIPPED])
        elif cause := record.get(BROKEN) or _fault(record, column):
            if not options.is_tolerant:
                raise GecforgeError(f"{chunk.place(number)}: {cause}")
            tally.add("dropped", BAD_RECORD)
            shown = record if BROKEN in record else broken(cause, record)
            tally.add(BAD_RECORD, chunk.file.name, f"{number:012}", cause, shown["record"])
        elif not record[column] or record[column].isspace():
            tally.add("dropped", "empty-document")
        else:
            texts.append(record.pop(column))
            origins.append(origin_of(record, options.source, options.license))
    tally.add("documents", count=len(texts))
    return texts, origin_columns(origins)
