"""The M2 format: a line of tokens, and each annotator's edits to them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gecforge.schemas.exceptions import GecforgeError

NOTHING = "-NONE-"


class TokenEdit(NamedTuple):
    start: int
    end: int
    type: str
    corrections: list[list[str]]  # any one of them is right


class Annotated(NamedTuple):
    tokens: list[str]
    annotations: list[list[TokenEdit]]  # by annotator; never empty
    line: int = 0

    def corrected(self, edits: Sequence[TokenEdit]) -> list[str]:
        """With each edit's first correction. One that overlaps an earlier edit is passed over."""
        tokens, read = [], 0
        for start, end, _, corrections in sorted(edits, key=lambda edit: edit[:2]):
            if start >= read:
                tokens += self.tokens[read:start] + corrections[0]
                read = end
        return tokens + self.tokens[read:]


def read_m2(lines: Iterable[str], name: str) -> Iterator[Annotated]:
    """As in the official scorer, an edit that lies outside its sentence is not one."""
    tokens: list[str] | None = None
    annotators: dict[int, list[TokenEdit]] = {}
    first = 0

    def finished(own: list[str]) -> Annotated:
        return Annotated(own, [annotators[key] for key in sorted(annotators)] or [[]], first)

    for number, line in enumerate(lines, 1):
        mark, _, rest = line.strip().partition(" ")
        if mark == "S":
            if tokens is not None:
                yield finished(tokens)
            tokens, annotators, first = rest.split(), {}, number
        elif mark == "A" and tokens is not None:
            try:
                span, kind, corrections, _, _, annotator = rest.split("|||")
                (start, end), edits = map(int, span.split()), annotators.setdefault(int(annotator), [])
            except ValueError:
                expected = "A START END|||TYPE|||CORRECTION|||REQUIRED|||-NONE-|||ANNOTATOR"
                raise GecforgeError(f"{name}: line {number}: expected {expected}") from None
            if kind != "noop" and 0 <= start <= len(tokens) and 0 <= end <= len(tokens):
                choices = [[] if own == NOTHING else own.split() for own in corrections.split("||")]
                edits.append(TokenEdit(start, end, kind, choices))
        elif mark not in ("", "I"):
            raise GecforgeError(f"{name}: line {number}: not M2, whose sentences start with 'S ' and edits with 'A '")
    if tokens is not None:
        yield finished(tokens)
