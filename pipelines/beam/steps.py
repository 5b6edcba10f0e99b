"""The build's two DoFns. Each does its work on the spot, or hands it to the local pool if there is one."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows

from gecforge.pipelines.beam.counters import increment
from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.local_pool import Pool, local_run
from gecforge.pipelines.beam.results import Result
from gecforge.pipelines.beam.running_tasks import Step, run_task
from gecforge.pipelines.beam.tasks.reading import ChunkTask, FileTask, chunks_in_memory, store_chunks

_TASKS_PER_WORKER = 3  # in flight: enough to keep it busy, few enough to bound memory
_POLL_SECONDS = 0.02  # A chunk takes five times as long to clean.


class Read(beam.DoFn):
    """Turns some files into their chunks. Each file follows its own last chunk."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def process(self, files: Sequence[FileTask]) -> Iterator[ChunkTask | FileTask]:
        if pool := local_run(self._job.token).pool:
            yield from self._read_by(pool, iter(files))
            return
        for file in files:
            if self._job.runner.name == "dask":  # It holds all that a step gives in memory.
                yield from (ChunkTask(file, number) for number in range(store_chunks(self._job, file)))
            else:
                yield from chunks_in_memory(self._job, file)
            yield file

    def _read_by(self, pool: Pool, files: Iterator[FileTask]) -> Iterator[ChunkTask | FileTask]:
        """Hand each chunk on as soon as a worker has written it, so that one large file is cleaned as it is read."""
        awaited: dict[Future, ChunkTask] = {}  # for each worker that is reading a file: the chunk that comes next
        while True:
            idle_workers = pool.workers - len(awaited)
            for file in islice(files, idle_workers):
                awaited[pool.submit(store_chunks, self._job, file)] = ChunkTask(file, 0)
            if not awaited:
                return
            finished = wait(awaited, _POLL_SECONDS, FIRST_COMPLETED).done
            for reader in finished:
                chunk = awaited.pop(reader)
                chunks_in_file = reader.result()
                yield from (ChunkTask(chunk.source, number) for number in range(chunk.number, chunks_in_file))
                yield chunk.source
            for reader in awaited:
                while self._is_written(chunk := awaited[reader]):
                    yield chunk
                    awaited[reader] = ChunkTask(chunk.source, chunk.number + 1)

    def _is_written(self, chunk: ChunkTask) -> bool:
        return chunk.place(self._job).size() is not None


class RunTasks(beam.DoFn):
    """Turns each task of a step into its result, and moves the counters and the progress bar."""

    def __init__(self, job: Job, step: Step) -> None:
        super().__init__()
        self._job = job
        self._step = step

    def start_bundle(self) -> None:
        self._pending: set[Future] = set()

    def process(self, task: Any) -> Iterator[Result]:
        if pool := local_run(self._job.token).pool:
            self._pending.add(pool.submit(run_task, self._job, self._step, task))
            yield from self._finished(until_pending=_TASKS_PER_WORKER * pool.workers - 1)
        else:
            yield self._reported(*run_task(self._job, self._step, task))

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(GlobalWindows.windowed_value, self._finished(until_pending=0))

    def _finished(self, until_pending: int) -> Iterator[Result]:
        while len(self._pending) > until_pending:
            finished, self._pending = wait(self._pending, return_when=FIRST_COMPLETED)
            for future in finished:
                yield self._reported(*future.result())

    def _reported(self, result: Result, counters: dict[str, int]) -> Result:
        increment(counters)
        if progress := local_run(self._job.token).progress:
            progress(self._step.name, result.progress)
        return result
