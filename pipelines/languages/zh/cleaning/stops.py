"""Write 。 for the ASCII full stops that end a Chinese sentence."""

import re
from functools import cache

from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.unicode import HAN, HAN_RANGE

# A lone dot after a Chinese character or a closing mark, or after anything at the end of a line. Each dot has a pattern
# of its own, since a search is many times quicker for one that starts with a fixed character.
_DOTS = {
    dot: re.compile(
        rf"[{dot}](?:(?<=[{HAN_RANGE}”’」』）》)].)(?![.．A-Za-z])|(?<![.．].)(?=[ \t\r]*+$))", re.MULTILINE
    )
    for dot in ".．"
}
_NUMERALS = "一二三四五六七八九十"  # 一.概述 is a numbered heading


@cache
def _name_characters() -> frozenset[str]:
    return frozenset("".join(data("cleaning.toml")["name_characters"].split()))


def _line_with_wide_stops(line: str, dots: re.Pattern[str]) -> str:
    has_wide_stops = "。" in line

    def widened(dot: re.Match[str]) -> str:
        before = line[dot.start() - 1]
        after = line[dot.end() : dot.end() + 1]
        if not after or after.isspace():
            return "。"
        is_in_name = {before, after} <= _name_characters()
        is_numbering = before in _NUMERALS and not HAN.match(line, max(dot.start() - 2, 0), dot.start() - 1)
        # A writer who has 。 at hand may mean something else by a dot. The filters drop what stays in doubt.
        return dot[0] if has_wide_stops or is_in_name or is_numbering else "。"

    return dots.sub(widened, line) if HAN.search(line) else line


def with_wide_stops(document: str) -> str:
    """我很累.我想睡觉. becomes 我很累。我想睡觉。 Dots in numbers, names, addresses and ellipses stay."""
    for dot, pattern in _DOTS.items():
        if dot in document and pattern.search(document):
            document = "\n".join(_line_with_wide_stops(line, pattern) for line in document.split("\n"))
    return document
