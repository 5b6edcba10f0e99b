"""The rows that an export reads."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from gecforge.schemas.manifest import Shard
from gecforge.storage.dataset import Dataset

BATCH_ROWS = 2048


class SplitRows(NamedTuple):
    """The shards of one split, and what a writer counts of their rows."""

    dataset: Dataset
    shards: list[Shard]
    counts: Counter[str]

    @classmethod
    def of(cls, dataset: Dataset, split: str | None) -> "SplitRows":
        """Take a split of a dataset, by default the first."""
        return cls(dataset, dataset.shards(split), Counter())

    def batches(self, columns: list[str] | None = None, size: int = BATCH_ROWS) -> Iterator[pa.Table]:
        """Yield the rows in order, a few at a time."""
        for shard in self.shards:
            yield from self.dataset.tables(shard, size, columns)
