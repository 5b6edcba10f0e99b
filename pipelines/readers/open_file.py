"""What the reader of each format is handed: a file that is open, and what is wanted from it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import BinaryIO

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import BLOCK, blocks_of, decoded, each_line, lines_of, opened
from gecforge.pipelines.readers.options import Purpose, ReadOptions
from gecforge.schemas.exceptions import GecforgeError

LONGEST_WHOLE_FILE = 500_000_000  # characters, of the formats that cannot be read piece by piece
_HEAD_BYTES = 128 << 10
_HEAD_LINES = 400


@dataclass
class OpenFile:
    """A file whose contents can be taken once, in any one form. Looking at `head` does not use them up."""

    file: Input
    reading: ReadOptions
    purpose: Purpose
    raw: BinaryIO
    _blocks: Iterator[bytes]

    @property
    def name(self) -> str:
        """The file's name, for messages."""
        return self.file.shown

    @cached_property
    def first_block(self) -> bytes:
        return next(self._blocks, b"")

    @cached_property
    def head(self) -> list[str]:
        """The first lines, by which the format is told. A very long first line is cut short."""
        has_short_lines = self.first_block.count(b"\n", 0, _HEAD_BYTES) > 1
        sample = self.first_block[: _HEAD_BYTES if has_short_lines else BLOCK]
        pieces = decoded([sample], self.name, self.reading.encoding, self.reading.is_tolerant)
        if len(sample) < BLOCK and len(sample) == len(self.first_block):
            return "".join(text for _, text in pieces).split("\n")[:_HEAD_LINES]
        lines = next(pieces)[1].split("\n")
        return lines[:-1][:_HEAD_LINES] or lines

    def blocks(self) -> Iterator[bytes]:
        return chain([self.first_block], self._blocks)

    def lines(self) -> Iterator[str]:
        return each_line(lines_of(self.blocks(), self.name, self.reading.encoding, self.reading.is_tolerant))

    def whole_text(self) -> str:
        pieces = []
        length = 0
        for _, text in decoded(self.blocks(), self.name, self.reading.encoding):
            pieces.append(text)
            length += len(text)
            if length > LONGEST_WHOLE_FILE:
                raise GecforgeError(
                    f"{self.name}: this format is read whole, and is over the limit of {LONGEST_WHOLE_FILE:,} "
                    "characters; split the file, or save it as JSON Lines"
                )
        return "".join(pieces)


@contextmanager
def open_file(file: Input, reading: ReadOptions, purpose: Purpose) -> Iterator[OpenFile]:
    """Open a file for its format's reader. Any fault in reading it becomes an error that names it."""
    # The unpacker's threads must end before the file that they read is closed.
    with opened(file) as raw, closing(blocks_of(file, raw)) as blocks:  # type: ignore[type-var]
        yield OpenFile(file, reading, purpose, raw, blocks)
