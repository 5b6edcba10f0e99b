"""Choose the rows of a sized build, so that they meet the recipe's mix, and deal rows out to shards.

Rows with the same numbers of each type of error form a stratum. Each stratum is drawn from at its own rate,
which puts all rows in one order. A build takes the first rows of that order, so a smaller one is part of a larger one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.spill import Piece
from gecforge.pipelines.dataset.shards import shard_path
from gecforge.pipelines.languages.protocol import Counts, language
from gecforge.pipelines.stages.build_dictionary import injector_of, summed
from gecforge.pipelines.text.batch import Text, arrow, numbers
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import SPLITS
from gecforge.storage.parcels import Parcel, spill

_BITS = 4  # a stratum is a clean flag, then this many bits for each type's count
_POSSIBLE = "possible "
_FITTING_ROUNDS = 60
_FIRST_STEP, _GROWTH = 100.0, 1.05
_LAST = 1e-15  # the rate of a stratum that the recipe does not ask for


class ShardPlan(NamedTuple):
    """Row `r` of a parcel is variant `r % variants` of its sentence `r // variants`."""

    split: str
    path: str
    pieces: list[tuple[Parcel, np.ndarray | range]]
    share: float  # of all the rows to write

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def _possible_rows(job: Job, split: str, parcel: Parcel) -> pa.Table:
    injector, sentences = injector_of(job), Text.from_arrow(parcel.read()["sentence"])
    found = [np.empty((3, 0), np.int64)]
    for start in range(0, sentences.size, injector.batch):
        batch = np.arange(start, min(start + injector.batch, sentences.size))
        # Clean rows are chosen by the errors they would have had, or a rare site would give a wrong row away.
        variants = injector.variants(sentences.take(batch), job.recipe.clean_of(split), spare_clean=False)
        for slot, variant in enumerate(variants):
            marks = np.int64(2) << _BITS * injector.layout.types[variant.edits.rules]
            strata = np.diff(np.append(0, marks.cumsum())[variant.edits.offsets]) | variant.is_clean
            found.append(
                np.stack([batch * job.recipe.variants + slot, strata, variant.priorities])[:, ~variant.is_repeat]
            )
    return pa.Table.from_arrays(list(map(arrow, np.hstack(found))), ["row", "stratum", "priority"])


def survey(job: Job, partition: Piece) -> Piece:
    """Add, for each sized split, the number, stratum and priority of every row that it could have."""
    sized = [split for split in SPLITS if job.recipe.rows_of(split)]
    tables = (_possible_rows(job, split, partition.parcels[split]) for split in sized)
    parcels = spill(tables, job.file(f"surveys/{partition.name}")) if sized else []
    return partition._replace(
        parcels={**partition.parcels, **{_POSSIBLE + split: own for split, own in zip(sized, parcels, strict=True)}}
    )


def _rates(recipe: Recipe, clean: float, strata: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Tilt the strata's own proportions until they give the recipe's types, errors per sentence and clean share."""
    names, shares = language(recipe.lang).TYPES, recipe.type_shares()
    errors = strata[:, None] >> 1 + _BITS * np.arange(len(names)) & (1 << _BITS) - 1
    totals, wanted = errors.sum(axis=1), np.array([shares.get(name, 0) for name in names])
    groups = 2 * totals + (strata & 1)
    group_shares = np.outer([0, *recipe.errors_per_sentence], [1 - clean, clean]).ravel()
    group_shares = group_shares / group_shares.sum() + _LAST
    rates = sizes
    for _ in range(_FITTING_ROUNDS):
        reached = (rates[:, None] * errors).sum(axis=0) + _LAST
        tilts = np.clip(wanted * reached.sum() / reached, 0.5, 2) ** (errors / max(totals.max(), 1))
        rates = rates * tilts.prod(axis=1)
        rates = np.maximum(rates * group_shares[groups] / np.bincount(groups, rates)[groups], _LAST)
    return rates / rates.sum()


def _quotas(recipe: Recipe, clean: float, strata: np.ndarray, sizes: np.ndarray, wanted: int) -> np.ndarray:
    """How many rows each stratum gives. The rates are fitted anew at every step, to the rows that are left."""
    taken, step = [np.zeros(len(strata))], _FIRST_STEP
    while np.floor(taken[-1] + 0.5).sum() < wanted:
        left, more = sizes - taken[-1], np.zeros(len(strata))
        more[left > 0] = step * _rates(recipe, clean, strata[left > 0], left[left > 0])
        taken.append(np.minimum(taken[-1] + more, sizes))
        step *= _GROWTH
    steps = np.arange(len(taken))
    times = [np.interp(np.arange(int(own[-1] + 0.5)) + 0.5, own, steps) for own in np.transpose(taken)]
    owners = np.repeat(np.arange(len(strata)), list(map(len, times)))
    return np.bincount(owners[np.argsort(np.concatenate(times), kind="stable")[:wanted]], minlength=len(strata))


def _chosen(recipe: Recipe, split: str, wanted: int, surveyed: Sequence[Parcel]) -> list[np.ndarray]:
    available = sum(parcel.rows for parcel in surveyed)
    if available < wanted:
        raise GecforgeError(
            f"the corpus is too small: it gives {available:,} {split} rows, {wanted - available:,} fewer than the "
            f"{wanted:,} asked for. Add text, ask for fewer rows, or raise the recipe's variants"
        )
    sizes = summed(Counts(*np.unique(numbers(parcel.read()["stratum"]), return_counts=True)) for parcel in surveyed)
    quotas, held = _quotas(recipe, recipe.clean_of(split), *sizes, wanted), [np.empty((4, 0), np.int64)]
    # Only the best so far are held, so memory follows the size asked for and not the corpus.
    for at, parcel in enumerate(surveyed):
        held.append(np.stack([np.full(parcel.rows, at), *map(numbers, parcel.read().columns)]))
        if at == len(surveyed) - 1 or sum(part.shape[1] for part in held) > 2 * wanted:
            found = np.hstack(held)
            found = found[:, np.lexsort((found[3], found[2]))]
            ranks = np.arange(found.shape[1]) - np.searchsorted(found[2], found[2])
            held = [found[:, ranks < quotas[np.searchsorted(sizes.keys, found[2])]]]
    parcels, rows = held[0][:2, np.lexsort(held[0][1::-1])]
    return np.split(rows, np.searchsorted(parcels, np.arange(1, len(surveyed))))


def _dealt(
    pieces: list[tuple[Parcel, np.ndarray | range]], shards: int, unit: int
) -> Iterator[list[tuple[Parcel, np.ndarray | range]]]:
    """Cut the rows into equal runs, each of a whole number of units."""
    ends = np.cumsum([len(rows) for _, rows in pieces]).tolist()
    for shard in range(shards):
        start, end = (ends[-1] // unit * number // shards * unit for number in (shard, shard + 1))
        touched = range(bisect_right(ends, start), bisect_left(ends, end) + 1)
        own = ((*pieces[at], ends[at] - len(pieces[at][1])) for at in touched)
        yield [(parcel, rows[max(start - first, 0) : end - first]) for parcel, rows, first in own if len(rows)]


def _usual_shards(rows: int) -> int:
    """A shard is one task. Small ones share the work out evenly, until there are enough for that."""
    return max(min(ceil(rows / 20_000), 32), ceil(rows / 100_000))


def plan_shards(job: Job, surveys: Sequence[Piece]) -> list[ShardPlan]:
    recipe, plans = job.recipe, []
    for split in SPLITS:
        parcels, wanted = [survey.parcels[split] for survey in surveys], recipe.rows_of(split)
        rows: Sequence[np.ndarray | range] = [range(parcel.rows * recipe.variants) for parcel in parcels]
        if wanted:
            rows = _chosen(recipe, split, wanted, [survey.parcels[_POSSIBLE + split] for survey in surveys])
        # A sentence's later variants may prove repeats. Kept with its first, they cannot leave a shard empty.
        total, unit = sum(map(len, rows)), 1 if wanted else recipe.variants
        shards = min(job.shards if job.shards and split == "train" else _usual_shards(total), total // unit)
        for number, pieces in enumerate(_dealt(list(zip(parcels, rows, strict=True)), shards, unit)):
            plans.append(ShardPlan(split, shard_path(split, number, shards), pieces, total / shards))
    whole = sum(plan.share for plan in plans)
    return [plan._replace(share=plan.share / whole) for plan in plans]
