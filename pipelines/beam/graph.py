"""The Beam pipeline: wiring only.

It is one chain, with no side input and no tagged output, and it carries its counts as data. On Dask a branch would be
dropped without a word, and a side input computed again by every task.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.transforms.window import GlobalWindows

from gecforge.pipelines.beam.corpus_cache import INDEX
from gecforge.pipelines.beam.finishing import finish
from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.local_pool import local_run
from gecforge.pipelines.beam.runners import new_pipeline, runner_of
from gecforge.pipelines.beam.spill import Piece, recall, run_once
from gecforge.pipelines.stages.build_dictionary import count, keep_corpus, make_dictionary
from gecforge.pipelines.stages.clean import clean, read
from gecforge.pipelines.stages.deduplicate import Group, deduplicate, posted, regroup, runs_of
from gecforge.pipelines.stages.inject import write_shard
from gecforge.pipelines.stages.sample import plan_shards, survey
from gecforge.schemas.exceptions import GecforgeError, Interrupted

_TASKS_PER_WORKER = 3  # in flight: enough to keep it busy, few enough to bound memory
_FEWEST_LANES, _MOST_LANES = 4, 256


class _Stage(beam.DoFn):
    """Runs `stage(job, task)`: in the local pool if there is one, else right here."""

    def __init__(self, name: str, job: Job, stage: Callable[[Job, Any], Piece], share: Callable[[Any], float]) -> None:
        super().__init__()
        self._name, self._job, self._stage, self._share = name, job, stage, share

    def start_bundle(self) -> None:
        self._pending: dict[Future, float] = {}

    def process(self, task: Any) -> Iterator[Piece]:
        run, arguments = (
            local_run(self._job.token),
            (self._job.file(f"done/{self._name}/{task.name}"), self._stage, self._job, task),
        )
        if run.pool is None:
            yield run_once(*arguments)
            self._report(self._share(task))
        else:
            self._pending[run.pool.submit(run_once, *arguments)] = self._share(task)
            yield from self._finished(_TASKS_PER_WORKER * run.workers)

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(GlobalWindows.windowed_value, self._finished(1))

    def _finished(self, below: int) -> Iterator[Piece]:
        while len(self._pending) >= below:
            for future in wait(self._pending, return_when=FIRST_COMPLETED).done:
                yield future.result()
                self._report(self._pending.pop(future))

    def _report(self, share: float) -> None:
        if progress := local_run(self._job.token).progress:
            progress(self._name, share)


def _group(name: str, pieces: Iterable[Piece]) -> Group:
    """Each piece once and in order, whatever the runner repeated."""
    by_name = {piece.name: piece for piece in pieces}
    return Group(name, [by_name[own] for own in sorted(by_name)])


def _grouped(label: str, keyed: Callable[[Piece], Iterable[tuple[str, Piece]]]) -> beam.PTransform:
    return label >> (beam.FlatMap(keyed) | beam.GroupByKey() | "Group" >> beam.MapTuple(_group))


def _gathered(label: str) -> beam.PTransform:
    return _grouped(label, lambda piece: [("all", piece)])


def _finish(shards: Group, job: Job) -> None:
    manifest = finish(job, shards)
    counts = {"documents": manifest.documents} | {f"{name}-rows": own.rows for name, own in manifest.splits.items()}
    counts |= {f"dropped-{reason}": drop.count for reason, drop in manifest.dropped.items()}
    for name, number in (counts | {f"refused-{guard}": own for guard, own in manifest.refused.items()}).items():
        Metrics.counter("gecforge", name).inc(number)


def wire(pipeline: beam.Pipeline, job: Job, is_local: bool) -> None:
    stored_bytes, each = sum(file.size for file in job.inputs) or 1, 1 / job.partitions

    def spread(name: str, tasks: beam.PTransform) -> beam.PTransform:
        # A cluster would leave all that one element gave on one machine, and on Dask Reshuffle does nothing.
        apart = "Key" >> beam.Map(lambda task: (task.name, task)) | beam.GroupByKey()
        return name >> (tasks if is_local else apart | "Task" >> beam.MapTuple(lambda _, own: next(iter(own))) | tasks)

    def stage(name: str, function: Callable[[Job, Any], Piece], share: Callable[[Any], float] = lambda _: each) -> Any:
        return spread(name, beam.ParDo(_Stage(name, job, function, share)))

    # Dask keeps as many partitions as the first step has elements.
    lanes = 1 if is_local else min(max(2 * job.partitions, _FEWEST_LANES), _MOST_LANES)
    flow = pipeline | "Lanes" >> beam.Create(list(range(lanes)), reshuffle=not is_local)
    if recall(job.corpus / INDEX):
        flow |= "Reuse" >> beam.FlatMap(lambda lane: [] if lane else recall(job.corpus / INDEX))
    else:
        flow |= "Read" >> beam.FlatMap(lambda lane: read(job, range(lane, len(job.inputs), lanes), is_local))
        flow |= stage("Clean", clean, lambda task: task.stored_bytes / stored_bytes)
        flow |= _grouped("Shuffle", posted)
        if job.bucket_size > 1:
            flow |= "Runs" >> beam.FlatMap(runs_of)
            flow = flow | stage("Regroup", regroup) | _grouped("Shuffle again", posted)
        flow = flow | stage("Deduplicate", deduplicate) | _gathered("Corpus")
        flow |= "Keep" >> beam.FlatMap(lambda partitions: keep_corpus(job, partitions))
    flow = flow | stage("Count", count) | _gathered("Counts")
    flow |= "Dictionary" >> beam.FlatMap(lambda partitions: make_dictionary(job, partitions))
    flow = flow | stage("Survey", survey) | _gathered("Surveys")
    flow |= "Select" >> beam.FlatMap(lambda surveys: plan_shards(job, surveys.pieces))
    if job.error_model:
        from gecforge.pipelines.beam.backtranslation import inference

        flow |= spread("Back-translate", inference(job))
    else:
        flow |= stage("Inject", write_shard, lambda plan: plan.share)
    _ = flow | _gathered("Shards") | "Manifest" >> beam.Map(_finish, job)


def run(job: Job, beam_options: Sequence[str]) -> Any:
    runner = runner_of(beam_options)
    with new_pipeline(job, beam_options) as pipeline:
        wire(pipeline, job, runner == "local")
        try:
            result = pipeline.run()
            result.wait_until_finish()
        except Exception as error:
            # Beam adds a step's name to an error, and makes a RuntimeError of a full disk or of Ctrl-C.
            original: BaseException = error
            while "[while running" in str(original) and original.__context__:
                original = original.__context__
            if runner not in ("local", "dask") and not isinstance(original, GecforgeError):
                raise Interrupted(f"the {runner} job failed: {original}") from None
            raise original from original.__cause__
    return result
