"""Everything that the stages of one build need to know. It is small, and names nothing that only the driver has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, isqrt
from pathlib import Path
from typing import Protocol

import numpy as np

from gecforge.pipelines.readers.documents import Reading
from gecforge.pipelines.readers.files import Input, text_bytes
from gecforge.schemas.recipe import Recipe
from gecforge.storage.places import Place
from gecforge.storage.staging import Draft

_PARTITION_BYTES = 12 << 20
_WIDEST_SHUFFLE = 64  # Past this many partitions, text is shuffled in two rounds, or its parcels would be tiny.
EXCLUDED_KEYS, GIVEN_DICTIONARY = "excluded", "given"  # what the driver leaves in the work folder


class ErrorModel(Protocol):
    """A model that a build is handed. Loaded, it turns clean sentences and a random key for each into wrong ones."""

    folder: Path
    lang: str
    signature: str

    def load(self) -> Callable[[Sequence[str], np.ndarray], list[str]]: ...


@dataclass(frozen=True)
class Job:
    inputs: list[Input]
    stamps: list[str]  # of their contents, when the build began
    skipped_files: list[str]
    reading: Reading
    bad_records: int  # how many may be set aside
    recipe: Recipe
    seed: int
    shards: int | None
    error_model: ErrorModel | None
    partitions: int  # how many parts the corpus is shuffled into; no row depends on it
    corpus: Place  # where the cleaned corpus is kept
    draft: Draft
    token: str  # of this run

    def file(self, name: str) -> Place:
        """A temporary one."""
        return self.draft.work / name

    @property
    def bucket_size(self) -> int:
        """How many partitions go together in the first round of the shuffle."""
        return 1 if self.partitions <= _WIDEST_SHUFFLE else ceil(self.partitions / isqrt(self.partitions))

    @property
    def excluded(self) -> np.ndarray:
        return _excluded(self.file(EXCLUDED_KEYS), self.token)


@lru_cache(1)
def _excluded(file: Place, token: str) -> np.ndarray:
    return np.frombuffer(file.read(), np.int64)


def partitions_for(files: Sequence[Input]) -> int:
    return 1 + text_bytes(files) // _PARTITION_BYTES
