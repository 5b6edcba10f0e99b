"""Errors within a word of two characters: it gains a third, loses one, or has its two turned round."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.bigrams import spells_word, times_seen
from gecforge.pipelines.languages.protocol import ANOTHER_WORD, FITS_NEIGHBOURS, SHARED_GUARDS, Analysis
from gecforge.pipelines.languages.zh.analysis.characters import codes
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, Lexicon, lexicon, word_id
from gecforge.pipelines.languages.zh.analysis.scripts import forms
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.languages.zh.rules.links import LINK_RULES
from gecforge.pipelines.languages.zh.rules.sites import (
    LEAST_ALONE,
    NAME_TAGS,
    TAGS,
    Context,
    Word,
    is_free,
    word_around,
)
from gecforge.pipelines.text.batch import copy_into
from gecforge.pipelines.text.changes import Changes, commit, draft, refuse
from gecforge.pipelines.text.compiled import cached_on_disk, helper
from gecforge.pipelines.text.hashing import MISSING, mix, uniform_draw

GUARDS = (*SHARED_GUARDS, "stands-alone", "script")
STANDS_ALONE = GUARDS.index("stands-alone")
# The type and name of each. Among the coded rules, they follow LINK_RULES.
HALF_RULES = (("redundant", "extra-half"), ("missing", "missing-half"), ("order", "reversed-word"))
_EXTRA_HALF, _MISSING_HALF, _REVERSED = range(len(HALF_RULES))
# The tags of the words that each of these three works on.
_TAGS_OF_SHAPE = (("n", "v", "a"), ("n", "v", "a", "vn", "d", "t", "c"), ("n", "v", "a", "vn"))
_TRIES = 8
_BLENDS = 4  # of a character: the commonest bound characters that follow it in other words
_LEAST_BLENDED = 500  # the lexicon's count of those other words
# A half that the lexicon counts so often is a word by itself, of any kind or of the whole word's kind: 签 for 签署.
_FREE_CHARACTER = 8000
_FREE_IN_ITS_KIND = 250
_VERB = TAGS.index("v")
_VERBAL_NOUN = TAGS.index("vn")
_KEEPS_SECOND = 0.35  # Learners mostly keep the first half.


class Halves(NamedTuple):
    """The tables of HALF_RULES."""

    takes_shape: np.ndarray  # [shape, tag]
    is_whole: np.ndarray  # by character: whether it could stand for a word that it is half of
    is_suffix: np.ndarray  # by character: whether a word that ends with it means the same without it
    is_function_word: np.ndarray  # [place in a word of two, character]: whether it is a word of its own there
    blends: np.ndarray  # [character, n]


def _blends() -> np.ndarray:
    known = lexicon()
    table = np.zeros((FIRST_LONG, _BLENDS), np.uint16)
    is_bound = (known.counts[:FIRST_LONG] < LEAST_ALONE) & ~forms().is_traditional
    is_name = np.isin(known.tags, NAME_TAGS)
    pairs = np.flatnonzero((np.diff(known.offsets) == 2) & (known.counts >= _LEAST_BLENDED) & ~is_name)
    for start in known.offsets[pairs[np.argsort(-known.counts[pairs], kind="stable")]].tolist():
        first, second = known.chars[start : start + 2]
        if is_bound[second] and not table[first, -1]:
            table[first, np.count_nonzero(table[first])] = second
    return table


def _is_listed(name: str) -> np.ndarray:
    """By character, whether one of the lists of words.toml holds it."""
    return np.isin(np.arange(FIRST_LONG), codes(data("words.toml")[name]))


@cached_on_disk(lambda: [DATA / "words.toml"])
def halves() -> Halves:
    """What the rules need to add or drop half of a word."""
    takes_shape = np.array([np.isin(TAGS, tags) for tags in _TAGS_OF_SHAPE])
    is_function_word = np.array([_is_listed("opening_function_words"), _is_listed("closing_function_words")])
    return Halves(takes_shape, _is_listed("whole_halves"), _is_listed("suffixes"), is_function_word, _blends())


class _Site(NamedTuple):
    row: int
    word: Word
    rule: int
    key: int


@helper
def _add_half(context: Context, table: Halves, site: _Site, changes: Changes) -> bool:
    """Add a character, as if two words that overlap were run together: 参加 and 加入 give 参加入."""
    known, bigrams, analysis = context
    word = site.word
    extra = table.blends[analysis.keys[word.end - 1], int(uniform_draw(site.key, 1) ** 2 * _BLENDS)]
    if not extra:
        return False
    letters = draft(changes, site.row)
    letters[copy_into(analysis.keys[word.first : word.end], letters, 0)] = extra
    if word_id(known, letters[:3]) != MISSING or spells_word(bigrams, extra, word.right):
        return refuse(changes, site.rule, ANOTHER_WORD)
    letters[0] = extra
    end = analysis.tokens.ends[word.end - 1]
    commit(changes, site.row, end, end, 1, site.rule)
    return True


@helper
def other_half_stands_alone(context: Context, table: Halves, word: Word, dropped: int) -> bool:
    """Whether a word of two characters could do without the one at `dropped`."""
    known, _, analysis = context
    keeps_second = dropped == word.first
    half = analysis.keys[word.first + keeps_second]
    tag = _VERB if analysis.tags[word.first] == _VERBAL_NOUN else analysis.tags[word.first]
    is_free_word = known.counts[half] >= (_FREE_IN_ITS_KIND if known.tags[half] == tag else _FREE_CHARACTER)
    is_spare = table.is_suffix[analysis.keys[dropped]] and not keeps_second
    return table.is_whole[half] or is_free_word or is_spare or half == analysis.keys[dropped]


@helper
def _drop_half(context: Context, table: Halves, site: _Site, changes: Changes) -> bool:
    _, bigrams, analysis = context
    word = site.word
    keeps_second = uniform_draw(site.key, 1) < _KEEPS_SECOND
    half = analysis.keys[word.first + keeps_second]
    dropped = word.first + (not keeps_second)
    if table.is_function_word[dropped - word.first, analysis.keys[dropped]]:
        return False
    if other_half_stands_alone(context, table, word, dropped):
        return refuse(changes, site.rule, STANDS_ALONE)
    if spells_word(bigrams, word.left, half) or spells_word(bigrams, half, word.right):
        return refuse(changes, site.rule, ANOTHER_WORD)
    if times_seen(bigrams, word.left, half) and times_seen(bigrams, half, word.right):
        return refuse(changes, site.rule, FITS_NEIGHBOURS)
    commit(changes, site.row, analysis.tokens.starts[dropped], analysis.tokens.ends[dropped], 0, site.rule)
    return True


@helper
def _reverse(known: Lexicon, analysis: Analysis, site: _Site, changes: Changes) -> bool:
    first = site.word.first
    letters = draft(changes, site.row)
    letters[0] = analysis.keys[first + 1]
    letters[1] = analysis.keys[first]
    if word_id(known, letters[:2]) != MISSING:
        return refuse(changes, site.rule, ANOTHER_WORD)
    start = analysis.tokens.starts[first]
    letters[0] = analysis.tokens.chars[start + 1]
    letters[1] = analysis.tokens.chars[start]
    commit(changes, site.row, start, start + 2, 2, site.rule)
    return True


@helper
def _draw_word(known: Lexicon, table: Halves, analysis: Analysis, shape: int, row: int, key: int) -> int:
    """The first character of a word that can take a shape, each as likely. MISSING if there is none."""
    count = 0
    chosen = MISSING
    for at in range(analysis.offsets[row], analysis.offsets[row + 1]):
        if analysis.opens_word[at] and table.takes_shape[shape, analysis.tags[at]] and not analysis.protection[at]:
            if known.offsets[analysis.units[at] + 1] - known.offsets[analysis.units[at]] == 2:
                count += 1
                chosen = at if uniform_draw(key, -count) * count < 1 else chosen
    return chosen


@helper
def reshape(context: Context, table: Halves, rule: int, row: int, row_key: int, changes: Changes) -> bool:
    """Try one of HALF_RULES on a few words."""
    known, _, analysis = context
    shape = rule - len(LINK_RULES)
    for attempt in range(_TRIES):
        key = mix(row_key, attempt)
        at = _draw_word(known, table, analysis, shape, row, key)
        if at == MISSING:
            break
        site = _Site(row, word_around(analysis, row, at), rule, key)
        if not is_free(analysis, changes, row, site.word):
            continue
        if shape == _EXTRA_HALF:
            is_made = _add_half(context, table, site, changes)
        elif shape == _MISSING_HALF:
            is_made = _drop_half(context, table, site, changes)
        else:
            is_made = _reverse(known, analysis, site, changes)
        if is_made:
            return True
    return False
