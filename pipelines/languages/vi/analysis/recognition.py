"""Whether a text is Vietnamese: with its accents or without, in chat spelling, or as OCR leaves it."""

import re

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, UNACCENTED, identify
from gecforge.pipelines.text.batch import Text

_WORD = re.compile(r"[^\W\d_]+")
_FOLLOWS_WORD = re.compile(r"(?<=[\w,] )[^\W\d_]+")
# Letters and spellings that the short words of other languages seldom have.
_TELLING = re.compile("[ăđơưĩũẠ-ỹ]|^(?:ng|nh|kh)|nh$|uo.|ie[cmpu]|(?:ie|oa|ua)ng|[ou]c$|uye")
_LEAST_SYLLABLES = 0.45  # of the letters
_LEAST_TELLING = 0.1  # of the words
_NEARLY_ALL = 0.95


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
