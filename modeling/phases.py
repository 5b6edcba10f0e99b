"""Say what a long run is doing.

Code names its phases with `phase`, and its loops with `counted`. Whoever wants to see them wraps the run in `watched`.
Without a watcher they cost next to nothing, and work on other threads is not reported.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")

REFRESH_SECONDS = 1.0

log = logging.getLogger("gecforge")


@dataclass
class _Phase:
    name: str
    detail: str = ""  # how far it has come


class _Watcher:
    """Holds the phases that are under way, from the outermost on."""

    def __init__(self, show: Callable[[str], None], write: Callable[[str], None]) -> None:
        self._show = show
        self._write = write
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self.phases: list[_Phase] = []
        self.announced: set[str] = set()  # A name is written only once, since a run may have hundreds of short epochs.

    def write(self, line: str) -> None:
        with self._lock, suppress(OSError):  # A log that cannot be written is no reason to lose a run.
            self._write(line)

    def refresh(self) -> None:
        """Show the phases, how far the innermost has come, and how long the whole run has lasted."""
        phases = list(self.phases)
        if not phases:
            return
        names = ", ".join(each.name for each in phases)
        detail = f": {phases[-1].detail}" if phases[-1].detail else ""
        elapsed = timedelta(seconds=int(time.monotonic() - self._started))
        with self._lock, suppress(OSError):
            self._show(f"{names}{detail} ({elapsed})")


_WATCHER: ContextVar[_Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(show: Callable[[str], None], write: Callable[[str], None]) -> Iterator[None]:
    """Report the phases of the block. `write` gets the lines that should stay, and `show` the state of the moment.

    A thread calls `show` every second, so that even a phase which is one call into a library is seen to be alive.
    """
    watcher = _Watcher(show, write)
    is_over = threading.Event()

    def keep_refreshing() -> None:
        while not is_over.wait(REFRESH_SECONDS):
            watcher.refresh()

    thread = threading.Thread(target=keep_refreshing, name="gecforge-phases", daemon=True)
    token = _WATCHER.set(watcher)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
        _WATCHER.reset(token)


def say(line: str, level: int = logging.INFO) -> None:
    """Give a line to the watcher, or without one, to the logger."""
    if watcher := _WATCHER.get():
        watcher.write(line)
    else:
        log.log(level, line)


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Name the work of the block. A phase within another has a name that starts in lower case."""
    watcher = _WATCHER.get()
    if watcher is None:
        yield
        return
    if not watcher.phases and name not in watcher.announced:
        watcher.announced.add(name)
        watcher.write(f"{name}...")
    watcher.phases.append(_Phase(name))
    try:
        watcher.refresh()
        yield
    finally:
        watcher.phases.pop()


def note(detail: str) -> None:
    """Say how far the innermost phase has come."""
    watcher = _WATCHER.get()
    if watcher and watcher.phases:
        watcher.phases[-1].detail = detail
        watcher.refresh()


def counted(items: Iterable[Item], total: int, unit: str, size: Callable[[Item], int]) -> Iterator[Item]:
    """Give the items, and note how many of the `total` units are done. `size` gives the units of one item."""
    done = 0
    for item in items:
        note(f"{done:,} of {total:,} {unit}")
        yield item
        done += size(item)
    note("")
