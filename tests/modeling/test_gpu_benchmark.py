import re
import runpy
from pathlib import Path

import pytest
from small_models import as_accelerator

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.slow
def test_the_gpu_benchmark_runs_on_any_device(capsys, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    with as_accelerator():
        runpy.run_path(str(BENCHMARKS / "gpu.py"))["main"](["--tiny"])
    printed = capsys.readouterr().out
    errors = dict(re.findall(r"(\w+) +gradient error ([\d.]+)%", printed))
    assert list(errors) == ["checker", "detector", "tagger", "speller", "fuse"]
    assert all(float(error) < 6 for error in errors.values())
    assert len(re.findall(r"/s +plain loop +[\d,]+/s +[\d.]+x", printed)) == 2 * len(errors)
