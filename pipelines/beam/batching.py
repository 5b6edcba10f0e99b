"""Gather a user's elements into batches, without losing the window or the timestamp of any.

Beam's own BatchElements moves every element to the end of its window. After it, a stream could not be windowed.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.beam.counters import counters_of, increment
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError

Record = dict[str, Any]
_BATCH_CHARACTERS = 1 << 20  # some 8,000 sentences


def record_of(element: Any, text_column: str) -> Record:
    """A copy of an element, as a dict whose text is under `text`. Missing text becomes the empty string."""
    if isinstance(element, str | bytes):
        record = {text_column: element}
    elif isinstance(element, Mapping):
        record = dict(element)
    elif hasattr(element, "_asdict"):  # a beam.Row or a named tuple
        record = dict(element._asdict())
    else:
        raise GecforgeError(f"expected a string or a dict, not {type(element).__name__}: {element!a:.60}")
    if text_column not in record:
        found = ", ".join(map(str, record))
        raise GecforgeError(f"no key {text_column!r} (found: {found:.200}); name the right one with text_column=")
    text = record.pop(text_column)
    try:
        text = text.decode("utf-8-sig") if isinstance(text, bytes) else "" if text is None else text
        str.encode(text)
    except (TypeError, UnicodeError):
        raise GecforgeError(f"{text_column!r} is not text, or not UTF-8: {text!a:.60}") from None
    if len(text) > LONGEST_TEXT:
        raise GecforgeError(f"a text of {len(text):,} characters is over the limit of {LONGEST_TEXT:,}")
    record["text"] = text
    return record


class BatchedDoFn(beam.DoFn):
    """A subclass works on whole batches in `on_batch`."""

    def __init__(self, text_column: str) -> None:
        super().__init__()
        self._text_column = text_column

    def on_batch(self, records: list[Record], windows: list[Any], tally: Tally) -> Iterable[tuple[int, Any]]:
        """Each output, after the index of the record whose window and timestamp it takes."""
        raise NotImplementedError

    def start_bundle(self) -> None:
        self._records: list[Record] = []
        self._windows: list[Any] = []
        self._timestamps: list[Any] = []
        self._characters = 0

    def process(
        self, element: Any, timestamp: Any = beam.DoFn.TimestampParam, window: Any = beam.DoFn.WindowParam
    ) -> Iterator[WindowedValue]:
        record = record_of(element, self._text_column)
        self._records.append(record)
        self._windows.append(window)
        self._timestamps.append(timestamp)
        self._characters += len(record["text"]) + 16  # Even empty records fill a batch in the end.
        if self._characters >= _BATCH_CHARACTERS:
            yield from self.finish_bundle()

    def finish_bundle(self) -> Iterator[WindowedValue]:
        records = self._records
        windows = self._windows
        timestamps = self._timestamps
        self.start_bundle()
        if records:
            tally = Tally()
            for index, output in self.on_batch(records, windows, tally):
                yield WindowedValue(output, timestamps[index], (windows[index],))
            increment(counters_of(tally))
