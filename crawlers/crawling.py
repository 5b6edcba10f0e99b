"""`gecforge crawl`: check the request, then run a spider or read saved pages."""

import datetime as dt
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from w3lib.encoding import html_to_unicode

from gecforge.crawlers import dumps
from gecforge.crawlers.news import NewsSpider
from gecforge.crawlers.newspaper import Wanted
from gecforge.crawlers.pages import LARGEST_PAGE, NO_TEXT, Layout, Skip, extract
from gecforge.crawlers.politeness import Manner
from gecforge.crawlers.sites import thanhnien, vnexpress, wikipedia
from gecforge.crawlers.spider import Spider, run
from gecforge.crawlers.store import HELD, KEPT, Store, opened
from gecforge.schemas.exceptions import GecforgeError

NEWSPAPERS = {"vnexpress": vnexpress.SITE, "thanhnien": thanhnien.SITE}
_PAGES = 100  # Wikipedia articles, unless a limit is given
_CONTACT = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+|https?://[\w.-]+[\w./:%~#=?&-]*", re.ASCII)
_HOME = re.compile(r"https?://[\w.-]+(:\d+)?/?", re.ASCII)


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


def _check(crawl: Crawl) -> None:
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
    faults = {
        "--page and --dump exclude each other": crawl.titles and crawl.dump,
        "--dump is xml or cirrus": crawl.dump not in (None, "xml", "cirrus"),
        "--since is later than --until": crawl.since and crawl.until and crawl.since > crawl.until,
        "--lang takes a code such as vi or zh": not re.fullmatch("[a-z]{2,3}", crawl.lang),
        "--home takes a host only, such as http://127.0.0.1:8080": crawl.home and not _HOME.fullmatch(crawl.home),
        "--category takes a name as in the site's address, such as thoi-su": not all(
            re.fullmatch("[a-z0-9-]+(/[a-z0-9-]+)?", name) for name in crawl.categories
        ),
        "a live crawl needs --contact: your own e-mail address or web page, which the site will see": not crawl.saved
        and not _CONTACT.fullmatch(crawl.contact or ""),
    }
    if broken := [message for message, is_broken in faults.items() if is_broken]:
        raise GecforgeError(broken[0])


def _saved_pages(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        pages = sorted(page for page in path.rglob("*") if page.suffix.lower() in (".htm", ".html"))
        if path.is_dir() and not pages:
            raise GecforgeError(f"{path}: holds no .html file")
        yield from pages if path.is_dir() else [path]


def _read_saved(paths: Sequence[Path], layout: Layout, store: Store) -> None:
    for path in _saved_pages(paths):
        if path.stat().st_size > LARGEST_PAGE:
            raise GecforgeError(f"{path}: over the limit of {LARGEST_PAGE >> 20} MB for a page; `build` reads dumps")
        content = path.read_bytes()
        try:
            html = html_to_unicode(None, content)[1]
            store.keep(extract(layout, html, fallback_id=hashlib.sha256(content).hexdigest()[:16])[0])
        except Skip as skip:
            store.count(skip.args[0])
    if store.counts[NO_TEXT] and not store.counts[KEPT] + store.counts[HELD]:
        raise GecforgeError(
            f"{paths[0]}: the selector {layout.body!r} finds no text. Are these saved articles of {layout.source}?"
        )


def _spider(crawl: Crawl) -> tuple[type[Spider], str, float, dict[str, Any]]:
    """A spider, its site's home and usual delay, and its options."""
    if crawl.titles:
        options = {"lang": crawl.lang, "titles": crawl.titles, "limit": crawl.limit or _PAGES}
        return wikipedia.PageSpider, f"https://{crawl.lang}.wikipedia.org", wikipedia.DELAY, options
    if crawl.site == "wikipedia":
        options = {"lang": crawl.lang, "kind": crawl.dump or "xml", "limit": crawl.limit}
        return dumps.DumpSpider, dumps.HOME, wikipedia.DELAY, options
    site, wanted = NEWSPAPERS[crawl.site], Wanted(crawl.categories, crawl.since, crawl.until)
    route = crawl.route or site.default_route(wanted)
    if route not in site.routes:
        raise GecforgeError(f"{crawl.site} has no route {route!r}; choose from: {', '.join(site.routes)}")
    options = {"site": site, "wanted": wanted, "listings": site.routes[route](wanted), "limit": crawl.limit}
    return NewsSpider, site.home, site.delay, options


def crawl_site(crawl: Crawl, on_change: Callable[[Counter[str]], None]) -> None:
    """`on_change` is told the counts of what was kept and skipped, as they grow."""
    _check(crawl)
    layout = wikipedia.layout(crawl.lang) if crawl.site == "wikipedia" else NEWSPAPERS[crawl.site].layout
    kind, home, delay, options = _spider(crawl)
    is_mirror = ".".join(home.split(".")[-2:]).removeprefix("https://") not in (crawl.home or home).lower()
    if crawl.delay is not None and crawl.delay < delay and not is_mirror:
        raise GecforgeError(f"--delay: {crawl.site} is asked at most once in {delay} s")
    with opened(crawl.out, layout.source, on_change) as store:
        if crawl.saved:
            _read_saved(crawl.saved, layout, store)
        else:
            manner = Manner(crawl.contact or "", delay if crawl.delay is None else crawl.delay, crawl.timeout)
            run(kind, manner, crawl.home or home, store, **options)
