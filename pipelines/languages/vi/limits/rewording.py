"""Read a fix as whole words that give way to others, and look those up in the word list."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from gecforge.pipelines.languages.checking import Change, shared_ends
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.languages.vi.analysis.lexicon import IS_WORD, lexicon
from gecforge.pipelines.languages.vi.resources import items
from gecforge.pipelines.text.hashing import MISSING, unpaired
from gecforge.pipelines.text.unicode import normal_form

_TOKEN = re.compile(r"[\w\u0300-\u036f]+|\S")
_REACH = 80  # characters on either side of a fix that are read


class Rewording(NamedTuple):
    """The tokens `old` give way to `new`, between `before` and `after`. A token is a word or a mark, in NFC."""

    before: list[str]
    old: list[str]
    new: list[str]
    after: list[str]
    change: Change

    @classmethod
    def of(cls, change: Change) -> "Rewording":
        """For a mark without a suggestion, `old` and `new` are both the marked tokens."""
        left = change.sentence[max(change.start - _REACH, 0) : change.start]
        right = change.sentence[change.end : change.end + _REACH]
        typed = tokens_of(left + change.typed + right)
        mended = tokens_of(left + change.replacement + right)
        if change.typed == change.replacement:
            first, last = len(tokens_of(left)), len(tokens_of(right))
        else:
            first, last = shared_ends(typed, mended)
        end = len(typed) - last
        return cls(typed[:first], typed[first:end], mended[first : len(mended) - last], typed[end:], change)

    @property
    def typed(self) -> list[str]:
        """All the tokens as they were typed."""
        return self.before + self.old + self.after

    @property
    def mended(self) -> list[str]:
        """All the tokens with the fix."""
        return self.before + self.new + self.after

    @property
    def places(self) -> range:
        """Where `old` stands in `typed`."""
        return range(len(self.before), len(self.before) + len(self.old))

    @property
    def is_mere_mark(self) -> bool:
        """Whether the model has no suggestion."""
        return self.change.typed == self.change.replacement

    @property
    def only_changes_spaces(self) -> bool:
        """Whether every letter and mark stays, in either case, and words are split or joined."""
        return len(self.old) != len(self.new) and "".join(self.old).lower() == "".join(self.new).lower()

    @property
    def drops_repetition(self) -> bool:
        """Whether it only removes one of two copies that stand side by side."""
        size = len(self.old) - len(self.new)
        if size <= 0:
            return False
        typed, mended = ([key_of(token) or token.lower() for token in side] for side in (self.typed, self.mended))
        first, _ = shared_ends(typed, mended)
        is_copy = size <= first and typed[first : first + size] == typed[first - size : first]
        return is_copy and typed[first + size :] == mended[first:]

    def makes_word(self, at: int) -> bool:
        """Tell whether the token at this place becomes half of a listed word, and was none before."""
        return len(self.old) == len(self.new) and is_in_word(self.mended, at) and not is_in_word(self.typed, at)


def tokens_of(text: str) -> list[str]:
    """Give the words and marks of a text, in NFC."""
    return _TOKEN.findall(normal_form("NFC", text))


def lowered(tokens: list[str]) -> list[str]:
    """Give the tokens in small letters."""
    return [token.lower() for token in tokens]


def word_set(*listings: str) -> frozenset[str]:
    """Give the entries of some lists of a data file, in small letters."""
    return frozenset(item.lower() for listing in listings for item in items(listing))


@cache
def _ids() -> dict[str, int]:
    """Give the id of each syllable, in either placement of its tone."""
    spellings = lexicon().spellings.to_strings()
    return {spelling: at % len(lexicon().keys) for at, spelling in enumerate(spellings)}


@cache
def _listed_pairs() -> dict[tuple[int, int], int]:
    keys, flags = lexicon().listed[lexicon().listed[:, 1] != MISSING].T
    lefts, rights = unpaired(keys)
    return dict(zip(zip(lefts.tolist(), rights.tolist(), strict=True), flags.tolist(), strict=True))


def key_of(word: str) -> int | None:
    """Give one number for hoà and hòa, or for lí and lý, in either case. What is no syllable has none."""
    found = _ids().get(word.lower())
    return None if found is None else lexicon().keys.item(found)


def is_listed(word: str) -> bool:
    """Tell whether some word of the word list has this syllable."""
    found = _ids().get(word.lower())
    return found is not None and lexicon().shares.item(found) > 0


def flags_of(left: str, right: str) -> int:
    """Give the lexicon's bits, such as IS_WORD, that hold for two syllables."""
    return _listed_pairs().get((key_of(left) or 0, key_of(right) or 0), 0)


def pairs_around(tokens: list[str], at: int) -> list[tuple[str, str]]:
    """Give a token with the one before it, and with the one after it."""
    return [(tokens[first], tokens[first + 1]) for first in (at - 1, at) if 0 <= first < len(tokens) - 1]


def is_in_word(tokens: list[str], at: int) -> bool:
    """Tell whether a token makes a listed word with a neighbour."""
    return any(flags_of(*pair) & IS_WORD for pair in pairs_around(tokens, at))


@lru_cache(1 << 16)
def _letters(text: str) -> str:
    return bare(text.lower())


def only_adds_accents(typed: str, replacement: str) -> bool:
    """Tell whether words that were typed without any accent get some, and keep their letters."""
    return typed.lower() == _letters(replacement) != replacement.lower()


def slips_between(typed: str, meant: str) -> int:
    """Count the letters that are added, dropped, replaced or swapped. Accents and case do not count."""
    return OSA.distance(_letters(typed), _letters(meant))
