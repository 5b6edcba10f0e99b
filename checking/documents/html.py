"""HTML, as a browser reads it. turbohtml's tokenizer gives the places of the tags, and its tree what they mean."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import turbohtml
import webencodings
from turbohtml import Element, Node, Text, Token, TokenType

from gecforge.checking.documents.document import Document, Origin
from gecforge.checking.documents.passages import Passage, Prose
from gecforge.schemas.exceptions import GecforgeError


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# The blocks whose text need not be whole sentences, even in a paragraph within them.
_PIECES = _names("address button caption dd dt figcaption h1 h2 h3 h4 h5 h6 label legend li nav option summary td th")
_PARAGRAPHS = _names("article blockquote body main p section")
BLOCKS = _PIECES.union(
    _PARAGRAPHS,
    _names("aside center details dialog dir div dl fieldset figure footer form head header hgroup hr html listing"),
    _names("menu ol optgroup plaintext pre search select table tbody tfoot thead title tr ul xmp"),
)
# What these hold is no prose. A sentence uses an object as it would a name, and is read across what is unread.
_OBJECTS = _names("code iframe kbd math samp svg textarea tt var")
UNREAD = _names("del noembed noframes noscript rp rt script style sup template xml")
_NO_PROSE = _OBJECTS | UNREAD | _names("listing plaintext pre xmp")
EMPTY_OBJECTS = _names("embed img input")
_OPTIONAL_END_TAGS = _names("dd dt li option p rp rt table tbody td tfoot th thead tr")
_PROSE_ATTRIBUTES = ("alt", "title")
_DEEPEST = 500  # A little deeper, browsers stop nesting elements.

TEMPLATE_FIELD = r"\{\{\{?[^{}]*+\}?\}\}|\{%[^{}]*+(?<=%)\}|\{#[^{}]*+(?<=#)\}|<%[^<>]*+(?<=%)>"
_REFERENCE = r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z0-9]{1,32});?"
_REFERENCE_OR_FIELD = re.compile(rf"({_REFERENCE})|{TEMPLATE_FIELD}|</>")  # The tokenizer drops an empty end tag.
_TAG_START = re.compile(r"</?[A-Za-z]|<\?")
_LINK_AFTER_LINK = re.compile(r"</a>\s*+<a\s", re.IGNORECASE)  # as in a menu, which only its style lays out
_QUOTED_VALUE = re.compile(r"""[^=]++=\s*+(["'])(.*)\1""", re.DOTALL)
_CLOSED_COMMENT = re.compile(r"<!--(?:-?|.*--!?)>|(?!<!--).*>", re.DOTALL)
_STAND_IN = re.compile(r"\ue000([0-9]+)")


class _Tag(NamedTuple):
    """A tag, a comment or a doctype."""

    start: int
    end: int
    token: Token


class _Context(NamedTuple):
    """What the elements around some text make of it."""

    is_prose: bool = True
    is_piece: bool = False
    is_in_piece: bool = False


def add_character(prose: Prose, start: int, end: int, character: str) -> None:
    """Add what a character reference stands for. A passage has no line breaks of its own."""
    prose.escape(start, end, " " if character in "\t\r\n\f" else character)


def holds_no_prose(start_tag: str) -> bool:
    """Tell whether the element that this tag starts holds something else, such as code."""
    token = next(turbohtml.tokenize(start_tag))
    return _holds_no_prose(token.tag, token.attr("translate"))


def _holds_no_prose(name: str | None, translate: str | None) -> bool:
    """On a whole page, translate="no" only turns off the browser's offer to translate it."""
    return name in _NO_PROSE or ((translate or "").lower() == "no" and name not in ("html", "body"))


def _context_in(element: Element, outer: _Context) -> _Context:
    name = element.tag
    # A title that is never closed takes in all tags after it.
    is_open_title = name == "title" and not (element.source_location and element.source_location.end_tag)
    is_prose = outer.is_prose and not (is_open_title or _holds_no_prose(name, element.attr("translate")))
    is_in_piece = outer.is_in_piece or name in _PIECES
    is_piece = is_in_piece or name not in _PARAGRAPHS if name in BLOCKS else outer.is_piece
    return _Context(is_prose, is_piece, is_in_piece)


class HtmlReader:
    """Reads a page, or a block of HTML in another document. `markup` is the part of its source from `offset` on."""

    def __init__(self, document: Document, prose: Prose, markup: str, offset: int = 0) -> None:
        self._document = document
        self._prose = prose
        self._offset = offset
        self._markup = markup.replace("\r\n", " \n").replace("\r", "\n")  # Else the tokenizer would shorten it.

    def read(self) -> None:
        """Tell the `Prose` of each text between two tags, unless it lies in an element that holds no prose."""
        tags = list(self._tags())
        before, *contexts = self._contexts(tags)
        read_to = self._offset
        opener = None  # of the element without prose that is being passed over
        for tag, after in zip(tags, contexts, strict=True):
            self._document.structure.append((tag.token.type, tag.token.tag))
            if tag.token.type is TokenType.COMMENT:  # If it is never closed, it has swallowed the number after it.
                after = before
            if opener is None:
                self._read_text(self._prose, read_to, tag.start)
                self._read_tag(tag, before, after)
                opener = None if after.is_prose else tag
            elif after.is_prose:
                self._pass_over(opener, tag)
                self._read_tag(tag, before, after)
                opener = None
            before = after
            read_to = tag.end
        if opener:
            self._pass_over(opener, None)
        else:
            self._read_last_text(read_to)
        self._prose.end_passage(is_piece=before.is_piece)

    def _tags(self) -> Iterator[_Tag]:
        line_starts = list(accumulate((len(line) + 1 for line in self._markup.split("\n")), initial=self._offset))
        for token in turbohtml.tokenize(self._markup, capture_source=True):
            if token.type is not TokenType.TEXT:
                start = line_starts[token.line - 1] + token.col
                yield _Tag(start, start + len(token.source or ""), token)

    def _contexts(self, tags: Sequence[_Tag]) -> list[_Context]:
        """Give the context of the text before the first tag, and after each.

        The tree keeps no places of texts. So it is built with a number in the place of each, to see where that lands.
        """
        numbered = "".join(f"{tag.token.source}\ue000{number}" for number, tag in enumerate(tags, 1))
        contexts = [_Context()] + [_Context(is_prose=False)] * len(tags)
        nodes: list[tuple[Node, _Context, int]] = [(turbohtml.parse(numbered, source_locations=True), _Context(), 0)]
        while nodes:
            node, context, depth = nodes.pop()
            if depth > _DEEPEST:
                name = self._document.origin.name
                raise GecforgeError(f"{name}: its HTML elements are nested more than {_DEEPEST} deep, the limit")
            if isinstance(node, Text):
                for number in _STAND_IN.findall(node.data):
                    contexts[int(number)] = context
                continue
            context = _context_in(node, context) if isinstance(node, Element) else context
            if context.is_prose:
                nodes += [(child, context, depth + 1) for child in node.children]
        return contexts

    def _read_text(self, prose: Prose, start: int, end: int) -> None:
        """Add text that has no tags, but may have character references and a template's fields."""
        for found in _REFERENCE_OR_FIELD.finditer(self._document.source, start, end):
            if not found[1] or html.unescape(found[1]) != found[1]:
                self._read_words(prose, start, found.start())
                start = found.end()
                if found[1]:
                    add_character(prose, *found.span(), html.unescape(found[1]))
                else:
                    prose.object(*found.span())
        self._read_words(prose, start, end)

    def _read_words(self, prose: Prose, start: int, end: int) -> None:
        prose.flowing_text(start, end, self._markup[start - self._offset : end - self._offset])

    def _read_last_text(self, start: int) -> None:
        """The tokenizer says nothing of a tag that the end cuts off."""
        unfinished = _TAG_START.search(self._markup, start - self._offset)
        end = self._offset + (unfinished.start() if unfinished else len(self._markup))
        self._read_text(self._prose, start, end)
        if unfinished:
            self._note_unclosed(end, "a tag")

    def _read_tag(self, tag: _Tag, before: _Context, after: _Context) -> None:
        token = tag.token
        if token.type is TokenType.COMMENT and not _CLOSED_COMMENT.fullmatch(token.source or ""):
            self._note_unclosed(tag.start, "a comment")
        elif token.tag in BLOCKS or (
            before.is_piece and _LINK_AFTER_LINK.match(self._markup, tag.start - self._offset)
        ):
            self._prose.end_passage(is_piece=before.is_piece)
        elif token.tag == "br":
            self._prose.line_break(tag.start, tag.end, is_seam=True)
        elif token.tag in EMPTY_OBJECTS and token.type is TokenType.START_TAG:
            self._prose.object(tag.start, tag.end)
        if token.type is TokenType.START_TAG and after.is_prose and token.attr("translate") != "no":
            self._read_attributes(tag)

    def _read_attributes(self, tag: _Tag) -> None:
        """A picture's description and a tooltip are pieces of their own. Only a value in quotes can hold spaces."""
        if not any(map(tag.token.attr, _PROSE_ATTRIBUTES)) or tag.token.tag == "link":  # Its title names a style sheet.
            return
        source = tag.token.source or ""
        element = turbohtml.parse_fragment(source, "template", source_locations=True).select_one("*")
        places = element.source_location.attrs if element and element.source_location else {}
        for name, place in places.items():
            value = name in _PROSE_ATTRIBUTES and _QUOTED_VALUE.fullmatch(source, place.start_offset, place.end_offset)
            if value:
                aside = self._prose.aside()
                self._read_text(aside, tag.start + value.start(2), tag.start + value.end(2))
                aside.end_passage(is_piece=True)

    def _pass_over(self, opener: _Tag, closer: _Tag | None) -> None:
        """What is never closed is no object, since new prose after it would land within it."""
        name = opener.token.tag
        if closer and closer.token.tag == name:
            if name not in BLOCKS and name not in UNREAD:
                self._prose.object(opener.start, closer.end)
        elif not closer or name not in _OPTIONAL_END_TAGS:
            content = self._markup[opener.end - self._offset : closer.start - self._offset if closer else None]
            if content.strip():
                self._note_unclosed(opener.start, f"<{name}>")

    def _note_unclosed(self, start: int, opener: str) -> None:
        self._document.note(start, f"{opener} is never closed, so the text in it was not checked")


def _is_utf8_text(data: bytes) -> bool:
    """Other encodings hardly ever pass for UTF-8, so this counts for more than a stale <meta>."""
    return not data.isascii() and data.decode(errors="ignore").encode() == data


class Html(Document):
    """Blocks are passages, and inline elements are read across."""

    @classmethod
    def read(cls, data: bytes, origin: Origin) -> Self:
        """Take the encoding that the page declares, unless the user has named one."""
        if origin.encoding == Origin().encoding and not _is_utf8_text(data):
            page = turbohtml.parse(data)
            declared = webencodings.lookup(page.encoding or "")
            if declared and page.encoding_confidence == "certain" and not declared.name.startswith("utf"):
                origin = origin._replace(encoding=declared.codec_info.name)
        return super().read(data, origin)

    def parse(self, prose: Prose) -> None:
        HtmlReader(self, prose, self.source).read()

    def escaped(self, passage: Passage, text: str) -> str:
        """A page that has only ASCII may not say what its encoding is, so it gets references for all else."""
        encoding = "ascii" if self.source.isascii() else self.origin.encoding
        return html_escaped(self.source, passage, text).encode(encoding, "xmlcharrefreplace").decode(encoding)


def html_escaped(source: str, passage: Passage, text: str) -> str:
    """Spell new prose in HTML. Quotation marks are escaped only in an attribute's value, which one opens."""
    start = passage.runs[0].start
    while start and source[start - 1].isspace():
        start -= 1
    return html.escape(text, quote=source.endswith(('"', "'"), 0, start))
