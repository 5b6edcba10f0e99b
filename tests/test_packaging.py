import shlex
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from conftest import files_of
from installs import (
    FOLDERS,
    LINKS_TO_A_FILE,
    ROOT,
    SECRET,
    done,
    environment_beside_ours,
    littered_checkout,
    own_files,
    unpack_docker_context,
)
from packaging.requirements import Requirement

from gecforge.pipelines.beam.worker_wheel import write_wheel
from gecforge.storage.package_files import listed_files

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
BUILD_FILES = {".dockerignore", "README.md", "pyproject.toml", "setup.py"}
PIP_INSTALL = ("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile")
STAGE = """
from pathlib import Path
from gecforge.pipelines.beam.worker_wheel import write_wheel
print(write_wheel(Path.cwd()))
"""


@pytest.fixture
def checkout(tmp_path):
    return littered_checkout(tmp_path)


@pytest.fixture(scope="module")
def package():
    """What every wheel must hold."""
    return {f"gecforge/{name.removeprefix('api/')}": (ROOT / name).read_bytes() for name in own_files()}


def package_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}


def built(source, kind):
    done(sys.executable, "-m", "build", "--no-isolation", f"--{kind}", "--outdir", source.parent / kind, cwd=source)
    [file] = (source.parent / kind).iterdir()
    return file


def test_the_list_names_every_file_of_the_package_and_no_other(checkout):
    listed = {file.as_posix() for file in listed_files(checkout)}
    unlisted = sorted(set(own_files()) - listed)
    assert not unlisted, f"add these to .dockerignore, or they will not be installed: {unlisted}"
    assert listed - set(own_files()) == BUILD_FILES


def test_the_wheel_staged_from_this_install(package, tmp_path):
    assert package_in(write_wheel(tmp_path)) == package


@pytest.mark.slow
def test_the_docker_context_holds_the_package_and_builds_its_wheel(checkout, package, tmp_path):
    context = unpack_docker_context(checkout, tmp_path / "context")
    sent = {path.relative_to(context).as_posix(): path for path in context.rglob("*") if not path.is_dir()}
    # Docker cannot tell a link by its name, but it sends only the link, and never the file that it leads to.
    assert {name for name, path in sent.items() if path.is_symlink()} == set(LINKS_TO_A_FILE)
    assert sent.keys() - set(LINKS_TO_A_FILE) == {*own_files(), *BUILD_FILES, "Dockerfile"}
    assert package_in(built(context, "wheel")) == package


def install_arguments(kind, checkout):
    if kind in ("wheel", "sdist"):
        return [built(checkout, kind)]
    return {
        "folder": [checkout],
        "git": [f"git+{checkout.as_uri()}"],
        "editable": ["-e", checkout],
        "strict editable": ["-e", checkout, "--config-settings", "editable_mode=strict"],
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "sdist", "folder", "git", "editable", "strict editable"])
def test_every_kind_of_install_is_the_same_package(checkout, package, tmp_path, kind):
    python = environment_beside_ours(tmp_path / "venv")
    arguments = install_arguments(kind, checkout)
    done(python, *PIP_INSTALL, *arguments)
    if kind == "sdist":
        with tarfile.open(arguments[0]) as archive:
            assert not [file.name for file in archive if file.isfile() and SECRET in archive.extractfile(file).read()]
    if "editable" not in kind:
        shutil.rmtree(checkout)
        [site] = tmp_path.glob("venv/lib/*/site-packages")
        assert {file.relative_to(site).as_posix() for file in site.glob("gecforge/**/*.*")} == package.keys()
        (site / "gecforge/pipelines/mine.py").write_bytes(SECRET)

    home = tmp_path / "home"
    home.mkdir()
    for name in FOLDERS:
        (home / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    assert package_in(done(python, "-c", STAGE, cwd=home).strip()) == package
    assert done(python.with_name("gecforge"), "--version", cwd=home) == f"gecforge {PROJECT['version']}\n"

    # The message for a missing extra gives a command that pip accepts here, and that would install what is missing.
    for library in tmp_path.glob("venv/borrowed/ada_url*"):
        library.unlink()
    crawl = [python.with_name("gecforge"), "crawl", "vnexpress", "--out", "out"]
    message = subprocess.run(crawl, capture_output=True, text=True, cwd=home).stderr
    assert message.startswith("gecforge: this needs ada_url, of the crawl extra. Run: ")
    command = shlex.split(message.partition("Run: ")[2])
    assert command[:4] == [str(python), "-m", "pip", "install"]
    assert list(map(Requirement, command[4:])) == list(map(Requirement, PROJECT["optional-dependencies"]["crawl"]))
    if kind == "git":  # Once is enough for a download.
        done(*command, cwd=home)
        assert "a live crawl needs --contact" in subprocess.run(crawl, capture_output=True, text=True, cwd=home).stderr


@pytest.mark.slow
def test_the_wheel_staged_from_an_editable_install_installs_and_builds(checkout, zh_demo, tmp_path):
    driver, worker = (environment_beside_ours(tmp_path / name) for name in ("driver", "worker"))
    done(driver, *PIP_INSTALL, "-e", checkout)
    wheel = done(driver, "-c", STAGE, cwd=tmp_path).strip()
    shutil.rmtree(checkout)
    done(worker, "-m", "pip", "install", "--no-index", "--no-compile", wheel)  # So its pins are checked too.
    script = "import gecforge; gecforge.build(out='out', lang='zh'); print(gecforge.__file__)"
    assert Path(done(worker, "-c", script, cwd=tmp_path, timeout=1800).strip()).is_relative_to(tmp_path / "worker")
    assert files_of(tmp_path / "out") == files_of(zh_demo)


@pytest.mark.parametrize(
    "name, refused, accepted",
    [("transformers", "5.3.0", "5.4.0"), ("numba", "0.69.0", "0.68.1"), ("llvmlite", "0.51.0", "0.50.0")],
)
def test_the_bounds_leave_out_releases_that_do_not_serve_or_were_not_tried(name, refused, accepted):
    requirements = map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["train"])
    [versions] = [requirement.specifier for requirement in requirements if requirement.name == name]
    assert refused not in versions and accepted in versions
