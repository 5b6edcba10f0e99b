"""Choose the rows of a sized build, so that they meet the recipe's mix and few errors are drawn in vain.

Every row that a split could have is a candidate, with a random priority from 0 to 1. The candidates are put in one
order that does not depend on the size, and a build takes the first of that order. So a smaller build is part of a
larger one. Errors are first drawn for a pilot, the 20,000 candidates of lowest priority, which shows one of two things:

- Rows come out in the recipe's mix by themselves. Then the pilot is followed by the other candidates in the order of
  their priorities, and no error is drawn for a row that is not written.
- Some type of error is rarer than the recipe asks. Then the build looks ahead, at as many candidates for each row as
  that type needs, and takes them by the quotas of `strata.py`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.languages.protocol import Counts
from gecforge.pipelines.stages.build_dictionary import summed
from gecforge.pipelines.stages.strata import Mix, counted_types, quotas, step_ends, strata_of
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.pipelines.text.hashing import mixed, seed_as_int64, uniform_draws

_PILOT_ROWS = 20_000  # enough to know a share of 1% to within a fifth of itself
_PRIORITY_SALT = 1 << 20  # apart from the salts of the errors, so that a row's priority says nothing of them
_SAFETY = 2.0  # Look this much further than the rarest type needs, since it comes in rows that hold other types too.
_MOST_STEPS = 512  # Steps grow by 5%, so this many are more rows than any corpus has.


class Request(NamedTuple):
    """What one split is asked for."""

    size: int
    candidates: int  # its sentences times the recipe's variants
    mix: Mix

    @property
    def pilot_horizon(self) -> float:
        """The pilot is the candidates whose priority is below this."""
        return _PILOT_ROWS / max(self.candidates, 1)


class Survey(NamedTuple):
    """Which candidates to look at: those with a priority below `horizon`. Their errors are drawn if `is_drawn`."""

    horizon: float
    is_drawn: bool
    lookahead: float = 1.0  # candidates looked at for each row taken


def priorities_of(hashes: np.ndarray, variants: int, seed: int) -> np.ndarray:
    """Return the priorities of these sentences, as [sentence, variant]. Candidates are numbered row by row."""
    keys = mixed(hashes, seed_as_int64(seed))
    return np.stack([uniform_draws(keys, _PRIORITY_SALT + slot) for slot in range(variants)], axis=1)


def sentences_within(priorities: np.ndarray, horizon: float) -> np.ndarray:
    """The numbers of the sentences that have a candidate within the horizon."""
    return np.flatnonzero((priorities < horizon).any(axis=1))


def undrawn_candidates(priorities: np.ndarray, horizon: float) -> pa.Table:
    """The number, stratum and priority of each candidate within the horizon. All are put in one stratum."""
    chosen = np.flatnonzero(priorities < horizon)
    return _candidate_table(chosen, np.zeros(len(chosen), np.int64), priorities.ravel()[chosen])


def drawn_candidates(
    sentences: pa.ChunkedArray, priorities: np.ndarray, horizon: float, injector: Injector, mix: Mix
) -> pa.Table:
    """The number, stratum and priority of each candidate within the horizon that repeats no earlier variant.

    `sentences` are those of `sentences_within`. The rules stand in for generators, which may be slow.
    """
    is_candidate = priorities < horizon
    strata = np.zeros(is_candidate.shape, np.int64)
    recipe = injector.recipe
    type_of_rule = counted_types(recipe)[injector.layout.types]
    # Noise repeats itself far oftener than the rules that stand in for it: a sentence loses its accents in one way.
    checks_noise = recipe.noise and recipe.variants > 1 and not any(recipe.generators.values())
    needed = sentences_within(priorities, horizon)
    for start in range(0, len(needed), injector.batch):
        batch = needed[start : start + injector.batch]
        texts = Text.from_arrow(sentences.slice(start, injector.batch))
        # Clean rows are chosen by the errors they would have had. Or else only wrong rows would have the rare sites,
        # and a model could tell them by that.
        variants = injector.variants(texts, mix.clean, for_survey=True)
        is_repeat = np.empty((len(batch), recipe.variants), np.bool_)
        for slot, variant in enumerate(variants):
            types = type_of_rule[variant.edits.rules]
            strata[batch, slot] = strata_of(types, variant.edits.offsets, variant.is_clean)
            is_repeat[:, slot] = variant.is_repeat
        if checks_noise:
            is_repeat = np.stack([variant.is_repeat for variant in injector.variants(texts, mix.clean)], axis=1)
        is_candidate[batch] &= ~is_repeat
    chosen = np.flatnonzero(is_candidate)
    return _candidate_table(chosen, strata.ravel()[chosen], priorities.ravel()[chosen])


def _candidate_table(candidates: np.ndarray, strata: np.ndarray, priorities: np.ndarray) -> pa.Table:
    return pa.Table.from_arrays(
        [arrow(candidates), arrow(strata), arrow(priorities)], ["candidate", "stratum", "priority"]
    )


def survey_after(pilot: Sequence[pa.Table], request: Request, variants: int) -> Survey:
    """How far the build must look, given the pilot's candidates."""
    strata = np.concatenate([np.empty(0, np.int64), *(to_numpy(table["stratum"]) for table in pilot)])
    if request.pilot_horizon >= 1 or not len(strata):
        return Survey(1.0, is_drawn=True, lookahead=np.inf)
    # With several variants, only drawing them shows which are repeats.
    if variants == 1 and request.mix.is_met_by(strata):
        if request.size <= len(strata):
            return Survey(request.pilot_horizon, is_drawn=True, lookahead=np.inf)
        # The number of candidates below a priority is binomial, and 8 standard deviations are never reached.
        return Survey((request.size + 8 * request.size**0.5) / request.candidates, is_drawn=False, lookahead=np.inf)
    lookahead = _SAFETY * request.mix.scarcity_in(strata) * max(_PILOT_ROWS / len(strata), 1)
    return Survey(_horizons(request, lookahead)[-1], is_drawn=True, lookahead=lookahead)


def _horizons(request: Request, lookahead: float) -> np.ndarray:
    """For each step of the quotas, the priority below which it may take candidates."""
    return np.clip(lookahead * step_ends(request.size) / request.candidates, min(request.pilot_horizon, 1), 1)


def choose(surveyed: Callable[[], Iterable[pa.Table]], request: Request, survey: Survey) -> list[np.ndarray]:
    """For each table of candidates, the sorted numbers of those to write. They are too few only if all are taken.

    `surveyed` gives the tables, and is called twice, so that memory follows the size asked for and not the corpus.
    """
    if not survey.is_drawn:
        return _lowest_priorities(surveyed(), np.zeros(1, np.int64), np.array([request.size]), request.size)
    strata, supply = _supply(surveyed(), _horizons(request, survey.lookahead))
    return _lowest_priorities(surveyed(), strata, quotas(request.mix, strata, supply, request.size), request.size)


def _supply(surveyed: Iterable[pa.Table], horizons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strata, and how many candidates of each are within each step's horizon, as [step, stratum]."""

    def counted(table: pa.Table) -> Counts:
        first_steps = np.searchsorted(horizons, to_numpy(table["priority"]), side="right")
        stratum_and_step = to_numpy(table["stratum"]) * _MOST_STEPS + first_steps  # as one key
        return Counts(*np.unique(stratum_and_step, return_counts=True))

    keys, counts = summed(map(counted, surveyed))
    stratum_of_key, step_of_key = np.divmod(keys, _MOST_STEPS)
    strata, columns = np.unique(stratum_of_key, return_inverse=True)
    arrivals = np.zeros((len(horizons), len(strata)))
    arrivals[step_of_key, columns] = counts
    return strata, arrivals.cumsum(axis=0)


def _lowest_priorities(
    surveyed: Iterable[pa.Table], strata: np.ndarray, allowed: np.ndarray, size: int
) -> list[np.ndarray]:
    """For each table, the numbers of its candidates that are within the quotas. At most twice `size` are held."""
    held: list[pa.Table] = []
    tables = 0
    for table in surveyed:
        held.append(table.append_column("table", arrow(np.full(table.num_rows, tables))))
        tables += 1
        if sum(part.num_rows for part in held) > 2 * size:
            held = [_within_quotas(pa.concat_tables(held), strata, allowed)]
    best = _within_quotas(pa.concat_tables(held), strata, allowed)
    return np.split(to_numpy(best["candidate"]), np.searchsorted(to_numpy(best["table"]), np.arange(1, tables)))


def _within_quotas(candidates: pa.Table, strata: np.ndarray, allowed: np.ndarray) -> pa.Table:
    """Keep each stratum's `allowed` number of candidates with the lowest priorities. They stay in their order."""
    stratum_of_row = to_numpy(candidates["stratum"])
    order = np.lexsort((to_numpy(candidates["priority"]), stratum_of_row))
    sorted_strata = stratum_of_row[order]
    ranks = np.arange(len(order)) - np.searchsorted(sorted_strata, sorted_strata)
    is_within = ranks < allowed[np.searchsorted(strata, sorted_strata)]
    return candidates.take(arrow(np.sort(order[is_within])))
