"""The word lists of data/cleaning.toml as one table, from a phrase's hash to what it signals."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from gecforge.pipelines.languages.sections import heading_pattern
from gecforge.pipelines.languages.vi.analysis.forms import phrase_keys
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import lookup, mix, table_of

# What a phrase can signal. The data file explains each list.
ABBREVIATION = 1 << 0
OPENER = 1 << 1
TITLE = 1 << 2
LETTERED = 1 << 3
SURNAME = 1 << 4
CITATION = 1 << 5
BYLINE = 1 << 6
INTRODUCTION = 1 << 7
LOST_WORDS = 1 << 8
LOST_NUMBER = 1 << 9
EXTRA_WORD = 1 << 10
SET_PHRASE = 1 << 11
NAME = 1 << 12
NO_CAPITAL = 1 << 13
RARE_WORD = 1 << 14
MAY_DOUBLE = 1 << 15
_GOES_ON = 1 << 16  # a longer phrase starts with this one

_LISTS = {
    "abbreviations": ABBREVIATION,
    "openers": OPENER,
    "titles": TITLE,
    "lettered": LETTERED,
    "surnames": SURNAME,
    "citations": CITATION,
    "bylines": BYLINE,
    "introductions": INTRODUCTION,
    "may_be_doubled": MAY_DOUBLE,
    "never_together": EXTRA_WORD,
    "set_phrases": SET_PHRASE,
    "names": NAME,
    "never_capitalised": NO_CAPITAL,
    "rare_words": RARE_WORD,
}


def _phrases() -> Iterator[tuple[str, int]]:
    lists = data("cleaning.toml")
    for name, cue in _LISTS.items():
        yield from ((phrase, cue) for phrase in items(lists[name]))
    holes = {name: items(listing) for name, listing in lists["holes"].items()}
    for before, after in (
        *product(holes["unfinished"], ",.;)"),
        *product(holes["unfinished_sentence"], ".;"),
        *product(holes["before_amounts"], holes["after_amounts"]),
    ):
        yield f"{before} {after}", LOST_WORDS
    yield from ((phrase, LOST_WORDS) for phrase in holes["closed_up"])
    yield from ((f"{word} {unit}", LOST_NUMBER) for word, unit in product(holes["before_numbers"], holes["units"]))
    yield from ((phrase, SET_PHRASE) for phrase in lists["set_phrases_with_commas"])


@cache
def cue_table() -> np.ndarray:
    """The table that `signals` and `cues_at` read."""
    cues: dict[str, int] = defaultdict(int)
    for phrase, cue in _phrases():
        cues[phrase] |= cue
        tokens = phrase.split()
        for length in range(1, len(tokens)):
            cues[" ".join(tokens[:length])] |= _GOES_ON
    return table_of(phrase_keys(list(cues)), np.array(list(cues.values())), room=8)


@cache
def reference_headings() -> re.Pattern[str]:
    """The titles of Vietnamese lists of sources."""
    lists = data("cleaning.toml")
    return heading_pattern(
        items(lists["reference_headings"]), items(lists["unmarked_reference_headings"]), ["và", "&", ",", "-"]
    )


@helper
def signals(cues: np.ndarray, key: int, cue: int) -> bool:
    """Whether the word with this lower-case hash is in the list of a cue."""
    return (max(lookup(cues, key), 0) & cue) > 0


@helper
def cues_at(cues: np.ndarray, lowered: np.ndarray, start: int) -> int:
    """The cues of all the phrases that start at a token."""
    key = lowered[start]
    entry = found = max(lookup(cues, key), 0)
    at = start + 1
    while entry & _GOES_ON and at < len(lowered):
        key = mix(key, lowered[at])
        entry = max(lookup(cues, key), 0)
        found |= entry
        at += 1
    return found


@helper
def phrase_end(cues: np.ndarray, lowered: np.ndarray, start: int, cue: int) -> int:
    """Where the shortest phrase with a cue ends that starts at a token, or 0 if there is none."""
    key = 0
    for at in range(start, len(lowered)):
        key = lowered[at] if at == start else mix(key, lowered[at])
        entry = max(lookup(cues, key), 0)
        if entry & cue:
            return at + 1
        if not entry & _GOES_ON:
            break
    return 0
