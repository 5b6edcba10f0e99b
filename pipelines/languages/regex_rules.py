"""Run the plain rules that a language's data/plain_rules.toml writes as regular expressions."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gecforge.pipelines.languages.plain_rules import Hit, PlainRule
from gecforge.pipelines.text.batch import Text

_CLASS_NAME = re.compile(r"\{([a-z_]+)\}")


def rule_of(entry: Mapping[str, Any]) -> PlainRule:
    """Read the name, type and precision of a table in the file."""
    return PlainRule(entry["name"], entry["type"], entry["precision"])


class RegexRules:
    """The file's [[expressions]]. In one, {name} stands for an entry of its [parts]."""

    def __init__(self, file: Mapping[str, Any]) -> None:
        def compiled(source: str) -> re.Pattern[str]:
            return re.compile(_CLASS_NAME.sub(lambda name: file["parts"][name[1]], source), re.MULTILINE)

        self._rules = [(rule_of(entry), compiled(entry["match"]), entry["write"]) for entry in file["expressions"]]

    def hits_in(self, passages: Text) -> Iterator[Hit]:
        """Search all the passages at once, each as a line."""
        lines = "\n".join(passages.to_strings())
        lengths = passages.ends - passages.starts + len("\n")
        line_starts = np.cumsum(lengths) - lengths
        for rule, pattern, template in self._rules:
            for found in pattern.finditer(lines):
                line = np.searchsorted(line_starts, found.start(), side="right") - 1
                shift = int(passages.starts[line] - line_starts[line])
                start = found.start() + shift
                end = found.end() + shift
                yield Hit(rule, start, end, found.expand(template), (start, end))
