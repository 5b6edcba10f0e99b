"""Tables on their way from one task to another: in a temporary file, or carried along as bytes."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from gecforge.schemas.exceptions import Interrupted
from gecforge.storage.places import Place


class Parcel(NamedTuple):
    """The address of a table that waits in a file."""

    path: str
    offset: int
    length: int
    rows: int
    checksum: int

    def read(self) -> pa.Table:
        """Read the table. A damaged file is deleted, so that the next run makes it again."""
        try:
            stored = Place(self.path).read(self.offset, self.length)
        except FileNotFoundError:
            stored = b""
        if zlib.crc32(stored) != self.checksum:
            Place(self.path).delete()
            raise Interrupted(f"{self.path}: a temporary file was lost or damaged; run the command again")
        return _decoded(stored)


class CarriedParcel(NamedTuple):
    """A table that travels with its message, for a runner that can shuffle more than fits in memory."""

    content: bytes

    @property
    def length(self) -> int:
        return len(self.content)

    def read(self) -> pa.Table:
        return _decoded(self.content)


def spill(tables: Iterable[pa.Table], file: Place, compression: str | None = None) -> list[Parcel]:
    """Write the tables to one file. The same tables give the same bytes, so a task that runs twice disturbs nothing."""
    sink = pa.BufferOutputStream()
    spans = []
    for table in tables:
        offset = sink.tell()
        _encode(table, sink, compression)
        spans.append((offset, sink.tell() - offset, table.num_rows))
    whole = memoryview(sink.getvalue())
    file.write(whole)
    return [
        Parcel(file.path, offset, length, rows, zlib.crc32(whole[offset : offset + length]))
        for offset, length, rows in spans
    ]


def carried(table: pa.Table) -> CarriedParcel:
    """Compress a table, since a cluster's shuffle is paid for by the byte."""
    sink = pa.BufferOutputStream()
    _encode(table, sink, "lz4")
    return CarriedParcel(sink.getvalue().to_pybytes())


def _encode(table: pa.Table, sink: pa.BufferOutputStream, compression: str | None) -> None:
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)


def _decoded(content: bytes) -> pa.Table:
    return pa.ipc.open_stream(content, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
