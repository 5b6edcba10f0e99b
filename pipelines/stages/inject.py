"""Put errors into a shard's sentences."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.spill import Piece
from gecforge.pipelines.dataset.shards import write_rows
from gecforge.pipelines.generators.injector import Variant
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.stages.build_dictionary import injector_of
from gecforge.pipelines.stages.sample import ShardPlan
from gecforge.pipelines.text.batch import Text, arrow, numbers
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.rows import ORIGIN

# Makes a variant's rows in place of the rules, from those that are wanted and the batch of sentences.
Remake = Callable[[Variant, np.ndarray, pa.Table], pa.Table]


def _planned_sentences(job: Job, plan: ShardPlan) -> tuple[pa.Table, np.ndarray]:
    """A shard's sentences, and which variants of each it wants."""
    tables, masks = [], []
    for parcel, rows in plan.pieces:
        sentences, slots = np.divmod(np.asarray(rows), job.recipe.variants)
        distinct, places = np.unique(sentences, return_inverse=True)
        masks.append(np.zeros((len(distinct), job.recipe.variants), np.bool_))
        masks[-1][places, slots] = True
        tables.append(parcel.read().take(arrow(distinct)))
    return pa.concat_tables(tables).combine_chunks(), np.concatenate(masks)


def _injected(job: Job, plan: ShardPlan, tally: Tally, remake: Remake | None) -> Iterator[pa.Table]:
    injector, guards = injector_of(job), language(job.recipe.lang).GUARDS
    table, wanted = _planned_sentences(job, plan)
    for start in range(0, table.num_rows, injector.batch):
        batch, kept, tables = table.slice(start, injector.batch), wanted[start : start + injector.batch], []
        sentences, origin = Text.from_arrow(batch["sentence"]), {name: batch[name] for name in ORIGIN}
        for slot, variant in enumerate(injector.variants(sentences, job.recipe.clean_of(plan.split))):
            tally.drop("repeated-variant", variant.texts.take(np.flatnonzero(kept[:, slot] & variant.is_repeat)))
            kept[:, slot] &= ~variant.is_repeat
            tables.append(
                remake(variant, kept[:, slot], batch) if remake else injector.table(variant, batch["sentence"], origin)
            )
            is_unchanged = np.diff(numbers(tables[-1]["edits"].chunk(0).offsets)) == 0
            tally.add("refused", "no-site", count=(kept[:, slot] & is_unchanged & ~variant.is_clean).sum())
            for guard, count in zip(guards, variant.refusals, strict=True):
                tally.add("refused", guard, count=0 if remake else count)
        places, slots = kept.nonzero()
        is_all = len(tables) == 1 and kept.all()
        yield tables[0] if is_all else pa.concat_tables(tables).take(arrow(slots * batch.num_rows + places))


def write_shard(job: Job, plan: ShardPlan, remake: Remake | None = None) -> Piece:
    tally = Tally()
    write_rows(
        job.draft.folder,
        plan.split,
        plan.path,
        injector_of(job).layout.schema,
        _injected(job, plan, tally, remake),
        tally,
    )
    return Piece(plan.name, {}, tally)
