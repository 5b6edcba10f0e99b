"""VnExpress. Its sitemaps redirect to the home page, so older articles come from the date archive."""

import datetime as dt
import re
from collections.abc import Iterator

from gecforge.crawlers.newspaper import PUBLISHERS_RIGHTS, VIETNAM, Listing, Newspaper, Wanted
from gecforge.crawlers.outcomes import NOT_AN_ARTICLE, VIDEO
from gecforge.crawlers.pages import Layout
from gecforge.schemas.exceptions import GecforgeError

_DAY = 24 * 60 * 60  # seconds
# With the id by which the archive knows each.
CATEGORIES = {
    "thoi-su": 1001005,
    "the-gioi": 1001002,
    "kinh-doanh": 1003159,
    "khoa-hoc-cong-nghe": 1006219,
    "goc-nhin": 1003450,
    "bat-dong-san": 1005628,
    "suc-khoe": 1003750,
    "the-thao": 1002565,
    "giai-tri": 1002691,
    "phap-luat": 1001007,
    "giao-duc": 1003497,
    "doi-song": 1002966,
    "oto-xe-may": 1001006,
    "du-lich": 1003231,
    "y-kien": 1001012,
    "tam-su": 1001014,
    "thu-gian": 1001011,
}


def _archive(wanted: Wanted) -> Iterator[Listing]:
    if not wanted.since:
        raise GecforgeError("vnexpress: the archive needs --since")
    if unknown := [name for name in wanted.categories if name not in CATEGORIES]:
        raise GecforgeError(f"vnexpress: the archive has no category {unknown[0]!r}; it has: {', '.join(CATEGORIES)}")
    last = wanted.until or dt.datetime.now(VIETNAM).date()
    days = (last - dt.timedelta(days=age) for age in range((last - wanted.since).days + 1))
    return (_archive_page(day, name) for day in days for name in wanted.categories or CATEGORIES)


def _archive_page(day: dt.date, category: str) -> Listing:
    id = CATEGORIES[category]
    start = int(dt.datetime.combine(day, dt.time(), VIETNAM).timestamp())
    path = f"/category/day/cateid/{id}/fromdate/{start}/todate/{start + _DAY - 1}/allcate/{id}"
    return Listing("category", path, is_required=False)


SITE = Newspaper(
    home="https://vnexpress.net",
    delay=1.5,
    layout=Layout(
        source="vnexpress",
        license=PUBLISHERS_RIGHTS,
        id_in_url=re.compile(r"-(\d{7,})(?:-tong-thuat)?\.html(?:[?#]|$)"),
        id_in_page=re.compile(r'(?:"article_id":|name="tt_article_id" content=")(\d+)'),
        title="h1.title-detail",
        date=("meta[name=pubdate]::attr(content)",),
        frame=".fck_detail",
        lead="p.description",
        body=".fck_detail p.Normal",
        # A photo story repeats its text in .block_thumb_slide_show. A right-aligned paragraph is the byline.
        clutter="""figure, table.tplCaption, .block_thumb_slide_show, .location-stamp, .list-news, .list_link,
            .banner-ads, p[style*="align:right"], p[style*="align: right"], p[align=right]""",
        not_text={
            VIDEO: "body.page-short, meta[name=tt_page_type][content*=video]",
            NOT_AN_ARTICLE: "meta[name=tt_page_type][content=folder], meta[name=tt_page_type][content=site]",
        },
    ),
    links=".title-news > a",
    routes={
        "category": lambda wanted: (Listing("category", f"/{name}") for name in wanted.categories or CATEGORIES),
        "rss": lambda wanted: (Listing("feed", f"/rss/{name}.rss") for name in wanted.categories or ["tin-moi-nhat"]),
        "archive": _archive,
    },
    default_route=lambda wanted: "archive" if wanted.since else "category",
    next_page=lambda first, page, number: page.css("a.next-page::attr(href), link[rel=next]::attr(href)").get(),
)
