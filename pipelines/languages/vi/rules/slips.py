"""Every way in which a rule can miswrite a syllable."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import permutations
from math import dist
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.letters import VOWELS, bare
from gecforge.pipelines.languages.vi.analysis.lexicon import ids_of, lexicon, lexicon_files
from gecforge.pipelines.languages.vi.analysis.syllables import (
    ACUTE,
    DOT,
    GRAVE,
    HOOK,
    LEVEL,
    STOP_CODAS,
    TILDE,
    Syllable,
    inventory,
    parse,
    with_tone,
)
from gecforge.pipelines.languages.vi.resources import DATA, data, items
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import cached_on_disk

# When several rules give one result, the first one names it.
SLIP_RULES = (
    "tone-dropped",
    "hoi-nga",
    "tone-wrong",
    "tone-added",
    "tone-misplaced",
    "initial-regional",
    "initial-spelling",
    "final-regional",
    "d-for-đ",
    "đ-for-d",
    "mark-dropped",
    "mark-added",
    "mark-wrong",
    "vowel-regional",
    "accents-dropped",
    "telex",
    "vni",
    "letter-dropped",
    "letter-doubled",
    "letters-swapped",
    "key-neighbour",
    "letter-added",
    "letter-wrong",
    "cut-short",
    "accents-garbled",
)

_CUT = 2  # letters that `cut-short` takes from one end
_ROW_SHIFT = 0.5  # Each row of keys sits about half a key to the right of the row above.
_NEAR = 1.2  # Keys whose centres are nearer than this, in key widths, touch each other.

Slip = tuple[str, str]  # rule, result


class Slips(NamedTuple):
    """For each slip of a listed syllable: its id, the rule, and the result as text and as an id."""

    sources: np.ndarray
    rules: np.ndarray
    chars: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    targets: np.ndarray


class _Habits(NamedTuple):
    """data/confusions.toml, arranged for looking up."""

    alike: dict[str, dict[str, list[str]]]  # list in confusions.toml -> part -> parts confused with it
    near_keys: dict[str, str]  # key -> the keys that touch it
    spellings: dict[tuple[str, int], str]  # letters and tone -> well-formed syllable
    input_methods: dict[str, dict]


def _near_keys(keyboard: list[str]) -> dict[str, str]:
    places = {key: (row, at + row * _ROW_SHIFT) for row, keys in enumerate(keyboard) for at, key in enumerate(keys)}
    return {key: "".join(other for other in places if 0 < dist(places[key], places[other]) < _NEAR) for key in places}


@cache
def _habits() -> _Habits:
    lists = data("confusions.toml")
    alike: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in ("initials", "finals", "rhymes", "spellings", "marks"):
        for group in lists[name]:
            for part, other in permutations(items(group), 2):
                alike[name][part].append(other)
    spellings = {(syllable.letters()[0], syllable.tone): spelling for spelling, syllable in inventory().items()}
    input_methods = {method: lists[method] for method in ("telex", "vni")}
    return _Habits(alike, _near_keys(lists["keyboard"]), spellings, input_methods)


def _typed(letters: str, tone: int, vowel: str) -> str:
    """Letters with a tone, placed as an input method would: properly if it can, else on the vowel that had it."""
    places = [at for at, letter in enumerate(letters) if letter in VOWELS]
    if (letters, tone) in _habits().spellings or not places:
        return _habits().spellings.get((letters, tone), letters)
    likest = max(places, key=lambda at: (letters[at] == vowel, bare(letters[at]) == bare(vowel)))
    return with_tone(letters, likest, tone)


def _tones(syllable: Syllable) -> Iterator[Slip]:
    """The tone left out, changed, added, or put on another vowel."""
    letters, carrier = syllable.letters()
    yield "tone-dropped", letters
    for tone in (ACUTE, DOT) if syllable.coda in STOP_CODAS else range(1, DOT + 1):
        rule = "hoi-nga" if {tone, syllable.tone} == {HOOK, TILDE} else "tone-wrong"
        yield "tone-added" if syllable.tone == LEVEL else rule, _typed(letters, tone, letters[carrier])
    for at, letter in enumerate(letters):
        if letter in VOWELS:
            yield "tone-misplaced", with_tone(letters, at, syllable.tone)


def _sounds(syllable: Syllable, spelling: str) -> Iterator[Slip]:
    """One part written as another that some region says alike, or that spells the same sound."""
    alike = _habits().alike
    for onset in alike["initials"][syllable.onset]:
        yield "initial-regional", syllable._replace(onset=onset).spelled()
    for coda in alike["finals"][syllable.coda]:
        yield "final-regional", syllable._replace(coda=coda).spelled()
    for vowel, coda in map(str.split, alike["rhymes"][f"{syllable.vowel} {syllable.coda}"]):
        yield "vowel-regional", syllable._replace(vowel=vowel, coda=coda).spelled()
    written = max((start for start in list(alike["spellings"]) if spelling.startswith(start)), key=len, default="")
    if written and syllable.onset in ("k", "g", "ng"):
        yield from (("initial-spelling", other + spelling[len(written) :]) for other in alike["spellings"][written])
    if syllable.onset == "đ":
        yield "d-for-đ", "d" + spelling[1:]
    if syllable.onset == "d":
        yield "đ-for-d", "đ" + spelling[1:]


def _mark_rule(vowel: str, written: str) -> str:
    if all(new in (old, bare(old)) for old, new in zip(vowel, written, strict=True)):
        return "mark-dropped"
    return "mark-added" if vowel.isascii() or written.isascii() else "mark-wrong"


def _marks(letters: str) -> Iterator[Slip]:
    """A vowel's own mark left out, added or changed: ư for u."""
    for vowel, others in _habits().alike["marks"].items():
        if vowel in letters:
            for other in others:
                yield _mark_rule(vowel, other), letters.replace(vowel, other, 1)


def _leftovers(letters: str, tone: int, carrier: int) -> Iterator[Slip]:
    """What stays on the page when the input method misses a key, or is off."""
    for rule, method in _habits().input_methods.items():
        tone_key = method["tones"][tone - 1] if tone else ""
        yield rule, letters + tone_key
        yield rule, letters[: carrier + 1] + tone_key + letters[carrier + 1 :]
        yield rule, "".join(method["letters"].get(letter, letter) for letter in letters) + tone_key
        for at, letter in enumerate(letters):
            if keys := method["letters"].get(letter):
                yield rule, _typed(letters[:at] + keys + letters[at + 1 :], tone, letters[carrier])


def _keystrokes(letters: str) -> Iterator[Slip]:
    near_keys = _habits().near_keys
    for at, letter in enumerate(letters):
        before = letters[:at]
        after = letters[at + 1 :]
        yield "letter-dropped", before + after
        yield "letter-doubled", before + letter + bare(letter) + after
        yield "letters-swapped", before + after[:1] + letter + after[1:]
        yield from (("key-neighbour", before + key + after) for key in near_keys[bare(letter)])


def _cuts(letters: str) -> Iterator[Slip]:
    """An input method that loses its place swallows a syllable's start or end: ính for chính."""
    if len(letters) > _CUT:
        yield "cut-short", letters[_CUT:]
        yield "cut-short", letters[:-_CUT]


def _garbled(syllable: Syllable) -> Iterator[Slip]:
    """A tone that the last letter forbids (kềt), or one beside a vowel that has lost its mark (đựoc)."""
    letters, carrier = syllable.letters()
    if syllable.coda in STOP_CODAS:
        yield from (("accents-garbled", with_tone(letters, carrier, tone)) for tone in (GRAVE, HOOK))
    if carrier and letters[carrier - 1] in VOWELS:
        unmarked = letters[:carrier] + bare(letters[carrier]) + letters[carrier + 1 :]
        yield "accents-garbled", with_tone(unmarked, carrier - 1, syllable.tone)


def _other_syllables(letters: str, tone: int) -> Iterator[Slip]:
    """Any letter may slip in, but of the hundreds of results only the well-formed ones are worth keeping."""
    spellings = _habits().spellings
    for at in range(len(letters) + 1):
        for letter in ascii_lowercase + "ăâêôơưđ":
            for rule, rest in (("letter-added", letters[at:]), ("letter-wrong", letters[at + 1 :])):
                if result := spellings.get((letters[:at] + letter + rest, tone)):
                    yield rule, result


@lru_cache(4096)
def slips_of(spelling: str) -> dict[str, str]:
    """Each wrong spelling of a lower-case syllable, with the rule that makes it."""
    syllable = parse(spelling)
    if syllable is None:
        return {}
    letters, carrier = syllable.letters()
    tone = syllable.tone

    def toned(slips: Iterable[Slip]) -> Iterator[Slip]:
        return ((rule, _typed(result, tone, letters[carrier])) for rule, result in slips)

    every = [
        *_tones(syllable),
        *_sounds(syllable, syllable.spelled()),
        *toned(_marks(letters)),
        ("accents-dropped", bare(spelling)),
        *_leftovers(letters, tone, carrier),
        *toned(_keystrokes(letters)),
        *_other_syllables(letters, tone),
        *toned(_cuts(letters)),
        *_garbled(syllable),
    ]
    found: dict[str, str] = {}
    for rule, result in sorted(every, key=lambda slip: SLIP_RULES.index(slip[0])):
        if result and parse(result) != syllable:
            found.setdefault(result, rule)
    return found


@cached_on_disk(lambda: [*lexicon_files(), DATA / "confusions.toml"])
def slips() -> Slips:
    """The slips of every syllable in the word list, sorted by syllable, then by rule."""
    words = lexicon()
    listed = np.flatnonzero(words.shares)
    found = [slips_of(spelling) for spelling in words.spellings.take(listed).to_strings()]
    sources = np.repeat(listed, [len(slips) for slips in found]).astype(np.uint16)
    rules = np.array([SLIP_RULES.index(rule) for slips in found for rule in slips.values()], np.uint8)
    results = Text.of([result for slips in found for result in slips])
    targets = ids_of(results)
    wrong = np.flatnonzero(words.keys[targets] != words.keys[sources])
    return Slips(sources[wrong], rules[wrong], *results.take(wrong), targets[wrong])
