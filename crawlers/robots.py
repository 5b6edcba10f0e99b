"""What a site's robots.txt lets us fetch."""

from collections.abc import Iterator

from protego import Protego

# A rule for either name binds us. The contact is left out, since it might spell another robot's name.
_AGENT = "gecforge Scrapy"


def _rules(text: str) -> Iterator[tuple[str, str]]:
    """Each Disallow line, with each User-agent line above it."""
    agents: list[str] = []
    in_rules = False
    for line in map(str.strip, text.splitlines()):
        field = line.partition(":")[0].strip().lower()
        if field == "user-agent":
            agents, in_rules = [line] if in_rules else [*agents, line], False
        elif field in ("allow", "disallow", "crawl-delay"):
            in_rules = True
            yield from ((agent, line) for agent in agents if field == "disallow")


class Robots:
    def __init__(self, text: str = "") -> None:
        self._text, self._parsed = text, Protego.parse(text)
        self.delay = self._parsed.crawl_delay(_AGENT) or 0.0

    def allows(self, url: str) -> bool:
        return self._parsed.can_fetch(url, _AGENT)

    def rule_against(self, url: str) -> str:
        """The lines that refuse a URL. Those that name us count before those for everyone."""
        rules = sorted(_rules(self._text), key=lambda rule: "*" in rule[0])
        refusing = (rule for rule in rules if not Protego.parse("\n".join(rule)).can_fetch(url, _AGENT))
        return " / ".join(f'"{line}"' for line in next(refusing, ()))
