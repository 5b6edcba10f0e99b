"""Read a file of any format as chunks of records. Chunks are cheap to cut, and are parsed by whoever gets them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

import orjson

from gecforge.pipelines.readers.columns import BAD_BYTES, BROKEN, TEXT, Record, broken
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.formats import FORMATS, checked_format
from gecforge.pipelines.readers.formats.json_files import parsed_line
from gecforge.pipelines.readers.formats.subtitles import has_time_columns, subtitles_refused
from gecforge.pipelines.readers.lines import BLOCK, lines_of
from gecforge.pipelines.readers.open_file import OpenFile, open_file
from gecforge.pipelines.readers.options import Purpose, ReadOptions
from gecforge.pipelines.readers.wiki.dumps import Pages, from_cirrus, pages_of, xml_records
from gecforge.pipelines.text.likeness import ends_sentence
from gecforge.schemas.exceptions import GecforgeError

_SIZE_OF_OTHER_FIELDS = 100  # in characters: what a field that is not text counts for in a chunk
_SAMPLE_RECORDS = 50
Item = TypeVar("Item")


class _EncodedLines(NamedTuple):
    """UTF-8, which reaches a worker and the JSON parser without being converted again."""

    first: int
    data: bytes


_Content = _EncodedLines | Pages | list[Record]


@dataclass(frozen=True)
class Chunk:
    """About 2 MB of a file, cut between records."""

    file: Input
    format: str
    content: _Content
    stored_bytes: int  # how much of the file it took

    def place(self, number: int) -> str:
        """Where a record stands, for messages."""
        return f"{self.file.shown}: {FORMATS[self.format].unit} {number}"

    def records(
        self, text_column: str = TEXT, lang: str = "", is_tolerant: bool = False, *, keep_script: bool = False
    ) -> Iterator[Record]:
        """`lang` is for a dump that does not name its wiki. If tolerated, a broken record comes under BROKEN."""
        for number, record in self._records(text_column, lang, keep_script):
            if BROKEN in record and not is_tolerant:
                raise GecforgeError(f"{self.place(number)}: {record[BROKEN]}")
            yield number, record

    def _records(self, text_column: str, lang: str, keep_script: bool) -> Iterator[Record]:
        if isinstance(self.content, list):
            yield from self.content
        elif isinstance(self.content, Pages):
            yield from xml_records(self.content, self.file.shown, lang, keep_script=keep_script)
        else:
            is_json = self.format == "jsonl"
            for number, line in enumerate(self.content.data.split(b"\n"), self.content.first):
                if b"\0" in line:
                    yield number, broken(BAD_BYTES, line.decode())
                elif line and not line.isspace():
                    record = from_cirrus(parsed_line(line)) if is_json else {text_column: line.decode()}
                    if record is not None:
                        yield number, record

    def packed(self) -> bytes:
        """All but its file, for storage."""
        heading = f"{self.format} {self.stored_bytes}".encode()
        if isinstance(self.content, _EncodedLines):
            return b"%b %d\n%b" % (heading, *self.content)
        plain = self.content._asdict() if isinstance(self.content, Pages) else self.content
        return heading + b"\n" + orjson.dumps(plain, default=str, option=orjson.OPT_PASSTHROUGH_DATETIME)

    @classmethod
    def unpacked(cls, file: Input, packed: bytes) -> "Chunk":
        """The chunk that gave these bytes."""
        heading, _, data = packed.partition(b"\n")
        name, stored_bytes, *first_line = heading.decode().split()
        if first_line:
            return cls(file, name, _EncodedLines(int(first_line[0]), data), int(stored_bytes))
        plain = orjson.loads(data)
        return cls(file, name, Pages(**plain) if isinstance(plain, dict) else plain, int(stored_bytes))


def batches_by_size(items: Iterable[Item], size_of: Callable[[Item], int], enough: int) -> Iterator[list[Item]]:
    """Cut items into lists. Each ends with the item that brings its size to `enough`."""
    batch = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= enough:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _size_of(record: Record) -> int:
    return sum(len(value) if isinstance(value, str) else _SIZE_OF_OTHER_FIELDS for value in record[1].values())


def _contents(source: OpenFile, name: str) -> Iterator[_Content]:
    if read := FORMATS[name].read:
        return batches_by_size(read(source), _size_of, BLOCK)
    if name == "wikipedia":
        # Bad bytes are never tolerated here, since XML cannot hold the NUL that would stand for them.
        return pages_of(lines_of(source.blocks(), source.name, source.reading.encoding), source.name)
    return (_EncodedLines(run.first, run.text.encode()) for run in source.runs())


def _refuse_cues(chunk: Chunk) -> None:
    """A table or JSON file may be subtitles too. Its rows then have times, and some of its texts end in no stop."""
    sample = [record for _, record in islice(chunk.records(is_tolerant=True), _SAMPLE_RECORDS)]
    texts = [record.get(TEXT) for record in sample if has_time_columns(record)]
    if any(isinstance(text, str) and not ends_sentence(text) for text in texts):
        raise subtitles_refused(chunk.file.shown, "a timed transcript")


def chunks_of(file: Input, reading: ReadOptions, purpose: Purpose = Purpose.CLEAN_TEXT) -> Iterator[Chunk]:
    """A file's records, in order."""
    with open_file(file, reading, purpose) as source:
        name = checked_format(source)
        done = 0
        for content in _contents(source, name):
            position = max(done, file.size if source.raw.closed else source.raw.tell())
            chunk = Chunk(file, name, content, position - done)
            if not done and purpose is Purpose.CLEAN_TEXT and reading.format is None and name != "wikipedia":
                _refuse_cues(chunk)
            yield chunk
            done = position
