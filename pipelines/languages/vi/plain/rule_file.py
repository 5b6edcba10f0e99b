"""The plain rules' own data, read once."""

from gecforge.pipelines.languages.regex_rules import RuleFile
from gecforge.pipelines.languages.vi.resources import data, items

FILE = RuleFile(data("plain_rules.toml"))


def list_of(rule: str, name: str) -> list[str]:
    """Give the entries of a list in a rule's table."""
    return items(FILE.listing(rule, name))
