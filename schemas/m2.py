"""The M2 format: a line of tokens, and each annotator's edits to them.

ChERRANT's dialect adds T lines. `T1-A0 ...` is annotator 1's corrected sentence, and the edits below it are its first
alignment with the source. `T1-A1` is the same sentence again, above another alignment.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gecforge.schemas.exceptions import GecforgeError

NOTHING = "-NONE-"
# What the annotators of MuCGEC and YACLC write in place of a correction.
NO_ERROR = "没有错误"
CANNOT_ANNOTATE = "无法标注"

_TARGET_MARK = re.compile(r"T(\d+)(-A\d+)?")
_EDIT_LINE = "A START END|||TYPE|||CORRECTION|||REQUIRED|||-NONE-|||ANNOTATOR"


class TokenEdit(NamedTuple):
    """The tokens from `start` up to `end` should be one of the corrections."""

    start: int
    end: int
    type: str
    corrections: list[list[str]]


class Annotated(NamedTuple):
    """One sentence of an M2 file."""

    tokens: list[str]
    annotations: list[list[TokenEdit]]  # by annotator, never empty; ChERRANT's alignments pooled, as it scores them
    line: int = 0
    targets: Sequence[list[str]] = ()  # the tokens of the T lines, by annotator
    target_edits: Sequence[list[TokenEdit]] = ()  # the edits below each T line
    is_unannotatable: bool = False

    @property
    def alignments(self) -> Sequence[list[TokenEdit]]:
        """Lists of edits, each of which gives one corrected sentence."""
        return self.target_edits or self.annotations

    def corrected(self, edits: Sequence[TokenEdit]) -> list[str]:
        """Apply each edit's first correction. One that overlaps an earlier edit is passed over."""
        tokens: list[str] = []
        read = 0
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
            if edit.start >= read:
                tokens += self.tokens[read : edit.start] + edit.corrections[0]
                read = edit.end
        return tokens + self.tokens[read:]


@dataclass
class _Block:
    """A sentence whose lines are still being read."""

    tokens: list[str]
    line: int
    edits: dict[int, list[TokenEdit]] = field(default_factory=dict)
    targets: dict[int, list[str]] = field(default_factory=dict)
    target_edits: list[list[TokenEdit]] = field(default_factory=list)
    unannotatable: set[int] = field(default_factory=set)

    def add_target(self, annotator: int, text: str) -> None:
        self.edits.setdefault(annotator, [])
        if text == CANNOT_ANNOTATE:
            self.unannotatable.add(annotator)
        else:
            self.targets[annotator] = self.tokens if text == NO_ERROR else text.split()
            self.target_edits.append([])

    def add_edit(self, fields: str) -> None:
        """As in the official scorer, an edit that lies outside its sentence is not one."""
        span, kind, corrections, _, _, annotator = fields.split("|||")
        start, end = map(int, span.split())
        edits = self.edits.setdefault(int(annotator), [])
        if kind == "NA" and start < 0:
            self.unannotatable.add(int(annotator))
        elif kind != "noop" and 0 <= start <= len(self.tokens) and 0 <= end <= len(self.tokens):
            choices = [[] if choice.strip() == NOTHING else choice.split() for choice in corrections.split("||")]
            edits.append(TokenEdit(start, end, kind, choices))
            if self.target_edits:
                self.target_edits[-1].append(edits[-1])

    def finished(self) -> Annotated:
        annotators = sorted(self.edits.keys() - self.unannotatable)
        return Annotated(
            tokens=self.tokens,
            annotations=[self.edits[annotator] for annotator in annotators] or [[]],
            line=self.line,
            targets=tuple(self.targets[annotator] for annotator in sorted(self.targets)),
            target_edits=tuple(self.target_edits),
            is_unannotatable=bool(self.unannotatable) and not annotators,
        )


def read_m2(lines: Iterable[str], name: str) -> Iterator[Annotated]:
    """The sentences of an M2 file. `name` is for messages."""
    block: _Block | None = None
    for number, line in enumerate(lines, 1):
        mark, _, rest = line.strip().partition(" ")
        if mark == "S":
            if block:
                yield block.finished()
            block = _Block(rest.split(), number)
        elif block and mark == "A":
            try:
                block.add_edit(rest)
            except ValueError:
                raise GecforgeError(f"{name}: line {number}: expected {_EDIT_LINE}") from None
        elif block and (target := _TARGET_MARK.fullmatch(mark)):
            block.add_target(int(target[1]), rest.strip())
        elif mark not in ("", "I"):
            raise GecforgeError(f"{name}: line {number}: not M2, whose sentences start with 'S ' and edits with 'A '")
    if block:
        yield block.finished()
