"""What every format has in common: a source, its passages, and the way from findings in those to a corrected file."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Self

from gecforge.checking.documents.passages import Passage, Prose
from gecforge.checking.documents.placing import CannotPlace, Change, Placer
from gecforge.checking.findings import Finding, corrected
from gecforge.pipelines.readers.lines import Decoder
from gecforge.schemas.exceptions import GecforgeError

LINE_END = re.compile(r"\r\n?|\n")
# The search for edits that break the markup parses this many characters, or the source this many times if that is more.
_PARSED_CHARACTERS = 5_000_000
_LEAST_PARSES = 8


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
    later_text: str = ""  # as far as it has arrived


class _Placed(NamedTuple):
    """A finding, in its passage and in the source."""

    start: int  # in the source. Together with the next two, it gives the order
    passage: int
    number: int  # within the passage
    in_prose: Finding
    in_source: Finding


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _parted(group: list[_Placed], meant: Sequence[str], read: set[str]) -> list[list[_Placed]]:
    """Part the edits of the passages that were misread from the others. If all or none were, cut the group in half."""
    misread = [placed for placed in group if meant[placed.passage] not in read]
    others = [placed for placed in group if meant[placed.passage] in read]
    if misread and others:
        return [misread, others]
    return [group[len(group) // 2 :], group[: len(group) // 2]]


class Document:
    """A format implements `parse`, and `escaped` if some characters mean something in it."""

    # Whether new prose can change how the source parses. Such edits are found by parsing the result, and not applied.
    EDITS_CAN_BREAK: ClassVar[bool] = True
    PASSAGES_STAND_ALONE: ClassVar[bool] = False  # Then a word in one is no evidence about another.

    def __init__(self, source: str, origin: Origin) -> None:
        self.source = source
        self.origin = origin
        self.notes: list[str] = []  # what the user should know was not checked or not changed, each with its line
        self.structure: list[object] = []  # what else the parser found, without places. No edit may change it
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
        return self.origin.first_line + bisect_right(self._line_ends, offset)

    def note(self, offset: int, message: str) -> None:
        """Tell the user that something at this place of the source was not checked or not changed."""
        self.notes.append(f"line {self.line_at(offset)}: {message}")

    def note_left(self, offset: int, finding: Finding) -> None:
        """Tell the user that a safe edit at this place of the source was not made."""
        edit = f"writing {finding.replacement!r}" if finding.replacement else "a deletion"
        self.note(offset, f"{edit} there could break the file, so it was left")

    @cached_property
    def _line_ends(self) -> list[int]:
        return [line_end.end() for line_end in LINE_END.finditer(self.source)]

    def placed(self, by_passage: Sequence[Sequence[Finding]]) -> list[Finding]:
        """Turn each passage's findings into findings of the source. One that cannot be written is not safe."""
        placed = sorted(  # A passage may lie within another.
            _Placed(in_source.start, index, number, findings[number], in_source)
            for index, findings in enumerate(by_passage)
            if findings
            for number, in_source in enumerate(self.placed_in(self.passages[index], findings))
        )
        apart: list[_Placed] = []
        for each in placed:  # An edit may have grown over the next, to keep a line break.
            if not apart or apart[-1].in_source.end <= each.start:
                apart.append(each)
        safe = [each for each in apart if each.in_source.is_safe]
        applied = set(self._readable(safe) if self.EDITS_CAN_BREAK else safe)
        for each in placed:
            if each.in_prose.is_safe and each not in applied:
                self.note_left(each.start, each.in_prose)
        return [each.in_source if each in applied else replace(each.in_source, is_safe=False) for each in apart]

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

    def _readable(self, edits: list[_Placed]) -> list[_Placed]:
        """Find the edits that the parser reads back. Those that it does not are singled out by halving."""
        kept: list[_Placed] = []
        groups = [edits] if edits else []
        parses_left = max(_LEAST_PARSES, _PARSED_CHARACTERS // (len(self.source) + 1))
        while groups and parses_left:
            parses_left -= 1
            group = groups.pop()
            tried = sorted(kept + group)
            meant = self._meant(tried)
            read = self._with_edits(tried)
            texts = [_without_spaces(passage.text) for passage in read.passages] if read else []
            if read and read.structure == self.structure and "".join(texts) == "".join(meant):
                kept = tried
            elif len(group) > 1:
                groups += _parted(group, meant, set(texts))
        return kept

    def _meant(self, edits: Sequence[_Placed]) -> list[str]:
        """Give each passage's text as these edits should leave it, without its spaces."""
        by_passage: list[list[Finding]] = [[] for _ in self.passages]
        for edit in edits:
            by_passage[edit.passage].append(edit.in_prose)
        texts = (passage.text for passage in self.passages)
        return [_without_spaces(text) for text in map(corrected, texts, by_passage)]

    def _with_edits(self, edits: Sequence[_Placed]) -> Self | None:
        """Parse the source with these edits. The result is None if it is no longer of this format."""
        try:
            return type(self)(corrected(self.source, (edit.in_source for edit in edits)), self.origin)
        except GecforgeError:
            return None
