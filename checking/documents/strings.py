"""What tables, JSON and PO files share: their prose is in separate strings, each of which is a piece."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import accumulate, groupby
from typing import ClassVar, NamedTuple

from gecforge.checking.documents.document import Document
from gecforge.checking.documents.passages import OBJECT, Passage, Prose, Run, RunKind
from gecforge.checking.documents.placing import CannotPlace
from gecforge.checking.findings import Finding, corrected

# What a program fills in, by the rules of printf, Qt, Python, the shell, ICU and the usual i18n libraries.
PLACEHOLDER = (
    r"%(?:\(\w++\)|\d++\$)?[-+#0-9'.*$_^]{0,12}+(?:<PRI\w++>|(?:hh|ll|[hlLqjzt](?=[diouxXfegcs]))?[A-Za-z@%])|%\d++"
    r"|\{\{[^{}]*+\}\}|[$%#]?\{[^{}]*+\}|\$t\([^()]*+\)|\$[A-Za-z0-9_]++\$?|(?<!\w)(?:@[.a-z]*+)?:[A-Za-z_][.\w]*+"
    r"|(?<!\w)#(?!\w)"
)
# What stands between the variants of one message: ICU's plural and select, and the bar of vue-i18n and Laravel.
BETWEEN_VARIANTS = r"\{\s*+\w++\s*+,\s*+(?:plural|select|selectordinal)\s*+,[^{}]*+\{|\}\s*+(?:\}|=?[-\w]++\s*+\{)|\|"
# Outside a placeholder, these may yet be the syntax of some other library, or become part of a placeholder.
SIGNS = r"[%${}<>&_~|#@'\\]"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_ONE_LINE_BREAK = re.compile(r" *+(?:\r\n|\r|\n) *+")
_CODE = re.compile(r"[!-~]+")  # ASCII, without a space
_LETTER = re.compile(r"[^\W\d_]")
_NESTED_JSON = r'\A[\[{][\s\[{]*+"(?s:.*)'


def syntax_pattern(*, objects: str = "(?!)", ends: str = "(?!)", hidden: str = "(?!)") -> re.Pattern[str]:
    """Compile what is no prose in a string: objects in a sentence, what ends a passage, and what no reader sees."""
    return re.compile(
        rf"(?P<space>\s{{2,}}+|[^\S ]|\A | \Z)|(?P<end>{_NESTED_JSON}|{_CONTROL.pattern}|{ends})|(?P<hidden>{hidden})"
        rf"|(?P<object>[\ud800-\udfff{OBJECT}]|{objects})"
    )


class Span(NamedTuple):
    """Where the source spells a string."""

    start: int
    end: int


class _Role(Enum):
    END = auto()
    HIDDEN = auto()
    OBJECT = auto()
    LINE_BREAK = auto()


class _String:
    """A string's text, with the place in the source of each character."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.text = "".join(run.text for run in runs)
        self._runs = runs
        self._starts = list(accumulate((len(run.text) for run in runs), initial=0))

    def runs_in(self, start: int, end: int) -> Iterator[Run]:
        """Give the runs that spell a range of the text, cut to that range."""
        index = bisect_right(self._starts, start) - 1
        while start < end:
            run = self._runs[index]
            stop = min(end, self._starts[index + 1])
            shift = run.start - self._starts[index]
            is_verbatim = run.kind is RunKind.VERBATIM
            yield Run(start + shift, stop + shift, self.text[start:stop], run.kind) if is_verbatim else run
            start = stop
            index += 1

    def add_to(self, prose: Prose, start: int, end: int) -> None:
        """Add a range of the text to the prose."""
        for run in self.runs_in(start, end):
            if run.kind is RunKind.VERBATIM:
                prose.text(run.start, run.end)
            else:
                prose.escape(run.start, run.end, run.text)


class StringsDocument(Document):
    """A format implements `strings`, and says how they are spelled."""

    EDITS_CAN_BREAK = False  # Only the edited strings need to be read again, and `placed` does that.
    SYNTAX: ClassVar[re.Pattern[str]] = syntax_pattern()
    COLUMN_GAP: ClassVar[int] = 3  # So many spaces align columns, and end a passage.

    def strings(self) -> Iterator[Span]:
        """Find the strings that may hold prose. A GecforgeError says why the source is not of this format."""
        raise NotImplementedError

    def escapes_in(self, spelling: str) -> Iterator[tuple[re.Match[str], str]]:
        """Find what does not stand for itself in a string, each with its one character, or with none."""
        raise NotImplementedError

    def parse(self, prose: Prose) -> None:
        self.spans = list(self.strings())
        for start, end in self.spans:
            string = self._read(self.source[start:end], start)
            if _LETTER.search(string.text):
                self._add(prose, string)

    def escaped(self, passage: Passage, text: str) -> str:
        """No correction needs a new tab or line break, so those are refused."""
        if _CONTROL.search(text):
            raise CannotPlace
        return text

    def may_become(self, old: str, new: str) -> bool:
        """Say whether a string's new spelling has the syntax of its old one."""
        return self._outline(old) == self._outline(new)

    def is_name(self, span: Span) -> bool:
        """Tell whether a string may be a code that a program looks for, such as "moi" or "nha-may"."""
        return _CODE.fullmatch(self.text_of(self.source[span.start : span.end]).strip()) is not None

    def placed(self, by_passage: Sequence[Sequence[Finding]]) -> list[Finding]:
        findings = super().placed(by_passage)
        refused = {
            span
            for span, new in self.edited_strings(findings)
            if self.is_name(span) or not self.may_become(self.source[span.start : span.end], new)
        }
        for index, finding in enumerate(findings):
            if finding.is_safe and self.span_at(finding.start) in refused:
                self.note_left(finding.start, finding)
                findings[index] = replace(finding, is_safe=False)
        return findings

    def edited_strings(self, findings: Sequence[Finding]) -> Iterator[tuple[Span, str]]:
        """Give each string that has a safe finding, with its new spelling."""
        safe = (finding for finding in findings if finding.is_safe)
        for span, inside in groupby(safe, lambda finding: self.span_at(finding.start)):
            shifted = [replace(found, start=found.start - span.start, end=found.end - span.start) for found in inside]
            yield span, corrected(self.source[span.start : span.end], shifted)

    def text_of(self, spelling: str) -> str:
        """Give the text that a program would read from a string."""
        return self._read(spelling).text

    def span_at(self, offset: int) -> Span:
        """Give the string that this place in the source belongs to."""
        return self.spans[bisect_right(self.spans, offset, key=lambda span: span.start) - 1]

    def _read(self, spelling: str, offset: int = 0) -> _String:
        runs = []
        at = 0
        for escape, text in self.escapes_in(spelling):
            runs.append(Run(offset + at, offset + escape.start(), spelling[at : escape.start()], RunKind.VERBATIM))
            runs.append(Run(offset + escape.start(), offset + escape.end(), text, RunKind.ESCAPE))
            at = escape.end()
        runs.append(Run(offset + at, offset + len(spelling), spelling[at:], RunKind.VERBATIM))
        return _String([run for run in runs if run.text])

    def _syntax_in(self, text: str) -> Iterator[tuple[re.Match[str], _Role]]:
        for found in self.SYNTAX.finditer(text):
            if found.lastgroup != "space":
                yield found, _Role[str(found.lastgroup).upper()]
            elif found.start() == 0 or found.end() == len(text):
                yield found, _Role.END
            elif _ONE_LINE_BREAK.fullmatch(found[0]):
                yield found, _Role.LINE_BREAK
            elif _CONTROL.search(found[0]) or len(found[0]) >= self.COLUMN_GAP:
                yield found, _Role.END

    def _add(self, prose: Prose, string: _String) -> None:
        at = 0
        for found, role in self._syntax_in(string.text):
            string.add_to(prose, at, found.start())
            at = found.end()
            runs = list(string.runs_in(*found.span()))
            if role is _Role.END:
                prose.end_passage(is_piece=True)
            elif role is _Role.OBJECT:
                prose.object(runs[0].start, runs[-1].end)
            elif role is _Role.LINE_BREAK:
                prose.line_break(runs[0].start, runs[-1].end, is_seam=True)
        string.add_to(prose, at, len(string.text))
        prose.end_passage(is_piece=True)

    def _outline(self, spelling: str) -> object:
        """Give all of a string that an edit must keep. gettext minds whether it starts or ends in a line break."""
        text = self.text_of(spelling)
        syntax = [(role, kept) for found, role in self._syntax_in(text) if (kept := found[0].replace(" ", ""))]
        return syntax, text.startswith("\n"), text.endswith("\n"), _LETTER.search(text) is None
