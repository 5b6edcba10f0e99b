"""The spider for any newspaper: walk its listings, and fetch the articles that the folder lacks."""

import datetime as dt
from collections.abc import Iterable
from itertools import count

from parsel import Selector
from scrapy.http import TextResponse

from gecforge.crawlers import outcomes
from gecforge.crawlers.links import base_of
from gecforge.crawlers.listings import LARGEST_LISTING, Link, day_of, feed_entries, sitemap_entries
from gecforge.crawlers.newspaper import Listing, Newspaper, Wanted
from gecforge.crawlers.outcomes import Skip
from gecforge.crawlers.pages import extract
from gecforge.crawlers.skips import Skips
from gecforge.crawlers.spider import Spider, Steps, html_of
from gecforge.schemas.exceptions import GecforgeError

_BROKEN = (outcomes.FAILED, outcomes.TOO_LARGE, outcomes.BAD_LINK)


class NewsSpider(Spider):
    """Fetches the `wanted` articles of `site` that its `listings` name, up to `limit`."""

    site: Newspaper
    wanted: Wanted
    listings: Iterable[Listing]
    limit: int | None

    def walk(self) -> Steps[None]:
        self._skips = Skips(self.store, self.site.layout)
        self._days: dict[str, dt.date | None] = {}  # of the articles met in this run, by id
        self._sitemaps: set[str] = set()  # those met in this run, so that an index which names itself has an end
        for listing in self.listings:
            if self._is_full:
                break
            yield from (self._category if listing.kind == "category" else self._xml_listing)(listing)
        self._skips.conclude(self.home)
        if not self._days:
            raise GecforgeError(f"{self.home}: no article is listed for these dates (selector {self.site.links!r})")

    @property
    def _is_full(self) -> bool:
        """Articles already held count too, so a command that is run again ends where it would have ended."""
        return self.limit is not None and self.store.articles >= self.limit

    def _id(self, url: str) -> str | None:
        """Return the article's id, or None if this is no article's address."""
        pattern = self.site.layout.id_in_url
        found = pattern and pattern.search(url)
        return found[1] if found else None

    def _category(self, listing: Listing) -> Steps[None]:
        """Page after page, until one names nothing new or only what is too old. Every run fetches them anew."""
        link = listing.path
        first_page = None
        listed: set[str] = set()
        for next_number in count(2):
            is_required = listing.is_required and first_page is None
            try:
                response = yield from self.require(link, unless=() if is_required else outcomes.ABSENT + _BROKEN)
            except Skip as skip:
                if skip.reason in _BROKEN:
                    self._skips.add(link, str(self.locate(link) or link), skip)
                return
            html = response.text if isinstance(response, TextResponse) else ""
            page = Selector(html or " ", type="html")
            first_page = page if first_page is None else first_page
            base = base_of(page, response.url)
            links = map(Link, page.css(self.site.links).xpath("@href").getall())
            new_ids = (yield from self._articles(links, base)) - listed
            if is_required and not new_ids:
                raise GecforgeError(
                    f"{self.home}{link}: the selector {self.site.links!r} finds no article. "
                    "The site may have a new layout."
                )
            listed |= new_ids
            days = [day for id in new_ids if (day := self._days.get(id))]
            is_too_old = bool(days) and self.wanted.misses(None, max(days))
            next_link = self.site.next_page(first_page, page, next_number)
            if not new_ids or not next_link or is_too_old or self._is_full:
                return
            link = str(self.locate(next_link, base) or next_link)

    def _xml_listing(self, listing: Listing) -> Steps[None]:
        """A feed, a sitemap, or an index and the wanted sitemaps in it, newest first."""
        url = str(self.locate(listing.path) or listing.path)
        read = feed_entries if listing.kind == "feed" else sitemap_entries
        try:
            meta = {"download_maxsize": LARGEST_LISTING}
            response = yield from self.require(url, unless=outcomes.ABSENT + _BROKEN, meta=meta)
            links, is_damaged = read(response.body)
        except Skip as skip:
            self._skips.add(url, url, skip)
            if listing.is_required:
                raise self.failure(url, skip) from None
            return
        if is_damaged:
            self.store.count(outcomes.BAD_LISTING)
        if not links and listing.is_required:
            raise GecforgeError(f"{url}: this is not a {listing.kind} with articles")
        if not links and not is_damaged:
            self.store.count(outcomes.EMPTY_SITEMAP)
        yield from self._articles(links, response.url)
        parts = [(days, link.href) for link in links if (days := self.site.sitemap_days(link.href))]
        for days, href in sorted(parts, reverse=True):
            part = str(self.locate(href, response.url) or href)
            if part not in self._sitemaps and not self.wanted.misses(*days) and not self._is_full:
                self._sitemaps.add(part)
                yield from self._xml_listing(Listing("sitemap", part, is_required=False))

    def _articles(self, links: Iterable[Link], base: str) -> Steps[set[str]]:
        """Fetch those that are wanted and new. Returns the id of every article that the links name."""
        ids = set()
        for link in links:
            url = self.locate(link.href, base)
            if url is None:
                self.store.count(outcomes.BAD_LINK)
            elif id := self._id(url.href):
                ids.add(id)
                if id not in self._days and not self._is_full:
                    self._days[id] = None
                    try:
                        yield from self._article(id, url.href, link)
                    except Skip as skip:
                        self._skips.add(id, url.href, skip)
        return ids

    def _article(self, id: str, url: str, link: Link) -> Steps[None]:
        """Count it, and fetch it if need be. Raises Skip."""
        day = day_of(self.store.dates.get(id) or self.store.recall(id, "date") or link.published)
        self._days[id] = day
        if self.wanted.misses(day, day or day_of(link.modified)):
            self.store.count(outcomes.OUTSIDE_DATES)
        elif id in self.store.dates or self.store.recall(id, "same_as") in self.store.dates:
            self.store.count(outcomes.HELD)
        elif not self._skips.is_final(id):
            yield from self._download(id, url)

    def _download(self, id: str, url: str) -> Steps[None]:
        response = yield from self.fetch_article(id, url)
        if self._id(response.url) is None:
            raise Skip(outcomes.TO_HOME, response.url)
        document, _ = extract(self.site.layout, html_of(response), response.url, id)
        self._skips.found_text()
        day = day_of(document.date)
        self._days[id] = day
        if self.wanted.misses(day, day):
            self.store.note(id, date=document.date)
            self.store.count(outcomes.OUTSIDE_DATES)
            return
        self.store.keep(document)
        if document.id != id:
            self.store.note(id, same_as=document.id)
