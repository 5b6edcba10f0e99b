"""Thanh Niên. Its sitemap reaches back to 2011."""

import datetime as dt
import re

from parsel import Selector

from gecforge.crawlers.newspaper import PUBLISHERS_RIGHTS, Listing, Newspaper, Wanted
from gecforge.crawlers.outcomes import VIDEO
from gecforge.crawlers.pages import Layout
from gecforge.schemas.exceptions import GecforgeError

CATEGORIES = ("thoi-su", "the-gioi", "kinh-te", "doi-song", "suc-khoe", "giao-duc", "van-hoa", "the-thao")


def _sitemap(wanted: Wanted) -> list[Listing]:
    if wanted.categories:
        raise GecforgeError("thanhnien: the sitemap has no categories; use --route category or --route rss")
    return [Listing("sitemap", "/sitemap.xml")]


def _sitemap_days(url: str) -> tuple[dt.date, dt.date] | None:
    """Read the days from a name such as sitemaps-2026-11-16-20.xml. A short month's last part may still end in 31."""
    found = re.search(r"sitemaps-(20\d\d)-(1[0-2]|[1-9])-(\d\d?)-(\d\d?)\.xml", url)
    if not found:
        return None
    year, month, first, last = map(int, found.groups())
    eve = dt.date(year, month, 1) - dt.timedelta(days=1)
    return eve + dt.timedelta(days=first), eve + dt.timedelta(days=last)


def _next_page(first: Selector, page: Selector, number: int) -> str | None:
    """The site loads further pages by script, under an id that only the first page holds."""
    zone = first.css("input#hdZoneId::attr(value)").get()
    return zone and f"/timelinelist/{zone}/{number}.htm"


SITE = Newspaper(
    home="https://thanhnien.vn",
    delay=2.0,
    layout=Layout(
        source="thanhnien",
        license=PUBLISHERS_RIGHTS,
        id_in_url=re.compile(r"^(?!.*/(?:author|print)/).*-(\d{6,})\.html?(?:[?#]|$)"),
        id_in_page=re.compile(r"""id=['"]hdNewsId['"] value=['"](\d+)"""),
        title="h1.detail-title",
        date=('meta[property="article:published_time"]::attr(content)',),
        frame="div.detail-content",
        lead=".detail-sapo",
        body="div.detail-content[data-role=content] > p",
        clutter=""".VCSortableInPreviewMode, .detail-author, .detail__related, [type^=Related],
            p[style*="align:right"], p[style*="align: right"]""",
        not_text={VIDEO: 'meta[property="mrf:sections"][content=Video]'},
    ),
    links="a.box-category-link-title",
    routes={
        "sitemap": _sitemap,
        "category": lambda wanted: (Listing("category", f"/{name}.htm") for name in wanted.categories or CATEGORIES),
        "rss": lambda wanted: (Listing("feed", f"/rss/{name}.rss") for name in wanted.categories or ["home"]),
    },
    default_route=lambda wanted: "category" if wanted.categories else "sitemap",
    next_page=_next_page,
    sitemap_days=_sitemap_days,
)
