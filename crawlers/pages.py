"""Turn an article's page into a document, by its site's selectors."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from lxml.html import HtmlElement
from parsel import Selector

from gecforge.crawlers.links import is_under, resolve
from gecforge.crawlers.outcomes import BAD_PAGE, NO_TEXT, UNRECOGNISED, Skip
from gecforge.schemas.documents import HOLE, Document

LARGEST_PAGE = 16 << 20  # bytes; the longest articles of Wikipedia have about 3 MB

_CODE = "script, style, iframe, noscript"
_OUTER_TAGS = ("body", "article")  # These sites always close them.
_OTHER_WIKI = "mediawiki"  # the source of a page from outside a layout's domain
_BREAK = "\ue000"  # stands for <br>, since HTML's own line breaks are only spaces
_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where a site's pages hold each part of an article, as CSS selectors."""

    source: str
    license: str
    domain: str | None = None  # of a wiki; other wikis share its markup, and must not get its name or its licence
    id_in_url: re.Pattern[str] | None = None
    id_in_page: re.Pattern[str]
    title: str
    date: tuple[str, ...] = ()  # each ends in ::attr(); they are tried in turn
    frame: str  # what every article has, even one without text
    lead: str | None = None
    body: str
    clutter: str  # captions, bylines and boxes, which are left out
    opaque: str | None = None  # parts of a sentence that have no text form
    not_text: dict[str, str] = field(default_factory=dict)  # for each reason to skip a page, what marks it


def extract(layout: Layout, html: str, url: str | None = None, fallback_id: str = "") -> tuple[Document, Selector]:
    """The document, and the page without its clutter. Raises Skip, and nothing else, whatever the page holds."""
    try:
        return _extract(layout, html, url, fallback_id)
    except Skip:
        raise
    except Exception as error:  # lxml refuses control characters, and has limits of its own.
        raise Skip(BAD_PAGE, str(error)) from None


def _extract(layout: Layout, html: str, url: str | None, fallback_id: str) -> tuple[Document, Selector]:
    page = Selector(html or " ", type="html")
    for reason, marker in layout.not_text.items():
        if page.css(marker):
            raise Skip(reason)
    url = _canonical(page, url)
    date = _date(page, html, layout)
    _remove_clutter(page, layout)
    body = _paragraphs(page, layout.body)
    if not body:
        raise Skip(NO_TEXT if page.css(layout.frame) and not _is_cut_short(html) else UNRECOGNISED)
    title = " ".join(_paragraphs(page, layout.title)) or page.css('meta[property="og:title"]::attr(content)').get("")
    is_other_wiki = layout.domain and not is_under(resolve(url or ""), layout.domain)
    document = Document(
        id=_id(layout, html, url) or fallback_id,
        source=_OTHER_WIKI if is_other_wiki else layout.source,
        title=title,
        text="\n".join(dict.fromkeys(_paragraphs(page, layout.lead) + body)),
        url=url,
        date=date,
        license=None if is_other_wiki else layout.license,
    )
    return document, page


def _is_cut_short(html: str) -> bool:
    """A parser closes what is left open, so a page that broke off above its text would pass for one that has none."""
    return any(f"<{tag}" in html and f"</{tag}" not in html for tag in _OUTER_TAGS)


def _canonical(page: Selector, url: str | None) -> str | None:
    """The address that the page gives as its own, which a mirror and a saved copy keep; else where it came from."""
    link = page.css("link[rel=canonical]::attr(href)").get()
    canonical = resolve(link, url) if link else None
    return canonical.href if canonical else url


def _remove_clutter(page: Selector, layout: Layout) -> None:
    for node in page.css(layout.opaque) if layout.opaque else ():
        node.root.clear(keep_tail=True)
        node.root.text = HOLE
    for node in page.css(f"{_CODE}, {layout.clutter}"):
        if node.root.getparent() is not None:
            node.root.drop_tree()


def _paragraphs(page: Selector, selector: str | None) -> list[str]:
    found = []
    for node in page.css(selector) if selector else ():
        element: HtmlElement = node.root
        for line_break in element.iter("br"):
            line_break.tail = _BREAK + (line_break.tail or "")
        found += [" ".join(line.split()) for line in element.text_content().split(_BREAK)]
    return list(filter(None, found))


def _date(page: Selector, html: str, layout: Layout) -> str | None:
    for text in [*(page.css(selector).get("") for selector in layout.date), *_PUBLISHED.findall(html)]:
        try:
            return datetime.fromisoformat("".join(text.split())).isoformat()
        except ValueError:
            continue
    return None


def _id(layout: Layout, html: str, url: str | None) -> str | None:
    found = (layout.id_in_url and url and layout.id_in_url.search(url)) or layout.id_in_page.search(html)
    return found[1] if found else None
