"""Which characters belong to the Traditional script alone, by OpenCC's tables."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS
from gecforge.pipelines.text.compiled import cached_arrays


class Scripts(NamedTuple):
    is_traditional: np.ndarray


@cache
def converter(name: str) -> Callable[[str], str]:
    """One of OpenCC's conversions, such as "t2s" for Traditional to Simplified."""
    from opencc import OpenCC

    return OpenCC(name).convert


def _build_scripts() -> Scripts:
    marks = np.zeros(len(KINDS), np.bool_)
    for code in np.flatnonzero(KINDS == HAN).tolist():
        char = chr(code)
        marks[code] = not char.encode("gb2312", "ignore") and converter("t2s")(char) != char
    return Scripts(marks)


@cache
def is_traditional() -> np.ndarray:
    """For each code point of the basic plane. One that Simplified text also uses, as 乾 in 乾隆, does not count."""
    return cached_arrays(Scripts, _build_scripts, []).is_traditional
