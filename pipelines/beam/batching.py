"""Gather a user's elements into batches, without losing the window or the timestamp of any.

Beam's own BatchElements moves every element to the end of its window. After it, a stream could not be windowed.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from math import isnan
from typing import Any, TypeAlias

import apache_beam as beam
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.beam.counters import counters_of, increment
from gecforge.pipelines.beam.dead_letters import ELEMENTS, BadElement, DeadLetters, Failure
from gecforge.pipelines.readers.documents import origin_of
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.rows import ORIGIN, PLACE

Record = dict[str, Any]
Output: TypeAlias = WindowedValue | Failure
_BATCH_CHARACTERS = 1 << 20  # some 8,000 sentences
_RECORD_OVERHEAD = 16  # in characters, so that even empty records fill a batch in the end
_FAILURE_OVERHEAD = 1024  # for its error and traceback


def record_of(element: Any, text_column: str) -> Record:
    """A copy of an element, as a dict whose text is under `text`. A null text becomes the empty string."""
    if isinstance(element, str | bytes):
        return {"text": _checked_text(element, text_column)}
    record = _as_dict(element)
    if text_column not in record:
        found = ", ".join(map(str, record))
        raise BadElement(
            "no-text-column", f"no key {text_column!r} (found: {found:.200}); name the right one with text_column="
        )
    for key, value in record.items():
        # Beam's coder for the outputs takes no other keys.
        if not isinstance(key, str):
            raise BadElement("wrong-type", f"the key {key!r:.60} is not a string")
        if not key.isascii():
            _as_text(key, key)
        # NaN is pandas' way to say that a cell is empty.
        if isinstance(value, float) and isnan(value) and key in (text_column, "id", *ORIGIN, *PLACE):
            record[key] = None
        elif isinstance(value, str) and not value.isascii() and key != text_column:
            _as_text(value, key)  # No coder of Beam's could pass it on.
    if text_column == "target" and is_row(record):  # Its errors are left behind.
        record = {key: value for key, value in record.items() if key not in ("text", "edits", "tokens", "labels")}
    text = _checked_text(record.pop(text_column), text_column)
    if "text" in record:
        raise BadElement("key-clash", f"the key 'text' would be overwritten by the text of {text_column!r}; rename it")
    record["text"] = text
    return record


def context_fields(record: Record) -> Record:
    """A record's ORIGIN fields as a build would read them, and its PLACE fields as they are."""
    origin = {name: value or None for name, value in zip(ORIGIN, origin_of(record, None, None), strict=True)}
    return origin | {name: record.get(name) for name in PLACE}


def is_row(record: Record) -> bool:
    """Whether it is a row of a dataset or of `InjectErrors`, whose `text` has errors."""
    return "target" in record and "edits" in record


def _as_dict(element: Any) -> Record:
    if isinstance(element, dict | Mapping):  # The first test is the quicker.
        return dict(element)
    if hasattr(element, "_asdict"):  # a beam.Row or a named tuple
        return dict(element._asdict())
    raise BadElement("wrong-type", f"expected a string or a dict, not {type(element).__name__}: {element!r:.60}")


def _as_text(value: Any, key: str) -> str:
    try:
        text = value.decode("utf-8-sig") if isinstance(value, bytes) else value
        str.encode(text)  # This fails on what is not a string, and on half of a surrogate pair.
    except TypeError:
        raise BadElement("wrong-type", f"{key!r} is not text: {value!r:.60}") from None
    except UnicodeError as error:
        raise BadElement("not-utf-8", f"{key!r} is not UTF-8: {value!r:.60}") from error
    return text


def _checked_text(value: Any, text_column: str) -> str:
    text = "" if value is None else _as_text(value, text_column)
    if len(text) > LONGEST_TEXT:
        raise BadElement("too-long", f"a text of {len(text):,} characters is over the limit of {LONGEST_TEXT:,}")
    return text


class BatchedDoFn(beam.DoFn):
    """A subclass works on whole batches in `on_batch`. An element that it cannot take becomes a dead letter."""

    def __init__(self, text_column: str) -> None:
        super().__init__()
        self._text_column = text_column
        self.dead_letters = DeadLetters()

    def check(self, record: Record) -> None:
        """Raise BadElement for a record that is not to join a batch."""

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterable[Output]:
        """The outputs. `inputs` has each record's element with its timestamp and windows, for its outputs to take.

        All that can fail is done before it returns. It is then called again with fewer records, so it changes none.
        """
        raise NotImplementedError

    def start_bundle(self) -> None:
        self._records: list[Record] = []
        self._inputs: list[WindowedValue] = []
        self._failures: list[Failure] = []
        self._characters = 0

    # Asking for the window as a parameter of its own would have Beam rebuild the arguments for every element.
    def process(self, element: Any, whole: Any = beam.DoFn.WindowedValueParam) -> Iterator[Any] | None:
        try:
            record = record_of(element, self._text_column)
            self.check(record)
        except Exception as error:
            self._failures.append(Failure(whole, error))
            self._characters += _FAILURE_OVERHEAD
        else:
            self._records.append(record)
            self._inputs.append(whole)
            self._characters += len(record["text"]) + _RECORD_OVERHEAD
        return self.finish_bundle() if self._characters >= _BATCH_CHARACTERS else None

    def _outputs(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterable[Output]:
        """A batch that fails is halved, until the elements that make it fail are alone."""
        its_tally = Tally()
        try:
            outputs = self.on_batch(records, inputs, its_tally)
        except Exception as error:
            if len(records) == 1:
                return [Failure(inputs[0], error)]
        else:
            tally.update(its_tally)
            return outputs
        half = len(records) // 2
        first = self._outputs(records[:half], inputs[:half], tally)
        return chain(first, self._outputs(records[half:], inputs[half:], tally))

    def finish_bundle(self) -> Iterator[Any]:
        records = self._records
        inputs = self._inputs
        failures = self._failures
        self.start_bundle()
        tally = Tally()
        tally.add(ELEMENTS, count=len(records) + len(failures))
        for output in self._outputs(records, inputs, tally) if records else ():
            if isinstance(output, Failure):
                failures.append(output)
            else:
                yield output
        if inputs or failures:
            yield from self.dead_letters.outputs(failures, tally, inputs[0] if inputs else failures[0].whole)
            increment(counters_of(tally))
