"""Read rows back for people and for JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import Manifest


def named_rows(rows: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """Rows as dictionaries, with the labels' names in place of their numbers."""
    names = json.loads(rows.schema.metadata[b"gecforge"])["labels"]
    return [row | {"labels": [names[label] for label in row["labels"]]} for row in rows.to_pylist()]


def examples(folder: Path, split: str | None, kind: str | None) -> Iterator[dict[str, Any]]:
    """A split's rows that have errors: any, or one of the type or rule `kind`."""
    manifest = Manifest.of(folder)
    split = split or next(iter(manifest.splits))
    if split not in manifest.splits:
        raise GecforgeError(f"{folder}: no split {split!r}; it has: {', '.join(manifest.splits)}")
    held = manifest.splits[split]
    if kind and kind not in held.types | held.rules:
        raise GecforgeError(f"{folder}: {split} has no {kind!r} errors; it has: {', '.join(held.types | held.rules)}")
    for shard in held.shards:
        try:
            for batch in pq.ParquetFile(folder / shard.path).iter_batches(256):
                for row in named_rows(batch):
                    if any(kind in (None, edit["type"], edit["rule"]) for edit in row["edits"]):
                        yield row
        except (OSError, pa.ArrowException) as error:
            raise GecforgeError(f"{folder / shard.path}: missing or damaged ({error})") from None
