"""Worker processes for a local run.

Beam's own multi-process mode listens on every interface, hangs when a worker dies, and pays for importing Beam in
each worker. So Beam runs in this process, and its steps hand their tasks to a pool that talks over pipes.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

import loky
from loky.process_executor import BrokenProcessPool

from gecforge.schemas.exceptions import Interrupted

# Told of each finished task: its stage, and its share of that stage.
Progress = Callable[[str, float], None]

_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc would hand each batch's arrays back to the system, and the next batch would fault them in again.
_ENVIRONMENT |= {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e12"  # loky would take a worker's tables for a leak, and restart it


class LocalRun(NamedTuple):
    pool: loky.ProcessPoolExecutor | None = None
    workers: int = 1
    progress: Progress | None = None


_runs: dict[str, LocalRun] = {}


def local_run(token: str) -> LocalRun:
    """Even the local runner pickles its steps, so they find the pool by their job's token. A cluster has none."""
    return _runs.get(token, LocalRun())


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.02)  # An orphan must not write into the folder that the next build is clearing.
    os._exit(1)


def _start_worker(parent: int) -> None:
    gc.set_threshold(200_000)  # Searching what imports create for garbage would slow the start.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops its workers.
    threading.Thread(target=_leave_with, args=[parent], daemon=True).start()
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would import it, for routines that we never call.
    import_module("gecforge.pipelines.stages.inject").Text.of([""]).hashes()  # The first kernel also starts Numba.
    gc.freeze()


@contextmanager
def running(token: str, workers: int, progress: Progress | None) -> Iterator[None]:
    pool = None
    if workers > 1:
        pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ENVIRONMENT)
        pool.submit(int)  # Workers start now, while this process imports Beam.
    _runs[token] = LocalRun(pool, workers, progress)
    try:
        yield
    except BrokenProcessPool:
        raise Interrupted("a worker died, perhaps for lack of memory; run it again, with fewer --workers") from None
    finally:
        stop_workers(token)


def stop_workers(token: str) -> None:
    if pool := _runs.pop(token, LocalRun()).pool:
        pool.shutdown(kill_workers=True)
