"""Read datasets a few row groups at a time, in an order that follows from a seed."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import Manifest

_WINDOW = 30_000  # rows that are held, shuffled and sorted into batches together


def signature(manifest: Manifest) -> str:
    shards = (shard.sha256 for split in manifest.splits.values() for shard in split.shards)
    return hashlib.sha256("".join(shards).encode()).hexdigest()[:16]


class Rows:
    """One split of one or more datasets."""

    def __init__(self, folders: Sequence[Path], split: str, lang: str) -> None:
        self.split = split
        self.manifests = [Manifest.of(folder) for folder in folders]
        self.signatures = list(map(signature, self.manifests))
        self._groups: list[tuple[Path, int, int]] = []  # a shard, a row group and its rows
        for folder, manifest in zip(folders, self.manifests, strict=True):
            if manifest.lang != lang:
                raise GecforgeError(f"{folder}: the dataset is in {manifest.lang}, but this model is for {lang}")
            for shard in manifest.splits[split].shards if split in manifest.splits else ():
                try:
                    groups = pq.read_metadata(folder / shard.path)
                except (OSError, pa.ArrowException) as error:
                    raise GecforgeError(f"{folder / shard.path}: missing or damaged ({error})") from None
                sizes = (groups.row_group(at).num_rows for at in range(groups.num_row_groups))
                self._groups += [(folder / shard.path, at, size) for at, size in enumerate(sizes)]
        self.size = sum(size for _, _, size in self._groups)
        if not self.size:
            raise GecforgeError(f"{', '.join(map(str, folders))}: no {split} rows")

    def windows(self, columns: list[str], shuffler: np.random.Generator | None = None) -> Iterator[pa.Table]:
        order = shuffler.permutation(len(self._groups)) if shuffler else range(len(self._groups))
        held: list[pa.Table] = []
        for path, group, _ in map(self._groups.__getitem__, order):
            if sum(map(len, held)) >= _WINDOW:
                yield pa.concat_tables(held)
                held = []
            try:
                held.append(pq.ParquetFile(path).read_row_group(group, columns, use_threads=False))
            except (OSError, pa.ArrowException) as error:
                raise GecforgeError(f"{path}: damaged ({error})") from None
        yield pa.concat_tables(held)


def same_length_batches(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Row numbers, grouped so that no batch needs padding."""
    order = np.argsort(lengths, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)
    return [batch for group in groups if len(group) for batch in np.array_split(group, -(-len(group) // size))]


def length_batches(lengths: np.ndarray, size: int, characters: int | None) -> list[np.ndarray]:
    """Row numbers, grouped so that a batch needs little padding and holds at most so many rows and characters."""
    order, batches, start = np.argsort(lengths, kind="stable"), [], 0
    while start < len(order):
        own = lengths[order[start : start + size]]
        count = max(int((own * np.arange(1, len(own) + 1) <= (characters or np.inf)).sum()), 1)
        batches.append(order[start : start + count])
        start += count
    return batches
