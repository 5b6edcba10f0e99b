"""Tell a wrong half of a pair such as "tuy ... nhưng" from a wrong conjunction. Only the whole sentence shows which."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from gecforge.pipelines.languages.notation import Element
from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.schemas.rows import Edit


class _Half(NamedTuple):
    """A rule that changes one half, and the words that it needs on either side."""

    rule: str
    before: list[re.Pattern[str]]
    after: list[re.Pattern[str]]


def _needed_words(elements: Sequence[Element]) -> list[re.Pattern[str]]:
    """A search for each element that is a list of words, and cannot be left out."""
    lists = [element.words.members() for element in elements if element.fewest and not element.words.classes]
    return [
        re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b", re.IGNORECASE)
        for words in lists
        if any(word[0].isalpha() for word in words)
    ]


@cache
def _halves(code: str) -> dict[str, list[_Half]]:
    """Return the halves of correlatives by the right word, from the language's own patterns."""
    halves = defaultdict(list)
    for entry in language_rules(code).entries:
        for pattern in entry.patterns if entry.settings.type == "correlative" else ():
            before = _needed_words(pattern.elements[: pattern.first])
            after = _needed_words(pattern.elements[pattern.end :])
            if pattern.end == pattern.first + 1 and (before or after):
                for word in pattern.elements[pattern.first].words.members():
                    halves[word].append(_Half(entry.settings.name, before, after))
    return dict(halves)


def _renamed(code: str, text: str, edit: Edit) -> Edit:
    for half in _halves(code).get(edit.replacement.lower(), ()):
        has_before = all(words.search(text, 0, edit.start) for words in half.before)
        if has_before and all(words.search(text, edit.end) for words in half.after):
            return edit._replace(type="correlative", rule=half.rule)
    return edit


def with_correlatives(code: str, text: str, edits: list[Edit]) -> list[Edit]:
    """The edits of a wrong sentence. One whose conjunction answers another of its words is named a correlative."""
    return [_renamed(code, text, edit) if edit.type == "conjunction" else edit for edit in edits]
