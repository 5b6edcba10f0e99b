import bz2
import json
import re
from xml.sax.saxutils import escape

import pytest
from conftest import DOCUMENTS, rows_of
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers import lines
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.records import Columns, chunks_of
from gecforge.pipelines.readers.wiki.dialect import dialect
from gecforge.pipelines.readers.wiki.wikitext import plain_text
from gecforge.schemas.documents import HOLE

MARKUP = re.compile(r"[{}|]|\[\[|\]\]|''|</?[a-z]+[ >/]|__[A-Z]|\[https?:|[(（]\s*[)）]|^[*#:;!]", re.MULTILINE)


@pytest.mark.parametrize(
    "lang, wikitext, text",
    [
        ("vi", "Con sông dài {{convert|120|km}} và chảy qua ba tỉnh.", "Con sông dài ? và chảy qua ba tỉnh."),
        ("vi", "Có {{formatnum:5400}} dân, tăng {{formatnum:2.5}}%.", "Có 5400 dân, tăng 2,5%."),
        ("vi", "'''Huế''' là [[thành phố (Việt Nam)|thành phố]] ở [[miền Trung]].", "Huế là thành phố ở miền Trung."),
        (
            "vi",
            'Sông dài.<ref name="a">{{chú thích|x=}}</ref><ref name=a/>{{cần dẫn nguồn}} Nước sâu.',
            "Sông dài. Nước sâu.",
        ),
        (
            "vi",
            "{{Hộp\n| a = {{b|[[c]]}}\n}}Sông dài.<!-- ẩn -->\n{{Sông}}\n[[Thể loại:Sông]][[en:River]]",
            "Sông dài.",
        ),
        ("vi", "[[Tập tin:A.jpg|nhỏ|Cầu ở [[Huế]]]]Sông dài.\n{| class=a\n|-\n| Ô này là câu.\n|}", "Sông dài."),
        ("vi", "Cờ [[Hình:A.svg|20px]] có sao.", "Cờ ? có sao."),
        ("vi", "Rộng 5 km<sup>2</sup>, tức <math>x^2</math> hay 10<sup>6</sup> m.", "Rộng 5 km², tức ? hay 10?6? m."),
        ("vi", "Xem [http://a.vn/b trang này] và {{nowrap|[[a|b]]}}.\n* Một ý.", "Xem trang này và b.\nMột ý."),
        ("vi", "Sông ({{efn|a}}) dài {{mở mà không đóng.", "Sông ? dài ?mở mà không đóng."),
        ("zh", "这座桥（{{lang|en|Old Bridge}}）很长。", "这座桥（Old Bridge）很长。"),
        ("zh", "{{NoteTA|G1=IT}}這是-{zh-cn:软件;zh-tw:軟體}-，-{乾}-隆說的。", "這是软件，乾隆說的。"),
        ("zh", "共{{formatnum:5400}}人。[[檔案:A.jpg|thumb|圖]]", "共5400人。"),
    ],
)
def test_wikitext(lang, wikitext, text):
    assert plain_text(wikitext, dialect(lang)) == text.replace("?", HOLE)


PIECES = [
    "{{",
    "}}",
    "[[",
    "]]",
    "-{",
    "}-",
    "\n{|",
    "\n|}",
    "|",
    "<ref>",
    "</ref>",
    "<!--",
    "-->",
    "''",
    "a",
    "\n",
    ":",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_bracket_survives(wikitext):
    assert not re.search(r"[{}|]|\[\[|\]\]|</?ref|<!--", plain_text(wikitext, dialect("zh")))


@pytest.mark.parametrize("piece", ["{{", "[[a|", "<ref>", "<ref ", "<b ", "[http://a ", "( ", "\n ", "}}", "{{a}}"])
def test_many_unclosed_marks_finish(piece):
    assert not MARKUP.search(plain_text(piece * 200_000, dialect("vi")))


@pytest.mark.parametrize(
    "name, lang, least", [("zhwiki-20150423-page13.xml", "zh", 5000), ("enwiki-2016-first206pages.xml.bz2", "en", 2e6)]
)
def test_no_markup_survives_in_real_pages(shared, name, lang, least):
    chunks = chunks_of(Input(str(shared / "web/wikipedia" / name), 1), "utf-8", Columns(bool, "", ""))
    text = "\n".join(record.get("text", "") for chunk in chunks for _, record in chunk.records(lang=lang))
    sentences = [part for part in re.split(r"(?<=[.。])\s*|\n", text) if HOLE not in part and part[-1:] in ".。"]
    assert sum(map(len, sentences)) > least
    assert [sentence for sentence in sentences if MARKUP.search("." + sentence)] == []
    [simplified] = language("zh").normalise([text[:50_000]]).to_strings()
    assert lang != "zh" or ("数学" in simplified and "數學" in text and "數學" not in simplified)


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


def test_the_real_vietnamese_dump(shared, tmp_path):
    manifest = gecforge.build(shared / "web/wikipedia/viwiki-2018-markup-removed.xml.bz2", out=tmp_path / "out")
    assert manifest.documents + sum(manifest.dropped[key].count for key in ("redirect", "not-an-article")) == 244
    assert manifest.splits["train"].rows > 1000
