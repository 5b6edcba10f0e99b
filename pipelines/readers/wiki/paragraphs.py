"""Wikitext's lines as paragraphs. A single line break is a space to MediaWiki, and ends no sentence."""

import re

from gecforge.schemas.documents import HOLE

_STOPS = ".!?…。！？"
_CLOSING_MARKS = "\"'”’»)）」』"
_LIST_MARKS = "*#:;"
_NOT_PROSE = (*_LIST_MARKS, "=", " ", "\t")  # what starts a list's item, a heading, or preformatted text
_TABLE_ROW = re.compile(r"[ \t]*+[|!]|----")  # a row of a table that a template opened, or a rule
_LINE_BREAK = re.compile(r"</?br(?:\s[^<>]*+)?/?>", re.IGNORECASE)
_BLANKS = f" \t{HOLE}"


def _is_closed(text: str) -> bool:
    return text.rstrip().rstrip(_CLOSING_MARKS).endswith((*_STOPS, ":", "："))


def _without_line_breaks(line: str) -> str:
    """After a stop, <br> ends a paragraph. Elsewhere it may part two verses or split one sentence: it is a HOLE."""
    *parts, last = _LINE_BREAK.split(line)
    return "".join(part + ("\n" if _is_closed(part) or not part.strip() else HOLE) for part in parts) + last


def paragraphs(text: str) -> str:
    """Text whose templates and links are rendered, with each paragraph, heading or item of a list on one line."""
    pieces: list[str] = []
    last_prose = ""  # the line before, if the next may go on from it
    for line in text.split("\n"):
        if _TABLE_ROW.match(line):
            line = ""
        is_prose = not line.startswith(_NOT_PROSE)
        line = line.lstrip(_LIST_MARKS).strip()
        if "<" in line:
            line = _without_line_breaks(line)
        # A template after the last full stop, or on a line of its own between sentences, was no part of a sentence.
        before_holes = line.rstrip(_BLANKS)
        if before_holes.endswith(tuple(_STOPS)) or not (before_holes or (last_prose and not _is_closed(last_prose))):
            line = before_holes
        if line:
            pieces += [" " if is_prose and last_prose else "\n\n", line]
        last_prose = line if is_prose else ""
    return "".join(pieces).strip()
