"""The Vietnamese rules that are code. All others are patterns, in data/rules."""

from gecforge.pipelines.languages.protocol import CodedRule
from gecforge.pipelines.languages.vi.rules.slips import SLIP_RULES

# The last number is the rule's coverage: about the share of sentences in which it finds a site.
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
