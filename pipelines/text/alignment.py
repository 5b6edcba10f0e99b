"""Find the typed edits between a wrong sentence and its correction."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from rapidfuzz.distance import Indel, LCSseq, Levenshtein, Opcodes

from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.likeness import plain
from gecforge.schemas.rows import Edit

_MOST_MERGED = 3  # earlier blocks that may be parts of one move
UNEXPLAINED = "other"  # the rule of an error that no rule explains
_ORDER = "order"  # the type of a move, in every language
_plain_token = lru_cache(1 << 15)(plain)  # Dense noise asks for nearly every token, twice.


class AlignedLanguage(Protocol):
    """What alignment needs from a language. `languages.protocol.Language` explains each part."""

    IS_SPACED: bool
    FARTHEST_MOVE: int

    def tokenize(self, sentences: Text) -> Tokens: ...

    def analyse(self, sentences: Text) -> Any: ...

    def token_keys(self, tokens: Text) -> np.ndarray: ...

    def classify(self, wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]: ...


class _Sentence(NamedTuple):
    """A sentence, and the bounds and key of each token. Keys ignore case and the choice of an accepted spelling."""

    text: str
    starts: list[int]
    ends: list[int]
    keys: list[int]

    def token(self, index: int) -> str:
        """Empty beyond either end."""
        return self.text[self.starts[index] : self.ends[index]] if 0 <= index < len(self.keys) else ""

    def bounds_with_spaces(self, first: int, end: int) -> tuple[int, int]:
        """Return the bounds of the tokens `first` up to `end`, with the spaces around them."""
        left = self.ends[first - 1] if first else 0
        right = self.starts[end] if end < len(self.keys) else len(self.text)
        return left, right

    def token_with_spaces(self, index: int, before: bool, after: bool) -> tuple[int, str]:
        """Return where a token starts, and its text, with the spaces on the chosen sides."""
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
        return _Sentence(self.span(first, end), starts, ends, self.keys[first:end])

    def span(self, first: int, end: int) -> str:
        """The text of the tokens `first` up to `end`."""
        return self.text[self.starts[first] : self.ends[end - 1]] if first < end else ""

    def plain_tokens(self, first: int, end: int) -> list[str]:
        """The tokens `first` up to `end`, without their case and accents."""
        return [_plain_token(self.token(index)) for index in range(first, end)]

    def words(self, first: int, end: int) -> list[int]:
        """Return those of the tokens `first` up to `end` that are not marks."""
        return [index for index in range(first, end) if self.text[self.starts[index]].isalnum()]


class _Block(NamedTuple):
    """A run of wrong tokens, and the run of right ones that takes its place."""

    wrong_start: int
    wrong_end: int
    right_start: int
    right_end: int


def _tokenized(language: AlignedLanguage, sentences: Sequence[str]) -> Iterator[_Sentence]:
    text = Text.of(sentences)
    tokens = language.tokenize(text)
    keys = language.token_keys(tokens.spans).astype(np.int64).tolist()
    for sentence, base, (first, end) in zip(sentences, text.starts, pairwise(tokens.offsets), strict=True):
        starts = (tokens.spans.starts[first:end] - base).tolist()
        ends = (tokens.spans.ends[first:end] - base).tolist()
        yield _Sentence(sentence, starts, ends, keys[first:end])


def _joined(blocks: Iterable[_Block], apart: Container[_Block] = ()) -> list[_Block]:
    """Blocks that touch become one, unless either is among `apart`."""
    joined: list[_Block] = []
    for block in blocks:
        if joined and joined[-1].wrong_end == block.wrong_start and joined[-1] not in apart and block not in apart:
            joined[-1] = joined[-1]._replace(wrong_end=block.wrong_end, right_end=block.right_end)
        else:
            joined.append(block)
    return joined


def _differences(opcodes: Opcodes, wrong_start: int = 0, right_start: int = 0) -> list[_Block]:
    """The blocks that an alignment changes. Its two sides start at these tokens."""
    return _joined(
        _Block(wrong_start + wrong_from, wrong_start + wrong_to, right_start + right_from, right_start + right_to)
        for tag, wrong_from, wrong_to, right_from, right_to in opcodes.as_list()
        if tag != "equal"
    )


def _trimmed(wrong: _Sentence, right: _Sentence, block: _Block, form: Callable[[str], str]) -> _Block:
    """A block without the tokens at its ends that have the same `form` on both sides."""
    start, end, right_start, right_end = block
    while start < end and right_start < right_end and form(wrong.token(start)) == form(right.token(right_start)):
        start += 1
        right_start += 1
    while start < end and right_start < right_end and form(wrong.token(end - 1)) == form(right.token(right_end - 1)):
        end -= 1
        right_end -= 1
    return _Block(start, end, right_start, right_end)


def _is_reordering(wrong: _Sentence, right: _Sentence, block: _Block) -> bool:
    typed = wrong.keys[block.wrong_start : block.wrong_end]
    return sorted(typed) == sorted(right.keys[block.right_start : block.right_end])


def _is_confusion(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, block: _Block) -> bool:
    """Whether it puts one word for another as a rule of the language would."""
    is_replacement = block.wrong_start < block.wrong_end and block.right_start < block.right_end
    return is_replacement and _edit_of(language, wrong, right, block).rule != UNEXPLAINED


def _is_one_error(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, block: _Block) -> bool:
    """Whether it puts one word or listed phrase for another, as 感情 for 情绪. The part that they share is no word."""
    if _is_reordering(wrong, right, block):
        return False
    sides = [wrong.span(block.wrong_start, block.wrong_end), right.span(block.right_start, block.right_end)]
    batch = language.analyse(Text.of(sides))
    batch.tag(np.arange(len(sides)))
    return batch.analysis.opens_word.sum() == len(sides) or _is_confusion(language, wrong, right, block)


def _changes_of_words(language: AlignedLanguage, wrong: _Sentence, right: _Sentence) -> Iterator[_Block]:
    """The blocks in which words are replaced, added or lost, and not just misspelled in their case or accents."""
    for whole in _differences(Levenshtein.opcodes(wrong.keys, right.keys)):
        start, end, right_start, right_end = block = _trimmed(wrong, right, whole, _plain_token)
        typed = wrong.keys[start:end]
        meant = right.keys[right_start:right_end]
        # To Levenshtein, replacing "a b" by "b c" costs no more than keeping "b".
        if not set(typed).isdisjoint(meant) and not _is_one_error(language, wrong, right, block):
            yield from _differences(Indel.opcodes(typed, meant), start, right_start)
        elif typed or meant:
            yield block


def _moved_marks(wrong: _Sentence, right: _Sentence, block: _Block) -> list[_Block]:
    """If a reordering leaves the words in their order, return the places between them whose marks differ."""
    typed = wrong.words(block.wrong_start, block.wrong_end)
    meant = right.words(block.right_start, block.right_end)
    if [wrong.keys[at] for at in typed] != [right.keys[at] for at in meant]:
        return []
    wrong_gaps = pairwise([block.wrong_start - 1, *typed, block.wrong_end])
    right_gaps = pairwise([block.right_start - 1, *meant, block.right_end])
    return [
        _Block(before + 1, after, right_before + 1, right_after)
        for (before, after), (right_before, right_after) in zip(wrong_gaps, right_gaps, strict=True)
        if wrong.keys[before + 1 : after] != right.keys[right_before + 1 : right_after]
    ]


def _are_separate(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, blocks: list[_Block]) -> bool:
    """Whether blocks that undo each other are errors of their own all the same.

    So are 的 for 地 with 地 for 的, and one word too many in a clause with the same word missing from another.
    """
    passed = range(blocks[0].wrong_end, blocks[-1].wrong_start)
    is_one_token = sum(block.wrong_end - block.wrong_start for block in blocks) == 1
    if is_one_token and len(wrong.words(passed.start, passed.stop)) < len(passed):
        return True
    return all(_is_confusion(language, wrong, right, block) for block in blocks)


def _is_misspelled_move(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, blocks: list[_Block]) -> bool:
    """Whether these blocks move words in a clause, if accents are ignored and fewer words are replaced than moved."""
    start, end = blocks[0].wrong_start, blocks[-1].wrong_end
    right_start, right_end = blocks[0].right_start, blocks[-1].right_end
    if end - start != right_end - right_start or end - start < 2:
        return False
    typed = wrong.plain_tokens(start, end)
    meant = right.plain_tokens(right_start, right_end)
    if not "".join(typed + meant).isalnum():
        return False
    replaced = (Counter(typed) - Counter(meant)).total()
    moved = len(typed) - replaced - LCSseq.similarity(typed, meant)
    return moved > replaced and not any(_is_confusion(language, wrong, right, end) for end in (blocks[0], blocks[-1]))


def _merge_move(
    language: AlignedLanguage, wrong: _Sentence, right: _Sentence, blocks: list[_Block], moves: Container[_Block]
) -> bool:
    """Join the last block to those before it, if together they move words. Returns whether they do."""
    last = blocks[-1]
    for index in reversed(range(max(len(blocks) - 1 - _MOST_MERGED, 0), len(blocks))):
        earlier = blocks[index]
        passed = sum(after.wrong_start - before.wrong_end for before, after in pairwise(blocks[index:]))
        if passed > language.FARTHEST_MOVE or earlier in moves or _is_reordering(wrong, right, earlier):
            break
        merged = _Block(earlier.wrong_start, last.wrong_end, earlier.right_start, last.right_end)
        if _is_reordering(wrong, right, merged):
            if marks := _moved_marks(wrong, right, merged):
                blocks[index:] = marks
                break
            if _edit_of(language, wrong, right, merged).type != _ORDER:  # The language has the last word.
                break
        elif not _is_misspelled_move(language, wrong, right, blocks[index:]):
            continue
        if _are_separate(language, wrong, right, blocks[index:]):
            break
        blocks[index:] = [_trimmed(wrong, right, merged, str)]
        return True
    return False


def _case_of(token: str) -> tuple[bool, bool, bool]:
    return token[0].isupper(), token[1:].islower(), token.isupper()


def _misspelled_tokens(wrong: _Sentence, right: _Sentence, run: _Block) -> Iterator[_Block]:
    """Yield the tokens with wrong accents or a wrong case, in a run that has the same words on both sides."""
    if wrong.span(run.wrong_start, run.wrong_end) == right.span(run.right_start, run.right_end):
        return
    for at, right_at in enumerate(range(run.right_start, run.right_end), run.wrong_start):
        if wrong.keys[at] != right.keys[right_at] or _case_of(wrong.token(at)) != _case_of(right.token(right_at)):
            yield _Block(at, at + 1, right_at, right_at + 1)


def _changed_blocks(language: AlignedLanguage, wrong: _Sentence, right: _Sentence) -> tuple[list[_Block], set[_Block]]:
    """All the changed blocks, and those of them that are moves.

    Moves are found before case and accents are looked at, so that such errors never pass for parts of one.
    """
    blocks: list[_Block] = []
    moves: set[_Block] = set()
    for block in _changes_of_words(language, wrong, right):
        blocks.append(block)
        if _merge_move(language, wrong, right, blocks, moves):
            moves.add(blocks[-1])
    runs = _runs_between(wrong, right, blocks)
    misspelled = [block for run in runs for block in _misspelled_tokens(wrong, right, run)]
    # Of "pháp Pháp" for "Pháp", the keys may have kept the wrong one.
    joined = _joined(sorted(blocks + misspelled), apart=moves)
    return [_trimmed(wrong, right, block, str) for block in joined], moves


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


def _cuts(wrong: _Sentence, right: _Sentence, block: _Block) -> Iterator[tuple[int, int]]:
    """The places in both sentences, as indices of tokens, at which one error of a block ends and the next starts."""
    typed = wrong.plain_tokens(block.wrong_start, block.wrong_end)
    meant = right.plain_tokens(block.right_start, block.right_end)
    changes = _differences(Levenshtein.opcodes(typed, meant), block.wrong_start, block.right_start)
    at, right_at = block.wrong_start, block.right_start
    for change in [*changes, _Block(block.wrong_end, block.wrong_end, block.right_end, block.right_end)]:
        yield from zip(range(at, change.wrong_start + 1), range(right_at, change.right_start + 1), strict=True)
        start, at, right_start, right_at = change
        words = wrong.words(start, at)
        right_words = right.words(right_start, right_at)
        if at - start == right_at - right_start:
            yield from zip(range(start, at), range(right_start, right_at), strict=True)
        elif words and len(words) == len(right_words):
            for word, right_word in zip(words, right_words, strict=True):
                yield from [(word, right_word), (word + 1, right_word + 1)]
        elif words and right_words:
            yield from [(words[0], right_words[0]), (words[-1] + 1, right_words[-1] + 1)]


def _parts(wrong: _Sentence, right: _Sentence, block: _Block) -> list[_Block]:
    """A block's single errors: each misspelled word, and each run of other words or of marks."""
    cuts = dict.fromkeys(_cuts(wrong, right, block))
    parts = [_Block(start, end, right_start, right_end) for (start, right_start), (end, right_end) in pairwise(cuts)]
    if len(parts) > 1 and (parts[0].wrong_start == parts[0].wrong_end or parts[0].right_start == parts[0].right_end):
        # An extra or missing first word takes the capital from the next, or leaves it one. That is the same error.
        both = _joined(parts[:2])[0]
        have_capitals = wrong.token(both.wrong_start)[:1].isupper() and right.token(both.right_start)[:1].isupper()
        if have_capitals and wrong.keys[both.wrong_end - 1] == right.keys[both.right_end - 1]:
            parts[:2] = [both]
    return parts


def _edits_of_parts(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, block: _Block) -> Iterator[Edit]:
    start, last_end = wrong.bounds_with_spaces(block.wrong_start, block.wrong_end)
    right_start, last_right_end = right.bounds_with_spaces(block.right_start, block.right_end)
    parts = _parts(wrong, right, block)
    for part in parts:
        # A space goes with the part before it, unless a mark comes next.
        is_before_word = wrong.token(part.wrong_end).isalnum() and right.token(part.right_end).isalnum()
        end = max(start, wrong.bounds_with_spaces(part.wrong_end, part.wrong_end)[is_before_word])
        right_end = max(right_start, right.bounds_with_spaces(part.right_end, part.right_end)[is_before_word])
        if part == parts[-1]:
            end, right_end = last_end, last_right_end
        typed = wrong.text[start:end]
        meant = right.text[right_start:right_end]
        if typed != meant:
            neighbours = wrong.token(part.wrong_start - 1), wrong.token(part.wrong_end)
            yield _trimmed_edit(language, start, typed, meant, neighbours)
        start, right_start = end, right_end


def _edits_of_block(
    language: AlignedLanguage, wrong: _Sentence, right: _Sentence, block: _Block, is_move: bool
) -> Iterable[Edit]:
    edit = _edit_of(language, wrong, right, block)
    if is_move and edit.type != _ORDER:  # No one rule both moves and misspells.
        return [edit._replace(type=_ORDER, rule=UNEXPLAINED)]
    if edit.rule != UNEXPLAINED or not language.IS_SPACED or _is_reordering(wrong, right, block):
        return [edit]
    # Neighbouring errors that no one rule explains are several errors.
    is_several = max(block.wrong_end - block.wrong_start, block.right_end - block.right_start) > 1
    return _edits_of_parts(language, wrong, right, block) if is_several else [edit]


def _without_overlaps(edits: Iterable[Edit]) -> Iterator[Edit]:
    """Two edits that touch would both mend the space between them, so the second leaves it."""
    previous_end = 0
    for edit in edits:
        is_overlapping = edit.start < previous_end
        yield edit._replace(start=previous_end, replacement=edit.replacement.lstrip()) if is_overlapping else edit
        previous_end = edit.end


def _runs_between(wrong: _Sentence, right: _Sentence, blocks: list[_Block]) -> Iterator[_Block]:
    """Yield the unchanged run before each changed block, and after the last."""
    edges = [_Block(0, 0, 0, 0), *blocks, _Block(len(wrong.keys), 0, len(right.keys), 0)]
    for before, after in pairwise(edges):
        yield _Block(before.wrong_end, after.wrong_start, before.right_end, after.right_start)


def _spacing_edits(language: AlignedLanguage, wrong: _Sentence, right: _Sentence, run: _Block) -> Iterator[Edit]:
    """Yield the edits of spacing beside marks in an unchanged run. Spaces at its ends belong to the changed blocks."""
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
            if edit.rule != UNEXPLAINED:
                mended_after = index if after else None
                yield edit
                break


def _edits(language: AlignedLanguage, wrong: _Sentence, right: _Sentence) -> list[Edit]:
    blocks, moves = _changed_blocks(language, wrong, right)
    found = (edit for block in blocks for edit in _edits_of_block(language, wrong, right, block, block in moves))
    edits = list(_without_overlaps(found))
    if language.IS_SPACED:
        for run in _runs_between(wrong, right, blocks):
            edits += _spacing_edits(language, wrong, right, run)
        edits.sort(key=lambda edit: (edit.start, edit.end))
    return edits


def edits_between(language: AlignedLanguage, wrong: Sequence[str], right: Sequence[str]) -> Iterator[list[Edit]]:
    """The edits of each wrong sentence.

    Another accepted spelling is no edit. Nor is other spacing, unless the language knows it as an error of punctuation.
    """
    for wrong_sentence, right_sentence in zip(_tokenized(language, wrong), _tokenized(language, right), strict=True):
        yield _edits(language, wrong_sentence, right_sentence)
