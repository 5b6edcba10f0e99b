"""Turn stored bytes into runs of whole lines."""

import codecs
import io
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, NamedTuple

import indexed_bzip2
import pyarrow as pa
import webencodings

from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.places import Place

BLOCK = 2 << 20
_MOST_THREADS = 16
_HINT = "name its encoding with --encoding, such as gb18030, cp1258 or utf-16-le"
# A compressed file may grow this much, or to this size. Text grows about five times.
MOST_GROWTH, LEAST_LIMIT = 200, 1 << 30
codecs.register_error("as-nul", lambda error: ("\0", error.end))


class Lines(NamedTuple):
    first: int  # the number of the first line
    text: str  # lines that each end in a newline


def _decoder(encoding: str, is_tolerant: bool) -> webencodings.IncrementalDecoder:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text, such as zip
        return webencodings.IncrementalDecoder(
            webencodings.Encoding(encoding, codecs.lookup(encoding)), "as-nul" if is_tolerant else "strict"
        )
    except LookupError:
        raise GecforgeError(f"unknown encoding {encoding!r}") from None


def lines_of(blocks: Iterable[bytes], name: str, encoding: str, is_tolerant: bool = False) -> Iterator[Lines]:
    """A byte-order mark overrides the encoding. Any line ending will do. If tolerated, bad bytes become NUL."""
    decoder, newlines = _decoder(encoding, is_tolerant), io.IncrementalNewlineDecoder(None, translate=True)
    number, rest, remaining, is_last = 1, "", iter(blocks), False
    while not is_last:
        block = next(remaining, b"")
        is_last = not block
        try:
            text = rest + newlines.decode(decoder.decode(block, is_last), is_last)
        except UnicodeError as error:
            before = block[: getattr(error, "start", 0)].count(b"\n")
            raise GecforgeError(f"{name}: line {number + before} is not {encoding} text; {_HINT}") from None
        if not is_tolerant and "\0" in text:
            line = number + text.count("\n", 0, text.index("\0"))
            raise GecforgeError(f"{name}: line {line} holds NUL bytes, so it is not {encoding} text; {_HINT}")
        if len(text) > LONGEST_TEXT and text.find("\n", 0, LONGEST_TEXT + 1) < 0:
            raise GecforgeError(f"{name}: line {number} is longer than the limit of {LONGEST_TEXT:,} characters")
        if is_last and text and not text.endswith("\n"):
            text += "\n"
        end = text.rfind("\n") + 1
        if end:
            yield Lines(number, text[:end])
        number, rest = number + text.count("\n"), text[end:]


@contextmanager
def opened(file: Input) -> Iterator[BinaryIO]:
    """Any fault in reading the file becomes an error that names it."""
    try:
        with file.open() as raw:
            yield raw
    except (OSError, pa.ArrowException) as error:
        kind = file.compression or (file.format == "parquet" and "Parquet")
        is_damage = kind and not getattr(error, "errno", None)
        cause = f"truncated or damaged {kind} file ({error})" if is_damage else getattr(error, "strerror", "") or error
        raise GecforgeError(f"{file.path}: {cause}") from None


def _unpacked(file: Input, raw: BinaryIO) -> Iterator[bytes]:
    if file.compression != "bz2":
        stream = pa.CompressedInputStream(raw, file.compression) if file.compression else raw
        yield from iter(partial(stream.read, BLOCK), b"")
        return
    try:
        # On one thread, bzip2 is too slow to feed even two workers.
        with indexed_bzip2.open(raw, min(os.cpu_count() or 1, _MOST_THREADS)) as stream:
            yield from iter(partial(stream.read, BLOCK), b"")
    except (RuntimeError, ValueError) as error:
        raise OSError(str(error)) from None


def blocks_of(file: Input, raw: BinaryIO) -> Iterator[bytes]:
    limit, total = max(MOST_GROWTH * (file.size or Place(file.path).size() or 0), LEAST_LIMIT), 0
    for block in _unpacked(file, raw):
        total += len(block)
        if file.compression and total > limit:
            raise GecforgeError(
                f"{file.path}: unpacks to over {MOST_GROWTH} times its size, the limit; if it is meant, unpack it first"
            )
        yield block


def check_growth(file: Input) -> None:
    """Refuse a small file that unpacks without end, before any work is spent on it."""
    if file.compression and file.size < LEAST_LIMIT // MOST_GROWTH:
        with opened(file) as raw:
            deque(blocks_of(file, raw), 0)


def lines_in(file: Input, encoding: str, is_tolerant: bool = False) -> Iterator[str]:
    with opened(file) as raw:
        for run in lines_of(blocks_of(file, raw), file.path, encoding, is_tolerant):
            yield from run.text[:-1].split("\n")
