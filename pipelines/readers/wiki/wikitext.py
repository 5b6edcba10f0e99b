"""Wikitext to running text. What a reader would see but we cannot render becomes a HOLE, never a silent gap.

Headings stay as they are, so that the cleaner can tell where the references begin. Time is linear in the text.
"""

import re

from gecforge.pipelines.readers.wiki.dialect import Dialect
from gecforge.schemas.documents import HOLE

DEEPEST = 50  # MediaWiki itself stops expanding templates at a depth of 40 to 100

_HIDDEN = "ref|references|includeonly|templatedata|indicator"
_BLOCKS = "gallery|timeline|table|pre|source|syntaxhighlight|imagemap|graph|mapframe|poem|inputbox|categorytree"
_OPAQUE = "math|chem|ce|code|tt|nowiki|score|hiero|maplink"
_ELEMENT = re.compile(rf"<(?:!--|(?:({_HIDDEN})|({_BLOCKS})|({_OPAQUE}))(?:\s[^<>]*)?/?>)", re.IGNORECASE)
_ENDS = {name: re.compile(rf"</{name}\s*>", re.IGNORECASE) for name in f"{_HIDDEN}|{_BLOCKS}|{_OPAQUE}".split("|")}
_ENDS[""] = re.compile("-->")

_PLAIN_LINK = re.compile(r"\[\[(?:[^\[\]{}|:\n]*\|)?([^\[\]{}|:\n]+)\]\]")
_BRACKET = re.compile(r"(\{\{|\}\}|\[\[|\]\](?!\](?!\]))|-\{(?!\{)|\}-|\n[ :]*\{\||\n *\|\}(?!\}))")
_OPENERS = {"}}": "{{", "]]": "[[", "}-": "-{", "|}": "{|"}
_OTHER_WIKI = re.compile(r"[a-z]{2,3}(-[a-z-]+)?|simple")
_FLOATING = re.compile(
    r"\|\s*(thumb|frame|right|left|center|upright|nhỏ|phải|trái|giữa|缩略图|縮圖|右|左)", re.IGNORECASE
)
_NUMBER = re.compile(r"\d+(\.\d+)?")

_WRAPPERS = {"nowrap": 1, "nobr": 1, "small": 1, "smaller": 1, "big": 1, "em": 1, "strong": 1, "lang": 2, "transl": 2}
_CHARACTERS = {"ndash": "–", "mdash": "—", "snd": " – ", "spaced ndash": " – ", "nbsp": " ", "'": "’", "'s": "’s"}

_URL = r"(?:https?:|ftp:)?//[^\s\[\]<>]{1,2000}+"
_STYLES = "b|i|u|s|em|strong|small|big|span|font|abbr|cite|var|bdi|noinclude|onlyinclude|section"
_FINISHES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (rf"\[{_URL} *+([^\[\]\n]*+)\]", r"\1"),
        (r"''+", ""),
        (r"__[A-Z_]{3,20}__", ""),
        (r"<sup>2</sup>", "²"),
        (r"<sup>3</sup>", "³"),
        (rf"</?(?:{_STYLES})(?:\s[^<>]*+)?/?>", ""),
        (r"</?(?:br|p|div|center|blockquote|hr|li|ul|ol|dl|dd|dt)(?:\s[^<>]*+)?/?>", "\n"),
        (r"\n[*#:;]++ *+", "\n"),
        (r"\n(?:[ \t]*+[|!]|----)[^\n]*+", ""),  # rows of a table that a template opened
        # What is left of markup, and brackets that only a lost template filled.
        (r"</?[a-z](?:[^<>\n]*+>)?|\[https?:|[{}|]|\[\[|\]\]|[(（][\s,;，；、]*+[)）]", HOLE),
        # A template on a line of its own, or after the last full stop, was no part of a sentence.
        (rf"([\n.。!?！？])[ \t]*+{HOLE}[ \t{HOLE}]*+(?=\n)", r"\1"),
    ]
]


def _without_elements(text: str) -> str:
    """Comments, and tags whose content is not running text."""
    pieces, read, unclosed = [], 0, set()
    while tag := _ELEMENT.search(text, read):
        hidden, block, opaque = tag.groups()
        name = (hidden or block or opaque or "").lower()
        is_empty = tag[0].endswith("/>")
        end = tag if is_empty else None if name in unclosed else _ENDS[name].search(text, tag.end())
        shown = HOLE if not end or (opaque and not is_empty) else f"\n{HOLE}\n" if block else ""
        pieces += [text[read : tag.start()], shown]
        if not end and not name:
            return "".join(pieces)  # An open comment hides the rest.
        if not end:
            unclosed.add(name)
        read = (end or tag).end()
    return "".join(pieces) + text[read:]


def _template(inner: str, starts_line: bool, dialect: Dialect) -> str:
    name, *arguments = inner.split("|")
    name = name.strip().replace("_", " ").lower()
    if dialect.silent.fullmatch(name) or (starts_line and "\n" in inner):
        return ""
    if name.startswith("formatnum:") and _NUMBER.fullmatch(number := name.partition(":")[2].strip()):
        return number.replace(".", dialect.decimal_mark)
    if _WRAPPERS.get(name) == len(arguments) and "=" not in arguments[-1]:
        return arguments[-1].strip() or HOLE
    return _CHARACTERS.get(name, HOLE)


def _link(inner: str, starts_line: bool, dialect: Dialect) -> str:
    target, bar, label = inner.partition("|")
    prefix, colon, _ = target.partition(":")
    if colon and prefix.strip().lower() in dialect.media:
        is_inline = "px" in label and not starts_line and not _FLOATING.search(inner)
        return HOLE if is_inline else ""
    if colon and not bar:
        return "" if _OTHER_WIKI.fullmatch(prefix) else target if " " in target and prefix else HOLE
    return label or (HOLE if bar else target)


def _variant(inner: str, dialect: Dialect) -> str:
    """Chinese -{zh-cn:软件;zh-tw:軟體}-, or text that is kept from conversion."""
    flags, _, rule = inner.rpartition("|")
    if set(flags) & set("HT-"):
        return ""  # It sets a rule for the page, and shows nothing.
    choices = {name.strip(): text.strip() for name, _, text in (choice.partition(":") for choice in rule.split(";"))}
    if not any(name.startswith("zh") and text for name, text in choices.items()):
        return rule
    return next((choices[name] for name in dialect.variants if name in choices), next(iter(choices.values())))


def _without_brackets(text: str, dialect: Dialect) -> str:
    parts = iter(_BRACKET.split(text))
    pieces = [next(parts)]
    stack: list[tuple[str, int]] = []  # each open bracket, and where its content starts in `pieces`
    for bracket, following in zip(parts, parts, strict=True):
        mark = bracket[-2:]
        if mark not in _OPENERS:
            if len(stack) >= DEEPEST:
                return "".join(pieces[: stack[0][1]]) + HOLE
            stack.append((mark, len(pieces)))
        elif depths := [depth for depth, (opener, _) in enumerate(stack) if opener == _OPENERS[mark]]:
            start = stack[depths[-1]][1]
            inner, before = "".join(pieces[start:]), pieces[start - 1]
            starts_line = before.endswith("\n") or not before
            del stack[depths[-1] :], pieces[start:]
            if mark == "}}":
                pieces.append(_template(inner, starts_line, dialect))
            elif mark == "]]":
                pieces.append(_link(inner, starts_line, dialect))
            else:
                pieces.append(_variant(inner, dialect) if mark == "}-" else "\n")
        else:
            pieces.append(bracket)
        pieces.append(following)
    for opener, start in reversed(stack):
        pieces[start] = ("\n|" if opener == "{|" else HOLE) + pieces[start]
    return "".join(pieces)


def plain_text(wikitext: str, dialect: Dialect) -> str:
    text = _PLAIN_LINK.sub(lambda link: link[1], _without_elements(f"\n{wikitext}\n"))
    text = _without_brackets(text, dialect)
    for pattern, replacement in _FINISHES:
        text = pattern.sub(replacement, text)
    return text.strip()
