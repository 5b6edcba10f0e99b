"""The metric `wer`: the share of a reference's words that an output must change to become it."""

import re
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.text.unicode import normal_form

_WORD_OR_MARK = re.compile(r"\w+|\S")


def words_of(text: str) -> list[str]:
    """Cut a text into its runs of letters and digits, and its other characters one by one."""
    return _WORD_OR_MARK.findall(normal_form("NFC", text))


def word_error_rate(outputs: Sequence[str], references: Sequence[str]) -> float:
    """Give the rate in percent, whatever the case."""
    pairs = [
        (words_of(ours.lower()), words_of(theirs.lower())) for ours, theirs in zip(outputs, references, strict=True)
    ]
    errors, words = np.sum([(Levenshtein.distance(ours, theirs), len(theirs)) for ours, theirs in pairs], axis=0)
    return float(100 * errors / max(words, 1))
