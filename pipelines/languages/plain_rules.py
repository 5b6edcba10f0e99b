"""What the plain rules need from a language. Each `languages/<code>/plain_rules.py` is a module of this shape."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from gecforge.pipelines.text.batch import Text


class PlainRule(NamedTuple):
    """A rule that finds an error without a network. It is named after the rule that makes that error."""

    name: str
    type: str
    precision: float  # the share of its hits in published text that are real errors, rightly mended


class Hit(NamedTuple):
    """A rule puts `replacement` in place of the characters from `start` to `end`."""

    rule: PlainRule
    start: int
    end: int
    replacement: str
    evidence: tuple[int, int]  # the wider range that shows the error, such as both copies of a doubled word


class PlainRules(Protocol):
    """The rules of one language."""

    def hits_in(self, passages: Text, sentences: Text) -> Iterator[Hit]:
        """Find errors in some sentences, and between them. Both batches lie in order over the same characters."""


@cache
def plain_rules_of(code: str) -> PlainRules:
    """Give the module of the language with this code, such as "vi"."""
    return cast(PlainRules, import_module(f"gecforge.pipelines.languages.{code}.plain_rules"))
