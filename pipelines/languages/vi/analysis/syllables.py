"""Parse a syllable into onset, glide, vowel, coda and tone, and spell it from them."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from gecforge.pipelines.languages.vi.analysis.letters import TONE_MARKS
from gecforge.pipelines.languages.vi.resources import data, items

# The tones, as indices in TONE_MARKS.
LEVEL = 0
GRAVE = 1
ACUTE = 2
HOOK = 3
TILDE = 4
DOT = 5
STOP_CODAS = ("p", "t", "c", "ch")  # a syllable that ends so takes only ACUTE or DOT


class Syllable(NamedTuple):
    """The sounds of a syllable: quán is onset "k", a glide, vowel "a", coda "n" and the tone ACUTE."""

    onset: str
    glide: bool
    vowel: str
    coda: str
    tone: int

    @property
    def has_two_placements(self) -> bool:
        """Both hòa and hoà are right."""
        return self.glide and self.onset != "k" and self.vowel in ("a", "e", "y") and not self.coda and bool(self.tone)

    def letters(self) -> tuple[str, int]:
        """The spelling without its tone, and the index of the letter that carries the tone."""
        onset = self.onset
        vowel = self.vowel
        glide = ""
        if vowel == "iê" and (self.glide or (not onset and self.coda)):
            vowel = "yê"
        if not self.coda:
            vowel = {"iê": "ia", "yê": "ya", "uô": "ua", "ươ": "ưa"}.get(vowel, vowel)
        front = not self.glide and vowel[0] in "eêiy"
        if self.glide:
            glide = "o" if onset != "k" and vowel in ("a", "ă", "e") else "u"
        if onset == "k" and not front:
            onset = "q" if self.glide else "c"
        elif onset in ("g", "ng") and front:
            onset += "h"
        elif onset == "gi" and front and vowel[0] == "i":
            onset = "g"  # gì, giếng: one i serves both
        head = onset + glide
        carrier = len(head) + (len(vowel) - 1 if self.coda else 0) - self.has_two_placements
        return head + vowel + self.coda, carrier

    def spelled(self, *, tone_last: bool = False) -> str:
        """The spelling in NFC: hòa, or with `tone_last` hoà."""
        letters, carrier = self.letters()
        return with_tone(letters, carrier + (tone_last and self.has_two_placements), self.tone)


def with_tone(letters: str, carrier: int, tone: int) -> str:
    """The letters with a tone mark on the one at index `carrier`."""
    return unicodedata.normalize("NFC", letters[: carrier + 1] + TONE_MARKS[tone] + letters[carrier + 1 :])


def parts(listing: str) -> list[str]:
    """The entries of a list in syllables.toml, where "-" stands for none."""
    return [item.strip("-") for item in items(listing)]


def _well_formed() -> Iterator[Syllable]:
    grammar = data("syllables.toml")
    onsets = parts(grammar["onsets"])
    before_y = parts(grammar["onsets_before_y"])
    for table, glide, allowed in (
        ("rhymes", False, onsets),
        ("rhymes_with_glide", True, onsets),
        ("rhymes_after_qu", True, ["k"]),
    ):
        for vowel, codas in grammar[table].items():
            for onset, coda in product(allowed, parts(codas)):
                if vowel == "y" and not glide and onset not in before_y:
                    continue
                for tone in (ACUTE, DOT) if coda in STOP_CODAS else range(len(TONE_MARKS)):
                    yield Syllable(onset, glide, vowel, coda, tone)


@cache
def inventory() -> dict[str, Syllable]:
    """Every well-formed syllable by its lower-case spelling, with the tone placed as in hòa."""
    found: dict[str, Syllable] = {}
    for syllable in _well_formed():
        # gia is gi + a, and giết is gi + iê + t, though each has a second reading.
        if syllable.onset != "gi" or (syllable.vowel, bool(syllable.coda)) not in (("iê", False), ("ê", True)):
            found.setdefault(syllable.spelled(), syllable)
    return found


@cache
def _by_spelling() -> dict[str, Syllable]:
    syllables = inventory()
    with_two = (syllable for syllable in syllables.values() if syllable.has_two_placements)
    return syllables | {syllable.spelled(tone_last=True): syllable for syllable in with_two}


def parse(spelling: str) -> Syllable | None:
    """The parts of a lower-case NFC syllable, or None if it is not well-formed."""
    return _by_spelling().get(spelling)
