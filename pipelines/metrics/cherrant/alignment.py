"""The least-cost alignments of two Chinese sentences, at ChERRANT's costs.

An insertion or a deletion costs 1, and reordering n characters costs n - 1. A substitution costs the sum of three
parts: for meaning, for sound or shape, and for kind. ChERRANT takes the first from a thesaurus, and knows shapes from
a confusion list. We have neither, so every pair costs what it does there when those tables lack it.
"""

import string
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson

from gecforge.pipelines.languages.zh.analysis.sounds import readings_file, toneless
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import COMMON_HAN

# The steps that lead into a cell at its least cost.
MATCH = 1
REORDERING = 2
SUBSTITUTION = 4
INSERTION = 8
DELETION = 16

# ChERRANT's costs. Their sums are compared exactly, so they are also added in its order.
_UNKNOWN_MEANING = 4 / 6
_OTHER_SOUND = 0.5
_BOTH_WORDS = 0.25
_WORD_AND_MARK = 0.499

_MOST_SOUNDS = 8  # of one character; pypinyin lists more for only a handful


def _characters(first: str, last: str) -> set[str]:
    return set(map(chr, range(ord(first), ord(last) + 1)))


# What ChERRANT takes for punctuation. That leaves out 。《．and ’, which it therefore treats as words.
MARKS = frozenset(
    set(string.punctuation)
    | {chr(ord(mark) + 0xFEE0) for mark in string.punctuation if mark != "."}  # their full-width forms
    | _characters("｟", "､")
    | _characters("》", "】")
    | _characters("〔", "〟")
    | set("、〃〰〾〿–—‘‛“”„‟…‧﹏")
)


class Traits(NamedTuple):
    """What the costs depend on, for each numbered character."""

    is_mark: np.ndarray
    sounds: np.ndarray  # [character, reading]: a number for each toneless reading, then zeros
    fingerprints: np.ndarray  # random, so that runs with equal sums hold the same characters


class Lattice(NamedTuple):
    """Cell (i, j) stands for the first i characters of the source and the first j of the output."""

    steps: np.ndarray
    reordered: np.ndarray  # where REORDERING is a step: how many characters it covers


@helper
def _sound_alike(sounds: np.ndarray, first: int, second: int) -> bool:
    for one in range(_MOST_SOUNDS):
        if not sounds[first, one]:
            break
        for other in range(_MOST_SOUNDS):
            if sounds[first, one] == sounds[second, other]:
                return True
    return False


@helper
def _substitution_cost(traits: Traits, first: int, second: int) -> float:
    sound = 0.0 if _sound_alike(traits.sounds, first, second) else _OTHER_SOUND
    kind = _WORD_AND_MARK
    if traits.is_mark[first] == traits.is_mark[second]:
        kind = 0.0 if traits.is_mark[first] else _BOTH_WORDS
    return _UNKNOWN_MEANING + sound + kind


@helper
def _reordered_length(source: np.ndarray, output: np.ndarray, traits: Traits, costs: np.ndarray, i: int, j: int) -> int:
    """Measure the shortest runs that end at (i, j) and hold the same characters; 0 if a free step comes first."""
    balance = traits.fingerprints[source[i - 1]] - traits.fingerprints[output[j - 1]]
    for length in range(2, min(i, j) + 1):
        if costs[i - length + 1, j - length + 1] == costs[i - length, j - length]:
            break
        balance += traits.fingerprints[source[i - length]] - traits.fingerprints[output[j - length]]
        if balance == 0:
            return length
    return 0


@kernel
def _fill(source: np.ndarray, output: np.ndarray, traits: Traits, costs: np.ndarray, lattice: Lattice) -> None:
    for i in range(len(source) + 1):
        costs[i, 0] = i
        lattice.steps[i, 0] = DELETION
    for j in range(len(output) + 1):
        costs[0, j] = j
        lattice.steps[0, j] = INSERTION
    lattice.steps[0, 0] = 0
    for i in range(1, len(source) + 1):
        for j in range(1, len(output) + 1):
            if source[i - 1] == output[j - 1]:
                costs[i, j] = costs[i - 1, j - 1]
                lattice.steps[i, j] = MATCH
                continue
            length = _reordered_length(source, output, traits, costs, i, j)
            reordering = costs[i - length, j - length] + (length - 1) if length else np.inf
            substitution = costs[i - 1, j - 1] + _substitution_cost(traits, source[i - 1], output[j - 1])
            insertion = costs[i, j - 1] + 1
            deletion = costs[i - 1, j] + 1
            least = min(reordering, substitution, insertion, deletion)
            costs[i, j] = least
            lattice.reordered[i, j] = length
            lattice.steps[i, j] = (
                REORDERING * (reordering == least)
                + SUBSTITUTION * (substitution == least)
                + INSERTION * (insertion == least)
                + DELETION * (deletion == least)
            )


@cache
def _all_readings() -> dict[str, str]:
    """Return each character's readings, parted by commas, under its code point in decimal."""
    return orjson.loads(readings_file().read_bytes())


def _traits_of(characters: list[str]) -> Traits:
    sounds = np.zeros((len(characters), _MOST_SOUNDS), np.int16)
    sound_ids: dict[str, int] = {}
    for row, char in enumerate(characters):
        if COMMON_HAN[0] <= ord(char) <= COMMON_HAN[1]:
            readings = _all_readings().get(str(ord(char)), char).split(",")
            for column, sound in enumerate(list(dict.fromkeys(map(toneless, readings)))[:_MOST_SOUNDS]):
                sounds[row, column] = sound_ids.setdefault(sound, len(sound_ids) + 1)
    is_mark = np.array([char in MARKS for char in characters], np.bool_)
    return Traits(is_mark, sounds, np.random.default_rng(0).integers(1 << 62, size=len(characters)))


class Aligner:
    """Aligns any two of the sentences that it was made with."""

    def __init__(self, sentences: Iterable[str]) -> None:
        characters = sorted(set("".join(sentences)))
        self._ids = {char: number for number, char in enumerate(characters)}
        self._traits = _traits_of(characters)

    def _numbered(self, sentence: str) -> np.ndarray:
        return np.fromiter(map(self._ids.__getitem__, sentence), np.int32, len(sentence))

    def lattice(self, source: str, output: str) -> Lattice:
        """Every step of every least-cost alignment."""
        shape = len(source) + 1, len(output) + 1
        lattice = Lattice(np.empty(shape, np.uint8), np.empty(shape, np.int32))
        _fill(self._numbered(source), self._numbered(output), self._traits, np.empty(shape), lattice)
        return lattice
