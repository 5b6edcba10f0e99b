"""Turn stored bytes into text, and text into runs of whole lines."""

import codecs
import io
import lzma
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

import indexed_bzip2
import pyarrow as pa
import webencodings

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.places import Place

BLOCK = 2 << 20  # bytes that are read at once
# A compressed file may grow this many times, or to this size. Text grows about five times.
MOST_GROWTH = 200
LEAST_LIMIT = 1 << 30
_MOST_THREADS = 16
_ENCODING_HINT = "name its encoding with --encoding, such as gb18030, cp1258 or utf-16-le"
_OFFICE_SUFFIXES = (".doc", ".docx", ".ods", ".odt", ".pdf", ".xls", ".xlsx")
codecs.register_error("as-nul", lambda error: ("\0", error.end))


class WrongEncoding(GecforgeError):
    """A file's bytes are not text in the encoding that it was read with."""


class Lines(NamedTuple):
    """Whole lines that follow each other in a file."""

    first: int  # the number of the first line
    text: str  # lines that each end in a newline


def _hint(name: str) -> str:
    return "save it as plain text or as CSV, in UTF-8" if name.lower().endswith(_OFFICE_SUFFIXES) else _ENCODING_HINT


class Decoder:
    """Decodes a file, block by block. A byte-order mark overrides the encoding. If tolerated, bad bytes become NUL."""

    def __init__(self, name: str, encoding: str, is_tolerant: bool = False) -> None:
        try:
            "".encode(encoding)  # also refuses codecs that are not for text, such as zip
        except LookupError:
            raise GecforgeError(f"unknown encoding {encoding!r}") from None
        self.encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        self.byte_order_mark = ""
        self.line = 1  # in which the next block starts
        self._name = name
        self._is_tolerant = is_tolerant
        self._start = b""
        self._decoder: codecs.IncrementalDecoder | None = None

    def decode(self, block: bytes, is_last: bool = False) -> str:
        """Give the text that this block completes."""
        try:
            text = self._decoder.decode(block, is_last) if self._decoder else self._decode_start(block, is_last)
        except UnicodeError as error:
            line = self.line + block[: getattr(error, "start", 0)].count(b"\n")
            raise WrongEncoding(f"{self._name}: line {line} is not {self.encoding} text; {_hint(self._name)}") from None
        if not self._is_tolerant and "\0" in text:
            line = self.line + text.count("\n", 0, text.index("\0"))
            cause = f"line {line} holds NUL bytes, so it is not {self.encoding} text"
            raise WrongEncoding(f"{self._name}: {cause}; {_hint(self._name)}")
        self.line += text.count("\n")
        return text

    def _decode_start(self, block: bytes, is_last: bool) -> str:
        """No byte-order mark holds a line break, so a first line that is shorter than one need not wait for more."""
        start = self._start = self._start + block
        if len(start) < len(codecs.BOM_UTF8) and b"\n" not in start and not is_last:
            return ""
        named = webencodings.Encoding(self.encoding, codecs.lookup(self.encoding))
        self.encoding = webencodings.decode(start[: len(codecs.BOM_UTF8)], named, "replace")[1].name
        self._decoder = codecs.getincrementaldecoder(self.encoding)("as-nul" if self._is_tolerant else "strict")
        text = self._decoder.decode(start, is_last)
        self.byte_order_mark = "\ufeff" if text.startswith("\ufeff") else ""
        return text.removeprefix(self.byte_order_mark)


def decoded(blocks: Iterable[bytes], name: str, encoding: str, is_tolerant: bool = False) -> Iterator[tuple[int, str]]:
    """The text of each block and then of the file's end, with the number of the line that it starts in.

    Any line ending becomes a newline.
    """
    decoder = Decoder(name, encoding, is_tolerant)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    number = 1
    for block in chain(blocks, [b""]):
        text = newlines.decode(decoder.decode(block, not block), not block)
        yield number, text
        number += text.count("\n")


def lines_of(blocks: Iterable[bytes], name: str, encoding: str, is_tolerant: bool = False) -> Iterator[Lines]:
    """The lines that each block completes."""
    unfinished = ""
    number = 1
    for number, more in decoded(blocks, name, encoding, is_tolerant):
        text = unfinished + more
        if len(text) > LONGEST_TEXT and text.find("\n", 0, LONGEST_TEXT + 1) < 0:
            raise GecforgeError(f"{name}: line {number} is longer than the limit of {LONGEST_TEXT:,} characters")
        end = text.rfind("\n") + 1
        if end:
            yield Lines(number, text[:end])
        unfinished = text[end:]
    if unfinished:
        yield Lines(number + more.count("\n"), unfinished + "\n")


def each_line(runs: Iterable[Lines]) -> Iterator[str]:
    """Yield each line, without its newline."""
    for run in runs:
        yield from run.text[:-1].split("\n")


@contextmanager
def opened(file: Input) -> Iterator[BinaryIO]:
    """Open the stored bytes. Any fault in reading the file becomes an error that names it."""
    try:
        with Place(file.path).open() as raw:
            yield raw
    except (OSError, pa.ArrowException) as error:
        packing = file.compression or ("Parquet" if file.is_parquet else None)
        if packing and not getattr(error, "errno", None):
            raise GecforgeError(f"{file.shown}: truncated or damaged {packing} file ({error})") from None
        raise GecforgeError(f"{file.shown}: {getattr(error, 'strerror', '') or error}") from None


def _unpacked(file: Input, raw: BinaryIO) -> Iterator[bytes]:
    if file.compression not in ("bz2", "xz"):
        stream = pa.CompressedInputStream(raw, file.compression) if file.compression else raw
        yield from iter(partial(stream.read, BLOCK), b"")
        return
    # On one thread, bzip2 is too slow to feed even two workers.
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    try:
        with lzma.open(raw) if file.compression == "xz" else indexed_bzip2.open(raw, threads) as stream:
            yield from iter(partial(stream.read, BLOCK), b"")
    except (RuntimeError, ValueError, EOFError, lzma.LZMAError) as error:
        raise OSError(str(error)) from None


def blocks_of(file: Input, raw: BinaryIO) -> Iterator[bytes]:
    """The file's bytes, unpacked."""
    limit = max(MOST_GROWTH * (file.size or Place(file.path).size() or 0), LEAST_LIMIT)
    total = 0
    for block in _unpacked(file, raw):
        total += len(block)
        if file.compression and total > limit:
            raise GecforgeError(
                f"{file.shown}: unpacks to over {MOST_GROWTH} times its size, the limit; "
                "if it is meant, unpack it first"
            )
        yield block


def check_growth(file: Input) -> None:
    """Refuse a small file that unpacks without end, before any work is spent on it."""
    if file.compression and file.size < LEAST_LIMIT // MOST_GROWTH:
        with opened(file) as raw:
            deque(blocks_of(file, raw), 0)


def lines_in(file: Input, encoding: str, is_tolerant: bool = False) -> Iterator[str]:
    """Each line of a file, without its newline."""
    with opened(file) as raw:
        yield from each_line(lines_of(blocks_of(file, raw), file.shown, encoding, is_tolerant))
