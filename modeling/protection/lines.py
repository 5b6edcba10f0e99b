"""Check a file that is read and answered line by line, though its sentences and its blocks of code may span lines."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from gecforge.modeling.protection.markup import OpenBlocks, is_wrapped


def _moved_back(item: Any, distance: int) -> Any:
    return item._replace(**{name: getattr(item, name) - distance for name in ("start", "end") if name in item._fields})


class Lines:
    """Some lines of a file, whose earlier ones `blocks` has seen. `texts` is what a model should get of them."""

    def __init__(self, typed: list[str], blocks: OpenBlocks) -> None:
        self.typed = typed
        paragraphs: list[list[str]] = []
        self._starts: list[list[int]] = []  # of each line in its text
        for line in map(blocks.blanked, typed):
            if paragraphs and is_wrapped(paragraphs[-1][-1], line):
                self._starts[-1].append(self._starts[-1][-1] + len(paragraphs[-1][-1]) + 1)
                paragraphs[-1].append(line)
            else:
                self._starts.append([0])
                paragraphs.append([line])
        self.texts = ["\n".join(lines) for lines in paragraphs]

    def by_line(self, found: Sequence[Sequence[Any]]) -> list[list[Any]]:
        """The spans, edits or rounds of each text, as those of each line. None covers a line break, which is markup."""
        by_line: list[list[Any]] = []
        for starts, items in zip(self._starts, found, strict=True):
            first = len(by_line)
            by_line += [[] for _ in starts]
            for item in items:
                line = bisect_right(starts, item.start) - 1
                by_line[first + line].append(_moved_back(item, starts[line]) if line else item)
        return by_line
