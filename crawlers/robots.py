"""What a site's robots.txt lets us fetch."""

from collections.abc import Iterator
from typing import NamedTuple

from protego import Protego

# The names in our user agent. The contact is left out, since it might spell another robot's name.
_NAMES = ("gecforge", "Scrapy")


class _Rule(NamedTuple):
    agent: str  # a User-agent line
    line: str  # a line of its group

    @property
    def is_for_everyone(self) -> bool:
        return self.agent.partition(":")[2].strip() == "*"

    def refuses(self, url: str, name: str) -> bool:
        return not Protego.parse(f"{self.agent}\n{self.line}").can_fetch(url, name)

    def names(self, name: str) -> bool:
        """Whether its group is for this robot by name, as Protego matches names."""
        return not self.is_for_everyone and _Rule(self.agent, "Disallow: /").refuses("/", name)


def _rules(text: str) -> Iterator[_Rule]:
    """Each line of each group, with each User-agent line above it."""
    agents: list[str] = []
    is_past_agents = False
    for typed in text.splitlines():
        line = typed.partition("#")[0].strip()
        field = line.partition(":")[0].strip().lower()
        if field == "user-agent":
            agents = [line] if is_past_agents else [*agents, line]
            is_past_agents = False
        elif field in ("allow", "disallow", "crawl-delay"):
            is_past_agents = True
            yield from (_Rule(agent, line) for agent in agents)


class Robots:
    """A group for either of our names binds us, and two bind us both. The group for * holds where there is neither."""

    def __init__(self, text: str = "") -> None:
        self._text = text
        self._parsed = Protego.parse(text)
        groups = {rule.agent: rule for rule in _rules(text)}.values()
        self._names = [name for name in _NAMES if any(group.names(name) for group in groups)] or [" ".join(_NAMES)]
        self.delay = max(self._parsed.crawl_delay(name) or 0.0 for name in self._names)

    def allows(self, url: str) -> bool:
        return all(self._parsed.can_fetch(url, name) for name in self._names)

    def rule_against(self, url: str) -> str:
        """The lines that refuse a URL, quoted. Those that name us count before those for everyone."""
        refusing = [name for name in self._names if not self._parsed.can_fetch(url, name)]
        for rule in sorted(_rules(self._text), key=lambda rule: rule.is_for_everyone):
            if any(rule.refuses(url, name) for name in refusing):
                return f'"{rule.agent}" / "{rule.line}"'
        return ""
