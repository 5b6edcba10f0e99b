"""Tell dense noise from sparse errors, and align it word for word.

In OCR, in chat and in text without accents, a word that differs is nearly always a misspelling, however unlike the
right word it looks, and its neighbours often differ too.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, cast

from rapidfuzz.distance import LCSseq

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.text.alignment import UNEXPLAINED, edits_between
from gecforge.pipelines.text.likeness import plain
from gecforge.schemas.rows import Edit

_SAMPLE = 500  # wrong sentences
_FEWEST_MISSPELLED = 1.5  # words in a wrong sentence, on average
# Shares of the words of wrong sentences. People's typos in VSEC take 4%, chat 15%, and lost accents 80%.
_DENSE = 0.125
_LIGHT = 0.05  # Light noise is told from typos by how much of it no rule explains: of VSEC's typos, 5%.
_LIGHT_UNEXPLAINED = 0.25
_LARGEST_GROUP = 4  # words that one word may stand for
_LONGEST_RUN = 30  # words; a longer edit is a rewriting
_WORD = re.compile(r"[^\W_]")
_SPACED = re.compile(r"(?<=\S) (?=\S)")


class _Misspelling:
    """A language that takes one word for another as a misspelling, unless a rule of grammar lists the two."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._replacement = lru_cache(1 << 17)(self._name_replacement)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._language, name)

    def _name_replacement(self, wrong: str, right: str) -> tuple[str, str]:
        error_type, rule = self._language.classify(wrong, right, ("", ""))
        if error_type == self._language.CONFUSED_TYPE or (rule != UNEXPLAINED and plain(wrong) != plain(right)):
            return error_type, rule
        return self._language.CONFUSED_TYPE, UNEXPLAINED

    def classify(self, wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
        typed = wrong.lower().split()
        meant = right.lower().split()
        if not _WORD.search(wrong) or not _WORD.search(right) or sorted(typed) == sorted(meant):
            return self._language.classify(wrong, right, neighbours)
        if len(typed) > 1 and len(meant) > 1:
            return self._language.CONFUSED_TYPE, UNEXPLAINED  # which has the alignment cut it into words
        return self._replacement(" ".join(typed), " ".join(meant))


@cache
def _misspelling(language: Any) -> Any:
    """One for each language, so that all batches share what it remembers."""
    return _Misspelling(language)


def _merit(word: str, group: Sequence[str]) -> float:
    """How well one word stands for some others: by the letters that they share, and above all by their initials."""
    initials = LCSseq.similarity(word, "".join(other[:1] for other in group))
    without_initial = len(group) - initials if len(group) > 1 else 0
    merit = LCSseq.similarity(word, "".join(group)) + 2 * initials - 1.5 * without_initial
    # Where either neighbour could take a word, as "giờ" in "bh a" for "bao giờ anh", these two decide.
    if word[:1] == group[0][:1]:  # An abbreviation starts as its phrase does.
        merit += 1
    if len(word) == 1 and len(group) > 1:  # One letter seldom stands for several words.
        merit -= 1
    return merit


def _group_ends(typed: list[str], meant: list[str]) -> list[tuple[int, int]]:
    """Pair each word with one or more of the other side, as in "bt | đc" for "bình thường | được".

    Returns where each group ends on both sides, after (0, 0). It is empty if the sides are too unequal.
    """
    sizes = [(1, size) for size in range(1, _LARGEST_GROUP + 1)] + [(size, 1) for size in range(2, _LARGEST_GROUP + 1)]
    best: dict[tuple[int, int], tuple[float, list[tuple[int, int]]]] = {(0, 0): (0, [(0, 0)])}
    for at in range(len(typed)):
        for right_at in (place for place in range(len(meant)) if (at, place) in best):
            so_far, ends = best[at, right_at]
            for size, right_size in sizes:
                end = at + size, right_at + right_size
                [word], group = sorted((typed[at : end[0]], meant[right_at : end[1]]), key=len)
                merit = so_far + _merit(word, group)
                if end not in best or merit > best[end][0]:
                    best[end] = merit, [*ends, end]
    return best.get((len(typed), len(meant)), (0, []))[1]


def _word_for_word(language: Language, text: str, edit: Edit) -> Iterator[Edit]:
    """Cut an edit that has several words on both sides, unless it moves them."""
    typed = _SPACED.split(text[edit.start : edit.end])
    meant = _SPACED.split(edit.replacement)
    ends = []
    if edit.type != "order" and min(len(typed), len(meant)) > 1 and max(len(typed), len(meant)) <= _LONGEST_RUN:
        ends = _group_ends(*([plain(word).strip() for word in side] for side in (typed, meant)))
    if not ends:
        yield edit
    start = edit.start
    for (first, right_first), (last, right_last) in pairwise(ends):
        wrong = " ".join(typed[first:last])
        right = " ".join(meant[right_first:right_last])
        if wrong != right:
            neighbours = typed[first - 1] if first else "", "".join(typed[last : last + 1])
            yield Edit(start, start + len(wrong), right, *language.classify(wrong, right, neighbours))
        start += len(wrong) + 1


def _runs(language: Language, text: str, edits: list[Edit]) -> Iterator[list[Edit]]:
    """Group the misspellings that only a space parts. Any other edit stands alone."""
    run: list[Edit] = []
    for edit in edits:
        if run and (text[run[-1].end : edit.start] != " " or {run[-1].type, edit.type} != {language.CONFUSED_TYPE}):
            yield run
            run = []
        run.append(edit)
    if run:
        yield run


def _realigned(language: Language, text: str, edits: list[Edit]) -> Iterator[Edit]:
    """A lost space and an added one leave as many words, but those between them are each paired with a neighbour."""
    for run in _runs(language, text, edits):
        growths = [edit.end - edit.start - len(edit.replacement) for edit in run]
        if min(growths) < 0 and max(growths) > 1 and 2 * len(run) <= _LONGEST_RUN:
            whole = " ".join(edit.replacement for edit in run)
            run = [Edit(run[0].start, run[-1].end, whole, language.CONFUSED_TYPE, UNEXPLAINED)]
        for edit in run:
            yield from _word_for_word(language, text, edit)


def dense_edits(language: Language, wrong: Sequence[str], right: Sequence[str]) -> Iterator[list[Edit]]:
    """Yield the edits of each noisy sentence, as `edits_between` does, with one for each word."""
    language = _misspelling(cast(Any, language))
    for text, edits in zip(wrong, edits_between(language, wrong, right), strict=True):
        yield list(_realigned(language, text, edits))


def are_dense(language: Language, changed: Sequence[tuple[str, str]]) -> bool:
    """Tell whether some wrong sentences and their corrections are dense noise. Chinese is never taken for it."""
    if not language.IS_SPACED:
        return False
    texts, targets = zip(*changed[:: len(changed) // _SAMPLE + 1], strict=True)
    edits = [edit for its_edits in dense_edits(language, texts, targets) for edit in its_edits]
    rules = [edit.rule for edit in edits if edit.type == language.CONFUSED_TYPE]
    if len(rules) < _FEWEST_MISSPELLED * len(texts):
        return False
    share = len(rules) / sum(len(target.split()) for target in targets)
    return share >= _DENSE or (share >= _LIGHT and rules.count(UNEXPLAINED) >= _LIGHT_UNEXPLAINED * len(rules))
