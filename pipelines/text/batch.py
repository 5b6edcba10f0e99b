"""A batch of strings as spans over one array of code points, which is what the kernels read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import absorb, mix
from gecforge.pipelines.text.unicode import BASIC_PLANE
from gecforge.schemas.exceptions import GecforgeError

LONGEST_TEXT = 16_000_000  # characters in one line or document
_LEADING_ONES = np.array([0] * 8 + [1] * 4 + [2, 2, 3, 4], np.uint8)  # of a byte, by its upper half
_CONTINUATION = 0x80  # UTF-8 writes 10xxxxxx for each byte of a character but the first
_FIRST_BYTE_MARKS = np.array([0x00, 0xC0, 0xE0, 0xF0])  # by the number of bytes that follow
_LONGEST_ENCODING = 4  # bytes
_PAYLOAD_BITS = 6
_PAYLOAD = 0x3F
_SURROGATE = re.compile("[\ud800-\udfff]")


class Text(NamedTuple):
    """String `i` is `chars[starts[i]:ends[i]]`."""

    chars: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Text":
        """Make a batch of Python strings."""
        chars = np.frombuffer(bytearray("".join(strings), "utf-32-le"), np.uint32)
        lengths = np.fromiter(map(len, strings), np.int32, len(strings))
        return cls.packed(chars, offsets_of(lengths))

    @classmethod
    def packed(cls, chars: np.ndarray, offsets: np.ndarray) -> "Text":
        """Make a batch of strings that lie end to end, with the offset of each and of the last one's end."""
        return cls(chars, offsets[:-1], offsets[1:])

    @classmethod
    def from_arrow(cls, strings: pa.Array | pa.ChunkedArray) -> "Text":
        """Make a batch of Arrow's valid strings without nulls."""
        whole = strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
        if not len(whole):
            return cls.of([])
        _, bounds, utf8 = whole.buffers()
        bounds = np.frombuffer(bounds, np.int32, len(whole) + 1, 4 * whole.offset).copy()
        chars = np.empty(bounds[-1] - bounds[0], np.uint32)
        offsets = np.zeros(len(bounds), np.int32)
        encoded = np.frombuffer(utf8 or b"", np.uint8, len(chars), bounds[0]).copy()
        _decode(encoded, bounds - bounds[0], chars, offsets)
        return cls.packed(chars[: offsets[-1]], offsets)

    @property
    def size(self) -> int:
        """The number of strings."""
        return len(self.starts)

    @property
    def total_length(self) -> int:
        """The number of characters in all the strings."""
        return int((self.ends - self.starts).sum())

    def take(self, which: np.ndarray) -> "Text":
        """The strings at these indices. No character is copied."""
        return Text(self.chars, self.starts[which], self.ends[which])

    def joined(self, more: "Text") -> "Text":
        """These strings, then those of `more`."""
        return Text(
            np.concatenate([self.chars, more.chars]),
            np.concatenate([self.starts, more.starts + len(self.chars)]),
            np.concatenate([self.ends, more.ends + len(self.chars)]),
        )

    def to_arrow(self, *, nulls: bool = False) -> pa.Array:
        """Convert to Arrow. With `nulls`, empty strings become null."""
        utf8 = np.empty(_LONGEST_ENCODING * self.total_length, np.uint8)
        offsets = np.zeros(self.size + 1, np.int32)
        _encode(self, utf8, offsets)
        buffers = [offsets, utf8[: offsets[-1]].copy()]
        if nulls:
            buffers.append(np.packbits(self.ends > self.starts, bitorder="little"))
        return pa.StringArray.from_buffers(self.size, *map(pa.py_buffer, buffers))

    def to_strings(self) -> list[str]:
        """Convert to Python strings."""
        return self.to_arrow().to_pylist()

    def hashes(self, newline: str = "\n") -> np.ndarray:
        """A hash of each string, with `newline` in place of its line breaks."""
        hashes = np.empty(self.size, np.int64)
        _hash(self, ord(newline), hashes)
        return hashes


class Tokens(NamedTuple):
    """The tokens of sentence `i` are the spans `offsets[i]` to `offsets[i + 1]`."""

    spans: Text
    offsets: np.ndarray


def batches(strings: Iterable[str] | str | pa.Array | pa.ChunkedArray, size: int) -> Iterator[Text]:
    """A caller's strings, checked, a few at a time."""
    if isinstance(strings, pa.Array | pa.ChunkedArray):
        strings = strings.to_pylist()
    remaining = iter([strings] if isinstance(strings, str) else strings)
    done = 0
    while batch := list(islice(remaining, size)):
        try:
            yield from _within_limit(batch)
        except (TypeError, UnicodeError):
            at = next(at for at, item in enumerate(batch) if not isinstance(item, str) or _SURROGATE.search(item))
            raise GecforgeError(f"sentence {done + at + 1} is not text: {batch[at]!a:.60}") from None
        done += size


def _within_limit(strings: list[str]) -> Iterator[Text]:
    """The strings, halved until each part has at most LONGEST_TEXT characters."""
    if sum(map(len, strings)) <= LONGEST_TEXT:
        yield Text.of(strings)
    elif len(strings) == 1:
        raise GecforgeError(f"a text of {len(strings[0]):,} characters is over the limit of {LONGEST_TEXT:,}")
    else:
        yield from _within_limit(strings[: len(strings) // 2])
        yield from _within_limit(strings[len(strings) // 2 :])


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The numbers from each start up to its end, one run after another."""
    bounds = offsets_of(ends - starts)
    return np.repeat(starts - bounds[:-1], ends - starts) + np.arange(bounds[-1])


def list_offsets(column: pa.ListArray) -> np.ndarray:
    """Where each row starts in `column.flatten()`."""
    return offsets_of(to_numpy(column.value_lengths()))


def count_within(flags: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Count the true flags from each start up to its end."""
    places = np.flatnonzero(flags)
    return np.searchsorted(places, ends) - np.searchsorted(places, starts)


def arrow(numbers: np.ndarray) -> pa.Array:
    """Wrap a NumPy array. `pyarrow.array` would import pandas, which takes longer than our whole start-up."""
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def to_numpy(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A writable NumPy copy of a column without nulls, again without pandas."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return np.from_dlpack(whole).copy()


@helper
def copy_into(source: np.ndarray, target: np.ndarray, at: int) -> int:
    """In a kernel: write `source` into `target` from index `at`, and return the index after it.

    Slice assignment would need Numba's reference counting, which kernels do without.
    """
    for index in range(len(source)):
        target[np.uint64(at + index)] = source[index]  # an unsigned index spares the test for a negative one
    return at + len(source)


@helper
def _continuation_byte(char: Any, bytes_after: Any) -> Any:
    """Return a later byte of the UTF-8 of one character, or of an array of them."""
    return _CONTINUATION | ((char >> (_PAYLOAD_BITS * bytes_after)) & _PAYLOAD)


def _short_encodings() -> np.ndarray:
    """For each character of the basic plane: its one to three bytes of UTF-8, padded to three, and their number."""
    chars = np.arange(BASIC_PLANE)
    trailing = (chars >= 0x80).astype(np.int64) + (chars >= 0x800)
    rows = np.empty((BASIC_PLANE, _LONGEST_ENCODING), np.uint8)
    rows[:, 0] = _FIRST_BYTE_MARKS[trailing] | (chars >> (_PAYLOAD_BITS * trailing))
    rows[:, 1] = _continuation_byte(chars, np.maximum(trailing - 1, 0))
    rows[:, 2] = _continuation_byte(chars, 0)
    rows[:, 3] = 1 + trailing
    return rows


_SHORT_ENCODINGS = _short_encodings()


@kernel
def _encode(text: Text, utf8: np.ndarray, offsets: np.ndarray) -> None:
    at = 0
    for index in range(len(text.starts)):
        for char in text.chars[text.starts[index] : text.ends[index]]:
            if char < BASIC_PLANE:
                # Copying a whole row needs no branch on its length. The next character overwrites what is too much.
                copy_into(_SHORT_ENCODINGS[char], utf8, at)
                at += _SHORT_ENCODINGS[char, -1]
                continue
            utf8[at] = _FIRST_BYTE_MARKS[3] | (char >> (3 * _PAYLOAD_BITS))
            for byte in range(1, _LONGEST_ENCODING):
                utf8[at + byte] = _continuation_byte(char, 3 - byte)
            at += _LONGEST_ENCODING
        offsets[index + 1] = at


@kernel
def _decode(utf8: np.ndarray, bounds: np.ndarray, chars: np.ndarray, offsets: np.ndarray) -> None:
    count = char = 0
    for index in range(len(bounds) - 1):
        for byte in utf8[bounds[index] : bounds[index + 1]]:
            # Written without branches, which mixed one- to three-byte letters would mispredict.
            continues = (byte & 0xC0) == _CONTINUATION
            extended = (char << _PAYLOAD_BITS) | (byte & _PAYLOAD)
            started = byte & (0xFF >> _LEADING_ONES[byte >> 4])
            char = extended if continues else started
            count += not continues
            chars[np.uint64(max(count - 1, 0))] = char
        offsets[index + 1] = count


@kernel
def _hash(text: Text, newline: int, hashes: np.ndarray) -> None:
    for index in range(len(text.starts)):
        state = 1
        for char in text.chars[text.starts[index] : text.ends[index]]:
            state = absorb(state, newline if char == ord("\n") else char)
        hashes[index] = mix(state, 0)
