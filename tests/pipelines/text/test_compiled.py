import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow  # Each test compiles in new processes.

READS_PAST_THE_END = """
import numpy as np
from gecforge.pipelines.text.compiled import helper, kernel

@helper
def item(numbers, at):
    return numbers[at]

@kernel
def read(numbers, at):
    return item(numbers, at)

try:
    read(np.zeros(9)[:2], 5)
except IndexError:
    print("caught")
else:
    print("loaded" if read.stats.cache_hits else "compiled")
"""


def test_checked_kernels_catch_a_helpers_bad_index_and_are_cached_apart(tmp_path):
    script = tmp_path / "kernels.py"
    script.write_text(READS_PAST_THE_END)

    def run(boundscheck):
        settings = {"GECFORGE_CACHE": str(tmp_path), "NUMBA_BOUNDSCHECK": boundscheck, "NUMBA_CPU_NAME": "generic"}
        done = subprocess.run([sys.executable, script], env=os.environ | settings, capture_output=True, text=True)
        return done.stdout.strip() or done.stderr

    assert [run("0"), run("1"), run("0")] == ["compiled", "caught", "loaded"]


FORKS_BEFORE_COMPILING = """
import os
from gecforge.pipelines.text.compiled import kernel

@kernel
def double(number):
    return 2 * number

if os.fork():
    os.wait()
else:
    print(double(21))
"""


def test_a_forked_process_can_be_the_first_to_call_a_kernel(tmp_path):
    script = tmp_path / "kernels.py"
    script.write_text(FORKS_BEFORE_COMPILING)
    settings = os.environ | {"GECFORGE_CACHE": str(tmp_path)}
    done = subprocess.run([sys.executable, script], env=settings, capture_output=True, text=True)
    assert done.stdout.strip() == "42", done.stderr
