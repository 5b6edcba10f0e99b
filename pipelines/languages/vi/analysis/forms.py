"""Each token as two hashes and a shape, the same however its accents were typed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.letters import (
    ACCENTED,
    DIGIT,
    LETTER,
    LOWER,
    UPPER,
    composed,
    kind,
    lower,
)
from gecforge.pipelines.text.batch import Text, offsets_of
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import absorb, mix

# The bits of a token's shape.
CAPITAL = 1 << 0  # it starts with a capital
SMALL = 1 << 1  # it starts with a small letter
NUMERIC = 1 << 2  # it starts with a digit
ALL_DIGITS = 1 << 3
ALL_LETTERS = 1 << 4
HAS_ACCENT = 1 << 5
INNER_CAPITAL = 1 << 6  # a capital after the first letter
DECOMPOSED = 1 << 7  # an accent was typed as a combining mark


class Forms(NamedTuple):
    """For each token: its hash as written, its hash in lower case, and its shape."""

    exact: np.ndarray
    lowered: np.ndarray
    shapes: np.ndarray


@helper
def _shape(first: int, later: int, every: int) -> int:
    """Derive a token's shape from the kinds of its first character, of any later one, and of them all."""
    return (
        CAPITAL * bool(first & UPPER)
        | SMALL * bool(first & LOWER)
        | NUMERIC * bool(first & DIGIT)
        | ALL_DIGITS * bool(every & DIGIT)
        | ALL_LETTERS * bool(every & LETTER)
        | HAS_ACCENT * bool((first | later) & ACCENTED)
        | INNER_CAPITAL * bool(later & UPPER)
    )


@helper
def form(chars: np.ndarray, start: int, end: int) -> tuple[int, int, int]:
    """A token's hash as written, its hash in lower case, and its shape."""
    exact = lowered = 1
    first = later = 0
    every = LETTER | DIGIT
    shape = 0
    at = start
    while at < end:
        char = int(chars[at])
        is_first = at == start
        at += 1
        while at < end and composed(char, chars[at]):
            char = composed(char, chars[at])
            at = at + 1
            shape = DECOMPOSED
        if char == ord("ð") or char == ord("Ð"):  # the Icelandic letter, typed for đ
            char = ord("đ") if char == ord("ð") else ord("Đ")
        exact = absorb(exact, char)
        lowered = absorb(lowered, lower(char))
        bits = kind(char)
        every &= bits
        if is_first:
            first = bits
        else:
            later |= bits
    return mix(0, exact), mix(0, lowered), shape | _shape(first, later, every)


@helper
def phrase(hashes: np.ndarray, start: int, end: int) -> int:
    """The hash of a run of tokens. That of one token is the token's own."""
    key = hashes[start]
    for at in range(start + 1, end):
        key = mix(key, hashes[at])
    return key


@kernel
def _describe(tokens: Text, forms: Forms) -> None:
    for at in range(len(tokens.starts)):
        forms.exact[at], forms.lowered[at], forms.shapes[at] = form(tokens.chars, tokens.starts[at], tokens.ends[at])


def forms_of(tokens: Text) -> Forms:
    """`form` for each token."""
    forms = Forms(np.empty(tokens.size, np.int64), np.empty(tokens.size, np.int64), np.empty(tokens.size, np.uint8))
    _describe(tokens, forms)
    return forms


@kernel
def _chain(hashes: np.ndarray, offsets: np.ndarray, keys: np.ndarray) -> None:
    for at in range(len(keys)):
        keys[at] = phrase(hashes, offsets[at], offsets[at + 1])


def phrase_keys(phrases: Sequence[str]) -> np.ndarray:
    """The `phrase` hash of each entry of a word list, as written."""
    parts = [text.split(" ") for text in phrases]
    hashes = forms_of(Text.of([token for tokens in parts for token in tokens])).exact
    keys = np.empty(len(phrases), np.int64)
    _chain(hashes, offsets_of(np.array([len(tokens) for tokens in parts], np.int32)), keys)
    return keys
