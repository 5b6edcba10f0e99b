"""What the crawler must know of a newspaper. Each file in sites/ but Wikipedia's fills in one."""

import datetime as dt
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from parsel import Selector

from gecforge.crawlers.pages import Layout

VIETNAM = dt.timezone(dt.timedelta(hours=7))
PUBLISHERS_RIGHTS = "all rights reserved"


class Wanted(NamedTuple):
    """Which articles the user asked for. Both days are included."""

    categories: list[str]
    since: dt.date | None
    until: dt.date | None

    def misses(self, first: dt.date | None, last: dt.date | None) -> bool:
        """Whether the days from `first` to `last` are surely outside the range."""
        is_too_early = self.since is not None and last is not None and last < self.since
        is_too_late = self.until is not None and first is not None and first > self.until
        return is_too_early or is_too_late


class Listing(NamedTuple):
    """A page that names articles. A category has further pages, newest first."""

    kind: Literal["category", "feed", "sitemap"]
    path: str
    is_required: bool = True  # Otherwise it may well be empty or missing, as one day of an archive may.


@dataclass(frozen=True, kw_only=True)
class Newspaper:
    """A route is a way to find articles, such as the feeds. It gives the listings to read, newest first."""

    home: str
    delay: float  # seconds between requests
    layout: Layout
    links: str  # the articles on a category page
    routes: dict[str, Callable[[Wanted], Iterable[Listing]]]
    default_route: Callable[[Wanted], str]
    next_page: Callable[[Selector, Selector, int], str | None]  # from the first page, this page and the next number
    sitemap_days: Callable[[str], tuple[dt.date, dt.date] | None] = lambda url: None  # None: not a list of articles
