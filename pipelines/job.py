"""Everything that the stages of one build need to know."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gecforge.pipelines.inputs import Input, text_bytes
from gecforge.pipelines.records import Columns, column_of
from gecforge.schemas.recipe import Recipe

_PARTITION_BYTES = 12 << 20


@dataclass(frozen=True)
class Job:
    inputs: list[Input]
    skipped_files: list[str]
    encoding: str
    text_column: str
    source: str | None
    license: str | None
    recipe: Recipe
    seed: int
    shards: int | None
    dictionary: Path | None  # an earlier build's folder, or a table of confusions
    excluded: np.ndarray  # the keys of a test set's sentences
    folder: Path  # where the dataset is put together
    token: str  # of this run

    @property
    def scratch(self) -> Path:
        return self.folder / ".spill"

    @property
    def columns(self) -> Columns:
        return column_of(self.text_column)

    @property
    def partitions(self) -> int:
        """How many parts the corpus is shuffled into. No row depends on it."""
        return 1 + text_bytes(self.inputs) // _PARTITION_BYTES
