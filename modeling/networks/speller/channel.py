"""How likely one character is to be typed for another, before any training: the channel of a noisy-channel model."""

import numpy as np

from gecforge.pipelines.languages.zh.analysis.likeness import shape_likeness, sound_likeness

# Likeness is cut into five levels at these values.
_SOUND_STEPS = (0.2, 0.4, 0.7, 0.9)  # a slipped key, a fuzzy sound, another tone, the same reading
_SHAPE_STEPS = (0.2, 0.35, 0.5, 0.9)
# For each level, the log-probability of typing one such character. They sum to about one typo in fifty characters.
_BY_SOUND = np.array([-15.0, -10.5, -8.5, -7.0, -6.5])
_BY_SHAPE = np.array([-15.0, -12.0, -10.0, -8.0, -7.0])

# A relation is a level of sound and a level of shape, or else SAME.
SAME = len(_BY_SOUND) * len(_BY_SHAPE)
UNRELATED = 0
LOG_PRIORS = np.append(np.logaddexp.outer(_BY_SOUND, _BY_SHAPE), 0.0).astype(np.float32)

_ROWS_AT_ONCE = 256


def relations_of(code_points: np.ndarray) -> np.ndarray:
    """[character, character]: the relation of each pair."""
    relations = np.empty((len(code_points), len(code_points)), np.uint8)
    for start in range(0, len(code_points), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        pairs = code_points[rows, None], code_points[start:]
        sound = np.digitize(sound_likeness(*pairs), _SOUND_STEPS)
        shape = np.digitize(shape_likeness(*pairs), _SHAPE_STEPS)
        relations[rows, start:] = sound * len(_BY_SHAPE) + shape
        relations[start:, rows] = relations[rows, start:].T
    np.fill_diagonal(relations, SAME)
    return relations
