"""Read data/patterns.toml into the arrays that the matcher runs on."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, codes
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, TAGS, ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.words import EDGE, NUMBER
from gecforge.pipelines.languages.zh.cleaning.normalise import is_traditional
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.text.batch import Text, offsets_of
from gecforge.pipelines.text.compiled import cached_arrays
from gecforge.pipelines.text.hashing import MISSING

TYPES = ("selection", "redundant", "missing", "order")
# What takes a span's place: a string; the span with a string for its last character; or the span, reshaped.
REPLACE, REPLACE_LAST, SWAP, REVERSE, TWICE, HALF, BLEND = range(7)
_RESHAPINGS = {"swap": SWAP, "reverse": REVERSE, "twice": TWICE, "half": HALF, "blend": BLEND}
MOST_ELEMENTS, BLENDS = 12, 4
BITS = 63  # Patterns beyond so many share bits, which only makes `accepting` say yes more often.
_LENGTHS = 3  # one character, two, or more
FIRST_LISTED = len(TAGS) * _LENGTHS  # of the kinds
_REPEATS = {"": (1, 1), "?": (0, 1), "*": (0, 8), "+": (1, 8)}
_FARTHEST = 24  # words, for a repeat of "every word but"
_NAMES, _LEAST_ALONE, _LEAST_BLENDED = ("nr", "ns", "nt", "nz"), 1500, 500
PLAIN, NAME, SELDOM_ALONE = range(3)


class Written(NamedTuple):
    """A pattern as the file has it."""

    rule: int
    elements: list[str]
    marks: tuple[int, int, int]  # the elements at which the span starts, turns and ends
    outputs: list[str]
    if_unattested: bool


class Patterns(NamedTuple):
    """Words that every pattern treats alike are of one kind. A set is a row of `members`."""

    kinds: np.ndarray  # by id
    natures: np.ndarray  # by id: PLAIN, NAME or SELDOM_ALONE
    members: np.ndarray  # [set, kind]
    by_rule: np.ndarray  # offsets of each rule's patterns
    elements: np.ndarray  # [pattern, element, (set, fewest, most)]
    shapes: np.ndarray  # [pattern, (elements, start, turn, end, if_unattested)]
    # One bit for each of a rule's patterns. An element past a pattern's end is optional.
    accepting: np.ndarray  # [rule, kind, element]
    manners: np.ndarray  # [rule, element, (optional, repeated)]
    by_pattern: np.ndarray  # offsets of each pattern's outputs
    actions: np.ndarray
    chars: np.ndarray
    offsets: np.ndarray  # of each output's string
    is_whole: np.ndarray  # by character
    blends: np.ndarray  # [character, n]: characters that follow it in common words


@cache
def rules() -> list[tuple[str, str]]:
    return [(name, rule) for name in TYPES for rule in data("patterns.toml")[name]]


def written() -> Iterator[Written]:
    for number, (name, rule) in enumerate(rules()):
        for key in ("patterns", "unattested"):
            for line in data("patterns.toml")[name][rule].get(key, ()):
                context, outputs = line.split(" > ")
                elements, marks = list[str](), {}
                for part in re.findall(r"[\[\]/]|[^\s\[\]/]+", context):
                    if part in "[/]":
                        marks[part] = len(elements)
                    else:
                        elements.append(part)
                places = marks["["], marks.get("/", marks["["]), marks["]"]
                yield Written(number, elements, places, outputs.split(), key == "unattested")


def _parts(element: str) -> tuple[str, str]:
    """Its set, and how often it repeats. After a bar, a question mark is the word."""
    is_repeated = element[-1] in "?*+" and element[-2:-1] not in ("|", "")
    return (element[:-1], element[-1]) if is_repeated else (element, "")


def named_words(element: str) -> list[str]:
    """The words that an element lists, itself or through its sets."""
    sets, names = data("patterns.toml")["sets"], _parts(element)[0].partition("-")[0].split("|")
    return [word for name in names for word in (named_words(sets[name]) if name in sets else [name]) if word > "\x7f"]


def _blends() -> np.ndarray:
    known, table = lexicon(), np.zeros((FIRST_LONG, BLENDS), np.uint16)
    is_bound = (known.counts[:FIRST_LONG] < _LEAST_ALONE) & ~is_traditional()
    is_name = np.isin(known.tags, [TAGS.index(tag) for tag in _NAMES])
    pairs = np.flatnonzero((np.diff(known.offsets) == 2) & (known.counts >= _LEAST_BLENDED) & ~is_name)
    for start in known.offsets[pairs[np.argsort(-known.counts[pairs], kind="stable")]].tolist():
        first, second = known.chars[start : start + 2]
        if is_bound[second] and not table[first, -1]:
            table[first, np.count_nonzero(table[first])] = second
    return table


def _bits(members: np.ndarray, elements: np.ndarray, by_rule: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    depth = (elements[:, :, 2] > 0).sum(axis=1).max()
    accepting = np.zeros((len(by_rule) - 1, members.shape[1], depth), np.int64)
    manners = np.zeros((len(by_rule) - 1, depth, 2), np.int64)
    for rule, (first, end) in enumerate(pairwise(by_rule)):
        for number, (sets, fewest, most) in enumerate(elements[first:end, :depth].transpose(0, 2, 1)):
            bit = 1 << number % BITS
            accepting[rule] |= members[sets].T * bit
            manners[rule] |= np.column_stack([fewest == 0, most > 1]) * bit
    return accepting, manners


def _make() -> Patterns:
    own, known, lines = data("patterns.toml"), lexicon(), list(written())
    sets = list(dict.fromkeys(_parts(element)[0] for line in lines for element in line.elements))
    atoms = dict.fromkeys(atom for text in [*sets, *own["sets"].values()] for atom in re.split("[|-]", text))
    words = [atom for atom in (atom.removeprefix("!") or atom for atom in atoms) if not re.match("[a-z]", atom)]
    ids = dict(zip(words, ids_of(Text.of(words)).tolist(), strict=True)) | {"edge": EDGE, "digits": NUMBER}
    listed = np.array(sorted(set(ids.values()) - {MISSING}))
    # A listed word is a kind of its own. The others go by their tag and length.
    kinds = known.tags.astype(np.int16) * _LENGTHS + np.minimum(np.diff(known.offsets), _LENGTHS).astype(np.int16) - 1
    plain_kinds = np.append(np.arange(FIRST_LISTED), kinds[listed])
    kinds[listed] = FIRST_LISTED + np.arange(len(listed))

    def members(text: str) -> np.ndarray:
        if text[0] == "!" and len(text) > 1:
            return ~members(text[1:])
        wanted, _, unwanted = text.partition("-")
        if unwanted:
            return members(wanted) & ~members(unwanted.replace("-", "|"))
        if "|" in text:
            return np.logical_or.reduce(list(map(members, text.split("|"))))
        if text in own["sets"]:
            return members(own["sets"][text])
        if text in ids:
            return np.arange(len(plain_kinds)) == (kinds[ids[text]] if ids[text] != MISSING else MISSING)
        is_tagged = plain_kinds // _LENGTHS == TAGS.index(text.rstrip("123"))
        return is_tagged & (plain_kinds % _LENGTHS == int(text[-1]) - 1) if text[-1].isdigit() else is_tagged

    table = np.array(list(map(members, sets)))
    elements = np.zeros((len(lines), MOST_ELEMENTS, 3), np.int32)
    for row, line in enumerate(lines):
        for column, (text, repeat) in enumerate(map(_parts, line.elements)):
            fewest, most = _REPEATS[repeat]
            is_wide = most > 1 and table[sets.index(text)].mean() > 0.9
            elements[row, column] = sets.index(text), fewest, _FARTHEST if is_wide else most
    outputs = [output for line in lines for output in line.outputs]
    strings = Text.of(["" if output in _RESHAPINGS else output.strip("~-") for output in outputs])
    natures = np.isin(known.tags, [TAGS.index(tag) for tag in _NAMES]) * np.uint8(NAME)
    natures[:FIRST_LONG] = SELDOM_ALONE * ((KINDS == HAN) & (known.counts[:FIRST_LONG] < _LEAST_ALONE))
    natures[listed] = PLAIN
    by_rule = offsets_of(np.bincount([line.rule for line in lines], minlength=len(rules())))
    accepting, manners = _bits(table, elements, by_rule)
    return Patterns(
        kinds,
        natures,
        table,
        by_rule,
        elements,
        np.array([(len(line.elements), *line.marks, line.if_unattested) for line in lines], np.int32),
        accepting,
        manners,
        offsets_of(np.array([len(line.outputs) for line in lines])),
        np.array([_RESHAPINGS.get(output, REPLACE_LAST if output[0] == "~" else REPLACE) for output in outputs]),
        strings.chars,
        np.append(strings.starts, strings.ends[-1:]),
        np.isin(np.arange(FIRST_LONG), codes(own["whole_halves"])),
        _blends(),
    )


@cache
def patterns() -> Patterns:
    return cached_arrays(Patterns, _make, [DATA / "patterns.toml"])
