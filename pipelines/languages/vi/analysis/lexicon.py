"""Every well-formed syllable as a number, with what underthesea's word list says of it and of its neighbours."""

import re
import unicodedata
from collections import defaultdict
from itertools import pairwise, product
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
from gecforge.pipelines.text.compiled import cached_on_disk, helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, pair, table_of

# Ids below FIRST_SYLLABLE stand for what is not a syllable.
BREAK = 0  # punctuation, or the edge of a sentence
NUMBER = 1
FOREIGN = 2
FIRST_SYLLABLE = 3
_STAND_INS = ["<break>", "<number>", "<other>"]

# The ways in which a token is written.
PLAIN = 0
TONE_FIRST = 1  # hòa
TONE_LAST = 2  # hoà
UNACCENTED = 3  # no syllable, but it would be one with its accents: duoc
_WAY_BITS = 2
_WAY_MASK = (1 << _WAY_BITS) - 1

# What the lists say of two syllables in a row.
IN_ENTRY = 1 << 0  # they are neighbours in some entry of the word list
IS_WORD = 1 << 1  # they are a whole entry
REVERSIBLE = 1 << 2  # either order is right
JOINABLE = 1 << 3  # they may be written without a space
VARIANTS = 1 << 4  # they are two accepted spellings of one word
REPEATABLE = 1 << 5  # a syllable that may stand twice
SOMETIMES_ALIKE = 1 << 6  # they are different words, of which either may do in some places

# The shorter the list that holds a word, the commoner the word.
_WORD_LISTS = {"corpus/data/Viet11K.txt": 6.0, "corpus/data/Viet22K.txt": 2.0, "corpus/data/Viet74K.txt": 1.0}
# A word list understates the commonest words, so each of those in common.toml gets this much more of running text.
_FUNCTION_WORD_SHARE = 0.003
_CONTENT_WORD_SHARE = 0.002
# The syllables that look like short words of English, French, Portuguese or Spanish: man, thing, là, mão, têm.
_INTERNATIONAL = re.compile("(?:[bcdghlmnprstv]|ch|th|tr|qu)?(?:[aeiouy]+(?:[mn]|ng)?|[àáèéêìíòóôùú]|ão|[éê]m|[áóú]n)")


class Lexicon(NamedTuple):
    """The tables that kernels look syllables up in."""

    table: np.ndarray  # lower-case hash -> `_entry` of its id and way of writing
    letters: np.ndarray  # the spellings end to end, then all of them again with the tone placed as in hoà
    offsets: np.ndarray
    keys: np.ndarray  # id -> the id that stands for all its accepted spellings
    shares: np.ndarray  # id -> estimated share of running text; 0 if not in the word list
    is_function_word: np.ndarray
    is_unit: np.ndarray
    is_name_particle: np.ndarray
    is_telling: np.ndarray  # id -> whether it is a syllable unlike the words of other languages
    listed: np.ndarray  # pair of keys -> IN_ENTRY | IS_WORD | ...

    @property
    def spellings(self) -> Text:
        """The spelling of each id."""
        return Text.packed(self.letters, self.offsets)


def _entry(syllable_id: int, way: int) -> int:
    return (syllable_id << _WAY_BITS) | way


@helper
def listed(lexicon: Lexicon, left: int, right: int) -> int:
    """The bits IN_ENTRY, IS_WORD and so on that hold for two syllables in a row."""
    return max(lookup(lexicon.listed, pair(lexicon.keys[left], lexicon.keys[right])), 0)


@helper
def is_word(lexicon: Lexicon, left: int, right: int) -> bool:
    """Whether two syllables are a word of the word list."""
    return (listed(lexicon, left, right) & IS_WORD) > 0


@helper
def is_in_entry(lexicon: Lexicon, left: int, right: int) -> bool:
    """Whether two syllables are neighbours in an entry of the word list, however long."""
    return (listed(lexicon, left, right) & IN_ENTRY) > 0


@helper
def id_of(lexicon: Lexicon, lowered: int) -> int:
    """The id of the word with this lower-case hash: a syllable's, or FOREIGN."""
    found = lookup(lexicon.table, lowered)
    return FOREIGN if found == MISSING else found >> _WAY_BITS


@kernel
def _identify(table: np.ndarray, forms: Forms, ids: np.ndarray, ways: np.ndarray) -> None:
    for at in range(len(ids)):
        shape = forms.shapes[at]
        found = lookup(table, forms.lowered[at]) if shape & ALL_LETTERS else MISSING
        if found != MISSING:
            ids[at] = found >> _WAY_BITS
            ways[at] = found & _WAY_MASK
            continue
        ways[at] = PLAIN
        if shape & NUMERIC:
            ids[at] = NUMBER
        elif shape & (ALL_LETTERS | CAPITAL | SMALL):
            ids[at] = FOREIGN
        else:
            ids[at] = BREAK


def identify(forms: Forms) -> tuple[np.ndarray, np.ndarray]:
    """Each token's id, and the way it is written."""
    ids = np.empty(len(forms.shapes), np.uint16)
    ways = np.empty(len(forms.shapes), np.uint8)
    _identify(lexicon().table, forms, ids, ways)
    return ids, ways


def ids_of(spellings: Text) -> np.ndarray:
    """The ids of syllables and stand-ins that a table spells out."""
    forms = forms_of(spellings)
    ids, _ = identify(forms)
    for stand_in, key in enumerate(phrase_keys(_STAND_INS)):
        ids[forms.exact == key] = stand_in
    return ids


def pairs_with(flags: int) -> np.ndarray:
    """The keys of the pairs of syllables for which the lists set any of these bits."""
    keys, values = lexicon().listed.T
    return np.sort(keys[(values != MISSING) & ((values & flags) > 0)])


def _word_list(relative: str) -> list[str]:
    return unicodedata.normalize("NFC", underthesea_file(relative).read_text(encoding="utf-8")).splitlines()


def _listed_pairs(ids: dict[str, int], keys: np.ndarray) -> np.ndarray:
    flags: dict[int, int] = defaultdict(int)

    def mark(left: str, right: str, flag: int) -> None:
        if left in ids and right in ids:
            flags[pair(keys[ids[left]], keys[ids[right]])] |= flag

    for entry in _word_list("corpus/data/Viet74K.txt"):
        syllables = entry.lower().split()
        is_word = len(syllables) == 2 and entry.islower()
        for left, right in pairwise(syllables):
            mark(left, right, (IN_ENTRY | IS_WORD) if is_word else IN_ENTRY)
        for left, right in re.findall(r"(\w+)-(?=(\w+))", entry.lower()):
            mark(left, right, JOINABLE)
    spellings = data("spellings.toml")
    for name, flag in (("variants", VARIANTS), ("sometimes_alike", SOMETIMES_ALIKE)):
        for group in map(items, spellings[name]):
            for left, right in product(group, group):
                mark(left, right, flag)
    for left, right in map(str.split, items(spellings["reversible"])):
        mark(left, right, REVERSIBLE)
        mark(right, left, REVERSIBLE)
    for left, right in map(str.split, items(spellings["joined"])):
        mark(left, right, JOINABLE)
    for word in items(spellings["repeatable"]):
        mark(word, word, REPEATABLE)
    return table_of(np.array(list(flags)), np.array(list(flags.values())))


def lexicon_files() -> list[Path]:
    """The files that the lexicon is built from."""
    data_files = [DATA / name for name in ("syllables.toml", "spellings.toml", "common.toml")]
    return data_files + [underthesea_file(relative) for relative in _WORD_LISTS]


@cached_on_disk(lexicon_files)
def lexicon() -> Lexicon:
    """The word list, arranged for the kernels."""
    syllables = inventory()
    spellings = _STAND_INS + list(syllables)
    ids = {spelling: number for number, spelling in enumerate(syllables, FIRST_SYLLABLE)}
    codes = {bare(spelling): _entry(FOREIGN, UNACCENTED) for spelling in syllables}
    keys = np.arange(len(spellings), dtype=np.uint16)
    for spelling, syllable in syllables.items():
        number = ids[spelling]
        codes[spelling] = _entry(number, TONE_FIRST if syllable.has_two_placements else PLAIN)
        if syllable.has_two_placements:
            ids[syllable.spelled(tone_last=True)] = number
            codes[syllable.spelled(tone_last=True)] = _entry(number, TONE_LAST)
        # lý and lí are one word, and so are quý and quí.
        if syllable.vowel == "y" and (not syllable.glide or syllable.onset == "k"):
            keys[number] = ids.get(syllable._replace(vowel="i").spelled(), number)

    shares = np.zeros(len(spellings))
    for relative, weight in _WORD_LISTS.items():
        found = [ids[word] for entry in _word_list(relative) for word in entry.lower().split() if word in ids]
        shares += weight * np.bincount(found, minlength=len(spellings))
    shares /= 2 * shares.sum()
    common = data("common.toml")
    function_words = [ids[word] for word in items(common["function_words"])]
    shares[function_words] += _FUNCTION_WORD_SHARE
    shares[[ids[word] for word in items(common["content_words"])]] += _CONTENT_WORD_SHARE

    text = Text.of(spellings + _STAND_INS + [syllable.spelled(tone_last=True) for syllable in syllables.values()])
    return Lexicon(
        table=table_of(phrase_keys(list(codes)), np.array(list(codes.values())), room=4),
        letters=text.chars,
        offsets=np.append(text.starts, text.ends[-1]),
        keys=keys,
        shares=shares / shares.sum(),
        is_function_word=np.isin(np.arange(len(spellings)), function_words),
        is_unit=np.isin(spellings, items(common["units"])),
        is_name_particle=np.isin(spellings, items(common["name_particles"])),
        is_telling=np.array([word in syllables and not _INTERNATIONAL.fullmatch(word) for word in spellings]),
        listed=_listed_pairs(ids, keys),
    )
