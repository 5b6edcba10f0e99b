"""Subtitles: SRT, WebVTT and ASS. A cue is a piece, since its sentence may go on in the next.

Their libraries keep no places in the file, and their grammars go line by line, so they are read here.
"""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar, NamedTuple

from gecforge.checking.documents.document import LINE_END, Document
from gecforge.checking.documents.html import add_character
from gecforge.checking.documents.passages import Passage, Prose
from gecforge.checking.documents.placing import CannotPlace
from gecforge.schemas.exceptions import GecforgeError

_REFERENCE = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
_SPEAKERS_DASH = re.compile(r"\s*+[-‐–—－](?![0-9])[-—]?\s*+")
_DRAWING_SCALE = re.compile(r"\\p([0-9]+)")
_ARROW = "-->"
_SPECIAL = frozenset("<>{}\\")
# This is lenient, since damaged times are no prose either.
_TIMES = re.compile(r"-?[0-9]++[:：][0-9:：,，. \t]++-{1,2} ?>")


class _Line(NamedTuple):
    start: int
    end: int
    text: str  # without the spaces at its ends


class _Subtitles(Document):
    """Each format finds its cues, and has a pattern for what is no text within one."""

    # Its groups are `line_break`, `reference`, `hard_space`, `speaker` and `unclosed`. Any other match is passed over.
    SYNTAX: ClassVar[re.Pattern[str]]

    def escaped(self, passage: Passage, text: str) -> str:
        """SRT and ASS have no escapes that all players know."""
        if not _SPECIAL.isdisjoint(text):
            raise CannotPlace
        return text

    def _lines(self) -> Iterator[_Line]:
        start = 0
        for line_end in LINE_END.finditer(self.source + "\n"):
            yield _Line(start, line_end.start(), self.source[start : line_end.start()].strip())
            start = line_end.end()

    def _read_cue(self, prose: Prose, start: int, end: int) -> None:
        opens_line = True
        line_break = None  # It is added with the next line's first text, which tells what kind of break it is.
        is_drawing = False
        for syntax in [*self.SYNTAX.finditer(self.source, start, end), None]:
            text_end = syntax.start() if syntax else end
            kind = syntax.lastgroup if syntax else None
            if opens_line and (dash := _SPEAKERS_DASH.match(self.source, start, text_end)) and not is_drawing:
                prose.end_passage(is_piece=True)
                self.structure.append("dash")
                start = dash.end()
            text = "" if is_drawing else self.source[start:text_end]
            if opens_line and (text.strip() or kind == "reference"):
                opens_line = False
                if line_break:
                    prose.line_break(*line_break, is_seam=not self._goes_on(text))
            if text and not opens_line:
                prose.flowing_text(start, text_end)
            if not syntax:
                break
            start = syntax.end()
            if kind == "reference":
                add_character(prose, *syntax.span(), html.unescape(syntax[0]))
                continue
            self.structure.append(syntax[0])
            if kind == "line_break":
                opens_line = True
                line_break = syntax.span()
            elif kind == "hard_space" and not opens_line:
                prose.escape(*syntax.span(), "\N{NO-BREAK SPACE}")
            elif kind == "speaker":
                prose.end_passage(is_piece=True)
            elif kind == "unclosed":
                self.note(syntax.start(), f"{syntax[0][0]} is never closed, so the rest of its cue was not checked")
            elif scales := _DRAWING_SCALE.findall(syntax[0]):
                is_drawing = bool(scales[-1].strip("0"))
        prose.end_passage(is_piece=True)

    def _goes_on(self, line: str) -> bool:
        """Only a small letter shows that a line goes on from the last. Under Chinese, it starts a translation."""
        return bool(self.origin.line_joint) and line.lstrip()[:1].islower()

    def _read_lines(self, prose: Prose, lines: list[_Line]) -> None:
        self.structure.append([bool(line.text) for line in lines])
        if lines:
            self._read_cue(prose, lines[0].start, lines[-1].end)

    def _note_stray(self, line: _Line) -> None:
        self.note(line.start, "this text belongs to no cue, so it was not checked")


class Srt(_Subtitles):
    """SubRip. As in players, a cue goes on up to the next one's number or times, even over an empty line."""

    SYNTAX = re.compile(
        rf"(?P<line_break>\r\n?|\n|\\N|(?i:<br ?/?>))|(?P<hard_space>\\h)|(?P<reference>{_REFERENCE})"
        r"|</?[A-Za-z][^<>\r\n]*+>|\{(?:\\|[A-Za-z]:)[^{}\r\n]*+\}|\{/?[biu]\}"
    )

    def parse(self, prose: Prose) -> None:
        lines = list(self._lines())
        times = [number for number, line in enumerate(lines) if _TIMES.match(line.text)]
        if not times and self.source.strip():
            raise GecforgeError(f"{self.origin.name}: it is not SRT, since no line gives the times of a cue")
        for number, following in pairwise([-1, *times, len(lines)]):
            cue = lines[number + 1 : following]
            while cue and not cue[-1].text:
                cue.pop()
            if cue and following < len(lines) and cue[-1].text.lstrip("\ufeff").isdigit():
                self.structure.append(cue.pop().text)
            if number >= 0:
                self._read_lines(prose, cue)
            elif stray := next((line for line in cue if line.text), None):
                self._note_stray(stray)


class WebVtt(_Subtitles):
    """A cue goes from its times to an empty line, or to the next line that has an arrow."""

    SYNTAX = re.compile(
        rf"(?P<line_break>\r\n?|\n)|(?P<reference>{_REFERENCE})|(?P<speaker><v[ .\t][^>]*+>)"
        r"|<rt\b(?:[^<]|<(?!/rt>|/ruby>))*+|<[^>]*+>|(?P<unclosed><[^>]*+)|\{\\[^{}\r\n]*+\}"
    )
    _NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")

    def parse(self, prose: Prose) -> None:
        if not self.source.startswith("WEBVTT") and self.source.strip():
            raise GecforgeError(f"{self.origin.name}: it is not WebVTT, since it does not start with WEBVTT")
        for block, following in pairwise([*self._blocks(), []]):
            first = block[0]
            is_identifier = len(block) == 1 and following and _ARROW in following[0].text
            if _TIMES.match(first.text):
                self._read_lines(prose, block[1:])
            elif first.text and not is_identifier and not self._NO_CUE.match(first.text):
                self._note_stray(first)

    def _blocks(self) -> list[list[_Line]]:
        """An empty line is a block of its own."""
        blocks: list[list[_Line]] = []
        follows_empty = True
        for line in self._lines():
            is_empty = line.start == line.end
            if follows_empty or is_empty or _ARROW in line.text:
                blocks.append([])
            blocks[-1].append(line)
            follows_empty = is_empty
        return blocks

    def escaped(self, passage: Passage, text: str) -> str:
        return html.escape(text, quote=False)


class Ass(_Subtitles):
    """Advanced SubStation Alpha, and SSA. Only the last field of a Dialogue line is text."""

    SYNTAX = re.compile(r"(?P<line_break>\\[Nn])|(?P<hard_space>\\h)|\\[{}]|\{[^}]*+\}|(?P<unclosed>\{.*+)")
    _USUAL_FIELDS = 10

    def parse(self, prose: Prose) -> None:
        field_count = self._USUAL_FIELDS
        section = None
        for line in self._lines():
            key, _, value = line.text.lower().partition(":")
            self.structure.append(key)
            if line.text.startswith("[") and line.text.endswith("]"):
                section = line.text.lower()
            elif key == "format" and section == "[events]":
                *others, last = value.split(",")
                if last.strip() != "text":
                    raise GecforgeError(f"{self.origin.name}: line {self.line_at(line.start)} does not end in Text")
                field_count = len(others) + 1
            elif key == "dialogue":
                fields = self.source[line.start : line.end].split(",", field_count - 1)
                if len(fields) == field_count:
                    self._read_cue(prose, line.end - len(fields[-1]), line.end)
                else:
                    self.note(line.start, f"it has fewer than {field_count} fields, so it was not checked")
        if section is None and self.source.strip():
            raise GecforgeError(f"{self.origin.name}: it is not ASS or SSA, since it has no section such as [Events]")
