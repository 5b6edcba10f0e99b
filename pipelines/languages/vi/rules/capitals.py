"""Capital errors: a name or an opening in lower case, or a capital on a common word. They need no tags."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import FIXED
from gecforge.pipelines.languages.vi.analysis.forms import ALL_LETTERS, CAPITAL, INNER_CAPITAL
from gecforge.pipelines.languages.vi.analysis.letters import lower, upper
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, FOREIGN, ids_of, is_word, lexicon
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.languages.vi.rules.catalogue import rule_index
from gecforge.pipelines.languages.vi.rules.guards import Usage
from gecforge.pipelines.languages.vi.rules.sites import (
    TRIES,
    Sites,
    bounds,
    first_char,
    gap_before,
    has_capital,
    id_at,
    is_clear,
    is_free_syllable,
)
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import LONGEST_CHANGE, Changes, commit, draft
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.drawing import draw

_OPENING_LOWERED = rule_index("opening-lowered")
_NAME_LOWERED = rule_index("name-lowered")
_ACRONYM_LOWERED = rule_index("acronym-lowered")
_CAPITAL_ADDED = rule_index("capital-added")

_COMMA = ord(",")
_AFTER_COMMA = 4.0  # Writers take a comma for a full stop, so a stray capital is this much likelier after one.
_TITLE_DISTANCE = 2  # A word this near before a name may be part of it, as in "Công ty Sông Đà".


class CapitalLists(NamedTuple):
    """The lists of data/capitals.toml, by syllable id."""

    before_names: np.ndarray
    before_either_case: np.ndarray
    may_have_capital: np.ndarray


@cache
def capital_lists() -> CapitalLists:
    """Read the lists of data/capitals.toml."""
    lists = data("capitals.toml")
    every_id = np.arange(len(lexicon().keys))
    return CapitalLists(*(np.isin(every_id, ids_of(Text.of(items(lists[key])))) for key in CapitalLists._fields))


@helper
def _is_title_case(sites: Sites, at: int) -> bool:
    shape = sites.shapes[at] & (CAPITAL | INNER_CAPITAL | ALL_LETTERS)
    return shape == (CAPITAL | ALL_LETTERS) and sites.protection[at] != FIXED


@helper
def _is_mid_sentence(sites: Sites, row: int, at: int) -> bool:
    """Whether a word or a comma comes before a token, so that it cannot open a sentence or a quotation."""
    start, _ = bounds(sites, row)
    return at > start and (sites.ids[at - 1] != BREAK or first_char(sites, at - 1) == _COMMA)


@helper
def _run_end(sites: Sites, row: int, first: int) -> int:
    """Where the run of capitalised words ends that starts at `first`."""
    _, end = bounds(sites, row)
    at = first + 1
    while at < end and _is_title_case(sites, at) and gap_before(sites, at) == 1:
        at += 1
    return at


@helper
def _is_name(sites: Sites, usage: Usage, lists: CapitalLists, row: int, first: int, end: int) -> bool:
    """Whether a run of capitalised words needs its capitals. "Chính Phủ" and the "Bộ Y" of "Bộ Y tế" do not."""
    for at in range(first, end):
        if is_word(usage.words, sites.ids[at], id_at(sites, row, at + 1)):
            return False
    if end - first > 1 or sites.ids[first] == FOREIGN:
        return True
    return lists.before_names[id_at(sites, row, first - 1)]


@helper
def _weigh_names(sites: Sites, usage: Usage, lists: CapitalLists, row: int, rule: int) -> None:
    """The sites are each name's first word, to lower all of it, or its later words, to lower one."""
    first, end = bounds(sites, row)
    while first < end:
        is_opening_word = not _is_mid_sentence(sites, row, first) and usage.words.is_function_word[sites.ids[first]]
        if is_opening_word or not _is_title_case(sites, first):
            first += 1
            continue
        run_end = _run_end(sites, row, first)
        if _is_name(sites, usage, lists, row, first, run_end):
            if rule == _NAME_LOWERED:
                sites.weights[first] = _is_mid_sentence(sites, row, first)
            else:
                for at in range(first + 1, run_end):
                    sites.weights[at] = sites.ids[at] >= FIRST_SYLLABLE
        first = run_end


@helper
def _may_gain_capital(sites: Sites, lists: CapitalLists, row: int, at: int) -> bool:
    _, end = bounds(sites, row)
    if not is_free_syllable(sites, at) or not _is_mid_sentence(sites, row, at) or lists.may_have_capital[sites.ids[at]]:
        return False
    if lists.before_either_case[sites.ids[at - 1]]:
        return False
    for other in range(at - 1, min(at + _TITLE_DISTANCE + 1, end)):
        if has_capital(sites, other):
            return False
    return True


@helper
def _weigh(sites: Sites, usage: Usage, lists: CapitalLists, row: int, rule: int) -> None:
    """Set how likely each token is to be the rule's site."""
    start, end = bounds(sites, row)
    sites.weights[start:end] = 0
    if rule == _OPENING_LOWERED:
        if start < end:
            sites.weights[start] = _is_title_case(sites, start)
    elif rule == _ACRONYM_LOWERED:
        acronym = CAPITAL | INNER_CAPITAL | ALL_LETTERS
        for at in range(start, end):
            sites.weights[at] = (sites.shapes[at] & acronym) == acronym and sites.protection[at] != FIXED
    elif rule == _CAPITAL_ADDED:
        for at in range(start, end):
            if _may_gain_capital(sites, lists, row, at):
                sites.weights[at] = _AFTER_COMMA if sites.ids[at - 1] == BREAK else 1.0
    else:
        _weigh_names(sites, usage, lists, row, rule)


@helper
def _recase(sites: Sites, changes: Changes, row: int, first: int, rule: int) -> bool:
    last = _run_end(sites, row, first) - 1 if rule == _NAME_LOWERED else first
    spans = sites.tokens.spans
    chars = spans.chars[spans.starts[first] : spans.ends[last]]
    if len(chars) > LONGEST_CHANGE or not is_clear(sites, changes, row, first, last):
        return False
    letters = draft(changes, row)
    for at in range(len(chars)):
        letters[at] = lower(chars[at])
    if rule == _CAPITAL_ADDED:
        letters[0] = upper(chars[0])
    if letters[0] == chars[0]:  # a letter whose other case the tables lack
        return False
    commit(changes, row, spans.starts[first], spans.ends[last], len(chars), rule)
    return True


@helper
def miscapitalise(
    sites: Sites, usage: Usage, lists: CapitalLists, changes: Changes, row: int, rule: int, key: int
) -> bool:
    """Try one rule at a few sites of a sentence."""
    start, end = bounds(sites, row)
    _weigh(sites, usage, lists, row, rule)
    for attempt in range(TRIES):
        at = draw(sites.weights, start, end, key, attempt)
        if at < 0:
            break
        sites.weights[at] = 0
        if _recase(sites, changes, row, at, rule):
            return True
    return False
