"""Worker processes for a local run.

Beam's own multi-process mode listens on every interface, hangs when a worker dies, and pays for importing Beam in
each worker. So Beam runs in this process, and its steps hand their tasks to a pool that talks over pipes.
"""

import gc
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import cloudpickle
import loky
from loky.process_executor import BrokenProcessPool

from gecforge.schemas.build_options import Progress
from gecforge.schemas.exceptions import GecforgeError, Interrupted

_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # glibc would hand each batch's arrays back to the system, and the next batch would fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    # loky would take a worker's tables for a leak, and restart it.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",
}


class Pool:
    """The workers of one build. They start at once, while this process imports Beam."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pickled_job = b""
        self._executor = loky.ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ENVIRONMENT
        )
        self._executor.submit(int)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Start the work now. The iterator waits for the results."""
        return self._executor.map(function, items, chunksize=1 + len(items) // (4 * self.workers))

    def submit(self, function: Callable[..., Any], job: object, *arguments: object) -> Future:
        """Call `function(job, *arguments)`. The job is pickled only once, since its recipe may be long."""
        try:
            self._pickled_job = self._pickled_job or cloudpickle.dumps(job)
        except (pickle.PicklingError, TypeError) as error:
            raise GecforgeError(f"a generator cannot be sent to the workers ({error}); pass workers=1") from None
        return self._executor.submit(_call, function, self._pickled_job, *arguments)

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)


class LocalRun(NamedTuple):
    """What a build has only in its driver's process."""

    pool: Pool | None = None
    progress: Progress | None = None


_runs: dict[str, LocalRun] = {}


def local_run(token: str) -> LocalRun:
    """Find a job's pool by its token, since even the local runner pickles its steps. A cluster has no pool."""
    return _runs.get(token, LocalRun())


@contextmanager
def running(token: str, workers: int, progress: Progress | None) -> Iterator[LocalRun]:
    """A run with a pool, if it has more than one worker."""
    run = _runs[token] = LocalRun(Pool(workers) if workers > 1 else None, progress)
    try:
        yield run
    except BrokenProcessPool:
        raise Interrupted("a worker died, perhaps for lack of memory; run it again, with fewer --workers") from None
    finally:
        stop_workers(token)


def stop_workers(token: str) -> None:
    """End a run's pool now, whatever its workers are doing."""
    if pool := _runs.pop(token, LocalRun()).pool:
        pool.stop()


def _start_worker(parent: int) -> None:
    gc.set_threshold(200_000)  # Searching what imports create for garbage would slow the start.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops its workers.
    threading.Thread(target=_leave_with, args=[parent], daemon=True).start()
    import_module("gecforge.pipelines.beam.tasks.writing")
    import_module("gecforge.pipelines.text.batch").Text.of([""]).hashes()  # The first kernel also starts Numba.
    gc.freeze()


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.02)  # An orphan must not write into the folder that the next build is clearing.
    os._exit(1)


_unpickled = lru_cache(1)(pickle.loads)  # only ever of what this worker's own driver sent


def _call(function: Callable[..., Any], pickled_job: bytes, *arguments: object) -> Any:
    return function(_unpickled(pickled_job), *arguments)
