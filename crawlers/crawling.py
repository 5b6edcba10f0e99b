"""`gecforge crawl`: check the request, then run a spider or read saved pages."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ada_url import URL

from gecforge.crawlers import dumps
from gecforge.crawlers.links import is_under, resolve
from gecforge.crawlers.news import NewsSpider
from gecforge.crawlers.newspaper import Wanted
from gecforge.crawlers.politeness import settings
from gecforge.crawlers.saved import read_saved
from gecforge.crawlers.sites import thanhnien, vnexpress, wikipedia
from gecforge.crawlers.spider import Spider, run
from gecforge.crawlers.store import OnChange, opened
from gecforge.schemas.exceptions import GecforgeError

NEWSPAPERS = {"vnexpress": vnexpress.SITE, "thanhnien": thanhnien.SITE}
_USUAL_LIMIT = 100  # Wikipedia articles; for more, a dump is kinder to the site
_CONTACT = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+|https?://[\w.-]+[\w./:%~#=?&-]*", re.ASCII)
_HOME = re.compile(r"https?://[\w.-]+(:\d+)?/?", re.ASCII)
_CATEGORY = re.compile("[a-z0-9-]+(/[a-z0-9-]+)?")
_LANG = re.compile("[a-z]{2,3}")


@dataclass(frozen=True, kw_only=True)
class Crawl:
    """The options of the command."""

    site: str
    out: Path
    contact: str | None
    saved: Sequence[Path]
    limit: int | None
    categories: list[str]
    since: dt.date | None
    until: dt.date | None
    route: str | None
    lang: str
    titles: list[str]
    dump: str | None
    delay: float | None
    timeout: float
    home: str | None


class _Plan(NamedTuple):
    spider: type[Spider]
    site_home: str
    least_delay: float  # seconds between requests to the site itself
    options: dict[str, Any]  # the spider's attributes


def crawl_site(crawl: Crawl, on_change: OnChange) -> None:
    """Add to the folder `crawl.out`. Raises GecforgeError for a bad request, and for a crawl that cannot go on."""
    _check_options_apply(crawl)
    _check_values(crawl)
    layout = wikipedia.layout(crawl.lang) if crawl.site == "wikipedia" else NEWSPAPERS[crawl.site].layout
    plan = _plan(crawl)
    politeness = settings(crawl.contact or "", _delay(crawl, plan), crawl.timeout)
    with opened(crawl.out, layout.source, on_change) as store:
        if crawl.saved:
            read_saved(crawl.saved, layout, store)
        else:
            run(plan.spider, politeness, site_home=plan.site_home, mirror=crawl.home, store=store, **plan.options)


def _check_options_apply(crawl: Crawl) -> None:
    if crawl.site != "wikipedia" and crawl.site not in NEWSPAPERS:
        raise GecforgeError(f"unknown site {crawl.site!r}; choose from: wikipedia, {', '.join(NEWSPAPERS)}")
    for_news = {"--category": crawl.categories, "--since": crawl.since, "--until": crawl.until, "--route": crawl.route}
    for_wiki = {"--page": crawl.titles, "--dump": crawl.dump}
    unusable: dict[str, object] = {}
    unusable |= for_news if crawl.site == "wikipedia" else for_wiki | {"--lang": crawl.lang != "vi"}
    if crawl.saved:
        unusable |= for_news | for_wiki | {"--limit": crawl.limit}
    if given := [name for name, value in unusable.items() if value]:
        raise GecforgeError(f"{given[0]} does not apply to {'saved pages' if crawl.saved else crawl.site}")


def _check_values(crawl: Crawl) -> None:
    if crawl.titles and crawl.dump:
        raise GecforgeError("--page and --dump exclude each other")
    if crawl.dump not in (None, "xml", "cirrus"):
        raise GecforgeError("--dump is xml or cirrus")
    if crawl.since and crawl.until and crawl.since > crawl.until:
        raise GecforgeError("--since is later than --until")
    if not _LANG.fullmatch(crawl.lang):
        raise GecforgeError("--lang takes a code such as vi or zh")
    if crawl.home and not (_HOME.fullmatch(crawl.home) and resolve(crawl.home)):
        raise GecforgeError("--home takes a host only, such as http://127.0.0.1:8080")
    if not all(map(_CATEGORY.fullmatch, crawl.categories)):
        raise GecforgeError("--category takes a name as in the site's address, such as thoi-su")
    if not crawl.saved and not _CONTACT.fullmatch(crawl.contact or ""):
        raise GecforgeError(
            "a live crawl needs --contact: your own e-mail address or web page, which the site will see"
        )


def _plan(crawl: Crawl) -> _Plan:
    if crawl.titles:
        options = {"lang": crawl.lang, "titles": crawl.titles, "limit": crawl.limit or _USUAL_LIMIT}
        return _Plan(wikipedia.PageSpider, wikipedia.home_of(crawl.lang), wikipedia.DELAY, options)
    if crawl.site == "wikipedia":
        options = {"lang": crawl.lang, "kind": crawl.dump or "xml", "limit": crawl.limit}
        return _Plan(dumps.DumpSpider, dumps.HOME, wikipedia.DELAY, options)
    site = NEWSPAPERS[crawl.site]
    wanted = Wanted(crawl.categories, crawl.since, crawl.until)
    route = crawl.route or site.default_route(wanted)
    if route not in site.routes:
        raise GecforgeError(f"{crawl.site} has no route {route!r}; choose from: {', '.join(site.routes)}")
    options = {"site": site, "wanted": wanted, "listings": site.routes[route](wanted), "limit": crawl.limit}
    return _Plan(NewsSpider, site.home, site.delay, options)


def _delay(crawl: Crawl, plan: _Plan) -> float:
    """Only a mirror may be asked more often than the site's usual rate."""
    if crawl.delay is None:
        return plan.least_delay
    domain = ".".join(URL(plan.site_home).hostname.split(".")[-2:])
    if crawl.delay < plan.least_delay and is_under(resolve(crawl.home or plan.site_home), domain):
        raise GecforgeError(f"--delay: {crawl.site} is asked at most once in {plan.least_delay} s")
    return crawl.delay
