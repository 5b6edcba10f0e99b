"""Wikitext to running text. What a reader would see but we cannot render becomes a HOLE, never a silent gap.

Headings stay as they are, so that the cleaner can tell where the references begin. Time is linear in the text.
"""

import re
from typing import NamedTuple

from gecforge.pipelines.readers.wiki.dialect import Dialect
from gecforge.pipelines.readers.wiki.paragraphs import paragraphs
from gecforge.pipelines.readers.wiki.variants import Variants
from gecforge.schemas.documents import HOLE

DEEPEST = 50  # MediaWiki itself stops expanding templates at a depth of 40 to 100

# Elements whose content is not running text.
_HIDDEN = "ref|references|includeonly|templatedata|indicator"  # no part of the sentence around them
_BLOCKS = "gallery|timeline|table|pre|source|syntaxhighlight|imagemap|graph|mapframe|poem|inputbox|categorytree"
_OPAQUE = "math|chem|ce|code|tt|nowiki|score|hiero|maplink|s|strike|del"  # a part of it that we cannot use
_STYLED = "span|font|div|p"  # as opaque, where a style strikes or hides them
_ELEMENT = re.compile(
    rf"<(?:!--|(?:(?P<hidden>{_HIDDEN})|(?P<block>{_BLOCKS})|(?P<opaque>{_OPAQUE}))(?:\s[^<>]*)?/?>"
    rf"|(?P<struck>{_STYLED})\s(?=[^<>]*?(?:line-through|display: ?none))[^<>]*+>)",
    re.IGNORECASE | re.ASCII,
)
_COMMENT = ""  # stands for an element's name
_NAMES = f"{_HIDDEN}|{_BLOCKS}|{_OPAQUE}|{_STYLED}".split("|")
_ENDS = {name: re.compile(rf"</{name}\s*>", re.IGNORECASE) for name in _NAMES}
_ENDS[_COMMENT] = re.compile("-->")

_PLAIN_LINK = re.compile(r"\[\[(?:[^\[\]{}|:\n]*\|)?([^\[\]{}|:\n]+)\]\]")
_BRACKET = re.compile(r"(\{\{|\}\}|\[\[|\]\](?!\](?!\]))|-\{(?!\{)|\}-|\n[ :]*\{\||\n *\|\}(?!\}))")
_OPENERS = {"}}": "{{", "]]": "[[", "}-": "-{", "|}": "{|"}
_OTHER_WIKI = re.compile(r"[a-z]{2,3}(-[a-z-]+)?|simple")
_FLOATING = re.compile(
    r"\|\s*(thumb|frame|right|left|center|upright|nhỏ|phải|trái|giữa|缩略图|縮圖|右|左)", re.IGNORECASE
)
_NUMBER = re.compile(r"\d+(\.\d+)?")

# Templates that show their last argument, with the number of arguments that they take.
_WRAPPERS = {"nowrap": 1, "nobr": 1, "small": 1, "smaller": 1, "big": 1, "em": 1, "strong": 1, "lang": 2, "transl": 2}
_CHARACTERS = {"ndash": "–", "mdash": "—", "snd": " – ", "spaced ndash": " – ", "nbsp": " ", "'": "’", "'s": "’s"}

_URL = r"(?:https?:|ftp:)?//[^\s\[\]<>]{1,2000}+"
_STYLES = "b|i|u|em|strong|small|big|span|font|abbr|cite|var|bdi|noinclude|onlyinclude|section"
_INLINE_MARKUP = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (rf"\[{_URL} *+([^\[\]\n]*+)\]", r"\1"),
        (r"''+", ""),
        (r"__[A-Z_]{3,20}__", ""),
        (r"<sup>2</sup>", "²"),
        (r"<sup>3</sup>", "³"),
        (rf"</?(?:{_STYLES})(?:\s[^<>]*+)?/?>", ""),
        (r"</?(?:p|div|center|blockquote|hr|li|ul|ol|dl|dd|dt)(?:\s[^<>]*+)?/?>", "\n\n"),
    ]
]
# What is left of markup, and brackets that only a lost template filled.
_DEBRIS = re.compile(r"</?[a-z](?:[^<>\n]*+>)?|\[https?:|[{}|]|\[\[|\]\]|[(（][\s,;，；、]*+[)）]", re.IGNORECASE)


class _OpenBracket(NamedTuple):
    mark: str
    start: int  # where its content starts among the pieces of text


def _without_elements(text: str) -> str:
    """Take out comments, and tags whose content is not running text."""
    pieces = []
    read = 0
    unclosed = set()  # names whose closing tag was sought in vain, and so need not be sought again
    while tag := _ELEMENT.search(text, read):
        pieces.append(text[read : tag.start()])
        name = tag[tag.lastgroup].lower() if tag.lastgroup else _COMMENT
        is_empty = tag[0].endswith("/>")
        end: re.Match[str] | None = tag
        if not is_empty:
            end = None if name in unclosed else _ENDS[name].search(text, tag.end())
        if not end and name == _COMMENT:
            return "".join(pieces)  # An open comment hides the rest.
        read = (end or tag).end()
        if not end:
            unclosed.add(name)
            pieces.append(HOLE)
        elif tag.lastgroup == "block":
            pieces.append("\n\n")
        elif tag.lastgroup in ("opaque", "struck") and not is_empty:
            pieces.append(HOLE)
        elif text[tag.start() - 1] == "\n" and text.startswith("\n", read):
            read += 1  # Alone on its line, it leaves no empty line that would end the paragraph.
    return "".join(pieces) + text[read:]


def _template(inner: str, starts_line: bool, dialect: Dialect, variants: Variants) -> str:
    """What `{{inner}}` shows. One that starts a line and spans several is a box, and no part of a sentence."""
    name, *arguments = inner.split("|")
    name = name.strip().replace("_", " ").lower()
    if name in dialect.rule_templates:
        variants.note(arguments)
        return ""
    if dialect.silent.fullmatch(name) or (starts_line and "\n" in inner):
        return ""
    if name.startswith("formatnum:") and _NUMBER.fullmatch(number := name.partition(":")[2].strip()):
        return number.replace(".", dialect.decimal_mark)
    if _WRAPPERS.get(name) == len(arguments) and "=" not in arguments[-1]:
        return arguments[-1].strip() or HOLE
    return _CHARACTERS.get(name, HOLE)


def _link(inner: str, starts_line: bool, dialect: Dialect) -> str:
    """What `[[inner]]` shows. An icon within a line stands for a word, so it is a HOLE."""
    target, bar, label = inner.partition("|")
    prefix, colon, _ = target.partition(":")
    if colon and prefix.strip().lower() in dialect.media:
        is_inline = "px" in label and not starts_line and not _FLOATING.search(inner)
        return HOLE if is_inline else ""
    if colon and not bar:
        if _OTHER_WIKI.fullmatch(prefix):
            return ""
        return target if " " in target and prefix else HOLE  # a title with a colon, or a link to another namespace
    return label or (HOLE if bar else target)


def _rendered(closer: str, inner: str, starts_line: bool, dialect: Dialect, variants: Variants) -> str:
    if closer == "}}":
        return _template(inner, starts_line, dialect, variants)
    if closer == "]]":
        return _link(inner, starts_line, dialect)
    return variants.markup(inner) if closer == "}-" else "\n\n"  # a table


def _without_brackets(text: str, dialect: Dialect, variants: Variants) -> str:
    """Render templates, links, conversion markup and tables, the innermost first."""
    parts = iter(_BRACKET.split(text))
    pieces = [next(parts)]
    stack: list[_OpenBracket] = []
    for bracket, following in zip(parts, parts, strict=True):
        mark = bracket[-2:]
        if mark not in _OPENERS:
            if len(stack) >= DEEPEST:
                return "".join(pieces[: stack[0].start]) + HOLE
            stack.append(_OpenBracket(mark, len(pieces)))
        elif depths := [depth for depth, opened in enumerate(stack) if opened.mark == _OPENERS[mark]]:
            start = stack[depths[-1]].start
            inner = "".join(pieces[start:])
            starts_line = pieces[start - 1].endswith("\n") or not pieces[start - 1]
            del stack[depths[-1] :]
            rendered = _rendered(mark, inner, starts_line, dialect, variants)
            # An empty line would end the paragraph, even in the middle of a sentence.
            is_whole_line = starts_line and following.startswith("\n") and not stack
            pieces[start:] = [rendered or (HOLE if is_whole_line else "")]
        else:
            pieces.append(bracket)
        pieces.append(following)
    for opened in reversed(stack):
        pieces[opened.start] = ("\n|" if opened.mark == "{|" else HOLE) + pieces[opened.start]
    return "".join(pieces)


def plain_text(wikitext: str, dialect: Dialect) -> str:
    """The text of a page, with an empty line between paragraphs."""
    variants = Variants(dialect.variants)
    text = _PLAIN_LINK.sub(lambda link: link[1], _without_elements(f"\n{wikitext}\n"))
    text = _without_brackets(text, dialect, variants)
    for pattern, replacement in _INLINE_MARKUP:
        text = pattern.sub(replacement, text)
    text = _DEBRIS.sub(HOLE, paragraphs(text))
    return variants.applied(text) if dialect.converts else text
