"""Tables that wait in temporary files, so that they need not wait in memory."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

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
