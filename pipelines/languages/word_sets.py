"""Sets of words, as patterns write them: `cho|với`, `<V>-$modal`, `!<capital>`. See docs/reference/rules.md."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.recipe import LONGEST_PHRASE

# A word's class is its tag, its length (1, 2, or more tokens) and whether it has a capital.
# A set of classes is an integer, with one bit for each.
MOST_TAGS = 42
LENGTHS = 3
CLASSES_PER_TAG = 2 * LENGTHS
EDGE_CLASS = MOST_TAGS * CLASSES_PER_TAG  # either end of the sentence
CLASSES = EDGE_CLASS + 1
EDGE = 1 << EDGE_CLASS
ANY_WORD = EDGE - 1

_PIECE = re.compile(r"'[^']+'|[|&!-]|[^|&!-]+")
_PIECES_AROUND_SPACES = re.compile(r"\s*('[^']+')\s*(?=[|&-]|$)")
_TAG = re.compile(r"<([A-Za-z]+)([123]?)>")
_NOTATION = re.compile(r"[<>$@~\[\]/?*+{}]")


class RuleMistake(Exception):
    """A mistake in a rule. `text` is what was written, by which its line can be found."""

    def __init__(self, cause: str, text: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.text = text


class WordSet(NamedTuple):
    """A listed phrase belongs to the set in the classes listed with it, and any other word in `classes`."""

    classes: int
    phrases: dict[str, int]

    @property
    def has_tags(self) -> bool:
        """Whether it takes words that it does not list."""
        return bool(self.classes & ANY_WORD)

    def members(self) -> list[str]:
        """The phrases that it lists as belonging."""
        return [phrase for phrase, classes in self.phrases.items() if classes & ANY_WORD]


def plain(phrase: str) -> str:
    """A phrase in NFC, with single spaces."""
    return " ".join(normal_form("NFC", phrase).split())


def phrase_set(phrase: str) -> WordSet:
    """The set of one phrase."""
    return WordSet(0, {plain(phrase).lower(): ANY_WORD})


def literal(written: str) -> str:
    """The phrase that a literal stands for. Quotes keep it as it is; otherwise an underscore is a space."""
    if len(written) > 2 and written[0] == written[-1] == "'":
        phrase = plain(written[1:-1])
    elif mark := _NOTATION.search(written):
        raise RuleMistake(f"cannot read {written!r}; to mean the character itself, quote it: '{mark[0]}'")
    else:
        phrase = plain(written.replace("_", " "))
    if not 0 < len(phrase) <= LONGEST_PHRASE:
        raise RuleMistake(f"a phrase has 1 to {LONGEST_PHRASE} characters, unlike {written!r}")
    return phrase


def _combined(combine: Callable[[int, int], int], first: WordSet, second: WordSet) -> WordSet:
    phrases = {
        phrase: combine(first.phrases.get(phrase, first.classes), second.phrases.get(phrase, second.classes))
        for phrase in first.phrases | second.phrases
    }
    return WordSet(combine(first.classes, second.classes), phrases)


def _union(sets: Sequence[WordSet]) -> WordSet:
    """Plain lists are joined in one step, so that a set of thousands of phrases takes no quadratic time."""
    listed: dict[str, int] = {}
    for word_set in sets:
        if not word_set.classes:
            for phrase, classes in word_set.phrases.items():
                listed[phrase] = listed.get(phrase, 0) | classes
    union = WordSet(0, listed)
    for word_set in sets:
        if word_set.classes:
            union = _combined(operator.or_, union, word_set)
    return union


def _without(wanted: WordSet, unwanted: WordSet) -> WordSet:
    return _combined(lambda first, second: first & ~second, wanted, unwanted)


def _classes(tags: Sequence[int], lengths: Sequence[int], capitals: Sequence[int]) -> int:
    return sum(
        1 << (tag * CLASSES_PER_TAG + 2 * (length - 1) + capital)
        for tag in tags
        for length in lengths
        for capital in capitals
    )


def _parted(pieces: list[str], sign: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for piece in pieces:
        if piece == sign:
            parts.append([])
        else:
            parts[-1].append(piece)
    return parts


class Sets:
    """Reads sets, given a language's tags and the sets that have names."""

    def __init__(self, tags: Sequence[str], named: Mapping[str, str]) -> None:
        self.tags = tags
        self.named = named
        self._read: dict[str, WordSet] = {}
        self._being_read: list[str] = []

    def __call__(self, written: str) -> WordSet:
        if written not in self._read:
            pieces = _PIECE.findall(_PIECES_AROUND_SPACES.sub(r"\1", written))
            self._read[written] = self._expression([piece.strip() for piece in pieces if piece.strip()])
        return self._read[written]

    def by_name(self, name: str) -> WordSet:
        """The set that `$name` stands for."""
        if name not in self.named:
            raise RuleMistake(f"there is no set ${name}; define it under [sets]")
        if name in self._being_read:
            raise RuleMistake(f"the set ${name} is defined by itself")
        self._being_read.append(name)
        try:
            return self(self.named[name])
        except RuleMistake as mistake:
            if mistake.text:
                raise
            raise RuleMistake(f"sets.{name}: {mistake.cause}", f"{name} =") from None
        finally:
            self._being_read.pop()

    def _expression(self, pieces: list[str]) -> WordSet:
        if pieces[:1] == ["!"]:
            return _without(WordSet(ANY_WORD | EDGE, {}), self._expression(pieces[1:]))
        wanted, *unwanted = map(self._alternatives, _parted(pieces, "-"))
        return _without(wanted, _union(unwanted)) if unwanted else wanted

    def _alternatives(self, pieces: list[str]) -> WordSet:
        return _union([self._intersection(part) for part in _parted(pieces, "|")])

    def _intersection(self, pieces: list[str]) -> WordSet:
        return reduce(
            lambda first, second: _combined(operator.and_, first, second), map(self._atom, _parted(pieces, "&"))
        )

    def _atom(self, pieces: list[str]) -> WordSet:
        if len(pieces) != 1 or pieces[0] == "!":
            raise RuleMistake("a word is missing beside |, &, - or !; to mean such a character itself, quote it: '-'")
        [written] = pieces
        if written.startswith("$"):
            return self.by_name(written[1:])
        if tag := _TAG.fullmatch(written):
            return WordSet(self._tag(tag[1], tag[2]), {})
        if written in self.tags:
            raise RuleMistake(f"write <{written}> for the tag, or '{written}' for the word")
        if written in self.named and written.isascii() and not self._being_read:
            raise RuleMistake(f"write ${written} for the set, or '{written}' for the word")
        if ", " in written and not written.startswith("'"):
            raise RuleMistake("part the phrases of a set by |, not by commas")
        return phrase_set(literal(written))

    def _tag(self, name: str, length: str) -> int:
        lengths = [int(length)] if length else range(1, LENGTHS + 1)
        if name == "edge":
            return EDGE
        if name in ("any", "capital"):
            return _classes(range(MOST_TAGS), lengths, [1] if name == "capital" else [0, 1])
        if name not in self.tags:
            raise RuleMistake(f"unknown tag <{name}>; choose from: {', '.join([*self.tags, 'any', 'capital', 'edge'])}")
        return _classes([self.tags.index(name)], lengths, [0, 1])
