"""How a character is read in a given word: 会 is huì in 开会, but kuài in 会计. From pypinyin's table of phrases."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson

from gecforge.pipelines.languages.files import package_file
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, lexicon
from gecforge.pipelines.languages.zh.analysis.sounds import readings, toneless
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.text.compiled import cached_on_disk, helper
from gecforge.pipelines.text.hashing import lookup, pair, table_of

# A character's sounds are numbered, from its usual one on. Tones alone do not make another.
USUAL_SOUND = 0
SOUND_BITS = 4
_NO_STAND_IN = (1 << SOUND_BITS) - 1  # a sound that no link follows from


class _WordSounds(NamedTuple):
    table: np.ndarray  # from a word and a place in it to a sound, where that is not the usual one


@cache
def _phrases() -> dict[str, list[list[str]]]:
    return orjson.loads(package_file("pypinyin", "phrases_dict.json").read_bytes())


def _unusual(word: str) -> Iterator[tuple[int, str]]:
    """The places and readings of a word's unusual sounds. A word that the table lacks is read by its parts."""
    phrases = _phrases()
    start = 0
    while start < len(word) - 1:
        end = next((end for end in range(len(word), start + 1, -1) if word[start:end] in phrases), start + 1)
        for place, (reading, *_) in enumerate(phrases.get(word[start:end], ()), start):
            usual = readings().get(word[place], [reading])[0]
            if reading != usual and toneless(reading) != toneless(usual):
                yield place, reading
        start = end


@cache
def _sounds() -> tuple[dict[str, dict[int, str]], dict[int, int]]:
    """Each character's unusual readings by their numbers, and the entries of `_WordSounds.table`."""
    ids = FIRST_LONG + np.flatnonzero(lexicon().counts[FIRST_LONG:])
    by_character = defaultdict[str, dict[int, str]](dict)
    reading_ids: dict[tuple[str, str], int] = {}
    entries = {pair(ord(particle), 0): _NO_STAND_IN for particle in data("confusions.toml")["particles"].split()}
    for word_id, word in zip(ids.tolist(), lexicon().spellings.take(ids).to_strings(), strict=True):
        for place, reading in _unusual(word):
            known = by_character[word[place]]
            number = reading_ids.setdefault((word[place], toneless(reading)), len(known) + 1)
            known.setdefault(number, reading)
            entries[pair(word_id, place)] = number
    return by_character, entries


def readings_in_words(char: str) -> dict[int, str]:
    """All the readings that a character has in some word, by their numbers."""
    usual = {USUAL_SOUND: readings()[char][0]} if char in readings() else {}
    return usual | _sounds()[0].get(char, {})


def word_pinyin(word: str) -> tuple[str, ...]:
    """What is typed for each character of a word: its reading there, without the tone."""
    unusual = dict(_unusual(word))
    return tuple(toneless(unusual.get(place) or readings().get(char, [char])[0]) for place, char in enumerate(word))


@cached_on_disk(lambda: [DATA / "confusions.toml"])
def word_sounds() -> _WordSounds:
    """The table that `sound_at` reads."""
    entries = _sounds()[1]
    return _WordSounds(table_of(np.array(list(entries)), np.array(list(entries.values())), room=2))


@helper
def sound_at(table: np.ndarray, word: int, place: int) -> int:
    """The number of the sound that a word's character has there."""
    return max(lookup(table, pair(word, place)), USUAL_SOUND)
