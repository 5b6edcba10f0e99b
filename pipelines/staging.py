"""Put a dataset together beside its folder, and move it into place whole."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gecforge.pipelines.inputs import Input, PathLike, is_remote
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import Manifest


def _check(out: PathLike, folder: Path, overwrite: bool, inputs: Iterable[Input]) -> None:
    if folder.is_file():
        raise GecforgeError(f"{out}: is a file; name a folder")
    if Path.cwd().is_relative_to(folder):
        raise GecforgeError(f"{out}: holds the current folder, which cannot be replaced; name a folder inside it")
    if not folder.exists() or not any(folder.iterdir()):
        return
    try:
        Manifest.of(folder)
    except GecforgeError:
        raise GecforgeError(f"{out}: holds files that are not a gecforge dataset; name a new or empty folder") from None
    if not overwrite:
        raise GecforgeError(f"{out}: already holds a dataset; pass --overwrite to replace it")
    for file in inputs:
        if not is_remote(file.path) and Path(file.path).resolve().is_relative_to(folder):
            raise GecforgeError(f"{out}: holds the input {file.path}, which replacing it would delete")


@contextmanager
def staged(out: PathLike, overwrite: bool, inputs: Iterable[Input]) -> Iterator[Path]:
    """An empty folder that becomes `out` if the block succeeds."""
    if is_remote(out):
        raise GecforgeError(f"{out}: the output must be a local folder; copy it from there")
    folder = Path(out).expanduser().resolve()
    partial, replaced, lock = (folder.parent / f".{folder.name}.{suffix}" for suffix in ("partial", "replaced", "lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=0):
            try:
                if replaced.exists() and not folder.exists():
                    replaced.rename(folder)  # An earlier run died between the two renames below.
                _check(out, folder, overwrite, inputs)
                for leftover in (partial, replaced):
                    shutil.rmtree(leftover, ignore_errors=True)
                partial.mkdir()
                yield partial
                _check(out, folder, overwrite, inputs)
                if folder.exists():
                    folder.rename(replaced)
                partial.rename(folder)
                shutil.rmtree(replaced, ignore_errors=True)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
                with suppress(OSError):
                    lock.unlink()
    except Timeout:
        raise GecforgeError(f"{out}: another gecforge is writing to it") from None
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {os.strerror(error.errno) if error.errno else error}") from None
