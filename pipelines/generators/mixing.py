"""All the rules of one recipe and dictionary, coded and patterns, built in and the recipe's own, behind one call."""

from functools import cached_property, partial
from itertools import islice

import numpy as np

from gecforge.pipelines.generators.banned import BannedPairs, banned_pairs, take_back
from gecforge.pipelines.generators.catalogue import (
    built_in_patterns,
    built_in_rules,
    rule_weights,
    type_weights,
    types_of,
)
from gecforge.pipelines.generators.own_rules import ALWAYS, estimated_coverages, listed_codes, own_rules, own_sources
from gecforge.pipelines.generators.patterns.applying import CODED
from gecforge.pipelines.generators.patterns.compiling import IndexedPatterns, compile_patterns
from gecforge.pipelines.generators.patterns.matcher import AddErrors, BatchMatcher, Choices, Matcher
from gecforge.pipelines.generators.patterns.phrases import phrase_index, tokens_within
from gecforge.pipelines.generators.prose import NotProse
from gecforge.pipelines.generators.try_rates import RARE_COVERAGE, rule_rates, type_attempts
from gecforge.pipelines.languages.protocol import (
    BUILT_IN_PATTERN,
    CODED_RULE,
    DEMANDED_RULE,
    FIXED,
    NAME,
    WEIGHTED_RULE,
    Analysis,
    Dictionary,
    Scripts,
    language,
    scripts_of,
)
from gecforge.pipelines.languages.rule_files import recipe_rules
from gecforge.pipelines.text.batch import Text, count_within
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.drawing import draws_below
from gecforge.pipelines.text.hashing import mixed
from gecforge.schemas.recipe import Recipe

_ONE_GROUP = np.zeros(1, np.int64)
_LEAST_SHARE = 1e-9
_SCRIPT_TRIES = 3  # for a row whose errors are taken back because of its script; about a third are


class RuleMix:
    """`Changes.rules` points into the built-in rules, and after them into the recipe's own."""

    def __init__(self, recipe: Recipe, dictionary: Dictionary) -> None:
        self._recipe = recipe
        self._language = language(recipe.lang)
        self._built_in = built_in_rules(recipe.lang)
        self._own = own_rules(recipe)
        self._weights = rule_weights(recipe)
        self._total_weights = type_weights(recipe)
        self.names = [(rule.type, rule.name) for rules in (self._built_in, self._own) for rule in rules]
        self.labels = [rule.name for rule in self._built_in] + [rule.label for rule in self._own]
        self._type_names = types_of(recipe)
        self._types = np.array([self._type_names.index(name) for name, _ in self.names], np.int32)
        self._coded_count = len(self._language.CODED_RULES)
        self.coded = self._language.error_maker(recipe, dictionary, self._weights[: self._coded_count].copy())
        self.protected = phrase_index(self._language, recipe.protect)[0] if recipe.protect else None
        codes = listed_codes(recipe)
        self.codes = phrase_index(self._language, codes)[0] if codes else None
        pairs = banned_pairs(recipe, dictionary)
        self.banned = BannedPairs(self._language, pairs) if pairs else None

        self.own_matcher: Matcher | None = None
        self.own_rates = np.empty(0)  # by pattern
        self.own_rates_by_type: dict[str, np.ndarray] = {}  # for the types that have only the recipe's own rules
        self.by_type: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # the groups of its rules, and their try rates
        shares = {name: share for name, share in recipe.type_shares().items() if self._total_weights[name]}
        availability: dict[str, float] = {}
        if self._own:
            self._plan_own_rules(shares, availability)
        for name in shares.keys() - availability.keys():
            availability[name] = self._plan_type(name, shares)
        shares = {name: share / self._language.TYPE_BIAS.get(name, 1) for name, share in shares.items()}
        attempts = type_attempts(shares, availability, self._language.UNBLOCKED)
        self.attempts = list(islice(attempts, len(recipe.errors_per_sentence)))

    @cached_property
    def origins(self) -> np.ndarray:
        """Where each rule comes from, for `Scripts.settle`."""
        built_in = [CODED_RULE if at < self._coded_count else BUILT_IN_PATTERN for at in range(len(self._built_in))]
        return np.array(built_in + [DEMANDED_RULE if rule.weight is None else WEIGHTED_RULE for rule in self._own])

    def _matcher(self, patterns: IndexedPatterns, first_rule: int) -> Matcher:
        return Matcher(self._language, patterns, self.coded.bigrams, self._types, first_rule)

    @cached_property
    def built_in_matcher(self) -> Matcher:
        return self._matcher(built_in_patterns(self._recipe.lang), self._coded_count)

    def _members(self, error_type: str) -> np.ndarray:
        is_of_type = self._types[: len(self._built_in)] == self._type_names.index(error_type)
        return np.flatnonzero(is_of_type & (self._weights > 0))

    def _plan_type(self, name: str, shares: dict[str, float]) -> float:
        """Set the try rates of a type's built-in rules. Returns the share of sentences that take such an error."""
        members = self._members(name)
        weights = self._weights[members]
        coverages = np.array([self._built_in[member].coverage for member in members])
        groups = members - self._coded_count
        is_coded = groups < 0
        if is_coded.any():  # They count as one group.
            coded_weight = weights[is_coded].sum()
            coded_coverage = coverages[is_coded].max()  # One that finds no site gives way to the others.
            groups = np.append(groups[~is_coded], CODED)
            weights = np.append(weights[~is_coded], coded_weight)
            coverages = np.append(coverages[~is_coded], coded_coverage)
        is_commonest = name == max(shares, key=shares.__getitem__) and (
            coverages.max() > RARE_COVERAGE or len(shares) == 1
        )
        try_rates, availability = rule_rates(weights, coverages, shares[name] / sum(shares.values()), is_commonest)
        if groups.tolist() == [CODED]:  # With nothing to choose from, it is always tried.
            availability = 1.0 if is_commonest else float(coverages[0])
        self.by_type[name] = groups, try_rates
        return availability

    def _plan_own_rules(self, shares: dict[str, float], availability: dict[str, float]) -> None:
        """Own rules are tried before any type, each at the rate that gives it its share. The types get what is left."""
        rules = recipe_rules(self._recipe)
        sources = list(own_sources(self._recipe, rules))
        self.own_matcher = self._matcher(compile_patterns(self._language, sources, rules.synonyms), len(self._built_in))
        coverages = estimated_coverages(self._language, self.coded.bigrams, self._own, sources)
        per_weight = {name: share / self._total_weights[name] for name, share in shares.items()}
        wanted = np.array([(rule.weight or 0) * per_weight.get(rule.type, 0) for rule in self._own])
        is_always = [rule.weight is None and self._recipe.types.get(rule.type) != 0 for rule in self._own]
        rule_of_pattern = self.own_matcher.compiled.patterns["rule"]
        stated_rates = self.own_matcher.compiled.rates
        rates = (wanted / coverages)[rule_of_pattern] * stated_rates
        always_rates = np.where(stated_rates < 1, stated_rates, ALWAYS)
        self.own_rates = np.where(np.array(is_always)[rule_of_pattern], always_rates, rates)

        own_types = self._types[len(self._built_in) :]
        for name in shares:
            is_of_type = (own_types == self._type_names.index(name)) & (wanted > 0)
            shares[name] = max(shares[name] - np.minimum(wanted, coverages)[is_of_type].sum(), _LEAST_SHARE)
            if not len(self._members(name)):
                self.own_rates_by_type[name] = ALWAYS * rates * is_of_type[rule_of_pattern]
                availability[name] = min(float(coverages[is_of_type].sum()), 1.0)


class BatchRules:
    """A mix of rules at work on one batch. Each call tries to add one error to each of some rows, by its random key."""

    def __init__(self, mix: RuleMix, lang: str, sentences: Text) -> None:
        self._mix = mix
        self._batch = language(lang).analyse(sentences)
        self.analysis = self._batch.analysis
        self._scripts = scripts_of(lang) if self._batch.analysis.writing.any() else None
        self._not_prose = NotProse(sentences, self._batch)
        # A change beside what is not prose would be taken back, and so waste its type's one try.
        self._batch.analysis.protection[self._not_prose.touching] = FIXED
        self._protected_tokens = np.empty(0, np.int64)
        if mix.protected:
            self._protected_tokens = tokens_within(mix.protected, self._batch.analysis)
            self._batch.analysis.protection[self._protected_tokens] = FIXED
        matcher = mix.own_matcher
        self._own = BatchMatcher(matcher, self._analysis_for_own_rules(), self._batch.tag) if matcher else None
        self._banned_sites = mix.banned.sites(self._batch.analysis) if mix.banned else {}

    def _analysis_for_own_rules(self) -> Analysis:
        """To the recipe's own rules, a code that it lists is only a name, unless it stands outside the prose."""
        analysis = self._batch.analysis
        if not self._mix.codes:
            return analysis
        tokens = tokens_within(self._mix.codes, analysis)
        rows = np.searchsorted(analysis.offsets, tokens, side="right") - 1
        unfixed = count_within(analysis.protection != FIXED, analysis.offsets[rows], analysis.offsets[rows + 1])
        tokens = tokens[unfixed > 0]
        protection = analysis.protection.copy()
        protection[tokens] = np.minimum(protection[tokens], NAME)
        protection[self._protected_tokens] = FIXED
        protection[self._not_prose.tokens] = FIXED
        return analysis._replace(protection=protection)

    def _add_in_script(
        self, scripts: Scripts, add: AddErrors, rows: np.ndarray, keys: np.ndarray, changes: Changes
    ) -> None:
        """Add errors, and write each in its sentence's script. A row whose error is none there gets another try."""
        analysis = self._batch.analysis
        for attempt in range(_SCRIPT_TRIES):
            [others] = analysis.writing[rows].nonzero()
            counts = changes.counts[rows[others]]
            add(rows, keys, changes)
            changed = others[changes.counts[rows[others]] > counts]
            if not len(changed):
                return
            undone = changed[scripts.settle(analysis, rows[changed], self._mix.origins, changes)]
            if not len(undone):
                return
            rows = rows[undone]
            keys = mixed(keys[undone], attempt)

    def _attempt(self, add: AddErrors, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Add errors, but none that makes a pair of weight 0, or touches what is not prose."""
        if self._scripts:
            add = partial(self._add_in_script, self._scripts, add)
        counts = changes.counts[rows]
        add(rows, keys, changes)
        self._not_prose.take_back(rows, counts, changes)
        if self._banned_sites:
            changed = rows[changes.counts[rows] > counts]
            take_back(self._batch.analysis.tokens.chars, self._banned_sites, changed, changes)

    @cached_property
    def _built_in(self) -> BatchMatcher:
        return BatchMatcher(self._mix.built_in_matcher, self._batch.analysis, self._batch.tag)

    def protected_spans(self) -> Text:
        """The tokens that no generator may change: the recipe's protected phrases, and all that is not prose."""
        return self._batch.analysis.tokens.take(np.union1d(self._protected_tokens, self._not_prose.tokens))

    def spans_without_noise(self) -> Text:
        """The protected tokens, and the phrases that a pair of weight 0 names: noise might make that pair."""
        protected = self.protected_spans()
        banned = [(site.start, site.end) for sites in self._banned_sites.values() for site in sites]
        starts, ends = np.array(banned, np.int32).reshape(-1, 2).T
        return Text(protected.chars, np.append(protected.starts, starts), np.append(protected.ends, ends))

    def _add_own(self, rates: np.ndarray, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        if self._own:
            self._own.add(rows, keys, Choices(_ONE_GROUP, np.ones((len(rows), 1)), rates), changes)

    def add_own(self, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Add errors by the recipe's own confusions and patterns, of any type."""
        self._attempt(partial(self._add_own, self._mix.own_rates), rows, keys, changes)

    def add(self, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Add errors by a rule of one type."""
        self._attempt(partial(self._add_of_type, error_type), rows, keys, changes)

    def _add_of_type(self, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        if error_type in self._mix.own_rates_by_type:
            self._add_own(self._mix.own_rates_by_type[error_type], rows, keys, changes)
            return
        groups, try_rates = self._mix.by_type[error_type]
        add_coded = partial(self._mix.coded.add, self._batch, error_type)
        if groups.tolist() == [CODED]:
            add_coded(rows, keys, changes)
            return
        weights = draws_below(keys, try_rates) * np.maximum(try_rates, 1)
        rates = self._mix.built_in_matcher.compiled.rates
        self._built_in.add(rows, keys, Choices(groups, weights, rates), changes, add_coded)
