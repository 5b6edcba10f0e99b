"""Parquet files, among them the shards of our own datasets."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from gecforge.pipelines.readers.columns import TEXT, Record, missing_columns
from gecforge.pipelines.readers.lines import BLOCK
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import Purpose, column_name
from gecforge.schemas.exceptions import GecforgeError

_BATCH_ROWS = 512
_DERIVED = ("edits", "tokens", "labels")  # in our own rows; they follow from the two sentences, and are slow to read


def parquet_records(source: OpenFile) -> Iterator[Record]:
    """The rows, read a few at a time."""
    stored = pa.BufferReader(b"".join(source.blocks())) if source.file.compression else source.raw
    parquet = pq.ParquetFile(stored, pre_buffer=False, buffer_size=BLOCK)
    columns = parquet.schema_arrow.names
    if b"gecforge" in (parquet.schema_arrow.metadata or {}):
        columns = [column for column in columns if column not in _DERIVED]
    names = list(map(column_name, columns))
    if source.purpose is Purpose.CLEAN_TEXT and (source.reading.text_column or TEXT) not in names:
        raise missing_columns(source.name, names, source.reading, source.purpose)
    number = 1
    try:
        for batch in parquet.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
            yield from enumerate(_in_microseconds(batch).rename_columns(names).to_pylist(), number)
            number += len(batch)
    except UnicodeError:
        raise GecforgeError(f"{source.name}: a text column is not valid UTF-8") from None


def _in_microseconds(batch: pa.RecordBatch) -> pa.RecordBatch:
    """pandas writes times in nanoseconds, which Arrow can turn into Python's only where pandas is installed."""
    for at, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns":
            batch = batch.set_column(at, field.name, batch[at].cast(pa.timestamp("us", field.type.tz), safe=False))
    return batch
