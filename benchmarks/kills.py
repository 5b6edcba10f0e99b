"""Kill a build at random moments, and check what it leaves and what a rerun gives.

python benchmarks/kills.py CORPUS [KILLS]
"""

import hashlib
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from measuring import COMMAND


def started(corpus: str, out: Path, seed: int) -> psutil.Popen:
    arguments = [COMMAND, "build", corpus, "--out", out, "--seed", seed, "--workers", 2, "--no-cache", "--overwrite"]
    return psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def contents(folder: Path) -> dict[Path, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def kill(driver: psutil.Popen, prefer_worker: bool, chooser: random.Random) -> str:
    """Says who was killed. No process may be left, and no traceback printed."""
    family = driver.children(recursive=True)
    workers = [process for process in family if "LokyProcess" in " ".join(process.cmdline())]
    victim = chooser.choice(workers) if prefer_worker and workers else driver
    victim.kill()
    driver.wait(120)
    _, alive = psutil.wait_procs(family, 10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive), "orphans"
    messages = driver.stderr.read()
    assert "Traceback" not in messages, messages
    return "driver" if victim is driver else "worker"


def main(corpus: str, kills: int, out: Path) -> None:
    """The folder holds the dataset of one seed, and each build is of the other."""
    chooser = random.Random(0)
    unbroken = []
    for seed in (0, 1):
        clock = time.perf_counter()
        assert started(corpus, out, seed).wait() == 0
        seconds = time.perf_counter() - clock
        unbroken.append(contents(out))

    done = 0
    while done < kills:
        new_seed = 1 - unbroken.index(contents(out))
        driver = started(corpus, out, new_seed)
        moment = chooser.uniform(0.1, 1) * seconds
        with suppress(psutil.TimeoutExpired):
            driver.wait(moment)
            continue  # It finished first.
        victim = kill(driver, done % 2 == 1, chooser)
        left = unbroken.index(contents(out))  # fails unless it is one of the two, whole

        clock = time.perf_counter()
        assert started(corpus, out, new_seed).wait() == 0 and contents(out) == unbroken[new_seed]
        assert list(out.parent.iterdir()) == [out]
        state = "new" if left == new_seed else "earlier"
        rerun = time.perf_counter() - clock
        print(f"{victim} at {moment:4.1f} of {seconds:.1f} s: {state} whole; rerun {rerun:.1f} s", flush=True)
        done += 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 20, Path(scratch, "out"))
