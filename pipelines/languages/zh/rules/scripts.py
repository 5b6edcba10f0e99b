"""The step after every rule: write its error in the sentence's script, or take it back if it is none there.

Rules draft in Simplified characters, and patterns in Taiwan's forms. A Simplified sentence never comes here.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import BUILT_IN_PATTERN, CODED_RULE, DEMANDED_RULE, Analysis
from gecforge.pipelines.languages.zh.analysis.characters import basic, codes
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, Lexicon, lexicon, word_id
from gecforge.pipelines.languages.zh.analysis.likeness import LOOKALIKE, shape_likeness
from gecforge.pipelines.languages.zh.analysis.rewriting import Spellings, regional_form, spellings, to_traditional
from gecforge.pipelines.languages.zh.analysis.scripts import EITHER, Forms, forms, to_simplified
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.languages.zh.rules.errors import WRONG_FORM_RULE
from gecforge.pipelines.languages.zh.rules.halves import GUARDS
from gecforge.pipelines.languages.zh.rules.links import LOOKS_ALIKE
from gecforge.pipelines.text.batch import Text, copy_into
from gecforge.pipelines.text.changes import LONGEST_CHANGE, Changes, refuse_all
from gecforge.pipelines.text.compiled import helper, kernel, view
from gecforge.pipelines.text.hashing import MISSING, lookup, table_of
from gecforge.pipelines.text.unicode import BASIC_PLANE

_LONGEST_WORD = 4  # characters of a word that may decide a character's form
_MARGIN = _LONGEST_WORD - 1
_CHAR_BITS = 16


@cache
def _changes_in(column: str) -> dict[int, int]:
    """A column of `Forms`, for `str.translate`."""
    table = getattr(forms(), column)
    [changed] = (table != np.arange(BASIC_PLANE)).nonzero()
    return dict(zip(changed.tolist(), table[changed].tolist(), strict=True))


def simplified_phrase(phrase: str) -> str:
    """A few characters in the Simplified script. Without a sentence around them, 著 and 乾 stay."""
    return phrase.translate(_changes_in("simplified"))


def writings(phrase: str) -> tuple[str, str]:
    """A phrase for Simplified text and for Traditional. One that was typed in Traditional is kept as typed."""
    simplified = simplified_phrase(phrase)
    if len(phrase) < 2:
        return simplified, phrase.translate(_changes_in("traditional"))
    text = Text.of([phrase])
    if simplified != phrase or forms().ambiguous.take(text.chars, mode="clip").any():
        simplified = to_simplified(text).to_strings()[0]
    return simplified, phrase if simplified != phrase else to_traditional(text).to_strings()[0]


@helper
def _swap_key(old: int, new: int, before: int, after: int) -> int:
    """One key for a swap of two characters and a neighbour on one side. The other, or both, are 0."""
    key = 0
    for char in (basic(old), basic(new), basic(before), basic(after)):
        key = (key << _CHAR_BITS) ^ char
    return key


@cache
def _accepted_swaps() -> np.ndarray:
    """A table of the `_swap_key` of each accepted spelling put for another."""
    keys = []
    for entry in data("scripts.toml")["accepted"].split():
        first, second = (codes(simplified_phrase(spelling)) for spelling in entry.split("="))
        at = int(first[0] == second[0] and len(first) > 1)
        before, after = [0, *first][at], [*first, 0][at + 1]
        keys += [_swap_key(first[at], second[at], before, after), _swap_key(second[at], first[at], before, after)]
    return table_of(np.array(keys, np.uint64).view(np.int64), np.ones(len(keys)))


class _Tables(NamedTuple):
    forms: Forms
    spellings: Spellings
    lexicon: Lexicon
    accepted_swaps: np.ndarray
    window: np.ndarray  # room for a change and the characters around it


class _Change(NamedTuple):
    """A row's latest change, by token."""

    row_start: int
    first: int
    end: int
    row_end: int


@view
def _latest_letters(changes: Changes, row: int) -> np.ndarray:
    latest = changes.counts[row] - 1
    return changes.letters[row, latest, : changes.lengths[row, latest]]


@helper
def _latest_change(analysis: Analysis, changes: Changes, row: int) -> _Change:
    latest = changes.counts[row] - 1
    row_start = np.int64(analysis.offsets[row])
    row_end = np.int64(analysis.offsets[row + 1])
    starts = analysis.tokens.starts[row_start:row_end]
    first = row_start + np.searchsorted(starts, changes.starts[row, latest])
    end = row_start + np.searchsorted(starts, changes.ends[row, latest])
    return _Change(row_start, first, end, row_end)  # type: ignore[arg-type]


@helper
def _form_by_word(tables: _Tables, window: np.ndarray, at: int) -> int:
    """The Traditional form of `window[at]` in the commonest word that it makes there, or else its usual one."""
    known = tables.lexicon
    form = int(tables.forms.traditional[window[at]] if window[at] < BASIC_PLANE else window[at])
    best_count = 0
    for length in range(2, _LONGEST_WORD + 1):
        for start in range(max(at - length + 1, 0), min(at, len(window) - length) + 1):
            word = word_id(known, window[start : start + length])
            if word >= FIRST_LONG and known.counts[word] > best_count:
                best_count = known.counts[word]
                form = int(tables.spellings.words[known.offsets[word] + at - start])
    return form


@helper
def _typed_form(analysis: Analysis, change: _Change, letter: int) -> int:
    """How the replaced text has a letter that the change keeps or moves. MISSING for a new one."""
    for token in range(change.first, change.end):
        typed = analysis.tokens.chars[analysis.tokens.starts[token]]
        if letter == typed or letter == analysis.keys[token]:
            return int(typed)
    return MISSING


@helper
def _convert(tables: _Tables, analysis: Analysis, change: _Change, letters: np.ndarray) -> None:
    """Turn a Simplified draft into Taiwan's forms."""
    lead = copy_into(analysis.keys[max(change.first - _MARGIN, change.row_start) : change.first], tables.window, 0)
    length = copy_into(letters, tables.window, lead)
    length = copy_into(analysis.keys[change.end : min(change.end + _MARGIN, change.row_end)], tables.window, length)
    for at in range(len(letters)):
        typed = _typed_form(analysis, change, letters[at])
        letters[at] = typed if typed != MISSING else _form_by_word(tables, tables.window[:length], lead + at)


@helper
def _is_accepted_swap(tables: _Tables, analysis: Analysis, change: _Change, at: int, letter: int) -> bool:
    old = analysis.keys[at]
    new = tables.forms.simplified[basic(letter)]
    before = analysis.keys[at - 1] if at > change.row_start else 0
    after = analysis.keys[at + 1] if at + 1 < change.row_end else 0
    for key in (_swap_key(old, new, 0, 0), _swap_key(old, new, before, 0), _swap_key(old, new, 0, after)):
        if lookup(tables.accepted_swaps, key) != MISSING:
            return True
    return False


@helper
def _is_variant(tables: _Tables, analysis: Analysis, change: _Change, letters: np.ndarray, is_built_in: bool) -> bool:
    """Whether a change only spells the same thing otherwise. The user's own rules are believed about whole words."""
    if len(letters) != change.end - change.first or not len(letters):
        return False
    standard = tables.spellings.standard
    for at in range(change.first, change.end):
        typed = analysis.tokens.chars[analysis.tokens.starts[at]]
        letter = letters[at - change.first]
        is_same = letter == typed or (letter < BASIC_PLANE and standard[letter] == standard[basic(typed)])
        if not (is_same or (is_built_in and _is_accepted_swap(tables, analysis, change, at, letter))):
            return False
    return True


@kernel
def _write_traditional(
    tables: _Tables, analysis: Analysis, origins: np.ndarray, rows: np.ndarray, changes: Changes, is_void: np.ndarray
) -> None:
    tokens = analysis.tokens
    for index, row in enumerate(rows):
        change = _latest_change(analysis, changes, row)
        letters = _latest_letters(changes, row)
        if origins[index] == CODED_RULE:
            _convert(tables, analysis, change, letters)
        sentence = tokens.chars[tokens.starts[change.row_start] : tokens.ends[change.row_end - 1]]
        for at in range(len(letters)):
            if letters[at] != _typed_form(analysis, change, letters[at]):
                letters[at] = regional_form(tables.spellings, letters[at], sentence)
        is_built_in = origins[index] == CODED_RULE or origins[index] == BUILT_IN_PATTERN
        is_void[index] = _is_variant(tables, analysis, change, letters, is_built_in)


@kernel
def _find_unshared(table: Forms, chars: np.ndarray, rows: np.ndarray, changes: Changes, is_void: np.ndarray) -> None:
    """Mark the changes that bring in a character which one of the scripts writes otherwise."""
    for index, row in enumerate(rows):
        latest = changes.counts[row] - 1
        replaced = chars[changes.starts[row, latest] : changes.ends[row, latest]]
        for letter in _latest_letters(changes, row):
            is_unshared = letter < BASIC_PLANE and (table.signs[letter] or table.traditional[letter] != letter)
            for typed in replaced:
                is_unshared = is_unshared and typed != letter
            is_void[index] |= is_unshared


def _write_in_script(analysis: Analysis, rows: np.ndarray, origins: np.ndarray, changes: Changes) -> np.ndarray:
    """Rewrite the latest change of each of these rows, and say which must be taken back.

    A sentence that could be in either script takes only errors that could be too, unless the user demands them.
    """
    is_void = np.zeros(len(rows), np.bool_)
    _find_unshared(forms(), analysis.tokens.chars, rows, changes, is_void)
    is_void &= origins != DEMANDED_RULE
    [traditional] = (analysis.writing[rows] != EITHER).nonzero()
    if len(traditional):
        window = np.empty(LONGEST_CHANGE + 2 * _MARGIN, np.uint32)
        tables = _Tables(forms(), spellings(), lexicon(), _accepted_swaps(), window)
        is_variant = np.empty(len(traditional), np.bool_)
        _write_traditional(tables, analysis, origins[traditional], rows[traditional], changes, is_variant)
        is_void[traditional] = is_variant
    return is_void


def _alike_only_in_simplified(analysis: Analysis, rows: np.ndarray, changes: Changes) -> np.ndarray:
    """Whether each row's latest change, as written, is a lookalike in name only: 村 is like 时, but not like 時."""
    latest = changes.counts[rows] - 1
    pairs = np.stack([analysis.tokens.chars[changes.starts[rows, latest]], changes.letters[rows, latest, 0]])
    # A pair that is alike in neither script comes from the user's dictionary, and is believed.
    were_alike = shape_likeness(*forms().simplified.take(pairs, mode="clip")) >= LOOKALIKE
    were_alike |= forms().ambiguous.take(pairs, mode="clip").any(axis=0)  # 乾 and 著 have no one Simplified form.
    return were_alike & (shape_likeness(*pairs) < LOOKALIKE)


def settle(analysis: Analysis, rows: np.ndarray, origins: np.ndarray, changes: Changes) -> np.ndarray:
    """See `protocol.Scripts`."""
    rules = changes.rules[rows, changes.counts[rows] - 1]
    # `wrong-form` writes Traditional characters itself, as a pattern does.
    origins = np.where(rules == WRONG_FORM_RULE, BUILT_IN_PATTERN, origins[rules])
    is_void = _write_in_script(analysis, rows, origins, changes)
    [by_shape] = (rules == LOOKS_ALIKE).nonzero()
    if len(by_shape):
        is_void[by_shape] |= _alike_only_in_simplified(analysis, rows[by_shape], changes)
    changes.counts[rows[is_void]] -= 1
    refuse_all(changes, rules[is_void], GUARDS.index("script"))
    return is_void
