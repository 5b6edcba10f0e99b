"""The links and dates in a newspaper's feeds and sitemaps."""

import datetime as dt
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from lxml.etree import LxmlError
from parsel import Selector, SelectorList

from gecforge.crawlers.newspaper import VIETNAM
from gecforge.crawlers.outcomes import BAD_DATE, Skip


class Link(NamedTuple):
    """An entry of a listing, as it is written there."""

    href: str
    published: str | None = None
    modified: str | None = None  # so it was not published later


def day_of(text: str | None) -> dt.date | None:
    """The day in Vietnam of a time in ISO 8601 or as feeds write it. Raises Skip for one at the calendar's edge."""
    for parse in (dt.datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse((text or "").strip())
            return (moment.astimezone(VIETNAM) if moment.tzinfo else moment).date()
        except ValueError:
            continue
        except OverflowError:
            raise Skip(BAD_DATE, text or "") from None
    return None


def _entries(xml: bytes, xpath: str) -> SelectorList[Selector]:
    """None at all if this is not XML."""
    try:
        tree = Selector(body=xml.strip() or b"<empty/>", type="xml")
        tree.remove_namespaces()
        return tree.xpath(xpath)
    except (ValueError, LxmlError):
        return SelectorList()


def feed_links(xml: bytes) -> Iterator[Link]:
    """Of an RSS feed."""
    for item in _entries(xml, "//item"):
        yield Link(item.xpath("link/text()").get(""), published=item.xpath("pubDate/text()").get())


def sitemap_links(xml: bytes) -> Iterator[Link]:
    """Of a sitemap, or of an index of sitemaps."""
    for entry in _entries(xml, "//url | //sitemap"):
        yield Link(entry.xpath("loc/text()").get(""), modified=entry.xpath("lastmod/text()").get())
