"""Read the articles of Wikipedia's XML and CirrusSearch dumps as records."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from gecforge.pipelines.readers.lines import Lines
from gecforge.pipelines.readers.wiki.dialect import dialect
from gecforge.pipelines.readers.wiki.wikitext import plain_text
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.schemas.documents import WIKIPEDIA_LICENSE
from gecforge.schemas.exceptions import GecforgeError

SKIPPED = "\0skipped"  # the key of a record that stands for a page which is no article, with the reason
_START, _END = "<page>", "</page>"
_WIKIPEDIA = re.compile(r"([a-z]{2,3})wiki")
_FOOTNOTES = re.compile(r" [\^↑] ")


class Pages(NamedTuple):
    """Whole <page> elements."""

    first: int  # the number of their first line
    xml: str
    wiki: str | None  # such as viwiki, if the dump has a header


def pages_of(runs: Iterable[Lines], name: str) -> Iterator[Pages]:
    """Cut a dump between pages, without parsing it. In its text a "<" is escaped, so the tags are unmistakable."""
    rest, line, header = "", 1, None
    for run in runs:
        rest += run.text
        if header is None and _START in rest:
            header = rest[: rest.index(_START)]
            rest, line = rest[len(header) :], 1 + header.count("\n")
        if header is not None and (end := rest.rfind(_END) + 1):
            wiki, xml = re.search(r"<dbname>(\w+)<", header), rest[: end - 1 + len(_END)]
            yield Pages(line, xml, wiki[1] if wiki else None)
            rest, line = rest[len(xml) :], line + xml.count("\n")
        if len(rest) > LONGEST_TEXT:
            raise GecforgeError(f"{name}: line {line}: no <page> ends within the limit of {LONGEST_TEXT:,} characters")
    if header is None and rest.strip():
        raise GecforgeError(f"{name}: no <page> found; of XML files, only MediaWiki dumps are read")
    if _START in rest or (header and "<mediawiki" in header and "</mediawiki>" not in rest):
        raise GecforgeError(f"{name}: line {line}: the dump is truncated")


def _article(wiki: str, id: object, title: str, text: str) -> dict[str, Any]:
    record = {"id": id, "source": wiki, "text": text}
    if known := _WIKIPEDIA.fullmatch(wiki):
        url = f"https://{known[1]}.wikipedia.org/wiki/{quote(title.replace(' ', '_'))}"
        record |= {"url": url, "license": WIKIPEDIA_LICENSE}
    return record


def _language_of(wiki: str, lang: str) -> str:
    known = _WIKIPEDIA.fullmatch(wiki)
    return known[1] if known else lang


def xml_records(pages: Pages, name: str, lang: str) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        root = ElementTree.fromstring(f"<pages>{pages.xml}</pages>")
    except ElementTree.ParseError as error:
        cause = str(error).partition(":")[0]
        raise GecforgeError(f"{name}: line {pages.first + error.position[0] - 1}: broken XML ({cause})") from None
    wiki = pages.wiki or f"{lang}wiki"
    for page in root.iter("page"):
        if page.findtext("ns", "0") != "0" or page.findtext("revision/model", "wikitext") != "wikitext":
            yield pages.first, {SKIPPED: "not-an-article"}
        elif page.find("redirect") is not None:
            yield pages.first, {SKIPPED: "redirect"}
        else:
            text = plain_text(page.findtext("revision[last()]/text", ""), dialect(_language_of(wiki, lang)))
            yield pages.first, _article(wiki, page.findtext("id"), page.findtext("title", ""), text)


def from_cirrus(record: dict[str, Any]) -> dict[str, Any] | None:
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
    return _article(wiki, record.get("page_id"), str(record["title"]), text)
