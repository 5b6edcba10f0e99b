"""The bytes or the lines of a file or of standard input, as soon as they arrive."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import BLOCK, blocks_of, each_line, lines_of, opened
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike


class Stream:
    """A file to read as it arrives. No path, or "-", means standard input."""

    def __init__(self, path: PathLike | None) -> None:
        self._file = None if path is None or os.fspath(path) == "-" else Input(os.fspath(path), 0)
        self.name = self._file.shown if self._file else "standard input"
        self.suffix = self._file.suffix if self._file else ""
        if not self._file and sys.stdin is None:
            raise GecforgeError("standard input is closed; name a file")

    @property
    def is_typed(self) -> bool:
        """Whether someone types it at a terminal."""
        return not self._file and sys.stdin.isatty()

    def check_is_not_output(self) -> None:
        """Refuse `f > f`, where the shell has emptied the file, and `f >> f`, which would never end."""
        if sys.stdout is None:
            raise GecforgeError("standard output is closed")
        with suppress(OSError):  # A missing file is reported when it is read, and a captured output is no file.
            read = os.stat(self._file.path if self._file else sys.stdin.fileno())  # noqa: PTH116
            if stat.S_ISREG(read.st_mode) and os.path.samestat(read, os.fstat(sys.stdout.fileno())):
                emptied = "" if read.st_size else ", and the shell has emptied it"
                raise GecforgeError(f"{self.name}: the output goes to this same file{emptied}; write to another")

    def blocks(self) -> Iterator[bytes]:
        """Give the bytes, unpacked."""
        if not self._file:
            yield from iter(partial(os.read, sys.stdin.fileno(), BLOCK), b"")
            return
        with opened(self._file) as raw:
            yield from blocks_of(self._file, raw)


def line_batches(path: PathLike | None, encoding: str) -> Iterator[list[str]]:
    """Give lists of lines, for a command that prints its answer to each."""
    stream = Stream(path)
    stream.check_is_not_output()
    for run in lines_of(stream.blocks(), stream.name, encoding):
        yield list(each_line([run]))
