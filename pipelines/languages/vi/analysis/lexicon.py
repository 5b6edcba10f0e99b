"""Every well-formed syllable as a number, with what underthesea's word list says of it and of its neighbours."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import (
    ALL_LETTERS,
    CAPITAL,
    NUMERIC,
    SMALL,
    Forms,
    forms_of,
    phrase_keys,
)
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.languages.vi.analysis.syllables import inventory
from gecforge.pipelines.languages.vi.resources import DATA, data, items, underthesea_file
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import cached_arrays, helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, table_of

# Ids below FIRST_SYLLABLE stand for what is not a syllable.
BREAK, NUMBER, FOREIGN, FIRST_SYLLABLE = range(4)
_STAND_INS = ["<break>", "<number>", "<other>"]
# How a token is written. UNACCENTED is no syllable, but would be one with its accents: duoc.
PLAIN, TONE_FIRST, TONE_LAST, UNACCENTED = range(4)
# What the lists say of two syllables in a row.
IN_ENTRY, IS_WORD, REVERSIBLE, JOINABLE, VARIANTS, REPEATABLE = (1 << bit for bit in range(6))

# The shorter the list that holds a word, the commoner the word.
_WORD_LISTS = {"corpus/data/Viet11K.txt": 6.0, "corpus/data/Viet22K.txt": 2.0, "corpus/data/Viet74K.txt": 1.0}
_FUNCTION_WORD_SHARE, _CONTENT_WORD_SHARE = 0.003, 0.002


class Lexicon(NamedTuple):
    table: np.ndarray  # lower-case hash -> 4 * id + way of writing
    letters: np.ndarray  # the spellings end to end, then all of them again with the tone placed as in hoà
    offsets: np.ndarray
    keys: np.ndarray  # id -> the id that stands for all its accepted spellings
    shares: np.ndarray  # id -> estimated share of running text; 0 if not in the word list
    is_function_word: np.ndarray
    is_unit: np.ndarray
    listed: np.ndarray  # pair of keys -> IN_ENTRY | IS_WORD | ...

    @property
    def spellings(self) -> Text:
        return Text.packed(self.letters, self.offsets)


@helper
def pair(left: int, right: int) -> int:
    return int(left) << 16 | int(right)


@helper
def listed(lexicon: Lexicon, left: int, right: int) -> int:
    return max(lookup(lexicon.listed, pair(lexicon.keys[left], lexicon.keys[right])), 0)


@kernel
def _identify(table: np.ndarray, forms: Forms, ids: np.ndarray, ways: np.ndarray) -> None:
    for at in range(len(ids)):
        shape = forms.shapes[at]
        found = lookup(table, forms.lowered[at]) if shape & ALL_LETTERS else MISSING
        if found != MISSING:
            ids[at], ways[at] = found >> 2, found & 3
        else:
            word = shape & (ALL_LETTERS | CAPITAL | SMALL)
            ids[at], ways[at] = NUMBER if shape & NUMERIC else FOREIGN if word else BREAK, PLAIN


def identify(forms: Forms) -> tuple[np.ndarray, np.ndarray]:
    """Each token's id, and the way it is written."""
    ids, ways = np.empty(len(forms.shapes), np.uint16), np.empty(len(forms.shapes), np.uint8)
    _identify(lexicon().table, forms, ids, ways)
    return ids, ways


def ids_of(spellings: Text) -> np.ndarray:
    """The ids of syllables and stand-ins that a table spells out."""
    forms = forms_of(spellings)
    ids, _ = identify(forms)
    for stand_in, key in enumerate(phrase_keys(_STAND_INS)):
        ids[forms.exact == key] = stand_in
    return ids


def _entries(relative: str) -> list[str]:
    return unicodedata.normalize("NFC", underthesea_file(relative).read_text(encoding="utf-8")).splitlines()


def _listed_pairs(ids: dict[str, int], keys: np.ndarray) -> np.ndarray:
    flags: dict[int, int] = defaultdict(int)

    def mark(left: str, right: str, flag: int) -> None:
        if left in ids and right in ids:
            flags[pair(keys[ids[left]], keys[ids[right]])] |= flag

    for entry in _entries("corpus/data/Viet74K.txt"):
        syllables = entry.lower().split()
        for left, right in pairwise(syllables):
            mark(left, right, IN_ENTRY | IS_WORD * (len(syllables) == 2 and entry.islower()))
        for left, right in re.findall(r"(\w+)-(?=(\w+))", entry.lower()):
            mark(left, right, JOINABLE)
    spellings = data("spellings.toml")
    for group in map(items, spellings["variants"]):
        for left in group:
            for right in group:
                mark(left, right, VARIANTS)
    for left, right in map(str.split, items(spellings["reversible"])):
        mark(left, right, REVERSIBLE)
        mark(right, left, REVERSIBLE)
    for left, right in map(str.split, items(spellings["joined"])):
        mark(left, right, JOINABLE)
    for word in items(spellings["repeatable"]):
        mark(word, word, REPEATABLE)
    return table_of(np.array(list(flags)), np.array(list(flags.values())))


def _make() -> Lexicon:
    syllables = inventory()
    spellings = _STAND_INS + list(syllables)
    ids = {spelling: number for number, spelling in enumerate(syllables, FIRST_SYLLABLE)}
    codes = {bare(spelling): 4 * FOREIGN + UNACCENTED for spelling in syllables}
    keys = np.arange(len(spellings), dtype=np.uint16)
    for spelling, syllable in syllables.items():
        number = ids[spelling]
        codes[spelling] = 4 * number + TONE_FIRST * syllable.has_two_placements
        if syllable.has_two_placements:
            ids[syllable.spelled(tone_last=True)] = number
            codes[syllable.spelled(tone_last=True)] = 4 * number + TONE_LAST
        if syllable.vowel == "y" and (not syllable.glide or syllable.onset == "k"):
            keys[number] = ids.get(syllable._replace(vowel="i").spelled(), number)

    shares = np.zeros(len(spellings))
    for relative, weight in _WORD_LISTS.items():
        found = [ids[word] for entry in _entries(relative) for word in entry.lower().split() if word in ids]
        shares += weight * np.bincount(found, minlength=len(spellings))
    shares /= 2 * shares.sum()
    common = data("common.toml")
    function_words = [ids[word] for word in items(common["function_words"])]
    shares[function_words] += _FUNCTION_WORD_SHARE
    shares[[ids[word] for word in items(common["content_words"])]] += _CONTENT_WORD_SHARE

    text = Text.of(spellings + _STAND_INS + [syllable.spelled(tone_last=True) for syllable in syllables.values()])
    return Lexicon(
        table_of(phrase_keys(list(codes)), np.array(list(codes.values()))),
        text.chars,
        np.append(text.starts, text.ends[-1]),
        keys,
        shares / shares.sum(),
        np.isin(np.arange(len(spellings)), function_words),
        np.isin(spellings, items(common["units"])),
        _listed_pairs(ids, keys),
    )


def lexicon_files() -> list[Path]:
    own = [DATA / name for name in ("syllables.toml", "spellings.toml", "common.toml")]
    return own + [underthesea_file(relative) for relative in _WORD_LISTS]


@cache
def lexicon() -> Lexicon:
    return cached_arrays(Lexicon, _make, lexicon_files())
