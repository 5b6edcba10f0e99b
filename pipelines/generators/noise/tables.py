"""Turn rules of noise into the arrays that the kernel reads."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.text.batch import Text, offsets_of
from gecforge.pipelines.text.hashing import mixed, table_of
from gecforge.pipelines.text.unicode import BASIC_PLANE, normal_form
from gecforge.schemas.recipe import Substitution

LONGEST_PHRASE = 4  # tokens
ACTIONS = ("join", "split", "lower")
JOIN, SPLIT, LOWER = range(len(ACTIONS))
# A result is stored in each case, for each of the language's two ways of writing.
SMALL, CAPITALISED, IN_CAPITALS = range(3)
CASES = 3
FORMS = 2 * CASES
NOTHING = 0  # the entry of a phrase that only opens longer ones

Outcome = tuple[int, str, float]  # the rule, what it writes, and the chance


class Outcomes(NamedTuple):
    """Entry `e` has those from `offsets[e]` to the next offset. Outcome `o` has the results from `o * FORMS` on."""

    offsets: np.ndarray
    rules: np.ndarray
    chances: np.ndarray
    results: Text


class Letters(NamedTuple):
    """The keys that start with the character `c` are those from `offsets[c]` to the next offset, longest first."""

    offsets: np.ndarray
    keys: Text
    opens_token: np.ndarray
    closes_token: np.ndarray
    entries: np.ndarray


class NoiseTables(NamedTuple):
    """Some rules of noise, by their place in a list."""

    phrases: np.ndarray  # the mixed keys of a phrase's tokens -> its entry
    letters: Letters
    outcomes: Outcomes
    actions: np.ndarray  # [action, rule]: whether the rule does that
    spares_names: np.ndarray


def accented_letters(example: str, chances: Mapping[str, float]) -> Iterator[tuple[str, dict[str, float]]]:
    """What holds for ả holds for ẻ, ỉ and every other letter with those marks."""
    decomposed = normal_form("NFD", example)
    base = decomposed[0]
    for letter in ascii_lowercase:
        accented = normal_form("NFC", letter + decomposed[1:])
        if len(accented) == 1:
            results = [normal_form("NFC", normal_form("NFD", result).replace(base, letter, 1)) for result in chances]
            # Unicode has ǎ, but no y with that mark, and so no font or engine has one.
            pairs = zip(results, chances.values(), strict=True)
            yield accented, {result: chance for result, chance in pairs if not any(map(unicodedata.combining, result))}


def letters_of(rule: Substitution) -> dict[str, Mapping[str, float]]:
    """A rule's `letters`, with all those that its `accents` stand for."""
    by_accents = chain.from_iterable(accented_letters(*entry) for entry in rule.accents.items())
    return {**dict(by_accents), **{normal_form("NFC", key.lower()): chances for key, chances in rule.letters.items()}}


def _typed_forms(key: str) -> set[str]:
    """Every way in which keyboards write these letters: ệ, ê and a dot, ẹ and a hat, or e and both."""
    parts = [(letter[0], letter[1:]) for letter in (normal_form("NFD", char) for char in key)]
    forms = {key}
    for order in (1, -1):
        forms.add("".join(base + marks[::order] for base, marks in parts))
        forms.add("".join(normal_form("NFC", base + marks[::order][:1]) + marks[::order][1:] for base, marks in parts))
    return forms


def _letter_index(entries: Mapping[str, int]) -> Letters:
    keys = [
        (form, key.startswith("^"), key.endswith("$"), entry)
        for key, entry in entries.items()
        for form in _typed_forms(key.removeprefix("^").removesuffix("$"))
    ]
    keys.sort(key=lambda key: (key[0][0], -len(key[0]), -key[1] - key[2], key))
    first_letters = np.array([ord(key[0][0]) for key in keys], np.int64)
    return Letters(
        offsets=offsets_of(np.bincount(first_letters, minlength=BASIC_PLANE)),
        keys=Text.of([key[0] for key in keys]),
        opens_token=np.array([key[1] for key in keys], np.bool_),
        closes_token=np.array([key[2] for key in keys], np.bool_),
        entries=np.array([key[3] for key in keys], np.int32),
    )


def _phrase_table(lang: Language, entries: Mapping[str, int]) -> np.ndarray:
    """It also holds each phrase's beginnings, so that the search for a longer phrase can stop early."""
    tokens = lang.tokenize(Text.of([written for phrase in entries for written in lang.writings(phrase)]))
    token_keys = lang.token_keys(tokens.spans)
    numbers = np.repeat(np.array(list(entries.values()), np.int64), 2)
    lengths = np.diff(tokens.offsets)
    keys = np.zeros(len(lengths), np.int64)
    found: dict[int, int] = {}
    for length in range(1, LONGEST_PHRASE + 1):
        [phrases] = np.nonzero(lengths >= length)
        keys[phrases] = mixed(keys[phrases], token_keys[tokens.offsets[phrases] + length - 1])
        values = np.where(lengths[phrases] == length, numbers[phrases], NOTHING)
        for key, value in zip(keys[phrases].tolist(), values.tolist(), strict=True):
            found[key] = found.get(key) or value
    return table_of(np.array(list(found)), np.array(list(found.values())), room=2)


def _forms(lang: Language, result: str) -> Iterator[str]:
    for written in lang.writings(result):
        yield from (written, written[:1].upper() + written[1:], written.upper())


def _outcomes(lang: Language, entries: Sequence[list[Outcome]]) -> Outcomes:
    flat = list(chain.from_iterable(entries))
    return Outcomes(
        offsets=offsets_of(np.array(list(map(len, entries)), np.int32)),
        rules=np.array([rule for rule, _, _ in flat], np.int32),
        chances=np.array([chance for _, _, chance in flat], np.float64),
        results=Text.of([form for _, result, _ in flat for form in _forms(lang, result)]),
    )


def noise_tables(lang: Language, rules: Sequence[Substitution]) -> NoiseTables:
    """Where several rules have the same key, the earlier one is asked first."""
    words: dict[str, list[Outcome]] = defaultdict(list)
    letters: dict[str, list[Outcome]] = defaultdict(list)
    for number, rule in enumerate(rules):
        for phrase, chances in rule.words.items():
            words[normal_form("NFC", phrase.lower())] += [(number, *outcome) for outcome in chances.items()]
        for key, of_letters in letters_of(rule).items():
            letters[key] += [(number, *outcome) for outcome in of_letters.items()]
    first_word = NOTHING + 1
    first_letter = first_word + len(words)
    return NoiseTables(
        phrases=_phrase_table(lang, {phrase: entry for entry, phrase in enumerate(words, first_word)}),
        letters=_letter_index({key: entry for entry, key in enumerate(letters, first_letter)}),
        outcomes=_outcomes(lang, [[], *words.values(), *letters.values()]),
        actions=np.array([[rule.action == action for rule in rules] for action in ACTIONS], np.bool_),
        spares_names=np.array([not rule.names for rule in rules], np.bool_),
    )
