"""Import and run a user's Python, so that it can neither end the program nor write into its output."""

import ctypes
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from types import ModuleType

from gecforge.schemas.exceptions import GecforgeError

_STDOUT = 1
_STDERR = 2


def _flush_stdout() -> None:
    """Python's buffer, and the C library's."""
    if sys.__stdout__ and not sys.__stdout__.closed:
        sys.__stdout__.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)


@contextmanager
def _descriptor_redirected() -> Iterator[None]:
    """Subprocesses and C libraries write to the descriptor, and not to `sys.stdout`."""
    _flush_stdout()
    saved = os.dup(_STDOUT)
    try:
        os.dup2(_STDERR, _STDOUT)
        yield
    finally:
        _flush_stdout()
        os.dup2(saved, _STDOUT)
        os.close(saved)


class _PrintingToStderr:
    """Standard output is the whole process's, so it is redirected from the first thread's entry to the last exit."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._entered = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._entered:
                with suppress(OSError):  # The program may have been started without standard output.
                    self._undo.enter_context(_descriptor_redirected())
                self._undo.enter_context(redirect_stdout(sys.stderr))
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            if not self._entered:
                self._undo.close()


_printing_to_stderr = _PrintingToStderr()


@contextmanager
def running(failure: Callable[[str], GecforgeError]) -> Iterator[None]:
    """Run a user's code. What it prints goes to stderr, and `failure` makes the error from its cause."""
    try:
        with _printing_to_stderr:
            yield
    except GecforgeError:
        raise
    except SystemExit as error:
        raise failure(f"it called sys.exit({'' if error.code is None else repr(error.code)})") from error
    except Exception as error:
        raise failure(f"{type(error).__name__}: {error}") from error


def _neighbours(path: Path) -> dict[str, list[Path]]:
    """The modules and packages beside a file that it may import, with their files.

    They are those that it names anywhere, and those that these name. An import inside a function thus counts too.
    """
    found: dict[str, list[Path]] = {}
    unnamed = {entry.name.removesuffix(".py") for entry in path.parent.iterdir()}
    unread = [path]
    while unread:
        for name in unnamed.intersection(re.findall(r"\w+", unread.pop().read_text("utf-8", "replace"))):
            unnamed.remove(name)
            found[name] = sorted([*path.parent.glob(f"{name}.py"), *path.parent.glob(f"{name}/**/*.py")])
            unread += found[name]
    return {name: files for name, files in sorted(found.items()) if files}


class PythonFile:
    """A file that imports what lies beside it, as a script does. Each process that unpickles it imports it."""

    def __init__(self, path: str) -> None:
        self.path = Path(path).resolve()
        try:
            neighbours = _neighbours(self.path)
            files = [self.path, *(file for files in neighbours.values() for file in files)]
            checksums = [hashlib.sha256(file.read_bytes()).digest() for file in files]
        except OSError as error:
            raise GecforgeError(f"{path}: {error.strerror}") from None
        self._neighbours = tuple(neighbours)
        self.checksum = hashlib.sha256(b"".join(checksums)).hexdigest()  # It changes with any of these files.

    @contextmanager
    def imported(self) -> Iterator[ModuleType]:
        """Its module. Only meanwhile is its folder searched, so that the files there hide none of our libraries."""
        folder = str(self.path.parent)
        sys.path.insert(0, folder)
        try:
            yield _module_of(self.path, self.checksum, self._neighbours)
        finally:
            sys.path.remove(folder)


_neighbours_of_others: set[str] = set()


@cache
def _module_of(path: Path, checksum: str, neighbours: tuple[str, ...]) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"gecforge_generator_{checksum[:16]}", path)
    if spec is None or spec.loader is None:
        raise GecforgeError(f"{path}: not a Python file")
    # Two generators may each have a helpers.py, and Python would give the second the first one's.
    for name in list(sys.modules):
        if name.partition(".")[0] in _neighbours_of_others.intersection(neighbours):
            del sys.modules[name]
    _neighbours_of_others.update(name for name in neighbours if name not in sys.modules)
    importlib.invalidate_caches()
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with running(lambda cause: GecforgeError(f"{path}: {cause}")):
        spec.loader.exec_module(module)
    return module
