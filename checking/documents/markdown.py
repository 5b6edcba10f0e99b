"""Markdown: CommonMark with GitHub's extensions, math and wiki links, as pulldown-cmark reads it."""

import re
from array import array
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

from gecforge.checking.documents import html
from gecforge.checking.documents.document import Document
from gecforge.checking.documents.passages import Passage, Prose

_PARSER = pyromark.Markdown(
    options=Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_MATH
    | Options.ENABLE_WIKILINKS
)
_STARTS_CHARACTER = bytes(byte & 0xC0 != 0x80 for byte in range(256))  # in UTF-8
_INLINE = {"Emphasis", "Strong", "Strikethrough", "Link", "Image"}
# The blocks whose text need not be whole sentences, even in a paragraph within them.
_PIECES = {"Heading", "TableCell", "Item", "FootnoteDefinition"}

# The parser's own rule for front matter would also hide any text between two rules further down.
_FRONT_MATTER = re.compile(
    r"(?:---|\+\+\+)[ \t\r]*+\n(?=\S|\s*+[\w-]++ ?[:=])(?:.*+\n)*?(?:---|\+\+\+|\.\.\.)[ \t\r]*+$"
    r"|(?:---[ \t\r]*+\n)?(?i:title):.*+(?:\n(?:[A-Za-z][\w -]*+:|[ \t]++\S|-).*+)*+",
    re.MULTILINE,
)
# What the makers of sites add to Markdown, and its parser takes for text.
_IN_PARAGRAPH = r"(?:[^\\$\n]|\n(?![ \t\r>]*+\n)|\\(?![][()]|begin\{|end\{))*+"
_EXTENSION = re.compile(
    r"(?P<block>:::.*+|!!! .*+|\[![A-Za-z]++\][-+]?"  # the head of a callout
    r"|\{%-? *+(?P<code>highlight|codeblock)\b(?:[^{]|\{(?!%-? *+(?:end)?(?P=code)))*+\{%-? *+end(?P=code)[^{}]*+\})"
    r"|(?P<unread>\[\^[^\[\]\s]++\]|\{[#.:][^{}\n]*+(?<!#)\})"  # a footnote that is defined elsewhere; attributes
    rf"|{html.TEMPLATE_FIELD}|(?<=\])\[[^\[\]]++\]"  # a link's label that is defined elsewhere
    rf"|\$\${_IN_PARAGRAPH}\$\$|\\\({_IN_PARAGRAPH}\\\)|\\\[(?=[\s\\]){_IN_PARAGRAPH}\\\]"
    rf"|\\begin\{{{_IN_PARAGRAPH}\\end\{{[^{{}}]*+\}}"
)
_EXTENSION_START = re.compile(r"[:!\[{<$\\]")
# What lies between the signs of two prices, as in "$5 or 3$", has words and no formula's signs.
_BETWEEN_PRICES = re.compile(r"\$[0-9,.;)，。][^\\^_={}]*+")
_WORD = re.compile(r"[^\W\d_]{2} |[^\x00-\xbf\u0370-\u03ff\u2000-\u2bff×]")
# This parser strikes text out even if the tildes lie between a letter and a mark. GitHub's does not.
_LOOSE_TILDES = re.compile(r"\w~~[^\w\s]|[^\w\s]~~\w")
_TAG_NAME = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9-]*+)")
_SPECIAL = re.compile(r"[\\`*_\[\]<|~$]|&(?=[#\w]++;)")


class _Event(NamedTuple):
    """An event of the parser, with its place in characters."""

    kind: str  # such as Start, End, Text or SoftBreak
    name: str  # of what starts or ends
    content: Any
    start: int
    end: int


def _named(value: Any) -> tuple[str, Any]:
    """The parser gives either a bare name, or a name with its content."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def _events(text: str) -> Iterator[_Event]:
    data = text.encode(errors="replace")
    offsets = array("I", accumulate(data.translate(_STARTS_CHARACTER), initial=0))  # of each byte's character
    for event, place in _PARSER.events_with_range(data.decode()):
        kind, content = _named(event)
        name, content = _named(content) if kind in ("Start", "End") else ("", content)
        yield _Event(kind, name, content, offsets[place["start"]], offsets[place["end"]])


def _for_parser(source: str) -> str:
    """Give a text of the same length, without what the parser would misread: bare CRs, front matter and prices."""
    text = re.sub(r"\r(?!\n)", "\n", source)
    if front_matter := _FRONT_MATTER.match(text):
        text = "\n" * front_matter.end() + text[front_matter.end() :]
    parts = []
    copied_to = 0
    for kind, _, content, start, end in _events(text) if "$" in text else ():
        if kind == "InlineMath" and _BETWEEN_PRICES.fullmatch(text, start, end) and _WORD.search(content):
            parts += [text[copied_to:start], "%", text[start + 1 : end - 1], "%"]
            copied_to = end
    return "".join([*parts, text[copied_to:]])


def _has_own_text(event: _Event) -> bool:
    """Whether a link's or a picture's text is free to change, and is not also its target or its label."""
    link_type, details = _named(event.content["link_type"])
    if link_type == "WikiLink":
        return event.name == "Link" and details["has_pothole"]
    return link_type in ("Inline", "Reference")


class _Reader:
    """Follows the parser's events through one document."""

    def __init__(self, document: "Markdown", prose: Prose) -> None:
        self._document = document
        self._text = _for_parser(document.source)
        self._events = _events(self._text)
        self._proses = [prose]  # The later ones are for pictures' descriptions.
        self._open_pieces = 0
        self._paragraph = (0, 0)
        self._is_caption = False  # whether the paragraph is all emphasis or all link, as one that serves as a title is
        self._open_elements: dict[str, int] = {}  # where each inline element that holds no prose starts
        self._read_to = 0  # An extension may reach over many events.

    @property
    def _prose(self) -> Prose:
        return self._proses[-1]

    def read(self) -> None:
        for event in self._events:
            if event.kind != "Text":
                self._document.structure.append((event.kind, event.name))
            match event.kind:
                case "Start":
                    self._start(event)
                case "End":
                    self._end(event)
                case _ if event.end <= self._read_to:
                    pass
                case "Text":
                    self._read_text(event)
                case "SoftBreak" | "HardBreak":
                    self._prose.line_break(event.start, event.end, is_seam=event.kind == "HardBreak")
                case "Code" | "InlineMath" | "DisplayMath":
                    self._prose.object(event.start, event.end)
                case "InlineHtml":
                    self._read_tag(event)
                case "Rule":
                    self._end_passage()

    def _start(self, event: _Event) -> None:
        if event.name not in _INLINE:
            self._end_passage()
            self._open_pieces += event.name in _PIECES
        elif (event.start, event.end) == self._paragraph:
            self._is_caption = True
        match event.name:
            case "Paragraph":
                self._paragraph = (event.start, event.start + len(self._text[event.start : event.end].rstrip()))
            case "Strikethrough":
                self._document.structure.append(bool(_LOOSE_TILDES.search(self._text, event.start - 1, event.end + 1)))
            case "CodeBlock":
                self._pass_code(event)
            case "HtmlBlock":
                self._read_html(event)
            case "Link" | "Image" if event.start < self._read_to:
                self._within()
            case "Link" | "Image" if not _has_own_text(event):
                self._within()
                self._prose.object(event.start, event.end)
            case "Image":
                self._prose.object(event.start, event.end)
                self._proses.append(self._prose.aside())

    def _end(self, event: _Event) -> None:
        if event.name == "Image":
            self._proses.pop().end_passage(is_piece=True)
        elif event.name not in _INLINE:
            self._end_passage()
            self._open_pieces -= event.name in _PIECES

    def _end_passage(self) -> None:
        self._prose.end_passage(is_piece=self._open_pieces > 0 or self._is_caption)
        self._is_caption = False
        self._open_elements.clear()

    def _within(self) -> list[_Event]:
        """Take the events up to the end of what has just started."""
        events = []
        depth = 1
        for event in self._events:
            depth += (event.kind == "Start") - (event.kind == "End")
            if not depth:
                break
            events.append(event)
        return events

    def _pass_code(self, block: _Event) -> None:
        lines = self._within()
        if block.content != "Indented" and any(line.content.strip() for line in lines):
            fence = self._text[block.start : block.end].lstrip()[:3]
            if fence not in self._text[lines[-1].end : block.end]:
                self._document.note(block.start, f"{fence} is never closed, so the text after it was not checked")

    def _read_html(self, block: _Event) -> None:
        """The prefixes of its lines, as in a quotation, are read as spaces."""
        parts = []
        copied_to = block.start
        for line in self._within():
            if line.kind == "Html":
                parts += [" " * (line.start - copied_to), self._text[line.start : line.end]]
                copied_to = line.end
        if block.start >= self._read_to:
            count = len(self._prose.passages)
            html.HtmlReader(self._document, self._prose, "".join(parts), block.start).read()
            self._document.html_passages.update(passage.runs[0].start for passage in self._prose.passages[count:])

    def _read_tag(self, event: _Event) -> None:
        """An element that holds no prose counts only once it is closed, since the text may merely speak of it."""
        tag = _TAG_NAME.match(event.content)
        name = tag[2].lower() if tag else ""
        if tag and tag[1] and name in self._open_elements:
            start = self._open_elements.pop(name)
            self._prose.take_back(start)
            if name not in html.UNREAD:
                self._prose.object(start, event.end)
        elif tag and not tag[1] and html.holds_no_prose(event.content):
            self._open_elements.setdefault(name, event.start)
            self._prose.object(event.start, event.end)
        elif name == "br" or name in html.BLOCKS:
            self._prose.line_break(event.start, event.end, is_seam=True)
        elif name in html.EMPTY_OBJECTS:
            self._prose.object(event.start, event.end)

    def _read_text(self, event: _Event) -> None:
        if event.content != self._text[event.start : event.end]:
            html.add_character(self._prose, event.start, event.end, event.content)
            self._read_to = event.end
            return
        # The parser leaves out the backslash of an escape.
        is_escaped = event.start > self._read_to and self._text[event.start - 1] == "\\"
        self._read_to = max(self._read_to, event.start - is_escaped)
        for sign in _EXTENSION_START.finditer(self._text, self._read_to, event.end):
            if sign.start() < self._read_to:
                continue
            if extension := _EXTENSION.match(self._text, sign.start()):
                self._prose.flowing_text(self._read_to, extension.start())
                self._read_extension(extension)
            elif sign.start() < event.start:
                self._prose.escape(event.start - 1, event.start + 1, event.content[0])
                self._read_to = event.start + 1
        if self._read_to < event.end:
            self._prose.flowing_text(self._read_to, event.end)
            self._read_to = event.end

    def _read_extension(self, extension: re.Match[str]) -> None:
        self._document.structure.append(extension[0])
        self._read_to = extension.end()
        if extension["block"]:
            self._end_passage()
        elif not extension["unread"]:
            self._prose.object(*extension.span())


class Markdown(Document):
    """Paragraphs are read across their soft breaks. Code, math, targets and labels are no prose."""

    def parse(self, prose: Prose) -> None:
        self.html_passages: set[int] = set()  # where those start that lie in a block of HTML
        _Reader(self, prose).read()

    def escaped(self, passage: Passage, text: str) -> str:
        """What is special only at the start of a line is not escaped: such an edit is found out, and left."""
        if passage.runs[0].start in self.html_passages:
            return html.html_escaped(self.source, passage, text)
        return _SPECIAL.sub(r"\\\g<0>", text)
