"""What every format has in common: a source, its passages, and the way from findings in those to a corrected file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

from gecforge.checking.documents.passages import Passage, Prose
from gecforge.checking.documents.placing import CannotPlace, Change, Placer
from gecforge.checking.findings import Finding, corrected
from gecforge.pipelines.readers.lines import Decoder
from gecforge.schemas.exceptions import GecforgeError


class Origin(NamedTuple):
    """What a parser knows of a document, beside its text."""

    name: str = "the text"  # for messages
    line_joint: str = " "  # how its language reads a wrapped line's break
    encoding: str = "utf-8"
    byte_order_mark: str = ""
    abbreviations: frozenset[str] = frozenset()  # of its language, in small letters. Their stop ends no sentence
    # A long plain text is read in parts:
    first_line: int = 1
    earlier_prose: str = ""


class _Placed(NamedTuple):
    """The findings of one passage, in the prose and in the source."""

    passage: int
    in_prose: Sequence[Finding]
    in_source: Sequence[Finding]


def _without_spaces(texts: Sequence[str]) -> str:
    return "".join("".join(texts).split())


class Document:
    """A format implements `parse`, and `escaped` if some characters mean something in it."""

    # Whether new prose can change how the source parses. Such edits are found by parsing the result, and not applied.
    EDITS_CAN_BREAK: ClassVar[bool] = True

    def __init__(self, source: str, origin: Origin) -> None:
        self.source = source
        self.origin = origin
        self.notes: list[str] = []  # what the user should know was not checked or not changed, each with its line
        prose = Prose(source, origin.line_joint)
        self.parse(prose)
        self.passages: list[Passage] = prose.passages

    @classmethod
    def read(cls, data: bytes, origin: Origin) -> Self:
        """Parse a file's bytes. A byte-order mark overrides the origin's encoding."""
        decoder = Decoder(origin.name, origin.encoding)
        source = decoder.decode(data, is_last=True)
        return cls(source, origin._replace(encoding=decoder.encoding, byte_order_mark=decoder.byte_order_mark))

    def parse(self, prose: Prose) -> None:
        """Tell `prose` where the prose of `self.source` is. A GecforgeError says why it is not of this format."""
        raise NotImplementedError

    def escaped(self, passage: Passage, text: str) -> str:
        """Spell new prose so that the parser reads it back as it is."""
        return text

    def written(self, findings: Sequence[Finding]) -> bytes:
        """Give the file with the safe findings applied. They are those of `placed`."""
        return (self.origin.byte_order_mark + corrected(self.source, findings)).encode(self.origin.encoding)

    def line_at(self, offset: int) -> int:
        """Give the number, from 1, of the source's line that has this character."""
        return self.origin.first_line + self.source.count("\n", 0, offset)

    def placed(self, by_passage: Sequence[Sequence[Finding]]) -> list[Finding]:
        """Turn each passage's findings into findings of the source. One that cannot be written is not safe."""
        placed = [
            _Placed(index, findings, self.placed_in(self.passages[index], findings))
            for index, findings in enumerate(by_passage)
            if findings
        ]
        breaking = set(self._breaking(placed)) if self.EDITS_CAN_BREAK else set()
        results: list[Finding] = []
        for index, in_prose, in_source in placed:
            for found, finding in zip(in_prose, in_source, strict=True):
                is_free = not results or results[-1].end <= finding.start  # One may have grown to keep a line break.
                is_applied = finding.is_safe and is_free and index not in breaking
                if found.is_safe and not is_applied:
                    line = self.line_at(finding.start)
                    self.notes.append(f"line {line}: {found.replacement!r} cannot be written there, so it was left")
                if is_free:
                    results.append(replace(finding, is_safe=is_applied))
        return results

    def placed_in(self, passage: Passage, findings: Sequence[Finding]) -> list[Finding]:
        """Give one finding of the source for each of the passage's."""
        placer = Placer(passage, self.source, partial(self.escaped, passage))
        return [self._placed_finding(placer, finding) for finding in findings]

    def _placed_finding(self, placer: Placer, finding: Finding) -> Finding:
        changes: dict[str, Change] = {}
        for text in () if finding.replacement is None else (finding.replacement, *finding.alternatives):
            with suppress(CannotPlace, UnicodeEncodeError):
                change = placer.place(Change(finding.start, finding.end, text))
                change.text.encode(self.origin.encoding)
                changes[text] = change
        if finding.replacement not in changes:
            start, end = placer.bounds(finding.start, finding.end)
            return Finding(start, end, finding.type, finding.confidence, rule=finding.rule)
        best, *others = changes.values()
        alternatives = [other.text for other in others if (other.start, other.end) == (best.start, best.end)]
        return replace(finding, start=best.start, end=best.end, replacement=best.text, alternatives=alternatives)

    def _breaking(self, placed: Sequence[_Placed]) -> Iterator[int]:
        """Find the passages whose edits the parser would not read back, by halving."""
        if not placed or self._reads_back(placed):
            return
        if len(placed) == 1:
            yield placed[0].passage
            return
        yield from self._breaking(placed[: len(placed) // 2])
        yield from self._breaking(placed[len(placed) // 2 :])

    def _reads_back(self, placed: Sequence[_Placed]) -> bool:
        """Only prose was changed, so the markup is as it was if the parser finds just the prose that was meant."""
        edits = [finding for of_passage in placed for finding in of_passage.in_source if finding.is_safe]
        if not edits:
            return True
        meant = [passage.text for passage in self.passages]
        for index, in_prose, in_source in placed:
            applied = (found for found, finding in zip(in_prose, in_source, strict=True) if finding.is_safe)
            meant[index] = corrected(meant[index], applied)
        try:
            read = type(self)(corrected(self.source, edits), self.origin)
        except GecforgeError:
            return False
        return _without_spaces([passage.text for passage in read.passages]) == _without_spaces(meant)
