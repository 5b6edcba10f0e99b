"""Wikitext and page extraction beside their peers, in CPU seconds, in one run.

python benchmarks/extraction.py DUMP.xml.bz2 VNEXPRESS_PAGES_FOLDER
"""

import bz2
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import mwparserfromhell
import trafilatura
from measuring import compare, cost_of, rate

from gecforge.crawlers.pages import extract
from gecforge.crawlers.sites.vnexpress import SITE
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.wiki.dialect import dialect
from gecforge.pipelines.readers.wiki.wikitext import plain_text

READ_DUMP = """
import sys
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.readers.records import chunks_of
for chunk in chunks_of(Input(sys.argv[1], 0), ReadOptions()):
    language("vi").clean([record.get("text", "") for _, record in chunk.records()])
"""


def wikitext(dump: Path) -> None:
    xml = bz2.decompress(dump.read_bytes())
    pages = ElementTree.fromstring(xml).iterfind(".//{*}page")
    texts = [page.findtext("{*}revision/{*}text") for page in pages if page.find("{*}redirect") is None]
    ours = rate(lambda batch: language("vi").clean([plain_text(text, dialect("en")) for text in batch]), texts)
    theirs = rate(lambda batch: [mwparserfromhell.parse(text).strip_code() for text in batch], texts)
    compare("wikitext to sentences, pages", ours, "mwparserfromhell", theirs)
    first, last = xml.index(b"<page>"), xml.rindex(b"</mediawiki>")
    for times in (1, 10, 100):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "dump.xml.bz2")
            path.write_bytes(
                bz2.compress(xml[:first]) + bz2.compress(xml[first:last]) * times + bz2.compress(xml[last:])
            )
            cost = cost_of("-c", READ_DUMP, path, program=sys.executable)
        print(f"    {times:3} times the dump, start-up and bzip2 included: {cost.cpu:.1f} CPU s, {cost.memory:.2f} GB")


def articles(folder: Path) -> None:
    pages = [path.read_text(encoding="utf-8") for path in folder.glob("[ap]*.html")] * 10
    ours = rate(lambda batch: [extract(SITE.layout, page) for page in batch], pages)
    compare("article pages", ours, "trafilatura", rate(lambda batch: list(map(trafilatura.extract, batch)), pages))


if __name__ == "__main__":
    wikitext(Path(sys.argv[1]))
    articles(Path(sys.argv[2]))
