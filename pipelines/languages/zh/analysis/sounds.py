"""How characters are read, by pypinyin's table, and which readings people take for one another."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import orjson

from gecforge.pipelines.languages.files import package_file
from gecforge.pipelines.languages.zh.resources import data

_TONES = re.compile("[\u0300\u0301\u0304\u030c]")
_BLURRED = re.compile("(?<=^[zcs])h|(?<=n)g$")  # what many speakers leave out: zh as z, ang as an
_NEIGHBOURING_KEYS = [a + b for row in ("qwertyuiop", "asdfghjkl", "zxcvbnm") for a, b in pairwise(row)]


def readings_file() -> Path:
    """pypinyin's table of the readings of each character."""
    return package_file("pypinyin", "pinyin_dict.json")


@cache
def readings() -> dict[str, list[str]]:
    """Each character's usual readings, with their tones."""
    second_readings = data("confusions.toml")["second_readings"]
    usual = {}
    for code, listed in orjson.loads(readings_file().read_bytes()).items():
        char = chr(int(code))
        usual[char] = [listed.partition(",")[0], *second_readings.get(char, "").split()]
    return usual


@cache
def toneless(reading: str) -> str:
    """A reading without its tone mark, in decomposed form."""
    return _TONES.sub("", unicodedata.normalize("NFD", reading))


def _with_one_changed(sound: str, initials: list[str], finals: list[str]) -> list[str]:
    changes = [(f"^{a}(?!h)", b) for pair in initials for a, b in permutations(pair.split())]
    changes += [(f"{a}$", b) for pair in finals for a, b in permutations(pair.split())]
    return sorted({re.sub(pattern, other, sound) for pattern, other in changes} - {sound})


@cache
def fuzzy_sounds(sound: str) -> list[str]:
    """The toneless readings that many speakers do not tell from this one, and that keyboards offer to merge."""
    confusions = data("confusions.toml")
    return _with_one_changed(sound, confusions["fuzzy_initials"], confusions["fuzzy_finals"])


def near_sounds(sound: str) -> list[str]:
    """The toneless readings that differ by another initial or final that is easily misheard."""
    confusions = data("confusions.toml")
    return _with_one_changed(sound, confusions["near_initials"], confusions["near_finals"])


def slipped_sounds(sound: str) -> Iterator[str]:
    """What is typed if one letter is left out, or the key beside it is hit. Most results are no syllables."""
    for place, letter in enumerate(sound):
        beside = [pair.replace(letter, "") for pair in _NEIGHBOURING_KEYS if letter in pair]
        yield from (sound[:place] + typed + sound[place + 1 :] for typed in ["", *beside])


def sound_groups(characters: str) -> np.ndarray:
    """[(same reading, same but for the tone, nearly the same), character]: a number for each group; 0 for none."""
    toned = [readings().get(char, [""])[0] for char in characters]
    plain = list(map(toneless, toned))
    levels = toned, plain, [_BLURRED.sub("", sound) for sound in plain]
    return np.array([np.unique(["", *level], return_inverse=True)[1][1:] for level in levels])
