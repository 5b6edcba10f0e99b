"""The public Beam transforms. They run the same stage functions as `gecforge build`, in a user's own pipeline.

    rows = documents | gecforge.CleanText(lang="vi") | gecforge.Deduplicate() | gecforge.InjectErrors(lang="vi")

Each takes strings or dicts and gives dicts. Keys that gecforge does not know travel along.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.batching import BatchedDoFn, Record
from gecforge.pipelines.beam.counters import counters_of, increment
from gecforge.pipelines.generators.corruptor import Corruptor
from gecforge.pipelines.generators.functions import Generator
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe
from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.documents import origin_columns, origin_of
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

_RUN_PARCELS = 2048  # of a bucket's parcels, which are compared at once with the sentences kept so far


class CleanText(beam.PTransform):
    """Documents become sentences that are fit to use, as dicts of `sentence_schema()`. The others are counted.

    `source` and `license` are for documents that name none. A document's `id` becomes its sentences' `document`.
    `exclude` names test sets, none of whose sentences may pass. Nor may one that holds a phrase which `recipe` lists
    as wrong.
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
    ) -> None:
        super().__init__()
        loaded = load_recipe(recipe, lang)
        self._clean = _Clean(loaded, text_column, source, license, read_test_sets(exclude, language(loaded.lang)))

    def expand(self, documents: beam.PCollection) -> beam.PCollection:
        return documents | "Clean" >> beam.ParDo(self._clean).with_output_types(Record)


class Deduplicate(beam.PTransform):
    """Keep one element for each text in each window, as dicts of `sentence_schema()`.

    Which copy stays does not depend on the runner. A worker holds the distinct text of one of `buckets` at a time.
    """

    def __init__(self, *, text_column: str = "text", buckets: int = 1024) -> None:
        super().__init__()
        if not 1 <= buckets < 2**31:
            raise GecforgeError(f"buckets must be 1 or more, not {buckets}")
        self._post = _PostToBuckets(text_column, buckets)

    def expand(self, sentences: beam.PCollection) -> beam.PCollection:
        return (
            sentences
            | "Post" >> beam.ParDo(self._post).with_output_types(tuple[int, Any])
            | beam.GroupByKey()
            | "Keep one" >> beam.FlatMapTuple(_distinct_in_bucket).with_output_types(Record)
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


def _origin(record: Record) -> Record:
    """A record's ORIGIN fields as a build would read them."""
    return {name: value or None for name, value in zip(ORIGIN, origin_of(record, None, None), strict=True)}


class _Clean(BatchedDoFn):
    def __init__(
        self, recipe: Recipe, text_column: str, source: str | None, license: str | None, tests: TestSets
    ) -> None:
        super().__init__(text_column)
        self._recipe = recipe
        self._source = source
        self._license = license
        self._tests = tests

    def setup(self) -> None:
        self._wrong_phrases = WrongPhrases(self._recipe)

    def on_batch(self, records: list[Record], windows: list[Any], tally: Tally) -> Iterator[tuple[int, Record]]:
        documents = [record["text"] for record in records]
        empty = sum(not document or document.isspace() for document in documents)
        tally.add("dropped", "empty-document", count=empty)
        tally.add("documents", count=len(documents) - empty)

        origins = origin_columns([origin_of(record, self._source, self._license) for record in records])
        sentences, dropped = clean(documents, origins, language(self._recipe.lang), self._tests)
        tally.update(dropped)
        right, dropped = proofread(Text.from_arrow(sentences["sentence"]), self._wrong_phrases)
        tally.update(dropped)
        sentences = sentences.take(arrow(right))
        tally.add("kept", count=sentences.num_rows)

        for record in records:
            record.pop("id", None)  # It has become `document`, and is no sentence's own.
        cleaned = sentences.select(["sentence", *ORIGIN]).rename_columns(["text", *ORIGIN]).to_pylist()
        for owner, sentence in zip(numbers(sentences["owner"]).tolist(), cleaned, strict=True):
            yield owner, records[owner] | sentence


class _PostToBuckets(BatchedDoFn):
    """Gives a bucket's number and its parcel: those records of a batch whose text belongs there."""

    def __init__(self, text_column: str, buckets: int) -> None:
        super().__init__(text_column)
        self._buckets = buckets

    def on_batch(self, records: list[Record], windows: list[Any], tally: Tally) -> Iterator[tuple[int, Any]]:
        # Copies within the batch go now, so that a sentence repeated a million times does not flood one bucket.
        by_window: dict[Any, list[int]] = defaultdict(list)
        for index, window in enumerate(windows):
            by_window[window].append(index)
        for indices in by_window.values():
            in_window = [records[index] for index in indices]
            kept, hashes = _first_copies(in_window, tally)
            parcels: dict[int, list[Record]] = defaultdict(list)
            for place, bucket in zip(kept, range_of(hashes, self._buckets).tolist(), strict=True):
                parcels[bucket].append(in_window[place])
            for parcel in parcels.items():
                yield indices[0], parcel


def _distinct_in_bucket(bucket: int, parcels: Iterable[list[Record]]) -> Iterator[Record]:
    tally = Tally()
    distinct: list[Record] = []
    remaining = iter(parcels)
    # Runs grow with what is kept, so that the work stays in proportion to the bucket.
    while run := list(islice(remaining, max(_RUN_PARCELS, len(distinct) // 8))):
        records = distinct + [record for parcel in run for record in parcel]
        distinct = [records[place] for place in _first_copies(records, tally)[0]]
    increment(counters_of(tally))
    for record in distinct:
        yield record if record.keys() >= set(ORIGIN) else record | _origin(record)


def _first_copies(records: Sequence[Record], tally: Tally) -> tuple[list[int], np.ndarray]:
    """The indices of the records to keep, and the hashes of their texts."""
    texts = Text.of([record["text"] for record in records])
    hashes = texts.hashes()
    # Only copies need a tie broken, and they are few.
    _, which, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    copies = np.flatnonzero(sizes[which] > 1)
    if not len(copies):
        return list(range(len(records))), hashes
    ties = np.zeros(len(records), np.int64)
    ties[copies] = [zlib.crc32(ascii(records[index]).encode()) for index in copies.tolist()]
    unknown = arrow(np.zeros(len(records)))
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

    def on_batch(self, records: list[Record], windows: list[Any], tally: Tally) -> Iterator[tuple[int, Record]]:
        rows = self._corruptor([record["text"] for record in records], self._epoch)
        tally.add("rows", count=rows.num_rows)
        for found in rows["edits"].combine_chunks().flatten().field("type").value_counts().to_pylist():
            tally.add("type", found["values"], count=found["counts"])
        for index, (record, row) in enumerate(zip(records, rows.to_pylist(), strict=True)):
            yield index, record | row | _origin(record)
