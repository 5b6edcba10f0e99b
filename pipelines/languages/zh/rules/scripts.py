"""The rules know Simplified words. A Traditional sentence is read through a table, and its errors written back."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS
from gecforge.pipelines.languages.zh.analysis.scripts import converter, is_traditional
from gecforge.pipelines.text.compiled import cached_arrays

SIMPLIFIED, TRADITIONAL = range(2)


class CharacterForms(NamedTuple):
    """Each character's usual form in either script, by code point. One for one, so that no offset changes."""

    simplified: np.ndarray
    traditional: np.ndarray


def _converted(conversion: str, characters: np.ndarray) -> np.ndarray:
    table = np.arange(len(KINDS), dtype=np.uint32)
    for code in np.flatnonzero(characters).tolist():
        result = converter(conversion)(chr(code))
        if len(result) == 1 and ord(result) < len(table):
            table[code] = ord(result)
    return table


def _build_forms() -> CharacterForms:
    # Taiwan's forms, 為 and 裡, are also the ones most often typed elsewhere.
    return CharacterForms(_converted("t2s", is_traditional()), _converted("s2tw", (KINDS == HAN) & ~is_traditional()))


@cache
def character_forms() -> CharacterForms:
    """Made once, from OpenCC's conversion of each character alone."""
    return cached_arrays(CharacterForms, _build_forms, [])


def _in_script(phrase: str, table: np.ndarray) -> str:
    return "".join(chr(table[ord(char)]) if ord(char) < len(table) else char for char in phrase)


def writings(phrase: str) -> tuple[str, str]:
    """A phrase for Simplified text and for Traditional. One that was typed in Traditional is kept as typed."""
    forms = character_forms()
    simplified = _in_script(phrase, forms.simplified)
    return simplified, phrase if simplified != phrase else _in_script(phrase, forms.traditional)
