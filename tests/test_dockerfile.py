"""No image is built here. The Dockerfile's own steps run in a new virtual environment, in place of its base image."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from conftest import files_of
from installs import ROOT, done, littered_checkout, unpack_docker_context

# The part of a cached kernel's key that describes the machine.
PRINT_KEY = "from numba.core.registry import cpu_target; print(cpu_target.target_context.codegen().magic_tuple()[1:])"


def instructions(name):
    """The arguments of each instruction of this name."""
    text = re.sub(r"^#.*\n", "", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE).replace("\\\n", "")
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)


def variables():
    pairs = " ".join(instructions("ARG") + instructions("ENV")).split()
    return dict(pair.split("=") for pair in pairs if "=" in pair)


def test_the_images_kernels_fit_any_processor():
    assert done(sys.executable, "-c", PRINT_KEY, env=os.environ | variables()).strip() == "('generic', '')"


def test_the_image_starts_beams_worker():
    assert "--from=beam /opt/apache/beam /opt/apache/beam" in instructions("COPY")
    assert instructions("ENTRYPOINT") == ['["/opt/apache/beam/boot"]']


@pytest.mark.slow
def test_the_images_steps_run_and_leave_a_worker_nothing_to_compile(demo, zh_demo, tmp_path):
    def moved(text):
        """The image's folders are under the test's own."""
        return re.sub(r"/(tmp|opt)/gecforge", lambda found: f"{tmp_path}/image{found[0]}", text)

    [copy] = [arguments for arguments in instructions("COPY") if arguments.startswith(". ")]
    context = unpack_docker_context(littered_checkout(tmp_path), Path(moved(copy.split()[1])))
    done(sys.executable, "-m", "venv", tmp_path / "venv")
    (tmp_path / "venv/bin/rm").symlink_to(shutil.which("rm"))
    # The base image has no compiler and no git, so nothing else is on the path.
    settings = {name: moved(value) for name, value in variables().items()} | {"PATH": str(tmp_path / "venv/bin")}
    options = {"env": os.environ | settings, "cwd": tmp_path, "timeout": 3000}
    for step in instructions("RUN"):
        done("/bin/sh", "-c", moved(step), **options)
    assert not context.exists()

    # A layer of an image keeps its files' times only to the second.
    for source in tmp_path.glob("venv/lib/*/site-packages/gecforge/**/*.py"):
        os.utime(source, (0, int(source.stat().st_mtime)))
    cache = Path(settings["GECFORGE_CACHE"])

    def compiled():
        return {file: file.stat().st_mtime_ns for pattern in ("*.nb[ci]", "*.npy") for file in cache.rglob(pattern)}

    in_the_image = compiled()
    for lang, expected in (("vi", demo), ("zh", zh_demo)):
        done("gecforge", "build", "--lang", lang, "--out", lang, **options)
        assert files_of(tmp_path / lang) == files_of(expected)
    assert in_the_image and compiled() == in_the_image
    done("python", "-c", "import apache_beam.runners.worker.sdk_worker_main, google.cloud.storage", **options)
