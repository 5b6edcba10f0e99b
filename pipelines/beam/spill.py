"""What a task leaves in storage, so that only addresses pass through the runner's memory, and no task is done twice."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import orjson
import pyarrow as pa

from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.places import Place


class Parcel(NamedTuple):
    path: str
    offset: int
    length: int
    rows: int
    checksum: int

    def read(self) -> pa.Table:
        try:
            stored = Place(self.path).read(self.offset, self.length)
        except FileNotFoundError:
            stored = b""
        if zlib.crc32(stored) != self.checksum:
            Place(self.path).delete()
            raise GecforgeError(f"{self.path}: a temporary file was lost or damaged; run the command again")
        return pa.ipc.open_stream(stored, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def spill(tables: Iterable[pa.Table], file: Place, compression: str | None = None) -> list[Parcel]:
    """The same tables give the same bytes, so a task that runs twice disturbs nothing."""
    sink, spans = pa.BufferOutputStream(), []
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    for table in tables:
        offset = sink.tell()
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        spans.append((offset, sink.tell() - offset, table.num_rows))
    whole = memoryview(sink.getvalue())
    file.write(whole)
    return [Parcel(file.path, at, length, rows, zlib.crc32(whole[at : at + length])) for at, length, rows in spans]


class Piece(NamedTuple):
    """The result of a task."""

    name: str
    parcels: Mapping[str, Parcel]
    tally: Tally


def record(pieces: Iterable[Piece], file: Place) -> None:
    plain = [(name, {key: list(own) for key, own in parcels.items()}, tally.plain()) for name, parcels, tally in pieces]
    file.write(orjson.dumps(plain))


def recall(file: Place) -> list[Piece] | None:
    """What was recorded, if the files that it names are still there."""
    try:
        plain = orjson.loads(file.read())
    except (FileNotFoundError, orjson.JSONDecodeError):
        return None
    pieces = [
        Piece(name, {key: Parcel(*own) for key, own in parcels.items()}, Tally.of(tally))
        for name, parcels, tally in plain
    ]
    ends = {parcel.path: parcel.offset + parcel.length for piece in pieces for parcel in piece.parcels.values()}
    return pieces if all((Place(path).size() or 0) >= end for path, end in ends.items()) else None


def run_once(done: Place, stage: Callable[..., Piece], *arguments: object) -> Piece:
    if not (pieces := recall(done)):
        pieces = [stage(*arguments)]
        record(pieces, done)
    return pieces[0]
