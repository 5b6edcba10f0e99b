"""The public Beam transforms. They run the same stage functions as `gecforge build`, in a user's own pipeline.

    rows = documents | gecforge.CleanText(lang="vi") | gecforge.Deduplicate() | gecforge.InjectErrors(lang="vi")

Each takes strings or dicts and gives dicts. Keys that gecforge does not know travel along.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.beam.batching import BatchedDoFn, Record, is_row
from gecforge.pipelines.beam.counters import counters_of, increment
from gecforge.pipelines.generators.corruptor import Corruptor
from gecforge.pipelines.generators.functions import Generator
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe
from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.documents import origin_columns, origin_of
from gecforge.pipelines.readers.options import Reading
from gecforge.pipelines.stages.clean import clean
from gecforge.pipelines.stages.decontaminate import TestSets, read_test_sets
from gecforge.pipelines.stages.deduplicate import deduplicate, range_of
from gecforge.pipelines.stages.proofread import proofread
from gecforge.pipelines.text.batch import Text, arrow, numbers
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import ORIGIN
from gecforge.storage.paths import PathLike

_ROWS_AT_ONCE = 64
_RUN_PARCELS = 2048  # of a bucket's parcels, which are compared at once with the sentences kept so far
_MOST_BUCKETS = 2**31 - 1  # `range_of` would overflow
_TIMESTAMP = "gecforge timestamp"  # the key under which a record takes its microseconds through the shuffle
_WRITTEN_BY_INJECT = ("target", "edits", "tokens", "labels")


class CleanText(beam.PTransform):
    """Documents become sentences that are fit to use, as dicts of `sentence_schema()`. The others are counted.

    `source` and `license` are for documents that name none. A document's `id` becomes its sentences' `document`.
    `exclude` names test sets, none of whose sentences may pass. Nor may one that holds a phrase which `recipe` lists
    as wrong. With `keep_script`, Traditional Chinese is not converted.
    """

    def __init__(
        self,
        lang: str | None = None,
        recipe: RecipeLike = "default",
        *,
        text_column: str = "text",
        source: str | None = None,
        license: str | None = None,
        exclude: PathLike | Iterable[PathLike] = (),
        keep_script: bool = False,
    ) -> None:
        super().__init__()
        loaded = load_recipe(recipe, lang)
        tests = read_test_sets(exclude, language(loaded.lang, keep_script=keep_script))
        self._clean = _Clean(
            loaded, text_column, Reading(source=source, license=license, keep_script=keep_script), tests
        )

    def expand(self, documents: beam.PCollection) -> beam.PCollection:
        return documents | "Clean" >> beam.ParDo(self._clean).with_output_types(Record)


class Deduplicate(beam.PTransform):
    """Keep one element for each text in each window, as dicts of `sentence_schema()`.

    Which copy stays does not depend on the runner. A worker holds the distinct text of one of `buckets` at a time.
    """

    def __init__(self, *, text_column: str = "text", buckets: int = 1024) -> None:
        super().__init__()
        if not isinstance(buckets, Integral) or not 1 <= buckets <= _MOST_BUCKETS:
            raise GecforgeError(f"buckets must be a whole number from 1 to {_MOST_BUCKETS:,}, not {buckets!r}")
        self._post: _PostToBuckets = _PostToBuckets(text_column, buckets)

    def expand(self, sentences: beam.PCollection) -> beam.PCollection:
        if sentences.windowing.windowfn.is_merging():
            # They merge by key, so a session would last as long as any other text fell into the same bucket.
            raise GecforgeError("Deduplicate cannot use windows that merge, such as Sessions; use fixed ones")
        # On a stream, an element given its earlier timestamp back would be late, and a later step could drop it.
        keep_one = _KeepOne(restores_timestamps=sentences.is_bounded)
        return (
            sentences
            | "Post" >> beam.ParDo(self._post).with_output_types(tuple[int, Any])
            | beam.GroupByKey()
            | "Keep one" >> beam.ParDo(keep_one).with_output_types(Record)
        )


class InjectErrors(beam.PTransform):
    """Each sentence becomes the row that `Corruptor` gives it, as a dict of `row_schema(lang)`.

    It takes `Corruptor`'s arguments, and the `epoch` of its call.
    """

    def __init__(
        self,
        lang: str | None = None,
        recipe: RecipeLike | None = None,
        seed: int | None = None,
        dictionary: PathLike | None = None,
        *,
        generators: Mapping[str, Generator] | None = None,
        epoch: int = 0,
        text_column: str = "text",
    ) -> None:
        super().__init__()
        # Made here, so that the workers need none of the files that it reads.
        corruptor = Corruptor(lang, recipe, seed, dictionary, generators=generators)
        corruptor([], epoch)  # A bad epoch is refused now, and not on a worker.
        self._inject = _Inject(corruptor, epoch, text_column)

    def expand(self, sentences: beam.PCollection) -> beam.PCollection:
        return sentences | "Inject" >> beam.ParDo(self._inject).with_output_types(Record)


def _dicts(table: pa.Table) -> Iterator[Record]:
    """A few rows at a time. The lists of a whole batch would live long enough to set off full garbage collections."""
    for part in table.to_batches(_ROWS_AT_ONCE):
        yield from part.to_pylist()


def _origin(record: Record) -> Record:
    """A record's ORIGIN fields as a build would read them."""
    source, document, url, license = origin_of(record, None, None)
    return {"source": source or None, "document": document or None, "url": url or None, "license": license or None}


def _refuse_rows(records: Iterable[Record]) -> None:
    """A row's errors would pass for clean text, and end up in targets."""
    if any(map(is_row, records)):
        raise GecforgeError("this is a row whose 'text' already has errors; pass text_column='target'")


class _Clean(BatchedDoFn):
    def __init__(self, recipe: Recipe, text_column: str, reading: Reading, tests: TestSets) -> None:
        super().__init__(text_column)
        self._recipe = recipe
        self._reading = reading
        self._tests = tests

    def setup(self) -> None:
        self._wrong_phrases = WrongPhrases(self._recipe)

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterator[WindowedValue]:
        _refuse_rows(records)
        documents = [record["text"] for record in records]
        empty = sum(not document or document.isspace() for document in documents)
        tally.add("dropped", "empty-document", count=empty)
        tally.add("documents", count=len(documents) - empty)

        origins = origin_columns([origin_of(record, self._reading.source, self._reading.license) for record in records])
        text_language = language(self._recipe.lang, keep_script=self._reading.keep_script)
        sentences, dropped = clean(documents, origins, text_language, self._tests)
        tally.update(dropped)
        right, dropped = proofread(Text.from_arrow(sentences["sentence"]), self._wrong_phrases)
        tally.update(dropped)
        sentences = sentences.take(arrow(right))
        tally.add("kept", count=sentences.num_rows)

        for record in records:
            record.pop("id", None)  # It has become `document`, and is no sentence's own.
        cleaned = sentences.select(["sentence", *ORIGIN]).rename_columns(["text", *ORIGIN]).to_pylist()
        for owner, sentence in zip(numbers(sentences["owner"]).tolist(), cleaned, strict=True):
            yield inputs[owner].with_value(records[owner] | sentence)


class _PostToBuckets(BatchedDoFn):
    """Gives a bucket's number and its parcel: those records of a batch whose text belongs there."""

    def __init__(self, text_column: str, buckets: int) -> None:
        super().__init__(text_column)
        self._buckets = buckets

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterator[WindowedValue]:
        # Copies within the batch go now, so that a sentence repeated a million times does not flood one bucket.
        by_window: dict[Any, list[int]] = defaultdict(list)
        for index, whole in enumerate(inputs):
            records[index][_TIMESTAMP] = whole.timestamp_micros
            for window in whole.windows:
                by_window[window].append(index)
        for window, indices in by_window.items():
            in_window = [records[index] for index in indices]
            kept, hashes = _first_copies(in_window, tally)
            parcels: dict[int, list[Record]] = defaultdict(list)
            for place, bucket in zip(kept, range_of(hashes, self._buckets).tolist(), strict=True):
                parcels[bucket].append(in_window[place])
            for parcel in parcels.items():
                yield WindowedValue(parcel, inputs[indices[0]].timestamp, (window,))


class _KeepOne(beam.DoFn):
    """Gives the distinct records of a bucket."""

    def __init__(self, *, restores_timestamps: bool) -> None:
        super().__init__()
        self._restores_timestamps = restores_timestamps

    def process(
        self,
        bucket: tuple[int, Iterable[Any]],
        end_of_window: Any = beam.DoFn.TimestampParam,
        window: Any = beam.DoFn.WindowParam,
        pane: Any = beam.DoFn.PaneInfoParam,
    ) -> Iterator[WindowedValue]:
        _, parcels = bucket
        for record in _distinct_in(parcels):
            sentence = record | _origin(record)
            micros = sentence.pop(_TIMESTAMP)
            timestamp = Timestamp(micros=micros) if self._restores_timestamps else end_of_window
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
    return numbers(kept["index"]).tolist(), numbers(kept["hash"])


class _Inject(BatchedDoFn):
    def __init__(self, corruptor: Corruptor, epoch: int, text_column: str) -> None:
        super().__init__(text_column)
        self._corruptor = corruptor
        self._epoch = epoch

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterator[WindowedValue]:
        _refuse_rows(records)
        for key in _WRITTEN_BY_INJECT:
            if any(key in record for record in records):
                raise GecforgeError(f"the key {key!r} would be overwritten by the row's own; rename it")
        rows = self._corruptor([record["text"] for record in records], self._epoch)
        tally.add("rows", count=rows.num_rows)
        for found in rows["edits"].combine_chunks().flatten().field("type").value_counts().to_pylist():
            tally.add("type", found["values"], count=found["counts"])
        for whole, record, row in zip(inputs, records, _dicts(rows.drop_columns(list(ORIGIN))), strict=True):
            yield whole.with_value({**record, **row, **_origin(record)})
