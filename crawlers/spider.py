"""The base of our spiders. They fetch one page at a time, so each is written as a loop that yields its requests."""

import signal
from collections.abc import AsyncIterator, Generator, Iterator
from importlib import import_module
from typing import Any, TypeVar
from urllib.parse import urljoin

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response, TextResponse
from twisted.python.failure import Failure

from gecforge.crawlers.pages import NO_TEXT, Layout, Skip
from gecforge.crawlers.politeness import BY_ROBOTS, OFF_SITE, TO_HOME, TOO_LONG_A_WAIT, Barred, Manner, settings
from gecforge.crawlers.robots import Robots
from gecforge.crawlers.store import HELD, KEPT, Store
from gecforge.schemas.exceptions import GecforgeError

Result = TypeVar("Result")
Steps = Generator[scrapy.Request, Response, Result]

FAILED, GONE, TOO_LARGE = "failed", "not-found", "too-large"
MOST_IN_A_ROW = 10  # pages that fail, or give no text, before the crawl does
_REFUSALS = (401, 403, 429, 451)
_AGAIN = "Run the same command to go on."


class Refused(GecforgeError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}. gecforge does not go around a refusal. What is left: ask the publisher for consent to crawl, "
            "or pass pages that you have saved to --from-files."
        )


class Spider(scrapy.Spider):
    name = "gecforge"

    def __init__(self, home: str, store: Store, **options: Any) -> None:
        super().__init__(**options)
        self.home, self.store, self.robots = home.rstrip("/"), store, Robots()
        self.outcome: BaseException | None = GecforgeError(f"{home}: the crawl ended early. {_AGAIN}")
        self._steps = self._all_steps()
        self._failures = 0
        self._textless: list[tuple[str, str]] = []

    def walk(self) -> Steps[None]:
        raise NotImplementedError

    def fetch(self, url: str, **options: Any) -> Steps[Response]:
        """The successful response. Raises Skip for one page's fault, and Refused if the site wants us gone."""
        url = urljoin(self.home, url)
        try:
            response = yield scrapy.Request(url, self._resume, errback=self._resume, dont_filter=True, **options)
        except Barred as barred:
            if barred.args[0] == TOO_LONG_A_WAIT:
                raise GecforgeError(f"{url}: the site asks us to wait {barred.args[1]:,} s. Then: {_AGAIN}") from None
            raise Skip(*barred.args) from None
        except Exception as error:
            raise Skip(TOO_LARGE if "size" in str(error) else FAILED, str(error) or type(error).__name__) from None
        if response.status in _REFUSALS:
            raise Refused(f"{url}: the site refuses us with HTTP {response.status}")
        if response.status >= 300:
            raise Skip(GONE if response.status in (400, 404, 410) else FAILED, f"HTTP {response.status}")
        return response

    def require(self, url: str, *, unless: tuple[str, ...] = (), **options: Any) -> Steps[Response]:
        """`fetch` for a page that the crawl cannot do without, unless it is missing for one of these reasons."""
        try:
            return (yield from self.fetch(url, **options))
        except Skip as skip:
            reason, detail = skip.args
            if reason in unless:
                raise
            if reason == BY_ROBOTS:
                raise Refused(f"{self.home}/robots.txt refuses {detail}: {self.robots.rule_against(detail)}") from None
            advice = _AGAIN if reason == FAILED else "Check the name."
            raise GecforgeError(f"{urljoin(self.home, url)}: {reason} ({detail}). {advice}") from None

    def html(self, key: str, url: str, **options: Any) -> Steps[TextResponse]:
        """`fetch` for an article. One that was refused in two runs is closed to us, while the site is not."""
        try:
            response = yield from self.fetch(url, **options)
        except Refused as refusal:
            if not self.store.notes.get(key, {}).get("refused") or "HTTP 429" in str(refusal):
                self.store.note(key, refused=True)
                raise
            raise Skip("refused") from None
        self._failures = 0
        if not isinstance(response, TextResponse):
            raise Skip("not-an-article")
        return response

    def skipped(self, key: str, url: str, skip: Skip, layout: Layout) -> None:
        """Count a page that gave nothing, and remember it unless it may do better next time."""
        reason = skip.args[0]
        self.store.count(reason)
        self._failures += reason == FAILED
        if self._failures >= MOST_IN_A_ROW:
            raise GecforgeError(f"{url}: {MOST_IN_A_ROW} pages in a row failed ({skip.args[1]}). {_AGAIN}")
        if reason == NO_TEXT:
            self._textless.append((key, url))
            if len(self._textless) >= MOST_IN_A_ROW:
                raise self._redesigned(layout)
        elif reason not in (FAILED, BY_ROBOTS):
            self.store.note(key, skipped=reason)

    def found_text(self) -> None:
        """The selectors work, so the pages before this one really had no text, as a quiz has none."""
        while self._textless:
            self.store.note(self._textless.pop()[0], skipped=NO_TEXT)

    def conclude(self, layout: Layout) -> None:
        counts = self.store.counts
        if self._textless and not counts[KEPT]:
            raise self._redesigned(layout)
        self.found_text()
        unfetched = any(counts[reason] for reason in (FAILED, GONE, TOO_LARGE, OFF_SITE, TO_HOME, BY_ROBOTS))
        if unfetched and not counts[KEPT] + counts[HELD]:
            raise GecforgeError(f"{self.home}: no article could be fetched")

    def _redesigned(self, layout: Layout) -> GecforgeError:
        return GecforgeError(
            f"{self._textless[-1][1]}: the selector {layout.body!r} finds no text here or on "
            f"{len(self._textless) - 1} pages before it. The site may have a new layout."
        )

    def _all_steps(self) -> Steps[None]:
        try:
            response = yield from self.require("/robots.txt", unless=(GONE, TO_HOME))
            self.robots = Robots(response.body.decode("utf-8-sig", "replace"))
        except Skip:
            pass  # A site without the file has no rules.
        yield from self.walk()

    def _resume(self, result: Response | Failure | None) -> Iterator[scrapy.Request]:
        try:
            if isinstance(result, Failure):
                request = self._steps.throw(result.value or Exception())
            else:
                request = next(self._steps) if result is None else self._steps.send(result)
        except StopIteration:
            self.outcome = None
        except Exception as error:  # Scrapy would log it and report success.
            self.outcome = error
        else:
            yield request

    async def start(self) -> AsyncIterator[scrapy.Request]:
        for request in self._resume(None):
            yield request


def run(kind: type[Spider], manner: Manner, home: str, store: Store, /, **options: Any) -> None:
    """Crawl to the end. Twisted allows this once in a process."""
    process = AsyncCrawlerProcess(settings(manner))
    crawler = process.create_crawler(kind)
    process.crawl(crawler, home=home, store=store, **options)
    reactor: Any = import_module("twisted.internet.reactor")  # Scrapy has chosen it by now.
    stopped: list[int] = []

    def stop(number: int, frame: object) -> None:
        stopped.append(number)
        reactor.callFromThread(reactor.crash)  # An orderly end would wait out a slow page, and the store needs none.

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    process.start(install_signal_handlers=False)
    assert isinstance(crawler.spider, Spider)
    if stopped:
        reactor.getThreadPool().stop()
        raise KeyboardInterrupt
    if crawler.spider.outcome:
        raise crawler.spider.outcome
