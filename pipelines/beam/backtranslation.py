"""The stage that has a model make the errors, through Beam's RunInference."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.ml.inference.base import ModelHandler, RunInference

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.local_pool import local_run
from gecforge.pipelines.beam.spill import Piece, run_once
from gecforge.pipelines.generators.injector import Variant
from gecforge.pipelines.generators.rows import aligned_table
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.stages.inject import write_shard
from gecforge.pipelines.stages.sample import ShardPlan
from gecforge.pipelines.text.alignment import corrected, edits_between
from gecforge.pipelines.text.hashing import mixed
from gecforge.schemas.rows import ORIGIN

RULE, _TRIES = "back-translation", 3
Model = Callable[[Sequence[str], np.ndarray], list[str]]


def _table(job: Job, model: Model, variant: Variant, wanted: np.ndarray, batch: pa.Table) -> pa.Table:
    """The rows of one variant. A sentence that the model leaves alone is tried again, with another key."""
    spoken, targets = language(job.recipe.lang), batch["sentence"].to_pylist()
    texts, waiting = list(targets), np.flatnonzero(wanted & ~variant.is_clean)
    for attempt in range(_TRIES):
        made = model([targets[row] for row in waiting], mixed(variant.priorities[waiting], attempt))
        for row, text in zip(waiting.tolist(), made, strict=True):
            texts[row] = text if text.strip() else targets[row]
        waiting = np.array([row for row in waiting if texts[row] == targets[row]], np.int64)
    edits = [[edit._replace(rule=RULE) for edit in own] for own in edits_between(spoken, texts, targets)]
    # The model may have changed only a space, which is no edit.
    for row, own in enumerate(edits):
        if corrected(texts[row], own) != targets[row]:
            texts[row], edits[row] = targets[row], []
    return aligned_table(spoken, variant.ids, texts, batch["sentence"], edits, {name: batch[name] for name in ORIGIN})


class _Handler(ModelHandler):
    """Each example is a whole shard, so that rows never pass through the runner one by one."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def load_model(self) -> Model:
        assert self._job.error_model
        return self._job.error_model.load()

    def batch_elements_kwargs(self) -> dict[str, int]:
        return {"min_batch_size": 1, "max_batch_size": 1}

    def get_num_bytes(self, batch: Sequence[ShardPlan]) -> int:
        return 0

    def run_inference(self, batch: Sequence[ShardPlan], model: Model, inference_args: Any = None) -> Iterable[Piece]:
        return list(self._written(batch, model))

    def _written(self, plans: Sequence[ShardPlan], model: Model) -> Iterator[Piece]:
        job = self._job
        for plan in plans:
            yield run_once(job.file(f"done/Inject/{plan.name}"), write_shard, job, plan, partial(_table, job, model))
            if progress := local_run(job.token).progress:
                progress("Inject", plan.share)


def inference(job: Job) -> beam.PTransform:
    return RunInference(_Handler(job))
