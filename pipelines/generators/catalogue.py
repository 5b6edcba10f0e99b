"""Which rules there are, by name, and what a recipe makes each weigh."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.compiled_patterns import CompiledPatterns
from gecforge.pipelines.generators.patterns.compiling import IndexedPatterns, compile_patterns, sources_of
from gecforge.pipelines.generators.patterns.phrases import PhraseIndex
from gecforge.pipelines.languages.files import read_data
from gecforge.pipelines.languages.notation import sides_of
from gecforge.pipelines.languages.protocol import Rule, language
from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.pipelines.text.compiled import cached_arrays
from gecforge.schemas.recipe import Recipe, Substitution
from gecforge.storage.paths import read_settings

_USUAL_COVERAGE = 0.05  # of a rule that states none: about the median of those that do


class _Summary(NamedTuple):
    """What else is needed of a language's rule files. It is cached, since reading them slows every start."""

    types: np.ndarray
    names: np.ndarray
    coverages: np.ndarray
    confusions: np.ndarray  # [confusion, (right, wrong)], of those whose wrong side is never right
    doubtful: np.ndarray  # the same, of those whose wrong side two right words can also spell


def _language_files(code: str) -> list[Path]:
    """All that compiled rules depend on, beside the engine."""
    folder = language(code).FOLDER
    return sorted([*folder.glob("analysis/*.py"), *folder.glob("rules/*.py"), *folder.glob("data/**/*.toml")])


def _summarise(code: str) -> _Summary:
    types: dict[str, str] = {}
    coverages: dict[str, float] = {}
    confusions: list[tuple[str, str]] = []
    doubtful: list[tuple[str, str]] = []
    for entry in language_rules(code).entries:
        settings = entry.settings
        types[settings.name] = settings.type
        if settings.reach:
            coverages.setdefault(settings.name, settings.reach)
        (doubtful if settings.also_right else confusions).extend(map(sides_of, settings.confusions))
    return _Summary(
        types=np.array(list(types.values())),
        names=np.array(list(types)),
        coverages=np.array([coverages.get(name, _USUAL_COVERAGE) for name in types]),
        confusions=np.array(confusions, np.str_).reshape(-1, 2),
        doubtful=np.array(doubtful, np.str_).reshape(-1, 2),
    )


@cache
def _summary(code: str) -> _Summary:
    return cached_arrays(_Summary, lambda: _summarise(code), _language_files(code))


@cache
def built_in_rules(code: str) -> tuple[Rule, ...]:
    """A language's coded rules, and then its pattern rules."""
    summary = _summary(code)
    patterns = zip(summary.types.tolist(), summary.names.tolist(), summary.coverages.tolist(), strict=True)
    return (*language(code).CODED_RULES, *map(Rule._make, patterns))


def built_in_confusions(code: str, *, also_right: bool = False) -> list[tuple[str, str]]:
    """The right and the wrong phrase of each misspelling that a language lists as never right, or as also right."""
    summary = _summary(code)
    return [(right, wrong) for right, wrong in (summary.doubtful if also_right else summary.confusions).tolist()]


@cache
def _compile(code: str) -> IndexedPatterns:
    rules = language_rules(code)
    ids = {name: number for number, name in enumerate(_summary(code).names.tolist())}
    sources = [
        source
        for entry in rules.entries
        for source in sources_of(entry, rule=ids[entry.settings.name], group=ids[entry.settings.name])
    ]
    return compile_patterns(language(code), sources, rules.synonyms)


@cache
def built_in_patterns(code: str) -> IndexedPatterns:
    """A language's patterns. Its pattern rule `i` is their rule `i`, and their group `i`."""
    files = _language_files(code)
    index = cached_arrays(PhraseIndex, lambda: _compile(code)[0], files)
    return index, cached_arrays(CompiledPatterns, lambda: _compile(code)[1], files)


@cache
def default_settings(code: str) -> dict[str, Any]:
    """The recipe `default`, as its file has it."""
    return read_settings("default", language(code).FOLDER / "recipes", "recipe")


@cache
def built_in_substitutions(code: str) -> tuple[Substitution, ...]:
    """A language's rules of dense noise, if it has any."""
    path = language(code).FOLDER / "data" / "noise.toml"
    return tuple(map(Substitution.model_validate, read_data(path)["substitutions"])) if path.exists() else ()


def known_substitutions(recipe: Recipe) -> list[Substitution]:
    """A recipe's own rules of noise, and then the built-in ones that have another name."""
    own_names = {rule.name for rule in recipe.substitutions}
    return [
        *recipe.substitutions,
        *(rule for rule in built_in_substitutions(recipe.lang) if rule.name not in own_names),
    ]


def noise_rules(recipe: Recipe) -> list[Substitution]:
    """The rules to which a recipe's `[[noise]]` gives a rate."""
    names = {name for kind in recipe.noise if kind.share for name, rate in kind.rates.items() if rate}
    return [rule for rule in known_substitutions(recipe) if rule.name in names] if names else []


def share_with_usual_errors(recipe: Recipe) -> float:
    """The share of the rules' wrong rows that get the errors of `[types]`, with noise or without."""
    return round(1 - sum(kind.share * (1 - kind.with_errors) for kind in recipe.noise), 6)


def types_of(recipe: Recipe) -> tuple[str, ...]:
    """The types of a recipe's rows: the language's, and then those that only its own rules name."""
    named = (entry.type for entries in (recipe.confusions, recipe.patterns, recipe.substitutions) for entry in entries)
    return tuple(dict.fromkeys([*language(recipe.lang).TYPES, *filter(None, named)]))


def own_weights(recipe: Recipe) -> dict[str, float]:
    """For each type, the summed weight of the recipe's own confusions and patterns."""
    lang = language(recipe.lang)
    weights = dict.fromkeys(types_of(recipe), 0.0)
    for confusion in recipe.confusions:
        weights[confusion.type or lang.CONFUSED_TYPE] += confusion.weight or 0
    for entry in recipe.patterns:
        weights[entry.type] += entry.weight or 0
    return weights


def rule_weights(recipe: Recipe) -> np.ndarray:
    """The weight of each built-in rule. A type in which the recipe weighs nothing keeps the default's weights.

    A weight of 0 that is written down always holds.
    """
    rules = built_in_rules(recipe.lang)
    weighed_types = {rule.type for rule in rules if recipe.rules.get(rule.name)}
    weighed_types |= {name for name, weight in own_weights(recipe).items() if weight}
    defaults = default_settings(recipe.lang)["rules"]
    weights = [
        recipe.rules.get(rule.name, 0 if rule.type in weighed_types else defaults.get(rule.name, 0)) for rule in rules
    ]
    return np.array(weights, np.float64)


def type_weights(recipe: Recipe) -> dict[str, float]:
    """For each type, the summed weight of all its rules, built in and the recipe's own."""
    totals = own_weights(recipe)
    for rule, weight in zip(built_in_rules(recipe.lang), rule_weights(recipe).tolist(), strict=True):
        totals[rule.type] += weight
    return totals
