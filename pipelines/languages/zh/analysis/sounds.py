"""How characters are read, by pypinyin's table, and which readings learners take for one another."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
import orjson

from gecforge.pipelines.languages.files import package_file
from gecforge.pipelines.languages.zh.resources import data

_TONES = re.compile("[\u0300\u0301\u0304\u030c]")
_BLURRED = re.compile("(?<=^[zcs])h|(?<=n)g$")  # what many speakers leave out: zh as z, ang as an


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


def toneless(reading: str) -> str:
    """A reading without its tone mark, in decomposed form."""
    return _TONES.sub("", unicodedata.normalize("NFD", reading))


def near_sounds(sound: str) -> Iterator[str]:
    """The toneless readings that differ by one easily confused initial or final."""
    confusions = data("confusions.toml")
    near = [(f"^{a}(?!h)", b) for pair in confusions["near_initials"] for a, b in permutations(pair.split())]
    near += [(f"{a}$", b) for pair in confusions["near_finals"] for a, b in permutations(pair.split())]
    yield from sorted({re.sub(pattern, other, sound) for pattern, other in near} - {sound})


def sound_groups(characters: str) -> np.ndarray:
    """[(same reading, same but for the tone, nearly the same), character]: a number for each group; 0 for none."""
    toned = [readings().get(char, [""])[0] for char in characters]
    plain = list(map(toneless, toned))
    levels = toned, plain, [_BLURRED.sub("", sound) for sound in plain]
    return np.array([np.unique(["", *level], return_inverse=True)[1][1:] for level in levels])
