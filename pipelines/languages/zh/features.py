"""Chinese, in the shape that `features.CharacterFeatures` asks for."""

import unicodedata
from collections.abc import Collection

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import DIGIT, HAN, KINDS, LATIN, PAUSE, STOP, UNKNOWN, codes
from gecforge.pipelines.languages.zh.analysis.rewriting import known_scripts
from gecforge.pipelines.languages.zh.analysis.scripts import forms, to_simplified
from gecforge.pipelines.languages.zh.analysis.sounds import sound_groups
from gecforge.pipelines.languages.zh.analysis.typo_channel import OutputCharacters

__all__ = ["known_scripts", "sound_groups", "to_simplified"]

FULL_STOP = "。"

_EDITABLE_MARKS = "，。、？！；："
# BERT's Chinese vocabulary lacks the first of each pair.
_STAND_INS = {"“": "「", "”": "」", "‘": "『", "’": "』", "—": "－", "…": "⋯"}
# Texts mix the widths of these.
_WIDE = dict(zip(",?!;:", "，？！；：", strict=True))
_SIGNS = {"simplified": -1, "traditional": 1}  # of a character that only this script has

output_vocabulary = OutputCharacters


def forms_of(char: str) -> tuple[str, ...]:
    return _WIDE.get(char, ""), char, _STAND_INS.get(char, ""), unicodedata.normalize("NFKC", char).lower()


def editable(characters: str, scripts: Collection[str]) -> frozenset[str]:
    """Names in other scripts, numbers, spaces and quotation marks stay as typed."""
    is_editable = (KINDS == HAN) & (("traditional" in scripts) | ~forms().is_traditional)
    is_editable[codes(_EDITABLE_MARKS)] = True
    return frozenset(char for char in characters if is_editable[min(ord(char), UNKNOWN)])


def is_in_word(code_points: np.ndarray) -> np.ndarray:
    return (KINDS[np.minimum(code_points, UNKNOWN)] & (HAN | DIGIT | LATIN)) > 0


def ends_clause(code_points: np.ndarray) -> np.ndarray:
    return (KINDS[np.minimum(code_points, UNKNOWN)] & (PAUSE | STOP)) > 0


def output_characters(characters: str, scripts: Collection[str]) -> str:
    """Keep the Chinese characters, but for those that only another script has."""
    foreign = [sign for script, sign in _SIGNS.items() if script not in scripts]
    code_points = np.minimum(codes(characters), UNKNOWN)
    is_kept = (KINDS[code_points] == HAN) & ~np.isin(forms().signs[code_points], foreign)
    return "".join(map(chr, code_points[is_kept].tolist()))
