"""The Scrapy settings and the middleware that every request passes, redirects and retries included."""

import asyncio
import time
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from gecforge.crawlers.links import resolve
from gecforge.crawlers.outcomes import BY_ROBOTS, OFF_SITE, TO_HOME, Skip
from gecforge.crawlers.pages import LARGEST_PAGE
from gecforge.crawlers.skips import AGAIN
from gecforge.schemas.exceptions import GecforgeError

FOR_ROBOTS = "is_for_robots"  # in the meta of a request for robots.txt, and so of its redirects

_LONGEST_WAIT = 3600  # seconds of Retry-After; a user would take a longer silence for a hang
_USUAL_WAIT = 30  # seconds, after a 429 that names none
_DEAD_ENDS = ("/", "/404.html", "/404.htm")  # where the newspapers redirect an address that they do not know
_MIDDLEWARE_ORDER = 555  # just past Scrapy's retries (550), so that it sees an answer before a retry replaces it


class Barred(Skip, IgnoreRequest):
    """A request that was not sent. Its detail is the URL."""


class TooLongAWait(GecforgeError, IgnoreRequest):
    """The site asks for a longer pause than a crawl sits out."""


def settings(contact: str, delay: float, timeout: float) -> dict[str, Any]:
    """Return Scrapy's settings for a user's address, the seconds between requests, and those to wait for a page."""
    return {
        "USER_AGENT": f"gecforge/{version('gecforge')} ({contact}) Scrapy/{version('scrapy')}",
        "DOWNLOAD_DELAY": delay,
        "DOWNLOAD_DELAY_JITTER": 0,
        "CONCURRENT_REQUESTS": 1,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "DOWNLOAD_TIMEOUT": timeout,
        "DOWNLOAD_MAXSIZE": LARGEST_PAGE,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "RETRY_TIMES": 3,
        "REDIRECT_MAX_TIMES": 5,  # RFC 9309 asks for at least five.
        "METAREFRESH_ENABLED": False,
        "COOKIES_ENABLED": False,
        "REFERER_ENABLED": False,
        "HTTPERROR_ALLOW_ALL": True,
        "URLLENGTH_LIMIT": 0,
        # Scrapy's own robots middleware goes ahead when robots.txt fails to load, and drops requests in silence.
        "ROBOTSTXT_OBEY": False,
        "DOWNLOADER_MIDDLEWARES": {PolitenessMiddleware: _MIDDLEWARE_ORDER},
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "LOG_ENABLED": False,
    }


def _seconds_to_wait(response: Response) -> float:
    """What the response asks for, in Retry-After."""
    if response.status not in (429, 503):
        return 0
    header = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return _USUAL_WAIT if response.status == 429 else 0


class PolitenessMiddleware:
    """Keeps requests on the spider's site and within its robots.txt, and pauses as long as the site asks."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler: Any = crawler
        self._last_answer = 0.0  # by time.monotonic
        self._pause_asked = 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        if not request.meta.get(FOR_ROBOTS):  # RFC 9309 has that file followed wherever it leads.
            self._check_place(request)
        wait = self._last_answer + max(self._pause_asked, self._crawler.spider.robots.delay) - time.monotonic()
        if wait > _LONGEST_WAIT:
            raise TooLongAWait(f"{request.url}: the site asks us to wait {wait:,.0f} s. Then: {AGAIN}")
        await asyncio.sleep(max(wait, 0))

    def _check_place(self, request: Request) -> None:
        spider = self._crawler.spider
        url = resolve(request.url)
        if url is None or url.origin != spider.home:
            raise Barred(OFF_SITE, request.url)
        if request.meta.get("redirect_times") and url.pathname in _DEAD_ENDS:
            raise Barred(TO_HOME, request.url)
        if not spider.robots.allows(request.url):
            raise Barred(BY_ROBOTS, request.url)

    def process_response(self, request: Request, response: Response) -> Response:
        self._last_answer = time.monotonic()
        self._pause_asked = _seconds_to_wait(response)
        return response
