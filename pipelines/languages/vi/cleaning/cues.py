"""The word lists of data/cleaning.toml as one table, from a phrase's hash to what it signals."""

from functools import cache

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import phrase_keys
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import lookup, table_of

ABBREVIATION, OPENER, REFERENCE_HEADING, CITATION, BYLINE = (1 << bit for bit in range(5))
_LISTS = {
    "abbreviations": ABBREVIATION,
    "openers": OPENER,
    "reference_headings": REFERENCE_HEADING,
    "citations": CITATION,
    "bylines": BYLINE,
}


@cache
def cue_table() -> np.ndarray:
    lists = data("cleaning.toml")
    cues = [(phrase, flag) for name, flag in _LISTS.items() for phrase in set(items(lists[name]))]
    return table_of(phrase_keys([phrase for phrase, _ in cues]), np.array([flag for _, flag in cues]))


@helper
def signals(cues: np.ndarray, key: int, flag: int) -> bool:
    return max(lookup(cues, key), 0) & flag > 0
