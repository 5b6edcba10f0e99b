"""The Beam pipeline: wiring only. It has one last step and carries its counts as data, as some runners need."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from operator import attrgetter
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.window import GlobalWindows

from gecforge.pipelines.cleaning import clean, deduplicate
from gecforge.pipelines.counting import make_dictionary
from gecforge.pipelines.inputs import Input
from gecforge.pipelines.job import Job
from gecforge.pipelines.languages.text import Text
from gecforge.pipelines.records import chunks_of
from gecforge.pipelines.selection import plan_shards, survey
from gecforge.pipelines.shards import Written, write_manifest, write_shard
from gecforge.pipelines.tally import Tally
from gecforge.pipelines.workers import local_run
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import InputFile

_TASKS_PER_WORKER = 3  # in flight: enough to keep it busy, few enough to bound memory


class _Stage(beam.DoFn):
    """Calls `stage(job, element)`: in the local pool if there is one, else right here."""

    def __init__(self, name: str, job: Job, stage: Callable[[Job, Any], Any], share: Callable[[Any], float]) -> None:
        super().__init__()
        self._name, self._job, self._stage, self._share = name, job, stage, share

    def start_bundle(self) -> None:
        self._pending: dict[Future, float] = {}

    def process(self, element: Any, after: object = None) -> Iterator[Any]:
        run = local_run(self._job.token)
        if run.pool is None:
            yield self._stage(self._job, element)
            self._report(self._share(element))
        else:
            self._pending[run.pool.submit(self._stage, self._job, element)] = self._share(element)
            yield from self._finished(_TASKS_PER_WORKER * run.workers)

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(GlobalWindows.windowed_value, self._finished(1))

    def _finished(self, below: int) -> Iterator[Any]:
        while len(self._pending) >= below:
            for future in wait(self._pending, return_when=FIRST_COMPLETED).done:
                yield future.result()
                self._report(self._pending.pop(future))

    def _report(self, share: float) -> None:
        if progress := local_run(self._job.token).progress:
            progress(self._name, share)


def _finish(written: Sequence[Written], job: Job, tally: Tally, inputs: Sequence[InputFile]) -> None:
    skipped = Tally()
    skipped.drop("not-a-data-file", Text.of(job.skipped_files))
    described = sorted(inputs, key=attrgetter("name", "sha256"))
    earlier = Tally.total([tally, skipped])
    write_manifest(job.folder, job.recipe.lang, written, earlier, job.recipe, seed=job.seed, inputs=described)


def wire(pipeline: beam.Pipeline, job: Job, is_local: bool) -> None:
    stored_bytes, partitions = sum(file.size for file in job.inputs), job.partitions

    def stage(name: str, function: Callable[[Job, Any], Any], share: Callable[[Any], float], **after: Any) -> Any:
        tasks = beam.ParDo(_Stage(name, job, function, share), **after)
        # A cluster would leave all the tasks that one element gave on one machine.
        return name >> (tasks if is_local else beam.Reshuffle() | tasks)

    files = pipeline | "Inputs" >> beam.Create(job.inputs, reshuffle=not is_local)
    cleaned = (
        files
        | "Read" >> beam.FlatMap(lambda file: chunks_of(file, job.encoding, job.columns))
        | stage("Clean", clean, lambda chunk: chunk.stored_bytes / stored_bytes)
    )
    distinct = (
        cleaned
        | "Address" >> beam.FlatMap(lambda chunk: chunk.parcels)
        | "Shuffle" >> beam.GroupByKey()
        | "Collect" >> beam.MapTuple(lambda number, parcels: (number, list(parcels)))
        | stage("Deduplicate", deduplicate, lambda _: 1 / partitions)
    )
    tallies = beam.pvalue.AsList(cleaned | "Tallies" >> beam.Map(lambda chunk: chunk.tally))
    tally = beam.pvalue.AsSingleton(
        distinct
        | "Counts" >> beam.combiners.ToList()
        | "Join" >> beam.Map(lambda parts, earlier: (parts, list(earlier)), tallies)
        | stage("Dictionary", make_dictionary, lambda _: 1)
    )
    inputs = beam.pvalue.AsList(files | "Hash" >> beam.Map(Input.described))
    _ = (
        distinct
        | stage("Survey", survey, lambda _: 1 / partitions, after=tally)
        | "Surveys" >> beam.combiners.ToList()
        | "Select" >> beam.FlatMap(lambda surveys: plan_shards(job, surveys))
        | stage("Inject", write_shard, lambda plan: plan.share)
        | "Shards" >> beam.combiners.ToList()
        | "Manifest" >> beam.Map(_finish, job, tally, inputs)
    )


def run(job: Job, beam_options: Sequence[str]) -> None:
    options = PipelineOptions(list(beam_options))
    try:
        runner = options.view_as(StandardOptions).runner
        # Left to choose, the direct runner would download a program.
        is_local = (runner or "direct").lower().removesuffix("runner") in ("direct", "fnapi")
        if unknown := options.get_all_options(retain_unknown_options=True).keys() - options.get_all_options().keys():
            raise ValueError(f"unknown option --{min(unknown)}")
        if "dataflow" in str(runner).lower():
            raise ValueError("Dataflow's workers cannot reach the local output folder")
        pipeline = beam.Pipeline(FnApiRunner() if is_local else runner, options)
    except (ValueError, ImportError) as error:
        raise GecforgeError(f"Beam options: {error}") from None
    wire(pipeline, job, is_local)
    try:
        pipeline.run().wait_until_finish()
    except Exception as error:
        # Beam adds a step's name to an error, and makes a RuntimeError of a full disk or of Ctrl-C.
        original: BaseException = error
        while "[while running" in str(original) and original.__context__:
            original = original.__context__
        raise original from original.__cause__
