"""The lines of a file or of standard input, as soon as they arrive."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import BLOCK, blocks_of, each_line, lines_of, opened


def line_batches(path: Path | None, encoding: str, *, keeps_returns: bool = False) -> Iterator[list[str]]:
    """Lists of lines, which may keep their carriage returns. No path, or "-", means standard input."""

    def batches(blocks: Iterable[bytes], name: str) -> Iterator[list[str]]:
        return (list(each_line([run])) for run in lines_of(blocks, name, encoding, keeps_returns=keeps_returns))

    if path is None or path == Path("-"):
        yield from batches(iter(partial(os.read, sys.stdin.fileno(), BLOCK), b""), "standard input")
        return
    file = Input(str(path), 0)
    with opened(file) as raw:
        yield from batches(blocks_of(file, raw), file.shown)
