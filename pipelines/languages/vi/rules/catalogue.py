"""Which Vietnamese rules are patterns and which are code, and how a kernel draws among the coded ones of one type."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import CodedRule
from gecforge.pipelines.languages.vi.resources import DATA
from gecforge.pipelines.languages.vi.rules.slips import SLIP_RULES
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.drawing import draw

RULE_FILES = tuple(sorted((DATA / "rules").glob("*.toml")))

# The last number is the rule's reach: about the share of sentences in which it finds a site.
CODED_RULES = (
    # The slips come first, so that an index in SLIP_RULES is also an index here.
    *(CodedRule("syllable", name, 1.0) for name in (*SLIP_RULES, "joined", "split", "doubled")),
    CodedRule("syllable", "stray-key", 1.0),
    CodedRule("syllable", "false-start", 1.0),
    CodedRule("syllable", "slip-in-name", 0.3),
    CodedRule("word-choice", "shared-syllable", 0.077),
    CodedRule("capital", "opening-lowered", 0.97),
    CodedRule("capital", "name-lowered", 0.45),
    CodedRule("capital", "name-part-lowered", 0.22),
    CodedRule("capital", "acronym-lowered", 0.12),
    CodedRule("capital", "capital-added", 0.99),
    CodedRule("punctuation", "space-before-mark", 0.97),
    CodedRule("punctuation", "space-missing", 0.61),
    CodedRule("punctuation", "space-inside-bracket", 0.094),
    CodedRule("punctuation", "mark-doubled", 0.97),
    CodedRule("punctuation", "bracket-unpaired", 0.094),
)


def rule_index(name: str) -> int:
    """The number by which `Changes.rules` knows a coded rule."""
    return [rule.name for rule in CODED_RULES].index(name)


class Mix(NamedTuple):
    """The weights of the coded rules when one type is asked for. Those of other types are 0."""

    weights: np.ndarray
    untried: np.ndarray  # scratch: the weights that are left for one sentence


def mix_of(error_type: str, weights: np.ndarray) -> Mix:
    """The mix of one type, from a weight for each of CODED_RULES."""
    is_of_type = np.array([rule.type == error_type for rule in CODED_RULES])
    # A rule that seldom finds a site must be drawn that much oftener to get its share.
    eagerness = weights / np.array([rule.reach for rule in CODED_RULES])
    return Mix(np.where(is_of_type, eagerness, 0.0), np.empty(len(CODED_RULES)))


@helper
def next_rule(rules: Mix, key: int, attempt: int) -> int:
    """Draw a rule that this sentence has not tried, or -1 if none is left. Attempt 0 starts a new sentence."""
    if attempt == 0:
        for rule in range(len(rules.weights)):
            rules.untried[rule] = rules.weights[rule]
    rule = draw(rules.untried, 0, len(rules.untried), key, attempt)
    if rule >= 0:
        rules.untried[rule] = 0
    return rule
