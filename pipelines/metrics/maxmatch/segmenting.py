"""Cut unsegmented output into the gold's words, or cut both into characters."""

import unicodedata
from collections.abc import Collection, Iterable
from itertools import accumulate, chain, pairwise

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from gecforge.schemas.m2 import Annotated, TokenEdit

_LONGEST_WORD = 4


def narrowed(text: str) -> str:
    """Without spaces, and with one width for each character: a gold file and its source text often differ in that."""
    return "".join(unicodedata.normalize("NFKC", text).replace("\ufeff", "").split())


def _narrow_words(words: Iterable[str]) -> list[str]:
    return list(map(narrowed, words))


def _narrow(sentence: Annotated) -> Annotated:
    annotations = [
        [edit._replace(corrections=list(map(_narrow_words, edit.corrections))) for edit in edits]
        for edits in sentence.annotations
    ]
    return Annotated(_narrow_words(sentence.tokens), annotations)


def _nearest_reading(output: str, sentence: Annotated) -> list[str]:
    """The source with those gold edits that the output has made in full."""
    made: list[TokenEdit] = []
    distance = Indel.distance("".join(sentence.tokens), output)
    choices = (edit._replace(corrections=[own]) for edit in chain(*sentence.annotations) for own in edit.corrections)
    for edit in choices:
        size = Indel.distance("".join(sentence.tokens[edit.start : edit.end]), "".join(edit.corrections[0]))
        if size and Indel.distance("".join(sentence.corrected([*made, edit])), output) == distance - size:
            made, distance = [*made, edit], distance - size
    return sentence.corrected(made)


def _cut_like(output: str, reading: list[str], words: Collection[str]) -> list[str]:
    bounds, cuts, changes = set(accumulate(map(len, reading), initial=0)), {0, len(output)}, []
    for tag, start, end, first, last in Levenshtein.opcodes("".join(reading), output).as_list():
        if tag == "equal":
            cuts.update(first + at - start for at in range(start, end + 1) if at in bounds)
        else:
            changes.append((first, last))
    pieces = list(pairwise(sorted(cuts)))
    # What was changed joins a neighbour with which it makes a word, as a segmenter would have it.
    for (start, middle), (_, end) in pairwise(pieces):
        is_changed = any(start < last and first < end for first, last in changes)
        if is_changed and end - start <= _LONGEST_WORD and output[start:end] in words and start in cuts:
            cuts.discard(middle)
    return [output[start:end] for start, end in pairwise(sorted(cuts))]


def in_gold_words(outputs: list[str], gold: list[Annotated]) -> tuple[list[list[str]], list[Annotated]]:
    gold = list(map(_narrow, gold))
    words = {word for sentence in gold for edits in sentence.annotations for word in sentence.corrected(edits)}
    words.update(word for sentence in gold for word in sentence.tokens)
    pairs = zip(map(narrowed, outputs), gold, strict=True)
    return [_cut_like(output, _nearest_reading(output, sentence), words) for output, sentence in pairs], gold


def _in_characters(sentence: Annotated) -> Annotated:
    text, bounds = "".join(sentence.tokens), list(accumulate(map(len, sentence.tokens), initial=0))

    def trimmed(edit: TokenEdit) -> TokenEdit:
        sides = [text[bounds[edit.start] : bounds[edit.end]], *map("".join, edit.corrections)]
        front = min(Prefix.similarity(sides[0], side) for side in sides)
        back = min(Postfix.similarity(sides[0][front:], side[front:]) for side in sides)
        corrections = [list(side[front : len(side) - back]) for side in sides[1:]]
        return TokenEdit(bounds[edit.start] + front, bounds[edit.end] - back, edit.type, corrections)

    annotations = [list(map(trimmed, edits)) for edits in sentence.annotations]
    # An edit that only moved a word boundary is gone.
    kept = [[edit for edit in edits if edit.start != edit.end or any(edit.corrections)] for edits in annotations]
    return Annotated(list(text), kept)


def in_characters(outputs: list[str], gold: list[Annotated]) -> tuple[list[list[str]], list[Annotated]]:
    return [list(narrowed(output)) for output in outputs], [_in_characters(_narrow(sentence)) for sentence in gold]
