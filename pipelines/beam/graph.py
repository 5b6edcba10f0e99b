"""The build's Beam pipeline: wiring only. docs/architecture.md draws it.

It is one chain, with no side input and no tagged output, and it carries its tallies as data. On Dask a branch would be
dropped without a word, and a side input computed again by every task. Each part of the chain ends by gathering its
results and storing an index, from which the next part starts. So a build whose corpus is cached starts further down.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import apache_beam as beam

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.results import Group, Result, each_once, is_whole
from gecforge.pipelines.beam.running_tasks import Step
from gecforge.pipelines.beam.steps import Read, RunTasks
from gecforge.pipelines.beam.tasks import corpus, counting, finishing, sampling, writing
from gecforge.pipelines.beam.tasks.reading import FileTask

_FEWEST_LANES = 4
_MOST_LANES = 256


def wire(pipeline: beam.Pipeline, job: Job, files: Sequence[FileTask]) -> None:
    """Add the whole build to an empty pipeline."""
    has_corpus = is_whole(job.corpus_index)
    has_splits = has_corpus and is_whole(job.splits_index)

    # Dask keeps as many partitions as the first step has elements.
    lanes = 1 if job.runner.is_local else min(max(2 * job.partitions, _FEWEST_LANES), _MOST_LANES)
    files_by_lane = [[] if has_corpus else list(files[lane::lanes]) for lane in range(lanes)]
    flow = pipeline | "Lanes" >> beam.Create(files_by_lane, reshuffle=not job.runner.is_local)
    flow = _start_once(flow, job) if has_corpus else _make_corpus(flow, job)
    if not has_splits:
        flow = _split_and_count(flow, job)
    _write_dataset(flow | "Dictionary" >> _alone(lambda _: counting.make_dictionary(job)), job)


def _make_corpus(lanes: beam.PCollection, job: Job) -> beam.PCollection:
    flow = lanes | "Read" >> beam.ParDo(Read(job))
    flow |= _on_all_workers(job, Step("Clean", corpus.clean_chunk, feeds_a_shuffle=True))
    if job.bucket_size > 1:
        regroup = Step("Regroup", corpus.regroup, feeds_a_shuffle=True)
        flow |= "Shuffle to buckets" >> _shuffled(lambda name, results: _runs(job, name, results))
        # Runs that hold their text would have to be shuffled once more to be spread.
        flow |= _on_all_workers(job, regroup) if job.runner.shuffles_in_memory else _in_place(job, regroup)
    flow |= "Shuffle" >> _shuffled(_grouped)
    flow |= _in_place(job, Step("Deduplicate", corpus.deduplicate_partition))
    flow |= "Gather partitions" >> _gathered()
    return flow | "Corpus" >> _alone(lambda partitions: corpus.keep_corpus(job, partitions))


def _split_and_count(start: beam.PCollection, job: Job) -> beam.PCollection:
    flow = start | "Partitions" >> _planned(lambda _: counting.partitions(job))
    flow |= _on_all_workers(job, Step("Count", counting.split_and_count, feeds_a_shuffle=True))
    flow |= "Shuffle counts" >> _shuffled(_grouped)
    flow |= _in_place(job, Step("Sum", counting.sum_counts))
    flow |= "Gather sums" >> _gathered()
    return flow | "Splits" >> _alone(lambda sums: counting.keep_splits(job, sums))


def _write_dataset(start: beam.PCollection, job: Job) -> None:
    if sampling.sized_splits(job.recipe):
        flow = start | "Plan pilots" >> _planned(lambda _: sampling.plan_surveys(job))
        flow |= _on_all_workers(job, Step("Pilot", sampling.survey_part))
        flow |= "Gather pilots" >> _gathered()
        flow |= "Plan surveys" >> _planned(lambda pilots: sampling.plan_surveys(job, pilots.merged()))
        flow |= _on_all_workers(job, Step("Survey", sampling.survey_part))
        flow |= "Gather surveys" >> _gathered()
        flow |= "Plan shards" >> _planned(lambda surveys: writing.plan_shards(job, surveys.merged()))
    else:
        flow = start | "Plan shards" >> _planned(lambda _: writing.plan_shards(job))
    flow |= _on_all_workers(job, Step("Inject", writing.write_shard))
    flow |= "Gather shards" >> _gathered()
    flow |= "Manifest" >> _alone(lambda shards: finishing.finish(job, shards))
    if finishing.finishes_alone(job):
        # After a shuffle, so that the runner never has to repeat the manifest's step without its files.
        flow |= "Gather manifest" >> _gathered()
        flow |= "Clear" >> _alone(lambda _: job.draft.clear())


def _start_once(lanes: beam.PCollection, job: Job) -> beam.PCollection:
    """One element, however many lanes there are."""
    if job.runner.is_local:
        return lanes
    return lanes | "Start" >> (beam.Map(lambda _: Result("start")) | _gathered())


def _untyped(transform: beam.PTransform) -> beam.PTransform:
    """Elements are pickled. Saying so saves Beam from reading each function's bytecode to guess their types."""
    return transform.with_output_types(Any)


def _alone(function: Callable[[Any], object]) -> beam.PTransform:
    """A step with one task, for a collection of one element."""
    return _untyped(beam.Map(function))


def _planned(function: Callable[[Any], Iterable[Any]]) -> beam.PTransform:
    """A step with one task, which gives the tasks of the next step."""
    return _untyped(beam.FlatMap(function))


def _in_place(job: Job, step: Step) -> beam.PTransform:
    """Run each task on the worker that has it, as after a shuffle."""
    return step.name >> _untyped(beam.ParDo(RunTasks(job, step)))


def _on_all_workers(job: Job, step: Step) -> beam.PTransform:
    """Spread the tasks first. A cluster would leave all that one element gave on one machine."""
    if job.runner.is_local:
        return _in_place(job, step)
    # On Dask, Reshuffle does nothing.
    spread = "Key" >> beam.Map(lambda task: (task.name, task)) | beam.GroupByKey()
    spread |= "Task" >> _untyped(beam.MapTuple(lambda _, copies: next(iter(copies))))
    return step.name >> (spread | _untyped(beam.ParDo(RunTasks(job, step))))


def _shuffled(tasks_of: Callable[[str, Iterable[Result]], Iterable[Group]]) -> beam.PTransform:
    """Bring the parcels of each address together."""
    posted = "Post" >> beam.FlatMap(lambda result: result.posted()).with_output_types(tuple[str, Any])
    return posted | beam.GroupByKey() | "Group" >> _untyped(beam.FlatMapTuple(tasks_of))


def _gathered() -> beam.PTransform:
    """Bring all results together, as one Group."""
    keyed = "Key" >> beam.Map(lambda result: ("all", result)).with_output_types(tuple[str, Any])
    return keyed | beam.GroupByKey() | "Group" >> _untyped(beam.FlatMapTuple(_grouped))


def _in_order(results: Iterable[Result]) -> list[Result]:
    return sorted(each_once(results), key=lambda result: result.name)


def _grouped(name: str, results: Iterable[Result]) -> Iterator[Group]:
    yield Group(name, _in_order(results))


def _runs(job: Job, name: str, results: Iterable[Result]) -> Iterator[Group]:
    """Addresses are sorted, so that a repeated build cuts the same runs. A bucket's text may be too much to sort."""
    return corpus.runs_of(name, _in_order(results) if job.runner.shuffles_in_memory else each_once(results))
