"""Turn an article's page into a document, by its site's selectors."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from lxml.html import HtmlElement
from parsel import Selector

from gecforge.schemas.documents import HOLE, Document

LARGEST_PAGE = 16 << 20
NO_TEXT = "no-text"

_CODE = "script, style, iframe, noscript"
_BREAK = "\ue000"  # HTML's own line breaks are only spaces
_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')


class Skip(Exception):
    """A page that gives no document. Its arguments are the reason, and perhaps a detail."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """CSS selectors. Those that end in ::attr() are tried in turn."""

    source: str
    license: str
    id_in_url: re.Pattern[str] | None = None
    id_in_page: re.Pattern[str]
    title: str
    date: tuple[str, ...] = ()
    lead: str | None = None
    body: str
    clutter: str
    opaque: str | None = None  # parts of a sentence that have no text form
    not_text: dict[str, str] = field(default_factory=dict)  # reason -> what marks such a page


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


def extract(layout: Layout, html: str, url: str | None = None, fallback_id: str = "") -> tuple[Document, Selector]:
    """The document, and the page without its clutter. Raises Skip."""
    page = Selector(html or " ", type="html")
    for reason, marker in layout.not_text.items():
        if page.css(marker):
            raise Skip(reason)
    url = page.css("link[rel=canonical]::attr(href)").get(url)
    date = _date(page, html, layout)
    for node in page.css(layout.opaque) if layout.opaque else ():
        node.root.clear(keep_tail=True)
        node.root.text = HOLE
    for node in page.css(f"{_CODE}, {layout.clutter}"):
        if node.root.getparent() is not None:
            node.root.drop_tree()
    body = _paragraphs(page, layout.body)
    if not body:
        raise Skip(NO_TEXT)
    title = " ".join(_paragraphs(page, layout.title)) or page.css('meta[property="og:title"]::attr(content)').get("")
    text = "\n".join(dict.fromkeys(_paragraphs(page, layout.lead) + body))
    return Document(_id(layout, html, url) or fallback_id, layout.source, title, text, url, date, layout.license), page
