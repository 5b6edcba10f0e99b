"""The ways to mend a marked span. Suggesting applies one; training looks for the one that gives the clean text."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, member
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.modeling.networks.tokens.vocabulary import CACHED_TOKENS
from gecforge.pipelines.languages.features import TokenFeatures
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.edits import edits_in
from gecforge.pipelines.text.unicode import normal_form

_WORD = re.compile(r"\w+|\S")
_OPENING_MARKS = "([“‘«"
_LONGEST_JOINED = 30  # letters of two words without their space
_UNLISTED_SHARE = 1e-9  # of running text, for half of a joined word that the word list lacks


class MarkedSpan(NamedTuple):
    """A marked span in NFC, with the spaces on either side of it."""

    language: TokenFeatures
    left: str
    body: str
    right: str
    opens_sentence: bool = False
    touches_next_word: bool = False

    @property
    def text(self) -> str:
        return self.left + self.body + self.right

    def with_body(self, body: str) -> str:
        return self.left + body + self.right


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _in_case_of(model: str, phrase: str) -> str:
    if len(model) > 1 and model.isupper():
        return phrase.upper()
    if " " in model and model.istitle():
        return phrase.title()
    return _capitalised(phrase) if model[:1].isupper() else phrase


def _reordered(span: MarkedSpan, words: list[str]) -> str:
    """Make these words the span's body. A sentence keeps its opening capital."""
    body = " ".join(words)
    return span.with_body(_capitalised(body) if span.opens_sentence and span.body[0].isupper() else body)


def _uncapitalised_words(span: MarkedSpan) -> list[str]:
    """Give the body's words, without a capital that only opens the sentence."""
    first, *rest = span.body.split()
    is_name = first[1:] != first[1:].lower() or (bool(rest) and rest[0][0].isupper())
    return [first.lower() if span.opens_sentence and not is_name else first, *rest]


def _replace_word(at: int, span: MarkedSpan, phrase: str) -> str:
    words = span.body.split()
    words[at] = _in_case_of(words[at], phrase)
    return span.with_body(" ".join(words))


def _insert_before(span: MarkedSpan, phrase: str) -> str:
    if phrase in _OPENING_MARKS:
        return span.with_body(phrase + span.body)
    if not phrase[0].isalpha():
        return phrase + span.text
    if not span.body[0].isalnum() and not span.left and not span.opens_sentence:
        return " " + phrase + span.text
    is_shouted = span.body.isupper() and not span.body.isascii() and len(span.body) > 1
    return _reordered(span, [phrase.upper() if is_shouted else phrase, *_uncapitalised_words(span)])


def _delete(span: MarkedSpan) -> str:
    if span.opens_sentence:
        return span.left
    return (span.left or " ") if span.touches_next_word else span.right


def _move_behind(count: int, span: MarkedSpan) -> str:
    words = _uncapitalised_words(span)
    return _reordered(span, words[count:] + words[:count]) if count < len(words) else span.text


def _split(span: MarkedSpan) -> str:
    """Put a space between the two commonest syllables that the body can be cut into."""
    cuts = range(1, len(span.body))
    if not 0 < len(cuts) < _LONGEST_JOINED or not span.body.isalpha():
        return span.text
    halves = Text.of([half for cut in cuts for half in (span.body[:cut], span.body[cut:])])
    shares = span.language.frequencies(halves) + _UNLISTED_SHARE
    cut = cuts[(shares[::2] * shares[1::2]).argmax()]
    return span.with_body(f"{span.body[:cut]} {span.body[cut:]}")


class FixKind(Enum):
    """A way to mend a span. The first five write a phrase.

    A model stores a fix by its place in this list, so add only at the very end.
    """

    REPLACE = member(lambda span, phrase: span.with_body(_in_case_of(span.body, phrase)))
    INSERT_BEFORE = member(_insert_before)
    INSERT_AFTER = member(lambda span, phrase: span.with_body(span.body + " " * phrase[0].isalpha() + phrase))
    REPLACE_FIRST_WORD = member(partial(_replace_word, 0))
    REPLACE_LAST_WORD = member(partial(_replace_word, -1))
    DELETE = member(_delete)
    CAPITALISE = member(lambda span: span.with_body(_capitalised(span.body)))
    LOWER_CASE = member(lambda span: span.with_body(span.body.lower()))
    UPPER_CASE = member(lambda span: span.with_body(span.body.upper()))
    TITLE_CASE = member(lambda span: span.with_body(span.body.title()))
    NO_SPACE_BEFORE = member(lambda span: span.body + span.right)
    NO_SPACE_AFTER = member(lambda span: span.left + span.body)
    SPACE_AFTER = member(lambda span: span.left + span.body + " ")
    SPACE_BEFORE = member(lambda span: " " + span.body + span.right)
    SPACE_ONLY_AFTER = member(lambda span: span.body + " ")
    JOIN = member(lambda span: span.with_body("".join(span.body.split())))
    MOVE_1_BEHIND = member(partial(_move_behind, 1))
    MOVE_2_BEHIND = member(partial(_move_behind, 2))
    MOVE_3_BEHIND = member(partial(_move_behind, 3))
    MOVE_4_BEHIND = member(partial(_move_behind, 4))
    MOVE_5_BEHIND = member(partial(_move_behind, 5))
    MOVE_6_BEHIND = member(partial(_move_behind, 6))
    DELETE_FIRST_WORD = member(lambda span: _reordered(span, span.body.split()[1:] or [span.body]))
    KEEP_FIRST_WORD = member(lambda span: span.with_body(_WORD.findall(span.body)[0]))
    KEEP_LAST_WORD = member(lambda span: span.with_body(_WORD.findall(span.body)[-1]))
    SPLIT = member(_split)


_FUNCTIONS: list[Callable[..., str]] = [fix.value for fix in FixKind]
FIXES = len(FixKind)
REPLACE = list(FixKind).index(FixKind.REPLACE)
WRITING_FIXES = list(FixKind).index(FixKind.DELETE)


def fixed(span: MarkedSpan, fix: int, phrase: str = "") -> str:
    """Give what takes the place of `span.text`. A fix that does not suit the span leaves it as it is."""
    return _FUNCTIONS[fix](span, phrase) if fix < WRITING_FIXES else _FUNCTIONS[fix](span)


def _new_phrases(typed: str, wanted: str) -> list[str]:
    """List what a fix might write: the new words between those that stay at either end, and all of them."""
    old = _WORD.findall(typed.lower())
    new = _WORD.findall(wanted.lower())
    whole = " ".join(new)
    for end in (0, -1):
        while old and new and old[end] == new[end]:
            del old[end], new[end]
    return [phrase for phrase in dict.fromkeys([" ".join(new), whole]) if phrase]


def _entry(phrase: str, language: TokenFeatures) -> str:
    return " ".join(map(language.word_of, phrase.split()))


@lru_cache(CACHED_TOKENS)
def fix_between(span: MarkedSpan, wanted: str) -> tuple[int, str] | None:
    """Find the first fix that makes `wanted` of `span.text`, with its phrase as a vocabulary has it."""
    may_be_split = wanted.replace(" ", "") == span.text.replace(" ", "")  # That fix is the last, and is slow.
    for fix in range(WRITING_FIXES, FIXES if may_be_split else FIXES - 1):
        if fixed(span, fix) == wanted:
            return fix, ""
    for phrase in _new_phrases(span.body, wanted):
        for fix in range(WRITING_FIXES):
            if fixed(span, fix, phrase) == wanted:
                return fix, _entry(phrase, span.language)
    return None


class Bounds(NamedTuple):
    """Where many spans lie in `chars`. The outer bounds take in the spaces on either side."""

    outer_starts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    outer_ends: np.ndarray
    opens_sentence: np.ndarray
    closes_sentence: np.ndarray

    @classmethod
    def of(cls, spans: Text, offsets: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> "Bounds":
        """Find the bounds of the tokens from `firsts` up to `ends`."""
        sentences = np.searchsorted(offsets, firsts, side="right") - 1
        opens = offsets[sentences] == firsts
        closes = offsets[sentences + 1] == ends
        return cls(
            outer_starts=np.where(opens, spans.starts[firsts], spans.ends[firsts - 1]),
            starts=spans.starts[firsts],
            ends=spans.ends[ends - 1],
            outer_ends=np.where(closes, spans.ends[ends - 1], spans.starts[ends % max(spans.size, 1)]),
            opens_sentence=opens,
            closes_sentence=closes,
        )

    def marked_spans(self, chars: np.ndarray, language: TokenFeatures) -> list[MarkedSpan]:
        lefts = Text(chars, self.outer_starts, self.starts).to_strings()
        bodies = [normal_form("NFC", body) for body in Text(chars, self.starts, self.ends).to_strings()]
        rights = Text(chars, self.ends, self.outer_ends).to_strings()
        following = chars[np.minimum(self.ends, len(chars) - 1)].view("U1")
        touches = np.strings.isalnum(following) & ~self.closes_sentence
        fields = lefts, bodies, rights, self.opens_sentence.tolist(), touches.tolist()
        return list(map(partial(MarkedSpan, language), *fields))


def phrases_in(table: pa.Table, language: TokenFeatures) -> Iterator[str]:
    """Give the phrases that the table's edits write, but for words that only move."""
    texts = Text.from_arrow(table["text"])
    edits = edits_in(table["edits"].combine_chunks())
    wrong = Text(texts.chars, *edits.within(texts.starts))
    for typed, wanted in zip(wrong.to_strings(), edits.replacements.to_strings(), strict=True):
        if " " in wanted.strip() and sorted(typed.lower().replace(" ", "")) != sorted(wanted.lower().replace(" ", "")):
            yield from (_entry(phrase, language) for phrase in _new_phrases(typed, wanted)[:1])
