"""Which script a sentence is in, and how it reads in the Simplified one. The tables are OpenCC's, and scripts.toml's.

The word list and the rules know only Simplified characters. So they read a Traditional sentence through a table, one
character for one, and no offset changes.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, basic, codes
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import cached_on_disk, helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, pair, table_of
from gecforge.pipelines.text.unicode import BASIC_PLANE

# A sentence's script. EITHER is for one whose characters do not tell: 我在家.
SIMPLIFIED, TRADITIONAL, EITHER = range(3)
DATA_FILES = (DATA / "scripts.toml", DATA / "cleaning.toml")


class Forms(NamedTuple):
    """By code point, but for the last."""

    is_traditional: np.ndarray  # One that Simplified text also uses, as 乾 in 乾隆, does not count.
    signs: np.ndarray  # 1 for a character of the Traditional script alone, -1 for one of the Simplified script alone
    simplified: np.ndarray
    traditional: np.ndarray  # its commonest form in Taiwan
    ambiguous: np.ndarray  # the other Simplified form of one that has two, as 着 for 著; or 0
    keeping_pairs: np.ndarray  # a table of the pairs of characters in which such a one stays: 著名, 乾隆


@cache
def converter(name: str) -> Callable[[str], str]:
    """One of OpenCC's conversions, such as "t2s" for Traditional to Simplified."""
    from opencc import OpenCC

    return OpenCC(name).convert


def _converted(conversion: str, is_wanted: np.ndarray) -> np.ndarray:
    """A table of what OpenCC makes of some characters, each alone. All others stay."""
    table = np.arange(BASIC_PLANE, dtype=np.uint32)
    wanted = np.flatnonzero(is_wanted).tolist()
    results = converter(conversion)("\n".join(map(chr, wanted))).split("\n")
    for code, result in zip(wanted, results, strict=True):
        if len(result) == 1:
            table[code] = ord(result)
    return table


def _within_plane(table: np.ndarray) -> np.ndarray:
    """A character whose other form is beyond the basic plane stays as it is: no table has that form."""
    return np.where(table < BASIC_PLANE, table, np.arange(BASIC_PLANE)).astype(np.uint16)


def _marked(characters: str) -> np.ndarray:
    return np.isin(np.arange(BASIC_PLANE), codes(characters))


def _ambiguous_characters() -> tuple[np.ndarray, np.ndarray]:
    """`Forms.ambiguous` and `Forms.keeping_pairs`."""
    others = np.zeros(BASIC_PLANE, np.uint16)
    pairs = []
    for char, entry in data("cleaning.toml")["ambiguous"].items():
        others[ord(char)] = ord(entry["other"])
        pairs += [pair(*codes(word)) for word in entry["keeps"].split() if len(word) == 2]
    return others, table_of(np.array(pairs), np.ones(len(pairs)))


@cached_on_disk(lambda: DATA_FILES)
def forms() -> Forms:
    """The forms of each character in the two scripts."""
    lists = data("scripts.toml")
    unchanged = np.arange(BASIC_PLANE)
    han = "".join(map(chr, np.flatnonzero(KINDS == HAN).tolist()))
    in_gb2312 = _marked(han.encode("gb2312", "ignore").decode("gb2312"))
    may_be_traditional = (KINDS == HAN) & (~in_gb2312 | _marked(lists["nearly_traditional"]))

    converted = _converted("t2s", may_be_traditional)
    is_traditional = (converted != unchanged) & ~in_gb2312
    simplified = _within_plane(converted)
    for regional in ("hk2s", "tw2s"):
        simplified = _within_plane(_converted(regional, may_be_traditional & (simplified == unchanged)))[simplified]
    for form, standard in data("cleaning.toml")["regional"].items():
        if len(form) == 1:
            simplified[ord(form)] = ord(standard)
    simplified[ord("麽")] = ord("么")

    traditional = _within_plane(_converted("s2tw", (KINDS == HAN) & (simplified == unchanged)))
    for char, form in lists["usual_forms"].split():
        traditional[ord(char)] = ord(form)
    in_both = _marked(lists["in_both"] + lists["hong_kong_signs"] + lists["variants"])
    is_simplified = (traditional != unchanged) & ~in_both
    signs = (is_traditional | (simplified != unchanged)).astype(np.int8) - is_simplified
    return Forms(is_traditional, signs, simplified, traditional, *_ambiguous_characters())


@helper
def _settle_ambiguous(table: Forms, chars: np.ndarray) -> bool:
    """Make 看著 看着, and leave 著名. Returns whether anything changed."""
    has_changed = False
    for at in range(len(chars)):
        other = table.ambiguous[basic(chars[at])]
        if not other:
            continue
        stays = at > 0 and lookup(table.keeping_pairs, pair(chars[at - 1], chars[at])) != MISSING
        stays |= at + 1 < len(chars) and lookup(table.keeping_pairs, pair(chars[at], chars[at + 1])) != MISSING
        if not stays:
            chars[at] = other
            has_changed = True
    return has_changed


@kernel
def _read(sentences: Text, table: Forms, simplified: np.ndarray, scripts: np.ndarray) -> None:
    for row in range(len(scripts)):
        typed = sentences.chars[sentences.starts[row] : sentences.ends[row]]
        read = simplified[sentences.starts[row] : sentences.ends[row]]
        lead = 0
        for at in range(len(typed)):
            char = typed[at]
            read[at] = table.simplified[char] if char < BASIC_PLANE else char
            lead += table.signs[basic(char)]
        if lead < 0:
            scripts[row] = SIMPLIFIED
        else:
            has_ambiguous = _settle_ambiguous(table, read)
            scripts[row] = TRADITIONAL if lead or has_ambiguous else EITHER


def read_scripts(sentences: Text) -> tuple[Text, np.ndarray]:
    """`to_simplified` and `script_of`, in one pass."""
    simplified = sentences.chars.copy()
    scripts = np.empty(sentences.size, np.uint8)
    _read(sentences, forms(), simplified, scripts)
    return sentences._replace(chars=simplified), scripts


def to_simplified(sentences: Text) -> Text:
    """The same spans over Simplified characters. It is for reading: `cleaning/conversion.py` makes text to keep."""
    return read_scripts(sentences)[0]


def script_of(sentences: Text) -> np.ndarray:
    """For each, the script to which more of its characters belong alone, or EITHER."""
    return read_scripts(sentences)[1]


@cache
def _comparable_forms() -> np.ndarray:
    table = forms()
    result = np.where(table.ambiguous, table.ambiguous, table.simplified)
    for spelling, standard in data("cleaning.toml")["regional"].items():
        result[codes(spelling)] = result[codes(standard)]
    return result


def comparable(chars: np.ndarray) -> np.ndarray:
    """For each character, one that is the same in both scripts, whatever conversion was made. So 著名 is 着名."""
    return np.where(chars < BASIC_PLANE, _comparable_forms().take(chars, mode="clip"), chars)
