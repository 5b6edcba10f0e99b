"""Formats with tags that are not well-formed XML: CGED's SGML, and wikiextractor's output."""

import html
import re
from collections.abc import Iterator

from gecforge.pipelines.readers.columns import BAD_BYTES, TARGET, TEXT, Fields, Record, broken
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.pipelines.text.unicode import HAN_RANGE
from gecforge.schemas.exceptions import GecforgeError

# From 2016 a sentence is a TEXT. Before, it was a SENTENCE, with its CORRECTION inside a MISTAKE.
# In SIGHAN's spelling tasks it is a PASSAGE, and each MISTAKE corrects only its WRONG word.
# Wang et al. (2018) have the same, with the LOCATION as a tag.
_CGED_TAG = re.compile(
    r"<(/?(?:DOC|ESSAY|TEXT|SENTENCE|PASSAGE|MISTAKE|LOCATION|WRONG|ERROR|TYPE|CORRECTION))\b([^<>]*)>", re.IGNORECASE
)
_ID = re.compile(r"""\bid\s*=\s*["']?([^"'\s]+)""", re.IGNORECASE)
_LOCATION = re.compile(r"""\blocation\s*=\s*["']?(\d{1,9})""", re.IGNORECASE)
# wikiextractor writes a section's heading on a line of its own, with an ASCII stop. So do few sentences that short.
_HEADING = re.compile(
    rf"^(?:Section::::)?([{HAN_RANGE}]{{1,12}}(?=\.\n.*。)|[^\W{HAN_RANGE}]+(?: \w+){{0,3}})\.(?=\n)", re.MULTILINE
)
_ATTRIBUTE = re.compile(r' (id|url|title)="([^"]*)"')


def _content(text: str) -> str:
    return html.unescape("".join(map(str.strip, text.split("\n"))))


def _correct_word(passage: Fields, location: int, wrong: str, right: str) -> None:
    """Apply one of SIGHAN's mistakes to a passage's target. `location` counts from 1, and lies within `wrong`.

    A mistake that does not fit its passage leaves it without a correction.
    """
    text = passage[TEXT]
    starts = [start for start in range(max(location - len(wrong), 0), location) if text.startswith(wrong, start)]
    if not starts or passage[TARGET] is None or len(right) not in (1, len(wrong)):
        passage[TARGET] = None
        return
    start = starts[0] if len(right) == len(wrong) else location - 1
    [target] = passage[TARGET] or [text]
    # Another mistake in the same word may have been corrected already.
    changed = [target[at] if char == text[at] else char for at, char in enumerate(right, start)]
    passage[TARGET] = [target[:start] + "".join(changed) + target[start + len(right) :]]


def cged_records(source: OpenFile) -> Iterator[Record]:
    """Sentences and their corrections. The offsets of the errors are not needed, since the two sides are aligned."""
    before, *parts = _CGED_TAG.split(source.whole_text())  # then each tag's name, attributes and following text
    line = 1 + before.count("\n")
    records: list[Record] = []
    by_id: dict[str, Fields] = {}
    current: Fields | None = None
    location = None  # of SIGHAN's latest mistake
    wrong = ""
    for tag, attributes, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        match name := tag.upper():
            case "TEXT" | "SENTENCE" | "PASSAGE" if content := _content(after):
                named = _ID.search(attributes)
                targets = [content] if name == "PASSAGE" else []
                current = {TEXT: content, TARGET: targets, "id": named[1] if named else None}
                by_id[current["id"]] = current
                location = None
                records.append((line, current))
            case "MISTAKE" if named := _ID.search(attributes):
                current = by_id.get(named[1])
                location = _LOCATION.search(attributes)
            case "LOCATION":
                location = _LOCATION.match(f"location={_content(after)}")
            case "WRONG":
                wrong = _content(after)
            case "CORRECTION" if current is None:
                raise GecforgeError(f"{source.name}: line {line}: a <CORRECTION> without its <TEXT> or <SENTENCE>")
            case "CORRECTION" if current is not None and location:
                _correct_word(current, int(location[1]), wrong, _content(after))
            case "CORRECTION" if current is not None and current[TARGET] is not None:
                current[TARGET].append(_content(after))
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
    body = "\n".join(lines[has_title:]).strip()
    text = _HEADING.sub(r"== \1 ==", body)
    return broken(BAD_BYTES, text) if "\0" in text else fields | {column: text}


def _article_lines(lines: Iterator[tuple[int, str]], place: str) -> Iterator[str]:
    """Take the lines up to the next </doc>."""
    length = 0
    for _, line in lines:
        yield line.removesuffix("</doc>")
        if line.endswith("</doc>"):
            return
        length += len(line)
        if line.startswith("<doc id=") or length > LONGEST_TEXT:
            break
    raise GecforgeError(f"{place}: this <doc> is never closed")


def wikiextractor_records(source: OpenFile) -> Iterator[Record]:
    """Articles between the lines <doc id="..." url="..." title="..."> and </doc>."""
    lines = enumerate(map(str.strip, source.lines()), 1)
    for number, line in lines:
        place = f"{source.name}: line {number}"
        if line.startswith("<doc "):
            yield number, _article(line, list(_article_lines(lines, place)), source.reading.text_column or TEXT)
        elif line:
            raise GecforgeError(f"{place}: expected <doc id=...>, as wikiextractor writes it")
