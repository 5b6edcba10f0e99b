"""Everything that the stages of one build need to know."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path

from gecforge.pipelines.inputs import Input
from gecforge.pipelines.records import Columns
from gecforge.schemas.recipe import Recipe

_EXPANSION = 5  # roughly, how much text grows when it is decompressed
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
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def scratch(self) -> Path:
        return self.folder / ".spill"

    @property
    def columns(self) -> Columns:
        column = self.text_column
        return Columns(lambda names: column in names, f"column {column!r}", "name the right one with --text-column")

    @property
    def text_bytes(self) -> int:
        """An estimate."""
        return sum(
            file.size * (_EXPANSION if file.compression or file.format == "parquet" else 1) for file in self.inputs
        )

    @property
    def partitions(self) -> int:
        """How many parts the corpus is shuffled into. No row depends on it."""
        return 1 + self.text_bytes // _PARTITION_BYTES
