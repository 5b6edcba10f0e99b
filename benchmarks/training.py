"""What fresh errors cost, and how training uses the cores. Leave the machine idle meanwhile.

    python benchmarks/training.py DATASET

DATASET is a Vietnamese one that this version built. Each training run takes 20 seconds.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
from measuring import COMMAND

from gecforge.modeling.training.data import Rows

COLUMNS = ["text", "target", "edits", "labels"]
SETTINGS = {
    "the default": {},
    "one thread": {"OMP_NUM_THREADS": "1"},
    "sleeping threads": {"GOMP_SPINCOUNT": "0"},
    "a longer spin": {"GOMP_SPINCOUNT": "20000"},
    "spinning threads": {"GOMP_SPINCOUNT": "300000"},  # GNU OpenMP's own default
}


def reading_rate(dataset: str, fresh_errors: bool) -> float:
    """Rows per CPU second, over one epoch."""
    rows = Rows([dataset], "train", "vi", fresh_errors=fresh_errors)
    if fresh_errors and not rows.redrawn:
        raise SystemExit(f"{dataset}: gets no fresh errors")
    started = time.process_time()
    return sum(map(len, rows.windows(COLUMNS, np.random.default_rng(0)))) / (time.process_time() - started)


def training_rate(dataset: str, variables: dict[str, str]) -> float:
    """Rows a second, by the clock."""
    others = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_"))}
    with tempfile.TemporaryDirectory() as folder:
        command = [
            COMMAND,
            "train",
            "detector",
            dataset,
            "--config",
            "laptop",
            "--second-opinion",
            "none",
            "--minutes",
            "0.333",
            "--out",
            f"{folder}/model",
        ]
        printed = subprocess.run(command, env=others | variables, capture_output=True, text=True, check=True).stdout
    rows, seconds = re.findall(r"after ([\d,]+) rows in (\d+) s", printed)[0]
    return int(rows.replace(",", "")) / int(seconds)


@contextmanager
def a_busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def main(dataset: str) -> None:
    for name, fresh_errors in (("stored", False), ("fresh", True)):
        print(f"reading {name} errors: {reading_rate(dataset, fresh_errors):,.0f} rows per CPU second", flush=True)
    for machine, load in (("idle", nullcontext), ("one core busy", a_busy_core)):
        for name, variables in SETTINGS.items():
            with load():
                print(f"{machine}, {name}: {training_rate(dataset, variables):,.0f} rows a second", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
