"""What a checker asks of the markup in a typed text, beyond where it is."""

import html
import re
from collections import deque

from gecforge.pipelines.text.markup import ENTITY_PATTERN, LATIN, Scan

_LATIN_LETTER = re.compile(rf"(?!\d)[{LATIN}]")
# A bullet, a number or a cell's border, and then any tags and marks that wrap the item's text.
_ITEM_OPENING = re.compile(
    r"(?:(?:^|>)[ \t\ufeff]*+(?:[-+*•●▪–](?: \[[ xX]\])?|\(?(?:\d{1,3}|[a-zđ])[.)])(?:\s|&nbsp;)"
    r"|\||\\item\b|<(?i:li|t[dh]|d[dt]|option)\b[^<>]*+>)(?:[\s*_\[]|<[A-Za-z][^<>]*+>)*+\Z",
    re.MULTILINE,
)
ENTITY = re.compile(ENTITY_PATTERN)


def character_of(entity: str) -> str:
    """What an HTML entity stands for, even if it was escaped again."""
    return html.unescape(re.sub("^&(?:amp;)+(?=.)", "&", entity))


def is_latin_letter(character: str) -> bool:
    """Web editors write à as &agrave;, and such an entity is as much a part of its word as any letter."""
    return _LATIN_LETTER.fullmatch(character) is not None


def ends_in_item_opening(text: str) -> bool:
    """Whether what follows the text is an item of a list, or a cell of a table."""
    return _ITEM_OPENING.search(text) is not None


class OpenBlocks:
    """For a file that is read some lines at a time: follows the blocks of code that run from those into the next."""

    def __init__(self) -> None:
        self._closer: re.Pattern[str] | None = None

    def paragraphs(self, lines: list[str]) -> list[list[str]]:
        """The next lines, with those together that a tag, a block or a wrapped sentence joins.

        Spaces take the place of what belongs to a block that earlier lines left open.
        """
        text = "\n".join(lines)
        if self._closer:
            closed = self._closer.search(text)
            end = closed.end() if closed else len(text)
            text = re.sub(".", " ", text[:end]) + text[end:]
            if not closed:
                return [[line] for line in text.split("\n")]
        scan = Scan(text)
        joining = (markup for markup in scan if text.find("\n", markup.start, markup.end) >= 0)
        markup = next(joining, None)
        paragraphs: list[list[str]] = []
        line_break = -1  # the one before the line
        for line in text.split("\n"):
            while markup and markup.end <= line_break:
                markup = next(joining, None)
            if markup and markup.start <= line_break:
                paragraphs[-1].append(line)
            else:
                paragraphs.append([line])
            line_break += 1 + len(line)
        deque(joining, 0)  # The last line may open a block.
        self._closer = scan.closer
        return paragraphs
