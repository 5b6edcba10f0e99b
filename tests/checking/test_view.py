import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gecforge import GecforgeError
from gecforge.checking.terms import Terms
from gecforge.checking.view import View
from gecforge.pipelines.text.batch import Text


def seen(text):
    return View([text], "N", Terms("vi")).texts.to_strings()[0]


def matches(terms, text):
    return sorted(text[start:end] for start, end in zip(*terms.found_in(Text.of([text])), strict=True))


@pytest.mark.parametrize(
    "name",
    [
        "https://vi.wikipedia.org/wiki/Hà_Nội_(tỉnh)?a=1&b=2#mục",
        "www.Tuoitre.vn/tin-moi",
        "vnexpress.net",
        "ThanhNien.COM.VN/thoi-su",
        "localhost:8080/api",
        "lan.nguyen+tin@bao.com.vn",
        "<https://a.vn/b>",
        "@thanh_nien",
        "#giá_vàng",
        "/usr/local/bin",
        "~/.config/app.toml",
        "../du-lieu/a",
        "src/xu_ly/main.py",
        r"C:\Users\Minh Anh\báo_cáo.docx",
        r"\\may-chu\chung",
        "báo-cáo.PDF",
        "os.path.join()",
        "main()",
        "--dry-run",
        "debug=true",
        "`git commit -m 'sữa lỗi'`",
        "<code>tên = 1</code>",
        "<script>",
        "&lt;div&gt;",
        "$x^2 + y_1$",
        "$$a + b$$",
        r"\(a \le b\)",
        r"\frac{a}{b_{1}}",
        r"{\displaystyle {\frac {a}{b}}}",
        "{{ ten_khach }}",
        "{0}",
        "${HOME}",
        "%s",
        "__init__",
        "3f2a9c1d",
        "[[kinh te viet nam]]",
        "![[会议记录.png]]",
        r"$v_{\text{đầu}}$",
    ],
)
def test_an_address_or_code_is_read_as_a_name(name):
    assert seen(f"Xem {name}, rồi ({name}) nữa: {name}.") == "Xem N, rồi (N) nữa: N."


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ('<p class="a>b">Trời <b>mưa</b>.</p><P>Tôi<br/>đi', "\nTrời mưa.\n\nTôi\nđi"),
        ("kh&ocirc;ng&nbsp;c&#243; &amp;amp; g&#xec;", "không có & gì"),
        ("## Trời **mưa** _rất_ ~~to~~[1].", "Trời mưa rất to."),
        ("> Xem [bài này](https://a.vn/b_(c)) và ![ảnh](a.png).", "Xem bài này và ảnh."),
        ("== Lịch sử ==\nỞ [[Hà Nội|thủ đô]].", "Lịch sử \nỞ thủ đô."),
        ("A\n```python\nin_ra('chao')\n```\nB <!-- ghi\nchu --> C", "A\n\n\nB \n C"),
        ("\ufeff---\r\ntags: [bão]\r\n---\r\nA", "\n\nA"),
        ('[caption id="a_1" width="600"]Ảnh[/caption] [gallery ids="1,2"]', "\nẢnh\n \n"),
        ("A<style>p { mau: do }</style>B", "A\nB"),
        (r"\section{Mở đầu} Trời \emph{mưa} 5\%.", "\nMở đầu Trời mưa 5%."),
        ("Tr\u00adời\u200b\xa0mưa\r\n", "Trời mưa\n\n"),
        ("请访问https://a.cn/搜索?q=1，或a.com了解。#今日话题#很热", "请访问N，或N了解。N很热"),
    ],
)
def test_markup_is_read_as_a_browser_shows_it(typed, read):
    assert seen(typed) == read


@pytest.mark.parametrize(
    "prose",
    [
        "Giá là $5, còn ở chợ chỉ có 3$ thôi.",
        "Giá từ $5 đến $10, hay 5$ và 10$, tăng 5%/năm, 50.000 đồng/kg và/hoặc 60 km/h.",
        "Nếu a < b và c > d thì 2 * 3 = 6, ngày 2/9/1945 lúc 10:30:00.",
        "Trời đã tan.Mọi người học.sinh về TP.HCM, v.v. mu7a kHi TRong d9u7o7c5.",
        "Đọc <Truyện Kiều> [bản mới] của R&D - rất hay... số 1.",
        "他说：“增长5.5%，3/4的人同意。”",
    ],
)
def test_prose_and_its_slips_are_not_protected(prose):
    view = View([prose], "N", Terms("vi"))
    assert view.texts.to_strings() == [prose]
    assert not view.protects(0, len(prose))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(st.sampled_from([*"aZ1ư字 \n<>/&;#`*_[](){}$\\.:@-=", "<p>", "&amp;", "```", "a.vn"])).map("".join)
    )
)
def test_what_is_free_is_what_was_typed(texts):
    view = View(texts, "N", Terms("vi"))
    typed = "".join(texts)
    for at, char in enumerate(view.string):
        start, end = view.as_typed(at, at + 1)
        assert view.protects(start, end) or typed[start:end] == char
    assert view.texts.size == len(texts) and view.texts.total_length == len(view.string)


def test_a_term_matches_whole_tokens_in_any_case_form_and_tone_placement():
    terms = Terms("vi", ["tiên nghiệm", unicodedata.normalize("NFD", "HOÀ PHÁT"), "Tp.HCM", "hạ", " "])
    decomposed = unicodedata.normalize("NFD", "TIÊN  NGHIỆM")
    text = f"Tiên nghiệm, tiên phong, {decomposed}, Hòa Phát ở TP.HCM, hạng tiên"
    assert matches(terms, text) == sorted(["Tiên nghiệm", decomposed, "Hòa Phát", "TP.HCM"])
    assert matches(Terms("zh", ["公圆", "圆 A型"]), "去公圆a型") == ["公圆", "圆a型"]


def test_a_chinese_term_matches_in_both_scripts_but_not_a_wrong_form():
    terms = Terms("zh", ["公圆", "頭髮"])
    assert matches(terms, "公圆，公圓，头发，頭髮，頭發") == sorted(["公圆", "公圓", "头发", "頭髮"])


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("# ours\r\n\r\n tiên nghiệm \r\nVinFast  # a brand\r\n", "utf-8-sig"),
        ("tiên nghiệm\tVinFast", "utf-16"),
        ('"tiên nghiệm";;\n"VinFast";;', "utf-8"),
        ("- tiên nghiệm\n2. VinFast", "utf-8"),
        ('["tiên nghiệm", "VinFast"]', "utf-8"),
        ('{"terms": [\n "ti\\u00ean nghi\\u1ec7m",\n "VinFast"\n]}', "utf-8"),
        ("tiên_nghiệm\nVinFast", "utf-8"),
        ("tiên nghiệm, VinFast", "gb18030"),
    ],
)
def test_a_list_is_read_as_people_save_it(tmp_path, content, encoding):
    path = tmp_path / "terms.txt"
    path.write_bytes(content.encode(encoding))
    for ignore in (path, str(path), [path, "xe"], [str(path)]):
        found = matches(Terms("vi", ignore, "gb18030"), "a brand ours 2 VinFast tiên nghiệm")
        assert found == ["VinFast", "tiên nghiệm"]


def test_what_is_no_list_of_terms_is_refused(tmp_path):
    (tmp_path / "prose.txt").write_text("a\n" + "b " * 200)
    (tmp_path / "terms.xlsx").write_bytes(b"PK\3\4\0\xff")
    for ignore, message in [
        (tmp_path / "prose.txt", r"prose\.txt: the term .* has over 200"),
        (tmp_path / "terms.xlsx", r"terms\.xlsx: .* save it as plain text or as CSV"),
        (Path("missing.txt"), r"missing\.txt"),
        (["no-such-file.txt"], r"no-such-file\.txt"),
        (["a", 5], "not 5"),
    ]:
        with pytest.raises(GecforgeError, match=message):
            Terms("vi", ignore)
