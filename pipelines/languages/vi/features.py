"""Vietnamese, in the shape that `features.TokenFeatures` asks for."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from gecforge.pipelines.languages.vi.analysis.crf import TAGS
from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.letters import TONE_MARKS, upper
from gecforge.pipelines.languages.vi.analysis.letters import bare as without_accents
from gecforge.pipelines.languages.vi.analysis.lexicon import IN_ENTRY, ids_of, lexicon, pairs_with
from gecforge.pipelines.languages.vi.analysis.near_syllables import SLIP_PROBABILITIES, CandidateFinder
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.languages.vi.analysis.tagger import tag_into, untagged
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import kernel
from gecforge.pipelines.text.hashing import unpaired
from gecforge.pipelines.text.unicode import normal_form

__all__ = ["SLIP_PROBABILITIES", "tokenize", "without_accents"]

_CACHED_TOKENS = 200_000
_WITHOUT_TONES = dict.fromkeys(map(ord, "".join(TONE_MARKS)))
_ZEROS = str.maketrans("123456789ð", "000000000đ")

# A spelling has three sets of letters (all, the first, the last), then the tone, then four facts of the token's form.
_LETTERS = "abcdđefghijklmnopqrstuvwxyzăâêôơư0"
_LETTER_SET = 1 + len(_LETTERS)  # The first of a set stands for every other character.
_TONES_AT = 3 * _LETTER_SET
_FORM_AT = _TONES_AT + len(TONE_MARKS)
SPELLING_FEATURES = _FORM_AT + 4

# The paper's ten parts of speech. The last is every other tag.
_PARTS = ["N Nc Nu Ny", "Np", "V", "A", "P", "R", "E", "C", "M L"]
_PART_OF_TAG = [next((at for at, tags in enumerate(_PARTS) if tag in tags.split()), len(_PARTS)) for tag in TAGS]
_PART_FEATURES = np.eye(len(_PARTS) + 1, dtype=np.uint8)[_PART_OF_TAG]
TAG_FEATURES = _PART_FEATURES.shape[1] + 1  # and whether a word starts at the token

candidate_finder = CandidateFinder


@lru_cache(_CACHED_TOKENS)
def word_of(token: str) -> str:
    word = normal_form("NFC", token).lower().translate(_ZEROS)
    syllable = parse(word)
    return syllable.spelled() if syllable else word


def is_syllable(word: str) -> bool:
    return parse(word) is not None


@kernel
def _capitalise(tokens: Text, letters: np.ndarray) -> None:
    for token in range(len(letters)):
        for at in range(tokens.starts[token], min(tokens.starts[token] + letters[token], tokens.ends[token])):
            tokens.chars[at] = upper(tokens.chars[at])


def capitalised(tokens: Text, letters: np.ndarray) -> Text:
    copy = tokens._replace(chars=tokens.chars.copy())
    _capitalise(copy, letters)
    return copy


@lru_cache(_CACHED_TOKENS)
def _spelling(token: str) -> bytes:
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
    features[_FORM_AT:] = [token[0].isupper(), token[1:].isupper(), is_syllable(word), word.isascii()]
    return bytes(features)


def spelling_features(tokens: Sequence[str]) -> np.ndarray:
    return np.frombuffer(b"".join(map(_spelling, tokens)), np.uint8).reshape(-1, SPELLING_FEATURES)


def tag_features(tokens: Tokens) -> np.ndarray:
    tagging = untagged(tokens)
    tag_into(tagging, forms_of(tokens.spans), tokens.offsets, np.arange(len(tokens.offsets) - 1))
    return np.column_stack([_PART_FEATURES.take(tagging.tags, 0), tagging.opens_word])


def listed_syllables() -> list[str]:
    return lexicon().spellings.take(np.flatnonzero(lexicon().shares)).to_strings()


def listed_pairs(syllables: list[str]) -> np.ndarray:
    spellings: dict[int, list[int]] = defaultdict(list)  # lý and lí have one key
    for index, key in enumerate(lexicon().keys[ids_of(Text.of(syllables))].tolist()):
        spellings[key].append(index)
    lefts, rights = unpaired(pairs_with(IN_ENTRY))
    neighbours = zip(lefts.tolist(), rights.tolist(), strict=True)
    pairs = [both for left, right in neighbours for both in product(spellings[left], spellings[right])]
    return np.array(pairs, np.int64).reshape(-1, 2)


def frequencies(syllables: Text) -> np.ndarray:
    return lexicon().shares[ids_of(syllables)]
