import bz2
import json
from xml.sax.saxutils import escape

import pytest
from conftest import DOCUMENTS, rows_of

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.readers import lines


def page(id, text, namespace=0, more=""):
    return f"""<page>\n<title>Bài {id}</title><ns>{namespace}</ns><id>{id}</id>{more}
<revision><id>9</id><text>{escape(text)}</text></revision>\n</page>\n"""


ARTICLE = DOCUMENTS[0] + " Con sông dài {{convert|120|km}} và chảy qua ba tỉnh.\n== Tham khảo ==\n* Sách này rất hay."
DUMP = f"""<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><siteinfo><dbname>viwiki</dbname></siteinfo>
{page(1, ARTICLE)}
{page(2, "#đổi [[Bài 1]]", more='<redirect title="Bài 1" />')}{page(3, DOCUMENTS[1], 1)}</mediawiki>
"""
CIRRUS = [
    *({"index": {"_id": "1"}}, {"page_id": 1, "wiki": "viwiki", "namespace": 0, "title": "Bài 1"}),
    *(
        {"index": {"_id": "3"}},
        {"page_id": 3, "wiki": "viwiki", "namespace": 1, "title": "Bài 3", "text": DOCUMENTS[1]},
    ),
]
CIRRUS[1]["text"] = f"{DOCUMENTS[0]} ^ Sách này rất hay."


@pytest.mark.parametrize(
    "name, content, dropped",
    [
        (
            "viwiki.xml-p1p9.bz2",
            DUMP,
            {"heading": 1, "lost-markup": 1, "not-an-article": 1, "redirect": 1, "reference": 1},
        ),
        ("viwiki_content-00000.json.bz2", "\n".join(map(json.dumps, CIRRUS)), {"not-an-article": 1}),
    ],
    ids=["xml", "cirrus"],
)
def test_build_reads_dumps(tmp_path, monkeypatch, name, content, dropped):
    monkeypatch.setattr(lines, "BLOCK", 100)
    (tmp_path / name).write_bytes(bz2.compress(content.encode()))
    manifest = gecforge.build(tmp_path, out=tmp_path / "out")
    assert {reason: drop.count for reason, drop in manifest.dropped.items()} == dropped
    rows = rows_of(tmp_path / "out")
    assert len(rows) == 4 and all(row["target"] in DOCUMENTS[0] for row in rows)
    assert {(row["source"], row["document"], row["url"], row["license"]) for row in rows} == {
        ("viwiki", "1", "https://vi.wikipedia.org/wiki/B%C3%A0i_1", "CC BY-SA 4.0")
    }


@pytest.mark.parametrize(
    "content, message",
    [
        (DUMP[:-40], r"line \d+: the dump is truncated"),
        (DUMP.replace("</mediawiki>", ""), r"line \d+: the dump is truncated"),
        (DUMP.replace("Bài 1</title>", "Bài &một;</title>"), r"line 3: broken XML \(undefined entity"),
        ("<rss></rss>", "no <page> found"),
    ],
    ids=range(4),
)
def test_bad_dumps(tmp_path, content, message):
    (tmp_path / "a.xml").write_text(content, encoding="utf-8")
    with pytest.raises(GecforgeError, match=f"a.xml: {message}"):
        gecforge.build(tmp_path / "a.xml", out=tmp_path / "out")


@pytest.mark.slow
def test_the_real_vietnamese_dump(shared, tmp_path):
    manifest = gecforge.build(shared / "web/wikipedia/viwiki-2018-markup-removed.xml.bz2", out=tmp_path / "out")
    assert manifest.documents + sum(manifest.dropped[key].count for key in ("redirect", "not-an-article")) == 244
    assert manifest.splits["train"].rows > 1000


def origins(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    gecforge.build(tmp_path / name, out=tmp_path / "out")
    return {(row["source"], row["url"], row["license"]) for row in rows_of(tmp_path / "out")}


@pytest.mark.slow
@pytest.mark.parametrize(
    "header, source",
    [
        ("<dbname>ourwiki</dbname>", "ourwiki"),
        ("<dbname>hrwiki</dbname><base>https://wiki.example.com/Main</base>", "hrwiki"),
        ("<sitename>Wikipedia</sitename><dbname>viwiki</dbname><base>http://intranet/wiki/Main</base>", None),
        ("<dbname>wikipedia</dbname><base>https://vi.wikipedia.org.example.com/wiki/Main</base>", None),
        ("<sitename>Sổ tay nội bộ</sitename><dbname>viwiki</dbname>", None),
        ("", None),
    ],
)
def test_another_wikis_dump_gets_no_licence(tmp_path, header, source):
    assert origins(tmp_path, "a.xml", DUMP.replace("<dbname>viwiki</dbname>", header)) == {(source, None, None)}


@pytest.mark.parametrize("wiki", ["devwiki", "itwiki"])
def test_another_wikis_search_dump_gets_no_licence(tmp_path, wiki):
    content = "\n".join(map(json.dumps, CIRRUS)).replace("viwiki", wiki)
    assert origins(tmp_path, "a.jsonl", content) == {(wiki, None, None)}


def test_the_address_in_the_header_shows_wikipedia(tmp_path):
    content = DUMP.replace("<dbname>viwiki</dbname>", "<base>https://vi.wikipedia.org/wiki/Trang_Ch%C3%ADnh</base>")
    [(source, _, licence)] = origins(tmp_path, "a.xml", content)
    assert (source, licence) == ("viwiki", "CC BY-SA 4.0")
