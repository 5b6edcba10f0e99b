"""Turn a chunk's records into documents: their text, and where each came from."""

from collections.abc import Sequence
from itertools import chain, islice

from gecforge.pipelines.readers.annotations import interpreter_of
from gecforge.pipelines.readers.columns import BROKEN, TEXT, Fields, Record, broken, pair_columns
from gecforge.pipelines.readers.content import may_correct
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.readers.records import Chunk
from gecforge.pipelines.readers.wiki.dumps import SKIPPED
from gecforge.pipelines.text.batch import LONGEST_TEXT, Text
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import ORIGIN

BAD_RECORD = "bad-record"
_SAMPLE_RECORDS = 20


def origin_of(record: Fields, source: str | None, license: str | None) -> list[str]:
    """The ORIGIN fields of a record; empty where it has none."""
    fields = (
        record.get("source") or source,
        record.get("document", record.get("id")),
        record.get("url"),
        record.get("license") or record.get("licence") or license,
        record.get("title"),
    )
    # pandas saves a missing value as NaN, which differs from itself.
    return ["" if value is None or value != value else str(value).strip() for value in fields]


def origin_columns(origins: Sequence[Sequence[str]]) -> list[Text]:
    """The origins of some records, as one column for each of ORIGIN."""
    return [Text.of([origin[at] for origin in origins]) for at in range(len(ORIGIN))]


def _clean_column(chunk: Chunk, sample: Sequence[Record]) -> str:
    """Choose the column of clean text. In labelled data, such as our own datasets, `text` is the side with errors."""
    for number, record in sample:
        if interpreter_of(record):
            raise GecforgeError(
                f"{chunk.place(number)}: this text is labelled with its errors, so it is not clean; "
                "`gecforge import` makes a dataset of the corrected sentences, and `build` can read that"
            )
    records = [record for _, record in sample if isinstance(record.get(TEXT), str)]
    columns = pair_columns(records[0], ReadOptions(text_column=TEXT)) if records else None
    if columns is None:
        return TEXT
    target = columns.targets[0]
    corrections = [(record[TEXT], record.get(target)) for record in records]
    firsts = [(text, given[0] if isinstance(given, list) and given else given) for text, given in corrections]
    alike = sum(isinstance(first, str) and may_correct(text, first) for text, first in firsts)
    return target if 2 * alike > len(records) else TEXT  # a classifier's data also has a "target"


def _fault(record: Fields, column: str) -> str | None:
    if column not in record:
        return f"no column {column!r} (found: {', '.join(record):.200}); name the right one with --text-column"
    if not isinstance(record[column], str | None):
        return f"{column!r} holds {type(record[column]).__name__}, not text"
    if len(record[column] or "") > LONGEST_TEXT:
        return f"longer than the limit of {LONGEST_TEXT:,} characters"
    return None


def documents_of(chunk: Chunk, reading: ReadOptions, lang: str, tally: Tally) -> tuple[list[str], list[Text]]:
    """The texts, and their ORIGIN columns. What is left out is counted in the tally."""
    records = chunk.records(reading.text_column or TEXT, lang, reading.is_tolerant, keep_script=reading.keep_script)
    sample = list(islice(records, _SAMPLE_RECORDS))
    column = reading.text_column or _clean_column(chunk, sample)
    texts = []
    origins = []
    for number, record in chain(sample, records):
        if SKIPPED in record:
            tally.add("dropped", record[SKIPPED])
        elif cause := record.get(BROKEN) or _fault(record, column):
            if not reading.is_tolerant:
                raise GecforgeError(f"{chunk.place(number)}: {cause}")
            tally.add("dropped", BAD_RECORD)
            shown = record if BROKEN in record else broken(cause, record)
            tally.add(BAD_RECORD, chunk.file.name, f"{number:012}", cause, shown["record"])
        elif not record[column] or record[column].isspace():
            tally.add("dropped", "empty-document")
        else:
            texts.append(record.pop(column))
            origins.append(origin_of(record, reading.source, reading.license))
    tally.add("documents", count=len(texts))
    return texts, origin_columns(origins)
