"""The steps of `Deduplicate`: a state for each text on a stream, and buckets of parcels in a batch job."""

import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import apache_beam as beam
from apache_beam.transforms.userstate import ReadModifyWriteStateSpec
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.beam.batching import BatchedDoFn, Output, Record, context_fields
from gecforge.pipelines.beam.counters import counters_of, increment
from gecforge.pipelines.stages.deduplicate import range_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.rows import ORIGIN

_TIMESTAMP = "gecforge timestamp"  # the key under which a record takes its microseconds through the shuffle


class KeyByText(BatchedDoFn):
    """Gives each text with its pickled record."""

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> list[Output]:
        return [
            whole.with_value((record["text"], pickle.dumps(record | context_fields(record))))
            for whole, record in zip(inputs, records, strict=True)
        ]


class KeepFirst(beam.DoFn):
    """The runner keeps its state for each text in each window, across panes, until the window expires."""

    _SEEN = ReadModifyWriteStateSpec("seen", beam.coders.BooleanCoder())

    def process(self, keyed: tuple[str, bytes], seen: Any = beam.DoFn.StateParam(_SEEN)) -> Iterator[Record]:  # noqa: B008
        if seen.read():
            increment({"dropped-duplicate": 1})
        else:
            seen.write(True)
            yield pickle.loads(keyed[1])


class PostToBuckets(BatchedDoFn):
    """Gives a bucket's number and its parcel: those records of a batch whose text belongs there, pickled.

    They are pickled here, where a record that cannot be is only a bad element.
    """

    def __init__(self, text_column: str, buckets: int) -> None:
        super().__init__(text_column)
        self._buckets = buckets

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> list[Output]:
        # Copies within the batch go now, so that a sentence repeated a million times does not flood one bucket.
        by_window: dict[Any, list[int]] = defaultdict(list)
        for index, whole in enumerate(inputs):
            for window in whole.windows:
                by_window[window].append(index)
        outputs: list[Output] = []
        for window, indices in by_window.items():
            in_window = [records[index] | {_TIMESTAMP: inputs[index].timestamp_micros} for index in indices]
            distinct = _distinct(in_window, tally)
            buckets = range_of(Text.of(list(distinct)).hashes(), self._buckets)
            parcels: dict[int, list[Record]] = defaultdict(list)
            for record, bucket in zip(distinct.values(), buckets.tolist(), strict=True):
                parcels[bucket].append(record)
            for bucket, parcel in parcels.items():
                outputs.append(WindowedValue((bucket, pickle.dumps(parcel)), inputs[indices[0]].timestamp, (window,)))
        return outputs


class KeepOne(beam.DoFn):
    """Gives the distinct records of a bucket."""

    def process(
        self,
        bucket: tuple[int, Iterable[bytes]],
        window: Any = beam.DoFn.WindowParam,
        pane: Any = beam.DoFn.PaneInfoParam,
    ) -> Iterator[WindowedValue]:
        _, parcels = bucket
        tally = Tally()
        distinct = _distinct(chain.from_iterable(map(pickle.loads, parcels)), tally)
        increment(counters_of(tally))
        for record in distinct.values():
            sentence = record | context_fields(record)
            timestamp = Timestamp(micros=sentence.pop(_TIMESTAMP))
            yield WindowedValue(sentence, timestamp, (window,), pane)


def _distinct(records: Iterable[Record], tally: Tally) -> dict[str, Record]:
    """Keep one record for each text. Among copies, the lowest rank decides, so that their order does not."""
    kept: dict[str, Record] = {}
    lowest: dict[str, tuple[int, ...]] = {}  # Only texts that have copies need a rank.
    copies = 0
    for record in records:
        text = record["text"]
        if text not in kept:
            kept[text] = record
            continue
        copies += 1
        if text not in lowest:
            lowest[text] = _rank(kept[text])
        if (rank := _rank(record)) < lowest[text]:
            kept[text] = record
            lowest[text] = rank
    tally.add("dropped", "duplicate", count=copies)
    return kept


def _checksum(value: object) -> int:
    return zlib.crc32(ascii(value).encode())


def _rank(record: Record) -> tuple[int, ...]:
    """The origin comes first, so that of two copies of a document one stays whole. Within it, the first place wins."""
    position = record.get("position")
    origin = [record.get(name) for name in ORIGIN]
    return _checksum(origin), position if isinstance(position, int) else 0, _checksum(record)
