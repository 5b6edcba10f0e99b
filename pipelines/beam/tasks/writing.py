"""Deal the rows out to shards, and write each shard with its errors: injected ones, or those that were found."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.results import Result
from gecforge.pipelines.beam.tasks.counting import CORRECTIONS, Part, injector_of, parts
from gecforge.pipelines.beam.tasks.sampling import chosen_rows
from gecforge.pipelines.dataset.shards import shard_path, usual_shard_count, write_rows
from gecforge.pipelines.stages.inject import inject
from gecforge.pipelines.stages.mine import found_rows, found_types
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.manifest import FOUND


class Rows(NamedTuple):
    """Some rows of a part. Number `n` is variant `n % variants` of the part's sentence `n // variants`."""

    part: Part
    numbers: np.ndarray | range


@dataclass(frozen=True)
class ShardTask:
    """The rows of one shard."""

    split: str
    path: str  # within the build's folder
    rows: list[Rows]
    progress: float

    @property
    def name(self) -> str:
        return self.path.replace("/", "-")


def plan_shards(job: Job, surveys: Result | None = None) -> Iterator[ShardTask]:
    """Every shard of the dataset. `surveys` is needed if some split is sized."""
    rows_by_split = {split: _rows_of(job, split_parts, surveys) for split, split_parts in parts(job).items()}
    totals = {split: sum(len(run.numbers) for run in rows) for split, rows in rows_by_split.items()}
    for split, rows in rows_by_split.items():
        # A sentence's later variants may prove repeats. Kept with its first, they cannot leave a shard empty.
        unit = 1 if job.recipe.rows_of(split) else job.recipe.variants
        asked = job.shards if split == "train" else None
        shards = min(asked or usual_shard_count(totals[split]), totals[split] // unit)
        for number, shard_rows in enumerate(_dealt(rows, shards, unit)):
            progress = totals[split] / shards / sum(totals.values())
            yield ShardTask(split, shard_path(split, number, shards), shard_rows, progress)
    if job.proofreader:
        yield from _plan_found_shards(job)


def _plan_found_shards(job: Job) -> Iterator[ShardTask]:
    """Every correction gets its row, whatever the build's size."""
    for split, split_parts in parts(job, CORRECTIONS).items():
        rows = [Rows(part, range(part.members.rows)) for part in split_parts]
        shards = usual_shard_count(sum(part.members.rows for part in split_parts))
        for number, shard_rows in enumerate(_dealt(rows, shards, 1)):
            yield ShardTask(split, CORRECTIONS + shard_path(split, number, shards), shard_rows, progress=0)


def _rows_of(job: Job, split_parts: Sequence[Part], surveys: Result | None) -> list[Rows]:
    if surveys and job.recipe.rows_of(split_parts[0].split):
        return list(map(Rows, split_parts, chosen_rows(job, split_parts, surveys)))
    return [Rows(part, range(part.members.rows * job.recipe.variants)) for part in split_parts]


def _dealt(runs: Sequence[Rows], shards: int, unit: int) -> Iterator[list[Rows]]:
    """Cut the rows, in their order, into equal shares that are each a whole number of units."""
    bounds = [0, *accumulate(len(run.numbers) for run in runs)]  # Run `i` is the rows from bounds[i] to bounds[i + 1].
    units = bounds[-1] // unit
    for shard in range(shards):
        start = units * shard // shards * unit
        end = units * (shard + 1) // shards * unit
        share = []
        for index in range(bisect_right(bounds, start) - 1, bisect_left(bounds, end)):
            numbers = runs[index].numbers[max(start - bounds[index], 0) : end - bounds[index]]
            if len(numbers):
                share.append(Rows(runs[index].part, numbers))
        yield share


def write_shard(job: Job, task: ShardTask) -> Result:
    """Put errors into the shard's sentences, and write it to the draft of the dataset."""
    if task.path.startswith(CORRECTIONS):
        return _write_found_shard(job, task)
    tally = Tally()
    schema = injector_of(job).layout.schema
    write_rows(job.draft.folder, task.split, task.path, schema, _injected(job, task, tally), tally)
    return Result(task.name, tally, progress=task.progress)


def _write_found_shard(job: Job, task: ShardTask) -> Result:
    """Its counts go under the key FOUND, apart from those of the build's own rows."""
    assert job.proofreader
    types = found_types(job.language, job.proofreader.types)
    corrections = pa.concat_tables(part.members.read().slice(numbers[0], len(numbers)) for part, numbers in task.rows)
    rows = found_rows(corrections.combine_chunks(), job.language, types)
    tally = Tally()
    write_rows(job.draft.folder / FOUND, task.split, task.path.removeprefix(CORRECTIONS), rows.schema, [rows], tally)
    return Result(task.name, Tally(Counter({(FOUND, *key): count for key, count in tally.counts.items()})))


def _injected(job: Job, task: ShardTask, tally: Tally) -> Iterator[pa.Table]:
    injector = injector_of(job)
    sentences, wanted = _sentences_of(task, job.recipe.variants)
    for start in range(0, sentences.num_rows, injector.batch):
        batch = sentences.slice(start, injector.batch)
        rows, counts = inject(batch, wanted[start : start + injector.batch], injector, job.recipe.clean_of(task.split))
        tally.update(counts)
        yield rows


def _sentences_of(task: ShardTask, variants: int) -> tuple[pa.Table, np.ndarray]:
    """The shard's sentences, and which variants of each it wants, as [sentence, variant]."""
    tables = []
    masks = []
    for part, numbers in task.rows:
        # NumPy would walk through a range one number at a time.
        as_array = np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
        sentence_numbers, slots = np.divmod(as_array, variants)
        distinct, places = np.unique(sentence_numbers, return_inverse=True)
        wanted = np.zeros((len(distinct), variants), np.bool_)
        wanted[places, slots] = True
        masks.append(wanted)
        tables.append(part.sentences(distinct))
    return pa.concat_tables(tables).combine_chunks(), np.concatenate(masks)
