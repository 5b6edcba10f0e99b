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

COMMAND = str(Path(sys.executable).with_name("gecforge"))
corpus, kills, chooser = sys.argv[1], int([*sys.argv[2:], 20][0]), random.Random(0)


def started(out: Path, seed: int) -> psutil.Popen:
    arguments = [COMMAND, "build", corpus, "--out", out, "--seed", seed, "--workers", 2, "--no-cache", "--overwrite"]
    return psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def contents(folder: Path) -> dict[Path, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


with tempfile.TemporaryDirectory() as scratch:
    out, unbroken = Path(scratch, "out"), []
    for seed in (1, 0):
        clock = time.perf_counter()
        assert started(out, seed).wait() == 0
        seconds, unbroken = time.perf_counter() - clock, [contents(out), *unbroken]
    done = 0
    while done < kills:
        old = unbroken.index(contents(out))
        driver, moment = started(out, 1 - old), chooser.uniform(0.1, 1) * seconds
        with suppress(psutil.TimeoutExpired):
            driver.wait(moment)
            continue
        family = driver.children(recursive=True)
        workers = [own for own in family if "LokyProcess" in " ".join(own.cmdline())]
        victim = chooser.choice(workers) if done % 2 and workers else driver
        victim.kill()
        driver.wait(120)
        assert not [own for own in psutil.wait_procs(family, 10)[1] if own.status() != psutil.STATUS_ZOMBIE], "orphans"
        assert "Traceback" not in (said := driver.stderr.read()), said
        left = unbroken.index(contents(out))  # fails unless it is one of the two, whole
        clock, done = time.perf_counter(), done + 1
        assert started(out, 1 - old).wait() == 0 and contents(out) == unbroken[1 - old]
        assert [path.name for path in Path(scratch).iterdir()] == ["out"]
        who, state = "driver" if victim is driver else "worker", "earlier" if left == old else "new"
        print(
            f"{who} at {moment:4.1f} of {seconds:.1f} s: {state} whole; rerun {time.perf_counter() - clock:.1f} s",
            flush=True,
        )
