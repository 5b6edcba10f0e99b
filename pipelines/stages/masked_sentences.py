"""Find the correct form of a sentence whose errors are labelled but not corrected, as in CoNLL.

It is a sentence that has the unlabelled stretches in order, with a few letters of any kind between them.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from gecforge.pipelines.readers.formats.tokenised import CORRECT_LABELS
from gecforge.pipelines.stages.sentence_keys import folding
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import HAN

_ANCHOR_LENGTHS = (12, 6, 3, 1)  # a mask is looked up by the longest of these that one of its stretches has
# How much longer than its error a correction may be: about four syllables, or six characters.
_SPARE_LETTERS = 16
_SPARE_CHARACTERS = 6
# The share of their letters that the two forms must have in the same order. Unrelated Latin text has about 0.45.
_LEAST_SHARED_LETTERS = 0.65
_LEAST_SHARED_CHARACTERS = 0.45
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Mask(NamedTuple):
    sentence: int  # its number among the test sentences
    letters: str  # all its plain letters
    stretches: list[str]  # the plain letters before, between and after its errors
    anchor: str  # letters that every match holds
    longest: int  # of a match


@cache
def _translation() -> list[int | None]:
    return [letter or None for letter in folding().letters.tolist()]


def _plain_letters(text: str) -> str:
    return text.translate(_translation())


def mask_of(sentence: int, tokens: Sequence[str], labels: Sequence[str]) -> Mask | None:
    """Make a mask from normalised tokens. Return None if it has no error, or no letter outside its errors."""
    spare = _SPARE_CHARACTERS if any(map(HAN.search, tokens)) else _SPARE_LETTERS
    stretches = [""]
    for is_correct, run in groupby(zip(tokens, labels, strict=True), lambda token: token[1] in CORRECT_LABELS):
        if is_correct:
            stretches[-1] = _plain_letters("".join(token for token, _ in run))
        else:
            stretches.append("")
    best = max(stretches, key=len)
    if len(stretches) == 1 or not best:
        return None
    anchor = best[: max(length for length in _ANCHOR_LENGTHS if length <= len(best))]
    letters = _plain_letters("".join(tokens))
    return Mask(sentence, letters, stretches, anchor, len(letters) + spare * (len(stretches) - 1))


def _matches(mask: Mask, letters: str) -> bool:
    first, *inner, last = mask.stretches
    if len(letters) > mask.longest or not letters.startswith(first):
        return False
    read = len(first)
    for stretch in inner:
        read = letters.find(stretch, read)
        if read < 0:
            return False
        read += len(stretch)
    if not letters.endswith(last, read):
        return False
    # Where most of a short sentence is labelled, its few known letters would fit thousands of others.
    least = _LEAST_SHARED_CHARACTERS if HAN.search(letters) else _LEAST_SHARED_LETTERS
    is_alike = Indel.normalized_similarity(mask.letters, letters) >= least
    return is_alike or sorted(mask.letters) == sorted(letters)


def _window_hashes(letters: np.ndarray, length: int) -> np.ndarray:
    """A hash of the `length` letters from each place."""
    hashes = np.zeros(max(len(letters) - length + 1, 0), np.uint64)
    for offset in range(length):
        hashes = (hashes + letters[offset : offset + len(hashes)]) * _MULTIPLIER
    return hashes


def matches(sentences: Text, masks: Sequence[Mask]) -> Iterator[tuple[int, int]]:
    """The index of a sentence and the number of a test sentence, for each that fit."""
    plain = list(map(_plain_letters, sentences.to_strings()))
    for length in _ANCHOR_LENGTHS:
        by_anchor: dict[str, list[Mask]] = {}
        for mask in masks:
            if len(mask.anchor) == length:
                by_anchor.setdefault(mask.anchor, []).append(mask)
        if not by_anchor:
            continue
        longest = max(mask.longest for group in by_anchor.values() for mask in group)
        short_enough = [letters if len(letters) <= longest else "" for letters in plain]
        text = Text.of(short_enough)
        joined = "".join(short_enough)
        anchors = _window_hashes(Text.of(list(by_anchor)).chars, length)[::length]
        places = np.flatnonzero(np.isin(_window_hashes(text.chars, length), anchors))
        for place, index in zip(places.tolist(), np.searchsorted(text.ends, places, "right").tolist(), strict=True):
            for mask in by_anchor.get(joined[place : place + length], ()):
                if _matches(mask, plain[index]):
                    yield index, mask.sentence
