"""Write a suggestion as the text around it is written: its kind of accents, and its placement of tones."""

import re
from collections import Counter
from functools import cache, cached_property

from gecforge.pipelines.languages.vi.analysis.letters import TONE_MARKS
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.text.unicode import normal_form

_WORD = re.compile(r"[\w\u0300-\u036f]+")
_COMBINING = re.compile("[\u0300-\u036f]")
_COMBINING_VOWEL_MARK = re.compile("[\u0302\u0306\u031b]")
_COMPOSED_VOWEL = re.compile("[ăâêôơư]", re.IGNORECASE)
_COMPOSED_ACCENT = re.compile("(?![đĐðÐ])[À-ưẠ-ỹ]")


@cache
def _two_placements() -> re.Pattern[str]:
    """The ends of the syllables that have two: its first group matches those like hòa, and the rest are like hoà."""
    first, last = (
        "|".join(normal_form("NFC", form.format(tone)) for form in forms for tone in TONE_MARKS[1:])
        for forms in (("o{}a", "o{}e", "u{}y"), ("oa{}", "oe{}", "uy{}"))
    )
    return re.compile(rf"(?<!q)(?:({first})|{last})\b", re.IGNORECASE)


def _with_tone_placed(word: str, tone_last: bool) -> str:
    syllable = parse(word.lower())
    if not syllable or not syllable.has_two_placements:
        return word
    letters = zip(word, syllable.spelled(tone_last=tone_last), strict=True)
    return "".join(new.upper() if old.isupper() else new for old, new in letters)


def _with_combining_tones(word: str) -> str:
    """As Windows-1258 has it: a composed vowel such as ê, and then the tone."""
    letters = (normal_form("NFD", letter) for letter in word)
    return "".join(
        normal_form("NFC", "".join(part for part in parts if part not in TONE_MARKS))
        + "".join(part for part in parts if part in TONE_MARKS)
        for parts in letters
    )


class Style:
    """The style of what was typed or, where that shows none, of the text around it."""

    def __init__(self, typed: str, around: str) -> None:
        self._typed = typed
        self._around = around
        self._typed_words = {normal_form("NFC", word): word for word in _WORD.findall(self._typed)}

    @cached_property
    def _is_decomposed(self) -> bool:
        if _COMBINING.search(self._typed):
            return True
        if not _COMBINING.search(self._around) or _COMPOSED_ACCENT.search(_COMPOSED_VOWEL.sub("", self._typed)):
            return False
        composed = _COMPOSED_ACCENT.findall(_COMPOSED_VOWEL.sub("", self._around))
        return len(_COMBINING.findall(self._around)) > len(composed)

    @cached_property
    def _composes_vowels(self) -> bool:
        return not _COMBINING_VOWEL_MARK.search(self._around) and bool(_COMPOSED_VOWEL.search(self._around))

    @cached_property
    def _places_tone_last(self) -> bool | None:
        """Tell whether the text prefers hoà to hòa. Return None if it does not show."""
        found = Counter(not first for first in _two_placements().findall(normal_form("NFC", self._around)))
        return None if found[True] == found[False] else found[True] > found[False]

    def _word(self, found: re.Match[str]) -> str:
        word = found[0]
        if word in self._typed_words:
            return self._typed_words[word]
        if _two_placements().search(word) and self._places_tone_last is not None:
            word = _with_tone_placed(word, self._places_tone_last)
        if not self._is_decomposed:
            return word
        return _with_combining_tones(word) if self._composes_vowels else normal_form("NFD", word)

    def applied_to(self, replacement: str) -> str:
        """A word that it only keeps or moves stays exactly as it was typed."""
        return _WORD.sub(self._word, normal_form("NFC", replacement))
