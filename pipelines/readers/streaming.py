"""The lines of a file or of standard input, as soon as they arrive."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import BLOCK, blocks_of, lines_of, opened


def line_batches(path: Path | None, encoding: str) -> Iterator[list[str]]:
    if path is None or path == Path("-"):
        runs = lines_of(iter(partial(os.read, sys.stdin.fileno(), BLOCK), b""), "standard input", encoding)
        yield from (run.text[:-1].split("\n") for run in runs)
        return
    file = Input(str(path), 0)
    with opened(file) as raw:
        yield from (run.text[:-1].split("\n") for run in lines_of(blocks_of(file, raw), file.path, encoding))
