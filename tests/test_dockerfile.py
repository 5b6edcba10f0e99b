"""The image is not built here. This checks what its settings do to Numba's cache."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCKERFILE = Path(__file__).parents[1] / "Dockerfile"
# The part of a cached kernel's key that describes the machine.
PRINT_KEY = "from numba.core.registry import cpu_target; print(cpu_target.target_context.codegen().magic_tuple()[1:])"


def test_the_images_kernels_fit_any_processor():
    before_builds = DOCKERFILE.read_text().partition("\nRUN ")[0]
    settings = dict(re.findall(r"\b(NUMBA_\w+)=(\S*)", before_builds))
    printed = subprocess.check_output([sys.executable, "-c", PRINT_KEY], env=os.environ | settings, text=True)
    assert printed.strip() == "('generic', '')"


def test_the_image_compiles_for_both_languages():
    assert set(re.findall(r"gecforge build --lang (\w+)", DOCKERFILE.read_text())) == {"vi", "zh"}
