"""Choose a rule for each error that is asked for, and try the next where it finds no site."""

from functools import partial

import numpy as np

from gecforge.pipelines.languages.protocol import AddErrors, Dictionary
from gecforge.pipelines.languages.zh.analysis.lexicon import Lexicon, lexicon
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.languages.zh.rules.matching import apply_patterns
from gecforge.pipelines.languages.zh.rules.patterns import MOST_ELEMENTS, TYPES, Patterns, patterns, rules
from gecforge.pipelines.languages.zh.rules.sites import Sites, neighbours_of, sites_of
from gecforge.pipelines.languages.zh.rules.swaps import LISTED, Swaps, apply_swaps, swaps_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import LONGEST_CHANGE, Changes
from gecforge.pipelines.text.compiled import kernel
from gecforge.pipelines.text.hashing import chance, mix
from gecforge.schemas.recipe import Recipe

_MATCHES_TRIED, _LISTED_REACH = 4, 0.5
_ROOM, _LEAST_NEEDED, _TOGETHER = 1.6, 0.25, 0.72
# How much of an edit stays when what it shares with the text is trimmed. A selection must not turn into a gap.
_KEEPS = {"selection": 1, "redundant": 0, "missing": 0, "order": LONGEST_CHANGE}


@kernel
def _add(
    words: Lexicon,
    known: Patterns,
    swaps: Swaps,
    neighbours: np.ndarray,
    sites: Sites,
    weights: np.ndarray,
    keeps: int,
    left: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    changes: Changes,
) -> None:
    """The last weight is that of the recipe's own confusions."""
    for index in range(len(rows)):
        for rule in range(len(weights)):
            is_tried = weights[rule] and chance(mix(keys[index], rule), -1) < weights[rule]
            left[rule] = max(weights[rule], 1) if is_tried else 0
        row, is_done, attempt = rows[index], False, 0
        while not is_done:
            total, chosen = 0.0, -1
            for weight in left:
                total += weight
            drawn, attempt = chance(keys[index], attempt) * total, attempt + 1
            for rule in range(len(left)):
                if left[rule] and drawn >= 0:
                    chosen, drawn = rule, drawn - left[rule]
            if chosen < 0:
                break
            left[chosen], key = 0, mix(keys[index], ~chosen)
            if chosen < LISTED or chosen == len(left) - 1:
                is_done = apply_swaps(words, swaps, neighbours, sites, min(chosen, LISTED), row, key, changes)
            else:
                is_done = apply_patterns(words, known, neighbours, sites, places, chosen, keeps, row, key, changes)


def _odds(recipe: Recipe, name: str) -> tuple[np.ndarray, float]:
    """How eagerly each rule of a type is tried, and the share of sentences that then get such an error.

    A rule is tried at all with these odds, capped at 1. Otherwise the few rules that fit any sentence would take the
    place of all that find no site. A type of which the recipe names no rule uses them all alike.
    """
    listed = sum(confusion.weight for confusion in recipe.confusions) * (name == "selection")
    weights = np.array([recipe.rules.get(rule, 0) * (own == name) for own, rule in rules()] + [listed], np.float64)
    weights = weights if weights.any() else np.array([own == name for own, _ in rules()] + [0.0])
    reaches = np.array([data("patterns.toml")[own][rule]["reach"] for own, rule in rules()] + [_LISTED_REACH])
    shares = recipe.type_shares()
    eager = weights / reaches / (weights / reaches).max()
    odds = np.geomspace(0.1, 1 / eager[eager > 0].min(), 200)[:, None] * eager
    # Sites go together, in long sentences, so rules find fewer sentences than they would if independent.
    misses, is_rare = 1 - np.minimum(odds, 1) * reaches, reaches < 0.5
    found = 1 - (1 - _TOGETHER * (1 - misses[:, is_rare].prod(axis=1))) * misses[:, ~is_rare].prod(axis=1)
    # The commonest type takes the sentences that the others leave.
    needed = 2 if name == max(shares, key=shares.__getitem__) else max(_ROOM * shares.get(name, 0), _LEAST_NEEDED)
    at = min(int(np.searchsorted(found, needed)), len(found) - 1)
    return odds[at], 1.0 if needed > 1 else float(found[at])


def availability(recipe: Recipe) -> dict[str, float]:
    return {name: _odds(recipe, name)[1] for name in TYPES}


class Errors:
    """The tables of one recipe and dictionary."""

    def __init__(self, recipe: Recipe, dictionary: Dictionary) -> None:
        self._tables = lexicon(), patterns(), swaps_of(recipe, dictionary, len(rules())), neighbours_of(dictionary)
        self._weights = {name: _odds(recipe, name)[0] for name in TYPES}

    def __call__(self, sentences: Text) -> AddErrors:
        return partial(self._add, sites_of(sentences))

    def _add(self, sites: Sites, name: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        weights, places = self._weights[name], np.empty((_MATCHES_TRIED + 1, MOST_ELEMENTS + 2), np.int64)
        _add(*self._tables, sites, weights, _KEEPS[name], np.empty_like(weights), places, rows, keys, changes)
