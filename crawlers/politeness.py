"""The Scrapy settings and the middleware that every request passes, redirects and retries included."""

import asyncio
import time
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from gecforge.crawlers.pages import LARGEST_PAGE

LONGEST_WAIT = 3600  # seconds of Retry-After
_USUAL_WAIT = 30  # after a 429 that names none
_DEAD_ENDS = ("", "/", "/404.html", "/404.htm")
BY_ROBOTS, OFF_SITE, TO_HOME, TOO_LONG_A_WAIT = "robots.txt", "off-site", "redirect-to-home", "retry-after"


class Manner(NamedTuple):
    contact: str
    delay: float
    timeout: float


class Barred(IgnoreRequest):
    """Its arguments are the reason, and the URL or the seconds to wait."""


def settings(manner: Manner) -> dict[str, Any]:
    return {
        "USER_AGENT": f"gecforge/{version('gecforge')} ({manner.contact}) Scrapy/{version('scrapy')}",
        "DOWNLOAD_DELAY": manner.delay,
        "DOWNLOAD_DELAY_JITTER": 0,
        "CONCURRENT_REQUESTS": 1,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "DOWNLOAD_TIMEOUT": manner.timeout,
        "DOWNLOAD_MAXSIZE": LARGEST_PAGE,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "RETRY_TIMES": 3,
        "REDIRECT_MAX_TIMES": 5,
        "METAREFRESH_ENABLED": False,
        "COOKIES_ENABLED": False,
        "REFERER_ENABLED": False,
        "HTTPERROR_ALLOW_ALL": True,
        "URLLENGTH_LIMIT": 0,
        # Scrapy's own robots middleware goes ahead when robots.txt fails to load, and drops requests in silence.
        "ROBOTSTXT_OBEY": False,
        "DOWNLOADER_MIDDLEWARES": {Manners: 555},
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "LOG_ENABLED": False,
    }


def _seconds_to_wait(response: Response) -> float:
    header = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        return _USUAL_WAIT if response.status == 429 else 0


class Manners:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler: Any = crawler
        self._answered, self._asked = 0.0, 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        spider, url = self._crawler.spider, urlsplit(request.url)
        if (url.scheme, url.netloc.lower()) != urlsplit(spider.home.lower())[:2]:
            raise Barred(OFF_SITE, request.url)
        if request.meta.get("redirect_times") and url.path in _DEAD_ENDS:
            raise Barred(TO_HOME, request.url)
        if not spider.robots.allows(request.url):
            raise Barred(BY_ROBOTS, request.url)
        wait = self._answered + max(self._asked, spider.robots.delay) - time.monotonic()
        if wait > LONGEST_WAIT:
            raise Barred(TOO_LONG_A_WAIT, round(wait))
        await asyncio.sleep(max(wait, 0))

    def process_response(self, request: Request, response: Response) -> Response:
        self._answered, self._asked = (
            time.monotonic(),
            _seconds_to_wait(response) if response.status in (429, 503) else 0,
        )
        return response
