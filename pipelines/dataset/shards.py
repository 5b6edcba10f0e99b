"""Write rows as Parquet shards, and count what is in them."""

import hashlib
from collections.abc import Callable, Iterable
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gecforge.pipelines.text.batch import to_numpy
from gecforge.pipelines.text.tally import Tally
from gecforge.storage.places import Place

# A shard is one task. Small ones share the work out evenly, until there are enough of them for that.
_SMALL_SHARD_ROWS = 20_000
_ENOUGH_SHARDS = 64
_LARGE_SHARD_ROWS = 100_000

# Only these columns gain from Parquet's dictionaries. Trying one on the sentences would cost time for nothing.
_REPETITIVE_COLUMNS = [
    "edits.list.element.type",
    "edits.list.element.rule",
    "tokens.list.element",
    "labels.list.element",
    "source",
    "license",
]


def usual_shard_count(rows: int) -> int:
    """How many shards a build cuts a split into, unless --shards says."""
    small_shards = min(ceil(rows / _SMALL_SHARD_ROWS), _ENOUGH_SHARDS)
    return max(small_shards, ceil(rows / _LARGE_SHARD_ROWS))


def shard_path(split: str, number: int, shards: int) -> str:
    """Return a shard's path within a dataset's folder, named as Hugging Face names its own."""
    return f"data/{split}-{number:05}-of-{shards:05}.parquet"


def write_rows(
    folder: Place, split: str, path: str, schema: pa.Schema, tables: Iterable[pa.Table], tally: Tally
) -> None:
    """Write one shard of a dataset, and add to the tally all that the manifest says of it."""
    counted = (_counted(table, split, tally) for table in tables if table.num_rows)
    rows, checksum = write_tables(folder / path, schema, counted)
    tally.add("shard", split, path, checksum, count=rows)


def write_tables(file: Place, schema: pa.Schema, tables: Iterable[pa.Table]) -> tuple[int, str]:
    """Write a Parquet file, unless there is no row. Gives its rows and its SHA-256."""
    sink = pa.BufferOutputStream()
    rows = 0
    with pq.ParquetWriter(
        sink, schema, compression="zstd", use_dictionary=_REPETITIVE_COLUMNS, write_statistics=False
    ) as writer:
        for table in tables:
            if table.num_rows:
                writer.write_table(table)
                rows += table.num_rows
    stored = sink.getvalue()
    if rows:
        file.write(stored)
    return rows, hashlib.sha256(stored).hexdigest()


def sources_of(rows: pa.Table) -> tuple[list[tuple[str | None, str | None]], np.ndarray]:
    """The distinct pairs of a source and a licence, and which one each row has."""
    sources = pc.dictionary_encode(rows["source"].combine_chunks(), "encode")
    licenses = pc.dictionary_encode(rows["license"].combine_chunks(), "encode")
    source_names = sources.dictionary.to_pylist()
    license_names = licenses.dictionary.to_pylist()
    pair_ids = to_numpy(sources.indices).astype(np.int64) * len(license_names) + to_numpy(licenses.indices)
    distinct, pair_of_row = np.unique(pair_ids, return_inverse=True)
    pairs = (divmod(number, len(license_names)) for number in distinct.tolist())
    return [(source_names[source], license_names[license]) for source, license in pairs], pair_of_row


def with_column(rows: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return the rows with this column in place of the one that has its name."""
    return rows.set_column(rows.schema.get_field_index(name), name, column)


def mapped(column: pa.ChunkedArray, change: Callable[[str], str | None]) -> pa.Array:
    """Change each string of a column, with one call for each distinct one. A null stays a null."""
    encoded = column.combine_chunks().dictionary_encode()
    return pa.array(list(map(change, encoded.dictionary.to_pylist())), pa.string()).take(encoded.indices)


def _counted(rows: pa.Table, split: str, tally: Tally) -> pa.Table:
    edits = rows["edits"].combine_chunks()
    edits_per_row = np.diff(to_numpy(edits.offsets))
    tally.add("clean", split, count=int(np.count_nonzero(edits_per_row == 0)))
    for field in ("type", "rule"):
        for found in edits.flatten().field(field).value_counts().to_pylist():
            tally.add(field, split, found["values"], count=found["counts"])
    pairs, pair_of_row = sources_of(rows)
    for (source, license), count in zip(pairs, np.bincount(pair_of_row).tolist(), strict=True):
        tally.add("source", source or "", license or "", count=count)
    return rows
