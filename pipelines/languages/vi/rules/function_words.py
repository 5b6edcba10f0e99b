"""Conjunction and preposition errors: the directed swaps of data/function_words.toml."""

from collections.abc import Collection
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.crf import TAGS
from gecforge.pipelines.languages.vi.analysis.forms import phrase
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, ids_of, lexicon
from gecforge.pipelines.languages.vi.analysis.tagger import UNTAGGED
from gecforge.pipelines.languages.vi.resources import DATA, data, items
from gecforge.pipelines.languages.vi.rules.guards import (
    ALLOWED,
    ANOTHER_WORD,
    FITS,
    NOT_FUNCTION_WORD,
    Evidence,
    fits,
    is_word,
    refuses,
    seen,
)
from gecforge.pipelines.languages.vi.rules.sites import (
    LONGEST_PHRASE,
    Sites,
    bounds,
    draw,
    id_at,
    is_free,
    keys_of,
    replace,
)
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, mix, mixed, table_of
from gecforge.schemas.exceptions import GecforgeError

SWAP_TYPES = ("conjunction", "preposition")
_FILE = "function_words.toml"
_SIDES = ("before", "after", "earlier")
_BEFORE, _AFTER, _EARLIER = range(3)
_NO_MATCH, _BY_TAG, _BY_PHRASE = range(3)
_PUNCTUATION = TAGS.index("CH")


def _mask(tags: Collection[str]) -> int:
    """A token that is not tagged yet might have any tag."""
    return sum(1 << TAGS.index(tag) for tag in tags) | bool(tags) << UNTAGGED


_ANY_TAG, _NOMINAL = _mask(TAGS), _mask(("N", "Np", "Ny", "Nc", "Nu", "M", "L"))


class Swap(NamedTuple):
    type: str
    rule: str
    word: str
    wrong: str
    context: dict[str, Any]


class Swaps(NamedTuple):
    """The swaps of the syllable `s` are those from `offsets[s]` to `offsets[s + 1]`."""

    offsets: np.ndarray
    results: Text
    targets: np.ndarray
    rules: np.ndarray
    tags: np.ndarray  # [swap, side]: a bit for each tag that will do
    phrases: np.ndarray  # holds mix(a phrase, 3 * swap + side)
    before_nouns: np.ndarray


@cache
def listed_swaps() -> list[Swap]:
    lists = data(_FILE)
    swaps = [
        Swap(name, entry["rule"], word, wrong, entry)
        for name in SWAP_TYPES
        for entry in lists[name]
        for word, wrong in product(items(entry["word"]), items(entry["wrong"]))
    ]
    classes = [set(items(group)) for group in lists["synonyms"]]
    for swap in swaps:
        if swap.word == swap.wrong or any({swap.word, swap.wrong} <= group for group in classes):
            raise GecforgeError(f"{DATA / _FILE}: {swap.word} and {swap.wrong} are synonyms, so their swap is no error")
        if ids_of(Text.of([swap.word, swap.wrong])).min() < FIRST_SYLLABLE:
            raise GecforgeError(f"{DATA / _FILE}: {swap.word} and {swap.wrong} must be one syllable each")
    return swaps


def swaps_of(error_type: str, rules: list[tuple[str, str]]) -> Swaps:
    swaps = [swap for swap in listed_swaps() if swap.type == error_type]
    sources = ids_of(Text.of([swap.word for swap in swaps]))
    swaps = [swaps[index] for index in np.argsort(sources, kind="stable")]
    tags = np.zeros((len(swaps), len(_SIDES)), np.int64)
    phrases: list[str] = []
    salts: list[int] = []
    for (index, swap), (side, name) in product(enumerate(swaps), enumerate(_SIDES)):
        options = set(items(swap.context.get(name, "")))
        tags[index, side] = _mask(options.intersection(TAGS)) if options else _ANY_TAG
        phrases += options.difference(TAGS)
        salts += [len(_SIDES) * index + side] * (len(phrases) - len(salts))
    results = Text.of([swap.wrong for swap in swaps])
    return Swaps(
        np.searchsorted(np.sort(sources), np.arange(len(lexicon().keys) + 1)),
        results,
        ids_of(results),
        np.array([rules.index((swap.type, swap.rule)) for swap in swaps]),
        tags,
        table_of(mixed(keys_of(phrases), np.array(salts)), np.zeros(len(salts))),
        np.array([swap.context.get("nouns", False) for swap in swaps]),
    )


@helper
def _is_listed(sites: Sites, swaps: Swaps, swap: int, side: int, start: int, end: int) -> bool:
    return lookup(swaps.phrases, mix(phrase(sites.keys, start, end), len(_SIDES) * swap + side)) != MISSING


@helper
def _beside(sites: Sites, swaps: Swaps, swap: int, side: int, row: int, at: int) -> int:
    start, end = bounds(sites, row)
    for length in range(1, LONGEST_PHRASE + 1):
        first = at - length if side == _BEFORE else at + 1
        if start <= first <= end - length and _is_listed(sites, swaps, swap, side, first, first + length):
            # "cho" is not the end of "làm cho", nor "năm" the start of "năm châu".
            outer = first if side == _BEFORE else first + length
            if outer == end or sites.tagging.opens_word[outer]:
                return _BY_PHRASE
    other = at - 1 if side == _BEFORE else at + 1
    tag = np.int64(sites.tagging.tags[other]) if start <= other < end else _PUNCTUATION
    return _BY_TAG if swaps.tags[swap, side] >> tag & 1 else _NO_MATCH


@helper
def _clause_agrees(sites: Sites, swaps: Swaps, swap: int, row: int, at: int) -> bool:
    other = at + 1
    while swaps.before_nouns[swap] and id_at(sites, row, other) != BREAK:
        if not _NOMINAL >> sites.tagging.tags[other] & 1:
            return False
        other += 1
    if swaps.before_nouns[swap] and other + 1 < bounds(sites, row)[1]:
        return False  # The nouns could be the subject of a verb beyond the comma or bracket.
    other = at - 1
    while swaps.tags[swap, _EARLIER] != _ANY_TAG and id_at(sites, row, other) != BREAK:
        for length in range(1, min(LONGEST_PHRASE, at - other) + 1):
            if _is_listed(sites, swaps, swap, _EARLIER, other, other + length):
                return True
        other -= 1
    return swaps.tags[swap, _EARLIER] == _ANY_TAG


@helper
def _applies(sites: Sites, swaps: Swaps, swap: int, row: int, at: int) -> bool:
    if not _beside(sites, swaps, swap, _BEFORE, row, at) or not _beside(sites, swaps, swap, _AFTER, row, at):
        return False
    return _clause_agrees(sites, swaps, swap, row, at)


@helper
def _judge(sites: Sites, evidence: Evidence, swaps: Swaps, swap: int, row: int, at: int) -> int:
    left, old, right = id_at(sites, row, at - 1), sites.ids[at], id_at(sites, row, at + 1)
    new, opens_word = swaps.targets[swap], sites.tagging.opens_word
    # Where a phrase is listed, the list knows better than the segmenter whether the two make one word.
    if _beside(sites, swaps, swap, _BEFORE, row, at) != _BY_PHRASE and not opens_word[at]:
        return NOT_FUNCTION_WORD
    is_joined = right != BREAK and (not opens_word[at + 1] or is_word(evidence, old, right))
    if _beside(sites, swaps, swap, _AFTER, row, at) != _BY_PHRASE and is_joined:
        return NOT_FUNCTION_WORD
    if is_word(evidence, left, new) or is_word(evidence, new, right):
        return ANOTHER_WORD
    if swaps.before_nouns[swap]:
        return ALLOWED  # The fault is in the whole clause, which a pair of neighbours cannot see.
    left_fits = fits(evidence, left, new, seen(evidence, left, old))
    return FITS if left_fits and fits(evidence, new, right, seen(evidence, old, right)) else ALLOWED


@kernel
def find_words(sites: Sites, swaps: Swaps, rows: np.ndarray, found: np.ndarray) -> None:
    """Which rows might have a site, as far as can be told before they are tagged."""
    for index in range(len(rows)):
        start, end = bounds(sites, rows[index])
        for at in range(start, end):
            for swap in range(swaps.offsets[sites.ids[at]], swaps.offsets[sites.ids[at] + 1]):
                found[index] = found[index] or _applies(sites, swaps, swap, rows[index], at)


@kernel
def swap_words(
    sites: Sites,
    evidence: Evidence,
    swaps: Swaps,
    weights: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    changes: Changes,
) -> None:
    for index in range(len(rows)):
        row = rows[index]
        start, end = bounds(sites, row)
        for at in range(start, end):
            sites.weights[at] = swaps.offsets[sites.ids[at] + 1] > swaps.offsets[sites.ids[at]]
        for attempt in range(end - start):
            at = draw(sites.weights, start, end, keys[index], 2 * attempt)
            if at < 0:
                break
            sites.weights[at] = 0
            first, last = swaps.offsets[sites.ids[at]], swaps.offsets[sites.ids[at] + 1]
            for swap in range(first, last):
                weights[swap] = _applies(sites, swaps, swap, row, at)
            swap = draw(weights, first, last, keys[index], 2 * attempt + 1)
            if swap < 0 or not is_free(sites, changes, row, at, at):
                continue
            if not refuses(changes, _judge(sites, evidence, swaps, swap, row, at)):
                replace(sites, changes, row, at, at, swaps.results, swap, swaps.rules[swap])
                break
