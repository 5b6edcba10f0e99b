"""The Vietnamese rules that are code. All others are patterns, in data/rules."""

from gecforge.pipelines.languages.protocol import Rule
from gecforge.pipelines.languages.vi.rules.slips import SLIP_RULES

# The last number is the rule's coverage: about the share of sentences in which it finds a site. errors.py tells
# a rule's type by its place here.
CODED_RULES = (
    # The slips come first, so that an index in SLIP_RULES is also an index here.
    *(Rule("syllable", name, 1.0) for name in (*SLIP_RULES, "joined", "split", "doubled")),
    Rule("syllable", "stray-key", 1.0),
    Rule("syllable", "false-start", 1.0),
    Rule("syllable", "slip-in-name", 0.33),
    Rule("capital", "opening-lowered", 0.97),
    Rule("capital", "name-lowered", 0.48),
    Rule("capital", "name-part-lowered", 0.25),
    Rule("capital", "acronym-lowered", 0.14),
    Rule("capital", "capital-added", 0.99),
    Rule("punctuation", "space-before-mark", 0.97),
    Rule("punctuation", "space-missing", 0.66),
    Rule("punctuation", "space-inside-bracket", 0.12),
    Rule("punctuation", "mark-doubled", 0.97),
    Rule("punctuation", "bracket-unpaired", 0.12),
)


def rule_index(name: str) -> int:
    """The number by which `Changes.rules` knows a coded rule."""
    return [rule.name for rule in CODED_RULES].index(name)
