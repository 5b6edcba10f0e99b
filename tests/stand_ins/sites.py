"""Small sites in the markup of the real ones, served on loopback."""

import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

from conftest import DOCUMENTS


class Reply(NamedTuple):
    status: int = 200
    body: str | bytes = ""
    headers: tuple = ()
    wait: float = 0


def redirect(to):
    return Reply(302, headers=(("Location", to),))


class Site(ThreadingHTTPServer):
    """`pages` maps a path to its text, to a Reply, or to a list of those that are used up in turn."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.home = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.log = []  # each request's path and time
        self.agents = set()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def hits(self):
        return Counter(path for path, _ in self.log)

    def handle_error(self, request, address):
        """Crawlers hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        self.server.log.append((path, time.monotonic()))
        self.server.agents.add(self.headers["User-Agent"])
        reply = self.server.pages.get(path, Reply(404))
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        status, body, headers, wait = reply if isinstance(reply, Reply) else Reply(body=reply)
        is_text = isinstance(body, str)
        body = body.encode() if is_text else body
        if self.headers["Range"] and status == 200:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            headers = (("Content-Range", f"bytes {first}-{min(last, len(body) - 1)}/{len(body)}"),)
            status, body = 206, body[first : last + 1]
        time.sleep(wait)
        self.send_response(status)
        kind = "text/html; charset=utf-8" if is_text else "application/octet-stream"
        for header in (*headers, ("Content-Type", kind), ("Content-Length", len(body))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def paragraphs(number):
    return [sentence.rstrip(".") + "." for sentence in DOCUMENTS[number].split(". ")]


def express_path(number):
    return f"/bai-so-{number}-{5000000 + number}.html"


def express_article(number, day=20, body_class="fck_detail "):
    lead, *body = paragraphs(number)
    return f"""<html><head><meta name="tt_page_type" content="article">
<meta name="pubdate" content="2026-11-{day:02}T08:00:00+07:00"></head><body><article class="{body_class}">
<h1 class="title-detail">Bài số {number}</h1><p class="description"><span class="location-stamp">Huế</span>{lead}</p>
<figure><p class="Image">Chú thích ảnh.</p></figure>
{"".join(f'<p class="Normal">{text}<script>track()</script></p>' for text in body)}
<p class="Normal" style="text-align:right;">Tác Giả</p></article></body></html>"""


def express_listing(paths, next_page=None):
    links = (
        f'<h3 class="title-news"><a href="{path}">Bài</a><span><a href="{path}#box">9</a></span></h3>' for path in paths
    )
    return "".join(links) + (f'<a class="next-page" href="{next_page}">Sau</a>' if next_page else "")


def youth_path(number):
    return f"/bai-so-{number}-1852611201134{number:05}.htm"


def youth_article(number, day=20):
    lead, *body = paragraphs(number)
    return f"""<html><head><meta property="article:published_time" content="2026-11-{day:02}T12:00:00+07:00"></head>
<body><h1 class="detail-title"><span>Bài số {number}</span></h1><div class="detail-sapo">{lead}</div>
<div class="detail-content" data-role="content"><div class="VCSortableInPreviewMode"><p>Chú thích.</p></div>
{"".join(f"<p>{text}</p>" for text in body)}<div type="RelatedNewsBox"><p>Tin khác.</p></div></div></body></html>"""


def youth_listing(paths):
    links = "".join(f'<a class="box-category-link-title" href="{path}">Bài</a>' for path in paths)
    return f"{links}<input type='hidden' id='hdZoneId' value='1854'>"


def sitemap(kind, urls):
    entries = "".join(f"<{kind}><loc>{url}</loc></{kind}>" for url in urls)
    root = "urlset" if kind == "url" else "sitemapindex"
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def wiki_page(number, links, prefix="/wiki/", head=None):
    """By default it says, as Wikipedia's pages and their mirrors do, that its own address is on Wikipedia."""
    anchors = " ".join(f'<a href="{prefix}{link}"></a>' for link in links)
    head = f'<link rel="canonical" href="https://vi.wikipedia.org/wiki/B%C3%A0i_{number}">' if head is None else head
    return f"""<html><head>{head}<script>RLCONF={{"wgArticleId":{number}}}</script></head><body class="mediawiki ns-0">
<h1 id="firstHeading">Bài {number}</h1><div class="mw-parser-output">
<table><tr><td><p>Hộp thông tin.</p></td></tr></table>
<p>{DOCUMENTS[number]}<sup class="reference">[1]</sup>{anchors}</p>
<p>Diện tích bằng <span class="mwe-math-element">x</span> mét vuông.</p></div></body></html>"""
