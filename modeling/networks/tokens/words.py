"""What the detector knows of a token by itself: its entry in a vocabulary, and its spelling."""

import hashlib
from functools import lru_cache

import numpy as np

from gecforge.pipelines.languages.vi.analysis.letters import TONE_MARKS
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.text.batch import Tokens
from gecforge.pipelines.text.hashing import numbered
from gecforge.pipelines.text.unicode import normal_form

CACHED_TOKENS = 200_000
_LONGEST_TOKEN = 256  # No word is as long, and the caches would hold on to a whole line without spaces.
_DIGEST_LENGTH = 8  # hexadecimal digits: enough to tell 24,000 words apart, and too few to give a long one back

# A spelling has three sets of letters (all, the first, the last), then the tone, then four facts of the token's form.
_LETTERS = "abcdđefghijklmnopqrstuvwxyzăâêôơư0"
_LETTER_SET = 1 + len(_LETTERS)  # The first of a set stands for every other character.
_TONES_AT = 3 * _LETTER_SET
_FORM_AT = _TONES_AT + len(TONE_MARKS)
SPELLING_FEATURES = _FORM_AT + 4

_WITHOUT_TONES = dict.fromkeys(map(ord, "".join(TONE_MARKS)))
_ZEROS = str.maketrans("123456789ð", "000000000đ")


def distinct_tokens(tokens: Tokens) -> tuple[list[str], np.ndarray]:
    """Each distinct token once, and every token's index among them. An overlong one loses its middle."""
    firsts, indices = numbered(tokens.spans.hashes())
    strings = tokens.spans.take(firsts).to_strings()
    return [text if len(text) <= _LONGEST_TOKEN else text[:_LONGEST_TOKEN] + text[-1] for text in strings], indices


def starts_with_capital(tokens: list[str]) -> np.ndarray:
    """For each one."""
    return np.array([token[0].isupper() for token in tokens], np.bool_)


@lru_cache(CACHED_TOKENS)
def word_of(token: str) -> str:
    """The same for both cases, both tone placements, and numbers of one shape."""
    word = normal_form("NFC", token).lower().translate(_ZEROS)
    syllable = parse(word)
    return syllable.spelled() if syllable else word


def digest(word: str) -> str:
    """What stands for a word in a stored vocabulary, if it may not be shown."""
    return "#" + hashlib.sha256(word.encode()).hexdigest()[:_DIGEST_LENGTH]


def is_digest(entry: str) -> bool:
    """Whether an entry of a stored vocabulary is one."""
    return len(entry) > 1 and entry.startswith("#")


def stored_entry(word: str) -> str:
    """Only syllables and single characters are stored as they are. Any other word could be an address or a password."""
    return word if len(word) <= 1 or parse(word) else digest(word)


@lru_cache(CACHED_TOKENS)
def spelling(token: str) -> bytes:
    """SPELLING_FEATURES bytes, each 0 or 1."""
    word = word_of(token)
    decomposed = normal_form("NFD", word)
    toneless = normal_form("NFC", decomposed.translate(_WITHOUT_TONES))
    letters = [_LETTERS.find(letter) + 1 for letter in toneless] or [0]
    features = bytearray(SPELLING_FEATURES)
    for number, letter_set in enumerate((letters, letters[:1], letters[-1:])):
        for letter in letter_set:
            features[number * _LETTER_SET + letter] = 1
    tone = next((tone for tone, mark in enumerate(TONE_MARKS) if mark and mark in decomposed), 0)
    features[_TONES_AT + tone] = 1
    features[_FORM_AT:] = [token[0].isupper(), token[1:].isupper(), parse(word) is not None, word.isascii()]
    return bytes(features)
