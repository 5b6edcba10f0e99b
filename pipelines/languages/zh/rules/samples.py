"""Guards for the omissions and replacements that a model samples.

A rule knows its context, and acts only where the result is surely wrong. A sample may stand anywhere, so it is refused
if it is of a kind that often leaves a right sentence.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.bigrams import Bigrams, times_seen
from gecforge.pipelines.languages.protocol import FITS_NEIGHBOURS, NO_EVIDENCE, SYNONYM, Analysis
from gecforge.pipelines.languages.zh.analysis.lexicon import ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.words import BREAK
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.languages.zh.rules.halves import STANDS_ALONE, Halves, halves, other_half_stands_alone
from gecforge.pipelines.languages.zh.rules.sites import TAGS, Context, Word, analyse, word_around
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING

# How a sentence depends on a word. A sentence may do without a content word too, but not take just any other for it.
_CONTENT, _LIGHT, _GOVERNING, _ADVERBIAL_DE, _COMPLEMENT_DE = range(5)
_LIGHT_TAGS = ("r", "d", "c", "u", "y", "m", "q", "f")
_GOVERNING_TAGS = ("v", "p")


class _Spans(NamedTuple):
    """One span of tokens in each sentence of a batch."""

    analysis: Analysis
    firsts: np.ndarray
    ends: np.ndarray


@cache
def _roles() -> np.ndarray:
    """The role of each word, by its id."""
    tags = np.array(TAGS)[lexicon().tags]
    roles = np.select([np.isin(tags, _LIGHT_TAGS), np.isin(tags, _GOVERNING_TAGS)], [_LIGHT, _GOVERNING], _CONTENT)
    roles[BREAK] = _LIGHT
    roles[ids_of(Text.of(data("words.toml")["light_words"].split()))] = _LIGHT
    roles[ord("地")] = _ADVERBIAL_DE
    roles[ord("得")] = _COMPLEMENT_DE
    return roles.astype(np.uint8)


@helper
def _words_over(spans: _Spans, row: int) -> Word:
    """The whole words that a span touches, as if they were one."""
    first = word_around(spans.analysis, row, spans.firsts[row])
    last = word_around(spans.analysis, row, spans.ends[row] - 1)
    return Word(first.first, last.end, first.left, last.right)


@helper
def _count_role(analysis: Analysis, roles: np.ndarray, words: Word, role: int) -> int:
    """How many characters of these words are in one of this role."""
    count = 0
    for unit in analysis.units[words.first : words.end]:
        count += roles[unit] == role
    return count


@helper
def _is_attested(bigrams: Bigrams, analysis: Analysis, words: Word) -> bool:
    """Whether the corpus has each pair of words, from the neighbour on the left to the one on the right."""
    previous = words.left
    for at in range(words.first, words.end):
        if analysis.opens_word[at]:
            if not times_seen(bigrams, previous, analysis.units[at]):
                return False
            previous = np.int64(analysis.units[at])  # type: ignore[assignment]
    return times_seen(bigrams, previous, words.right) > 0


@helper
def _judge_omitted_words(context: Context, roles: np.ndarray, words: Word) -> int:
    _, bigrams, analysis = context
    if _count_role(analysis, roles, words, _COMPLEMENT_DE):
        return MISSING  # It is the one particle that cannot go unsaid.
    if not _count_role(analysis, roles, words, _GOVERNING):
        return STANDS_ALONE
    return FITS_NEIGHBOURS if times_seen(bigrams, words.left, words.right) else MISSING


@helper
def _judge_replacement(context: Context, roles: np.ndarray, old: Word, wrong: Analysis, new: Word) -> int:
    if old.end - old.first == 1 and roles[context.analysis.units[old.first]] in (_ADVERBIAL_DE, _COMPLEMENT_DE):
        return MISSING  # Counts cannot tell, since 的 is seen beside any word.
    was_light = _count_role(context.analysis, roles, old, _LIGHT) == old.end - old.first
    if was_light and _count_role(wrong, roles, new, _LIGHT) == new.end - new.first:
        return SYNONYM
    return FITS_NEIGHBOURS if _is_attested(context.bigrams, wrong, new) else MISSING


@helper
def _judge(context: Context, table: Halves, roles: np.ndarray, right: _Spans, wrong: _Spans, row: int) -> int:
    first = right.firsts[row]
    end = right.ends[row]
    old = _words_over(right, row)
    is_whole = old.first == first and old.end == end
    if not is_whole and word_around(right.analysis, row, first).end < end:
        return NO_EVIDENCE  # It cuts through one word and into the next.
    if wrong.firsts[row] < wrong.ends[row]:
        return _judge_replacement(context, roles, old, wrong.analysis, _words_over(wrong, row))
    if is_whole:
        return _judge_omitted_words(context, roles, old)
    # What is left of a longer word is mostly a word too: 图书 of 图书馆.
    if old.end - old.first > 2 or table.is_function_word[first - old.first, right.analysis.keys[first]]:
        return STANDS_ALONE
    return STANDS_ALONE if other_half_stands_alone(context, table, old, first) else MISSING


@kernel
def _judge_all(
    context: Context, table: Halves, roles: np.ndarray, right: _Spans, wrong: _Spans, guards: np.ndarray
) -> None:
    for row in range(len(guards)):
        if right.firsts[row] < right.ends[row]:
            guards[row] = _judge(context, table, roles, right, wrong, row)


def _spans(sentences: Text, starts: np.ndarray, ends: np.ndarray) -> _Spans:
    analysis = analyse(sentences).analysis
    firsts, lasts = np.searchsorted(analysis.tokens.starts, sentences.starts + np.array([starts, ends]))
    return _Spans(analysis, firsts, lasts)


def refusing_guards(
    bigrams: Bigrams, sentences: list[str], starts: np.ndarray, ends: np.ndarray, written: list[str]
) -> np.ndarray:
    """For one change in each sentence, return the guard that refuses it, or MISSING."""
    changes = zip(sentences, starts, ends, written, strict=True)
    changed = [text[:start] + new + text[end:] for text, start, end, new in changes]
    right = _spans(Text.of(sentences), starts, ends)
    wrong = _spans(Text.of(changed), starts, starts + np.array([len(new) for new in written], np.int64))
    guards = np.full(len(sentences), MISSING, np.int64)
    _judge_all(Context(lexicon(), bigrams, right.analysis), halves(), _roles(), right, wrong, guards)
    return guards
