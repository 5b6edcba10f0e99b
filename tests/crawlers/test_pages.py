from contextlib import suppress

import pytest
from conftest import records_of, run
from hypothesis import given
from hypothesis import strategies as st
from parsel import Selector
from stand_ins.sites import express_article, paragraphs, wiki_page

from gecforge.crawlers.crawling import NEWSPAPERS
from gecforge.crawlers.listings import day_of, feed_entries, sitemap_entries
from gecforge.crawlers.outcomes import FINAL, Skip
from gecforge.crawlers.pages import extract
from gecforge.crawlers.robots import Robots
from gecforge.crawlers.sites import wikipedia


def saved(shared, name):
    return (shared / "web" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name, id, day, count",
    [
        ("vnexpress/article-2022-02-4426992.html", "4426992", "2022-02-13", 7),
        ("vnexpress/article-2026-03-5047363.html", "5047363", "2026-03-07", 28),
        ("vnexpress/photo-2021-01-4220047.html", "4220047", "2021-01-13", 15),
        ("vnexpress/excerpt-article-2026-11.html", "5146938", None, 3),
        ("vnexpress/excerpt-live-summary-2026-11.html", "", None, 2),
        ("thanhnien/excerpt-article-2026-11.html", "185261120113405183", "2026-11-20", 3),
    ],
)
def test_saved_articles(shared, name, id, day, count):
    html = saved(shared, name)
    document, _ = extract(NEWSPAPERS[name.partition("/")[0]].layout, html)
    page, lines = Selector(html), document.text.split("\n")
    assert (document.id, document.date and document.date[:10]) == (id, day)
    assert document.title == " ".join(page.css("h1").xpath("string()").get().split())
    assert len(lines) == len(set(lines)) == 1 + count
    unwanted = page.css("figcaption, script, .author_mail, .detail-author, .parser_title, p[style*=right]")
    for text in unwanted.xpath("normalize-space()").getall():
        assert not text or text not in document.text


def test_saved_pages_that_are_not_articles(shared):
    for name, reason in (
        ("thanhnien/excerpt-video-2026-07.html", "video"),
        ("vnexpress/listing-2026-01-thoi-su.html", "not-an-article"),
    ):
        with pytest.raises(Skip, match=reason):
            extract(NEWSPAPERS[name.partition("/")[0]].layout, saved(shared, name))


def test_saved_listings(shared):
    def xml(name):
        return saved(shared, name).encode()

    assert (
        len(Selector(saved(shared, "thanhnien/excerpt-listing-2026-11.html")).css(NEWSPAPERS["thanhnien"].links)) == 2
    )
    for name, days in (
        ("thanhnien/excerpt-feed-2026-11.rss", ["2026-11-20"] * 2),
        ("vnexpress/excerpt-feed-2025-02.rss", ["2025-02-06"]),
    ):
        assert [str(day_of(link.published)) for link in feed_entries(xml(name)).links] == days
    parts = sitemap_entries(xml("thanhnien/excerpt-sitemap-index-2026-11.xml")).links
    assert sum(NEWSPAPERS["thanhnien"].sitemap_days(link.href) is not None for link in parts) == 5
    robots = Robots(saved(shared, "wikipedia/robots.txt"))
    assert robots.allows("/wiki/Hue") and not robots.allows("/w/api.php")
    assert robots.rule_against("/w/api.php") == '"User-agent: *" / "Disallow: /w/"'


def test_from_files_needs_no_contact_and_doubles_nothing(tmp_path):
    (tmp_path / "a.html").write_text(express_article(0), encoding="utf-8")
    (tmp_path / "b.HTM").write_text(express_article(1), encoding="utf-16")
    for _ in range(2):
        assert run("crawl", "vnexpress", "--out", tmp_path / "out", "--from-files", tmp_path).returncode == 0
    assert [record["text"].split("\n") for record in records_of(tmp_path / "out/vnexpress.jsonl")] == [
        paragraphs(0),
        paragraphs(1),
    ]
    wrong_site = run("crawl", "thanhnien", "--out", tmp_path / "out", "--from-files", tmp_path / "a.html")
    assert wrong_site.returncode == 1 and "div.detail-content" in wrong_site.stderr


CHARACTERS = ["\x0b", "\x00", "\ufffe", "\ud800", "&#1;", "chữ", "<"]
TAGS = ["<br>", "<figure>", "</figure>", "<!--", "</p>", "<item>", '<link rel=canonical href="http://[">', "<?xml 9?>"]


@given(st.lists(st.sampled_from(CHARACTERS + TAGS), max_size=8))
def test_any_page_gives_a_document_or_is_skipped(pieces):
    junk = "".join(pieces)
    with pytest.raises(Skip, match="bad-listing"):
        feed_entries(junk.encode(errors="surrogatepass"))
    with suppress(Skip):
        document, _ = extract(NEWSPAPERS["vnexpress"].layout, express_article(0).replace("<script>", junk + "<script>"))
        assert document.text.encode().startswith(paragraphs(0)[0].encode())


@pytest.mark.parametrize(
    "fetched_from, canonical, is_wikipedias",
    [
        ("https://vi.wikipedia.org/wiki/A", None, True),
        ("http://127.0.0.1:8080/wiki/A", "https://vi.wikipedia.org/wiki/A", True),
        (None, "https://zh.wikipedia.org/wiki/A", True),
        ("http://127.0.0.1:8080/wiki/A", None, False),
        (None, None, False),
        (None, "https://wiki.company.example/wiki/A", False),
        (None, "https://vi.wikipedia.org.example/wiki/A", False),
        (None, "https://notwikipedia.org/wiki/A", False),
        (None, "https://vi.wikipedia.org@company.example/wiki/A", False),
    ],
)
def test_only_wikipedia_has_its_name_and_licence(fetched_from, canonical, is_wikipedias):
    page = wiki_page(0, [], head=f'<link rel="canonical" href="{canonical}">' if canonical else "")
    document, _ = extract(wikipedia.layout("vi"), page, fetched_from)
    assert (document.source, document.license) == (("viwiki", "CC BY-SA 4.0") if is_wikipedias else ("mediawiki", None))


@pytest.mark.parametrize("cut_before", ["<h1", '<p class="Normal'])
def test_a_page_that_breaks_off_above_its_text_is_tried_again(cut_before):
    page = '<html><body><article class="fck_detail"><h1>Tin</h1><p class="Normal">Trời mưa.</p></article></body></html>'
    layout = NEWSPAPERS["vnexpress"].layout
    assert extract(layout, page)[0].text == "Trời mưa."
    with pytest.raises(Skip) as raised:
        extract(layout, page[: page.index(cut_before)])
    assert raised.value.reason not in FINAL
