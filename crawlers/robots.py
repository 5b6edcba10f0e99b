"""What a site's robots.txt lets us fetch, by RFC 9309.

Protego matches the paths. The groups are chosen here, since Protego ends one at any record that it does not know, and
takes the start of a name for the name.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from protego import Protego

# The names in our user agent. The contact is left out, since it might spell another robot's name.
_NAMES = ("gecforge", "scrapy")
_EVERYONE = "*"
# These allow for the misspellings that Protego accepts, such as "User agent" and "Dissallow".
_AGENT = re.compile(r"user[- ]?agent\b\s*:?(.*)", re.IGNORECASE)
_PATH_RULE = re.compile(r"(allow|di[as]+l+[ao]w)\b", re.IGNORECASE)


class _Line(NamedTuple):
    agent: str  # a User-agent line
    text: str  # a line of its group


def _names_in(agents: str) -> list[str]:
    """The names in a User-agent line's value, without a version such as the one in "Scrapy/2.20"."""
    return [_EVERYONE] if agents.split()[:1] == [_EVERYONE] else re.findall("[a-z_-]+", agents.lower())


def _lines_for(name: str, text: str) -> Iterator[_Line]:
    """The lines of every group for this name. A group that has none gives an empty one."""
    agent = None  # the line that names it in the present group
    has_rules = False
    for typed in re.split("[\r\n]", text):
        line = typed.partition("#")[0].strip()
        if agents := _AGENT.match(line):
            if has_rules:
                agent = None
                has_rules = False
            if name in _names_in(agents[1]):
                agent = line
                yield _Line(agent, "")
        else:
            has_rules = has_rules or bool(_PATH_RULE.match(line))
            if agent:
                yield _Line(agent, line)


def _as_one_group(lines: Iterable[_Line]) -> Protego:
    return Protego.parse("\n".join([f"User-agent: {_EVERYONE}", *(line.text for line in lines)]))


class Robots:
    """A group for either of our names binds us, and two bind us both. The group for * holds where there is neither."""

    def __init__(self, text: str = "") -> None:
        named = [lines for name in _NAMES if (lines := list(_lines_for(name, text)))]
        self._lines = named or [list(_lines_for(_EVERYONE, text))]
        self._groups = [_as_one_group(lines) for lines in self._lines]
        self.delay = max(group.crawl_delay(_EVERYONE) or 0.0 for group in self._groups)

    def allows(self, url: str) -> bool:
        return all(group.can_fetch(url, _EVERYONE) for group in self._groups)

    def rule_against(self, url: str) -> str:
        """The lines that refuse a URL, quoted."""
        for group, lines in zip(self._groups, self._lines, strict=True):
            if not group.can_fetch(url, _EVERYONE):
                for line in lines:
                    if not _as_one_group([line]).can_fetch(url, _EVERYONE):
                        return f'"{line.agent}" / "{line.text}"'
        return ""
