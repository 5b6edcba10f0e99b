"""How likely one character is to be typed for another, before any training: the channel of a noisy-channel model."""

import numpy as np

from gecforge.pipelines.languages.features import OUTSIDE, LexiconFeatures
from gecforge.pipelines.languages.zh.analysis.characters import UNKNOWN, codes
from gecforge.pipelines.languages.zh.analysis.lexicon import character_counts, lexicon
from gecforge.pipelines.languages.zh.analysis.likeness import shape_likeness, sound_likeness
from gecforge.pipelines.languages.zh.analysis.scripts import forms
from gecforge.pipelines.languages.zh.analysis.word_lattice import Channel, lexicon_features
from gecforge.pipelines.text.unicode import BASIC_PLANE

# Likeness is cut into five levels at these values.
_SOUND_STEPS = (0.2, 0.4, 0.7, 0.9)  # a slipped key, a fuzzy sound, another tone, the same reading
_SHAPE_STEPS = (0.2, 0.35, 0.5, 0.9)
# For each level, the log-probability of typing one such character. They sum to about one typo in fifty characters.
_BY_SOUND = np.array([-15.0, -10.5, -8.5, -7.0, -6.5])
_BY_SHAPE = np.array([-15.0, -12.0, -10.0, -8.0, -7.0])

# A relation is a level of sound and a level of shape, or else _SAME.
_SAME = len(_BY_SOUND) * len(_BY_SHAPE)
_LOG_PRIORS = np.append(np.logaddexp.outer(_BY_SOUND, _BY_SHAPE), 0.0).astype(np.float32)

_ROWS_AT_ONCE = 256
_MOST_FORMS = 3  # of one Simplified character: 干, 乾 and 幹
# A keyboard offers common characters first, but rare ones get typed too.
_FREQUENCY_POWER = 0.5


def _simplified(code_points: np.ndarray) -> np.ndarray:
    """Give the characters as the word list spells them."""
    return forms().simplified[np.minimum(code_points, UNKNOWN)].astype(np.uint32)


class OutputCharacters:
    """Chinese characters, in the shape that `features.OutputVocabulary` asks for."""

    log_priors = _LOG_PRIORS

    def __init__(self, characters: str) -> None:
        self.code_points = np.array(codes(" " + characters), np.uint32)
        size = len(self.code_points)
        self.relations = np.zeros((size, size), np.uint8)
        self._columns = np.full(BASIC_PLANE, OUTSIDE, np.int64)
        self._columns[self.code_points] = np.arange(size)
        listed = _simplified(self.code_points)
        counts = character_counts(np.arange(len(lexicon().counts)), lexicon().counts)
        self.log_counts = np.log1p(counts[listed]).astype(np.float32)
        # For each character of the word list, the columns that it may stand for.
        self._forms = np.full((BASIC_PLANE, _MOST_FORMS), OUTSIDE, np.int32)
        for column, char in enumerate(listed.tolist()):
            self._forms[char, self._forms[char].argmin()] = column

    def relate(self) -> None:
        for start in range(0, len(self.code_points), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            pairs = self.code_points[rows, None], self.code_points[start:]
            sound = np.digitize(sound_likeness(*pairs), _SOUND_STEPS)
            shape = np.digitize(shape_likeness(*pairs), _SHAPE_STEPS)
            self.relations[rows, start:] = sound * len(_BY_SHAPE) + shape
            self.relations[start:, rows] = self.relations[rows, start:].T
        np.fill_diagonal(self.relations, _SAME)

    def columns(self, code_points: np.ndarray) -> np.ndarray:
        return self._columns[np.minimum(code_points, UNKNOWN)]

    def mistyped(self, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        by_relation = np.exp(_LOG_PRIORS, dtype=np.float64)
        by_relation[_SAME] = 0
        by_frequency = np.exp(_FREQUENCY_POWER * self.log_counts)
        by_frequency[OUTSIDE] = 0
        draws = rng.random(len(columns))
        typed = np.empty(len(columns), np.int64)
        for column in np.unique(columns).tolist():
            totals = np.cumsum(by_relation[self.relations[column]] * by_frequency)
            is_this = columns == column
            typed[is_this] = np.searchsorted(totals, draws[is_this] * totals[-1])
        return self.code_points[typed]

    def lexicon_features(self, code_points: np.ndarray) -> LexiconFeatures:
        channel = Channel(self._forms, self.relations, _LOG_PRIORS)
        return lexicon_features(_simplified(code_points), self.columns(code_points), channel)
