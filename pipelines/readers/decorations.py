"""Find a test set's sentences inside whatever wraps them: tags, Markdown, cue times, ids, labels or code."""

import re
from collections.abc import Iterator, Sequence

from gecforge.pipelines.readers.content import decoded
from gecforge.pipelines.readers.formats.subtitles import CUE_SECONDS, CUE_TIMES, EVENT_FIELDS
from gecforge.pipelines.text.unicode import HAN, HAN_RANGE

_BLOCK_TAG = re.compile(r"</?(?:p|div|li|t[dhr]|h[1-6]|seg|sentence|title|item|source|target)\b[^<>]*>", re.IGNORECASE)
_MARKUP = re.compile(
    "|".join(
        [
            r"<!\[CDATA\[",
            r"<[/?!]?[A-Za-z][^<>]*>|<[\d:.]+>",  # HTML, XML and SGML; the times inside a WebVTT cue
            r"(?<=\])\([^()\s]*(?:\([^()\s]*\)[^()\s]*)?(?: \"[^\"\n]*\")?\)",  # the address of a Markdown link
            r"\[/[A-Za-z]+\]|\[[A-Za-z]+(?:=[^\[\]]*)?\](?!\(http)",  # BBCode
            r"\[\^?[\d:.]+\]",  # a footnote's number, or the time of a line of lyrics
            r"(?<=\[\[)[^\[\]|]*\|",  # the page that a wiki link leads to
            r"\{\\[^{}]*\}|\{\d+\}",  # ASS styles and MicroDVD frames
            r"\\[A-Za-z]+(?=\{)|\\item\b|\\[Nnrth]",  # LaTeX, and escaped line breaks
            r"\x1b\[[\d;]*m",  # a terminal's colours
            CUE_TIMES.pattern,
            CUE_SECONDS.pattern,
            EVENT_FIELDS.pattern,
            r"^[\[(]?\d+:\d\d[\d:., >–-]*",  # the time before a line of a transcript
        ]
    ),
    re.MULTILINE,
)
# What stands inside a sentence without being part of it: notes, readings and struck words.
_ASIDE = re.compile(
    r"<(sup|rt|rp|ref|note|del|strike)\b[^<>]*>[^<>]*</\1>|~~[^~]*~~|\[[^\[\]]*\]|【[^【】]*】|\([^()]*\)|（[^（）]*）",
    re.IGNORECASE,
)
# An edit that is written into its sentence, with the old words and then the new.
_INLINE_EDITS = [
    re.compile(r"\{(?:~~)?([^{}]*?)(?:[-=~]+>|[→⇒|])([^{}]*?)(?:~~|:::[^{}]*)?\}"),  # {old=>new}, and CriticMarkup
    re.compile(r"[\[(【（]([^\[\]()【】（）]*?)(?:[-=]+>|[→⇒|/])([^\[\]()【】（）]*)[\])】）]"),  # [old→new]
    re.compile(r"(?:\[-|\{--)(.*?)(?:-\]|--\})()"),  # a deletion of wdiff or CriticMarkup
    re.compile(r"()\{\+(.*?)\+\}"),  # an insertion
]
# Where a decoration may meet a sentence: at any sign but a clause's comma, after a number, or between scripts.
_EDGE = re.compile(
    rf"[^\w\s,，、]+|_+|,(?=\S)|\s\s+|(?<=[\d一二三四五六七八九十])[\s,，、]+|(?<=[A-Za-z\d])(?=[{HAN_RANGE}])"
)
_EDGE_OR_SPACE = re.compile(rf"({_EDGE.pattern})\s*|\s")
_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”|「[^「」]*」')
_SEPARATOR = re.compile(r"[-=]+>|[→⇒:：]|//|\s\s+")  # between a task and its sentence, or two sentences
_LINE_NUMBER = re.compile(r"\W*\d+\W*")
_LONGEST_LABEL = 30  # characters
_LONGEST_CODE = 200  # characters of ASCII before a sentence


def without_markup(text: str) -> str:
    """The text as a reader would see it, apart from signs such as Markdown's stars, which no key heeds."""
    return _MARKUP.sub("", _BLOCK_TAG.sub("\n", decoded(text))).strip()


def without_asides(text: str) -> str:
    """`without_markup`, and also without notes and whatever stands in brackets."""
    return without_markup(_ASIDE.sub("", text))


def sides_of_edits(text: str) -> tuple[str, str]:
    """The text before and after the edits that are written into it."""
    old = new = text
    for edit in _INLINE_EDITS:
        old = edit.sub(r"\1", old)
        new = edit.sub(r"\2", new)
    return old, new


def without_line_numbers(lines: Sequence[str]) -> list[str]:
    """The lines without the numbers before them, if most have one."""
    numbers = list(map(_LINE_NUMBER.match, lines))
    if 2 * sum(map(bool, numbers)) <= len(lines):
        return list(lines)
    return [line[number.end() :] if number else line for line, number in zip(lines, numbers, strict=True)]


def cut_at_edges(text: str) -> str:
    """The text with a line break wherever a decoration may start or end."""
    return _EDGE.sub("\n", text)


def inner_texts(text: str) -> Iterator[str]:
    """What may be the sentence itself: a quotation, a side of a separator, or what follows an id, a label or code."""
    yield from _QUOTED.findall(text)
    if separator := _SEPARATOR.search(text):
        yield from (text[separator.end() :], *_SEPARATOR.split(text))
    for edge in _EDGE_OR_SPACE.finditer(text, 0, _LONGEST_CODE):
        is_code = text[: edge.start()].isascii()
        if not is_code and edge.start() > _LONGEST_LABEL:
            return
        following = text[edge.end() : edge.end() + 1]
        if edge[1] is not None or HAN.match(following) or (is_code and following.isupper()):
            yield text[edge.end() :]
