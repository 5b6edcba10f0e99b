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
_BLURRED = re.compile("(?<=^[zcs])h|(?<=n)g$")


def readings_file() -> Path:
    return package_file("pypinyin", "pinyin_dict.json")


@cache
def readings() -> dict[str, list[str]]:
    """The usual ones, with their tones."""
    second, table = data("confusions.toml")["second_readings"], orjson.loads(readings_file().read_bytes())
    return {
        chr(int(code)): [own.partition(",")[0], *second.get(chr(int(code)), "").split()] for code, own in table.items()
    }


def toneless(reading: str) -> str:
    return _TONES.sub("", unicodedata.normalize("NFD", reading))


def near_sounds(sound: str) -> Iterator[str]:
    own = data("confusions.toml")
    near = [(f"^{a}(?!h)", b) for pair in own["near_initials"] for a, b in permutations(pair.split())]
    near += [(f"{a}$", b) for pair in own["near_finals"] for a, b in permutations(pair.split())]
    yield from sorted({re.sub(pattern, other, sound) for pattern, other in near} - {sound})


def sound_groups(characters: str) -> np.ndarray:
    """[(same reading, same but for the tone, nearly the same), character]: a number for each group; 0 for none."""
    toned = [readings().get(char, [""])[0] for char in characters]
    plain = list(map(toneless, toned))
    levels = toned, plain, [_BLURRED.sub("", sound) for sound in plain]
    return np.array([np.unique(["", *level], return_inverse=True)[1][1:] for level in levels])
