"""Look at the candidates of each sized split, and choose its rows. stages/sample.py says how."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.results import Group, Result, required_bytes
from gecforge.pipelines.beam.tasks.counting import Part, injector_of, parts
from gecforge.pipelines.stages import sample
from gecforge.pipelines.stages.sample import Request, Survey
from gecforge.pipelines.stages.strata import Mix
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import SPLITS
from gecforge.storage.parcels import Parcel, spill
from gecforge.storage.places import Place

_PILOT = "pilot"
_SURVEY = "survey"


@dataclass(frozen=True)
class SurveyTask:
    """Look at the candidates of one part. `round` tells the pilot from the survey that follows it."""

    round: str
    part: Part
    survey: Survey
    progress: float
    known: Parcel | None = None  # the pilot's candidates, if they are all that is needed

    @property
    def name(self) -> str:
        return f"{self.round}-{self.part.name}"


def sized_splits(recipe: Recipe) -> list[str]:
    """The splits that take only some of their sentences."""
    return [split for split in SPLITS if recipe.rows_of(split)]


def _request(job: Job, split: str, split_parts: Sequence[Part]) -> Request:
    candidates = job.recipe.variants * sum(part.members.rows for part in split_parts)
    return Request(job.recipe.rows_of(split) or 0, candidates, Mix.of(job.recipe, split))


def plan_pilots(job: Job) -> Iterator[SurveyTask]:
    """A task for each part of each sized split."""
    all_parts = parts(job)
    splits = sized_splits(job.recipe)
    for split in splits:
        pilot = Survey(min(_request(job, split, all_parts[split]).pilot_horizon, 1.0), is_drawn=True)
        for part in all_parts[split]:
            yield SurveyTask(_PILOT, part, pilot, 1 / len(splits) / len(all_parts[split]))


def _plan_file(job: Job, split: str) -> Place:
    """Holds the survey that a split's pilot called for, until its rows are chosen."""
    return job.file(f"surveys/{split}.json")


def plan_surveys(job: Job, gathered: Group) -> Iterator[SurveyTask]:
    """A task for each part again, which looks as far as the pilot shows to be needed."""
    pilots = gathered.merged()
    all_parts = parts(job)
    splits = sized_splits(job.recipe)
    for split in splits:
        request = _request(job, split, all_parts[split])
        tables = [pilots.kept[part.name].read() for part in all_parts[split]]
        survey = sample.survey_after(tables, request, job.recipe.variants)
        _plan_file(job, split).write(json.dumps(survey._asdict()).encode())
        is_pilot_enough = survey.is_drawn and survey.horizon <= request.pilot_horizon
        for part in all_parts[split]:
            known = pilots.kept[part.name] if is_pilot_enough else None
            yield SurveyTask(_SURVEY, part, survey, 1 / len(splits) / len(all_parts[split]), known)


def survey_part(job: Job, task: SurveyTask) -> Result:
    """Store the part's candidates that lie within the horizon."""
    part = task.part
    if task.known:
        return Result(task.name, kept={part.name: task.known}, progress=task.progress)
    priorities = sample.priorities_of(part.hashes(), job.recipe.variants, job.seed)
    if task.survey.is_drawn:
        needed = sample.sentences_within(priorities, task.survey.horizon)
        candidates = sample.drawn_candidates(
            part.sentences(needed)["sentence"],
            priorities,
            task.survey.horizon,
            injector_of(job),
            Mix.of(job.recipe, part.split),
        )
    else:
        candidates = sample.undrawn_candidates(priorities, task.survey.horizon)
    [parcel] = spill([candidates], job.file(f"surveys/{task.name}"))
    return Result(task.name, kept={part.name: parcel}, progress=task.progress)


def chosen_rows(job: Job, split_parts: Sequence[Part], surveys: Result) -> list[np.ndarray]:
    """For each part of one sized split, the numbers of the candidates to write."""
    split = split_parts[0].split
    request = _request(job, split, split_parts)
    parcels = [surveys.kept[part.name] for part in split_parts]
    available = sum(parcel.rows for parcel in parcels)
    if available < request.size:
        raise GecforgeError(
            f"the corpus is too small: it gives {available:,} {split} rows, {request.size - available:,} fewer than "
            f"the {request.size:,} asked for. Add text, ask for fewer rows, or raise the recipe's variants"
        )
    survey = Survey(**json.loads(required_bytes(_plan_file(job, split))))
    return sample.choose(lambda: map(Parcel.read, parcels), request, survey)
