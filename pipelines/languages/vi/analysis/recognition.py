"""Tell whether a whole text is Vietnamese, however badly it is typed, and whether one sentence is."""

import re
from collections import Counter
from functools import cache, lru_cache

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import HAS_ACCENT, SMALL, forms_of
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, UNACCENTED, identify, lexicon
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import normal_form

_WORD = re.compile(r"[^\W\d_]+")
_FOLLOWS_WORD = re.compile(r"(?<=[\w,] )[^\W\d_]+")
# Letters and spellings that the short words of other languages seldom have.
_TELLING = re.compile("[ăđơưĩũẠ-ỹ]|^(?:ng|nh|kh)|nh$|uo.|ie[cmpu]|(?:ie|oa|ua)ng|[ou]c$|uye")
_LEAST_SYLLABLES = 0.45  # of the letters
_LEAST_TELLING = 0.1  # of the words
_NEARLY_ALL = 0.95
_OWN_LETTER = re.compile("[ăđơưẠ-ỹ]")
_LEAST_NOISY_SYLLABLES = 0.33  # of the words. The others may be abbreviations, loans and misread words.

# What `language_fault` finds.
NO_FAULT = 0
WITHOUT_ACCENTS = 1
NOT_VIETNAMESE = 2

_LEAST_ACCENTED = 0.25  # about 85% of the syllables of running text have an accent
_FEWEST_TO_JUDGE = 6  # fewer words than this may well lack accents by chance
_LEAST_BARE_SYLLABLES = 0.8  # many short English words look like syllables, but not this share of a sentence


def recognises(sample: str) -> bool:
    """Tell whether enough of it is made of syllables, and some of those are unlike any other language's words.

    A short text may have none that are. It must then be nearly all syllables, and have an accent.
    """
    without_names = _FOLLOWS_WORD.sub(lambda word: "" if word[0].istitle() else word[0], sample)
    words = _WORD.findall(without_names.lower())
    if not words:
        return False
    bare_words = list(map(bare, words))  # OCR gives a letter any accent.
    ids, ways = identify(forms_of(Text.of(bare_words)))
    is_syllable = (ids >= FIRST_SYLLABLE) | (ways == UNACCENTED)
    share = np.average(is_syllable, weights=list(map(len, words)))
    is_telling = is_syllable & [any(map(_TELLING.search, forms)) for forms in zip(words, bare_words, strict=True)]
    if is_telling.mean() >= _LEAST_TELLING:
        return bool(share >= _LEAST_SYLLABLES)
    return bool(share >= _NEARLY_ALL and words != bare_words)


@cache
def _english_words() -> frozenset[str]:
    return frozenset(items(data("common.toml")["english_words"]))


@cache
def _bare_syllables() -> frozenset[str]:
    return frozenset(map(bare, lexicon().spellings.take(np.flatnonzero(lexicon().shares)).to_strings()))


@lru_cache(100_000)
def _side_of(word: str) -> int | None:
    """1 for a Vietnamese word, -1 for a common English one and 0 for any other. None if it may be either."""
    is_syllable = bare(word) in _bare_syllables()
    if word in _english_words():
        return None if is_syllable else -1
    return 1 if is_syllable or _OWN_LETTER.search(word) else 0


def is_noisy_vietnamese(sentence: str) -> bool:
    """Tell whether enough of its words are syllables, whatever their accents and their case."""
    sides = Counter(map(_side_of, _WORD.findall(normal_form("NFC", sentence.lower()))))
    return sides[1] > sides[-1] and sides[1] >= _LEAST_NOISY_SYLLABLES * (sides.total() - sides[None])


@helper
def language_fault(shapes: np.ndarray, ids: np.ndarray, ways: np.ndarray) -> int:
    """NO_FAULT for Vietnamese with its accents. Capitalised words are passed over, since names can be anything."""
    words = syllables = unaccented = accented = any_accent = 0
    for at in range(len(ids)):
        is_accented = (shapes[at] & HAS_ACCENT) > 0 and ids[at] >= FIRST_SYLLABLE
        any_accent |= is_accented
        if shapes[at] & SMALL:
            words += 1
            syllables += ids[at] >= FIRST_SYLLABLE
            unaccented += ways[at] == UNACCENTED
            accented += is_accented
    has_enough_accents = words < _FEWEST_TO_JUDGE or accented >= _LEAST_ACCENTED * words
    if any_accent and 2 * syllables >= words and has_enough_accents:
        return NO_FAULT
    return WITHOUT_ACCENTS if words and syllables + unaccented >= _LEAST_BARE_SYLLABLES * words else NOT_VIETNAMESE


@kernel
def mark_vietnamese(
    offsets: np.ndarray, shapes: np.ndarray, ids: np.ndarray, ways: np.ndarray, marks: np.ndarray
) -> None:
    """Set for each sentence whether it is Vietnamese, with its accents or without them."""
    for sentence in range(len(marks)):
        span = slice(offsets[sentence], offsets[sentence + 1])
        marks[sentence] = language_fault(shapes[span], ids[span], ways[span]) != NOT_VIETNAMESE
