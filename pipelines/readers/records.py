"""Read a file of any format as chunks of records. Chunks are cheap to cut, and are parsed by whoever gets them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import orjson

from gecforge.pipelines.readers.columns import BAD_BYTES, BROKEN, TEXT, Record, broken
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.formats import FORMATS, checked_format
from gecforge.pipelines.readers.formats.json_files import parsed_line
from gecforge.pipelines.readers.formats.subtitles import has_time_columns, subtitles_refused
from gecforge.pipelines.readers.lines import BLOCK, lines_of
from gecforge.pipelines.readers.open_file import OpenFile, open_file
from gecforge.pipelines.readers.options import Purpose, ReadOptions
from gecforge.pipelines.readers.wiki.dumps import from_cirrus, pages_of, xml_records
from gecforge.pipelines.text.likeness import ends_sentence
from gecforge.schemas.exceptions import GecforgeError

_SIZE_OF_OTHER_FIELDS = 100  # in characters: what a field that is not text counts for in a chunk
_SAMPLE_RECORDS = 50
Item = TypeVar("Item")


@dataclass(frozen=True)
class Chunk:
    """About 2 MB of a file, cut between records."""

    file: Input
    format: str
    first: int  # the number of its first line, if it holds lines
    content: bytes | list[Record]  # Lines are UTF-8, which reaches a worker and its parser without being converted.
    stored_bytes: int  # how much of the file it took

    def place(self, number: int) -> str:
        """Where a record stands, for messages."""
        return f"{self.file.shown}: {FORMATS[self.format].unit} {number}"

    def records(
        self, text_column: str = TEXT, lang: str = "", is_tolerant: bool = False, *, keep_script: bool = False
    ) -> Iterator[Record]:
        """Parse the records. `lang` is for a dump that names no wiki. If tolerated, a broken one comes under BROKEN."""
        for number, record in self._records(text_column, lang, keep_script):
            if BROKEN in record and not is_tolerant:
                raise GecforgeError(f"{self.place(number)}: {record[BROKEN]}")
            yield number, record

    def _records(self, text_column: str, lang: str, keep_script: bool) -> Iterator[Record]:
        if isinstance(self.content, list):
            yield from self.content
        elif self.format == "wikipedia":
            yield from xml_records(self.content, self.first, self.file.shown, lang, keep_script=keep_script)
        else:
            is_json = self.format == "jsonl"
            for number, line in enumerate(self.content.split(b"\n"), self.first):
                if b"\0" in line:
                    yield number, broken(BAD_BYTES, line.decode())
                elif line and not line.isspace():
                    record = from_cirrus(parsed_line(line)) if is_json else {text_column: line.decode()}
                    if record is not None:
                        yield number, record

    def packed(self) -> bytes:
        """Return the chunk as bytes to store, without its file."""
        data = self.content
        if isinstance(data, list):
            data = orjson.dumps(data, default=str, option=orjson.OPT_PASSTHROUGH_DATETIME)
        return f"{self.format} {self.first} {self.stored_bytes}\n".encode() + data

    @classmethod
    def unpacked(cls, file: Input, packed: bytes) -> "Chunk":
        """The chunk that gave these bytes."""
        heading, _, data = packed.partition(b"\n")
        name, first, stored_bytes = heading.decode().split()
        return cls(file, name, int(first), orjson.loads(data) if FORMATS[name].read else data, int(stored_bytes))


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


def _contents(source: OpenFile, name: str) -> Iterator[tuple[int, bytes | list[Record]]]:
    """Yield each chunk's `first` and `content`."""
    if read := FORMATS[name].read:
        return ((0, records) for records in batches_by_size(read(source), _size_of, BLOCK))
    # Bad bytes are never tolerated in a dump, since XML cannot hold the NUL that would stand for them.
    is_dump = name == "wikipedia"
    runs = lines_of(source.blocks(), source.name, source.reading.encoding, source.reading.is_tolerant and not is_dump)
    return ((first, text.encode()) for first, text in (pages_of(runs, source.name) if is_dump else runs))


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
        for first, content in _contents(source, name):
            position = max(done, file.size if source.raw.closed else source.raw.tell())
            chunk = Chunk(file, name, first, content, position - done)
            if not done and purpose is Purpose.CLEAN_TEXT and reading.format is None and name != "wikipedia":
                _refuse_cues(chunk)
            yield chunk
            done = position
