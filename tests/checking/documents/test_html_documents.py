import html5lib
import pytest
from document_checks import check_edits, check_round_trip, check_wrapping, read, replaced, texts

from gecforge.checking.documents.document import Origin
from gecforge.checking.documents.html import Html
from gecforge.schemas.exceptions import GecforgeError

SAMPLE = """\
<!doctype html>
<html lang=vi><head><title>Trang &amp; chủ</title><style>p { color: red }</style>
<script>if (a < b) alert("xin chao")</script></head>
<body>Chữ ở ngoài
<h1>Cài <em>đặt</em></h1>
<p class=MsoNormal><span class=SpellE>Nhà</span> <span
class=SpellE>trường</span>
   đã t&#7893; chức&nbsp;cho <code>hoc sinh</code>, 1 < 2<o:p></o:p>
<p>Ảnh <img src=a.png alt="quả cam" title='rất ngon'> này<br>
đẹp <!-- ghi chu --> lắm
<ul><li>Một<li><a href="/x?a=1&b=2">Hai</a></ul>
<table><tr><td>Ô một<td translate=no>giu nguyen</table>
<pre>  ma
nguon</pre>
"""


def structure(data):
    """Give all that another parser finds, but for the prose."""
    return [
        (
            element.tag,
            len(element),
            {name: name in ("alt", "title") or value for name, value in element.attrib.items()},
            element.text if element.tag in ("script", "style", "code", "pre") or callable(element.tag) else None,
        )
        for element in html5lib.parse(data.decode(), namespaceHTMLElements=False).iter()
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("ngoài<div>a <b> b </b>\n c<p>d</div>e", ["ngoài", "a b c", "d", "e"]),
        ("<p>Vi&ecirc;&#803;t &amp &lt;b&gt; AT&T&#10;a < b", ["Viê\u0323t & <b> AT&T a < b"]),
        ("<p>a<script>'</p>'</script> b<style>c</style><!-- d --><![if x]>e<![endif]>", ["a be"]),
        ("<p>a <code>b <b>c</b></code> <svg><title>d</title></svg> <math><mi>x</mi></math> e", ["a @ @ @ e"]),
        ("a<pre>b<p>c</pre>d<textarea><p>e</textarea>", ["a", "d@"]),
        ("<p translate=no>a<p>b <i translate=NO>c</i>", ["b @"]),
        ("<html translate=no><p>a", ["a"]),
        ("<table translate=no><tr><td>a<td>b</tr></table>c", ["c"]),
        ("<ruby>汉<rt>hàn</ruby>字<sup>1</sup>", ["汉字"]),
        ("<p>a <img alt='b &amp; c' src=d title=e> <a title=\"f\">g</a>", ["b & c", "f", "a @ g"]),
        ("<p>Chào {{ user.name }} {% if a < b %}nhé", ["Chào @ @nhé"]),
        ("<title>a <b></title><template>b</template><noscript>c</noscript>", ["a <b>"]),
        ("<div><a href=a>Trang chủ</a> <a href=b>Giới thiệu</a></div>", ["Trang chủ", "Giới thiệu"]),
    ],
)
def test_finds_the_prose(source, expected):
    document = read(Html, source)
    assert [text.replace("\ufffc", "@") for text in texts(document)] == expected
    assert not document.notes
    check_round_trip(Html, source)


def test_only_a_plain_paragraph_must_be_whole_sentences():
    document = read(Html, "<title>t</title>a<h1>b</h1><div><p>c</div><li><p>d</li><div>e</div><blockquote><b>f</b>")
    assert [passage.text for passage in document.passages if not passage.is_piece] == ["a", "c", "f"]


def test_a_br_is_a_seam():
    (passage,) = read(Html, "<p>a <br>\n b\nc<br></p>").passages
    assert (passage.text, passage.seams) == ("a b c", [2])


@pytest.mark.parametrize("opener", ["<!--", "<code>", "<script>", "<title>", "<pre>", '<a href="x'])
def test_tells_of_what_is_never_closed(opener):
    document = read(Html, f"<p>trước</p>\r{opener}sau<p>nữa</p>")
    assert texts(document) == ["trước"]
    (note,) = document.notes
    assert note.startswith("line 2: ")
    assert "never closed" in note


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        ("<p>chia\r\n  <b>sẽ</b>", "chia sẽ", "chia sẻ", "<p>chia\r\n  <b>sẻ</b>"),
        ("<p>s&#7869; nh&eacute;", "sẽ", "sẻ", "<p>s&#7867; nh&eacute;"),
        ("<p>à b", "b", '<"&', '<p>à &lt;"&amp;'),
        ('<img alt="à b">', "b", '"', '<img alt="à &quot;">'),
    ],
)
def test_writes_edits_back(source, old, new, expected):
    assert replaced(read(Html, source), old, new).decode() == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "old", "new", "written"),
    [
        ("gb2312", "gbk", "公圆", "公园", "公园"),
        ("windows-1252", "cp1252", "là", "lạ", "l&#7841;"),
        ("gb2312", "utf-8", "公圆", "公园", "公园"),
    ],
)
def test_keeps_the_encoding_of_the_page(declared, encoding, old, new, written):
    head = f"<meta charset={declared}><p>"
    document = Html.read((head + old).encode(encoding), Origin())
    assert replaced(document, old, new) == (head + written).encode(encoding)


def test_a_formula_ends_where_a_browser_ends_it():
    document = read(Html, "a <math>x<img src=b> c")
    assert texts(document) == ["a \ufffc c"]
    assert document.notes == ["line 1: <math> is never closed, so the text in it was not checked"]


def test_guesses_no_encoding():
    with pytest.raises(GecforgeError, match=r"in\.html: line 1 is not utf-8"):
        Html.read("<p>公园".encode("gbk"), Origin("in.html"))


def test_refuses_endless_nesting():
    with pytest.raises(GecforgeError, match=r"in: .* more than 500 deep"):
        read(Html, "<div>" * 600 + "<code>a</code>")


def test_bytes_come_back():
    check_round_trip(Html, SAMPLE)


@pytest.mark.parametrize("line_joint", [" ", ""])
def test_any_edits_keep_the_structure(line_joint):
    counts = [check_edits(Html, SAMPLE.encode(), structure, seed, line_joint) for seed in range(60)]
    applied, asked = map(sum, zip(*counts, strict=True))
    assert applied > 0.8 * asked


def test_wrapping_changes_no_passage():
    paragraph = "Nhà <span class=a>trường đã </span> tổ chức <code>a b</code> cho <b> học sinh</b> &amp; thầy."
    check_wrapping(Html, "<p>PARAGRAPH</p>", paragraph, " \r\n\t")
    check_wrapping(Html, "<li>PARAGRAPH", "这里的交通很方便，我们常来。", "\n  ", "")
