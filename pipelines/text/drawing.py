"""Drawing by weight and by probability."""

import numpy as np

from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import mix, uniform_draw


@helper
def draw(weights: np.ndarray, start: int, end: int, key: int, salt: int) -> int:
    """An index from `start` to `end`, in proportion to its weight. -1 if every weight is 0."""
    candidates = weights[start:end]
    total = 0.0
    for weight in candidates:
        total += weight
    left = uniform_draw(key, salt) * total
    drawn = -1
    # This goes on to the end, which is quicker than a `break` at a place that the CPU cannot predict.
    for at, weight in enumerate(candidates):
        drawn = start + at if (weight > 0) & (left >= 0) else drawn
        left -= weight
    return drawn


@kernel
def _draw_below(keys: np.ndarray, probabilities: np.ndarray, is_drawn: np.ndarray) -> None:
    for row in range(len(keys)):
        key = mix(keys[row], len(probabilities))  # The caller makes draws of its own from the same key.
        for at in range(len(probabilities)):
            is_drawn[row, at] = probabilities[at] >= 1 or uniform_draw(key, at) < probabilities[at]


def draws_below(keys: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """[key, choice]: True with each choice's probability, independently."""
    is_drawn = np.empty((len(keys), len(probabilities)), np.bool_)
    _draw_below(keys, probabilities, is_drawn)
    return is_drawn
