"""Put a character or a word in place of one that it is confused with."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.zh.analysis.characters import basic
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, ID_BITS, Lexicon, word_id
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.languages.zh.rules.classify import classify
from gecforge.pipelines.languages.zh.rules.dictionary import CHARACTER_RULES, LINK_RULES
from gecforge.pipelines.languages.zh.rules.patterns import rules
from gecforge.pipelines.languages.zh.rules.sites import (
    ANOTHER_WORD,
    FITS,
    Sites,
    commit_trimmed,
    is_free,
    is_seen,
    refuse,
)
from gecforge.pipelines.text.batch import Text, numbers
from gecforge.pipelines.text.changes import Changes, draft
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, chance, looked_up, lookup, mix, table_of
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import LONGEST_CONFUSION, Recipe

# A pool is the swaps of one rule, numbered as in LINK_RULES and in `rules`; or those that the recipe lists.
LISTED, _FIRST_WORD_POOL = len(LINK_RULES), len(CHARACTER_RULES)
_POOL_SHIFT, _TRIES = 2 * ID_BITS, 4
_RARE_WORD = 20  # In the lexicon below this count, a string is more often a misspelling than a word.


class Swaps(NamedTuple):
    groups: np.ndarray  # a table from a pool and one or two words to their group of swaps
    offsets: np.ndarray  # of each group
    bounds: np.ndarray  # running totals of the weights
    wrongs: Text
    rules: np.ndarray


def swaps_of(recipe: Recipe, dictionary: Dictionary, other_rule: int) -> Swaps:
    table, listed = dictionary.confusions, recipe.confusions
    names = Text.from_arrow(table["rule"])
    pools = looked_up(table_of(Text.of(LINK_RULES).hashes(), np.arange(LISTED)), names.hashes())
    rights, wrongs = (
        Text.from_arrow(table[column]).joined(Text.of([getattr(confusion, side) for confusion in listed]))
        for column, side in (("syllable", "right"), ("confusion", "wrong"))
    )
    named = [classify(confusion.wrong, confusion.right, ("", "")) for confusion in listed]
    listed_rules = [rules().index(rule) if rule in rules() and rule[0] == "selection" else other_rule for rule in named]
    own_rules, pools = np.append(pools, listed_rules).astype(np.int64), np.append(pools, [LISTED] * len(listed))
    weights = np.append(numbers(table["weight"]), [confusion.weight for confusion in listed])
    words, lengths = cut(rights), wrongs.ends - wrongs.starts
    sizes = np.diff(words.offsets) - 2
    is_character = (lengths == 1) & (rights.ends - rights.starts == 1)
    for is_bad, cause in (
        (pools == MISSING, f"its rule is not one of {', '.join(LINK_RULES)}"),
        (~np.isfinite(weights) | (weights < 0), "its weight is below 0"),
        ((sizes < 1) | (lengths < 1) | (lengths > LONGEST_CONFUSION), "one of the two is empty or too long"),
        ((pools < _FIRST_WORD_POOL) & ~is_character, "its rule is for single characters"),
        (rights.hashes() == wrongs.hashes(), "the two are the same"),
    ):
        if is_bad.any():
            raise GecforgeError(f"confusions: row {is_bad.argmax() + 1}: {cause}")
    ids = words.ids.astype(np.int64)
    keys = pools.astype(np.int64) << _POOL_SHIFT | ids[words.offsets[:-1] + 1]
    keys |= (sizes == 2) * ids[words.offsets[:-1] + 2] << ID_BITS
    usable = np.flatnonzero((sizes <= 2) & (weights > 0))
    order = usable[np.argsort(keys[usable], kind="stable")]
    distinct, firsts = np.unique(keys[order], return_index=True)
    groups, bounds = table_of(distinct, np.arange(len(distinct))), np.append(0, weights[order].cumsum())
    return Swaps(groups, np.append(firsts, len(order)), bounds, wrongs.take(order), own_rules[order])


@helper
def _draw_site(swaps: Swaps, sites: Sites, pool: int, row: int, key: int) -> tuple[int, int, int, int]:
    """A group of swaps, its first word and the one after its last, and for one character its place."""
    words, total, site = sites.words, 0.0, (MISSING, 0, 0, 0)
    first, last = words.offsets[row] + 1, words.offsets[row + 1] - 1
    if pool < _FIRST_WORD_POOL:
        # Most characters have a swap, so it is cheaper to draw one and look than to list them.
        place = words.starts[first] + int(chance(key, 0) * (words.starts[last] - words.starts[first]))
        at = first + np.searchsorted(words.ends[first:last], place, side="right")
        if at == last or sites.is_protected[at]:
            return site
        return lookup(swaps.groups, pool << _POOL_SHIFT | basic(words.chars[place])), at, at + 1, place
    for at in range(first, last):
        for end in range(at + 1, min(at + 1 + (pool == LISTED), last) + 1):
            second = np.int64(words.ids[at + 1]) << ID_BITS if end - at == 2 else 0
            group = lookup(swaps.groups, pool << _POOL_SHIFT | second | words.ids[at])
            if group != MISSING and not sites.is_protected[at] and not sites.is_protected[end - 1]:
                weight = swaps.bounds[swaps.offsets[group + 1]] - swaps.bounds[swaps.offsets[group]]
                total += weight
                if chance(key, 2 * (at - first) + end - at) * total < weight:
                    site = group, at, end, 0
    return site


@helper
def _swap(
    lexicon: Lexicon,
    swaps: Swaps,
    neighbours: np.ndarray,
    sites: Sites,
    pool: int,
    row: int,
    key: int,
    changes: Changes,
) -> bool:
    words, letters = sites.words, draft(changes, row)
    group, first, end, place = _draw_site(swaps, sites, pool, row, key)
    if group == MISSING or not is_free(words, changes, row, first, end):
        return False
    bounds = swaps.bounds[swaps.offsets[group] : swaps.offsets[group + 1] + 1]
    drawn = bounds[0] + chance(key, -1) * (bounds[-1] - bounds[0])
    swap = swaps.offsets[group] + np.searchsorted(bounds[1:-1], drawn, side="right")
    start, stop = words.starts[first], words.ends[end - 1]
    wrong = swaps.wrongs.chars[swaps.wrongs.starts[swap] : swaps.wrongs.ends[swap]]
    source = words.chars[start:stop] if pool < _FIRST_WORD_POOL else wrong
    for at in range(len(source)):
        letters[at] = source[at]
    if pool < _FIRST_WORD_POOL:
        letters[place - start] = wrong[0]
    result, left, right = word_id(lexicon, letters[: len(source)]), words.ids[first - 1], words.ids[end]
    if pool < _FIRST_WORD_POOL and result >= FIRST_LONG and lexicon.counts[result] >= _RARE_WORD:
        return refuse(changes, ANOTHER_WORD)
    fits_left, fits_right = is_seen(neighbours, left, result), is_seen(neighbours, result, right)
    # Beside a particle or a comma any word fits. Beside a full word, one side is evidence enough.
    if (fits_left and (fits_right or left >= FIRST_LONG)) or (fits_right and right >= FIRST_LONG):
        return refuse(changes, FITS)
    commit_trimmed(words.chars, changes, row, start, stop, len(source), swaps.rules[swap], 1)
    return True


@helper
def apply_swaps(
    lexicon: Lexicon,
    swaps: Swaps,
    neighbours: np.ndarray,
    sites: Sites,
    pool: int,
    row: int,
    key: int,
    changes: Changes,
) -> bool:
    for attempt in range(_TRIES * (2 if pool < _FIRST_WORD_POOL else 1)):
        if _swap(lexicon, swaps, neighbours, sites, pool, row, mix(key, attempt), changes):
            return True
    return False
