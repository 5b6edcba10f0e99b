"""Formats with tags that are not well-formed XML: CGED's SGML, and wikiextractor's output."""

import html
import re
from collections.abc import Iterator

from gecforge.pipelines.readers.columns import BAD_BYTES, TARGET, TEXT, Fields, Record, broken
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.schemas.exceptions import GecforgeError

# From 2016 a sentence is a TEXT. Before, it was a SENTENCE, with its CORRECTION inside a MISTAKE.
_CGED_TAG = re.compile(r"<(/?(?:DOC|ESSAY|TEXT|SENTENCE|MISTAKE|ERROR|TYPE|CORRECTION))\b([^<>]*)>", re.IGNORECASE)
_ID = re.compile(r"""\bid\s*=\s*["']?([^"'\s]+)""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r' (id|url|title)="([^"]*)"')


def cged_records(source: OpenFile) -> Iterator[Record]:
    """Sentences and their corrections. The offsets of the errors are not needed, since the two sides are aligned."""
    before, *parts = _CGED_TAG.split(source.whole_text())  # then each tag's name, attributes and following text
    line = 1 + before.count("\n")
    records: list[Record] = []
    by_id: dict[str, Fields] = {}
    current: Fields | None = None
    for tag, attributes, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        content = html.unescape("".join(part.strip() for part in after.split("\n")))
        named = _ID.search(attributes)
        match tag.upper():
            case "TEXT" | "SENTENCE" if content:
                current = {TEXT: content, TARGET: [], "id": named[1] if named else None}
                by_id[current["id"]] = current
                records.append((line, current))
            case "MISTAKE" if named:
                current = by_id.get(named[1])
            case "CORRECTION" if current is None:
                raise GecforgeError(f"{source.name}: line {line}: a <CORRECTION> without its <TEXT> or <SENTENCE>")
            case "CORRECTION" if current is not None:
                current[TARGET].append(content)
            case "DOC" | "/DOC":
                current = None
        line += attributes.count("\n") + after.count("\n")
    if parts and not parts[-3].startswith("/") and parts[-1].strip():
        raise GecforgeError(f"{source.name}: line {line}: the file is truncated")
    return iter(records)


def _article(header: str, lines: list[str], column: str) -> Fields:
    fields = {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(header)}
    # The title stands again on the first line, and then comes an empty one.
    has_title = bool(lines) and (lines[0] == fields.get("title") or lines[1:2] == [""])
    text = "\n".join(lines[has_title:]).strip()
    return broken(BAD_BYTES, text) if "\0" in text else fields | {column: text}


def wikiextractor_records(source: OpenFile) -> Iterator[Record]:
    """Articles between the lines <doc id="..." url="..." title="..."> and </doc>."""
    header = None
    lines: list[str] = []
    first = 0  # the number of the header's line
    length = 0
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        if header is None and line.startswith("<doc "):
            header = line
            first = number
        elif header is None and line:
            raise GecforgeError(f"{source.name}: line {number}: expected <doc id=...>, as wikiextractor writes it")
        elif header and line.endswith("</doc>"):
            lines.append(line.removesuffix("</doc>"))
            yield first, _article(header, lines, source.reading.text_column or TEXT)
            header = None
            lines = []
            length = 0
        elif header:
            lines.append(line)
            length += len(line)
            if line.startswith("<doc id=") or length > LONGEST_TEXT:
                break
    if header:
        raise GecforgeError(f"{source.name}: line {first}: this <doc> is never closed")
