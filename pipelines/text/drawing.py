"""Drawing by weight, inside kernels."""

import numpy as np

from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import chance


@helper
def draw(weights: np.ndarray, start: int, end: int, key: int, salt: int) -> int:
    """An index from `start` to `end`, in proportion to its weight. -1 if every weight is 0."""
    total = 0.0
    for at in range(start, end):
        total += weights[at]
    left = chance(key, salt) * total
    drawn = -1
    for at in range(start, end):
        if weights[at] > 0:
            left -= weights[at]
            drawn = at
            if left < 0:
                break
    return drawn
