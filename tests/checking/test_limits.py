"""The limits hold whatever a model proposes."""

import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import TYPOS, WHOLE_SENTENCES, Replacing, corrected

import gecforge
from gecforge.pipelines.languages.vi import checking as vietnamese

DROPS_DIGITS = [(r"[^\W\d]+\d+|\d+[^\W\d]+", "syllable", lambda found: re.sub(r"\d", "", found[0]))]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Tỉnh có thêm15 bệnh nhân.", "Tỉnh có thêm 15 bệnh nhân."),
        ("Họ đầu tư1,5 tỷ đồng.", "Họ đầu tư 1,5 tỷ đồng."),
        ("Có 15bệnh nhân.", "Có 15 bệnh nhân."),
        ("Nhà rộng 80 m2 và có mp3.", "Nhà rộng 80 m2 và có mp3."),
    ],
)
def test_a_number_that_lost_its_space_gets_only_that(typed, meant):
    assert corrected(typed, DROPS_DIGITS) == meant


@pytest.mark.parametrize(
    ("typed", "rule"),
    [
        ("Uống 5-7,5 mg mỗi ngày.", (",", "punctuation", ", ")),
        ("Lúc 10:30 sáng nay.", (":", "punctuation", ": ")),
        ("Các số 5, 7 là lẻ.", (", ", "punctuation", ",")),
        ("Trời lạnh -5 độ.", ("-", "punctuation", "")),
        ("Có 15 15 người đến.", ("15 (?=n)", "redundant", "")),
        ("Có năm người đến.", ("năm", "syllable", "5")),
        ("Tăng 5% so với trước.", ("%", "punctuation", "")),
        ("Cảm ơn 😀 các bạn.", ("😀 ", "redundant", "")),
        ("Cảm ơn 👨‍👩‍👧 các bạn.", ("👩", "syllable", "cô")),
        ("✅ Đã làm xong việc.", ("✅", "syllable", "Và")),
        ("Số này ≥ số kia.", ("≥", "syllable", "là")),
        ("Vui quá :) các bạn.", (r"\)", "punctuation", "")),
        ("Tôi nghĩ... là vậy.", (r"\.\.\.", "punctuation", ",")),
        ("Hàng rất đẹp 👍 Giao hàng nhanh 👍 Sẽ ủng hộ.", ("Giao|Sẽ", "capital", lambda found: found[0].lower())),
        ("Hãy lưu vào tệp .gitignore của bạn.", (r" \.", "punctuation", ". ")),
        ("Lỗi ở %s:%d khi đọc.", (":", "punctuation", ": ")),
        ("Mỗi lần uống .5 mg sau khi ăn.", (r" \.", "punctuation", ".")),
        ("Mỗi ngày uống 2 l nước lọc.", (r"l\b", "syllable", "g")),
        ("Tôi học Java và .NET ở trường.", (r" \.", "punctuation", ".")),
        ("Hệ số này là r = 0,45 ở đây.", ("r ", "syllable", "")),
        ("Kính gửi [tên khách hàng] thân mến.", (r"\[", "punctuation", "[ ")),
        ("Cảm ơn bạn nhiều :/ mai gặp nhé.", (":", "punctuation", ": ")),
        ("Cảm ơn bạn nhiều :v mai gặp nhé.", ("v ", "syllable", "")),
        ("Tôi tên là ............ và tôi ở đây.", (r" \.", "punctuation", ".")),
        ("Hôm nay là ngày....tháng năm nay.", (r"\.{4}", "punctuation", ".")),
        ("Tôi đã chờ . . . nhưng anh không đến.", (r" \.", "punctuation", ".")),
        ("Xem thêm tr. 25 của sách này.", (r"\.(?= )", "punctuation", ",")),
        ("Xem tài liệu khác, vd. sách lớp chín.", (r"\.(?= )", "punctuation", ",")),
        ("Xem tài liệu khác, vd. sách lớp chín.", ("sách", "capital", "Sách")),
    ],
)
def test_what_may_not_be_changed_is_not_even_marked(typed, rule):
    assert re.search(rule[0], typed)
    assert gecforge.Detector(Replacing([rule]))(typed) == [[]]


def test_a_slip_with_a_digit_is_marked_but_not_mended():
    [[finding]] = gecforge.Detector(Replacing([("mu7a", "syllable", "mưa")]))("Trời mu7a rất to.")
    assert (finding.start, finding.end, finding.replacement, finding.is_safe) == (5, 9, None, False)


@pytest.mark.parametrize("rule", [(r"\.{3}(?=\.)", "punctuation", ""), (r"\.{4}", "punctuation", ".")])
def test_four_dots_become_three(rule):
    assert corrected("Có cam, táo, nho....", [rule]) == "Có cam, táo, nho..."


@pytest.mark.parametrize(
    "piece",
    [
        "Kính gửi anh Nam,",
        "Trân trọng,\nLan",
        "Công cha như núi Thái Sơn,\nNghĩa mẹ như nước trong nguồn chảy ra.",
        "Căn cứ Luật Tổ chức Chính phủ;\nTheo đề nghị của Bộ trưởng,\n\nChính phủ ban hành Nghị định.",
        "giá vàng hôm nay",
        "- mua thêm rau.\n- nấu cơm;\n1.2. rửa bát.\na) quét nhà.",
        "12\tđó là món quà.\tok",
        "| số | đó là món quà. |",
        "# giá vàng tăng.",
        "Chào anh,\n\ncảm ơn anh đã đến.",
        "Tôi đã nói rằng\nchúng ta không thể ở lại đây được nữa đâu.",
    ],
)
def test_a_piece_keeps_its_first_letter_and_last_mark_but_not_its_typos(piece):
    assert corrected(piece) == piece
    with_typo = re.sub(r"(?<=[^\W\d]{2}) ", " sản suất ", piece, count=1)
    assert corrected(with_typo) == with_typo.replace("suất", "xuất") != piece


def test_a_whole_sentence_still_gets_its_capital_and_its_marks():
    assert corrected("trời mưa to.\ntôi ở nhà.") == "Trời mưa to.\nTôi ở nhà."
    assert corrected("Bạn đi đâu.", [(r"\.", "punctuation", "?")]) == "Bạn đi đâu?"
    assert corrected("Kính gửi anh Nam ,", [(" ,", "punctuation", ",")]) == "Kính gửi anh Nam,"


@pytest.mark.parametrize("name", ["项目进渡报告.docx", "![[会议进渡.png]]", "[[项目进渡报告]]"])
def test_a_chinese_file_name_or_link_stays(name):
    typed = f"请打开 {name} 看看，进渡很快。"
    assert corrected(typed, [("渡", "selection", "度")], "zh") == typed.replace("进渡很", "进度很")


@pytest.mark.parametrize("typed", ["Nhµ t«i cã ba anh em trai.", "Nhaø toâi coù ba ngöôøi."])
def test_text_for_a_font_before_unicode_is_named_and_left(typed, caplog):
    assert corrected(typed, [(r"\w+", "syllable", "cả")]) == typed
    assert "line 1" in caplog.text and "TCVN3 (.VnTime) or VNI" in caplog.text


def _fixed_things(text):
    symbols = [char for char in text if unicodedata.category(char)[0] == "S" or char in "%\u200d"]
    return re.findall(r"\d+(?:[.,:/-]\d+)*", text), symbols


_WORDS = ["người", "đã", "có", "Hà", "15", "1,5", "2/9", "7", "%", "😀", "👨‍👩", "≥", "$", ",", ".", "-", " ", " ", " "]
_TEXTS = st.lists(st.sampled_from(_WORDS), max_size=14).map("".join)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(
    _TEXTS, st.lists(st.tuples(st.integers(0, 30), st.integers(0, 4), _TEXTS.map(lambda text: text[:4])), max_size=3)
)
def test_no_proposals_change_a_number_or_a_symbol(middle, edits):
    typed = f"Những người ở đó đã có {middle} rồi về nhà."
    rules = [(rf"(?<=^.{{{22 + at}}}).{{{length}}}", "syllable", new) for at, length, new in edits]
    assert _fixed_things(corrected(typed, rules + WHOLE_SENTENCES)) == _fixed_things(typed)


@pytest.mark.parametrize(
    ("format", "typed", "meant"),
    [
        ("csv", "giay,loai giay\ngiay,nhà máy giay\n", "giay,loai giay\ngiay,nhà máy giấy\n"),
        ("tsv", "\nloai giay\tloại giay\n1\tnhà máy giay\n", "\nloai giay\tloại giấy\n1\tnhà máy giấy\n"),
        ("json", '["giay", "giay-in", "nhà máy giay"]', '["giay", "giay-in", "nhà máy giấy"]'),
    ],
)
def test_a_code_or_a_columns_name_is_not_changed(format, typed, meant, monkeypatch):
    monkeypatch.setattr(vietnamese, "is_readable", lambda sentences: np.ones(sentences.size, bool))
    assert corrected(typed, TYPOS, format=format) == meant


def test_a_terminals_colours_are_not_read():
    rules = [(r"^Nhà", "syllable", "Nha"), (r"m\b", "syllable", "")]
    assert corrected("\x1b[1;31mNhà máy\x1b[0m này lớn.", rules) == "\x1b[1;31mNha máy\x1b[0m này lớn."


@pytest.mark.parametrize(
    ("typed", "old", "new"),
    [
        ("合计人民币叁万伍仟元整。", "叁", "三"),
        ("合计人民币叁万伍仟元整。", "伍", "五"),
        ("今年是二〇二四年。", "〇", "零"),
        ("请看第一章的内容。", "一", "十"),
        ("我们买了三个苹果。", "三", "这"),
    ],
)
def test_a_chinese_number_stays(typed, old, new):
    assert corrected(typed, [(old, "selection", new)], "zh") == typed


def test_a_word_that_holds_a_chinese_digit_is_still_mended():
    assert corrected("我们一经到了。", [("一", "selection", "已")], "zh") == "我们已经到了。"


@pytest.mark.parametrize(
    "typed", ["Nguời", "5 nguời", "Tên nguời mua (the full name of the buyer and of the company):", "I met one nguời."]
)
def test_a_vietnamese_word_is_spelled_in_any_sentence_but_foreign_words_are_not(typed):
    rules = [("guời", "syllable", "gười"), ("the|one", "syllable", "thế"), ("Tên", "word-choice", "Họ")]
    assert corrected(typed, rules) == typed.replace("guời", "gười")


@pytest.mark.parametrize(
    ("format", "typed", "meant"),
    [
        ("html", "<p><b>Đây là tin tức</b><b>tin mới</b>.</p>", "<p><b>Đây là tin tức </b><b>tin mới</b>.</p>"),
        ("html", '<p>Cảm ơn các <a href="a">những</a> bạn.</p>', None),
        ("markdown", "Cảm ơn các [những](a.md) bạn.", None),
        ("markdown", "Cảm ơn các [những bạn](a.md) này.", "Cảm ơn các [bạn](a.md) này."),
    ],
)
def test_no_letter_leaves_its_element_and_no_element_is_emptied(format, typed, meant):
    rules = [("tứctin", "syllable", "tức tin"), ("những ", "redundant", "")]
    assert corrected(typed, rules, format=format) == (meant or typed)
