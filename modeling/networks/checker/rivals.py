"""A word's rivals: the syllables that a writer may have meant by it, going by its spelling alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from gecforge.modeling.networks.tokens.inputs import UNKNOWN
from gecforge.modeling.networks.tokens.words import CACHED_TOKENS
from gecforge.pipelines.languages.vi.analysis.letters import TONE_MARKS, bare
from gecforge.pipelines.text.unicode import normal_form

MOST_RIVALS = 40

# How a word differs from its rival, and about how often such a slip gives one particular result.
TONE_MISSING, OTHER_TONE, OTHER_ACCENTS, KEY_MISSING, ONE_KEY, TWO_KEYS = range(6)
SLIP_ODDS = np.array([1.0, 0.35, 0.2, 0.08, 0.03, 0.001])

_MOST_KEYS_APART = 2
_LONGEST_MISSPELLING = 10  # letters
_WORDS_AT_ONCE = 1024
_TONE_KEYS = dict(zip(TONE_MARKS[1:], "fsrxj", strict=True))
_MARK_KEYS = {"ươ": "uow", "ă": "aw", "â": "aa", "ê": "ee", "ô": "oo", "ơ": "ow", "ư": "uw", "đ": "dd"}
_ONE_SOUND = {"ch": "C", "tr": "T", "gi": "G"}  # so that ch for tr, and d for gi, are one slip
_MARKED = re.compile("|".join(_MARK_KEYS))


class _Spelling(NamedTuple):
    keys: str  # as typed in Telex, with the tone last
    toneless: str
    bare: str


def _spelling(word: str) -> _Spelling:
    decomposed = normal_form("NFD", word)
    tones = "".join(_TONE_KEYS.get(char, "") for char in decomposed)
    toneless = normal_form("NFC", "".join(char for char in decomposed if char not in _TONE_KEYS))
    keys = _MARKED.sub(lambda letters: _MARK_KEYS[letters[0]], toneless)
    return _Spelling(_ONE_SOUND.get(keys[:2], keys[:2]) + keys[2:] + tones, toneless, bare(toneless))


class _Spellings(NamedTuple):
    """Of many words, as arrays that compare with each other."""

    keys: list[str]
    lengths: np.ndarray
    toneless: np.ndarray
    bare: np.ndarray
    has_tone: np.ndarray

    @classmethod
    def of(cls, words: Sequence[str]) -> "_Spellings":
        spellings = [_spelling(word) for word in words]
        return cls(
            keys=[spelling.keys for spelling in spellings],
            lengths=np.array([len(spelling.keys) for spelling in spellings]),
            toneless=np.array([hash(spelling.toneless) for spelling in spellings]),
            bare=np.array([hash(spelling.bare) for spelling in spellings]),
            has_tone=np.array([spelling.toneless != word for spelling, word in zip(spellings, words, strict=True)]),
        )


class Rivals(NamedTuple):
    """[word, rival]. A word with few rivals has UNKNOWN after them."""

    numbers: np.ndarray
    slips: np.ndarray


class RivalFinder:
    """Among the syllables of a vocabulary. `documents` says how common each of its numbers is."""

    def __init__(self, writable: Sequence[str], documents: np.ndarray) -> None:
        self._numbers = {word: number for number, word in enumerate(writable, UNKNOWN + 1) if word.isalpha()}
        self._syllables = _Spellings.of(list(self._numbers))
        self._syllable_numbers = np.array(list(self._numbers.values()))
        # A rare syllable may be the only one that fits, so being common counts for less than it does in running text.
        self._odds = np.sqrt(documents[self._syllable_numbers] + 1.0)
        self._known: dict[str, bytes] = {}

    def __call__(self, words: Sequence[str]) -> Rivals:
        """Of words as `word_of` gives them."""
        known = self._known if len(self._known) < CACHED_TOKENS else {}
        self._known = known
        new = [word for word in dict.fromkeys(words) if word not in known and _may_be_misspelled(word)]
        for start in range(0, len(new), _WORDS_AT_ONCE):
            some = new[start : start + _WORDS_AT_ONCE]
            known.update(zip(some, map(np.ndarray.tobytes, self._search(some)), strict=True))
        none = np.zeros((2, MOST_RIVALS), np.uint16).tobytes()
        joined = bytearray().join(known.get(word, none) for word in words)
        table = np.frombuffer(joined, np.uint16).reshape(-1, 2, MOST_RIVALS)
        return Rivals(table[:, 0].copy(), table[:, 1].copy())

    def _search(self, words: list[str]) -> np.ndarray:
        """[word, numbers or slips, rival]."""
        typed = _Spellings.of(words)
        meant = self._syllables
        distances = cdist(typed.keys, meant.keys, scorer=OSA.distance, score_cutoff=_MOST_KEYS_APART, dtype=np.uint8)
        is_near = (distances <= _MOST_KEYS_APART) | (typed.bare[:, None] == meant.bare)
        rows, columns = np.divmod(np.flatnonzero(is_near), len(meant.keys))
        has_same_letters = typed.toneless[rows] == meant.toneless[columns]
        is_one_key_off = distances[rows, columns] <= 1
        conditions = [
            has_same_letters & ~typed.has_tone[rows],
            has_same_letters,
            typed.bare[rows] == meant.bare[columns],
            is_one_key_off & (typed.lengths[rows] < meant.lengths[columns]),
            is_one_key_off,
        ]
        slips = np.select(conditions, [TONE_MISSING, OTHER_TONE, OTHER_ACCENTS, KEY_MISSING, ONE_KEY], TWO_KEYS)
        numbers = self._syllable_numbers[columns]
        is_other = numbers != np.array([self._numbers.get(word, UNKNOWN) for word in words])[rows]
        order = np.lexsort((-SLIP_ODDS[slips] * self._odds[columns], rows))
        order = order[is_other[order]]
        ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
        is_kept = ranks < MOST_RIVALS
        kept = order[is_kept]
        table = np.zeros((len(words), 2, MOST_RIVALS), np.uint16)
        table[rows[kept], :, ranks[is_kept]] = np.column_stack([numbers[kept], slips[kept]])
        return table


def _may_be_misspelled(word: str) -> bool:
    return len(word) <= _LONGEST_MISSPELLING and word[0].isalpha()
