"""The links and dates in a newspaper's feeds and sitemaps."""

import datetime as dt
import gzip
import re
import zlib
from email.utils import parsedate_to_datetime
from io import BytesIO
from typing import Any, NamedTuple

from lxml import etree

from gecforge.crawlers.newspaper import VIETNAM
from gecforge.crawlers.outcomes import BAD_DATE, BAD_LISTING, TOO_LARGE, Skip

LARGEST_LISTING = 52_428_800  # bytes once unpacked: the sitemap protocol's limit
_GZIP_MAGIC = b"\x1f\x8b"


class Link(NamedTuple):
    """An entry of a listing, as it is written there."""

    href: str
    published: str | None = None
    modified: str | None = None  # so it was not published later


class Entries(NamedTuple):
    """What a feed or a sitemap holds."""

    links: list[Link]
    is_damaged: bool  # Then these are the links that could still be read.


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


def _unpacked(body: bytes) -> bytes:
    """A gzip file is known by its first bytes, since its name and its Content-Type often say otherwise."""
    if not body.startswith(_GZIP_MAGIC):
        return body
    try:
        xml = gzip.GzipFile(fileobj=BytesIO(body)).read(LARGEST_LISTING + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Skip(BAD_LISTING, f"damaged gzip: {error}") from None
    if len(xml) > LARGEST_LISTING:
        raise Skip(TOO_LARGE, f"it unpacks to more than {LARGEST_LISTING:,} bytes")
    return xml


def _parsed(body: bytes, kind: str, root_names: tuple[str, ...]) -> tuple[Any, bool]:
    """The root element, and whether the XML is damaged. Raises Skip unless the root has one of these names."""
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    try:
        root = etree.fromstring(_unpacked(body).lstrip(), parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None or re.split("[}:]", root.tag)[-1] not in root_names:
        raise Skip(BAD_LISTING, f"this is not a {kind}")
    return root, bool(parser.error_log.filter_from_fatals())


def feed_entries(body: bytes) -> Entries:
    """Read an RSS feed. Raises Skip if it is none."""
    root, is_damaged = _parsed(body, "feed", ("rss", "RDF"))
    items = root.iter("{*}item")
    links = [Link(item.findtext("{*}link", ""), published=item.findtext("{*}pubDate")) for item in items]
    return Entries(links, is_damaged)


def sitemap_entries(body: bytes) -> Entries:
    """Read a sitemap, or an index of sitemaps. Raises Skip if it is neither."""
    root, is_damaged = _parsed(body, "sitemap", ("urlset", "sitemapindex"))
    entries = root.iter("{*}url", "{*}sitemap")
    links = [Link(entry.findtext("{*}loc", ""), modified=entry.findtext("{*}lastmod")) for entry in entries]
    return Entries(links, is_damaged or not all(link.href for link in links))
