"""A few Wikipedia articles, from their /wiki/ pages and the links in their text. Dumps serve for more."""

import re
from collections import deque
from urllib.parse import quote, unquote

from ada_url import URL
from parsel import Selector

from gecforge.crawlers import outcomes
from gecforge.crawlers.links import base_of
from gecforge.crawlers.outcomes import Skip
from gecforge.crawlers.pages import Layout, extract
from gecforge.crawlers.skips import Skips
from gecforge.crawlers.spider import Spider, Steps, html_of
from gecforge.schemas.documents import WIKIPEDIA_LICENSE
from gecforge.schemas.exceptions import GecforgeError

DELAY = 1.0  # seconds between requests
_ARTICLES = "/wiki/"
# Chinese Wikipedia converts a page to the script that the reader asks for.
_ACCEPT_LANGUAGE = {"zh": "zh-cn"}


def home_of(lang: str) -> str:
    """The address of a language's Wikipedia."""
    return f"https://{lang}.wikipedia.org"


def layout(lang: str) -> Layout:
    """Return a layout for both of MediaWiki's parsers: the older one, and Parsoid, which puts text in sections."""
    return Layout(
        source=f"{lang}wiki",
        license=WIKIPEDIA_LICENSE,
        domain="wikipedia.org",
        id_in_page=re.compile(r'"wgArticleId":\s*(\d+)'),
        title="h1#firstHeading",
        frame=".mw-parser-output",
        body=".mw-parser-output > p, .mw-parser-output section > p",
        clutter="table, figure, .thumb, .hatnote, .reference, .references, .noprint, .mw-editsection, #coordinates",
        # A red link with a colon is a template or a file that is missing.
        opaque='.mwe-math-element, p img, p code, p .error, p a.new[title*=":"]',
        not_text={
            outcomes.NOT_AN_ARTICLE: "body.mediawiki:not(.ns-0)",
            outcomes.DISAMBIGUATION: "#disambig, #disambigbox",
        },
    )


def _with_underscores(title: str) -> str:
    return "_".join(title.replace("_", " ").split())


class PageSpider(Spider):
    """Fetches the pages `titles` and those that they lead to, nearest first, up to `limit`."""

    lang: str
    titles: list[str]  # as the user typed them: titles or addresses
    limit: int

    def walk(self) -> Steps[None]:
        self._layout = layout(self.lang)
        self._skips = Skips(self.store, self._layout)
        self._met: set[str] = set()  # ids of articles; several titles may redirect to one
        queue = deque(dict.fromkeys(map(self._typed_title, self.titles)))
        named = set(queue)
        queued = set(queue)
        while queue and self.store.articles < self.limit:
            title = queue.popleft()
            linked = yield from self._visit(title, title in named)
            queue += [title for title in linked if title not in queued]
            queued.update(linked)
        self._skips.conclude(self.home)

    def _title_at(self, url: URL | None) -> str | None:
        """The page of this wiki that an address shows, if it shows one."""
        if url is None or not url.pathname.startswith(_ARTICLES):
            return None
        if url.origin != self.home and url.host != f"{self.lang}.m.wikipedia.org":
            return None
        return _with_underscores(unquote(url.pathname.removeprefix(_ARTICLES)))

    def _typed_title(self, typed: str) -> str:
        if not typed.startswith((_ARTICLES, "./", "http://", "https://")):
            return _with_underscores(typed)
        # Chinese Wikipedia also shows each page under /zh-cn/ and the like.
        link = re.sub(r"(?<=\.org)/zh-\w+/", _ARTICLES, typed)
        if title := self._title_at(self.locate(link, self.home + _ARTICLES)):
            return title
        raise GecforgeError(f"{typed}: not a page of {self.home}; give its title, or choose the language with --lang")

    def _linked_titles(self, page: Selector, url: str) -> list[str]:
        """The articles that the text links to. A title with a colon is in another namespace, as a file's is."""
        base = base_of(page, url)
        titles = []
        for link in page.css(self._layout.body).css("a[href]:not(.new)::attr(href)").getall():
            target = self.locate(link, base)
            title = self._title_at(target)
            if target and title and ":" not in title and "redlink=" not in target.search:
                titles.append(title)
        return list(dict.fromkeys(titles))

    def _visit(self, title: str, is_named: bool) -> Steps[list[str]]:
        """Keep an article, and return its links. The journal has them, so a later run can follow them too."""
        if not is_named and self._skips.is_final(title):
            return []
        id = self.store.recall(title, "article")
        linked = self.store.recall(title, "leads_to")
        # A starting page that led nowhere is read again, or the folder could never grow.
        if id not in self.store.dates or linked is None or (is_named and not linked):
            return (yield from self._download(title, is_named))
        self._count_again(id)
        return linked

    def _download(self, title: str, is_named: bool) -> Steps[list[str]]:
        path = _ARTICLES + quote(title)
        headers = {"Accept-Language": _ACCEPT_LANGUAGE.get(self.lang, self.lang)}
        try:
            if is_named:
                response = yield from self.require(path, headers=headers)
            else:
                response = yield from self.fetch_article(title, path, headers=headers)
            document, page = extract(self._layout, html_of(response), response.url, title)
        except Skip as skip:
            self._skips.add(title, self.home + path, skip)
            return []
        self._skips.found_text()
        linked = self._linked_titles(page, response.url)
        self.store.note(title, article=document.id, leads_to=linked)
        if document.id in self.store.dates:
            self._count_again(document.id)
        else:
            self._met.add(document.id)
            self.store.keep(document)
        return linked

    def _count_again(self, id: str) -> None:
        self.store.count(outcomes.SAME_ARTICLE if id in self._met else outcomes.HELD)
        self._met.add(id)
