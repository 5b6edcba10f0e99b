"""Everything that the stages of one build need to know."""

from dataclasses import dataclass
from pathlib import Path

from gecforge.pipelines.inputs import Input, text_bytes
from gecforge.pipelines.records import Columns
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
    folder: Path  # where the dataset is put together
    token: str  # of this run

    @property
    def scratch(self) -> Path:
        return self.folder / ".spill"

    @property
    def columns(self) -> Columns:
        column = self.text_column
        return Columns(lambda names: column in names, f"column {column!r}", "name the right one with --text-column")

    @property
    def partitions(self) -> int:
        """How many parts the corpus is shuffled into. No row depends on it."""
        return 1 + text_bytes(self.inputs) // _PARTITION_BYTES
