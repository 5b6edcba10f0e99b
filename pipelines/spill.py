"""Tables parked in files between stages, so that only their addresses pass through the runner's memory."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa


class Parcel(NamedTuple):
    path: str
    offset: int
    length: int
    rows: int

    def read(self) -> pa.Table:
        with pa.OSFile(self.path) as file:
            file.seek(self.offset)
            return pa.ipc.open_stream(file.read_buffer(self.length)).read_all()


def spill(tables: Iterable[pa.Table], folder: Path) -> list[Parcel]:
    """Each call writes a file of its own, so a task that runs twice disturbs nothing."""
    path, parcels = str(folder / f"{uuid.uuid4().hex}.arrows"), []
    with pa.OSFile(path, "wb") as file:
        for table in tables:
            offset = file.tell()
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            parcels.append(Parcel(path, offset, file.tell() - offset, table.num_rows))
    return parcels
