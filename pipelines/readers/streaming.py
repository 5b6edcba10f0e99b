"""The lines of a file or of standard input, as soon as they arrive."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import BLOCK, blocks_of, each_line, lines_of, opened


def _batches(blocks: Iterable[bytes], name: str, encoding: str) -> Iterator[list[str]]:
    for run in lines_of(blocks, name, encoding):
        yield list(each_line([run]))


def line_batches(path: Path | None, encoding: str) -> Iterator[list[str]]:
    """Lists of lines. No path, or "-", means standard input."""
    if path is None or path == Path("-"):
        yield from _batches(iter(partial(os.read, sys.stdin.fileno(), BLOCK), b""), "standard input", encoding)
        return
    file = Input(str(path), 0)
    with opened(file) as raw:
        yield from _batches(blocks_of(file, raw), file.shown, encoding)
