"""The syllables that a writer may have meant by a word, going by its spelling alone."""

import re
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from gecforge.pipelines.languages.features import MOST_CANDIDATES, Candidates
from gecforge.pipelines.languages.vi.analysis.letters import TONE_MARKS, bare
from gecforge.pipelines.text.unicode import normal_form

# How a word differs from the one that was meant, and about how often such a slip gives one particular result.
TONE_MISSING, OTHER_TONE, OTHER_ACCENTS, KEY_MISSING, ONE_KEY, TWO_KEYS = range(6)
SLIP_PROBABILITIES = np.array([1.0, 0.35, 0.2, 0.08, 0.03, 0.001])

_MOST_KEYS_APART = 2
_LONGEST_MISSPELLING = 10  # letters
_WORDS_AT_ONCE = 1024
_CACHED_WORDS = 200_000
_TONE_KEYS = dict(zip(TONE_MARKS[1:], "fsrxj", strict=True))
_MARK_KEYS = {"ươ": "uow", "ă": "aw", "â": "aa", "ê": "ee", "ô": "oo", "ơ": "ow", "ư": "uw", "đ": "dd"}
_ONE_SOUND = {"ch": "C", "tr": "T", "gi": "G"}  # so that ch for tr, and d for gi, are one slip
_MARKED = re.compile("|".join(_MARK_KEYS))


def _split_tone(word: str) -> tuple[str, str]:
    """Give the word without its tone, and the keys that type it in Telex, with the tone last."""
    decomposed = normal_form("NFD", word)
    tones = "".join(_TONE_KEYS.get(char, "") for char in decomposed)
    toneless = normal_form("NFC", "".join(char for char in decomposed if char not in _TONE_KEYS))
    keys = _MARKED.sub(lambda letters: _MARK_KEYS[letters[0]], toneless)
    return toneless, _ONE_SOUND.get(keys[:2], keys[:2]) + keys[2:] + tones


class _Spellings:
    """The spellings of many words, as arrays that compare with each other."""

    def __init__(self, words: Sequence[str]) -> None:
        parts = [_split_tone(word) for word in words]
        self.keys = [keys for _, keys in parts]
        self.lengths = np.array([len(keys) for keys in self.keys])
        self.toneless = np.array([hash(toneless) for toneless, _ in parts])
        self.bare = np.array([hash(bare(toneless)) for toneless, _ in parts])
        self.has_tone = self.toneless != np.array([hash(word) for word in words])


class CandidateFinder:
    """Finds the candidates of words among the syllables of a vocabulary. `counts` says how common each id is."""

    def __init__(self, ids: dict[str, int], counts: np.ndarray) -> None:
        self._ids = {word: number for word, number in ids.items() if word.isalpha()}
        self._syllables = _Spellings(list(self._ids))
        self._syllable_ids = np.array(list(self._ids.values()))
        # A rare syllable may be the only one that fits, so being common counts for less than it does in running text.
        self._priors = np.sqrt(counts[self._syllable_ids] + 1.0)
        self._known: dict[str, bytes] = {}

    def __call__(self, words: Sequence[str]) -> Candidates:
        known = self._known if len(self._known) < _CACHED_WORDS else {}
        self._known = known
        new = [word for word in dict.fromkeys(words) if word not in known and _may_be_misspelled(word)]
        for start in range(0, len(new), _WORDS_AT_ONCE):
            some = new[start : start + _WORDS_AT_ONCE]
            known.update(zip(some, map(np.ndarray.tobytes, self._search(some)), strict=True))
        none = np.zeros((2, MOST_CANDIDATES), np.uint16).tobytes()
        joined = bytearray().join(known.get(word, none) for word in words)
        table = np.frombuffer(joined, np.uint16).reshape(-1, 2, MOST_CANDIDATES)
        return Candidates(table[:, 0].copy(), table[:, 1].copy())

    def _search(self, words: list[str]) -> np.ndarray:
        """Give the candidates as [word, (ids, slips), candidate]."""
        typed = _Spellings(words)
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
        ids = self._syllable_ids[columns]
        is_other = ids != np.array([self._ids.get(word, 0) for word in words])[rows]
        order = np.lexsort((-SLIP_PROBABILITIES[slips] * self._priors[columns], rows))
        order = order[is_other[order]]
        ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
        is_kept = ranks < MOST_CANDIDATES
        kept = order[is_kept]
        table = np.zeros((len(words), 2, MOST_CANDIDATES), np.uint16)
        table[rows[kept], :, ranks[is_kept]] = np.column_stack([ids[kept], slips[kept]])
        return table


def _may_be_misspelled(word: str) -> bool:
    return len(word) <= _LONGEST_MISSPELLING and word[0].isalpha()
