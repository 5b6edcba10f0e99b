import bz2
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecforge.pipelines.languages.protocol import KEPT, language
from gecforge.pipelines.readers.wiki.dialect import dialect
from gecforge.pipelines.readers.wiki.wikitext import plain_text
from gecforge.pipelines.text.unicode import AS_WRITTEN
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
        ("vi", "Xem [http://a.vn/b trang này] và {{nowrap|[[a|b]]}}.\n* Một ý.", "Xem trang này và b.\n\nMột ý."),
        ("vi", "Sông ({{efn|a}}) dài {{mở mà không đóng.", "Sông ? dài ?mở mà không đóng."),
        ("zh", "这座桥（{{lang|en|Old Bridge}}）很长。", "这座桥（Old Bridge）很长。"),
        ("zh", "{{NoteTA|G1=IT}}這是-{zh-cn:软件;zh-tw:軟體}-，-{乾}-隆說的。", "這是软件，乾隆說的。"),
        ("zh", "共{{formatnum:5400}}人。[[檔案:A.jpg|thumb|圖]]", "共5400人。"),
    ],
)
def test_wikitext(lang, wikitext, text):
    assert plain_text(wikitext, dialect(lang)).replace(AS_WRITTEN, "") == text.replace("?", HOLE)


@pytest.mark.parametrize(
    "lang, wikitext, sentences",
    [
        # Line breaks
        ("vi", "Cây cầu nối hai bờ\n[[Sông Hương]] ở Huế.", ["Cây cầu nối hai bờ Sông Hương ở Huế."]),
        ("vi", "Cây cầu nối hai bờ\n<!-- a -->\nSông Hương ở Huế.", ["Cây cầu nối hai bờ Sông Hương ở Huế."]),
        ("zh", "这座桥连接着\n河的两岸。", ["这座桥连接着河的两岸。"]),
        ("vi", "Cây cầu nối hai bờ<br />Sông Hương ở Huế.", []),
        ("vi", "Cây cầu dài\n{{convert|9|m}}\nNối hai bờ sông.", []),
        ("vi", "Cây cầu nối hai bờ\n[[Tập tin:A.jpg|nhỏ|Cầu]]\nSông Hương ở gần chợ.", []),
        ("vi", "Cầu rất dài.\n[[Tập tin:A.jpg|nhỏ|Cầu]]\nNó nối hai bờ.", ["Cầu rất dài.", "Nó nối hai bờ."]),
        ("vi", "Cây cầu rất dài.<br>Nó nối hai bờ sông.", ["Cây cầu rất dài.", "Nó nối hai bờ sông."]),
        ("vi", "{{Cầu}}\nCầu rất dài.\n{{Sông}}\nNó nối hai bờ.", ["Cầu rất dài.", "Nó nối hai bờ."]),
        ("vi", "* Cầu cũ\nNó nối hai bờ.\n== Tên gọi ==\nCầu rất dài.", ["Nó nối hai bờ.", "Cầu rất dài."]),
        # Struck and hidden text
        ("vi", "Cây cầu <s>không</s> rất dài. Nó nối hai bờ.", ["Nó nối hai bờ."]),
        ("vi", "<strike>Cầu đã sập. Cầu đã mất. Cầu đã trôi.</strike>\nCầu vẫn còn đó.", ["Cầu vẫn còn đó."]),
        ("zh", '这座桥<span style="text-decoration: line-through">不</span>是石头的。', []),
        # A page's own conversion rules
        ("zh", "{{noteTA\n|G1=IT\n|1=zh-tw:印表機; zh-cn:打印机;\n}}\n這台印表機很舊。", ["这台打印机很旧。"]),
        ("zh", "-{H|zh-hans:出租车;zh-hant:計程車}-\n他坐計程車回家。", ["他坐出租车回家。"]),
        ("zh", "-{H|計程車=>zh-cn:出租车;}-他坐計程車回家。", ["他坐出租车回家。"]),
        ("zh", "-{H|出租车=>zh-tw:計程車;}-他坐出租车回家。", ["他坐出租车回家。"]),
        ("zh", "他坐-{A|zh-cn:出租车;zh-tw:計程車}-來。計程車很貴。", ["他坐出租车来。", "出租车很贵。"]),
        ("zh", "{{NoteTA|T=zh-cn:鼠标;zh-tw:滑鼠}}這個滑鼠很舊。", ["这个滑鼠很旧。"]),
        ("zh", "李-{乾}-生是我們的老師。", ["李乾生是我们的老师。"]),
        ("zh", "招牌上寫著一個-{發}-字。", []),
    ],
)
def test_only_whole_sentences_come_out(lang, wikitext, sentences):
    cleaned = language(lang).clean([plain_text(wikitext, dialect(lang))])
    assert cleaned.sentences.take(cleaned.reasons == KEPT).to_strings() == sentences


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


UNCLOSED = ["{{", "[[a|", "<ref>", "<ref ", "<b ", "[http://a ", "( ", "\n ", "}}", "{{a}}", "<s>", "<span ", "-{H|"]


@pytest.mark.parametrize("piece", [*UNCLOSED, "a<br>", "a\n", "-{H|zh-cn:好;zh-tw:好好}-好"])
def test_many_unclosed_marks_finish(piece):
    assert not MARKUP.search(plain_text(piece * 100_000, dialect("vi")))


@pytest.mark.parametrize(
    "name, lang, least", [("zhwiki-20150423-page13.xml", "zh", 5000), ("enwiki-2016-first206pages.xml.bz2", "en", 2e6)]
)
def test_no_markup_survives_in_real_pages(shared, name, lang, least):
    xml = (shared / "web/wikipedia" / name).read_bytes()
    root = ElementTree.fromstring(bz2.decompress(xml) if name.endswith(".bz2") else xml)
    text = "\n".join(plain_text(page.text, dialect(lang)) for page in root.iterfind(".//{*}text"))
    sentences = [part for part in re.split(r"(?<=[.。])\s*|\n", text) if HOLE not in part and part[-1:] in ".。"]
    assert sum(map(len, sentences)) > least
    assert [sentence for sentence in sentences if MARKUP.search("." + sentence)] == []
    [simplified] = language("zh").normalise([text[:50_000]]).to_strings()
    assert lang != "zh" or ("数学" in simplified and "數學" in text and "數學" not in simplified)
