"""Find the sentences that stand under a heading such as "References"."""

import re
from itertools import compress

import numpy as np

from gecforge.pipelines.text.batch import Text

HEADING_MARKS = (ord("="), ord("#"))  # "== wiki ==" and "## Markdown"
_UNMARKED_LEVEL = 99  # below every marked heading, so that any of those ends its section
_LONGEST_UNMARKED = 24
_NUMBERING = r"[0-9.、 ]*+"
_TRAILING_MARKS = r"[=#:：.。 ]*+"


def heading_pattern(titles: list[str], unmarked: list[str], conjunctions: list[str]) -> re.Pattern[str]:
    """What the heading of a list of references looks like.

    It may join titles, as "Notes and references" does. Those in `unmarked` count even on a line without marks.
    """
    title, unmarked_title, conjunction = ("|".join(map(re.escape, words)) for words in (titles, unmarked, conjunctions))
    marked = f"[=#]++{_NUMBERING}(?:{title})(?: ?(?:{conjunction}) ?(?:{title})){{0,2}}"
    return re.compile(f"(?:{marked}|{unmarked_title}){_TRAILING_MARKS}", re.IGNORECASE)


def _level(line: str) -> int:
    return len(line) - len(line.lstrip("=#")) or _UNMARKED_LEVEL


def under_references(
    sentences: Text, owners: np.ndarray, may_be_heading: np.ndarray, heading: re.Pattern[str]
) -> np.ndarray:
    """For each sentence: whether it is in a list of references. One ends at the next heading of its level or above."""
    is_marked = may_be_heading & np.isin(sentences.chars[sentences.starts], HEADING_MARKS)
    is_short = may_be_heading & (sentences.ends - sentences.starts <= _LONGEST_UNMARKED)
    candidates = np.flatnonzero(is_marked | is_short)
    lines = sentences.take(candidates).to_strings()
    found = np.zeros(sentences.size, np.bool_)
    for title in compress(range(len(lines)), map(heading.fullmatch, lines)):
        start = candidates[title]
        if found[start]:
            continue
        end = owners.searchsorted(owners[start], side="right")
        for later in range(title + 1, candidates.searchsorted(end)):
            if is_marked[candidates[later]] and _level(lines[later]) <= _level(lines[title]):
                end = candidates[later]
                break
        found[start:end] = True
    return found & ~is_marked
