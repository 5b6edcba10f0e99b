"""Gather a user's elements into batches, without losing the window or the timestamp of any.

Beam's own BatchElements moves every element to the end of its window. After it, a stream could not be windowed.
"""

from collections.abc import Iterable, Iterator, Mapping
from math import isnan
from typing import Any

import apache_beam as beam
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.beam.counters import counters_of, increment
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import ORIGIN

Record = dict[str, Any]
_BATCH_CHARACTERS = 1 << 20  # some 8,000 sentences
_RECORD_OVERHEAD = 16  # in characters, so that even empty records fill a batch in the end


def record_of(element: Any, text_column: str) -> Record:
    """A copy of an element, as a dict whose text is under `text`. A null text becomes the empty string."""
    if isinstance(element, str | bytes):
        return {"text": _checked_text(element, text_column)}
    record = _as_dict(element)
    if text_column not in record:
        found = ", ".join(map(str, record))
        raise GecforgeError(f"no key {text_column!r} (found: {found:.200}); name the right one with text_column=")
    for key, value in record.items():
        # NaN is pandas' way to say that a cell is empty.
        if isinstance(value, float) and isnan(value) and key in (text_column, "id", *ORIGIN):
            record[key] = None
    if text_column == "target" and is_row(record):  # Its errors are left behind.
        record = {key: value for key, value in record.items() if key not in ("text", "edits", "tokens", "labels")}
    text = _checked_text(record.pop(text_column), text_column)
    if "text" in record:
        raise GecforgeError(f"the key 'text' would be overwritten by the text of {text_column!r}; rename it")
    record["text"] = text
    return record


def is_row(record: Record) -> bool:
    """Whether it is a row of a dataset or of `InjectErrors`, whose `text` has errors."""
    return "target" in record and "edits" in record


def _as_dict(element: Any) -> Record:
    if isinstance(element, dict | Mapping):  # The first test is the quicker.
        return dict(element)
    if hasattr(element, "_asdict"):  # a beam.Row or a named tuple
        return dict(element._asdict())
    raise GecforgeError(f"expected a string or a dict, not {type(element).__name__}: {element!r:.60}")


def _checked_text(value: Any, text_column: str) -> str:
    if value is None:
        return ""
    try:
        text = value.decode("utf-8-sig") if isinstance(value, bytes) else value
        str.encode(text)  # This fails on what is not a string, and on half of a surrogate pair.
    except (TypeError, UnicodeError):
        raise GecforgeError(f"{text_column!r} is not text, or not UTF-8: {value!r:.60}") from None
    if len(text) > LONGEST_TEXT:
        raise GecforgeError(f"a text of {len(text):,} characters is over the limit of {LONGEST_TEXT:,}")
    return text


class BatchedDoFn(beam.DoFn):
    """A subclass works on whole batches in `on_batch`."""

    def __init__(self, text_column: str) -> None:
        super().__init__()
        self._text_column = text_column

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterable[WindowedValue]:
        """The outputs. `inputs` has each record's element with its timestamp and windows, for its outputs to take."""
        raise NotImplementedError

    def start_bundle(self) -> None:
        self._records: list[Record] = []
        self._inputs: list[WindowedValue] = []
        self._characters = 0

    # Asking for the window as a parameter of its own would have Beam rebuild the arguments for every element.
    def process(self, element: Any, whole: Any = beam.DoFn.WindowedValueParam) -> Iterator[WindowedValue] | None:
        record = record_of(element, self._text_column)
        self._records.append(record)
        self._inputs.append(whole)
        self._characters += len(record["text"]) + _RECORD_OVERHEAD
        return self.finish_bundle() if self._characters >= _BATCH_CHARACTERS else None

    def finish_bundle(self) -> Iterator[WindowedValue]:
        records = self._records
        inputs = self._inputs
        self.start_bundle()
        if records:
            tally = Tally()
            yield from self.on_batch(records, inputs, tally)
            increment(counters_of(tally))
