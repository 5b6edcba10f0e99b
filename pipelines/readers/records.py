"""Read a file of any format as chunks of records. Chunks are cheap to cut, and are parsed by whoever gets them."""

import codecs
import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import BLOCK, Lines, blocks_of, lines_in, lines_of, opened
from gecforge.pipelines.readers.wiki.dumps import Pages, from_cirrus, pages_of, xml_records
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.schemas.exceptions import GecforgeError

Record = tuple[int, dict[str, Any]]  # its line or row number, and its fields by their names in lower case

BROKEN, _SHOWN = "\0broken", 10_000  # the key of such a record's cause, and how much of it is kept
_BAD_BYTES = "holds bytes that are not text"
_DELIMITERS = ",;\t|"
_TITLE_LINES = 30  # how far down a header may stand


class MissingColumn(GecforgeError):
    pass


@dataclass(frozen=True)
class Columns:
    """What the reader of a file expects."""

    suffice: Callable[[Collection[str]], bool]
    wanted: str  # for messages: "no column 'text'"
    hint: str
    unnamed: tuple[str, ...] = ()  # the columns of a table without a header, if it may have none

    def missing(self, place: str, found: Iterable[str]) -> MissingColumn:
        return MissingColumn(f"{place}: no {self.wanted} (found: {', '.join(found):.200}); {self.hint}")


def column_of(name: str) -> Columns:
    return Columns(lambda names: name in names, f"column {name!r}", "name the right one with --text-column")


class _EncodedLines(NamedTuple):
    """UTF-8, which reaches a worker and the JSON parser without being converted again."""

    first: int
    data: bytes


@dataclass(frozen=True)
class Chunk:
    file: Input
    content: _EncodedLines | Pages | list[Record]
    stored_bytes: int  # how much of the file it took

    def place(self, number: int) -> str:
        return f"{self.file.path}: {'row' if self.file.format == 'parquet' else 'line'} {number}"

    def records(self, text_column: str = "text", lang: str = "", is_tolerant: bool = False) -> Iterator[Record]:
        """`lang` is for a dump that does not name its wiki. If tolerated, a broken record comes under BROKEN."""
        for number, record in self._records(text_column, lang):
            if BROKEN in record and not is_tolerant:
                raise GecforgeError(f"{self.place(number)}: {record[BROKEN]}")
            yield number, record

    def _records(self, text_column: str, lang: str) -> Iterator[Record]:
        if isinstance(self.content, list):
            yield from self.content
        elif isinstance(self.content, Pages):
            yield from xml_records(self.content, self.file.path, lang)
        else:
            is_json = self.file.format == "jsonl"
            for number, line in enumerate(self.content.data.split(b"\n"), self.content.first):
                if b"\0" in line:
                    yield number, broken(_BAD_BYTES, line.decode())
                elif line and not line.isspace():
                    record = from_cirrus(_parsed(line)) if is_json else {text_column: line.decode()}
                    if record is not None:
                        yield number, record

    def packed(self) -> bytes:
        """Its content, for storage."""
        if isinstance(self.content, _EncodedLines):
            return b"%d\n%b" % self.content
        plain = self.content._asdict() if isinstance(self.content, Pages) else self.content
        return orjson.dumps(plain, default=str, option=orjson.OPT_PASSTHROUGH_DATETIME)

    @classmethod
    def unpacked(cls, file: Input, packed: bytes) -> "Chunk":
        if packed[:1].isdigit():
            first, _, data = packed.partition(b"\n")
            return cls(file, _EncodedLines(int(first), data), 0)
        plain = orjson.loads(packed)
        return cls(file, Pages(**plain) if isinstance(plain, dict) else plain, 0)


def broken(cause: str, typed: object) -> dict[str, Any]:
    return {BROKEN: cause, "record": str(typed).replace("\0", "\ufffd")[:_SHOWN]}


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        record = orjson.loads(line.removeprefix(codecs.BOM_UTF8))  # files that were joined keep their marks
    except orjson.JSONDecodeError as error:
        return broken(f"broken JSON ({error.msg}); each line must hold one whole object", line.decode())
    if not isinstance(record, dict):
        return broken("each line must hold one JSON object, in braces", line.decode())
    return {column_name(key): value for key, value in record.items()}


def column_name(name: str) -> str:
    return name.strip().lower()


def _each_line(runs: Iterable[Lines]) -> Iterator[str]:
    return (line + "\n" for run in runs for line in run.text[:-1].split("\n"))


def _header(file: Input, top: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """How many lines come before the data, the delimiter, and the column names."""
    delimiters = ("\t" if file.format != "csv" else ",") + _DELIMITERS
    for number, line in enumerate(top, 1):
        for delimiter in delimiters:
            names = list(map(column_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
            if columns.suffice(names):
                return number, delimiter, names
    filled = [line for line in top if line.strip()]
    if not filled or (columns.unnamed and delimiters[0] in filled[0]):
        return 0, delimiters[0], list(columns.unnamed)
    raise columns.missing(file.path, next(csv.reader(filled, delimiter=delimiters[0])))


def _uses_quoting(file: Input, encoding: str, skipped: int) -> bool:
    """Spreadsheets quote the cells of a TSV file; most scripts do not, and there a quotation mark is just text."""
    try:
        for _ in csv.reader(
            (line + "\n" for line in islice(lines_in(file, encoding, True), skipped, None)), delimiter="\t", strict=True
        ):
            pass
    except csv.Error:
        return False
    return True


def _table_records(file: Input, raw: BinaryIO, encoding: str, columns: Columns, is_tolerant: bool) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_TEXT))
    lines = _each_line(lines_of(blocks_of(file, raw), file.path, encoding, is_tolerant))
    top = list(islice(lines, _TITLE_LINES))
    skipped, delimiter, names = _header(file, top, columns)
    is_quoted = delimiter != "\t" or _uses_quoting(file, encoding, skipped)
    reader = csv.reader(
        chain(top[skipped:], lines),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=is_quoted and len(names) > 1 and delimiter != "\t",
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    number = skipped + 1
    try:
        for cells in reader:
            if len(names) == 1:
                cells = [delimiter.join(cells)]
            if any(map(str.strip, cells[len(names) :])):
                cause = (
                    f"broken row ({len(cells)} cells where {len(names)} were expected); check its quotes and the header"
                )
                yield number, broken(cause, delimiter.join(cells))
            elif is_tolerant and any("\0" in cell for cell in cells):
                yield number, broken(_BAD_BYTES, delimiter.join(cells))
            elif any(map(str.strip, cells)) and (not skipped or list(map(column_name, cells)) != names):
                yield number, dict(zip(names, chain(cells, [""] * len(names)), strict=False))
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        # After a stray quotation mark, there is no telling where the next row starts.
        raise GecforgeError(f"{file.path}: line {number}: broken row ({error}); check its quotes") from None


def _parquet_records(file: Input, raw: BinaryIO, columns: Columns) -> Iterator[Record]:
    whole = pa.BufferReader(b"".join(blocks_of(file, raw))) if file.compression else raw
    parquet = pq.ParquetFile(whole, pre_buffer=False, buffer_size=BLOCK)
    names = list(map(column_name, parquet.schema_arrow.names))
    if not columns.suffice(names):
        raise columns.missing(file.path, names)
    batches = (batch.rename_columns(names) for batch in parquet.iter_batches(512, use_threads=False))
    try:
        yield from enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
    except UnicodeError:
        raise GecforgeError(f"{file.path}: a text column is not valid UTF-8") from None


def gathered(records: Iterator[Record]) -> Iterator[list[Record]]:
    held, size = [], 0
    for record in records:
        held.append(record)
        size += sum(len(value) if isinstance(value, str) else 100 for value in record[1].values())
        if size >= BLOCK:
            yield held
            held, size = [], 0
    if held:
        yield held


def chunks_of(file: Input, encoding: str, columns: Columns, is_tolerant: bool = False) -> Iterator[Chunk]:
    with opened(file) as raw:
        contents: Iterator[_EncodedLines | Pages | list[Record]]
        if file.format == "parquet":
            contents = gathered(_parquet_records(file, raw, columns))
        elif file.format in ("csv", "tsv") or (file.format == "text" and columns.unnamed):
            contents = gathered(_table_records(file, raw, encoding, columns, is_tolerant))
        else:
            runs = lines_of(blocks_of(file, raw), file.path, encoding, is_tolerant and file.format != "xml")
            encoded = (_EncodedLines(run.first, run.text.encode()) for run in runs)
            contents = pages_of(runs, file.path) if file.format == "xml" else encoded
        done = 0
        for content in contents:
            before, done = done, max(done, file.size if raw.closed else raw.tell())
            yield Chunk(file, content, done - before)
