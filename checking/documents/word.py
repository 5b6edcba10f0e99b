"""Word files (.docx). The source is their readable text, a paragraph a line, and edits become tracked changes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from typing import Self

from gecforge.checking.documents.document import Document, Origin
from gecforge.checking.documents.docx.archive import Archive
from gecforge.checking.documents.docx.paragraphs import LINE_BREAK, Contents
from gecforge.checking.documents.docx.tracked_changes import Tracker
from gecforge.checking.documents.passages import OBJECT, Passage, Prose
from gecforge.checking.documents.placing import CannotPlace, Change, changed_words
from gecforge.checking.findings import Finding

_NO_TEXT = f"\n\t{LINE_BREAK}{OBJECT}"  # These stand for elements, which no edit changes.
_BETWEEN_ELEMENTS = re.compile(f"[{_NO_TEXT}]")
_UNWRITABLE = re.compile(rf"[{_NO_TEXT}\x00-\x1f\ufffe\uffff]")
_TOKEN = re.compile(
    rf"(?P<end>\t|{LINE_BREAK}(?: *+{LINE_BREAK})++)|(?P<break>(?<! ) *+{LINE_BREAK}(?! *+{LINE_BREAK}) *+)"
    rf"|(?P<object>{OBJECT})"
)


class Word(Document):
    """The body comes first, then footnotes, endnotes, headers and footers. A text box follows its paragraph."""

    EDITS_CAN_BREAK = False

    def __init__(self, data: bytes, origin: Origin) -> None:
        self._data = data
        archive = Archive(data, origin.name)
        contents = Contents(archive)
        archive.check()
        lines = [paragraph.text + "\n" for paragraph in contents.paragraphs]
        self._paragraph_starts = list(accumulate(map(len, lines), initial=0))
        self._are_pieces = [paragraph.is_piece for paragraph in contents.paragraphs]
        super().__init__("".join(lines), origin._replace(encoding="utf-8", byte_order_mark=""))
        self.notes += contents.notes

    @classmethod
    def read(cls, data: bytes, origin: Origin) -> Self:
        return cls(data, origin)

    def parse(self, prose: Prose) -> None:
        for (at, next_start), is_piece in zip(pairwise(self._paragraph_starts), self._are_pieces, strict=True):
            end = next_start - 1
            # Tabs and empty lines lay out forms and signatures, but a tab that opens a paragraph only indents it.
            is_piece |= any(token["end"] for token in _TOKEN.finditer(self.source[at:end].strip()))
            for token in _TOKEN.finditer(self.source, at, end):
                prose.text(at, token.start())
                at = token.end()
                if token["object"]:
                    prose.object(*token.span())
                elif token["break"]:
                    prose.line_break(*token.span(), is_seam=True)
                else:
                    prose.end_passage(is_piece=is_piece)
            prose.text(at, end)
            prose.end_passage(is_piece=is_piece)

    def escaped(self, passage: Passage, text: str) -> str:
        if _UNWRITABLE.search(text):
            raise CannotPlace
        return text

    def placed_in(self, passage: Passage, findings: Sequence[Finding]) -> list[Finding]:
        """New text takes the format of the text beside it, so there must be some."""
        return [
            replace(finding, is_safe=finding.is_safe and all(map(self._touches_text, self._changes(finding))))
            for finding in super().placed_in(passage, findings)
        ]

    def written(self, findings: Sequence[Finding]) -> bytes:
        changes = [change for finding in findings if finding.is_safe for change in self._changes(finding)]
        if not changes:
            return self._data
        archive = Archive(self._data, self.origin.name)
        contents = Contents(archive)
        tracker = Tracker([*contents.stories.values(), *contents.others.values()])
        changed = {}
        for index, in_line in groupby(changes, lambda change: bisect_right(self._paragraph_starts, change.start) - 1):
            offset = self._paragraph_starts[index]
            in_paragraph = [Change(start - offset, end - offset, text) for start, end, text in in_line]
            paragraph = contents.paragraphs[index]
            for version in (paragraph, *paragraph.copies):
                tracker.change(version, in_paragraph)
            changed[paragraph.part] = contents.stories[paragraph.part]
        return archive.with_parts(changed)

    def _changes(self, finding: Finding) -> Iterator[Change]:
        """Give the words that a finding changes. Its replacement repeats the objects and line breaks of its range."""
        if finding.replacement is None:
            return
        at = finding.start
        olds = _BETWEEN_ELEMENTS.split(self.source[finding.start : finding.end])
        for old, new in zip(olds, _BETWEEN_ELEMENTS.split(finding.replacement), strict=True):
            yield from changed_words(old, Change(at, at + len(old), new))
            at += len(old) + 1

    def _touches_text(self, change: Change) -> bool:
        return bool(self.source[max(change.start - 1, 0) : change.end + 1].strip(_NO_TEXT))
