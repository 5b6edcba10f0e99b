"""CPU time, clock time and memory of functions and of commands."""

import gc
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

REPEATS = 3
COMMAND = str(Path(sys.executable).with_name("gecforge"))


class Cost(NamedTuple):
    """Of a command, in seconds and in GB."""

    clock: float
    cpu: float  # of all its processes
    driver_cpu: float  # of its first process alone
    memory: float  # the peak of all its processes together


def _children_cpu() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime


def rate(work: Callable[[list], object], items: list, repeats: int = REPEATS) -> float:
    """Items per CPU second, once warm."""
    work(items[:100])
    times = []
    for _ in range(repeats):
        gc.collect()
        started = time.process_time()
        work(items)
        times.append(time.process_time() - started)
    return len(items) / median(times)


def cost_of(*arguments: object, program: str = COMMAND) -> Cost:
    """Run `gecforge`, or another program, with these arguments."""
    started = time.perf_counter()
    cpu_before = _children_cpu()
    process = psutil.Popen([program, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    # WNOWAIT leaves the ended process in place, so that its own CPU time can still be read.
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        with suppress(psutil.Error):
            peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
        time.sleep(0.1)
    driver = process.cpu_times()
    assert process.wait() == 0, arguments
    return Cost(time.perf_counter() - started, _children_cpu() - cpu_before, driver.user + driver.system, peak / 1e9)


def median_cost(measure: Callable[[], Cost], repeats: int = REPEATS) -> Cost:
    costs = [measure() for _ in range(repeats)]
    return Cost(*map(median, zip(*costs, strict=True)))


def seconds_to_answer(arguments: list[str]) -> float:
    """By the clock, until the first byte of output."""
    started = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.read(1), arguments
        waited = time.perf_counter() - started
        process.stdout.read()
    return waited


def compare(job: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{job:40} {ours:11,.1f}/s   {peer:20} {theirs:10,.1f}/s   {ours / theirs:6.2f}x", flush=True)
