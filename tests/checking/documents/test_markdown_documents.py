import time

import pytest
from document_checks import WORDS, check_edits, check_round_trip, check_runs, check_wrapping, read, replaced, texts
from markdown_it import MarkdownIt

from gecforge.checking.documents.markdown import Markdown

SAMPLE = """\
---
title: Ghi chú
---
# Cài *đặt* {#cai-dat}

Hãy chạy `make` rồi **khởi động
lại** máy, xem [trang này](https://a.vn/x_y "tựa") và [nhãn].
Giá 3 \\* 4 &amp; thuế<br>chưa tính.

> Chúng tôi sẽ
> _tiếp tục_ hỗ trợ\\
> bà con.
>
> <p>Một đoạn
> trong HTML</p>

- [ ] Mua ![quả cam](cam.png) ngon
  và rẻ

  ```sh
  echo xin chao
  ```
1. Bước ~~một~~ hai

| Tên | Ghi \\| chú |
|---|---|
| An | <kbd>Ctrl</kbd> trái |

    print("xin chao")

Tiêu đề
=======

[nhãn]: https://a.vn
"""
INDEPENDENT = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def structure(data):
    """Give all that another parser finds, but for the prose."""
    found = []
    for block in INDEPENDENT.parse(data.decode()):
        for token in block.children or [block]:
            if token.type not in ("text", "inline"):
                is_prose = token.type in ("html_block", "image")
                found.append((token.type, token.tag, token.attrs, "" if is_prose else token.content))
    return found


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Đến Lào Cai,\n   Yên Bái.", ["Đến Lào Cai, Yên Bái."]),
        ("> một\n> > hai\nba", ["một", "hai ba"]),
        ("a *b* __c__ ~~d~~ `e` $x^2$ f", ["a b c d @ @ f"]),
        ("3 \\* 4 \\\\ &ecirc; &none;", ["3 * 4 \\ ê &none;"]),
        ("Chạy:\n\n    ten = 1\n\nxong", ["Chạy:", "xong"]),
        ("- a\n\n  ```\n  ma\n  ```\n- b\n\n> ~~~\n> ma\n> ~~~\n\nsau", ["a", "b", "sau"]),
        ("---\nTitle: xin chao\n\ntags: [a]\n---\nsau", ["sau"]),
        ("+++\ntitle = 'a'\n+++\nsau", ["sau"]),
        ("Title: xin chao\nDate: 2024\n\nsau", ["sau"]),
        ("a\n\n---\nb\n\nc\n---\n", ["a", "b", "c"]),
        ("[chữ](dich 'tựa') [chữ][n] [n] [n][] <https://a.vn>\n\n[n]: /x 'tựa'", ["chữ chữ @ @ @"]),
        ("[chữ][nhan la] a[^la]", ["[chữ]@ a"]),
        ("a [[kinh te]] [[kinh te|kinh tế]] ![[anh|300]]", ["a @ kinh tế @"]),
        ("a ![quả *cam*](x.png) b", ["quả cam", "a @ b"]),
        ("a[^1] b\n\n[^1]: chú thích", ["a b", "chú thích"]),
        ("a {{ ten *b* }} c {% if x\n%} d", ["a @ c @ d"]),
        ("`{{` a `}}` b {{ c", ["@ a @ b {{ c"]),
        ("{% highlight c %}\nint a;\n\nint b;\n{% endhighlight %}\n\nsau", ["sau"]),
        ("::: tip meo\nchữ\n:::\n\n> [!NOTE]\n> lưu ý", ["chữ", "lưu ý"]),
        ("Giá $5 và thêm 3$ nữa, $2x + y$ thì không", ["Giá $5 và thêm 3$ nữa, @ thì không"]),
        ("$$\na\n- b\n$$\n\nc \\(x *y* z\\) d", ["@", "c @ d"]),
        ("\\begin{align}\na &= \\frac{b}{c} \\\\\n\\end{align}\n\nsau", ["@", "sau"]),
        ("$$ chưa đóng\n\nsau $$", ["$$ chưa đóng", "sau $$"]),
        ('a <code>b *c*</code> <b>d</b> <i translate="no">e</i> f<sup>1</sup> <!-- g -->', ["a @ d @ f"]),
        ("thẻ <code> chưa đóng\n\nsau", ["thẻ @ chưa đóng", "sau"]),
        ("> <div>một\n> hai<pre>ma</pre></div>\n\n<!--\n\nẩn\n\n-->\nsau", ["một hai", "sau"]),
    ],
)
def test_finds_the_prose(source, expected):
    document = read(Markdown, source)
    assert [text.replace("\ufffc", "@") for text in texts(document)] == expected
    assert not document.notes
    check_round_trip(Markdown, source)


def test_only_a_plain_paragraph_must_be_whole_sentences():
    document = read(Markdown, "# a\n\nb\n\n- c\n\n- d\n\n|e|\n|-|\n|f|\n\n> g\n\n**h**\n\n**i** j")
    assert [passage.text for passage in document.passages if not passage.is_piece] == ["b", "g", "i j"]


def test_hard_breaks_are_seams():
    (passage,) = read(Markdown, "a  \nb\\\nc<br>\nd\ne").passages
    assert (passage.text, passage.seams) == ("a b c d e", [2, 4, 6])


@pytest.mark.parametrize("opener", ["~~~~~~~~", "```py", "<!--", "<pre>", "<script>"])
def test_tells_of_what_is_never_closed(opener):
    document = read(Markdown, f"trước\n\n{opener}\nsau\n\nnữa\n")
    assert texts(document) == ["trước"]
    (note,) = document.notes
    assert note.startswith("line 3: ")
    assert "never closed" in note


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        ("> chia\r\n> **sẽ** nhé", "chia sẽ", "chia sẻ", "> chia\r\n> **sẻ** nhé"),
        ("> anh\n> đi", "đi", "đã đi", "> anh\n> đã đi"),
        ("[sẽ](sẽ) [sẽ]\n\n[sẽ]: sẽ", "sẽ", "sẻ", "[sẻ](sẽ) [sẽ]\n\n[sẽ]: sẽ"),
        ("sẽ ![sẽ](a) b", "sẽ", "sẻ", "sẻ ![sẻ](a) b"),
        ("a \\* b", "*", "x", "a x b"),
        ("a b", "b", "*b*", "a \\*b\\*"),
        ("<p>a b</p>", "b", "*<", "<p>a *&lt;</p>"),
    ],
)
def test_writes_edits_back(source, old, new, expected):
    assert replaced(read(Markdown, source), old, new).decode() == expected


def test_leaves_an_edit_that_would_start_a_list():
    document = read(Markdown, "a\nx b\n\nc x")
    assert replaced(document, "x", "-") == b"a\nx b\n\nc -"
    assert document.notes == ["line 2: writing '-' there could break the file, so it was left"]


def test_bytes_come_back():
    check_round_trip(Markdown, SAMPLE)


@pytest.mark.parametrize("line_joint", [" ", ""])
def test_any_edits_keep_the_structure(line_joint):
    for seed in range(60):
        check_edits(Markdown, SAMPLE.encode(), structure, seed, line_joint, share=0.25)


def test_most_edits_of_words_are_written():
    counts = [check_edits(Markdown, SAMPLE.encode(), structure, seed, " ", WORDS[:4], 0.2) for seed in range(30)]
    applied, asked = map(sum, zip(*counts, strict=True))
    assert applied > asked / 2


@pytest.mark.parametrize(("first", "later"), [("", ""), ("> ", "> "), ("- ", "  "), ("> 1. ", ">    "), ("> ", "")])
def test_wrapping_changes_no_passage(first, later):
    paragraph = "Hãy chạy `make all` rồi **khởi động lại** máy, xem [trang này](x) và {{ ten ban }} nhé."
    check_wrapping(Markdown, f"{first}PARAGRAPH\n\nsau", paragraph, f"\r\n{later}")
    check_wrapping(Markdown, f"{first}PARAGRAPH", "这里的交通很方便，我们常来。", f"\n{later}", "")


@pytest.mark.slow
@pytest.mark.parametrize("opener", [">", "- ", "![", "*a ", "[[", "$$ a ", "\\(", "{{ ", "{% highlight a ", "<code>"])
def test_openers_without_end_take_linear_time(opener):
    start = time.process_time()
    check_runs(read(Markdown, opener * 100_000))
    assert time.process_time() - start < 20  # Quadratic time would take minutes.
