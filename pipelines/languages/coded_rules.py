"""How a language's kernels draw among its coded rules of one type."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Rule
from gecforge.pipelines.text.batch import copy_into
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.drawing import draw


class RuleWeights(NamedTuple):
    """The weights of the coded rules when one type is asked for. Those of other types are 0."""

    weights: np.ndarray
    untried: np.ndarray  # scratch: the weights that are left for one sentence


def weights_by_type(rules: Sequence[Rule], weights: np.ndarray) -> dict[str, RuleWeights]:
    """Return the weights to draw by for each type, from a recipe's weight for each rule."""
    types = np.array([rule.type for rule in rules])
    # A rule that seldom finds a site must be drawn that much oftener to get its share.
    scaled = weights / np.array([rule.coverage for rule in rules])
    return {name: RuleWeights(np.where(types == name, scaled, 0.0), np.empty(len(rules))) for name in types.tolist()}


@helper
def next_rule(rules: RuleWeights, key: int, attempt: int) -> int:
    """Draw a rule that this sentence has not tried, or -1 if none is left. Attempt 0 starts a new sentence."""
    if attempt == 0:
        copy_into(rules.weights, rules.untried, 0)
    rule = draw(rules.untried, 0, len(rules.untried), key, attempt)
    if rule >= 0:
        rules.untried[rule] = 0
    return rule
