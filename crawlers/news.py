"""The spider for any newspaper: walk its listings, and fetch the articles that the folder lacks."""

import datetime as dt
from collections.abc import Iterable, Iterator
from email.utils import parsedate_to_datetime
from itertools import count
from typing import NamedTuple
from urllib.parse import urlsplit

from parsel import Selector
from scrapy.http import Response, TextResponse

from gecforge.crawlers.newspaper import VIETNAM, Listing, Newspaper, Wanted
from gecforge.crawlers.pages import Skip, extract
from gecforge.crawlers.politeness import OFF_SITE, TO_HOME
from gecforge.crawlers.spider import GONE, Spider, Steps
from gecforge.crawlers.store import HELD, KEPT
from gecforge.schemas.exceptions import GecforgeError

OUTSIDE_DATES = "outside-dates"


class Link(NamedTuple):
    """With the first and last day on which the article can have been published, where the listing tells."""

    url: str
    first: dt.date | None = None
    last: dt.date | None = None


def _day(text: str | None) -> dt.date | None:
    for parse in (dt.datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse((text or "").strip())
        except ValueError:
            continue
        return (moment.astimezone(VIETNAM) if moment.tzinfo else moment).date()
    return None


def _xml(response: Response) -> Selector:
    tree = Selector(body=response.body.strip() or b"<empty/>", type="xml")
    tree.remove_namespaces()
    return tree


def feed_links(response: Response) -> Iterator[Link]:
    for item in _xml(response).xpath("//item"):
        day = _day(item.xpath("pubDate/text()").get())
        yield Link(item.xpath("link/text()").get("").strip(), day, day)


def sitemap_links(response: Response) -> Iterator[Link]:
    for entry in _xml(response).xpath("//url | //sitemap"):
        yield Link(entry.xpath("loc/text()").get("").strip(), None, _day(entry.xpath("lastmod/text()").get()))


class NewsSpider(Spider):
    site: Newspaper
    wanted: Wanted
    listings: Iterable[Listing]
    limit: int | None

    def walk(self) -> Steps[None]:
        self._days: dict[str, dt.date | None] = {}  # of the articles met in this run
        for listing in self.listings:
            if self._is_full:
                break
            yield from (self._category if listing.kind == "category" else self._xml_listing)(listing)
        if not self._days:
            raise GecforgeError(f"{self.home}: no article is listed for these dates (selector {self.site.links!r})")
        self.conclude(self.site.layout)

    @property
    def _is_full(self) -> bool:
        """Articles already held count too, so a command that is run again ends where it would have ended."""
        return self.limit is not None and self.store.counts[KEPT] + self.store.counts[HELD] >= self.limit

    def _id(self, url: str) -> str | None:
        pattern = self.site.layout.id_in_url
        found = pattern and pattern.search(url)
        return found[1] if found else None

    def _listing(self, path: str, is_required: bool) -> Steps[Response | None]:
        try:
            return (yield from self.require(path, unless=() if is_required else (GONE, TO_HOME, OFF_SITE)))
        except Skip:
            return None

    def _category(self, listing: Listing) -> Steps[None]:
        path: str | None = listing.path
        first, listed = None, set[str]()
        for number in count(2):
            response = yield from self._listing(path or "", listing.is_required and first is None)
            page = Selector(response.text or " " if isinstance(response, TextResponse) else " ", type="html")
            urls = [response.urljoin(url) for url in page.css(self.site.links).xpath("@href").getall() if response]
            ids = {id for id in map(self._id, urls) if id} - listed
            if first is None and listing.is_required and not ids:
                raise GecforgeError(
                    f"{self.home}{path}: the selector {self.site.links!r} finds no article. "
                    "The site may have a new layout."
                )
            yield from self._articles(map(Link, urls))
            days = [day for id in ids if (day := self._days.get(id))]
            first, listed = page if first is None else first, listed | ids
            path = self.site.next_page(first, page, number)
            if not ids or not path or self._is_full or (days and self.wanted.misses(None, max(days))):
                return

    def _xml_listing(self, listing: Listing) -> Steps[None]:
        response = yield from self._listing(listing.path, listing.is_required)
        links = list((feed_links if listing.kind == "feed" else sitemap_links)(response)) if response else []
        if not links and listing.is_required:
            raise GecforgeError(f"{self.home}{listing.path}: this is not a {listing.kind} with articles")
        if not links:
            self.store.count("empty-sitemap")
        yield from self._articles(links)
        parts = [
            (days, link.url) for link in links if listing.is_required and (days := self.site.sitemap_days(link.url))
        ]
        for days, url in sorted(parts, reverse=True):
            if not self.wanted.misses(*days) and not self._is_full:
                yield from self._xml_listing(Listing("sitemap", url, is_required=False))

    def _articles(self, links: Iterable[Link]) -> Steps[None]:
        for link in links:
            id = self._id(link.url)
            if id is None or id in self._days or self._is_full:
                continue
            note = self.store.notes.get(id, {})
            day = self._days[id] = _day(self.store.dates.get(id) or note.get("date")) or link.first
            if self.wanted.misses(day, day or link.last):
                self.store.count(OUTSIDE_DATES)
            elif id in self.store.dates or note.get("same_as") in self.store.dates:
                self.store.count(HELD)
            elif "skipped" in note:
                self.store.count(note["skipped"])
            else:
                yield from self._article(id, link.url)

    def _article(self, id: str, url: str) -> Steps[None]:
        try:
            response = yield from self.html(id, url)
            if self._id(response.url) is None:
                raise Skip(TO_HOME, urlsplit(response.url).path)
            document, _ = extract(self.site.layout, response.text, response.url, id)
        except Skip as skip:
            self.skipped(id, url, skip, self.site.layout)
            return
        self.found_text()
        day = self._days[id] = _day(document.date)
        if self.wanted.misses(day, day):
            self.store.note(id, date=document.date)
            self.store.count(OUTSIDE_DATES)
            return
        self.store.keep(document)
        if document.id != id:
            self.store.note(id, same_as=document.id)
