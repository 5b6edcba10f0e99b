"""A few Wikipedia articles, from their /wiki/ pages and the links in their text. Dumps serve for more."""

import re
from collections import deque
from urllib.parse import quote, unquote, urlsplit

from gecforge.crawlers.pages import Layout, Skip, extract
from gecforge.crawlers.spider import Spider, Steps
from gecforge.crawlers.store import HELD, KEPT
from gecforge.schemas.documents import WIKIPEDIA_LICENSE

DELAY = 1.0
# Chinese Wikipedia converts a page to the script that the reader asks for.
_READERS = {"zh": "zh-cn"}


def layout(lang: str) -> Layout:
    return Layout(
        source=f"{lang}wiki",
        license=WIKIPEDIA_LICENSE,
        id_in_page=re.compile(r'"wgArticleId":\s*(\d+)'),
        title="h1#firstHeading",
        body=".mw-parser-output > p, .mw-parser-output section > p",
        clutter="table, figure, .thumb, .hatnote, .reference, .references, .noprint, .mw-editsection, #coordinates",
        # A red link with a colon is a template or a file that is missing.
        opaque='.mwe-math-element, p img, p code, p .error, p a.new[title*=":"]',
        not_text={"not-an-article": "body.mediawiki:not(.ns-0)", "disambiguation": "#disambig, #disambigbox"},
    )


def _title(text: str) -> str:
    """A page's name as in its URL, from a title or a link."""
    is_link = text.startswith(("/wiki/", "./", "http:", "https:"))
    name = unquote(re.sub(r"^(/wiki|\.)/", "", urlsplit(text).path if "//" in text else text.partition("#")[0]))
    return "_".join((name if is_link else text).replace("_", " ").split())


class PageSpider(Spider):
    lang: str
    titles: list[str]
    limit: int

    def walk(self) -> Steps[None]:
        self._layout, self._met = layout(self.lang), set[str]()
        queue, counts = deque(dict.fromkeys(map(_title, self.titles))), self.store.counts
        named, queued = set(queue), set(queue)
        while queue and counts[KEPT] + counts[HELD] < self.limit:
            title = queue.popleft()
            links = yield from self._page(title, title in named)
            queue += [link for link in links if link not in queued]
            queued.update(links)
        self.conclude(self._layout)

    def _page(self, title: str, is_named: bool) -> Steps[list[str]]:
        """Keep an article, and return its links. The journal has them, so a later run can follow them too."""
        path, note = f"/wiki/{quote(title)}", self.store.notes.get(title, {})
        if "skipped" in note and not is_named:
            self.store.count(note["skipped"])
            return []
        if note.get("article") not in self.store.dates:
            headers = {"Accept-Language": _READERS.get(self.lang, self.lang)}
            try:
                fetching = self.require(path, headers=headers) if is_named else self.html(title, path, headers=headers)
                response = yield from fetching
                document, page = extract(self._layout, response.text, response.url, title)
            except Skip as skip:
                self.skipped(title, self.home + path, skip, self._layout)
                return []
            self.found_text()
            hrefs = (
                page.css(self._layout.body).css('a[href^="/wiki/"]:not(.new), a[href^="./"]').xpath("@href").getall()
            )
            links = [link for link in dict.fromkeys(map(_title, hrefs)) if link and ":" not in link]
            self.store.note(title, article=document.id, links=links)
            if document.id not in self.store.dates:
                self._met.add(document.id)
                self.store.keep(document)
                return links
        note = self.store.notes[title]
        self.store.count("same-article" if note["article"] in self._met else HELD)
        self._met.add(note["article"])
        return note["links"]
