"""Read the articles of Wikipedia's XML and CirrusSearch dumps as records."""

import html
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote
from xml.etree import ElementTree

from gecforge.pipelines.readers.columns import Fields, Record
from gecforge.pipelines.readers.lines import Lines
from gecforge.pipelines.readers.wiki.dialect import as_written, dialect, our_wikipedias
from gecforge.pipelines.readers.wiki.wikitext import plain_text
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.schemas.documents import WIKIPEDIA_LICENSE
from gecforge.schemas.exceptions import GecforgeError

SKIPPED = "\0skipped"  # the key of a record that stands for a page which is no article, with the reason
_START = "<page>"
_END = "</page>"
_WIKIPEDIA_ADDRESS = re.compile(r"(?:https?:)?//([a-z-]+)\.wikipedia\.org(?:/.*)?")
_FOOTNOTES = re.compile(r" [\^↑] ")


def _header_field(header: str, name: str) -> str | None:
    found = re.search(f"<{name}>([^<]*)<", header)
    return found[1].strip() if found else None


def _wikipedia_of(header: str) -> str | None:
    """The language of the Wikipedia that a dump's header names, or None for any other wiki.

    A database name alone proves little: hrwiki is the Croatian Wikipedia, and many a firm's wiki too. So the address
    decides. Without one, only the exact names of our own languages' Wikipedias count.
    """
    address = _header_field(header, "base")
    if address is not None:
        known = _WIKIPEDIA_ADDRESS.fullmatch(address)
        return known[1] if known else None
    if _header_field(header, "sitename") not in (None, "Wikipedia"):
        return None
    return our_wikipedias().get(_header_field(header, "dbname") or "")


def pages_of(runs: Iterable[Lines], name: str) -> Iterator[Lines]:
    """Cut a dump between pages, without parsing it. In its text a "<" is escaped, so the tags are unmistakable.

    Each part is one element, whose attributes have the database's name (viwiki) and the Wikipedia's language (vi).
    """
    rest = ""
    line = 1
    header = None
    for run in runs:
        rest += run.text
        if header is None and _START in rest:
            header = rest[: rest.index(_START)]
            rest = rest[len(header) :]
            line += header.count("\n")
        if header is not None and (last_end := rest.rfind(_END)) >= 0:
            xml = rest[: last_end + len(_END)]
            wiki = html.escape(_header_field(header, "dbname") or "")
            yield Lines(line, f'<pages wiki="{wiki}" wikipedia="{_wikipedia_of(header) or ""}">{xml}</pages>\n')
            rest = rest[len(xml) :]
            line += xml.count("\n")
        if len(rest) > LONGEST_TEXT:
            raise GecforgeError(f"{name}: line {line}: no <page> ends within the limit of {LONGEST_TEXT:,} characters")
    if header is None and rest.strip():
        raise GecforgeError(f"{name}: no <page> found; of XML files, only MediaWiki dumps are read")
    if _START in rest or (header and "<mediawiki" in header and "</mediawiki>" not in rest):
        raise GecforgeError(f"{name}: line {line}: the dump is truncated")


def _origin(wiki: str | None, wikipedia: str | None, title: str) -> Fields:
    """An article's source and title, and its address and licence if `wikipedia` gives its Wikipedia's language."""
    if wikipedia:
        url = f"https://{wikipedia}.wikipedia.org/wiki/{quote(title.replace(' ', '_'))}"
        return {"source": wiki or f"{wikipedia}wiki", "url": url, "license": WIKIPEDIA_LICENSE, "title": title}
    # Another wiki may have named its database after Wikipedia. As a source, that name would pass for the real one.
    is_misleading = wiki in our_wikipedias() or "wikipedia" in (wiki or "").lower()
    return {"source": None if is_misleading else wiki, "title": title}


def xml_records(pages: bytes, first: int, name: str, lang: str, *, keep_script: bool) -> Iterator[Record]:
    """Read a part of a dump, which starts in the line `first`. Another wiki's markup is read in the language `lang`."""
    try:
        root = ElementTree.fromstring(pages)
    except ElementTree.ParseError as error:
        cause = str(error).partition(":")[0]
        raise GecforgeError(f"{name}: line {first + error.position[0] - 1}: broken XML ({cause})") from None
    markup = dialect(root.get("wikipedia") or lang)
    for page in root.iter("page"):
        if page.findtext("ns", "0") != "0" or page.findtext("revision/model", "wikitext") != "wikitext":
            yield first, {SKIPPED: "not-an-article"}
        elif page.find("redirect") is not None:
            yield first, {SKIPPED: "redirect"}
        else:
            wikitext = page.findtext("revision[last()]/text", "")
            text = plain_text(wikitext, as_written(markup, lang, wikitext) if keep_script else markup)
            origin = _origin(root.get("wiki"), root.get("wikipedia"), page.findtext("title", ""))
            yield first, {"id": page.findtext("id"), "text": text, **origin}


def from_cirrus(record: Fields) -> Fields | None:
    """A line of a CirrusSearch dump as a document, or None for the index line before it. Other records pass."""
    if len(record) == 1 and isinstance(record.get("index"), dict):
        return None
    if not {"namespace", "title", "wiki"} <= record.keys():
        return record
    if record["namespace"] != 0:
        return {SKIPPED: "not-an-article"}
    wiki = str(record["wiki"])
    # The list of references ends the text, each behind its mark.
    text = _FOOTNOTES.split(str(record.get("text") or ""), 1)[0]
    # Such a dump has no address, only the database's name.
    origin = _origin(wiki, our_wikipedias().get(wiki), str(record["title"]))
    return {"id": record.get("page_id"), "text": text, **origin}
