"""The public Beam transforms. They run the same stage functions as `gecforge build`, in a user's own pipeline.

    rows = documents | gecforge.CleanText(lang="vi") | gecforge.Deduplicate() | gecforge.InjectErrors(lang="vi")

Each takes strings or dicts and gives dicts. Keys that gecforge does not know travel along. An element that one of
them cannot take becomes a dead letter: see dead_letters.py.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Any, Literal

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.transforms.trigger import DefaultTrigger
from apache_beam.utils.shared import Shared
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.beam.batching import BatchedDoFn, Output, Record, context_fields, is_row
from gecforge.pipelines.beam.dead_letters import BadElement, Failure, WithDeadLetters, has_one_output, is_stream
from gecforge.pipelines.beam.deduplicating import KeepFirst, KeepOne, KeyByText, PostToBuckets
from gecforge.pipelines.beam.models import proofreader_of, recipe_for
from gecforge.pipelines.generators.corruptor import Corruptor
from gecforge.pipelines.generators.functions import Generator
from gecforge.pipelines.generators.outcomes import ANSWERS, FIT
from gecforge.pipelines.generators.paragraphs import corrupted
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe
from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.languages.protocol import FIXED, KEPT, Language, language
from gecforge.pipelines.readers.documents import origin_columns, origin_of
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.stages.clean import clean, longest_of
from gecforge.pipelines.stages.decontaminate import TestSets, read_test_sets
from gecforge.pipelines.stages.mine import clean_and_mine, found_rows, found_types
from gecforge.pipelines.stages.proofread import proofread
from gecforge.pipelines.stages.roles import Role, roles_of
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.build_options import ProofreadingModel
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import FOUND
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import CONTEXT, PLACE
from gecforge.storage.paths import PathLike

_ROWS_AT_ONCE = 64
_MOST_BUCKETS = 2**31 - 1  # `range_of` would overflow
_NO_WORD = "qxz"  # in any language; it has the unit that all unknown words share
_KEYS_OF_A_ROW = ("target", "edits", "tokens", "labels")


class CleanText(WithDeadLetters):
    """Documents become sentences that are fit to use, as dicts of `sentence_schema()`. The others are counted.

    `source` and `license` are for documents that name none. A document's `id` becomes its sentences' `document`.
    `exclude` names test sets, none of whose sentences may pass. Nor may one that is longer than `recipe` allows, or
    holds a phrase which it lists as wrong. With `keep_script`, Traditional Chinese is not converted.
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
            loaded, text_column, ReadOptions(source=source, license=license, keep_script=keep_script), tests
        )

    def expand(self, documents: beam.PCollection) -> Any:
        return self.outputs(*self.run(documents, "Clean", self._clean, Record))


class Proofread(WithDeadLetters):
    """`CleanText` with a trained model: `sentences, found = documents | Proofread(model)`.

    `sentences` lacks those in which the model marks anything. `found` has a model-labelled row, as a dict of
    `row_schema(lang)`, for each that it can mend. With `only`, that one collection is returned. The other arguments
    are `CleanText`'s. Each worker loads the model from its folder.
    """

    def __init__(
        self,
        model: PathLike | ProofreadingModel,
        lang: str | None = None,
        recipe: RecipeLike = "default",
        *,
        only: Literal["sentences", "found"] | None = None,
        text_column: str = "text",
        source: str | None = None,
        license: str | None = None,
        exclude: PathLike | Iterable[PathLike] = (),
        keep_script: bool = False,
    ) -> None:
        super().__init__()
        if only not in (None, "sentences", FOUND):
            raise GecforgeError(f"only must be 'sentences' or 'found', not {only!r}")
        self._only = only
        proofreader = proofreader_of(model)
        loaded = recipe_for([proofreader], recipe, lang)
        tests = read_test_sets(exclude, language(loaded.lang, keep_script=keep_script))
        reading = ReadOptions(source=source, license=license, keep_script=keep_script)
        self._proofread = _Proofread(loaded, text_column, reading, tests, proofreader)

    def expand(self, documents: beam.PCollection) -> Any:
        if not self._only and has_one_output(documents):
            raise GecforgeError("Beam's DaskRunner cannot give Proofread's two outputs; choose one with only=")
        both, bad = self.run(documents, "Proofread", self._proofread, Record)
        if self._only == FOUND:
            return self.outputs(both | "Found" >> beam.Filter(is_row), bad)
        sentences = both | "Sentences" >> beam.Filter(lambda record: not is_row(record))
        if self._only:
            return self.outputs(sentences, bad)
        return self.outputs(sentences, bad, found=both | "Found" >> beam.Filter(is_row))


class Deduplicate(WithDeadLetters):
    """Keep one element for each text in each window, as dicts of `sentence_schema()`.

    The copy that stays keeps its timestamp. In a batch job, which one that is does not depend on the runner, and a
    worker holds the distinct text of one of `buckets` at a time. On a stream, or under a trigger, it is the first
    to arrive, and goes on at once.
    """

    def __init__(self, *, text_column: str = "text", buckets: int = 1024) -> None:
        super().__init__()
        if not isinstance(buckets, Integral) or not 1 <= buckets <= _MOST_BUCKETS:
            raise GecforgeError(f"buckets must be a whole number from 1 to {_MOST_BUCKETS:,}, not {buckets!r}")
        self._text_column: str = text_column
        self._buckets: int = buckets

    def expand(self, sentences: beam.PCollection) -> Any:
        windowing = sentences.windowing
        if windowing.windowfn.is_merging():
            # They merge by key, so a session would last as long as any other text fell into the same bucket.
            raise GecforgeError("Deduplicate cannot use windows that merge, such as Sessions; use fixed ones")
        if windowing.is_default() and not sentences.is_bounded:
            raise GecforgeError("Deduplicate would have to remember a stream for ever; put a WindowInto before it")
        if is_stream(sentences) or windowing.triggerfn != DefaultTrigger():
            # A GroupByKey would give a text once in each pane, and could not give it back its timestamp.
            keyed, bad = self.run(sentences, "Key by text", KeyByText(self._text_column), tuple[str, bytes])
            return self.outputs(keyed | "Keep first" >> beam.ParDo(KeepFirst()).with_output_types(Record), bad)
        parcels, bad = self.run(sentences, "Post", PostToBuckets(self._text_column, self._buckets), tuple[int, bytes])
        distinct = parcels | beam.GroupByKey() | "Keep one" >> beam.ParDo(KeepOne()).with_output_types(Record)
        return self.outputs(distinct, bad)


class InjectErrors(WithDeadLetters):
    """Each sentence or paragraph becomes the row that `Corruptor` gives it, as a dict of `row_schema(lang)`.

    It takes `Corruptor`'s arguments, and the `epoch` of its call. Without `lang`, it has the language of the
    CleanText before it. A sentence in another language is a bad element.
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
        self._lang = lang
        self._corruptor_for = partial(Corruptor, recipe=recipe, seed=seed, dictionary=dictionary, generators=generators)
        # Made here, so that the workers need none of the files that it reads.
        self._corruptor = self._corruptor_for(lang)
        self._corruptor([], epoch)  # A bad epoch is refused now, and not on a worker.
        self._epoch = epoch
        self._text_column = text_column

    def expand(self, sentences: beam.PCollection) -> Any:
        corruptor = self._corruptor
        upstream = _upstream_languages(sentences)
        if not self._lang and len(upstream) > 1:
            raise GecforgeError(f"InjectErrors gets sentences in {' and '.join(sorted(upstream))}; give it lang=")
        if not self._lang and upstream and corruptor.recipe.lang not in upstream:
            corruptor = self._corruptor_for(min(upstream))
        # A step in between may translate. If it does not, the sentences will be bad elements.
        if _language_of(sentences) not in (None, corruptor.recipe.lang):
            raise GecforgeError(f"InjectErrors has lang={self._lang!r}, but its sentences are in {min(upstream)}")
        inject = _Inject(corruptor, self._epoch, self._text_column)
        return self.outputs(*self.run(sentences, "Inject", inject, Record))


def _dicts(table: pa.Table) -> Iterator[Record]:
    """A few rows at a time. The lists of a whole batch would live long enough to set off full garbage collections."""
    for part in table.to_batches(_ROWS_AT_ONCE):
        yield from part.to_pylist()


def _refuse_row(record: Record) -> None:
    """A row's errors would pass for clean text, and end up in targets."""
    if is_row(record):
        raise BadElement("has-errors", "this is a row whose 'text' already has errors; pass text_column='target'")


def _refuse_keys_of_a_row(record: Record) -> None:
    for key in _KEYS_OF_A_ROW:
        if key in record:
            raise BadElement("key-clash", f"the key {key!r} would be overwritten by the row's own; rename it")


def _language_of(sentences: beam.PCollection) -> str | None:
    """Return the language of the CleanText or InjectErrors whose output it is, if it is one's."""
    function = getattr(getattr(sentences.producer, "transform", None), "fn", None)
    return function.lang if isinstance(function, _Clean | _Inject) else None


def _upstream_languages(sentences: beam.PCollection) -> set[str]:
    """Return the languages of the nearest CleanText or InjectErrors on each path that leads to a collection."""
    languages = set()
    seen = set()
    waiting = [sentences]
    while waiting:
        collection = waiting.pop()
        if lang := _language_of(collection):
            languages.add(lang)
        elif collection.producer and collection.producer not in seen:
            seen.add(collection.producer)
            waiting += collection.producer.inputs
    return languages


class _Clean(BatchedDoFn):
    def __init__(self, recipe: Recipe, text_column: str, reading: ReadOptions, tests: TestSets) -> None:
        super().__init__(text_column)
        self.lang = recipe.lang
        self._recipe = recipe
        self._reading = reading
        self._tests = tests

    def setup(self) -> None:
        self._wrong_phrases = WrongPhrases(self._recipe)

    def check(self, record: Record) -> None:
        _refuse_row(record)

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterator[Output]:
        documents = [record["text"] for record in records]
        empty = sum(not document or document.isspace() for document in documents)
        tally.add("dropped", "empty-document", count=empty)
        tally.add("documents", count=len(documents) - empty)

        origins = origin_columns([origin_of(record, self._reading.source, self._reading.license) for record in records])
        sentences, dropped = self._clean(documents, origins, language(self.lang, keep_script=self._reading.keep_script))
        tally.update(dropped)
        right, dropped = proofread(sentences, Text.from_arrow(sentences["sentence"]), self._wrong_phrases)
        tally.update(dropped)
        owned = self._owned(sentences.take(arrow(right)), tally)

        for record in records:
            record.pop("id", None)  # It has become `document`, and is no sentence's own.
        # A sentence that is cleaned again keeps its place, and a user's own key of that name is not overwritten.
        places = [{name: record[name] for name in PLACE if record.get(name) is not None} for record in records]
        return (inputs[owner].with_value(records[owner] | sentence | places[owner]) for owner, sentence in owned)

    def _clean(self, documents: list[str], origins: list[Text], text_language: Language) -> tuple[pa.Table, Tally]:
        return clean(documents, origins, text_language, longest_of(self._recipe), self._tests)

    def _owned(self, sentences: pa.Table, tally: Tally) -> Iterator[tuple[int, Record]]:
        """Count the outputs, and give each with the index of its document."""
        tally.add("kept", count=sentences.num_rows)
        cleaned = sentences.select(["sentence", *CONTEXT.names]).rename_columns(["text", *CONTEXT.names]).to_pylist()
        return zip(to_numpy(sentences["owner"]).tolist(), cleaned, strict=True)


class _Proofread(_Clean):
    def __init__(
        self, recipe: Recipe, text_column: str, reading: ReadOptions, tests: TestSets, model: ProofreadingModel
    ) -> None:
        super().__init__(recipe, text_column, reading, tests)
        self._model = model
        self._shared = Shared()  # by the threads of a worker

    def setup(self) -> None:
        super().setup()
        self._checker = self._shared.acquire(self._model.load)

    def check(self, record: Record) -> None:
        super().check(record)
        _refuse_keys_of_a_row(record)

    def _clean(self, documents: list[str], origins: list[Text], text_language: Language) -> tuple[pa.Table, Tally]:
        return clean_and_mine(documents, origins, text_language, longest_of(self._recipe), self._tests, self._checker)

    def _owned(self, sentences: pa.Table, tally: Tally) -> Iterator[tuple[int, Record]]:
        is_target = roles_of(sentences) == Role.TARGET
        targets = super()._owned(sentences.take(arrow(np.flatnonzero(is_target))), tally)
        corrections = sentences.take(arrow(np.flatnonzero(~is_target)))
        if not corrections.num_rows:
            return targets
        text_language = language(self.lang)
        rows = found_rows(corrections, text_language, found_types(text_language, self._model.types)).to_pylist()
        tally.add(FOUND, "rows", count=len(rows))
        for row in rows:
            for edit in row["edits"]:
                tally.add(FOUND, "type", edit["type"])
        return chain(targets, zip(to_numpy(corrections["owner"]).tolist(), rows, strict=True))


def _without_prose(sentences: Text, text_language: Language) -> np.ndarray:
    """The indices of the sentences that could get no error, since they are not in this language as it is written."""
    batch = text_language.analyse(sentences)
    analysis = batch.analysis
    open_before = np.append(0, np.cumsum(analysis.protection != FIXED))
    [closed] = ((np.diff(open_before[analysis.offsets]) == 0) & (np.diff(analysis.offsets) > 0)).nonzero()
    if not len(closed):
        return closed
    # A short quotation is closed to errors too, but it is a sentence of the language.
    cleaned = text_language.clean(sentences.take(closed).to_strings())
    closed = np.delete(closed, cleaned.owners[cleaned.reasons == KEPT])
    # So is one that needs no accents, as "Cho em xin." Where they were lost, some words are unknown.
    unknown = text_language.analyse(Text.of([_NO_WORD])).analysis.units[0]
    is_lower = np.array([token.islower() for token in analysis.tokens.to_strings()])
    odd_before = np.append(0, np.cumsum(batch.is_foreign | (is_lower & (analysis.units == unknown))))
    return closed[np.diff(odd_before[analysis.offsets])[closed] > 0]


class _Inject(BatchedDoFn):
    def __init__(self, corruptor: Corruptor, epoch: int, text_column: str) -> None:
        super().__init__(text_column)
        self.lang = corruptor.recipe.lang
        self._corruptor = corruptor
        self._epoch = epoch

    def check(self, record: Record) -> None:
        _refuse_row(record)
        _refuse_keys_of_a_row(record)

    def on_batch(self, records: list[Record], inputs: list[WindowedValue], tally: Tally) -> Iterator[Output]:
        sentences = Text.of([record["text"] for record in records])
        # Unlike a call of the Corruptor, this goes on however many of the generators' answers are unfit.
        drawn = corrupted(self._corruptor.injector, sentences, self._epoch)
        rows = drawn.rows
        edits = rows["edits"].combine_chunks()
        faults = {}
        [unchanged] = (np.diff(to_numpy(edits.offsets)) == 0).nonzero()
        for at in unchanged[_without_prose(sentences.take(unchanged), language(self.lang))].tolist():
            cause = f"{records[at]['text']!r:.60} is not {language(self.lang).NAME} prose; check InjectErrors' lang="
            faults[at] = BadElement("other-language", cause)
        foreign = set(faults)
        for at, answer in drawn.answers():
            if at not in foreign:
                tally.add(ANSWERS, answer.generator, answer.fault or FIT)
                if answer.fault:
                    cause = (
                        f"generator {answer.generator}: its answer was dropped ({answer.fault}): {answer.text!r:.60}"
                    )
                    faults[at] = BadElement(answer.reason, cause)
        tally.add("rows", count=rows.num_rows - len(faults))
        for found in edits.flatten().field("type").value_counts().to_pylist():
            tally.add("type", found["values"], count=found["counts"])
        origins = list(map(context_fields, records))
        made = zip(inputs, records, _dicts(rows.drop_columns(CONTEXT.names)), origins, strict=True)
        return (
            Failure(whole, faults[at]) if at in faults else whole.with_value({**record, **row, **origin})
            for at, (whole, record, row, origin) in enumerate(made)
        )
