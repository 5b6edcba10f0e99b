"""Run one task, unless an earlier run of the same build has done it. This is all that a pool's worker does."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from gecforge.pipelines.beam.counters import counters_of
from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.results import Group, Result, is_intact, record, recorded
from gecforge.pipelines.beam.tasks.reading import ChunkTask
from gecforge.pipelines.beam.tasks.writing import ShardTask
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError, Interrupted


class Step(NamedTuple):
    """A step of the build. Each of its tasks has a `name` of its own, and is done by `work(job, task)`."""

    name: str
    work: Callable[[Job, Any], Result]
    feeds_a_shuffle: bool = False


def run_task(job: Job, step: Step, task: Any) -> tuple[Result, dict[str, int]]:
    """The result, with the tallies and kept files that came in with the task; and the counters of this task alone."""
    result = _once(job, step, task)
    counters = counters_of(result.tally)
    if isinstance(task, Group):
        earlier = task.merged()
        result = replace(result, tally=Tally.total([earlier.tally, result.tally]), kept={**earlier.kept, **result.kept})
    if isinstance(task, ChunkTask) and not task.chunk and job.runner.is_local:
        task.place(job).delete()  # to save disk space; on a cluster a second attempt may still be reading it
    return result, counters


def _once(job: Job, step: Step, task: Any) -> Result:
    if step.feeds_a_shuffle and not job.runner.shuffles_in_memory:
        return step.work(job, task)  # What it posts is in the runner's care, and does not outlive the job.
    done = job.file(f"done/{step.name}/{task.name}")
    result = recorded(done)
    if result is not None and is_intact(result) and not _has_lost_its_shard(job, task):
        return result
    try:
        result = step.work(job, task)
    except GecforgeError as error:
        # The same options have made other shards, so the fault may pass, as when a generator's service is down.
        if isinstance(task, ShardTask) and done.parent.listing():
            raise Interrupted(str(error)) from error.__cause__
        raise
    record(result, done)
    return result


def _has_lost_its_shard(job: Job, task: Any) -> bool:
    """A build that was killed just after moving its dataset into place has records, and no shards."""
    return isinstance(task, ShardTask) and (job.draft.folder / task.path).size() is None
