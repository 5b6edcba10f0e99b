"""The steps of `Deduplicate`: a state for each text on a stream, and buckets of parcels in a batch job."""

import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.transforms.userstate import ReadModifyWriteStateSpec
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.beam.batching import BatchedDoFn, Output, Record, origin_fields
from gecforge.pipelines.beam.counters import counters_of, increment
from gecforge.pipelines.stages.deduplicate import deduplicate, range_of
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.pipelines.text.tally import Tally

_RUN_PARCELS = 2048  # of a bucket's parcels, which are compared at once with the sentences kept so far
_TIMESTAMP = "gecforge timestamp"  # the key under which a record takes its microseconds through the shuffle


class KeyByText(BatchedDoFn):
    """Gives each text with its pickled record."""

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> list[Output]:
        return [
            whole.with_value((record["text"], pickle.dumps(record | origin_fields(record))))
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
            kept, hashes = _first_copies(in_window, tally)
            parcels: dict[int, list[Record]] = defaultdict(list)
            for place, bucket in zip(kept, range_of(hashes, self._buckets).tolist(), strict=True):
                parcels[bucket].append(in_window[place])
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
        for record in _distinct_in(map(pickle.loads, parcels)):
            sentence = record | origin_fields(record)
            timestamp = Timestamp(micros=sentence.pop(_TIMESTAMP))
            yield WindowedValue(sentence, timestamp, (window,), pane)


def _distinct_in(parcels: Iterable[list[Record]]) -> list[Record]:
    tally = Tally()
    distinct: list[Record] = []
    remaining = iter(parcels)
    # Runs grow with what is kept, so that the work stays in proportion to the bucket.
    while run := list(islice(remaining, max(_RUN_PARCELS, len(distinct) // 8))):
        records = distinct + [record for parcel in run for record in parcel]
        distinct = [records[place] for place in _first_copies(records, tally)[0]]
    increment(counters_of(tally))
    return distinct


def _first_copies(records: Sequence[Record], tally: Tally) -> tuple[list[int], np.ndarray]:
    """The indices of the records to keep, and the hashes of their texts."""
    texts = Text.of([record["text"] for record in records])
    hashes = texts.hashes()
    # Among copies, a checksum of the whole record decides, so that their order does not. Only copies need one.
    _, which, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    copies = np.flatnonzero(sizes[which] > 1)
    if not len(copies):
        return list(range(len(records))), hashes
    ties = np.zeros(len(records), np.int64)
    ties[copies] = [zlib.crc32(ascii(records[index]).encode()) for index in copies.tolist()]
    unknown = arrow(np.zeros(len(records)))  # Only a build has templates and draws, which serve its splits.
    columns = {
        "sentence": texts.to_arrow(),
        "hash": arrow(hashes),
        "template": unknown,
        "draw": unknown,
        "tie": arrow(ties),
        "index": arrow(np.arange(len(records))),
    }
    kept, dropped = deduplicate(pa.Table.from_arrays(list(columns.values()), list(columns)))
    tally.update(dropped)
    return to_numpy(kept["index"]).tolist(), to_numpy(kept["hash"])
