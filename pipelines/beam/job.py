"""What every task of one build needs to know. It is small, and names nothing that only the driver has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, isqrt
from threading import Lock
from typing import Any, TypeVar

import pyarrow as pa

from gecforge.pipelines.beam.corpus_cache import CORPUS_INDEX
from gecforge.pipelines.beam.results import address
from gecforge.pipelines.beam.runner_kinds import RunnerKind
from gecforge.pipelines.generators.functions import Generator
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.readers.files import Input, text_bytes
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.schemas.build_options import ProofreadingModel
from gecforge.schemas.recipe import Recipe
from gecforge.storage.parcels import CarriedParcel, Parcel, carried, spill
from gecforge.storage.places import Place
from gecforge.storage.staging import Draft

_PARTITION_BYTES = 12 << 20  # of text; a worker needs about 30 times as much memory for it
_WIDEST_SHUFFLE = 64  # Past this many partitions, text is shuffled in two rounds, or its parcels would be tiny.
_CHUNKS_IN_A_RUN = 6  # about; see corpus.runs_of

# What the driver leaves in the work folder.
TEST_SETS = "test-sets"
GIVEN_DICTIONARY = "given"

Made = TypeVar("Made")
_made: dict[str, dict[str, Any]] = {}  # by job's token, and then by name
_making = Lock()  # A cluster's worker may run several tasks at once, in threads.


@dataclass(frozen=True, kw_only=True)
class Job:
    """A build's options, resolved and checked, and the places where it works."""

    token: str  # of this run
    runner: RunnerKind
    inputs: str  # as messages name them
    input_bytes: int  # as they are stored
    skipped_files: list[str]
    reading: ReadOptions
    most_bad_records: int
    recipe: Recipe
    generators: Mapping[str, Generator]
    error_model: str | None  # the signature of the back-translation model among them
    proofreader: ProofreadingModel | None
    seed: int
    shards: int | None
    partitions: int  # how many parts the corpus is shuffled into; no row depends on it
    corpus: Place  # the folder of the cleaned corpus
    splits: Place  # the folder, inside it, that says which sentence is in which split, and holds the word counts
    draft: Draft

    @property
    def language(self) -> Language:
        return language(self.recipe.lang, keep_script=self.reading.keep_script)

    @property
    def corpus_index(self) -> Place:
        """Written last, so it says that the corpus is whole."""
        return self.corpus / CORPUS_INDEX

    @property
    def splits_index(self) -> Place:
        """Written last, so it says that the splits and counts are whole."""
        return self.splits / "splits.json"

    @property
    def bucket_size(self) -> int:
        """How many partitions go together in the first round of the shuffle."""
        if self.partitions <= _WIDEST_SHUFFLE:
            return 1
        # A task of the second round holds several chunks, so there are fewest parcels if it does more of the parting.
        buckets = max(isqrt(self.partitions // _CHUNKS_IN_A_RUN), 2)
        return ceil(self.partitions / buckets)

    def file(self, name: str) -> Place:
        """A temporary file."""
        return self.draft.work / name

    @property
    def spill_folder(self) -> Place:
        """Where shuffled tables wait, if the runner is given only their addresses."""
        return self.file("spill")

    def outbox(self, name: str, tables: Mapping[int, pa.Table]) -> Mapping[str, Parcel | CarriedParcel]:
        """Pack tables for a shuffle, by their addresses. This is the one switch between Beam's shuffle and files."""
        addresses = map(address, tables)
        if self.runner.shuffles_in_memory:
            return dict(zip(addresses, spill(tables.values(), self.spill_folder / name), strict=True))
        return dict(zip(addresses, map(carried, tables.values()), strict=True))


def once_per_process(job: Job, name: str, make: Callable[[], Made]) -> Made:
    """Something that is slow to make, and that all of a job's tasks in one process can share."""
    with _making:
        if job.token not in _made:
            _made.clear()  # Memory goes to the latest job.
            _made[job.token] = {}
        if name not in _made[job.token]:
            _made[job.token][name] = make()
        return _made[job.token][name]


def partitions_for(files: Sequence[Input]) -> int:
    """How many parts a corpus of these files is shuffled into."""
    return 1 + text_bytes(files) // _PARTITION_BYTES
