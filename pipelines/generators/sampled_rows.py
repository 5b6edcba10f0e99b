"""Rows whose errors a model samples one by one, where a generator writes whole sentences.

The recipe says how many errors a row gets, of which types, and what may not change. The model says where and what. A
sample is often just another right sentence. So the language's guards refuse the kinds that often are, a few more are
drawn than are needed, the model reads the sentence with them all, and only those that it finds plainly wrong are kept.
"""

from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple, Protocol, cast, runtime_checkable

import numpy as np

from gecforge.pipelines.generators.banned import BannedPairs, take_back
from gecforge.pipelines.generators.mixing import RuleMix
from gecforge.pipelines.generators.rows import applied
from gecforge.pipelines.generators.typos import keeps_length
from gecforge.pipelines.languages.protocol import (
    BUILT_IN_PATTERN,
    FITS_NEIGHBOURS,
    FREE,
    NO_EVIDENCE,
    SYNONYM,
    language,
    scripts_of,
)
from gecforge.pipelines.languages.rule_files import language_rules, recipe_rules
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.changes import Changes, no_changes, refuse_all
from gecforge.pipelines.text.hashing import MISSING, looked_up, mixed, pair, uniform_draws
from gecforge.schemas.recipe import Recipe

_ROUNDS = 4  # Nearly every row has its errors after two.
_ROUNDS_FOR_A_TYPE = 2  # After these, an error that is still lacking may have another type.
_SPARE_CANDIDATES = 2  # in a round. With more, the sentence would be too garbled for the model to judge each.
_SPARE_DRAWS = 8  # in a round, for candidates that a guard refuses
_GAP = 3  # characters between two errors. Closer, one could make the other right, or share its verdict.
# Each kind of choice mixes its own number into a key.
_TYPE, _ROUND = range(2)


class Proposals(NamedTuple):
    """Each writes this in place of `starts:ends` of its sentence, and then what stands from `turns` on goes first."""

    found: np.ndarray  # for which of the rows that were asked for
    starts: np.ndarray
    turns: np.ndarray  # before the end only for an error of order, which writes nothing of its own
    ends: np.ndarray
    written: list[str]


class ErrorProposer(Protocol):
    """A model's view of a batch of right sentences."""

    def propose(self, rows: np.ndarray, types: np.ndarray, keys: np.ndarray, is_open: np.ndarray) -> Proposals:
        """One error of each type for each row, by its key, in the characters that `is_open[row]` allows."""


@runtime_checkable
class ErrorSampler(Protocol):
    """A model that samples errors. No result may depend on the other sentences of a call."""

    types: Sequence[str]
    longest: int  # characters in a sentence that it reads
    threshold: float  # the least wrongness of an error. With 0, none is judged

    def reading(self, sentences: Text) -> ErrorProposer: ...

    def wrongness(self, texts: Text, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """For each span of some of these rows, the probability that the text is wrong there."""


class SampleJudge(Protocol):
    """What the `ErrorMaker` of a language adds, if models sample its errors."""

    def refusing_guards(
        self, sentences: list[str], starts: np.ndarray, ends: np.ndarray, written: list[str]
    ) -> np.ndarray:
        """For one change in each sentence, return the guard that refuses it, or MISSING."""


def draws_by_weight(weights: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """For each row of weights, a column in proportion to them, by the row's key. -1 if they are all 0."""
    totals = weights.cumsum(axis=1, dtype=np.float64)
    passed = (totals <= uniform_draws(keys, 0)[:, None] * totals[:, -1:]).sum(axis=1)
    return np.where(totals[:, -1] > 0, passed, -1)


class Sampling:
    """A sampler under one recipe. It has one rule for each of the language's types, from `first_rule` on."""

    def __init__(self, sampler: ErrorSampler, recipe: Recipe, mix: RuleMix, first_rule: int) -> None:
        self.sampler = sampler
        self.language = language(recipe.lang)
        self.mix = mix
        self.judge = cast(SampleJudge, mix.coded)
        self.scripts = scripts_of(recipe.lang)
        self.type_weights = np.array([recipe.types.get(name, 0) for name in sampler.types])
        self.keeps_length = keeps_length(recipe)
        self.rules = np.array([first_rule + self.language.TYPES.index(name) for name in sampler.types])
        groups = recipe_rules(recipe).synonyms or language_rules(recipe.lang).synonyms
        self.synonyms = BannedPairs(self.language, [both for group in groups for both in permutations(group, 2)])
        self.writings = cache(self.language.writings)

    def types(self, keys: np.ndarray) -> np.ndarray:
        """One for each key, in the recipe's shares."""
        return draws_by_weight(np.tile(self.type_weights, (len(keys), 1)), mixed(keys, _TYPE))

    def are_said(self, phrases: list[str]) -> np.ndarray:
        """Whether each is one word, or words that the corpus has side by side. A model also makes words up."""
        bigrams = self.mix.coded.bigrams
        batch = self.language.analyse(Text.of(phrases))
        batch.tag(np.arange(len(phrases)))
        analysis = batch.analysis
        units = analysis.units
        owners = np.repeat(np.arange(len(phrases)), np.diff(analysis.offsets))
        is_joint = analysis.opens_word[1:] & (owners[1:] == owners[:-1])
        is_unseen = looked_up(bigrams.pairs, pair(units[:-1], units[1:])) == MISSING
        return np.bincount(owners[1:][is_joint & is_unseen], minlength=len(phrases)) == 0


class SampledRows:
    """A sampler at work on one batch, for all of its variants."""

    def __init__(self, sampling: Sampling, sentences: Text, protected: Text) -> None:
        self._sampling = sampling
        self._sampler = sampling.sampler
        self._sentences = sentences
        self._strings = sentences.to_strings()
        self._reading = self._sampler.reading(sentences)
        analysis = sampling.language.analyse(sentences).analysis
        self._analysis = analysis
        self._synonym_sites = sampling.synonyms.sites(analysis)
        self._banned_sites = sampling.mix.banned.sites(analysis) if sampling.mix.banned else {}

        free = analysis.tokens.take(np.flatnonzero(analysis.protection == FREE))
        is_free = np.zeros(len(sentences.chars) + 1, np.bool_)
        is_free[ranges(free.starts, free.ends)] = True
        is_free[ranges(protected.starts, protected.ends)] = False
        lengths = sentences.ends - sentences.starts
        self._columns = np.arange(np.clip(lengths.max(initial=0), 1, self._sampler.longest))
        # As [row, character]. Past the end of a sentence stands the last place, which is not free.
        places = np.where(self._columns < lengths[:, None], sentences.starts[:, None] + self._columns, -1)
        self._is_free = is_free[places]

    def make(self, rows: np.ndarray, keys: np.ndarray, wanted: np.ndarray, changes: Changes) -> None:
        """Give these rows so many errors afresh, or as many as they can take."""
        changes.counts[rows] = 0
        is_lacking = np.zeros(changes.starts.shape, np.bool_)  # [row, error]
        is_lacking[rows] = np.arange(changes.starts.shape[1]) < wanted[:, None]
        all_keys = np.zeros(len(is_lacking), np.int64)
        all_keys[rows] = keys
        for number in range(_ROUNDS):
            if is_lacking.any():
                candidates, slots = self._draw(number, is_lacking, all_keys, changes)
                _accept(candidates, slots, self._are_plain(candidates), is_lacking, changes)

    def _is_open(self, rows: np.ndarray, *made: Changes) -> np.ndarray:
        """[row, character]: whether it is free, and far enough from these changes."""
        is_open = self._is_free[rows]
        places = self._sentences.starts[rows, None] + self._columns
        for changes in made:
            for index in range(changes.counts[rows].max(initial=0)):
                is_near = (changes.starts[rows, index, None] - _GAP <= places) & (
                    places < changes.ends[rows, index, None] + _GAP
                )
                is_open &= ~(is_near & (index < changes.counts[rows, None]))
        return is_open

    def _draw(
        self, number: int, is_lacking: np.ndarray, keys: np.ndarray, changes: Changes
    ) -> tuple[Changes, np.ndarray]:
        """Draw candidates, and say which of its row's lacking errors each would be. `changes` counts refusals."""
        lacking = is_lacking.sum(axis=1)
        needed = lacking + (lacking > 0) * (_SPARE_CANDIDATES if self._sampler.threshold else 0)
        lacking_first = np.argsort(~is_lacking, axis=1, kind="stable")
        candidates = no_changes(len(needed), needed.max(), 0, 0)
        candidates = candidates._replace(refusals=changes.refusals, refused_rules=changes.refused_rules)
        slots = np.zeros(candidates.starts.shape, np.int64)
        is_untried = np.ones_like(self._is_free)  # A model would draw its likeliest site again, however often it fails.
        for attempt in range(needed.max() + _SPARE_DRAWS):
            [rows] = ((candidates.counts < needed) & (attempt < needed + _SPARE_DRAWS) & (needed > 0)).nonzero()
            if not len(rows):
                break
            chosen = lacking_first[rows, candidates.counts[rows] % lacking[rows]]
            slots[rows, candidates.counts[rows]] = chosen
            draw_keys = mixed(mixed(mixed(keys[rows], _ROUND), number), attempt)
            types = self._sampling.types(mixed(keys[rows], -1 - chosen) if number < _ROUNDS_FOR_A_TYPE else draw_keys)
            is_open = self._is_open(rows, changes, candidates) & is_untried[rows]
            proposals = self._reading.propose(rows, types, draw_keys, is_open)
            if len(proposals.found):
                is_untried[rows[proposals.found], proposals.starts] = False
                self._add(rows[proposals.found], self._sampling.rules[types[proposals.found]], proposals, candidates)
        return candidates, slots

    def _letters(self, rows: np.ndarray, proposals: Proposals) -> tuple[Text, np.ndarray]:
        """What each writes, in the script of its sentence; and whether that is the kind of error that was asked for."""
        letters = []
        keeps_type = []
        spans = proposals.starts.tolist(), proposals.turns.tolist(), proposals.ends.tolist()
        for row, start, turn, end, written in zip(rows.tolist(), *spans, proposals.written, strict=True):
            text = self._strings[row]
            old = text[start:end]
            if turn < end:
                new = text[turn:end] + text[start:turn]
                keeps_type.append(new != old)
            else:
                new = (*self._sampling.writings(written), written)[self._analysis.writing[row]]
                differs = new[:1] != old[:1] and new[-1:] != old[-1:] and sorted(new) != sorted(old)
                keeps_type.append(differs and (len(new) == len(old) or not self._sampling.keeps_length))
            letters.append(new)
        return Text.of(letters), np.array(keeps_type, np.bool_)

    def _refusing_guards(self, rows: np.ndarray, proposals: Proposals, letters: Text) -> np.ndarray:
        """For each proposal, the guard that refuses it, or MISSING."""
        sentences = [self._strings[row] for row in rows.tolist()]
        guards = self._sampling.judge.refusing_guards(sentences, proposals.starts, proposals.ends, letters.to_strings())
        guards[proposals.turns < proposals.ends] = MISSING  # Words that have moved are not words that were replaced.
        guards[~self._sampling.are_said(proposals.written)] = NO_EVIDENCE
        return guards

    def _add(self, rows: np.ndarray, rules: np.ndarray, proposals: Proposals, candidates: Changes) -> None:
        """Add the proposals that no guard refuses."""
        letters, keeps_type = self._letters(rows, proposals)
        guards = self._refusing_guards(rows, proposals, letters)
        for guard in np.unique(guards[guards != MISSING]).tolist():
            refuse_all(candidates, rules[keeps_type & (guards == guard)], guard)
        [kept] = (keeps_type & (guards == MISSING)).nonzero()
        rows = rows[kept]
        letters = letters.take(kept)
        at = candidates.counts[rows]
        lengths = letters.ends - letters.starts
        candidates.starts[rows, at] = self._sentences.starts[rows] + proposals.starts[kept]
        candidates.ends[rows, at] = self._sentences.starts[rows] + proposals.ends[kept]
        candidates.rules[rows, at] = rules[kept]
        candidates.lengths[rows, at] = lengths
        cells = np.repeat(rows, lengths), np.repeat(at, lengths), ranges(np.zeros_like(lengths), lengths)
        candidates.letters[cells] = letters.chars[ranges(letters.starts, letters.ends)]
        candidates.counts[rows] += 1

        if self._sampling.scripts:
            origins = np.full(len(candidates.refused_rules), BUILT_IN_PATTERN)  # It writes phrases as those do.
            self._sampling.scripts.settle(self._analysis, rows[self._analysis.writing[rows] > 0], origins, candidates)
            is_left = candidates.counts[rows] > at
            rows = rows[is_left]
            at = at[is_left]
        take_back(self._sentences.chars, self._synonym_sites, rows, candidates)
        is_left = candidates.counts[rows] > at
        candidates.refusals[SYNONYM] += np.count_nonzero(~is_left)
        take_back(self._sentences.chars, self._banned_sites, rows[is_left], candidates)

    def _are_plain(self, candidates: Changes) -> np.ndarray:
        """[row, candidate]: whether there is one, and the model finds the sentence wrong there."""
        exists = np.arange(candidates.starts.shape[1]) < candidates.counts[:, None]
        if not self._sampler.threshold or not exists.any():
            return exists
        texts, edits = applied(self._sentences, candidates)
        rows, indices = exists.nonzero()
        in_text_order = np.lexsort((candidates.starts[rows, indices], rows))  # as the edits are
        wrongness = self._sampler.wrongness(texts, rows, edits.starts, edits.ends)
        are_plain = np.zeros_like(exists)
        are_plain[rows, indices[in_text_order]] = wrongness >= self._sampler.threshold
        refuse_all(candidates, candidates.rules[exists & ~are_plain], FITS_NEIGHBOURS)
        return are_plain


def _accept(
    candidates: Changes, slots: np.ndarray, are_plain: np.ndarray, is_lacking: np.ndarray, changes: Changes
) -> None:
    """For each error that a row lacks, the first of its candidates that is plain."""
    for index, errors in enumerate(slots.T):
        [rows] = (are_plain[:, index] & is_lacking[np.arange(len(errors)), errors]).nonzero()
        for field in ("starts", "ends", "rules", "lengths", "letters"):
            getattr(changes, field)[rows, changes.counts[rows]] = getattr(candidates, field)[rows, index]
        changes.counts[rows] += 1
        is_lacking[rows, errors[rows]] = False
