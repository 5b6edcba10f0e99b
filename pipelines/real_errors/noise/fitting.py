"""Put a recipe of noise together, and try it on the pairs' own sentences until it is as heavy as they are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.generators.catalogue import built_in_rules, default_settings
from gecforge.pipelines.generators.corruptor import Corruptor
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.real_errors.noise.chances import rounded, scaled
from gecforge.pipelines.real_errors.noise.heaviness import Kind, fit_heaviness
from gecforge.pipelines.real_errors.noise.observations import Observations, Sighting
from gecforge.pipelines.real_errors.noise.rules import Rules, fit_rules
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.recipe import MOST_ERRORS, RECIPE_FORMAT, Recipe

_CLEAN_IF_NONE = 0.1  # A model needs some right sentences, to learn to leave them alone.
_MOST_CLEAN = 0.99
_LEAST_WITH_ERRORS = 0.02  # of the noisy rows; fewer are left out of the recipe
_TRIALS = 4
_TRIAL_ROWS = 2000  # A smaller sample is drawn several times.
_MOST_EPOCHS = 20
_NEAR_ENOUGH = 0.015  # of the word error rate
_FACTORS = (0.4, 1.6)  # the range within which trials may scale the chances

Settings = dict[str, Any]


class FittedNoise(NamedTuple):
    """A recipe's settings, and what `learn` reports of them."""

    settings: Settings
    errors: int
    words: int  # and phrases, that are listed
    unexplained: dict[str, int]  # by type
    rates: tuple[float, float]  # the word error rate of a sample of the pairs, and of the recipe on the same sentences


def _usual_errors(lang: str, errors: Mapping[Sighting, int], in_rows: np.ndarray) -> Settings:
    """Give the keys with which a recipe makes some errors by its usual rules. `in_rows` counts them in each row."""
    types: Counter[str] = Counter()
    rules: Counter[str] = Counter()
    for sighting, count in errors.items():
        types[sighting.type] += count
        rules[sighting.rule] += count
    if not errors:
        return {"types": {language(lang).CONFUSED_TYPE: 1}}
    return {
        "errors_per_sentence": np.bincount(np.minimum(in_rows, MOST_ERRORS))[1:].tolist(),
        "types": dict(types.most_common()),
        "rules": dict(rules.most_common()),
    }


def _noise_tables(kinds: Sequence[Kind], rates: Mapping[str, float], with_errors: float) -> list[Settings]:
    shares = [round(kind.share / sum(each.share for each in kinds), 2) for kind in kinds]
    shares[0] = round(1 - sum(shares[1:]), 2)
    tables = []
    for kind, share in zip(kinds, shares, strict=True):
        table: Settings = {"share": share, "strength": [round(bound, 2) for bound in kind.strength]}
        if kind.stretch:
            table["stretch"] = rounded(kind.stretch)
        if with_errors:
            table["with_errors"] = rounded(with_errors)
        tables.append(table | {"rates": dict(rates)})
    return tables


def _noise_settings(rules: Rules, kinds: Sequence[Kind], with_errors: float, factor: float) -> Settings:
    """The factor goes into the chances of a rule's own tables, and into the rate of any other rule."""
    rates = {name: rounded(min(rate * factor, 1)) for name, rate in rules.rates.items()}
    substitutions = []
    for rule in rules.own:
        keys: Settings = {"name": rule.name} | rule.model_dump(exclude_defaults=True)
        for table in keys.keys() & {"words", "letters", "accents"}:
            keys[table] = scaled(keys[table], factor)
            rates[rule.name] = 1
        substitutions.append(keys)
    return {"noise": _noise_tables(kinds, rates, with_errors), "substitutions": substitutions}


def _word_error_rate(lang: str, pairs: Sequence[tuple[str, str]]) -> float:
    """In percent. Case counts, since lost capitals are noise too."""
    words = []
    for sentences in zip(*pairs, strict=True):
        tokens = language(lang).tokenize(Text.of(sentences))
        words.append([row.tolist() for row in np.split(tokens.spans.hashes(), tokens.offsets[1:-1])])
    return 100 * sum(map(Levenshtein.distance, *words)) / sum(map(len, words[1]))


def _tried(lang: str, settings: Settings, targets: Sequence[str]) -> tuple[float, float]:
    """Give the word error rate of the sentences that a recipe changes, and the share that it leaves."""
    corruptor = Corruptor(lang, Recipe.model_validate(default_settings(lang) | settings | {"clean": 0}))
    epochs = range(min(ceil(_TRIAL_ROWS / len(targets)), _MOST_EPOCHS))
    rows = [row for epoch in epochs for row in corruptor.rows(targets, epoch).select(["text", "target"]).to_pylist()]
    changed = [(row["text"], row["target"]) for row in rows if row["text"] != row["target"]]
    return _word_error_rate(lang, changed) if changed else 0, 1 - len(changed) / len(rows)


def _clean_share(seen: Observations, unchanged: float) -> float:
    """Light noise leaves some sentences as they are, and those count towards the clean ones."""
    noisy = len(seen.rows) / (seen.clean_rows + len(seen.rows)) if seen.has_clean_rows else 1 - _CLEAN_IF_NONE
    return float(np.clip(round(1 - noisy / max(1 - unchanged, noisy), 2), 0, _MOST_CLEAN))


def fit_noise(lang: str, seen: Observations, most_words: int) -> FittedNoise | None:
    """Give None if the pairs have no noise that a rule could make."""
    if not seen.rows:
        return None
    sightings = seen.sightings()
    heaviness = fit_heaviness(sightings, seen.rows)
    rules = fit_rules(lang, seen, sightings, heaviness.tried_share, most_words)
    if not rules.rates:
        return None

    known = {(rule.type, rule.name) for rule in built_in_rules(lang)}
    usual = {
        each: sightings[each] for each in sightings if each in rules.unexplained and (each.type, each.rule) in known
    }
    is_usual = np.array([each in usual for each in sightings])
    in_rows = np.array([is_usual[row].sum() for row in seen.rows])
    with_errors = float(np.mean(in_rows > 0))
    if with_errors < _LEAST_WITH_ERRORS:
        usual, with_errors = {}, 0
    unexplained: Counter[str] = Counter()
    for sighting, count in sightings.items():
        unexplained[sighting.type] += count * (sighting in rules.unexplained and sighting not in usual)

    usual_errors = _usual_errors(lang, usual, in_rows)
    real_rate = _word_error_rate(lang, seen.sample)
    factor = 1.0
    for _ in range(_TRIALS):
        settings = usual_errors | _noise_settings(rules, heaviness.kinds, with_errors, factor)
        rate, unchanged = _tried(lang, settings, [target for _, target in seen.sample])
        if not rate or abs(rate - real_rate) <= _NEAR_ENOUGH * real_rate:
            break
        factor = float(np.clip(factor * real_rate / rate, *_FACTORS))
    settings = {"format_version": RECIPE_FORMAT, "lang": lang, "clean": _clean_share(seen, unchanged)} | settings
    errors = sum(count for sighting, count in sightings.items() if sighting.type)
    words = sum(len(rule.words) for rule in rules.own)
    return FittedNoise(settings, errors, words, dict((+unexplained).most_common()), (real_rate, rate))
