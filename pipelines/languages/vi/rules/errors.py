"""The tables of one recipe and dictionary, and the kernel that makes each type's coded errors."""

from functools import cached_property

import numpy as np

from gecforge.pipelines.languages.coded_rules import weights_by_type
from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.vi.rules.candidates import candidates_of
from gecforge.pipelines.languages.vi.rules.capitals import capital_lists, miscapitalise
from gecforge.pipelines.languages.vi.rules.catalogue import CODED_RULES
from gecforge.pipelines.languages.vi.rules.guards import usage_of
from gecforge.pipelines.languages.vi.rules.punctuation import mispunctuate
from gecforge.pipelines.languages.vi.rules.sites import Sentences
from gecforge.pipelines.languages.vi.rules.spelling import misspell
from gecforge.pipelines.languages.vi.rules.word_choice import Families, confuse_words, families_of
from gecforge.pipelines.text.changes import Changes
from gecforge.schemas.recipe import Recipe


class VietnameseErrorMaker:
    """Makes the errors of the coded rules. `weights` has one item for each of CODED_RULES."""

    def __init__(self, recipe: Recipe, dictionary: Dictionary, weights: np.ndarray) -> None:
        self._usage = usage_of(dictionary)
        self.bigrams = self._usage.bigrams
        self._candidates = candidates_of(dictionary, recipe.dictionary, self.bigrams.shares)
        self._weights = weights_by_type(CODED_RULES, weights)

    @cached_property
    def _families(self) -> Families:
        return families_of(self._usage)

    def add(self, batch: Sentences, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Try to add one error of a type to each of some rows. `keys` has each row's random key."""
        rules = self._weights[error_type]
        if error_type == "syllable":
            misspell(batch.sites, self._usage, self._candidates, rules, rows, keys, changes)
        elif error_type == "capital":
            miscapitalise(batch.sites, self._usage, capital_lists(), rules, rows, keys, changes)
        elif error_type == "punctuation":
            mispunctuate(batch.sites, rules, rows, keys, changes)
        elif rules.weights.any():
            confuse_words(batch.sites, self._usage, self._families, rows, keys, changes)
