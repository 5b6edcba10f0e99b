"""Find the typed edits between a wrong sentence and its correction."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import mixed
from gecforge.schemas.rows import Edit

_MOST_MERGED = 3  # earlier blocks that may be parts of one move


def corrected(text: str, edits: Iterable[Edit]) -> str:
    pieces, read = [], 0
    for edit in edits:
        pieces += [text[read : edit.start], edit.replacement]
        read = edit.end
    return "".join(pieces) + text[read:]


class _Side(NamedTuple):
    text: str
    starts: list[int]
    ends: list[int]
    keys: list[int]

    def token(self, at: int) -> str:
        return self.text[self.starts[at] : self.ends[at]] if 0 <= at < len(self.keys) else ""

    def gap(self, first: int, end: int) -> tuple[int, int]:
        """Tokens `first` up to `end`, with the spaces around them."""
        return self.ends[first - 1] if first else 0, self.starts[end] if end < len(self.keys) else len(self.text)


Block = tuple[int, int, int, int]  # a run of wrong tokens, and the run of right ones


def _sides(spoken: Language, sentences: Sequence[str]) -> Iterator[_Side]:
    text = Text.of(sentences)
    tokens = spoken.tokenize(text)
    # Keys ignore case, but a wrong case is an error.
    cases = [token.islower() + 2 * token.isupper() for token in tokens.spans.to_strings()]
    cased = mixed(spoken.token_keys(tokens.spans).astype(np.int64), np.array(cases or [0])).tolist()
    for sentence, base, (first, end) in zip(sentences, text.starts, pairwise(tokens.offsets), strict=True):
        starts, ends = ((bounds[first:end] - base).tolist() for bounds in tokens.spans[1:])
        yield _Side(sentence, starts, ends, cased[first:end])


def _is_reordering(wrong: _Side, right: _Side, block: Block) -> bool:
    if block[1] - block[0] != block[3] - block[2]:
        return False
    typed, meant = (
        sorted(side.token(at).lower() for at in range(*run)) for side, run in ((wrong, block[:2]), (right, block[2:]))
    )
    return len(typed) > 1 and typed == meant


def _blocks(wrong: _Side, right: _Side, farthest_move: int) -> list[Block]:
    blocks: list[Block] = []
    for tag, start, end, first, last in Levenshtein.opcodes(wrong.keys, right.keys).as_list():
        if tag == "equal":
            continue
        if blocks and blocks[-1][1] == start:
            start, _, first, _ = blocks.pop()
        blocks.append((start, end, first, last))
        for at in range(len(blocks) - 2, max(len(blocks) - 2 - _MOST_MERGED, -1), -1):
            if start - blocks[at][1] > farthest_move or _is_reordering(wrong, right, blocks[at]):
                break
            merged = blocks[at][0], end, blocks[at][2], last
            if _is_reordering(wrong, right, merged):
                blocks[at:] = [merged]
                break
    return blocks


def _edit(spoken: Language, wrong: _Side, right: _Side, block: Block) -> Edit:
    (start, end), (first, last) = wrong.gap(*block[:2]), right.gap(*block[2:])
    typed, meant = wrong.text[start:end], right.text[first:last]
    while typed[:1].isspace() and typed[:1] == meant[:1]:
        typed, meant, start = typed[1:], meant[1:], start + 1
    while typed[-1:].isspace() and typed[-1:] == meant[-1:]:
        typed, meant = typed[:-1], meant[:-1]
    neighbours = wrong.token(block[0] - 1), wrong.token(block[1])
    return Edit(start, start + len(typed), meant, *spoken.classify(typed, meant, neighbours))


def _edits(spoken: Language, wrong: _Side, right: _Side) -> Iterator[Edit]:
    for block in _blocks(wrong, right, spoken.FARTHEST_MOVE):
        whole, length = _edit(spoken, wrong, right, block), block[1] - block[0]
        if whole.rule != "other" or not spoken.IS_SPACED or length < 2 or length != block[3] - block[2]:
            yield whole
            continue
        # Neighbouring errors that no one rule explains are several errors.
        end = 0
        for at in range(length):
            edit = _edit(spoken, wrong, right, (block[0] + at, block[0] + at + 1, block[2] + at, block[2] + at + 1))
            if edit.start < end:  # Both would mend the space between them.
                edit = edit._replace(start=end, replacement=edit.replacement.lstrip())
            end = edit.end
            yield edit


def edits_between(spoken: Language, wrong: Sequence[str], right: Sequence[str]) -> Iterator[list[Edit]]:
    """Differences only in spacing or in an accepted spelling are not edits."""
    for sides in zip(_sides(spoken, wrong), _sides(spoken, right), strict=True):
        yield list(_edits(spoken, *sides))
