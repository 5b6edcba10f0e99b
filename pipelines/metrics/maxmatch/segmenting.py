"""Cut an output into the tokens of an M2 file, or cut the M2 file into characters."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate, chain, pairwise

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from gecforge.pipelines.metrics.tokens import Tokenizer, token_lists
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.m2 import Annotated, TokenEdit

_LONGEST_WORD = 4  # characters, as in an idiom
COMPOUND_JOINT = re.compile(r"(?<=[^\W_])_(?=[^\W_])")  # as a word segmenter writes học_sinh


def tokens_in(sentence: Annotated) -> Iterator[str]:
    """Yield the tokens of the source, and of every correction."""
    corrections = (tokens for edit in chain(*sentence.annotations) for tokens in edit.corrections)
    return chain(sentence.tokens, *corrections)


def respelled(sentence: Annotated, spell: Callable[[str], str]) -> Annotated:
    """Return the sentence with a function applied to every token."""
    annotations = [
        [edit._replace(corrections=[list(map(spell, tokens)) for tokens in edit.corrections]) for edit in edits]
        for edits in sentence.annotations
    ]
    return Annotated(list(map(spell, sentence.tokens)), annotations)


def _nearest_reading(output: str, sentence: Annotated) -> list[str]:
    """The source with those gold edits that the output has made in full."""
    made: list[TokenEdit] = []
    distance = Indel.distance("".join(sentence.tokens), output)
    for edit in chain(*sentence.annotations):
        for correction in edit.corrections:
            with_edit = [*made, edit._replace(corrections=[correction])]
            size = Indel.distance("".join(sentence.tokens[edit.start : edit.end]), "".join(correction))
            if size and Indel.distance("".join(sentence.corrected(with_edit)), output) == distance - size:
                made = with_edit
                distance -= size
    return sentence.corrected(made)


def _cut_like(output: str, reading: list[str], words: Collection[str]) -> list[str]:
    """Where the output agrees with the reading, it is cut as that is."""
    bounds = set(accumulate(map(len, reading), initial=0))
    cuts = {0, len(output)}
    changes = []
    for tag, start, end, output_start, output_end in Levenshtein.opcodes("".join(reading), output).as_list():
        if tag == "equal":
            cuts.update(output_start + at - start for at in range(start, end + 1) if at in bounds)
        else:
            changes.append((output_start, output_end))
    pieces = list(pairwise(sorted(cuts)))
    # What was changed joins a neighbour with which it makes a word, as a segmenter would have it.
    for (start, middle), (_, end) in pairwise(pieces):
        is_changed = any(start < change_end and change_start < end for change_start, change_end in changes)
        if is_changed and end - start <= _LONGEST_WORD and output[start:end] in words and start in cuts:
            cuts.discard(middle)
    return [output[start:end] for start, end in pairwise(sorted(cuts))]


def in_gold_words(outputs: list[str], gold: list[Annotated]) -> list[list[str]]:
    """Cut Chinese outputs, which have no spaces, into the gold's words."""
    words = {word for sentence in gold for word in tokens_in(sentence)}
    pairs = zip(outputs, gold, strict=True)
    return [_cut_like(output, _nearest_reading(output, sentence), words) for output, sentence in pairs]


def _cut_chunk(chunk: str, our_tokens: list[str], known: set[str]) -> Iterator[str]:
    """What stands between two spaces, in the longest known tokens, and elsewhere in ours.

    A known token may end where one of ours does, or beside punctuation. So đihọc stays one token, and is wrong.
    """
    our_ends = set(accumulate(map(len, our_tokens)))
    longest = max(map(len, known), default=0)
    start = 0
    while start < len(chunk):
        known_ends = (
            end
            for end in range(min(start + longest, len(chunk)), start, -1)
            if chunk[start:end] in known and (end in our_ends or not chunk[end - 1 : end + 1].isalnum())
        )
        end = next(chain(known_ends, filter(our_ends.__contains__, range(start + 1, len(chunk) + 1))), len(chunk))
        yield chunk[start:end]
        start = end


def _cut_spaced(output: str, our_tokens: list[str], sentence: Annotated) -> list[str]:
    chunks = output.split()
    for whole in [*map(sentence.corrected, sentence.annotations), sentence.tokens]:
        if whole in (chunks, our_tokens):
            return whole
    known = set(tokens_in(sentence))
    remaining = iter(our_tokens)
    tokens: list[str] = []
    for chunk in chunks:
        within: list[str] = []
        length = 0
        while length < len(chunk) and (token := next(remaining, "")):
            within.append(token)
            length += len(token)
        tokens += [chunk] if chunk in known else _cut_chunk(chunk, within, known)
    return tokens


def _spelled_like_gold(outputs: list[list[str]], gold: list[Annotated], tokenizer: Tokenizer) -> list[list[str]]:
    """A word that its gold sentence has only in another accepted spelling takes that one."""
    known = [list(tokens_in(sentence)) for sentence in gold]
    spelled = []
    for tokens, keys, gold_tokens, gold_keys in zip(
        outputs, tokenizer.respelled(outputs), known, tokenizer.respelled(known), strict=True
    ):
        by_key = dict(zip(gold_keys, gold_tokens, strict=True))
        as_typed = set(gold_tokens)
        spelled.append(
            [token if token in as_typed else by_key.get(key, token) for token, key in zip(tokens, keys, strict=True)]
        )
    return spelled


def in_gold_tokens(outputs: list[str], gold: list[Annotated], lang: str) -> list[list[str]]:
    """Cut outputs at every space, and set punctuation apart as the gold has it."""
    tokenizer = Tokenizer(lang, counts_spacing=False)
    our_tokens = token_lists(tokenizer.spans(Text.of([" ".join(output.split()) for output in outputs])))
    return _spelled_like_gold(list(map(_cut_spaced, outputs, our_tokens, gold)), gold, tokenizer)


def _syllables(tokens: list[str]) -> list[str]:
    return [syllable for token in tokens for syllable in COMPOUND_JOINT.split(token)]


def in_syllables(sentence: Annotated) -> Annotated:
    """Cut each compound, such as học_sinh, into its syllables."""
    bounds = list(accumulate((len(_syllables([token])) for token in sentence.tokens), initial=0))
    tokens = _syllables(sentence.tokens)

    def recut(edit: TokenEdit) -> TokenEdit:
        return TokenEdit(bounds[edit.start], bounds[edit.end], edit.type, list(map(_syllables, edit.corrections)))

    # An edit that only moved a word boundary is gone.
    annotations = [
        [edit for edit in map(recut, edits) if edit.corrections != [tokens[edit.start : edit.end]]]
        for edits in sentence.annotations
    ]
    return Annotated(tokens, annotations)


def in_characters(sentence: Annotated) -> Annotated:
    """Return the sentence with characters for tokens, and each edit trimmed to what it changes."""
    text = "".join(sentence.tokens)
    bounds = list(accumulate(map(len, sentence.tokens), initial=0))

    def trimmed(edit: TokenEdit) -> TokenEdit:
        wrong = text[bounds[edit.start] : bounds[edit.end]]
        choices = ["".join(tokens) for tokens in edit.corrections]
        front = min(Prefix.similarity(wrong, right) for right in choices)
        back = min(Postfix.similarity(wrong[front:], right[front:]) for right in choices)
        corrections = [list(right[front : len(right) - back]) for right in choices]
        return TokenEdit(bounds[edit.start] + front, bounds[edit.end] - back, edit.type, corrections)

    # An edit that only moved a word boundary is gone.
    annotations = [
        [edit for edit in map(trimmed, edits) if edit.start != edit.end or any(edit.corrections)]
        for edits in sentence.annotations
    ]
    return Annotated(list(text), annotations)
