"""Time work on a device that runs behind the host."""

import time
from collections.abc import Callable

import torch


def clock() -> float:
    """Once the device has done all its work."""
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


class Stopwatch:
    """Told the rows done after each step, it raises StopIteration once it has their `rate`."""

    def __init__(self, seconds: float) -> None:
        self.rate = 0.0
        self._seconds = seconds
        self._warm_at: float | None = None
        self._start: tuple[float, int] | None = None

    def __call__(self, rows: int) -> None:
        now = time.perf_counter()
        if self._warm_at is None:
            self._warm_at = now + self._seconds / 3
        elif self._start is None:
            self._start = (clock(), rows) if now >= self._warm_at else None
        elif now - self._start[0] >= self._seconds:
            self.rate = (rows - self._start[1]) / (clock() - self._start[0])
            raise StopIteration


def seconds_of(predict: Callable[[], object]) -> float:
    """The second time, when every shape has been seen."""
    predict()
    started = clock()
    predict()
    return clock() - started
