"""Correlative errors: one half of a pair such as "vì ... nên" gives way to a word that does not answer the other."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import phrase
from gecforge.pipelines.languages.vi.analysis.letters import among, codes
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, lexicon
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.languages.vi.rules.guards import (
    ALLOWED,
    NOT_FUNCTION_WORD,
    VALID_PAIR,
    Evidence,
    is_word,
    refuses,
)
from gecforge.pipelines.languages.vi.rules.sites import (
    LONGEST_PHRASE,
    Sites,
    bounds,
    draw,
    first_char,
    id_at,
    is_free,
    keys_of,
    replace,
)
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, table_of

PAIR_RULES = ("first-half", "second-half")
_NEVER, _WHEN_ALONE, _ANYWHERE = range(3)
_LONGEST_LEAD_IN = 5  # tokens, as in "Tuy nhiên, vì ..."
_PAUSES = tuple(codes(",;:"))
_CLAUSE_ENDS = tuple(codes(".;:!?…()"))


class Pairs(NamedTuple):
    """Arrays are indexed by half. The phrases that only look like a half come last."""

    numbers: np.ndarray  # phrase -> its index
    halves: Text
    starts_half: np.ndarray  # syllable's key -> whether a phrase starts with it
    is_half: np.ndarray
    is_valid: np.ndarray  # [first, second]
    swaps: np.ndarray  # [first, second, which half changes, its replacement] -> _NEVER, _WHEN_ALONE or _ANYWHERE
    has_swap: np.ndarray  # [first, second]


def pairs() -> Pairs:
    lists = data("correlatives.toml")
    numbers: dict[str, int] = defaultdict(lambda: len(numbers))

    def halves(entry: dict[str, str], key: str) -> list[int]:
        return [numbers[half] for half in items(entry.get(key, ""))]

    valid = [pair for entry in lists["valid"] for pair in product(halves(entry, "first"), halves(entry, "second"))]
    directed = [
        ((first, second, side, wrong), _ANYWHERE if entry.get("anywhere") else _WHEN_ALONE)
        for entry in lists["swap"]
        for side, key in enumerate(("wrong_first", "wrong_second"))
        for first, second, wrong in product(halves(entry, "first"), halves(entry, "second"), halves(entry, key))
    ]
    count = len(numbers)
    is_valid, swaps = np.zeros((count, count), np.bool_), np.zeros((count, count, 2, count), np.uint8)
    is_valid[*zip(*valid, strict=True)] = True
    for place, reach in directed:
        swaps[place] = max(swaps[place], reach)
    others = halves(lists, "other_words")
    starts_half = np.zeros(len(lexicon().keys), np.bool_)
    starts_half[keys_of([half.split()[0] for half in numbers])] = True
    index = table_of(keys_of(list(numbers)), np.arange(len(numbers)))
    is_half = ~np.isin(np.arange(len(numbers)), others)
    return Pairs(index, Text.of(list(numbers)), starts_half, is_half, is_valid, swaps, swaps.max(axis=(2, 3)) > _NEVER)


@helper
def _half_at(sites: Sites, table: Pairs, at: int, start: int, end: int) -> tuple[int, int]:
    """The longest half that starts at a token, and its length."""
    if not 0 <= sites.keys[at] < len(table.starts_half) or not table.starts_half[sites.keys[at]]:
        return MISSING, 1
    before = lookup(table.numbers, phrase(sites.keys, at - 1, at + 1)) if at > start else MISSING
    for length in range(min(LONGEST_PHRASE, end - at), 0, -1):
        half = lookup(table.numbers, phrase(sites.keys, at, at + length))
        if half != MISSING:
            return half if table.is_half[half] and before == MISSING else MISSING, length
    return MISSING, 1


@helper
def _stands_alone(sites: Sites, evidence: Evidence, row: int, first: int, last: int) -> bool:
    """Whether a half is not part of a word, as "do" is of "tự do"."""
    left, right, opens_word = id_at(sites, row, first - 1), id_at(sites, row, last + 1), sites.tagging.opens_word
    if not opens_word[first] and is_word(evidence, left, sites.ids[first]):
        return False
    return right != BREAK and (opens_word[last + 1] or not is_word(evidence, sites.ids[last], right))


@helper
def _is_whole_sentence(sites: Sites, row: int, first_at: int, second_at: int) -> bool:
    start, end = bounds(sites, row)
    for at in range(second_at, end - 1):
        if among(first_char(sites.tokens.spans, at), _PAUSES):
            return False
    opens = first_at == start or sites.ids[first_at - 1] == BREAK
    return first_at - start <= _LONGEST_LEAD_IN and (opens or first_at == start + 1)


@helper
def _leaves_valid_pair(
    sites: Sites, table: Pairs, row: int, first_at: int, second_at: int, first: int, second: int, side: int
) -> bool:
    """Whether the new halves answer each other, or some third half answers one of them."""
    start, end = bounds(sites, row)
    for at in range(start, end):
        half = _half_at(sites, table, at, start, end)[0]
        if half == MISSING or at == first_at or at == second_at:
            continue
        if at < second_at and table.is_valid[half, second] and (at > first_at or side == 1):
            return True
        if at > first_at and table.is_valid[first, half] and (side == 0 or table.has_swap[first, half]):
            return True
    return table.is_valid[first, second]


@helper
def _second_half(sites: Sites, table: Pairs, row: int, first_at: int) -> int:
    """Where the half stands that answers one at `first_at`."""
    start, end = bounds(sites, row)
    first, length = _half_at(sites, table, first_at, start, end)
    for at in range(end if first == MISSING else first_at + length + 1, end):
        if among(first_char(sites.tokens.spans, at), _CLAUSE_ENDS):
            break
        half = _half_at(sites, table, at, start, end)[0]
        if half != MISSING and table.has_swap[first, half]:
            return at
    return MISSING


@helper
def _break_pair(
    sites: Sites,
    evidence: Evidence,
    table: Pairs,
    weights: np.ndarray,
    changes: Changes,
    row: int,
    first_at: int,
    first_rule: int,
    key: int,
) -> bool:
    start, end = bounds(sites, row)
    second_at = _second_half(sites, table, row, first_at)
    if second_at == MISSING:
        return False
    first, first_length = _half_at(sites, table, first_at, start, end)
    second, second_length = _half_at(sites, table, second_at, start, end)
    first_last, second_last = first_at + first_length - 1, second_at + second_length - 1
    are_words = _stands_alone(sites, evidence, row, first_at, first_last)
    are_words = are_words and _stands_alone(sites, evidence, row, second_at, second_last)
    if refuses(changes, ALLOWED if are_words else NOT_FUNCTION_WORD):
        return False
    needed, count = _WHEN_ALONE if _is_whole_sentence(sites, row, first_at, second_at) else _ANYWHERE, len(table.swaps)
    for option in range(2 * count):
        weights[option] = table.swaps[first, second, option // count, option % count] >= needed
    for attempt in range(2 * count):
        option = draw(weights, 0, 2 * count, key, attempt)
        if option < 0:
            break
        weights[option], side, wrong = 0, option // count, option % count
        at, last = (second_at, second_last) if side else (first_at, first_last)
        new_first, new_second = (first, wrong) if side else (wrong, second)
        is_valid = _leaves_valid_pair(sites, table, row, first_at, second_at, new_first, new_second, side)
        if is_free(sites, changes, row, at, last) and not refuses(changes, VALID_PAIR if is_valid else ALLOWED):
            replace(sites, changes, row, at, last, table.halves, wrong, first_rule + side)
            return True
    return False


@kernel
def find_pairs(sites: Sites, table: Pairs, rows: np.ndarray, found: np.ndarray) -> None:
    """Which rows hold both halves of a pair. This needs no tags."""
    for index in range(len(rows)):
        start, end = bounds(sites, rows[index])
        for at in range(start, end):
            found[index] = found[index] or _second_half(sites, table, rows[index], at) != MISSING


@kernel
def mismatch(
    sites: Sites,
    evidence: Evidence,
    table: Pairs,
    weights: np.ndarray,
    first_rule: int,
    rows: np.ndarray,
    keys: np.ndarray,
    changes: Changes,
) -> None:
    for index in range(len(rows)):
        row = rows[index]
        # A second change could mend the pair that the first one broke.
        is_done = False
        for rule in changes.rules[row, : changes.counts[row]]:
            is_done = is_done or 0 <= rule - first_rule < len(PAIR_RULES)
        at, end = bounds(sites, row)
        while at < end and not is_done:
            is_done = _break_pair(sites, evidence, table, weights, changes, row, at, first_rule, keys[index])
            at += 1
