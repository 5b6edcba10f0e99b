import bz2
import gzip
import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from itertools import pairwise

import psutil
import pytest
from conftest import COMMAND, DOCUMENTS, records_of, rows_of, run
from parsel import Selector
from stand_ins.sites import (
    Reply,
    Site,
    express_article,
    express_listing,
    express_path,
    paragraphs,
    redirect,
    sitemap,
    wiki_page,
    youth_article,
    youth_listing,
    youth_path,
)

import gecforge
from gecforge.schemas.documents import HOLE

DIRECT = os.environ | {"no_proxy": "127.0.0.1"}


@pytest.fixture
def site():
    with Site() as served:
        yield served
        served.shutdown()


@pytest.fixture
def other_site():
    with Site() as served:
        yield served
        served.shutdown()


@pytest.fixture
def express(site):
    """Six articles on three pages, a day apart and newest first."""
    site.pages |= {express_path(number): express_article(number, 20 - number) for number in range(6)}
    for at, path in enumerate(["/thoi-su", "/thoi-su-p2", "/thoi-su-p3"]):
        site.pages[path] = express_listing(map(express_path, (2 * at, 2 * at + 1)), at < 2 and f"/thoi-su-p{at + 2}")
    return site


def arguments(site, out, name="vnexpress", *more):
    more = ["--category", "thoi-su", *more] if name == "vnexpress" else more
    return ["crawl", name, "--out", out, "--contact", "lan@example.org", "--home", site.home, "--delay", "0", *more]


def crawl(site, out, *more, status=0):
    result = run(*arguments(site, out, *more), env=DIRECT)
    assert result.returncode == status and result.stderr.count("\n") == status, result.stderr
    return result


def skipped(summary):
    return set(summary.strip(".\n").partition("Skipped: ")[2].split(", "))


def titles(out):
    return [int(record["title"].split()[-1]) for path in out.glob("*.jsonl") for record in records_of(path)]


def test_pages_are_followed_and_build_reads_the_result(express, tmp_path):
    twin = express_path(0).replace(".html", "-tong-thuat.html")
    express.pages["/thoi-su-p3"] += express_listing([twin, "/ten-moi-5000001.html"])
    assert "Kept 6 new" in crawl(express, tmp_path / "news").stdout
    assert records_of(tmp_path / "news/vnexpress.jsonl")[0] == {
        "id": "5000000",
        "source": "vnexpress",
        "title": "Bài số 0",
        "text": "\n".join(paragraphs(0)),
        "url": express.home + express_path(0),
        "date": "2026-11-20T08:00:00+07:00",
        "license": "all rights reserved",
    }
    assert set(express.hits().values()) == {1} and len(express.log) == 1 + 3 + 6
    [agent] = express.agents
    assert agent.startswith("gecforge/") and "(lan@example.org) Scrapy/" in agent

    assert run("build", tmp_path / "news", "--out", tmp_path / "built").returncode == 0
    origins = {(row["target"], row["url"], row["license"]) for row in rows_of(tmp_path / "built")}
    assert origins == {
        (text, express.home + express_path(number), "all rights reserved")
        for number in range(6)
        for text in paragraphs(number)
    }


@pytest.mark.slow
def test_a_later_crawl_fetches_only_what_is_new(express, tmp_path):
    express.pages[express_path(1)] = '<body class="page-short"></body>'
    assert "Kept 3 new, 0 already held. Skipped: video 1." in crawl(express, tmp_path, "vnexpress", "--limit", 3).stdout
    express.log.clear()
    express.pages["/thoi-su"] = express_listing([express_path(9)]) + express.pages["/thoi-su"]
    express.pages[express_path(9)] = express_article(9)
    assert "Kept 1 new, 3 already held." in crawl(express, tmp_path, "vnexpress", "--limit", 4).stdout
    assert [path for path in express.hits() if path.endswith(".html")] == [express_path(9)]
    assert titles(tmp_path) == [0, 2, 3, 9]


@pytest.mark.slow
def test_faults_of_single_pages(express, other_site, tmp_path):
    express.pages["/"] = express_article(30)
    express.pages["/thoi-su-p3"] += express_listing(
        [*map(express_path, range(6, 11)), other_site.home + express_path(11)]
    )
    express.pages["/robots.txt"] = f"User-agent: *\nDisallow: {express_path(10)}"
    express.pages |= {
        express_path(0): [Reply(429, headers=(("Retry-After", "2"),)), express_article(0)],
        express_path(1): [Reply(500), express_article(1)],
        express_path(2): [Reply(body=express_article(2), wait=3), express_article(2)],
        express_path(3): redirect("/"),
        express_path(4): Reply(500),
        express_path(6): redirect(other_site.home + express_path(6)),
        express_path(7): "x" * (17 << 20),
        express_path(8): '<article class="fck_detail"><div id="quiz"></div></article>',
    }
    summary = crawl(express, tmp_path, "vnexpress", "--timeout", 1.5).stdout
    assert titles(tmp_path) == [0, 1, 2, 5]
    assert skipped(summary) == {
        *("off-site 2", "redirect-to-home 1", "failed 1", "too-large 1", "no-text 1", "not-found 1", "robots.txt 1")
    }
    first, second = (moment for path, moment in express.log if path == express_path(0))
    assert second - first >= 2
    assert other_site.log == [] and not {"/", express_path(10)} & set(express.hits())

    express.pages[express_path(4)] = express_article(4)
    assert "Kept 1 new, 4 already held." in crawl(express, tmp_path).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "pages, message",
    [
        (
            {"/robots.txt": "User-agent: *\nAllow: /\n\nUser-agent: GPTBot\nUser-agent: Scrapy\nDisallow: /\n"},
            '"User-agent: Scrapy" / "Disallow: /". gecforge does not go around a refusal. What is left: ask',
        ),
        ({"/robots.txt": Reply(403)}, "refuses us with HTTP 403"),
        ({"/robots.txt": Reply(503)}, "robots.txt: failed (HTTP 503)"),
        ({"/robots.txt": redirect("/robots.txt")}, "robots.txt: failed (max redirections reached)"),
        ({"/robots.txt": "#" * (17 << 20)}, "robots.txt: too-large"),
        ({"/robots.txt": Reply(429, headers=(("Retry-After", "86400"),))}, "asks us to wait 86,400 s"),
    ],
)
def test_a_refusal_stops_the_crawl_at_once(express, tmp_path, pages, message):
    express.pages |= pages
    assert message in crawl(express, tmp_path, status=1).stderr
    assert set(express.hits()) == {"/robots.txt"}


@pytest.mark.slow
@pytest.mark.parametrize("hops", [1, 5])
def test_robots_txt_is_followed_to_another_host_and_binds_the_first(express, other_site, tmp_path, hops):
    # The last hop is to a home page, which for an article would be a dead end.
    places = [(express, "/robots.txt"), *((other_site, f"/{hop}") for hop in range(1, hops)), (other_site, "/")]
    for (host, path), (next_host, next_path) in pairwise(places):
        host.pages[path] = redirect(next_host.home + next_path)
    other_site.pages["/"] = f"User-agent: *\nDisallow: {express_path(1)}"
    express.pages[express_path(2)] = redirect(other_site.home + express_path(2))
    assert skipped(crawl(express, tmp_path).stdout) == {"robots.txt 1", "off-site 1"}
    assert titles(tmp_path) == [0, 3, 4, 5] and len(other_site.log) == hops


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply, fetched",
    [
        (Reply(418, "User-agent: *\nDisallow: /"), [0, 1]),
        (f"\ufeffUser-agent: *\n{'#' * (600 << 10)}\nDisallow: {express_path(0)}", [1, 2]),
    ],
    ids=["unavailable", "long"],
)
def test_what_robots_txt_allows(express, tmp_path, reply, fetched):
    express.pages["/robots.txt"] = reply
    crawl(express, tmp_path, "vnexpress", "--limit", 2)
    assert titles(tmp_path) == fetched


# The command, with a clock on which each article takes ten hours.
SLOWLY = """
import sys
from pathlib import Path
from gecforge.cli.main import main
from gecforge.crawlers import spider

documents = Path(sys.argv[sys.argv.index("--out") + 1], "vnexpress.jsonl")
spider.time = lambda: 10 * 3600 * documents.read_bytes().count(b"\\n") if documents.exists() else 0
main()
"""


def closing(number):
    return f"User-agent: *\nDisallow: {express_path(number)}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "later, fetched, readings, status",
    [
        ([closing(3)], [0, 1, 2, 4, 5], 2, 0),
        ([Reply(404)], [0, 1, 2, 3, 4, 5], 2, 0),
        ([Reply(501)], [0, 1, 2, 3, 5], 3, 0),
        ([Reply(501), closing(5)], [0, 1, 2, 3, 4], 3, 0),
        (["User-agent: *\nDisallow: /"], [0, 1, 2], 2, 1),
        ([Reply(403)], [0, 1, 2], 2, 1),
    ],
    ids=["changed", "gone", "unreachable", "back", "closed", "refused"],
)
def test_robots_txt_is_read_again_after_a_day(express, tmp_path, later, fetched, readings, status):
    express.pages["/robots.txt"] = [closing(4), *later]
    command = [sys.executable, "-c", SLOWLY, *arguments(express, tmp_path)]
    result = subprocess.run(command, env=DIRECT, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr.count("\n")) == (status, status), result.stderr
    assert (titles(tmp_path), express.hits()["/robots.txt"]) == (fetched, readings)


@pytest.mark.slow
def test_a_refused_article_stops_one_crawl_but_not_every_one(express, tmp_path):
    express.pages[express_path(1)] = Reply(403)
    assert "--from-files" in crawl(express, tmp_path, status=1).stderr and titles(tmp_path) == [0]
    assert "refused 1" in crawl(express, tmp_path).stdout and titles(tmp_path) == [0, 2, 3, 4, 5]


@pytest.mark.slow
def test_a_bad_page_or_link_is_skipped_and_counted(express, tmp_path):
    express.pages[express_path(0)] = express_article(0).replace("<script>", "<br>\x0b<script>")
    express.pages[express_path(1)] = express_article(1).replace("<script>", "<br>\x1f<script>")
    express.pages[express_path(2)] = express_article(2).replace("2026-11-20T08:00:00+07", "9999-12-31T23:00:00-08")
    express.pages["/thoi-su"] += express_listing(["http://[bad", "http://a:99999/x-5000009.html"])
    express.pages["/thoi-su-p3"] += express_listing([], next_page="//[")
    assert skipped(crawl(express, tmp_path).stdout) == {"bad-page 2", "bad-date 1", "bad-link 3"}
    assert titles(tmp_path) == [3, 4, 5]

    item = "<item><link>{}</link><pubDate>{}</pubDate></item>"
    express.pages |= {express_path(number): express_article(number) for number in (6, 7)}
    express.pages["/rss/thoi-su.rss"] = "<rss>{}{}{}</rss>".format(
        item.format(express_path(6), "0001-01-01T00:00:00+09:00"),
        item.format("http://[bad", ""),
        item.format(express_path(7), "yesterday"),
    )
    assert skipped(crawl(express, tmp_path, "vnexpress", "--route", "rss").stdout) == {"bad-date 1", "bad-link 1"}
    assert titles(tmp_path) == [3, 4, 5, 7]


@pytest.mark.slow
def test_a_passing_failure_is_never_final(express, other_site, tmp_path):
    sized = "/ao-big-size-5000006.html"
    failures = {
        sized: Reply(wait=2),
        express_path(7): redirect("/"),
        express_path(8): "<html><body><h1>Checking your browser before accessing the site</h1></body></html>",
        express_path(9): redirect("/dang-nhap"),
        express_path(10): redirect(other_site.home + "/captcha"),
        express_path(11): Reply(404),
        express_path(12): '<meta name="tt_page_type" content="site">',
        express_path(13): "",
        express_path(14): b"\x00\x01",
    }
    quiz = express_path(15)
    express.pages |= failures | {"/dang-nhap": "Xin mời.", quiz: '<article class="fck_detail"></article>'}
    express.pages["/thoi-su"] += express_listing([*failures, quiz])
    # The first release noted such failures as final.
    (tmp_path / ".vnexpress.journal").write_text('{"id":"5000001","skipped":"too-large"}\n')
    assert "failed 1" in skipped(crawl(express, tmp_path, "vnexpress", "--timeout", 0.5).stdout)
    assert titles(tmp_path) == list(range(6))

    express.pages |= {path: express_article(number) for number, path in enumerate(failures, 6)}
    assert skipped(crawl(express, tmp_path).stdout) == {"no-text 1"}
    assert titles(tmp_path) == list(range(15)) and express.hits()[quiz] == 1


@pytest.mark.slow
def test_pages_that_always_fail_do_not_stop_every_run(express, tmp_path):
    broken = [express_path(number) for number in range(10, 22)]
    express.pages |= dict.fromkeys(broken, Reply(501)) | {"/thoi-su-p3": Reply(501)}
    express.pages["/thoi-su"] += express_listing(broken)
    assert "10 pages in a row failed" in crawl(express, tmp_path, status=1).stderr
    assert "Kept 2 new, 2 already held. Skipped: failed 13." in crawl(express, tmp_path).stdout


@pytest.mark.slow
def test_links_are_resolved_as_a_browser_does(site, tmp_path):
    paths = [f"/muc{express_path(number)}" for number in range(7)]
    site.pages |= {path: express_article(number) for number, path in enumerate(paths)}
    links = [
        paths[0].removeprefix("/muc/"),
        f"../muc/./khac/..{express_path(1)}",
        f" \n{paths[2][:9]}\t{paths[2][9:]} ",
        paths[3].replace("/", "\\"),
        site.home.removeprefix("http:") + paths[4],
        site.home.upper() + paths[5] + "#binh-luan",
    ]
    site.pages["/thoi-su"] = '<base href="/muc/">' + express_listing(links, next_page="?trang=2")
    site.pages["/muc/?trang=2"] = express_listing([paths[6].removeprefix("/muc/")])
    crawl(site, tmp_path)
    assert titles(tmp_path) == list(range(7))


@pytest.mark.slow
def test_crawl_delay_is_obeyed(express, tmp_path):
    express.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.5"
    crawl(express, tmp_path, "vnexpress", "--limit", 2)
    moments = [moment for _, moment in express.log]
    assert moments[-1] - moments[0] >= 3 * 0.45


@pytest.mark.slow
@pytest.mark.parametrize("broken, selector", [("articles", ".fck_detail p.Normal"), ("listing", ".title-news > a")])
def test_a_redesign_fails_and_names_the_selector(express, tmp_path, broken, selector):
    before = dict(express.pages)
    express.pages |= {express_path(number): express_article(number, body_class="new") for number in range(6)}
    if broken == "listing":
        express.pages["/thoi-su"] = "<p>Trang mới</p>"
    assert f"the selector '{selector}' finds no" in crawl(express, tmp_path, status=1).stderr
    express.pages = before
    assert "Kept 6 new" in crawl(express, tmp_path).stdout


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_crawl_resumes_with_nothing_lost_or_doubled(express, tmp_path, stop):
    express.pages[express_path(3)] = [Reply(wait=30), express_article(3)]
    command = [COMMAND, *map(str, arguments(express, tmp_path))]
    with subprocess.Popen(command, env=DIRECT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as crawler:
        while express_path(3) not in express.hits():
            assert crawler.poll() is None
            time.sleep(0.05)
        assert not [port for port in psutil.Process(crawler.pid).net_connections() if port.status == psutil.CONN_LISTEN]
        assert "another crawl" in crawl(express, tmp_path, status=1).stderr
        crawler.send_signal(stop)
        try:
            out, errors = crawler.communicate(timeout=10)
        finally:
            crawler.kill()
        assert crawler.returncode and "Traceback" not in errors and (stop == signal.SIGKILL or "Kept 3 new" in out)
    with (tmp_path / "vnexpress.jsonl").open("a") as file:
        file.write('{"id": "5000003", "text": "cut sh')
    crawl(express, tmp_path)
    assert titles(tmp_path) == list(range(6)) and express.hits()[express_path(0)] == 1


@pytest.mark.slow
def test_dates_end_the_paging(express, tmp_path):
    crawl(express, tmp_path, "vnexpress", "--route", "category", "--since", "2026-11-19", "--until", "2026-11-19")
    assert titles(tmp_path) == [1] and "/thoi-su-p3" not in express.hits()
    crawl(express, tmp_path)
    assert sorted(titles(tmp_path)) == list(range(6))


@pytest.mark.slow
def test_the_archive_and_the_feed(express, tmp_path):
    day = "/category/day/cateid/1001005/fromdate/1794934800/todate/1795021199/allcate/1001005"  # 2026-11-18 at +07:00
    express.pages[day] = express_listing([express_path(2)])
    crawl(express, tmp_path, "vnexpress", "--since", "2026-11-17", "--until", "2026-11-18")
    assert titles(tmp_path) == [2]
    item = "<item><link>{}</link><pubDate>Fri, {} Nov 26 12:00:00 +0700</pubDate></item>"
    items = "".join(item.format(express.home + express_path(number), 20 - number) for number in (0, 5))
    express.pages["/rss/thoi-su.rss"] = f"<rss><channel>{items}</channel></rss>"
    crawl(express, tmp_path, "vnexpress", "--route", "rss", "--since", "2026-11-19")
    assert titles(tmp_path) == [2, 0] and express_path(5) not in express.hits()


@pytest.mark.slow
def test_thanh_nien(site, other_site, tmp_path):
    site.pages |= {youth_path(number): youth_article(number, day) for number, day in enumerate((20, 17, 3, 2, 1))}
    parts = {"2026-11-1-5": [2], "2026-11-16-20": [0, 1], "2011-6-26-30": [4]}
    for name, numbers in parts.items():
        urls = [site.home + youth_path(number) for number in numbers] + [f"{site.home}/author/ten-185446.htm"]
        site.pages[f"/sitemaps/sitemaps-{name}.xml"] = sitemap("url", urls)
    urls = [
        f"{site.home}/sitemaps/{name}.xml" for name in ("categories-sitemap", *(f"sitemaps-{name}" for name in parts))
    ]
    site.pages["/sitemap.xml"] = sitemap("sitemap", [*urls, f"{other_site.home}/sitemaps/sitemaps-2026-11-6-10.xml"])
    crawl(site, tmp_path, "thanhnien", "--since", "2026-01-01")
    assert titles(tmp_path) == [0, 1, 2] and other_site.log == [] and len(site.log) == 1 + 3 + 3
    assert records_of(tmp_path / "thanhnien.jsonl")[0]["text"] == "\n".join(paragraphs(0))

    site.pages["/thoi-su.htm"] = youth_listing([youth_path(0)])
    site.pages["/timelinelist/1854/2.htm"] = site.pages["/timelinelist/1854/3.htm"] = youth_listing([youth_path(3)])
    crawl(site, tmp_path, "thanhnien", "--category", "thoi-su")
    assert titles(tmp_path) == [0, 1, 2, 3]


@pytest.mark.slow
def test_the_case_of_a_gzipped_sitemap(shared, site, tmp_path):
    case = shared.parent / "cases/gzip-sitemap/site"
    if not case.is_dir():
        pytest.skip("../shared lacks this case")
    for file in case.iterdir():
        site.pages[f"/{file.name}"] = file.read_bytes() if file.suffix == ".gz" else file.read_text("utf-8")
    assert crawl(site, tmp_path, "thanhnien").stdout == "Kept 2 new, 0 already held.\n"


def with_sitemaps(site, replies):
    """Serve an index of these replies. Article 0 is in a sitemap of its own, which is read after them."""
    site.pages |= {youth_path(number): youth_article(number) for number in range(9)}
    parts = {f"/sitemaps-2026-{month}-1-5.xml.gz": reply for month, reply in enumerate([listing_of(0), *replies], 1)}
    site.pages |= parts | {"/sitemap.xml": gzip.compress(sitemap("sitemap", parts).encode())}


def listing_of(*numbers):
    return sitemap("url", map(youth_path, numbers)).encode()


def as_gzip_encoding(body):
    return Reply(body=gzip.compress(body, 1), headers=(("Content-Encoding", "gzip"),))


@pytest.mark.slow
def test_a_sitemap_is_read_however_it_is_packed(site, tmp_path):
    nested = "/sitemaps-2020-1-1-5.xml"
    site.pages[nested] = listing_of(6)
    replies = [
        gzip.compress(listing_of(1)),
        as_gzip_encoding(listing_of(2)),
        as_gzip_encoding(gzip.compress(listing_of(3))),
        gzip.compress(listing_of(4)[:50]) + gzip.compress(listing_of(4)[50:]),
        listing_of(5).replace(b"<url>", (b"<!---->" + b" " * (1 << 20)) * 17 + b"<url>"),  # larger than a page may be
        sitemap("sitemap", [nested, "/sitemaps-2026-7-1-5.xml.gz"]),  # which is its own name
    ]
    with_sitemaps(site, replies)
    assert crawl(site, tmp_path, "thanhnien").stdout == "Kept 7 new, 0 already held.\n"
    assert set(site.hits().values()) == {1}


@pytest.mark.slow
def test_a_sitemap_that_gives_nothing_is_counted_by_its_cause(site, tmp_path):
    bomb = listing_of(1) + b" " * 52_428_800
    too_large = [gzip.compress(bomb, 1), as_gzip_encoding(bomb)]
    bad = ["<html><body>Checking your browser</body></html>", "", gzip.compress(listing_of(2))[:-20]]
    cut_short = listing_of(3, 4)[:-40]
    with_sitemaps(site, [*too_large, *bad, cut_short, Reply(404), Reply(501), listing_of()])
    counts = {"too-large 2", "bad-listing 4", "not-found 1", "failed 1", "empty-sitemap 1"}
    assert skipped(crawl(site, tmp_path, "thanhnien").stdout) == counts
    assert titles(tmp_path) == [3, 0]

    site.pages["/sitemap.xml"] = too_large[0]
    assert "sitemap.xml: too-large (it unpacks to more" in crawl(site, tmp_path, "thanhnien", status=1).stderr
    site.pages["/sitemap.xml"] = bad[0]
    assert "sitemap.xml: bad-listing (this is not a sitemap)" in crawl(site, tmp_path, "thanhnien", status=1).stderr


@pytest.mark.slow
def test_wikipedia_pages(site, tmp_path):
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /w/",
        "/wiki/Chợ_nổi": wiki_page(0, ["Ch%E1%BB%A3", "L%C3%BAa#Giống", "Tập_tin:A.jpg", "Mất"]),
        "/wiki/Chợ": wiki_page(0, []),
        "/wiki/Lúa": wiki_page(1, ["Sách"]),
        "/wiki/Sách": wiki_page(2, []),
    }
    crawl(site, tmp_path / "wiki", "wikipedia", "--page", "Chợ nổi", "--limit", 2)
    assert titles(tmp_path / "wiki") == [0, 1]
    crawl(site, tmp_path / "wiki", "wikipedia", "--page", "Chợ nổi")
    assert titles(tmp_path / "wiki") == [0, 1, 2] and site.hits()["/wiki/Lúa"] == 1
    assert records_of(tmp_path / "wiki/viwiki.jsonl")[0]["text"] == f"{DOCUMENTS[0]}\nDiện tích bằng {HOLE} mét vuông."
    manifest = gecforge.build(tmp_path / "wiki", out=tmp_path / "built")
    assert manifest.dropped["lost-markup"].count == 3
    assert {row["license"] for row in rows_of(tmp_path / "built")} == {"CC BY-SA 4.0"}
    assert "not-found" in crawl(site, tmp_path / "wiki", "wikipedia", "--page", "Không có", status=1).stderr


@pytest.mark.slow
def test_wikipedias_absolute_links_are_followed_on_the_mirror(site, other_site, tmp_path):
    others = ["https://en.wikipedia.org/wiki/Rice", f"{other_site.home}/wiki/Xa", "/wiki/Đỏ?action=edit&redlink=1"]
    site.pages |= {
        "/wiki/Chợ": wiki_page(0, ["https://vi.wikipedia.org/wiki/L%C3%BAa#A", "http://[bad", *others], prefix=""),
        "/wiki/Lúa": wiki_page(1, ["Sách"], prefix="//vi.wikipedia.org/wiki/"),
        "/wiki/Sách": wiki_page(2, ["AC/DC"], prefix=f"{site.home}/wiki/"),
        "/wiki/AC/DC": wiki_page(3, ["Huế"], prefix="./", head='<base href="//vi.wikipedia.org/wiki/">'),
        "/wiki/Huế": wiki_page(4, []),
    }
    # As the first release left such a folder.
    held = {"id": "0", "source": "viwiki", "title": "Bài 0", "text": "", "url": None, "date": None, "license": None}
    (tmp_path / "viwiki.jsonl").write_text(json.dumps(held) + "\n")
    (tmp_path / ".viwiki.journal").write_text(json.dumps({"id": "Chợ", "article": "0", "links": []}) + "\n")
    assert "Kept 4 new, 1 already held.\n" in crawl(site, tmp_path, "wikipedia", "--page", "Chợ").stdout
    assert titles(tmp_path) == list(range(5)) and len(site.log) == 1 + 5 and other_site.log == []


@pytest.mark.slow
def test_a_dump_is_resumed_and_checked(site, tmp_path):
    root, name = "/other/mediawiki_content_current/viwiki/", "viwiki-2026-11-01-p1p9.xml.bz2"
    content, folder = random.Random(0).randbytes(20 << 20), f"{root}2026-11-01/xml/bzip2/"
    site.pages |= {
        root: '<a href="../">..</a><a href="2026-11-01/">a</a><a href="2026-12-01/">not finished</a>',
        folder + "SHA256SUMS": f"{hashlib.sha256(content).hexdigest()}  {name}\n{'0' * 64}  ../escape.bz2\n",
        folder + name: [content[::-1], content, content, *[Reply(500)] * 4, content],
    }
    assert "fails its checksum" in crawl(site, tmp_path, "wikipedia", status=1).stderr
    assert "HTTP 500" in crawl(site, tmp_path, "wikipedia", status=1).stderr and not (tmp_path / name).exists()
    assert "Kept 1 new, 0 already held. Downloaded 4.2 MB." in crawl(site, tmp_path, "wikipedia").stdout
    assert (tmp_path / name).read_bytes() == content
    assert "Kept 0 new, 1 already held." in crawl(site, tmp_path, "wikipedia").stdout


@pytest.mark.slow
def test_a_cirrus_dump(site, tmp_path):
    root, name = "/other/cirrus_search_index/", "zhwiki_content-20261101-00000.json.bz2"
    folder, content = f"{root}20261101/index_name=zhwiki_content/", bz2.compress(b"{}\n")
    site.pages |= {
        root: '<a href="20261101/">a</a><a href="20261108/">b</a>',
        folder: f'<a href="{name}">a</a><a href="_SUCCESS">b</a>',
        folder.replace("1101", "1108"): '<a href="unfinished.json.bz2">a</a>',
        folder + name: [content[:-5], content],
    }
    options = "wikipedia", "--lang", "zh", "--dump", "cirrus"
    assert "fails its checksum" in crawl(site, tmp_path, *options, status=1).stderr
    crawl(site, tmp_path, *options)
    assert [path.read_bytes() for path in tmp_path.glob("[!.]*")] == [content]


@pytest.mark.slow
def test_the_saved_pages_through_a_crawl(shared, site, tmp_path):
    def saved(name):
        return (shared / "web/vnexpress" / name).read_text("utf-8").replace("https://vnexpress.net", site.home)

    site.pages["/thoi-su"] = listing = saved("listing-2026-01-thoi-su.html")
    assert "no article could be fetched" in crawl(site, tmp_path / "none", status=1).stderr
    first = Selector(listing).css(".title-news > a::attr(href)").get().removeprefix(site.home)
    site.pages[first] = saved("article-2026-03-5047363.html")
    assert "Kept 1 new, 0 already held. Skipped: not-found" in crawl(site, tmp_path).stdout
    assert len(site.hits()) > 46 and "/thoi-su-p2" in site.hits()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options, message",
    [
        (["vnexpress"], "a live crawl needs --contact"),
        (["vnexpress", "--contact", "a@b.vn\r\nX: y"], "a live crawl needs --contact"),
        (["tuoitre"], "unknown site 'tuoitre'"),
        (["wikipedia", "--since", "2026-01-01"], "--since does not apply to wikipedia"),
        (["vnexpress", "--from-files", "gone.html"], "gone.html: No such file"),
    ],
)
def test_bad_options(site, tmp_path, options, message):
    result = run("crawl", *options, "--out", "out", "--home", site.home, cwd=tmp_path, env=DIRECT)
    assert (result.returncode, site.log) == (1, []) and result.stderr.startswith(f"gecforge: {message}")
