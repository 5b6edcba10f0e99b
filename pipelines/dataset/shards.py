"""Write rows as Parquet shards, and count what is in them."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gecforge.pipelines.text.batch import numbers
from gecforge.pipelines.text.tally import Tally
from gecforge.storage.places import Place

_REPETITIVE = ["edits.list.element.type", "edits.list.element.rule", "tokens.list.element", "labels.list.element"]


def sources_of(rows: pa.Table) -> tuple[list[tuple[str | None, str | None]], np.ndarray]:
    """The distinct pairs of a source and a licence, and which one each row has."""
    names, terms = (pc.dictionary_encode(rows[name].combine_chunks(), "encode") for name in ("source", "license"))
    pairs, which = np.unique(
        numbers(names.indices).astype(np.int64) << 32 | numbers(terms.indices), return_inverse=True
    )
    sources, licenses = names.dictionary.to_pylist(), terms.dictionary.to_pylist()
    return [(sources[pair >> 32], licenses[pair & 0xFFFFFFFF]) for pair in pairs.tolist()], which


def _counted(rows: pa.Table, split: str, tally: Tally) -> pa.Table:
    edits = rows["edits"].combine_chunks()
    tally.add("clean", split, count=int((np.diff(numbers(edits.offsets)) == 0).sum()))
    for field in ("type", "rule"):
        for found in edits.flatten().field(field).value_counts().to_pylist():
            tally.add(field, split, found["values"], count=found["counts"])
    sources, which = sources_of(rows)
    for (name, terms), count in zip(sources, np.bincount(which).tolist(), strict=True):
        tally.add("source", name or "", terms or "", count=count)
    return rows


def write_tables(file: Place, schema: pa.Schema, tables: Iterable[pa.Table]) -> tuple[int, str]:
    """The rows and the checksum of the file, which is not made without rows."""
    sink, rows = pa.BufferOutputStream(), 0
    options = {"compression": "zstd", "use_dictionary": [*_REPETITIVE, "source", "license"], "write_statistics": False}
    with pq.ParquetWriter(sink, schema, **options) as writer:
        for table in filter(len, tables):
            writer.write_table(table)
            rows += table.num_rows
    stored = sink.getvalue()
    if rows:
        file.write(stored)
    return rows, hashlib.sha256(stored).hexdigest()


def write_rows(
    folder: Place, split: str, path: str, schema: pa.Schema, tables: Iterable[pa.Table], tally: Tally
) -> None:
    rows, digest = write_tables(folder / path, schema, (_counted(table, split, tally) for table in filter(len, tables)))
    tally.add("shard", split, path, digest, count=rows)


def shard_path(split: str, number: int, shards: int) -> str:
    return f"data/{split}-{number:05}-of-{shards:05}.parquet"
