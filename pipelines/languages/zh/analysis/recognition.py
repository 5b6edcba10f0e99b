"""Whether a text is Chinese, in either script."""

import numpy as np

from gecforge.pipelines.languages.zh.analysis.foreign import (
    ALPHABETIC,
    CHINESE,
    CHINESE_PER_NEIGHBOUR,
    NEIGHBOUR,
    script_signs,
)
from gecforge.pipelines.text.batch import Text

_LETTERS_PER_CHARACTER = 4  # A word of an alphabet has about so many for each character of its Chinese equal.


def recognises(sample: str) -> bool:
    """Tell whether it is mostly Chinese characters, with too few kana and Hangul to be Japanese or Korean."""
    counts = np.bincount(script_signs().take(Text.of([sample]).chars, mode="clip"), minlength=ALPHABETIC + 1)
    outweighs_letters = _LETTERS_PER_CHARACTER * counts[CHINESE] > counts[ALPHABETIC]
    return bool(outweighs_letters and counts[CHINESE] > 2 * CHINESE_PER_NEIGHBOUR * counts[NEIGHBOUR])
