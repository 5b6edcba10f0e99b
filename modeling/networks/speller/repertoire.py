"""The characters that a speller may change and write. Each has a column in its scores."""

from collections.abc import Collection

import numpy as np

from gecforge.modeling.networks.speller.channel import LOG_PRIORS, SAME, relations_of
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, UNKNOWN, codes
from gecforge.pipelines.languages.zh.analysis.lexicon import lexicon
from gecforge.pipelines.languages.zh.analysis.scripts import forms
from gecforge.pipelines.text.unicode import BASIC_PLANE

OUTSIDE = 0  # the column of all other characters
_MOST_FORMS = 3  # of one Simplified character: 干, 乾 and 幹
_SIGNS = {"simplified": -1, "traditional": 1}  # of a character that only this script has
# A keyboard offers common characters first, but rare ones get typed too.
_FREQUENCY_POWER = 0.5


def characters_to_write(vocabulary: str, scripts: Collection[str]) -> str:
    """Its Chinese characters, but for those that only another script has."""
    foreign = [sign for script, sign in _SIGNS.items() if script not in scripts]
    code_points = np.minimum(codes(vocabulary), UNKNOWN)
    is_kept = (KINDS[code_points] == HAN) & ~np.isin(forms().signs[code_points], foreign)
    return "".join(map(chr, code_points[is_kept].tolist()))


def simplified(code_points: np.ndarray) -> np.ndarray:
    """As the word list spells them."""
    return forms().simplified[np.minimum(code_points, UNKNOWN)].astype(np.uint32)


def _character_counts() -> np.ndarray:
    """For each code point, how often the word list has seen it in any word."""
    known = lexicon()
    return np.bincount(known.chars, np.repeat(known.counts, np.diff(known.offsets)), BASIC_PLANE)


class Repertoire:
    """`relations` is [column, column]. It is empty until it is loaded with a model's weights, or `relate` fills it."""

    def __init__(self, characters: str) -> None:
        self.code_points = np.array(codes(" " + characters), np.uint32)
        self.size = len(self.code_points)
        self.relations = np.zeros((self.size, self.size), np.uint8)
        self._columns = np.full(BASIC_PLANE, OUTSIDE, np.int64)
        self._columns[self.code_points] = np.arange(self.size)
        listed = simplified(self.code_points)
        self.log_counts = np.log1p(_character_counts()[listed]).astype(np.float32)
        # For each character of the word list, the columns that it may stand for.
        self.forms = np.full((BASIC_PLANE, _MOST_FORMS), OUTSIDE, np.int32)
        for column, char in enumerate(listed.tolist()):
            self.forms[char, self.forms[char].argmin()] = column

    def relate(self) -> None:
        """For a new model. A stored one keeps the relations that it was trained with."""
        self.relations[:] = relations_of(self.code_points)

    def columns(self, code_points: np.ndarray) -> np.ndarray:
        """The column of each."""
        return self._columns[np.minimum(code_points, UNKNOWN)]

    def mistyped(self, columns: np.ndarray, shuffler: np.random.Generator) -> np.ndarray:
        """For each column, the code point of another character, drawn from the channel."""
        by_relation = np.exp(LOG_PRIORS, dtype=np.float64)
        by_relation[SAME] = 0
        by_frequency = np.exp(_FREQUENCY_POWER * self.log_counts)
        by_frequency[OUTSIDE] = 0
        draws = shuffler.random(len(columns))
        typed = np.empty(len(columns), np.int64)
        for column in np.unique(columns).tolist():
            totals = np.cumsum(by_relation[self.relations[column]] * by_frequency)
            is_this = columns == column
            typed[is_this] = np.searchsorted(totals, draws[is_this] * totals[-1])
        return self.code_points[typed]
