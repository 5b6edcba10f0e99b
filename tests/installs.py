"""Copies of the checkout, their Docker contexts, and environments to install them in."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import docker.utils

from gecforge.storage.package_files import listed_files

ROOT = Path(__file__).parents[1]
FOLDERS = ("api", "checking", "cli", "crawlers", "modeling", "pipelines", "schemas", "storage")
SECRET = b"not-for-anyone-else"
STRAY_FILES = [
    ".env",
    ".venv/lib/site.py",
    "out/vi/manifest.json",
    "credentials.py",
    "tests/test_mine.py",
    "api/.env",
    "api/keys.pyi",
    "cli/main.py~",
    "cli/.main.py.swp",
    "cli/.#main.py",
    "cli/main copy.py",
    "cli/main-old.py",
    "cli/main.orig.py",
    "modeling/training/configs/detector/gpu.toml.bak",
    "modeling/training/configs/detector/.mine.toml",
    "modeling/runs/best/model.safetensors",
    "pipelines/.env",
    "pipelines/notes.txt",
    "pipelines/.ipynb_checkpoints/trial.py",
    "pipelines/scratch/__init__.py",
    "pipelines/dataset/data/service-account.json",
    "pipelines/languages/vi/data/my-corpus.jsonl",
    "pipelines/languages/vi/data/rules/notes.md",
    "pipelines/languages/zh/data/corpus.txt",
    "pipelines/languages/zh/data/secrets.toml",
    # What earlier builds left.
    "build/lib/gecforge/pipelines/languages/vi/data/last-years-corpus.jsonl",
]
LINKS_TO_A_FILE = ["pipelines/linked.py", "pipelines/languages/vi/recipes/linked.toml"]
LINKS_TO_A_FOLDER = ["pipelines/linked", "pipelines/languages/vi/data/corpus"]


def done(*arguments, timeout=600, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, timeout=timeout, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def own_files():
    """The package's files, by their paths in the checkout: all that git tracks, and new ones that are listed."""

    def known(*options):
        return set(done("git", "ls-files", "-z", *options, *FOLDERS, cwd=ROOT).split("\0"))

    new = known("--others") & {file.as_posix() for file in listed_files(ROOT)}
    return sorted(name for name in known("--cached") | new if (ROOT / name).is_file())


def littered_checkout(folder):
    """A repository in which everything is committed, with stray files and with links that lead out of it."""
    checkout, outside = folder / "checkout", folder / "outside"
    for name in [*own_files(), ".dockerignore", "Dockerfile", "README.md", "pyproject.toml", "setup.py"]:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    for path in [outside / "__init__.py", *(checkout / name for name in STRAY_FILES)]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(SECRET)
    for name in LINKS_TO_A_FILE:
        (checkout / name).symlink_to(outside / "__init__.py")
    for name in LINKS_TO_A_FOLDER:
        (checkout / name).symlink_to(outside)
    (checkout / "gecforge.egg-info").mkdir()
    (checkout / "gecforge.egg-info/SOURCES.txt").write_text("pipelines/notes.txt\n")
    for step in (["init"], ["add", "--force", "."], ["commit", "-m", "All"]):
        done("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *step, cwd=checkout)
    return checkout


def unpack_docker_context(checkout, folder):
    """What `COPY .` puts in an image, from the archive that Docker's own client library would send."""
    lines = (checkout / ".dockerignore").read_text().splitlines()
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    with docker.utils.tar(str(checkout), exclude=patterns) as sent, tarfile.open(fileobj=sent) as archive:
        archive.extractall(folder, filter="fully_trusted")
    return folder


def environment_beside_ours(folder):
    """A new environment that borrows our libraries and pip, and has no gecforge. Returns its interpreter."""
    done(sys.executable, "-m", "venv", "--without-pip", folder)
    borrowed = folder / "borrowed"
    borrowed.mkdir()
    for site in (Path(entry) for entry in sys.path if entry.endswith("site-packages")):
        for library in site.iterdir():
            if "gecforge" not in library.name and not os.path.lexists(borrowed / library.name):
                (borrowed / library.name).symlink_to(library)
    [site] = folder.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(f"{borrowed}\n")
    return folder / "bin/python"
