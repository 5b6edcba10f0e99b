"""Compiled patterns at work: what the rest of gecforge calls."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.applying import (
    NEEDS_CODED_RULES,
    NEEDS_TAGS,
    SITE,
    SITES_TRIED,
    WIDEST_SEARCH,
    Context,
    Task,
    apply_patterns,
)
from gecforge.pipelines.generators.patterns.compiled_patterns import CompiledPatterns
from gecforge.pipelines.generators.patterns.compiling import IndexedPatterns
from gecforge.pipelines.generators.patterns.matching import Search
from gecforge.pipelines.generators.patterns.phrases import nothing_found
from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.notation import MOST_ELEMENTS
from gecforge.pipelines.languages.protocol import WRITINGS, Analysis, Language
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.hashing import MISSING, mixed

# Tries to add one error to each of some rows: (rows, their keys, changes).
AddErrors = Callable[[np.ndarray, np.ndarray, Changes], None]


class Choices(NamedTuple):
    """The groups of patterns that may make an error, and how to choose among them."""

    groups: np.ndarray  # int64; one may be CODED
    weights: np.ndarray  # [row, choice]
    rates: np.ndarray  # by pattern


def _output_units(lang: Language, compiled: CompiledPatterns) -> np.ndarray:
    offsets = compiled.letter_offsets
    phrases = Text(compiled.letters, offsets[:-1:WRITINGS].copy(), offsets[1::WRITINGS].copy())
    analysis = lang.analyse(phrases).analysis
    starts = analysis.offsets[:-1]
    ends = analysis.offsets[1:]
    has_phrase = starts < ends
    units = np.full((phrases.size, 2), MISSING, np.int32)
    units[has_phrase, 0] = analysis.units[starts[has_phrase]]
    units[has_phrase, 1] = analysis.units[ends[has_phrase] - 1]
    return units


class Matcher:
    """Patterns with one corpus's bigrams. `rule_types` has a type for every rule that `Changes` can name."""

    def __init__(
        self, lang: Language, patterns: IndexedPatterns, bigrams: Bigrams, rule_types: np.ndarray, first_rule: int
    ) -> None:
        self.index, self.compiled = patterns
        self.context = Context(bigrams, _output_units(lang, self.compiled), first_rule, rule_types, lang.IS_SPACED)


class BatchMatcher:
    """A matcher and one batch of sentences. It remembers the phrases that it has found in them."""

    def __init__(self, matcher: Matcher, analysis: Analysis, tag: Callable[[np.ndarray], None]) -> None:
        self._matcher = matcher
        self._analysis = analysis
        self._tag = tag

    @cached_property
    def _search(self) -> Search:
        analysis = self._analysis
        return Search(
            phrases=self._matcher.index,
            compiled=self._matcher.compiled,
            analysis=analysis,
            found=nothing_found(len(analysis.keys)),
            has_capital=np.empty(len(analysis.keys), np.bool_),
            token_groups=np.empty(len(analysis.keys), np.int64),
            row_groups=np.zeros(len(analysis.is_tagged), np.int64),
            is_scanned=np.zeros(len(analysis.is_tagged), np.bool_),
            starts=np.empty(WIDEST_SEARCH, np.int64),
            places=np.zeros(MOST_ELEMENTS + 1, np.int64),
            taken=np.zeros(MOST_ELEMENTS, np.int64),
        )

    def add(
        self, rows: np.ndarray, keys: np.ndarray, choices: Choices, changes: Changes, coded: AddErrors | None = None
    ) -> None:
        """Try to add one error to each row. The kernel hands back the rows that need tags or a coded rule."""
        untried = choices.weights
        while len(rows):
            outcomes = np.empty(len(rows), np.uint8)
            task = Task(rows, keys, choices.groups, untried, choices.rates, outcomes, np.empty(SITES_TRIED, SITE))
            apply_patterns(self._search, self._matcher.context, task, changes)
            if not outcomes.any():  # All are FINISHED, which is 0.
                break
            comes_back = outcomes == NEEDS_TAGS
            untagged = rows[comes_back]
            if len(untagged):
                self._tag(untagged)
                self._analysis.is_tagged[untagged] = True
            [handed_over] = (outcomes == NEEDS_CODED_RULES).nonzero()
            if coded and len(handed_over):
                counts = changes.counts[rows[handed_over]]
                coded(rows[handed_over], mixed(keys[handed_over], NEEDS_CODED_RULES), changes)
                comes_back[handed_over] = changes.counts[rows[handed_over]] == counts
            rows = rows[comes_back]
            keys = keys[comes_back]
            untried = untried[comes_back]
