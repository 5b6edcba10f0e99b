"""Formats whose sentences are lists of tokens: M2, CoNLL and CoNLL-U."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from gecforge.pipelines.readers.columns import TARGET, TEXT, Record
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.text.unicode import HAN
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import read_m2

# The keys under which these records keep what only they have.
ANNOTATED = "\0annotated"
TOKENS = "\0tokens"
LABELS = "\0labels"

CORRECT_LABELS = ("O", "c")  # BIO's, and that of the FCE and MultiGED files
TOKEN_LABEL = re.compile(r"O|[ci]|[BIES]-\S+")
CONLLU_COLUMNS = 10
_CONLLU_TEXT = re.compile(r"#\s*text\s*=\s*(.*)")
_WORD_PIECE = "##"  # ChERRANT can cut Latin words as BERT does
_LATIN_JOINT = re.compile(f"[A-Za-z0-9]{{2}}|{_WORD_PIECE}")


def _is_latin(char: str) -> bool:
    return char.isascii() and char.isalnum()


def _by_character(tokens: Sequence[str]) -> bool:
    return all(len(token) == 1 for token in tokens)


def untokenised(tokens: Sequence[str], source: Sequence[str]) -> str:
    """Tokens as text. Chinese loses the spaces between them; `source` shows the language and the kind of token."""
    chinese_characters = len("".join(filter(HAN.search, source)))
    if not chinese_characters or chinese_characters < len(source) / 4:
        return " ".join(tokens)
    joined = "".join(tokens)
    if _by_character(source) or not _LATIN_JOINT.search(joined):
        return joined
    pieces = list(tokens[:1])
    for previous, token in pairwise(tokens):
        is_new_word = _is_latin(previous[-1]) and _is_latin(token[0]) and not _by_character([previous, token])
        pieces.append(" " + token if is_new_word else token.removeprefix(_WORD_PIECE) or token)
    return "".join(pieces)


def m2_records(source: OpenFile) -> Iterator[Record]:
    """Each sentence with one correction for each annotator."""
    for sentence in read_m2(source.lines(), source.name):
        targets = sentence.targets or [sentence.corrected(edits) for edits in sentence.annotations]
        references = [] if sentence.is_unannotatable else [untokenised(target, sentence.tokens) for target in targets]
        text = untokenised(sentence.tokens, sentence.tokens)
        yield sentence.line, {TEXT: text, TARGET: references, ANNOTATED: sentence}


def _sentences(source: OpenFile) -> Iterator[list[tuple[int, str]]]:
    """The runs of numbered lines between empty ones."""
    for is_filled, lines in groupby(enumerate(source.lines(), 1), lambda numbered: bool(numbered[1].strip())):
        if is_filled:
            yield list(lines)


def conll_cells(line: str) -> list[str]:
    """A token's cells; none for a comment. A line with a tab is never a comment, since # may be a token."""
    if "\t" in line.strip():
        return [cell.strip() for cell in line.strip().split("\t")]
    cells = line.split()
    is_comment = line.startswith("#") and not (len(cells) == 2 and cells[0] == "#" and TOKEN_LABEL.fullmatch(cells[1]))
    return [] if is_comment or line.startswith("-DOCSTART-") else cells


def conll_records(source: OpenFile) -> Iterator[Record]:
    """A token a line, with its label last. The labels say where the errors are, but not how to correct them."""
    for lines in _sentences(source):
        rows = [(number, cells) for number, line in lines if (cells := conll_cells(line))]
        for number, cells in rows:
            if len(cells) < 2:
                raise GecforgeError(f"{source.name}: line {number}: expected a token and its label")
        if not rows:
            continue
        is_counted = all(len(cells) > 2 and cells[0] == str(at) for at, (_, cells) in enumerate(rows, 1))
        tokens = [cells[1 if is_counted else 0] for _, cells in rows]
        labels = [cells[-1] for _, cells in rows]
        text = untokenised(tokens, tokens)
        is_correct = all(label in CORRECT_LABELS for label in labels)
        yield rows[0][0], {TEXT: text, TARGET: [text] if is_correct else [], TOKENS: tokens, LABELS: labels}


def conllu_records(source: OpenFile) -> Iterator[Record]:
    """The sentences of a treebank, as universaldependencies.org/format.html lays them out."""
    for lines in _sentences(source):
        text = None
        words = []
        for number, line in lines:
            cells = line.split("\t")
            if line.startswith("#"):
                text = found[1] if (found := _CONLLU_TEXT.match(line)) else text
            elif len(cells) < CONLLU_COLUMNS:
                raise GecforgeError(f"{source.name}: line {number}: expected the {CONLLU_COLUMNS} columns of CoNLL-U")
            elif cells[0].isdecimal():  # 1-2 and 1.1 are not words of the text
                words.append(cells[1] + ("" if "SpaceAfter=No" in cells[-1] else " "))
        if text or words:
            yield lines[0][0], {source.reading.text_column or TEXT: text or "".join(words).strip()}
