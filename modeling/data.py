"""Read datasets a few row groups at a time, in an order that follows from a seed."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Shard
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike

_HINT = "; build from more documents, or import with --validation N"
_WINDOW = 30_000  # rows that are held, shuffled and sorted into batches together


class Rows:
    """One split of one or more datasets."""

    def __init__(self, folders: Sequence[PathLike], split: str, lang: str) -> None:
        datasets = list(map(Dataset, folders))
        self.split, self.manifests = split, [dataset.manifest for dataset in datasets]
        self.signatures = [manifest.signature for manifest in self.manifests]
        self._groups: list[tuple[Dataset, Shard, int]] = []  # each row group
        for dataset, manifest in zip(datasets, self.manifests, strict=True):
            if manifest.lang != lang:
                raise GecforgeError(
                    f"{dataset.folder}: the dataset is in {manifest.lang}, but this model is for {lang}"
                )
            for shard in dataset.shards(split) if split in manifest.splits else ():
                with dataset.opened(shard) as file:
                    self._groups += [(dataset, shard, at) for at in range(file.num_row_groups)]
        self.size = sum(own.splits[split].rows for own in self.manifests if split in own.splits)
        if not self.size:
            raise GecforgeError(f"{', '.join(map(str, folders))}: no {split} rows" + _HINT * (split == "validation"))

    def windows(self, columns: list[str], shuffler: np.random.Generator | None = None) -> Iterator[pa.Table]:
        order = shuffler.permutation(len(self._groups)) if shuffler else range(len(self._groups))
        held: list[pa.Table] = []
        for dataset, shard, group in map(self._groups.__getitem__, order):
            if sum(map(len, held)) >= _WINDOW:
                yield pa.concat_tables(held)
                held = []
            with dataset.opened(shard) as file:
                held.append(file.read_row_group(group, columns, use_threads=False))
        yield pa.concat_tables(held)


def same_length_batches(lengths: np.ndarray, pieces: np.ndarray, size: int) -> list[np.ndarray]:
    """Row numbers, grouped so that no batch pads its tokens, and each pads its word pieces little."""
    order = np.lexsort((pieces, lengths))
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
