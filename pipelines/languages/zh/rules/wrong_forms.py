"""The error that only Traditional text has: one character for another with the same Simplified form, as in 頭發."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Analysis, Rule
from gecforge.pipelines.languages.zh.analysis.characters import basic, codes
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, lexicon
from gecforge.pipelines.languages.zh.analysis.rewriting import Spellings, spellings
from gecforge.pipelines.languages.zh.analysis.scripts import TRADITIONAL
from gecforge.pipelines.languages.zh.analysis.words import pair_key, pair_keys
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.languages.zh.rules.sites import is_free, word_around
from gecforge.pipelines.text.changes import Changes, commit, draft
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, mixed, table_of, uniform_draw, uniform_draws
from gecforge.pipelines.text.unicode import BASIC_PLANE

WRONG_FORM = Rule("selection", "wrong-form", 0.45)  # its coverage in news
_SITES_PER_CHARACTER = 0.013  # fitted to that, and to the tenth of Tatoeba's short sentences that have a site
_MOST_FORMS = 2  # that one character is mistaken for
# Any numbers would do that the other rules do not mix into a row's key.
_TRY_SALT = 1001
_SITE_SALT = 1002


class _Tables(NamedTuple):
    wrong_forms: np.ndarray  # [character, n]. One that has fewer repeats them; 0 for none
    either_form: np.ndarray  # a table of the pairs of characters in which two forms are accepted
    spellings: Spellings
    word_starts: np.ndarray  # in `spellings.words`


@cache
def listed_forms() -> dict[str, list[str]]:
    """Each character that has wrong forms, with them."""
    entries = (entry.split(">") for entry in data("scripts.toml")["wrong_forms"].split())
    return {right: wrongs.split("/") for right, wrongs in entries}


@cache
def _tables() -> _Tables:
    wrong_forms = np.zeros((BASIC_PLANE, _MOST_FORMS), np.uint16)
    for right, wrongs in listed_forms().items():
        wrong_forms[ord(right)] = codes("".join(wrongs))
    lefts, rights = np.array([codes(word) for word in data("scripts.toml")["either_form"].split()]).T
    return _Tables(wrong_forms, table_of(pair_keys(lefts, rights), np.ones(len(lefts))), spellings(), lexicon().offsets)


@helper
def _is_site(tables: _Tables, analysis: Analysis, changes: Changes, row: int, at: int) -> bool:
    """Only a longer word shows which form is right, and the text must have that one."""
    typed = basic(analysis.tokens.chars[analysis.tokens.starts[at]])
    unit = analysis.units[at]
    if not tables.wrong_forms[typed, 0] or unit < FIRST_LONG:
        return False
    word = word_around(analysis, row, at)
    for left in range(max(at - 1, word.first), min(at + 1, word.end - 1)):
        if lookup(tables.either_form, pair_key(analysis.keys[left], analysis.keys[left + 1])) != MISSING:
            return False
    listed = tables.spellings.words[tables.word_starts[unit] + at - word.first]
    return listed == tables.spellings.standard[typed] and is_free(analysis, changes, row, word)


@kernel
def _add(tables: _Tables, analysis: Analysis, rule: int, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
    for index, row in enumerate(rows):
        sites = 0
        chosen = MISSING
        for at in range(analysis.offsets[row], analysis.offsets[row + 1]):
            if _is_site(tables, analysis, changes, row, at):
                sites += 1
                chosen = at if uniform_draw(keys[index], sites) * sites < 1 else chosen
        if chosen != MISSING:
            start = analysis.tokens.starts[chosen]
            form = int(uniform_draw(keys[index], 0) * _MOST_FORMS)
            draft(changes, row)[0] = tables.wrong_forms[analysis.tokens.chars[start], form]
            commit(changes, row, start, start + 1, 1, rule)


def add_wrong_forms(
    analysis: Analysis, rule: int, share: float, rows: np.ndarray, keys: np.ndarray, changes: Changes
) -> None:
    """Add one to about this share of the Traditional rows. `rule` is its number in `Changes.rules`."""
    [tried] = (analysis.writing[rows] == TRADITIONAL).nonzero()
    if len(tried):
        lengths = np.diff(analysis.offsets)[rows[tried]]
        site_probabilities = -np.expm1(-_SITES_PER_CHARACTER * lengths)
        tried = tried[uniform_draws(keys[tried], _TRY_SALT) * site_probabilities < share]
        _add(_tables(), analysis, rule, rows[tried], mixed(keys[tried], _SITE_SALT), changes)
