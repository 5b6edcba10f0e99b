"""Read pairs of wrong and corrected sentences, and find the edits between them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.cleaning import origin_of
from gecforge.pipelines.inputs import Input
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, Language
from gecforge.pipelines.languages.text import Text
from gecforge.pipelines.records import Columns, chunks_of
from gecforge.pipelines.tally import Tally
from gecforge.schemas.errors import GecforgeError

LONGEST_PAIR = 20_000  # characters a side; aligning takes time in proportion to the product of the lengths
_FARTHEST_MOVE = 3  # tokens that a word may pass over and still count as one error of order
_NAMES = [
    ("text", "target"),
    ("source", "target"),
    ("src", "tgt"),
    ("wrong", "right"),
    ("wrong", "correct"),
    ("incorrect", "correct"),
    ("original", "corrected"),
    ("input", "output"),
]


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str
    type: str
    rule: str


class Pair(NamedTuple):
    text: str
    edits: list[Edit]
    origin: list[str]

    @property
    def target(self) -> str:
        kept = pairwise([0, *(bound for edit in self.edits for bound in (edit.start, edit.end)), len(self.text)])
        pieces = [self.text[start:end] for start, end in kept]
        pieces[1::2] = [edit.replacement for edit in self.edits]
        return "".join(pieces)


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


def _names(columns: Collection[str]) -> tuple[str, str] | None:
    return next((names for names in _NAMES if names[0] in columns and names[1] in columns), None)


_COLUMNS = Columns(
    lambda columns: "annotations" in columns or _names(columns) is not None,
    "columns 'text' and 'target'",
    "give the wrong and the corrected sentence these names, or part them with a tab",
    unnamed=_NAMES[0],
)


def _sentences(record: dict[str, Any], place: str) -> list[str]:
    """The two sentences of a record, which loses their columns."""
    try:
        if names := _names(record):
            sides = [record.pop(name) or "" for name in names]
        elif "annotations" in record:  # VSEC
            labels = record["annotations"]
            typed = [label["current_syllable"] for label in labels]
            meant = (
                own if label["is_correct"] else "".join(label["alternative_syllables"][:1])
                for own, label in zip(typed, labels, strict=True)
            )
            sides = [" ".join(typed), " ".join(filter(None, meant))]
        else:
            raise _COLUMNS.missing(place, record)
        sides = [str.strip(side) for side in sides]
    except KeyError as error:
        raise GecforgeError(f"{place}: an annotation has no {error}") from None
    except TypeError:
        raise GecforgeError(f"{place}: a sentence or an annotation holds something other than text") from None
    if max(map(len, sides)) > LONGEST_PAIR:
        raise GecforgeError(f"{place}: longer than the limit of {LONGEST_PAIR:,} characters; split it into sentences")
    return sides


def _sides(spoken: Language, sentences: Sequence[str]) -> Iterator[_Side]:
    text = Text.of(sentences)
    tokens = spoken.tokenize(text)
    # Keys ignore case, but a wrong case is an error.
    keys = zip(spoken.token_keys(tokens.spans).tolist(), tokens.spans.to_strings(), strict=True)
    cased = [hash((key, token.islower(), token.isupper())) for key, token in keys]
    for sentence, base, (first, end) in zip(sentences, text.starts, pairwise(tokens.offsets), strict=True):
        starts, ends = ((bounds[first:end] - base).tolist() for bounds in tokens.spans[1:])
        yield _Side(sentence, starts, ends, cased[first:end])


def _is_reordering(wrong: _Side, right: _Side, block: Block) -> bool:
    typed, meant = (
        sorted(side.token(at).lower() for at in range(*run)) for side, run in ((wrong, block[:2]), (right, block[2:]))
    )
    return len(typed) > 1 and typed == meant


def _blocks(wrong: _Side, right: _Side) -> list[Block]:
    blocks: list[Block] = []
    for tag, *bounds in Levenshtein.opcodes(wrong.keys, right.keys).as_list():
        if tag == "equal":
            continue
        block = (bounds[0], bounds[1], bounds[2], bounds[3])
        if blocks:
            distance, merged = block[0] - blocks[-1][1], (blocks[-1][0], block[1], blocks[-1][2], block[3])
            is_move = distance <= _FARTHEST_MOVE and not _is_reordering(wrong, right, blocks[-1])
            if not distance or (is_move and _is_reordering(wrong, right, merged)):
                block = merged
                blocks.pop()
        blocks.append(block)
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
    for block in _blocks(wrong, right):
        whole, length = _edit(spoken, wrong, right, block), block[1] - block[0]
        if whole.rule != "other" or length < 2 or length != block[3] - block[2]:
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


def read_pairs(
    files: Sequence[Input], spoken: Language, encoding: str, source: str | None, license: str | None, tally: Tally
) -> Iterator[list[Pair]]:
    """Batches of pairs. A target that differs only in spacing or in an accepted spelling follows the writer's form."""
    seen: set[int] = set()
    for file in files:
        for chunk in chunks_of(file, encoding, _COLUMNS):
            sentences, origins, dropped = [], [], {"empty-side": list[str](), "duplicate": list[str]()}
            records = list(chunk.records())
            typed = [side for number, record in records for side in _sentences(record, chunk.place(number))]
            normalised = spoken.normalise(typed).to_strings()
            tally.add("documents", count=len(records))
            for (_, record), *sides in zip(records, normalised[::2], normalised[1::2], strict=True):
                if all(sides) and hash(tuple(sides)) not in seen:
                    seen.add(hash(tuple(sides)))
                    sentences += sides
                    origins.append(origin_of(record, source, license))
                else:
                    dropped["duplicate" if all(sides) else "empty-side"].append(sides[0] or sides[1])
            for reason, samples in dropped.items():
                tally.drop(reason, Text.of(samples))
            both, pairs = _sides(spoken, sentences), []
            for wrong, right, origin in zip(both, both, origins, strict=True):
                pairs.append(Pair(wrong.text, list(_edits(spoken, wrong, right)), origin))
                if pairs[-1].target != right.text:
                    is_spacing = "".join(pairs[-1].target.split()) == "".join(right.text.split())
                    tally.add("refused", "spacing" if is_spacing else "accepted-spelling")
            if pairs:
                _check_language(spoken, file, sentences[1::2])
                yield pairs
    if not seen:
        raise GecforgeError(f"{', '.join(file.path for file in files)}: no pairs of sentences")


def _check_language(spoken: Language, file: Input, targets: list[str]) -> None:
    reasons = [spoken.DROP_REASONS[reason] for reason in spoken.clean(targets[:200]).reasons]
    if reasons.count(FOREIGN_TEXT) > 0.9 * len(reasons):
        raise GecforgeError(f"{file.path}: the corrected text is not {spoken.NAME}; check --lang and --encoding")
