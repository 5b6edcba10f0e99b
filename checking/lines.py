"""Check a file that is read and answered line by line, though its sentences and its blocks of code may span lines."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from gecforge.checking.markup import OpenBlocks
from gecforge.pipelines.languages.zh.analysis.scripts import EITHER, script_of
from gecforge.pipelines.text.batch import Text


def _moved_back(item: Any, distance: int) -> Any:
    return item._replace(**{name: getattr(item, name) - distance for name in ("start", "end") if name in item._fields})


def _with_a_script_each(paragraphs: list[list[str]]) -> list[list[str]]:
    """A Chinese paragraph that could be in either script joins its neighbour, whose script its fixes then take."""
    joined: list[list[str]] = [[]]
    is_known = False
    scripts = script_of(Text.of(["".join(lines) for lines in paragraphs]))
    for lines, shows_script in zip(paragraphs, scripts != EITHER, strict=True):
        if is_known and shows_script:
            joined.append([])
        joined[-1] += lines
        is_known |= shows_script
    return joined


class Lines:
    """Some lines of a file, whose earlier ones `blocks` has seen. `texts` is what a model should get of them."""

    def __init__(self, typed: list[str], blocks: OpenBlocks, lang: str) -> None:
        self.typed = typed
        paragraphs = blocks.paragraphs(typed)
        if lang == "zh":
            paragraphs = _with_a_script_each(paragraphs)
        # Where each line starts in its text.
        self._starts = [list(accumulate((len(line) + 1 for line in lines[:-1]), initial=0)) for lines in paragraphs]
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
