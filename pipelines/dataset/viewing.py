"""Read rows back for people and for JSON."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike

_BATCH_ROWS = 256  # few, since most callers want only the first examples


def named_rows(rows: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """Rows as dictionaries, with the labels' names in place of their numbers."""
    names = json.loads(rows.schema.metadata[b"gecforge"])["labels"]
    return [row | {"labels": [names[label] for label in row["labels"]]} for row in rows.to_pylist()]


def examples(folder: PathLike, split: str | None, kind: str | None) -> Iterator[dict[str, Any]]:
    """A split's rows that have errors: any, or one of the type or rule `kind`."""
    dataset = Dataset(folder)
    split = split or next(iter(dataset.manifest.splits), "train")
    shards = dataset.shards(split)
    kinds = dataset.manifest.splits[split].types | dataset.manifest.splits[split].rules
    if kind and kind not in kinds:
        raise GecforgeError(f"{folder}: {split} has no {kind!r} errors; it has: {', '.join(kinds)}")
    for shard in shards:
        for table in dataset.tables(shard, _BATCH_ROWS):
            for row in named_rows(table):
                if any(kind in (None, edit["type"], edit["rule"]) for edit in row["edits"]):
                    yield row
