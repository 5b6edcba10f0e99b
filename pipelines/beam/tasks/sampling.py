"""Look at the candidates of each sized split, and choose its rows. stages/sample.py says how."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.results import Result
from gecforge.pipelines.beam.tasks.counting import Part, injector_of, parts
from gecforge.pipelines.stages import sample
from gecforge.pipelines.stages.sample import Request, Survey
from gecforge.pipelines.stages.strata import Mix
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import SPLITS
from gecforge.storage.parcels import Parcel, spill

_PILOT = "pilot-"  # starts the names of the pilot's tasks, and of the files that they keep


@dataclass(frozen=True)
class SurveyTask:
    """Look at the candidates of one part: in the pilot, or in the survey that follows it."""

    part: Part
    survey: Survey
    progress: float
    pilot: Parcel | None = None  # the candidates that the pilot found, once it is done
    is_pilot_enough: bool = False

    @property
    def name(self) -> str:
        return self.part.name if self.pilot else _PILOT + self.part.name


def sized_splits(recipe: Recipe) -> list[str]:
    """The splits that take only some of their sentences."""
    return [split for split in SPLITS if recipe.rows_of(split)]


def _request(job: Job, split_parts: Sequence[Part]) -> Request:
    split = split_parts[0].split
    candidates = job.recipe.variants * sum(part.members.rows for part in split_parts)
    return Request(job.recipe.rows_of(split) or 0, candidates, Mix.of(job.recipe, split))


def _survey_after(job: Job, split_parts: Sequence[Part], pilots: Result) -> Survey:
    """Work out how far a split's pilot shows that the build must look."""
    tables = [pilots.kept[_PILOT + part.name].read() for part in split_parts]
    return sample.survey_after(tables, _request(job, split_parts), job.recipe.variants)


def plan_surveys(job: Job, pilots: Result | None = None) -> Iterator[SurveyTask]:
    """Give a task for each part of each sized split: its pilot, or after the `pilots` its survey."""
    all_parts = parts(job)
    splits = sized_splits(job.recipe)
    for split_parts in map(all_parts.__getitem__, splits):
        pilot_horizon = _request(job, split_parts).pilot_horizon
        survey = _survey_after(job, split_parts, pilots) if pilots else Survey(min(pilot_horizon, 1.0), is_drawn=True)
        is_pilot_enough = survey.is_drawn and survey.horizon <= pilot_horizon
        for part in split_parts:
            pilot = pilots.kept[_PILOT + part.name] if pilots else None
            yield SurveyTask(part, survey, 1 / len(splits) / len(split_parts), pilot, is_pilot_enough)


def _candidates(job: Job, part: Part, survey: Survey) -> pa.Table:
    priorities = sample.priorities_of(part.hashes(), job.recipe.variants, job.seed)
    if not survey.is_drawn:
        return sample.undrawn_candidates(priorities, survey.horizon)
    needed = part.sentences(sample.sentences_within(priorities, survey.horizon))["sentence"]
    return sample.drawn_candidates(needed, priorities, survey.horizon, injector_of(job), Mix.of(job.recipe, part.split))


def survey_part(job: Job, task: SurveyTask) -> Result:
    """Store the part's candidates that lie within the horizon. Its pilot's travel on with them."""
    kept = {_PILOT + task.part.name: task.pilot} if task.pilot else {}
    if task.pilot and task.is_pilot_enough:
        kept[task.name] = task.pilot
    else:
        [kept[task.name]] = spill([_candidates(job, task.part, task.survey)], job.file(f"surveys/{task.name}"))
    return Result(task.name, kept=kept, progress=task.progress)


def chosen_rows(job: Job, split_parts: Sequence[Part], surveys: Result) -> list[np.ndarray]:
    """For each part of one sized split, the numbers of the candidates to write."""
    split = split_parts[0].split
    request = _request(job, split_parts)
    parcels = [surveys.kept[part.name] for part in split_parts]
    available = sum(parcel.rows for parcel in parcels)
    if available < request.size:
        raise GecforgeError(
            f"the corpus is too small: it gives {available:,} {split} rows, {request.size - available:,} fewer than "
            f"the {request.size:,} asked for. Add text, ask for fewer rows, or raise the recipe's variants"
        )
    return sample.choose(lambda: map(Parcel.read, parcels), request, _survey_after(job, split_parts, surveys))
