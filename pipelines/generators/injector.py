"""Decide which sentences get errors, how many, and from what: a rule of which type, noise or a generator.

Every choice follows from the seed, the sentence and the variant, so no batch or worker can change a row.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.catalogue import noise_rules, types_of
from gecforge.pipelines.generators.functions import Generator, with_shares
from gecforge.pipelines.generators.generated_rows import Answer, GeneratedRows
from gecforge.pipelines.generators.mixing import BatchRules, RuleMix
from gecforge.pipelines.generators.models import ModelGenerator
from gecforge.pipelines.generators.noise.mixing import BatchNoise, NoiseMix
from gecforge.pipelines.generators.outcomes import ANSWERS, FIT, check_generators
from gecforge.pipelines.generators.rows import Layout, as_edits
from gecforge.pipelines.generators.sampled_rows import SampledRows, Sampling
from gecforge.pipelines.languages.protocol import Counts, Dictionary, language
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes, no_changes
from gecforge.pipelines.text.drawing import draws_below
from gecforge.pipelines.text.edits import Edits, inverted
from gecforge.pipelines.text.hashing import mixed, seed_as_int64, uniform_draws
from gecforge.schemas.recipe import Recipe

BATCH = 8192  # sentences: enough to repay the calls, and few enough for the CPU's cache
_SMALLEST_BATCH = 256
_MOST_ERRORS = 40  # in a sentence, however long
_REDRAWS = 8  # of a variant that repeats an earlier one
# Each kind of choice mixes its own number into a row's key, so that the choices are independent.
_CLEAN, _SLOT, _COUNT, _REDRAW, _OWN_RULES, _GENERATOR, _ROUNDING = range(7)


class Variant(NamedTuple):
    """One variant of each sentence of a batch."""

    ids: np.ndarray
    is_clean: np.ndarray  # by the draw; another row may still have found no site
    is_repeat: np.ndarray  # the same text as an earlier variant
    texts: Text
    edits: Edits
    refusals: np.ndarray  # by guard
    refused_rules: np.ndarray  # by rule
    answers: Mapping[int, Answer]  # by row, of the generators that write whole sentences


class _Work(NamedTuple):
    """One variant of a batch, while it is being drawn."""

    sentences: Text
    keys: np.ndarray  # each row's, from which all its choices follow
    scales: np.ndarray  # how many times the usual number of errors each row gets, for its length
    rules: BatchRules
    noise: BatchNoise | None
    generated: GeneratedRows | None
    sampled: Mapping[int, SampledRows]  # by the number of their generator
    changes: Changes

    def applied(self) -> tuple[Text, Edits]:
        """The sentences as the rules and the noise have left them, and the edits that lead back."""
        edits = as_edits(self.sentences, self.changes)
        return inverted(self.sentences, self.noise.added_to(edits) if self.noise else edits)


def word_list_dictionary(recipe: Recipe) -> Dictionary:
    """What a language knows without a corpus."""
    return language(recipe.lang).dictionary(Counts(*np.empty((2, 0), np.int64)), recipe.dictionary.floor)


class Injector:
    """Puts errors into batches of sentences, by a recipe's rules and the generators to which it gives a share."""

    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        dictionary: Dictionary | None = None,
        generators: Mapping[str, Generator] | None = None,
    ) -> None:
        self.recipe = with_shares(recipe, generators) if generators else recipe
        self.batch = max(BATCH // recipe.variants, _SMALLEST_BATCH)
        self._language = language(recipe.lang)
        self._seed = seed_as_int64(seed)
        self._count_bounds = np.cumsum(recipe.errors_per_sentence)[:-1] / sum(recipe.errors_per_sentence)
        self._mix = RuleMix(recipe, dictionary or word_list_dictionary(recipe))
        shares = {name: share for name, share in self.recipe.generators.items() if share}
        self._generators = {name: generators[name] for name in shares} if generators else {}
        self._generator_bounds = np.cumsum(list(shares.values()))
        generated = [(error_type, name) for name in self._generators for error_type in self._language.TYPES]
        self._noise = NoiseMix(recipe, len(self._mix.names) + len(generated)) if noise_rules(recipe) else None
        others = generated + (self._noise.names if self._noise else [])
        self.layout = Layout(self._language, self._mix.names + others, types_of(recipe))
        self._labels = self._mix.labels + [name for _, name in others]
        self._answers_so_far: Counter[tuple[str, ...]] = Counter()

    def _add_error(self, rules: BatchRules, slot: int, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Give rows that have `slot` errors one more: by the recipe's own rules, or else by each type in turn."""
        attempts = self._mix.attempts[slot % len(self._mix.attempts)]  # A long sentence has the sites of several.
        if self._mix.own_matcher:
            rules.add_own(rows, mixed(keys, _OWN_RULES), changes)
        # All the draws at once, [attempt, row], since a small batch spends its time in calls.
        is_tried = draws_below(keys, attempts.probabilities).T
        is_waiting = changes.counts[rows] == slot
        for attempt, name in enumerate(attempts.types):
            [chosen] = (is_tried[attempt] & is_waiting).nonzero()
            if len(chosen):
                rules.add(name, rows[chosen], mixed(keys[chosen], -1 - attempt), changes)
                is_waiting[chosen] = changes.counts[rows[chosen]] == slot

    def _wanted(self, keys: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """How many errors each row should get."""
        usual = 1 + np.searchsorted(self._count_bounds, uniform_draws(keys, _COUNT), side="right")
        return np.minimum((usual * scales + uniform_draws(keys, _ROUNDING)).astype(np.int64), _MOST_ERRORS)

    def _add_errors(self, work: _Work, rows: np.ndarray, keys: np.ndarray) -> None:
        changes = work.changes
        changes.counts[rows] = 0
        if work.noise:
            gets_errors = work.noise.draw(rows, keys)
            rows = rows[gets_errors]
            keys = keys[gets_errors]
        wanted = self._wanted(keys, work.scales[rows])
        for slot in range(_MOST_ERRORS):
            wants_more = (wanted > slot) & (changes.counts[rows] == slot)
            rows = rows[wants_more]
            keys = mixed(keys[wants_more], _SLOT)
            wanted = wanted[wants_more]
            if not len(rows):
                break
            self._add_error(work.rules, slot, rows, keys, changes)

    def _draw(self, work: _Work, rows: np.ndarray, attempt: int) -> tuple[Text, Edits]:
        """Make these rows afresh, each by the generator that its key chooses, or else by the rules."""
        keys = mixed(mixed(work.keys[rows], _REDRAW), attempt)
        if not work.generated:
            self._add_errors(work, rows, keys)
            return work.applied()
        makers = np.searchsorted(self._generator_bounds, uniform_draws(work.keys[rows], _GENERATOR), side="right")
        for number in range(len(self._generators)):
            its_rows = rows[makers == number]
            its_keys = keys[makers == number]
            if number in work.sampled:
                wanted = self._wanted(its_keys, work.scales[its_rows])
                work.sampled[number].make(its_rows, its_keys, wanted, work.changes)
            else:
                work.generated.make(number, its_rows, its_keys, work.changes)
        by_rules = makers == len(self._generators)
        self._add_errors(work, rows[by_rules], keys[by_rules])
        return work.generated.merged_into(work.applied())

    def _draw_distinct(
        self, work: _Work, rows: np.ndarray, is_clean: np.ndarray, earlier: list[np.ndarray]
    ) -> tuple[Text, Edits, np.ndarray]:
        """Redraw rows that repeat an earlier variant, and say which still do. Adds the texts' hashes to `earlier`."""
        if self.recipe.variants == 1:
            return *self._draw(work, rows, 0), np.zeros(len(is_clean), np.bool_)
        clean_hashes = work.sentences.hashes()
        for attempt in range(_REDRAWS):
            texts, edits = self._draw(work, rows, attempt)
            hashes = np.where(is_clean, clean_hashes, texts.hashes())
            is_repeat = (np.array(earlier, np.int64).reshape(len(earlier), len(hashes)) == hashes).any(axis=0)
            rows = np.flatnonzero(is_repeat & ~is_clean)
            if not len(rows):
                break
        earlier.append(hashes)
        return texts, edits, is_repeat

    def _generated_rows(self, rules: BatchRules, sentences: Text) -> GeneratedRows:
        return GeneratedRows(self._language, self._generators, len(self._mix.names), sentences, rules.protected_spans())

    @cached_property
    def _samplings(self) -> dict[int, Sampling]:
        """The generators that are models and sample their errors, by index. Asking loads them."""
        samplings = {}
        for number, generator in enumerate(self._generators.values()):
            if isinstance(generator, ModelGenerator) and generator.sampler:
                first_rule = len(self._mix.names) + number * len(self._language.TYPES)
                samplings[number] = Sampling(generator.sampler, self.recipe, self._mix, first_rule)
        return samplings

    def _clean_slots(self, hashes: np.ndarray, clean: float, group: int) -> np.ndarray:
        """For each sentence, which of its variants is left clean, or -1."""
        size = self.recipe.variants
        keys = mixed(mixed(hashes, self._seed), group)
        return np.where(uniform_draws(keys, _CLEAN) < clean * size, np.floor(uniform_draws(keys, _SLOT) * size), -1)

    def variants(self, sentences: Text, clean: float, group: int = 0, *, for_survey: bool = False) -> Iterator[Variant]:
        """The recipe's number of variants, from number `group` times that. At most one of them is drawn clean.

        `for_survey` gives what a sized build chooses its rows by. The clean ones show the errors that they would have
        had, the rules stand in for generators and noise, and a long sentence gets only its first errors.
        """
        if not for_survey:
            with_shares(self.recipe, self._generators)
        size = self.recipe.variants
        rules = BatchRules(self._mix, self.recipe.lang, sentences)
        samplings = {} if for_survey else self._samplings
        sampled = {number: SampledRows(each, sentences, rules.protected_spans()) for number, each in samplings.items()}
        scales = np.ones(sentences.size)
        if self.recipe.usual_length and not for_survey:
            scales = np.maximum(np.diff(rules.analysis.offsets) / self.recipe.usual_length, 1)
        room = min(ceil(len(self._mix.attempts) * scales.max(initial=1)), _MOST_ERRORS)
        hashes = sentences.hashes()
        clean_slots = self._clean_slots(hashes, clean, group)
        earlier: list[np.ndarray] = []
        for slot in range(size):
            ids = mixed(hashes, group * size + slot)
            is_clean = clean_slots == slot
            changes = no_changes(sentences.size, room, len(self._language.GUARDS), len(self._labels))
            generated = self._generated_rows(rules, sentences) if self._generators and not for_survey else None
            noise = None
            if self._noise and not for_survey:
                noise = BatchNoise(self._noise, sentences, rules.analysis, rules.spans_without_noise())
            work = _Work(sentences, mixed(ids, self._seed), scales, rules, noise, generated, sampled, changes)
            rows = np.arange(sentences.size) if for_survey else np.flatnonzero(~is_clean)
            texts, edits, is_repeat = self._draw_distinct(work, rows, is_clean, earlier)
            answers = generated.answers if generated else {}
            yield Variant(ids, is_clean, is_repeat, texts, edits, changes.refusals, changes.refused_rules, answers)

    def variant(self, sentences: Text, epoch: int) -> Variant:
        """The variant with this number."""
        group, slot = divmod(epoch, self.recipe.variants)
        return next(islice(self.variants(sentences, self.recipe.clean, group), slot, None))

    def table(self, variant: Variant, targets: pa.Array, origin: Mapping[str, pa.Array]) -> pa.Table:
        """A variant as rows of a dataset."""
        return self.layout.table(variant.ids, variant.texts, targets, variant.edits, origin)

    def counts(self, variant: Variant, kept: np.ndarray | None = None) -> Counter[tuple[str, ...]]:
        """What a variant's kept rows hold, and what was refused in drawing it. Such counts add up across batches.

        The keys are ("rule-made", rule), ("rule-refused", rule), ("refused", guard), ("refused", "no-site") and
        (ANSWERS, generator, fault). Raises GecforgeError once it is plain that most of a generator's answers are unfit.
        """
        edit_counts = np.diff(variant.edits.offsets)
        kept = np.ones(len(edit_counts), np.bool_) if kept is None else kept
        made = np.bincount(variant.edits.rules[np.repeat(kept, edit_counts)])
        counts: Counter[tuple[str, ...]] = Counter()
        for kind, names, totals in (
            ("rule-made", self._labels, made),
            ("rule-refused", self._labels, variant.refused_rules),
            ("refused", self._language.GUARDS, variant.refusals),
        ):
            for at in totals.nonzero()[0].tolist():
                counts[kind, names[at]] += int(totals[at])
        lacks_site = kept & (edit_counts == 0) & ~variant.is_clean
        answers: Counter[tuple[str, ...]] = Counter()
        for row, answer in variant.answers.items():
            if kept[row]:
                answers[ANSWERS, answer.generator, answer.fault or FIT] += 1
                counts["rule-refused", answer.generator] += bool(answer.fault)
                lacks_site[row] &= not answer.fault
        counts["refused", "no-site"] = int(lacks_site.sum())
        self._answers_so_far.update(answers)
        check_generators(self._answers_so_far, is_final=False)
        return counts + answers
