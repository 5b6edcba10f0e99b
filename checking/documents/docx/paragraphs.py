"""Read the paragraphs of a Word file as a reader sees them, with the element that each character comes from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from gecforge.checking.documents.docx.archive import Archive, Element
from gecforge.checking.documents.passages import OBJECT

LINE_BREAK = "↵"  # within a paragraph, as Word shows it
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

_STORIES = ("footnotes", "endnotes", "header", "footer")  # the kinds of part that have prose, after the body
_OTHERS = ("styles", "numbering", "comments")
_UNCHECKED = {
    "aFChunk": "text that is embedded in another format was not checked; save the file again in Word",
    "chart": "the text of charts was not checked",
    "diagramData": "the text of SmartArt was not checked",
}
_SHOWN_AS = {"tab": "\t", "ptab": "\t", "br": LINE_BREAK, "cr": LINE_BREAK}
_OBJECTS = {"oMath", "oMathPara", "sym", "noBreakHyphen", "ruby", "object", "pgNum"}
_DRAWINGS = {"drawing", "pict"}
_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "sectPr", "tblPr", "trPr", "tcPr"}
_HOLDERS_OF_PIECES = {"tc", "txbxContent", "hdr", "ftr"}
_NAMES_OF_PIECES = ("heading", "title", "subtitle", "caption", "list", "toc")  # These are English in every language.
_BODY_TEXT_LEVEL = "9"


class Fragment(NamedTuple):
    """Some of a paragraph's text."""

    text: str
    element: Element | None  # the w:t that holds it. None for an object, a tab or a line break


@dataclass
class Paragraph:
    part: str
    is_piece: bool
    fragments: list[Fragment] = field(default_factory=list)
    copies: list["Paragraph"] = field(default_factory=list)  # Word stores a text box again, for older programs.

    @property
    def text(self) -> str:
        return "".join(fragment.text for fragment in self.fragments)


@cache
def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def name_of(element: Element) -> str:
    """Give the tag without its namespace, of which the transitional and the strict format each have their own."""
    return _local(element.tag) if isinstance(element.tag, str) else ""


def qualified(element: Element, name: str) -> str:
    """Give a name in the element's namespace."""
    return element.tag.removesuffix(name_of(element)) + name


def _attribute(element: Element, name: str) -> str:
    return element.get(qualified(element, name), "")


def _setting(element: Element, path: str) -> str | None:
    """Give the value of a property, which is empty for a plain flag, and None if it is not set."""
    found = element.find("/".join(qualified(element, name) for name in path.split("/")))
    return None if found is None else _attribute(found, "val")


def _is_formatted_as_piece(paragraph_or_style: Element) -> bool:
    """Many writers make a heading by centring it."""
    return (
        _setting(paragraph_or_style, "pPr/numPr/numId") not in (None, "0")
        or _setting(paragraph_or_style, "pPr/outlineLvl") not in (None, _BODY_TEXT_LEVEL)
        or _setting(paragraph_or_style, "pPr/jc") in ("center", "right", "end")
    )


def _styles_of_pieces(styles: Element) -> set[str]:
    """Give the ids of the styles of headings and list items, and of the styles that are based on those."""
    heirs: dict[str | None, list[str]] = {}
    waiting = []
    for style in styles.iterfind("{*}style"):
        heirs.setdefault(_setting(style, "basedOn"), []).append(_attribute(style, "styleId"))
        if _is_formatted_as_piece(style) or (_setting(style, "name") or "").lower().startswith(_NAMES_OF_PIECES):
            waiting.append(_attribute(style, "styleId"))
    found = set()
    while waiting:
        found.add(style_id := waiting.pop())
        waiting += heirs.pop(style_id, [])
    return found


def _is_floating(drawing: Element) -> bool:
    style = "".join(shape.get("style", "") for shape in drawing.iterfind("*"))
    return drawing.find("{*}anchor") is not None or "position:absolute" in style


def _is_link(instruction: str) -> bool:
    return instruction.lstrip().upper().startswith("HYPERLINK")


@dataclass
class _Field:
    """A field that has begun and not yet ended. Word computes its text, unless it is a link."""

    instruction: list[str] = field(default_factory=list)  # Word cuts it into runs, as it does any text.
    shows_prose: bool = False


class _Story:
    """Reads one flow of text: the body, a header, the notes, or a text box."""

    def __init__(self, part: str, piece_styles: set[str], holder: Element) -> None:
        self.paragraphs: list[Paragraph] = []
        self._part = part
        self._piece_styles = piece_styles
        self._keeps_spaces = holder.getroottree().getroot().get(XML_SPACE)
        self._fields: list[_Field] = []
        self.computed_fields = 0  # how many of those hide the text here
        self._walk(holder, Paragraph(part, is_piece=name_of(holder) in _HOLDERS_OF_PIECES))

    def _walk(self, parent: Element, paragraph: Paragraph) -> None:
        for element in parent:
            name = name_of(element)
            if name in _UNSEEN:
                continue
            if name == "p":
                self._walk(element, self._new_paragraph(element, paragraph.is_piece))
            elif name in _HOLDERS_OF_PIECES:
                self._walk(element, Paragraph(self._part, is_piece=True))
            elif name == "t":
                self._add_text(element, paragraph)
            elif name in ("fldChar", "instrText"):
                self._follow_field(element, paragraph)
            elif name in _SHOWN_AS:
                self._add(Fragment(_SHOWN_AS[name], None), paragraph)
            elif name in _DRAWINGS or name == "AlternateContent":
                self._add_drawing(element, paragraph)
            elif name in _OBJECTS or self._is_computed(element, name):
                self._add(Fragment(OBJECT, None), paragraph)
            else:
                self._walk(element, paragraph)

    def _is_computed(self, element: Element, name: str) -> bool:
        """Word would write a simple field anew, and a control that shows its prompt or stored data."""
        if name == "sdt":
            return any(_setting(element, f"sdtPr/{kind}") is not None for kind in ("showingPlcHdr", "dataBinding"))
        return name == "fldSimple" and not _is_link(_attribute(element, "instr"))

    def _new_paragraph(self, element: Element, is_in_piece: bool) -> Paragraph:
        has_style_of_piece = _setting(element, "pPr/pStyle") in self._piece_styles
        runs_on = _setting(element, "pPr/rPr/del") is not None  # A tracked change joins it to the next.
        is_piece = is_in_piece or has_style_of_piece or runs_on or _is_formatted_as_piece(element)
        self.paragraphs.append(Paragraph(self._part, is_piece))
        return self.paragraphs[-1]

    def _add(self, fragment: Fragment, paragraph: Paragraph) -> None:
        if fragment.text and not self.computed_fields:
            paragraph.fragments.append(fragment)

    def _add_text(self, element: Element, paragraph: Paragraph) -> None:
        if _setting(element.getparent(), "rPr/vanish") in (None, "0", "false", "off"):
            text = element.text or ""
            if element.get(XML_SPACE, self._keeps_spaces) != "preserve":
                text = text.strip(" \t\r\n")
            self._add(Fragment(text.replace("\r", " ").replace("\n", " "), element), paragraph)

    def _follow_field(self, element: Element, paragraph: Paragraph) -> None:
        """A field is a mark, its instruction, a second mark, its text and a third mark. It may span paragraphs."""
        mark = _attribute(element, "fldCharType")
        if mark == "begin":
            self._fields.append(_Field())
            self.computed_fields += 1
        elif not self._fields:
            return
        elif mark == "end":
            if not self._fields.pop().shows_prose:
                self.computed_fields -= 1
                self._add(Fragment(OBJECT, None), paragraph)
        elif mark == "separate":
            if _is_link("".join(self._fields[-1].instruction)) and not self._fields[-1].shows_prose:
                self._fields[-1].shows_prose = True
                self.computed_fields -= 1
        else:
            self._fields[-1].instruction.append(element.text or "")

    def _add_drawing(self, element: Element, paragraph: Paragraph) -> None:
        """Add a picture or a shape, and the paragraphs of its text boxes. It may be stored in several versions."""
        versions = element.findall("*") if name_of(element) == "AlternateContent" else [element]
        drawings = element.findall("*/*")[:1] if name_of(element) == "AlternateContent" else [element]
        if not any(map(_is_floating, drawings)):
            self._add(Fragment(OBJECT, None), paragraph)
        shown, *others = [list(self._in_boxes(version)) for version in versions] or [[]]
        for other in others:
            for original, copy in zip(shown, other, strict=False):
                if original.text == copy.text:
                    original.copies += [copy, *copy.copies]
        self.paragraphs += shown

    def _in_boxes(self, parent: Element) -> Iterator[Paragraph]:
        for element in parent:
            if name_of(element) == "txbxContent":
                yield from _Story(self._part, self._piece_styles, element).paragraphs
            else:
                yield from self._in_boxes(element)


class Contents:
    """The parsed parts of a Word file, and its paragraphs that are not empty."""

    def __init__(self, archive: Archive) -> None:
        body = dict(archive.related("")).get("officeDocument")
        if body is None or name_of(root := archive.parsed(body)) != "document":
            raise archive.refusal("not a Word file (.docx): the archive holds no Word document")
        related = list(dict.fromkeys(archive.related(body)))
        self.notes = sorted({_UNCHECKED[kind] for kind, _ in related if kind in _UNCHECKED})
        self.stories = {body: root}
        for story in _STORIES:
            self.stories |= {part: archive.parsed(part) for kind, part in related if kind == story}
        # These hold no prose to check, but may hold tracked changes, whose ids are taken.
        self.others = {kind: archive.parsed(part) for kind, part in related if kind in _OTHERS}
        piece_styles = _styles_of_pieces(self.others["styles"]) if "styles" in self.others else set()
        self.paragraphs: list[Paragraph] = []
        for part, root in self.stories.items():
            flow = _Story(part, piece_styles, root)
            self.paragraphs += [paragraph for paragraph in flow.paragraphs if paragraph.text.strip()]
            if flow.computed_fields:
                self.notes.append(f"a field in {part} never ends, so the text after it was not checked")
