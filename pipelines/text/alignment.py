"""Find the typed edits between a wrong sentence and its correction."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.hashing import mixed
from gecforge.schemas.rows import Edit

_MOST_MERGED = 3  # earlier blocks that may be parts of one move
_UNEXPLAINED = "other"  # the rule of an error that no rule explains


class AlignedLanguage(Protocol):
    """What alignment needs from a language. `languages.protocol.Language` explains each part."""

    IS_SPACED: bool
    FARTHEST_MOVE: int

    def tokenize(self, sentences: Text) -> Tokens: ...

    def token_keys(self, tokens: Text) -> np.ndarray: ...

    def classify(self, wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]: ...


class _Sentence(NamedTuple):
    """A sentence, and the bounds and key of each token. Tokens with equal keys need no edit."""

    text: str
    starts: list[int]
    ends: list[int]
    keys: list[int]

    def token(self, index: int) -> str:
        """Empty beyond either end."""
        return self.text[self.starts[index] : self.ends[index]] if 0 <= index < len(self.keys) else ""

    def bounds_with_spaces(self, first: int, end: int) -> tuple[int, int]:
        """Of the tokens `first` up to `end`, with the spaces around them."""
        left = self.ends[first - 1] if first else 0
        right = self.starts[end] if end < len(self.keys) else len(self.text)
        return left, right

    def token_with_spaces(self, index: int, before: bool, after: bool) -> tuple[int, str]:
        """With the spaces on the chosen sides; and where that starts."""
        left, right = self.bounds_with_spaces(index, index + 1)
        start = left if before else self.starts[index]
        return start, self.text[start : right if after else self.ends[index]]

    def part(self, first: int, end: int) -> "_Sentence":
        """The tokens `first` up to `end`, as a sentence of their own."""
        if first == end:
            return _Sentence("", [], [], [])
        base = self.starts[first]
        starts = [start - base for start in self.starts[first:end]]
        ends = [token_end - base for token_end in self.ends[first:end]]
        return _Sentence(self.text[base : self.ends[end - 1]], starts, ends, self.keys[first:end])

    def sorted_words(self, first: int, end: int) -> list[str]:
        return sorted(self.token(index).lower() for index in range(first, end))


class _Block(NamedTuple):
    """A run of wrong tokens, and the run of right ones that takes its place."""

    wrong_start: int
    wrong_end: int
    right_start: int
    right_end: int

    @property
    def pairs_several_tokens(self) -> bool:
        """Whether both runs have the same length, of two or more."""
        return self.wrong_end - self.wrong_start == self.right_end - self.right_start > 1


def _tokenized(language: AlignedLanguage, sentences: Sequence[str]) -> Iterator[_Sentence]:
    text = Text.of(sentences)
    tokens = language.tokenize(text)
    # A language's keys ignore case, but a wrong case is an error.
    cases = [token.islower() + 2 * token.isupper() for token in tokens.spans.to_strings()]
    keys = mixed(language.token_keys(tokens.spans).astype(np.int64), np.array(cases or [0])).tolist()
    for sentence, base, (first, end) in zip(sentences, text.starts, pairwise(tokens.offsets), strict=True):
        starts = (tokens.spans.starts[first:end] - base).tolist()
        ends = (tokens.spans.ends[first:end] - base).tolist()
        yield _Sentence(sentence, starts, ends, keys[first:end])


def _is_reordering(wrong: _Sentence, right: _Sentence, block: _Block) -> bool:
    if not block.pairs_several_tokens:
        return False
    typed = wrong.sorted_words(block.wrong_start, block.wrong_end)
    return typed == right.sorted_words(block.right_start, block.right_end)


def _merge_move(wrong: _Sentence, right: _Sentence, blocks: list[_Block], farthest_move: int) -> None:
    """Join the last block to those before it, if together they only move words."""
    last = blocks[-1]
    for index in reversed(range(max(len(blocks) - 1 - _MOST_MERGED, 0), len(blocks) - 1)):
        earlier = blocks[index]
        if last.wrong_start - earlier.wrong_end > farthest_move or _is_reordering(wrong, right, earlier):
            return
        merged = _Block(earlier.wrong_start, last.wrong_end, earlier.right_start, last.right_end)
        if _is_reordering(wrong, right, merged):
            blocks[index:] = [merged]
            return


def _changed_blocks(wrong: _Sentence, right: _Sentence, farthest_move: int) -> list[_Block]:
    blocks: list[_Block] = []
    for tag, wrong_start, wrong_end, right_start, right_end in Levenshtein.opcodes(wrong.keys, right.keys).as_list():
        if tag == "equal":
            continue
        if blocks and blocks[-1].wrong_end == wrong_start:
            blocks[-1] = blocks[-1]._replace(wrong_end=wrong_end, right_end=right_end)
        else:
            blocks.append(_Block(wrong_start, wrong_end, right_start, right_end))
        _merge_move(wrong, right, blocks, farthest_move)
    return blocks


def _trimmed_edit(language: AlignedLanguage, start: int, typed: str, meant: str, neighbours: tuple[str, str]) -> Edit:
    """It covers a space at either end only if that space changes too."""
    while typed[:1].isspace() and typed[:1] == meant[:1]:
        typed = typed[1:]
        meant = meant[1:]
        start += 1
    while typed[-1:].isspace() and typed[-1:] == meant[-1:]:
        typed = typed[:-1]
        meant = meant[:-1]
    error_type, rule = language.classify(typed, meant, neighbours)
    return Edit(start, start + len(typed), meant, error_type, rule)


def _edit_of(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, block: _Block) -> Edit:
    start, end = wrong.bounds_with_spaces(block.wrong_start, block.wrong_end)
    right_start, right_end = right.bounds_with_spaces(block.right_start, block.right_end)
    neighbours = wrong.token(block.wrong_start - 1), wrong.token(block.wrong_end)
    return _trimmed_edit(language, start, wrong.text[start:end], right.text[right_start:right_end], neighbours)


def _edit_for_each_token(
    language: AlignedLanguage, wrong: _Sentence, right: _Sentence, block: _Block
) -> Iterator[Edit]:
    previous_end = 0
    for wrong_index, right_index in enumerate(range(block.right_start, block.right_end), block.wrong_start):
        edit = _edit_of(language, wrong, right, _Block(wrong_index, wrong_index + 1, right_index, right_index + 1))
        if edit.start < previous_end:  # Both would mend the space between them.
            edit = edit._replace(start=previous_end, replacement=edit.replacement.lstrip())
        previous_end = edit.end
        yield edit


def _edits_of_block(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, block: _Block) -> Iterator[Edit]:
    edit = _edit_of(language, wrong, right, block)
    if edit.rule == _UNEXPLAINED and language.IS_SPACED and block.pairs_several_tokens:
        # Neighbouring errors that no one rule explains are several errors.
        yield from _edit_for_each_token(language, wrong, right, block)
    else:
        yield edit


def _unchanged_runs(wrong: _Sentence, right: _Sentence, blocks: list[_Block]) -> Iterator[_Block]:
    """Before each changed block, and after the last."""
    edges = [_Block(0, 0, 0, 0), *blocks, _Block(len(wrong.keys), 0, len(right.keys), 0)]
    for before, after in pairwise(edges):
        yield _Block(before.wrong_end, after.wrong_start, before.right_end, after.right_start)


def _spacing_edits(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, run: _Block) -> Iterator[Edit]:
    """Of the punctuation in a run of unchanged tokens. The spaces at the run's ends belong to the changed blocks."""
    wrong_run = wrong.part(run.wrong_start, run.wrong_end)
    right_run = right.part(run.right_start, run.right_end)
    if wrong_run.text == right_run.text:
        return
    base = wrong.starts[run.wrong_start]
    mended_after = None  # the last mark whose edit took in the space after it
    for index in range(len(wrong_run.keys)):
        mark = wrong_run.token(index)
        if mark[0].isalnum():
            continue
        neighbours = wrong.token(run.wrong_start + index - 1), wrong.token(run.wrong_start + index + 1)
        # The language may know the spacing on both sides as one error, or only that on one side.
        for before, after in ((True, True), (True, False), (False, True)):
            start, typed = wrong_run.token_with_spaces(index, before, after)
            _, meant = right_run.token_with_spaces(index, before, after)
            if typed == meant or (before and mended_after == index - 1):
                continue
            edit = _trimmed_edit(language, base + start, typed, meant, neighbours)
            if edit.rule != _UNEXPLAINED:
                mended_after = index if after else None
                yield edit
                break


def _edits(language: AlignedLanguage, wrong: _Sentence, right: _Sentence) -> list[Edit]:
    blocks = _changed_blocks(wrong, right, language.FARTHEST_MOVE)
    edits = [edit for block in blocks for edit in _edits_of_block(language, wrong, right, block)]
    if language.IS_SPACED:
        for run in _unchanged_runs(wrong, right, blocks):
            edits += _spacing_edits(language, wrong, right, run)
        edits.sort(key=lambda edit: (edit.start, edit.end))
    return edits


def edits_between(language: AlignedLanguage, wrong: Sequence[str], right: Sequence[str]) -> Iterator[list[Edit]]:
    """The edits of each wrong sentence.

    Another accepted spelling is no edit. Nor is other spacing, unless the language knows it as an error of punctuation.
    """
    for wrong_sentence, right_sentence in zip(_tokenized(language, wrong), _tokenized(language, right), strict=True):
        yield _edits(language, wrong_sentence, right_sentence)
