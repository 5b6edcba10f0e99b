"""jieba's words, found from a misspelling: by all characters but one, or by their sounds."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.files import package_file
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, basic
from gecforge.pipelines.languages.zh.analysis.heteronyms import readings_in_words, word_pinyin
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, lexicon
from gecforge.pipelines.languages.zh.analysis.sounds import readings, readings_file, sound_groups, toneless
from gecforge.pipelines.text.batch import Text, offsets_of
from gecforge.pipelines.text.compiled import cached_on_disk, helper, kernel, view
from gecforge.pipelines.text.hashing import MISSING, absorb, lookup, table_of
from gecforge.pipelines.text.unicode import BASIC_PLANE

LONGEST_WORD = 6  # Under 1% of jieba's words are longer.
BY_SOUND = -1  # in place of a hole: any character may differ, if it sounds nearly the same


class NearWords(NamedTuple):
    """Groups of words. A word is in one for each of its characters, and in one for its sounds."""

    sounds: np.ndarray  # for each code point, a number above all code points
    groups: np.ndarray  # a table from a key to its group
    offsets: np.ndarray  # of each group in `words`
    words: np.ndarray  # ids in the lexicon


@helper
def _key(sounds: np.ndarray, chars: np.ndarray, hole: int) -> int:
    state = 1
    for at in range(len(chars)):
        char = basic(chars[at])
        state = absorb(state, sounds[char] if hole == BY_SOUND else char * (at != hole))
    return state


@kernel
def _keys(sounds: np.ndarray, words: Text, hole: int, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        keys[index] = _key(sounds, words.chars[words.starts[index] : words.ends[index]], hole)


def _as_read(ids: np.ndarray) -> Text:
    """The words' spellings, with a plain homophone for a character that has another sound there: 块计 for 会计."""
    plain = {toneless(usual[0]): char for char, usual in readings().items() if KINDS[basic(ord(char))] == HAN}
    words = lexicon().spellings.take(ids).to_strings()
    heteronyms = {char for char in readings() if len(readings_in_words(char)) > 1}
    for at, word in enumerate(words):
        if not heteronyms.isdisjoint(word):
            words[at] = "".join(map(plain.get, word_pinyin(word), word))
    return Text.of(words)


@cached_on_disk(lambda: [package_file("jieba", "dict.txt"), readings_file()])
def near_words() -> NearWords:
    """The groups of words that differ in one character or sound alike."""
    han = np.flatnonzero(KINDS == HAN)
    sounds = np.full(BASIC_PLANE, BASIC_PLANE, np.int64)
    sounds[han] += sound_groups("".join(map(chr, han.tolist())))[-1]
    known = lexicon()
    lengths = np.diff(known.offsets)
    ids = FIRST_LONG + np.flatnonzero((known.counts[FIRST_LONG:] > 0) & (lengths[FIRST_LONG:] <= LONGEST_WORD))
    members = []
    keys = []
    for hole in (BY_SOUND, *range(LONGEST_WORD)):
        members.append(ids[lengths[ids] > hole])
        keys.append(np.empty(len(members[-1]), np.int64))
        spellings = _as_read(ids) if hole == BY_SOUND else known.spellings.take(members[-1])
        _keys(sounds, spellings, hole, keys[-1])
    distinct, groups, sizes = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    words = np.concatenate(members)[np.argsort(groups, kind="stable")].astype(np.int32)
    return NearWords(sounds, table_of(distinct, np.arange(len(distinct))), offsets_of(sizes), words)


@view
def words_like(near: NearWords, chars: np.ndarray, hole: int) -> np.ndarray:
    """Return the ids of the words that differ from these characters at most at the hole, or BY_SOUND."""
    group = lookup(near.groups, _key(near.sounds, chars, hole))
    start = 0 if group == MISSING else near.offsets[group]
    end = 0 if group == MISSING else near.offsets[group + 1]
    return near.words[start:end]
