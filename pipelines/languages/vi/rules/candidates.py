"""Join a recipe, a confusion dictionary and the slips that give no syllable into one table to draw from."""

import unicodedata
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, ids_of
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.languages.vi.rules.slips import SLIP_RULES, slips, slips_of
from gecforge.pipelines.text.batch import Text, numbers, offsets_of
from gecforge.pipelines.text.hashing import MISSING, looked_up, table_of
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import LONGEST_CONFUSION, Recipe

SYLLABLE_RULES = (*SLIP_RULES, "other", "joined", "split", "doubled")
# A recipe's own confusions are drawn together, whatever rule each follows.
LISTED, JOINED, SPLIT, DOUBLED = range(len(SLIP_RULES), len(SYLLABLE_RULES))
GROUPS = LISTED + 1

# A syllable goes wrong in proportion to its results' summed weight, times its share of the text to this power.
_FAMILIARITY = -0.3


class Candidates(NamedTuple):
    """What syllable `s` can become in group `g` runs from `offsets[s * GROUPS + g]` to the next offset."""

    offsets: np.ndarray
    results: Text
    targets: np.ndarray
    rules: np.ndarray
    weights: np.ndarray
    proneness: np.ndarray  # [group, syllable]
    mix: np.ndarray  # the weight of each of SYLLABLE_RULES


class _Links(NamedTuple):
    sources: np.ndarray
    groups: np.ndarray
    rules: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def slip_rule(wrong: str, right: str) -> str:
    """The rule that turns one lower-case syllable into a wrong form."""
    syllable = parse(wrong)
    return slips_of(right).get(syllable.spelled() if syllable else wrong, "other")


def _from_dictionary(dictionary: Dictionary, results: Text) -> _Links:
    table = dictionary.confusions
    known = table_of(Text.of(SLIP_RULES).hashes(), np.arange(len(SLIP_RULES)))
    rules = looked_up(known, Text.from_arrow(table["rule"]).hashes())
    sources, weights = ids_of(Text.from_arrow(table["syllable"])), numbers(table["weight"])
    lengths = results.ends - results.starts
    for faulty, cause in (
        (rules == MISSING, "unknown rule"),
        (sources < FIRST_SYLLABLE, "not a Vietnamese syllable"),
        ((lengths == 0) | (lengths > LONGEST_CONFUSION), f"a confusion has 1 to {LONGEST_CONFUSION} letters"),
        (~((weights >= 0) & (weights <= 1e12)), "the weight is negative or too large"),
    ):
        if faulty.any():
            raise GecforgeError(f"{cause}: {table.slice(faulty.argmax(), 1).to_pylist()[0]}")
    return _Links(sources, rules, rules, ids_of(results), weights, results.starts, results.ends)


def _outside(linked: _Links, weight: float, base: int) -> _Links:
    """Slips whose result the dictionary does not know. For those it does, its own rows decide."""
    table = slips()
    is_known = np.bincount(np.concatenate([linked.sources, linked.targets]), minlength=1 << 16) > 0
    is_known[:FIRST_SYLLABLE] = False
    kept = np.flatnonzero(~is_known[table.targets] & (weight > 0))
    rules, weights = table.rules[kept], np.full(len(kept), weight)
    spans = table.starts[kept] + base, table.ends[kept] + base
    return _Links(table.sources[kept], rules, rules, table.targets[kept], weights, *spans)


def _from_recipe(recipe: Recipe, shares: np.ndarray, base: int) -> tuple[_Links, Text]:
    rights, wrongs = (
        [unicodedata.normalize("NFC", getattr(confusion, side)).lower() for confusion in recipe.confusions]
        for side in ("right", "wrong")
    )
    sources, results = ids_of(Text.of(rights)), Text.of(wrongs)
    rules = np.array([SYLLABLE_RULES.index(slip_rule(*pair)) for pair in zip(wrongs, rights, strict=True)], np.int64)
    # A weight says how often the error occurs in all, so a common syllable must make it less often each time.
    weights = np.array([confusion.weight for confusion in recipe.confusions]) / (shares[sources] + 1e-6)
    groups = np.full(len(sources), LISTED)
    return _Links(sources, groups, rules, ids_of(results), weights, results.starts + base, results.ends + base), results


def candidates_of(recipe: Recipe, dictionary: Dictionary, shares: np.ndarray) -> Candidates:
    results = Text.from_arrow(dictionary.confusions["confusion"])
    linked = _from_dictionary(dictionary, results)
    outside = _outside(linked, recipe.dictionary.outside, len(results.chars))
    own, own_results = _from_recipe(recipe, shares, len(results.chars) + len(slips().chars))
    links = _Links(*map(np.concatenate, zip(linked, outside, own, strict=True)))
    cells = links.sources.astype(np.int64) * GROUPS + links.groups
    order = np.argsort(cells, kind="stable")
    proneness = np.bincount(cells, links.weights, len(shares) * GROUPS).reshape(-1, GROUPS)
    proneness[:, :LISTED] *= (shares[:, None] + 1e-6) ** _FAMILIARITY
    mix = np.array([recipe.rules.get(rule, 0.0) for rule in SYLLABLE_RULES])
    mix[LISTED] = sum(confusion.weight for confusion in recipe.confusions)
    chars = np.concatenate([results.chars, slips().chars, own_results.chars])
    return Candidates(
        offsets_of(np.bincount(cells, minlength=proneness.size)),
        Text(chars, links.starts, links.ends).take(order),
        links.targets[order],
        links.rules[order].astype(np.uint8),
        links.weights[order].astype(np.float32),
        np.ascontiguousarray(proneness.T, np.float32),
        mix,
    )
