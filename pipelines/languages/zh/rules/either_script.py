"""The rules of Simplified Chinese for text in either script. They are shown only Simplified characters."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.protocol import BUILT_IN_PATTERN, Analysis, Counts, Dictionary
from gecforge.pipelines.languages.zh.analysis.likeness import LOOKALIKE, shape_likeness
from gecforge.pipelines.languages.zh.analysis.scripts import TRADITIONAL, forms, to_simplified
from gecforge.pipelines.languages.zh.cleaning.normalise import has_traditional
from gecforge.pipelines.languages.zh.rules import classify as simplified_classes
from gecforge.pipelines.languages.zh.rules import dictionary as simplified_dictionary
from gecforge.pipelines.languages.zh.rules import errors as simplified_rules
from gecforge.pipelines.languages.zh.rules import halves
from gecforge.pipelines.languages.zh.rules.scripts import simplified_phrase, write_in_script
from gecforge.pipelines.languages.zh.rules.sites import Sentences
from gecforge.pipelines.languages.zh.rules.wrong_forms import (
    WRONG_FORM,
    add_wrong_forms,
    listed_forms,
    site_probabilities,
)
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.hashing import mixed, uniform_draws
from gecforge.schemas.recipe import Recipe

CODED_RULES = (*simplified_rules.CODED_RULES, WRONG_FORM)
GUARDS = (*halves.GUARDS, "script")
_WRONG_FORM = CODED_RULES.index(WRONG_FORM)
_LOOKALIKE = [rule.name for rule in CODED_RULES].index("lookalike")
_SCRIPT_GUARD = GUARDS.index("script")
# Any numbers would do that the other rules do not mix into a row's key.
_TRY_SALT = 1001
_SITE_SALT = 1002


def count(sentences: Text) -> Counts:
    """A word counts as one in both scripts."""
    return simplified_dictionary.count(to_simplified(sentences))


def classify(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    """The type and rule of an error that a person made."""
    if wrong in listed_forms().get(right, ()):
        return WRONG_FORM.type, WRONG_FORM.name
    wrong_read, right_read, before, after = map(simplified_phrase, (wrong, right, *neighbours))
    if wrong_read == right_read:
        return WRONG_FORM.type, "other"
    return simplified_classes.classify(wrong_read, right_read, (before, after))


def readable_confusions(table: pa.Table) -> pa.Table:
    """A table of confusions in Simplified characters. A user may have added rows in Traditional ones."""
    columns = {name: Text.from_arrow(table[name]) for name in ("syllable", "confusion")}
    is_added = np.logical_or.reduce([has_traditional(words) for words in columns.values()])
    if not is_added.any():
        return table
    for name, words in columns.items():
        readable = words.joined(to_simplified(words)).take(np.arange(words.size) + words.size * is_added).to_arrow()
        table = table.set_column(table.schema.get_field_index(name), name, readable)
    return table


class ChineseErrorMaker:
    """The tables of one dictionary, and the weights of CODED_RULES."""

    def __init__(self, recipe: Recipe, dictionary: Dictionary, weights: np.ndarray) -> None:
        self._simplified = simplified_rules.SimplifiedErrorMaker(recipe, dictionary, weights[:-1])
        self.bigrams = self._simplified.bigrams
        of_its_type = weights[[rule.type == WRONG_FORM.type for rule in CODED_RULES]].sum()
        self._wrong_form_share = weights[_WRONG_FORM] / of_its_type if of_its_type else 0.0

    def add(self, batch: Sentences, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        if self._wrong_form_share and error_type == WRONG_FORM.type:
            [tried] = (batch.analysis.writing[rows] == TRADITIONAL).nonzero()
            if len(tried):
                draws = uniform_draws(keys[tried], _TRY_SALT) * site_probabilities(batch.analysis, rows[tried])
                tried = tried[draws < self._wrong_form_share]
                counts = changes.counts[rows]
                add_wrong_forms(batch.analysis, _WRONG_FORM, rows[tried], mixed(keys[tried], _SITE_SALT), changes)
                is_waiting = changes.counts[rows] == counts
                rows = rows[is_waiting]
                keys = keys[is_waiting]
        self._simplified.add(batch, error_type, rows, keys, changes)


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
    is_void = write_in_script(analysis, rows, np.where(rules == _WRONG_FORM, BUILT_IN_PATTERN, origins[rules]), changes)
    [by_shape] = (rules == _LOOKALIKE).nonzero()
    if len(by_shape):
        is_void[by_shape] |= _alike_only_in_simplified(analysis, rows[by_shape], changes)
    if is_void.any():
        changes.counts[rows[is_void]] -= 1
        changes.refusals[_SCRIPT_GUARD] += np.count_nonzero(is_void)
        np.add.at(changes.refused_rules, rules[is_void], 1)
    return is_void
