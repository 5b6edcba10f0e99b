"""The base of our spiders. They fetch one page at a time, so each is written as a loop that yields its requests."""

import signal
from collections.abc import AsyncIterator, Generator, Iterator
from importlib import import_module
from time import time
from typing import Any, TypeVar

import scrapy
from ada_url import URL
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response, TextResponse
from twisted.python.failure import Failure

from gecforge.crawlers import outcomes
from gecforge.crawlers.links import resolve
from gecforge.crawlers.outcomes import Skip
from gecforge.crawlers.politeness import FOR_ROBOTS, TooLongAWait
from gecforge.crawlers.robots import Robots
from gecforge.crawlers.skips import AGAIN
from gecforge.crawlers.store import Store
from gecforge.schemas.exceptions import GecforgeError

Result = TypeVar("Result")
# A part of a crawl. It yields each request, is sent the response, and returns a result.
Steps = Generator[scrapy.Request, Response, Result]

_TOO_MANY_REQUESTS = 429
_REFUSALS = (401, 403, _TOO_MANY_REQUESTS, 451)
_MISSING = (400, 404, 410)
_ROBOTS_LIFETIME = 24 * 60 * 60  # seconds for which RFC 9309 lets a copy of robots.txt be used
_ROBOTS_RETRY = 60 * 60  # seconds after which a file that could not be read again is asked for once more


class Refused(GecforgeError):
    """The site does not want us, by an HTTP status or by its robots.txt."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(
            f"{cause}. gecforge does not go around a refusal. What is left: ask the publisher for consent to crawl, "
            "or pass pages that you have saved to --from-files."
        )
        self.status = status


class Spider(scrapy.Spider):
    """A subclass writes `walk`. Its annotated attributes are set from the options of `run`."""

    name = "gecforge"

    def __init__(self, site_home: str, mirror: str | None, store: Store, **options: Any) -> None:
        super().__init__(**options)
        self.home = URL(mirror or site_home).origin  # the only place that pages are fetched from
        self._hosts = {URL(site_home).host, URL(self.home).host}
        self.store = store
        self.robots = Robots()
        self._robots_expiry: float | None = None  # by the wall clock, which also counts a laptop's sleep
        self.error: BaseException | None = GecforgeError(f"{self.home}: the crawl ended early. {AGAIN}")
        self._steps = self.walk()

    def walk(self) -> Steps[None]:
        """The whole crawl."""
        raise NotImplementedError

    def locate(self, link: str, base: str | None = None) -> URL | None:
        """Where a link leads, or None if it is broken. One to the site itself leads to the home that we fetch from."""
        url = resolve(link, base or self.home)
        if url is not None and url.host in self._hosts:
            return URL(self.home + url.pathname + url.search)
        return url

    def fetch(self, link: str, **options: Any) -> Steps[Response]:
        """The successful response. Raises Skip for one page's fault, and Refused if the site wants us gone."""
        url = self.locate(link)
        if url is None:
            raise Skip(outcomes.BAD_LINK, link)
        if self._robots_expiry is None or time() >= self._robots_expiry:
            yield from self._read_robots()
        response = yield from self._send(url.href, **options)
        if response.status >= 300:
            reason = outcomes.NOT_FOUND if response.status in _MISSING else outcomes.FAILED
            raise Skip(reason, f"HTTP {response.status}")
        return response

    def require(self, link: str, *, unless: tuple[str, ...] = (), **options: Any) -> Steps[Response]:
        """`fetch` for a page that the crawl cannot do without. Only the reasons in `unless` still raise Skip."""
        try:
            return (yield from self.fetch(link, **options))
        except Skip as skip:
            if skip.reason in unless:
                raise
            if skip.reason == outcomes.BY_ROBOTS:
                rule = self.robots.rule_against(skip.detail)
                raise Refused(f"{self.home}/robots.txt refuses {skip.detail}: {rule}") from None
            raise self.failure(link, skip) from None

    def failure(self, link: str, skip: Skip) -> GecforgeError:
        """The error that ends a crawl which cannot do without this page."""
        message = f"{self.locate(link) or link}: {skip.reason} ({skip.detail})."
        if skip.reason == outcomes.FAILED:
            return GecforgeError(f"{message} {AGAIN}")
        if skip.reason in outcomes.ABSENT:
            return GecforgeError(f"{message} Check the name.")
        return GecforgeError(message)

    def fetch_article(self, key: str, link: str, **options: Any) -> Steps[Response]:
        """`fetch` for an article. If an earlier run was refused it too, it is closed to us, while the site is not."""
        try:
            return (yield from self.fetch(link, **options))
        except Refused as refusal:
            if refusal.status == _TOO_MANY_REQUESTS:
                raise
            if self.store.recall(key, "refused"):
                raise Skip(outcomes.REFUSED) from None
            self.store.note(key, refused=True)
            raise

    def _send(self, url: str, **options: Any) -> Steps[Response]:
        """The response, whatever its status, unless it is a refusal. Raises Skip if there is none."""
        try:
            response = yield scrapy.Request(url, self._resume, errback=self._resume, dont_filter=True, **options)
        except (Skip, TooLongAWait):
            raise
        except Exception as error:
            reason = outcomes.TOO_LARGE if _is_for_size(error) else outcomes.FAILED
            raise Skip(reason, str(error) or type(error).__name__) from None
        if response.status in _REFUSALS:
            raise Refused(f"{url}: the site refuses us with HTTP {response.status}", response.status)
        return response

    def _read_robots(self) -> Steps[None]:
        """While the file is unreachable, an earlier copy holds. If there is none, nothing may be fetched."""
        url = f"{self.home}/robots.txt"
        try:
            response = yield from self._send(url, meta={FOR_ROBOTS: True})
            if response.status < 300:
                self.robots = Robots(response.body.decode("utf-8-sig", "replace"))
            elif 400 <= response.status < 500:
                self.robots = Robots()  # A site without the file has no rules.
            else:
                raise Skip(outcomes.FAILED, f"HTTP {response.status}")
            self._robots_expiry = time() + _ROBOTS_LIFETIME
        except Skip as skip:
            if self._robots_expiry is None:
                raise self.failure(url, skip) from None
            self._robots_expiry = time() + _ROBOTS_RETRY

    def _resume(self, result: Response | Failure | None) -> Iterator[scrapy.Request]:
        """Scrapy's callback for every request: hand its result to the steps, and Scrapy their next request."""
        try:
            if isinstance(result, Failure):
                request = self._steps.throw(result.value or Exception())
            else:
                request = next(self._steps) if result is None else self._steps.send(result)
        except StopIteration:
            self.error = None
        except Exception as error:  # Scrapy would log it and report success.
            self.error = error
        else:
            yield request

    async def start(self) -> AsyncIterator[scrapy.Request]:
        for request in self._resume(None):
            yield request


def _is_for_size(error: Exception) -> bool:
    """Whether Scrapy gave a response up for its size, either as it came or as it was decompressed."""
    return isinstance(error, DownloadCancelledError) or hasattr(error.__cause__, "max_size")


def html_of(response: Response) -> str:
    """Return the page's text. Raise Skip for an image or any other response that is not text."""
    if not isinstance(response, TextResponse):
        raise Skip(outcomes.NOT_AN_ARTICLE)
    return response.text


def run(spider: type[Spider], settings: dict[str, Any], **options: Any) -> None:
    """Crawl to the end, with Scrapy's settings and the spider's options. Twisted allows this once in a process."""
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(spider)
    process.crawl(crawler, **options)
    reactor: Any = import_module("twisted.internet.reactor")  # Scrapy has chosen it by now.
    is_stopped = False

    def stop(number: int, frame: object) -> None:
        nonlocal is_stopped
        is_stopped = True
        reactor.callFromThread(reactor.crash)  # An orderly end would wait out a slow page, and the store needs none.

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    process.start(install_signal_handlers=False)
    if is_stopped:
        reactor.getThreadPool().stop()
        raise KeyboardInterrupt
    assert isinstance(crawler.spider, Spider)
    if crawler.spider.error:
        raise crawler.spider.error
