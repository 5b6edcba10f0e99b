"""The Chinese rules that are code: draw one for each error, and try the next if it finds no site."""

import numpy as np

from gecforge.pipelines.languages.coded_rules import RuleWeights, next_rule, weights_by_type
from gecforge.pipelines.languages.protocol import Analysis, Dictionary, Rule
from gecforge.pipelines.languages.zh.analysis.lexicon import lexicon
from gecforge.pipelines.languages.zh.rules.bigrams import bigrams_of
from gecforge.pipelines.languages.zh.rules.halves import HALF_RULES, Halves, halves, reshape
from gecforge.pipelines.languages.zh.rules.links import LINK_RULES
from gecforge.pipelines.languages.zh.rules.samples import refusing_guards
from gecforge.pipelines.languages.zh.rules.sites import Context, Sentences
from gecforge.pipelines.languages.zh.rules.swaps import Swaps, swap, swaps_of
from gecforge.pipelines.languages.zh.rules.wrong_forms import WRONG_FORM, add_wrong_forms
from gecforge.pipelines.text.changes import Changes, draft
from gecforge.pipelines.text.compiled import helper, kernel, prefetch, prefetch_all
from gecforge.pipelines.text.hashing import mix, uniform_draws
from gecforge.schemas.recipe import Recipe

# Measured by benchmarks/reach.py.
_COVERAGES = {
    "homophone": 1.0,
    "near-pinyin": 1.0,
    "slipped-key": 1.0,
    "lookalike": 0.97,
    "commonly-confused": 0.9,
    "homophone-word": 0.75,
    "de-typo": 0.011,
    "near-synonym": 0.68,
    "extra-half": 0.76,
    "missing-half": 0.56,
    "reversed-word": 0.96,
}
# A rule is drawn in inverse proportion to its coverage, times its weight here. At full weight, these would fill
# every gap that the patterns leave.
_DRAW_WEIGHTS = {"extra-half": 0.76, "missing-half": 0.56}
# The patterns of order have so few sites that reversed-word, a fifth of learners' errors of order, would be half of
# ours. Beside them, it takes only this share of the rows that it is offered.
_REVERSED_RATE = 0.34
_DRAWN_RULES = tuple(
    Rule(error_type, name, _COVERAGES[name] / _DRAW_WEIGHTS.get(name, 1))
    for error_type, name in [*(("selection", name) for name in LINK_RULES), *HALF_RULES]
)
CODED_RULES = (*_DRAWN_RULES, WRONG_FORM)  # The last is tried before any is drawn.
WRONG_FORM_RULE = CODED_RULES.index(WRONG_FORM)
_ROWS_AHEAD = 2
_RATE_SALT = 1003  # Any number would do that the rules do not mix into a row's key.
_FIRST_HALF_RULE = len(LINK_RULES)


@helper
def _prefetch_row(analysis: Analysis, changes: Changes, row: int) -> None:
    """A batch is larger than the CPU's cache."""
    tokens = slice(analysis.offsets[row], analysis.offsets[row + 1])
    prefetch_all(analysis.keys[tokens])
    prefetch_all(analysis.units[tokens])
    prefetch_all(analysis.protection[tokens])
    prefetch_all(analysis.opens_word[tokens])
    prefetch_all(analysis.tokens.starts[tokens])
    prefetch_all(analysis.tokens.ends[tokens])
    prefetch(draft(changes, row))


@kernel
def _add(
    context: Context,
    swaps: Swaps,
    table: Halves,
    rules: RuleWeights,
    rows: np.ndarray,
    keys: np.ndarray,
    changes: Changes,
) -> None:
    for index in range(len(rows)):
        _prefetch_row(context.analysis, changes, rows[min(index + _ROWS_AHEAD, len(rows) - 1)])
        for attempt in range(len(rules.weights)):
            rule = next_rule(rules, keys[index], attempt)
            if rule < 0:
                break
            key = mix(keys[index], -1 - rule)
            if rule < _FIRST_HALF_RULE:
                is_made = swap(context, swaps, rule, rows[index], key, changes)
            else:
                is_made = reshape(context, table, rule, rows[index], key, changes)
            if is_made:
                break


class ChineseErrorMaker:
    """The tables of one dictionary, and the weights of CODED_RULES."""

    def __init__(self, recipe: Recipe, dictionary: Dictionary, weights: np.ndarray) -> None:
        self.bigrams = bigrams_of(dictionary)
        self._swaps = swaps_of(dictionary, self.bigrams)
        self._weights = weights_by_type(_DRAWN_RULES, weights[:WRONG_FORM_RULE])
        of_its_type = weights[[rule.type == WRONG_FORM.type for rule in CODED_RULES]].sum()
        self._wrong_form_share = weights[WRONG_FORM_RULE] / of_its_type if of_its_type else 0.0
        weighed = {name for name, weight in recipe.rules.items() if weight}
        is_alone = "reversed-word" in weighed and not any(name.endswith("-misplaced") for name in weighed)
        self._reversed_rate = 1.0 if is_alone else _REVERSED_RATE

    def add(self, batch: Sentences, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        analysis = batch.analysis
        counts = changes.counts[rows]
        if self._wrong_form_share and error_type == WRONG_FORM.type:
            add_wrong_forms(analysis, WRONG_FORM_RULE, self._wrong_form_share, rows, keys, changes)
        is_waiting = (changes.counts[rows] == counts) & (analysis.offsets[rows] < analysis.offsets[rows + 1])
        if error_type == "order":
            is_waiting &= uniform_draws(keys, _RATE_SALT) < self._reversed_rate
        context = Context(lexicon(), self.bigrams, analysis)
        _add(context, self._swaps, halves(), self._weights[error_type], rows[is_waiting], keys[is_waiting], changes)

    def refusing_guards(
        self, sentences: list[str], starts: np.ndarray, ends: np.ndarray, written: list[str]
    ) -> np.ndarray:
        """Judge a model's samples. See `sampled_rows.SampleJudge`."""
        return refusing_guards(self.bigrams, sentences, starts, ends, written)
