"""Put a dataset or a model together beside its folder, and move it into place whole."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.paths import PathLike, is_remote


class Kind(NamedTuple):
    """What a folder is for. Only a folder that `opens` without a GecforgeError is ever replaced."""

    name: str
    opens: Callable[[Path], object]


def _check(out: PathLike, folder: Path, kind: Kind, overwrite: bool, inputs: Sequence[PathLike]) -> None:
    if folder.is_file():
        raise GecforgeError(f"{out}: is a file; name a folder")
    if Path.cwd().is_relative_to(folder):
        raise GecforgeError(f"{out}: holds the current folder, which cannot be replaced; name a folder inside it")
    if not folder.exists() or not any(folder.iterdir()):
        return
    try:
        kind.opens(folder)
    except GecforgeError:
        raise GecforgeError(f"{out}: holds files that are not a gecforge {kind.name}; name an empty folder") from None
    if not overwrite:
        raise GecforgeError(f"{out}: already holds a {kind.name}; pass --overwrite to replace it")
    for path in inputs:
        if not is_remote(path) and Path(path).resolve().is_relative_to(folder):
            raise GecforgeError(f"{out}: holds the input {path}, which replacing it would delete")


@contextmanager
def staged(out: PathLike, kind: Kind, overwrite: bool, inputs: Sequence[PathLike]) -> Iterator[Path]:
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
                _check(out, folder, kind, overwrite, inputs)
                for leftover in (partial, replaced):
                    shutil.rmtree(leftover, ignore_errors=True)
                partial.mkdir()
                yield partial
                _check(out, folder, kind, overwrite, inputs)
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
