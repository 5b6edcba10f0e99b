"""Read a language's data/plain_rules.toml, and run those of its rules that are regular expressions."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gecforge.pipelines.languages.plain_rules import Hit, PlainRule
from gecforge.pipelines.text.batch import Text

_PART_NAME = re.compile(r"\{([a-z_]+)\}")


class Lines:
    """Passages as the lines of one string, which an expression searches much faster than each alone."""

    def __init__(self, passages: Text) -> None:
        self.string = "\n".join(passages.to_strings())
        self._passages = passages
        lengths = passages.ends - passages.starts + len("\n")
        self._starts = np.cumsum(lengths) - lengths

    def passage_at(self, at: int) -> int:
        """Give the number of the passage that holds a place of the string."""
        return int(self._starts.searchsorted(at, side="right")) - 1

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Give a range of the string as it counts in the passages' characters."""
        passage = self.passage_at(start)
        shift = self._passages.starts.item(passage) - self._starts.item(passage)
        return start + shift, end + shift


class RuleFile:
    """The contents of a data/plain_rules.toml."""

    def __init__(self, contents: Mapping[str, Any]) -> None:
        self._parts = contents["parts"]
        self._tables = contents["rules"]
        self.rules = {
            key: PlainRule(entry["name"], entry["type"], entry["precision"]) for key, entry in self._tables.items()
        }
        self._expressions = [
            (self.rules[key], self.compiled(source), template)
            for key, entry in self._tables.items()
            for source, template in entry.get("expressions", ())
        ]

    def listing(self, rule: str, name: str) -> str:
        """Give a list in a rule's table, as it is written. It is empty if the rule has none of that name."""
        return self._tables[rule].get(name, "")

    def compiled(self, source: str) -> re.Pattern[str]:
        """Compile an expression in which {name} stands for an entry of the file's [parts]."""
        while _PART_NAME.search(source):
            source = _PART_NAME.sub(lambda name: self._parts[name[1]], source)
        return re.compile(source, re.MULTILINE)

    def hits_in(self, lines: Lines) -> Iterator[Hit]:
        """Run the file's expressions."""
        for rule, pattern, template in self._expressions:
            for found in pattern.finditer(lines.string):
                span = lines.span(*found.span())
                yield Hit(rule, *span, found.expand(template), span)
