"""Prepare the next batches on another thread while a device works on this one."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice, repeat
from typing import TypeVar

Item = TypeVar("Item")


def results_ahead(jobs: Iterable[Callable[[], Item]], depth: int) -> Generator[Item, None, None]:
    """Each job's result, while up to `depth` later jobs are done. `jobs` itself is read on the caller's thread."""
    remaining = iter(jobs)
    first = next(remaining, None)
    if first is None:
        return
    result = first()  # There is nothing to overlap it with, and a single job then starts no thread.
    worker = ThreadPoolExecutor(1, "gecforge-batches")
    try:
        pending = deque(worker.submit(job) for job in islice(remaining, depth))
        yield result
        while pending:
            result = pending.popleft().result()
            pending.extend(worker.submit(job) for job in islice(remaining, 1))
            yield result
    finally:
        worker.shutdown(cancel_futures=True)


def prefetched(items: Iterator[Item], depth: int) -> Generator[Item, None, None]:
    """The same items, none of which may be None, with the iterator itself running ahead on the other thread."""
    with closing(results_ahead(repeat(partial(next, items, None)), depth)) as results:
        for item in results:
            if item is None:
                return
            yield item
