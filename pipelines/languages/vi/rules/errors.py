"""The tables of one recipe and dictionary, and the kernel that makes each type's coded errors."""

import numpy as np

from gecforge.pipelines.languages.coded_rules import RuleWeights, next_rule, weights_by_type
from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.vi.rules.candidates import Candidates, candidates_of
from gecforge.pipelines.languages.vi.rules.capitals import CapitalLists, capital_lists, miscapitalise
from gecforge.pipelines.languages.vi.rules.catalogue import CODED_RULES, rule_index
from gecforge.pipelines.languages.vi.rules.guards import Usage, usage_of
from gecforge.pipelines.languages.vi.rules.punctuation import mispunctuate
from gecforge.pipelines.languages.vi.rules.sites import Sentences, Sites
from gecforge.pipelines.languages.vi.rules.spelling import misspell
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.compiled import kernel
from gecforge.pipelines.text.hashing import mix
from gecforge.schemas.recipe import Recipe

_FIRST_CAPITAL_RULE = rule_index("opening-lowered")
_FIRST_PUNCTUATION_RULE = rule_index("space-before-mark")


@kernel
def _add(
    sites: Sites,
    usage: Usage,
    candidates: Candidates,
    capitals: CapitalLists,
    rules: RuleWeights,
    rows: np.ndarray,
    keys: np.ndarray,
    changes: Changes,
) -> None:
    """Draw a rule by its weight. One that finds no site gives way to another."""
    for index in range(len(rows)):
        for attempt in range(len(rules.weights)):
            rule = next_rule(rules, keys[index], attempt)
            if rule < 0:
                break
            key = mix(keys[index], -1 - rule)
            if rule < _FIRST_CAPITAL_RULE:
                is_made = misspell(sites, usage, candidates, changes, rows[index], rule, key)
            elif rule < _FIRST_PUNCTUATION_RULE:
                is_made = miscapitalise(sites, usage, capitals, changes, rows[index], rule, key)
            else:
                is_made = mispunctuate(sites, changes, rows[index], rule, key)
            if is_made:
                break


class VietnameseErrorMaker:
    """Makes the errors of the coded rules. `weights` has one item for each of CODED_RULES."""

    def __init__(self, recipe: Recipe, dictionary: Dictionary, weights: np.ndarray) -> None:
        self._usage = usage_of(dictionary)
        self.bigrams = self._usage.bigrams
        self._candidates = candidates_of(dictionary, recipe.dictionary, self.bigrams.shares)
        self._weights = weights_by_type(CODED_RULES, weights)

    def add(self, batch: Sentences, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Try to add one error of a type to each of some rows. `keys` has each row's random key."""
        rules = self._weights[error_type]
        _add(batch.sites, self._usage, self._candidates, capital_lists(), rules, rows, keys, changes)
