"""Unpack the inputs and cut them into chunks, so that many workers can clean one file."""

from collections.abc import Iterator
from dataclasses import dataclass

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.results import Result
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import check_growth
from gecforge.pipelines.readers.records import Chunk, chunks_of
from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.storage.paths import is_remote
from gecforge.storage.places import Place


@dataclass(frozen=True)
class FileTask:
    """An input. After its chunks it goes to the cleaning step itself, which describes it for the manifest."""

    name: str  # its number among the inputs
    file: Input
    stamp: str  # of its contents, when the build began


@dataclass(frozen=True)
class ChunkTask:
    """A chunk of an input: here in memory, or else waiting in a temporary file."""

    source: FileTask
    number: int
    chunk: Chunk | None = None

    @property
    def name(self) -> str:
        return f"{self.source.name}.{self.number}"

    def place(self, job: Job) -> Place:
        """Where it waits, if it is not in memory."""
        return job.file(f"chunks/{self.name}")

    def load(self, job: Job) -> Chunk:
        return self.chunk or Chunk.unpacked(self.source.file, self.place(job).read())


def chunks_in_memory(job: Job, task: FileTask) -> Iterator[ChunkTask]:
    """The chunks of a file, as they are read."""
    try:
        check_growth(task.file)
        for number, chunk in enumerate(chunks_of(task.file, job.reading)):
            yield ChunkTask(task, number, chunk)
    except GecforgeError as error:
        # A download that breaks off is no fault of the input, so it must not cost the build its work.
        if is_remote(task.file.path) and isinstance(error.__context__, OSError):
            raise Interrupted(str(error)) from None
        raise


def store_chunks(job: Job, task: FileTask) -> int:
    """Write each chunk of a file where another process can find it, and say how many there are."""
    count = 0
    for chunk_task in chunks_in_memory(job, task):
        chunk_task.place(job).write(chunk_task.load(job).packed())
        count += 1
    return count


def describe_file(task: FileTask) -> Result:
    """Note the file's name and checksum. A file that has changed since the build began is refused."""
    place = Place(task.file.path)
    checksum = place.sha256()
    stamp_now = place.stamp() if place.is_remote else checksum
    if stamp_now != task.stamp:
        raise GecforgeError(f"{task.file.shown}: changed while it was being read; build again when it is complete")
    result = Result(task.name)
    result.tally.add("input", task.file.name, checksum)
    return result
