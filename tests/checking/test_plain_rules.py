"""The rules that need no network, through the whole path."""

import random
import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import pytest
from scripted import Replacing

from gecforge.checking.choices import Choices
from gecforge.checking.findings import corrected
from gecforge.checking.plain_rules import SAFE_PRECISION
from gecforge.checking.proofreader import Proofreader
from gecforge.pipelines.languages.files import read_data
from gecforge.pipelines.languages.protocol import language

FILES = {lang: read_data(language(lang).FOLDER / "data" / "plain_rules.toml")["rules"] for lang in ("vi", "zh")}
RULES = [(lang, key) for lang, rules in FILES.items() for key in rules]


def findings_in(texts, lang="vi", rules=(), format="text"):
    return Proofreader(Replacing(list(rules), lang))(texts, format)


def mended(text, lang="vi", rules=(), format="text"):
    """Apply the suggestions too."""
    [findings] = findings_in(text, lang, rules, format)
    for finding in reversed(findings):
        text = text[: finding.start] + finding.replacement + text[finding.end :]
    return text


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(("lang", "key"), RULES)
def test_each_rule_mends_its_example_and_then_rests(lang, key):
    rule = FILES[lang][key]
    wrong, right = rule["example"]["wrong"], rule["example"]["right"]
    [findings] = findings_in(wrong, lang)
    expected = rule["name"], rule["type"], rule["precision"], rule["precision"] >= SAFE_PRECISION
    assert {(each.rule, each.type, each.confidence, each.is_safe) for each in findings} == {expected}
    assert mended(wrong, lang) == right
    assert mended(decomposed(wrong), lang) == decomposed(right)
    assert findings_in(right, lang) == [[]]
    assert rule["precision"] >= 0.85
    assert rule["type"] in language(lang).TYPES


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("Họ đã đến ,và chúng tôi về.", "Họ đã đến, và chúng tôi về."),
        ("Họ đã đến .Chúng tôi về.", "Họ đã đến. Chúng tôi về."),
        ("Chọn một trong hai phương án a,b.", "Chọn một trong hai phương án a, b."),
        ("Anh đi đâu?Tôi về nhà.", "Anh đi đâu? Tôi về nhà."),
        ("Trận đấu đã kết thúc.Messi ghi hai bàn.", "Trận đấu đã kết thúc. Messi ghi hai bàn."),
        ("Ông sinh năm 1976.Sau đó ông ra Huế.", "Ông sinh năm 1976. Sau đó ông ra Huế."),
        ("Cô nói:“Tôi mệt.”Rồi cô về.", "Cô nói: “Tôi mệt.” Rồi cô về."),
        ("Giá là 1,5triệu đồng từ ngày17/11.", "Giá là 1,5 triệu đồng từ ngày 17/11."),
        ("Ông mất ngày 15 tháng 5năm2002.", "Ông mất ngày 15 tháng 5 năm 2002."),
        ("Các các các bạn đã về.", "Các bạn đã về."),
        ("Họ làm việc với các công ty ty lớn.", "Họ làm việc với các công ty lớn."),
        ("Sử lý việc này rất khó.", "Xử lý việc này rất khó."),
        ("Họ đã sử lí xong.", "Họ đã xử lí xong."),
        ("Tôi muốn chia sẽ điều này.", "Tôi muốn chia sẻ điều này."),
        ("Đội bóng bị xoá xổ.", "Đội bóng bị xoá sổ."),
        ("Đội bóng bị xóa xổ.", "Đội bóng bị xóa sổ."),
        ("Họ sống tại Thanh Hoá tại Thanh Hóa từ lâu.", "Họ sống tại Thanh Hoá từ lâu."),
    ],
)
def test_vietnamese_errors_are_mended(wrong, right):
    assert mended(wrong) == right
    assert mended(decomposed(wrong)) == decomposed(right)


RIGHT = """
Ông sống ở TP.HCM, gần Q.Tân Bình và Tp.Thủ Đức.
Hôm nay ThS.Nguyễn Lan và PGS.TS.Trần Nam đến dự.
Trang này viết bằng ASP.Net, xem ở dantri.com.vn hoặc tệp báo_cáo.PDF nhé.
Giá tăng 2,5% lên 1.200,75 đồng lúc 10:30, tỷ lệ là 1 : 2.
Hàm f(x, y), lệnh plot(lm(y ~ x)) và sắt(III) khác với Ca(OH)2 và N,N-dimethyl.
Túi nặng 5kg, giá 500đ, rộng 3m2 và có CaO.
Cuối câu hỏi có dấu ? và cuối câu kể có dấu chấm.
Thật vậy sao?? Tôi chờ mãi... Họ đã gặp anh D.. Vui quá :)
Nhà ở xa xa, ai ai cũng đi từ từ.
Học sinh sinh năm 2005 có hành vi vi phạm.
Hãng hàng không không bay, và có đi hay không không quan trọng.
Tiền của của ông rất nhiều, và ông phát triển triển lãm ấy.
Người có quyền có quyền yêu cầu hàng nghìn hàng nghìn thứ.
Việc phân chia sẽ do cơ quan cảnh sát làm.
Người dân hiến máu ở hai xã vừa sát nhập.
Ông Nguyễn Quang Chung sống ở Bắc Linh Đàm.
Món trứng kiến rất ngon, ai cũng cố ăn.
Họ cứ vào vào ra ra, và chim bay là là mặt nước.
Nội các những năm ấy rất mạnh.
NĂM DU LịCH QUảNG NAM ĐÃ BắT ĐầU ở đây.
Bệnh do nhiều nguyên nhân1.
"""


def test_right_vietnamese_is_left_alone():
    texts = RIGHT.strip().splitlines()
    texts += map(decomposed, list(texts))
    assert [text for text, findings in zip(texts, findings_in(texts), strict=True) if findings] == []


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("我們我們的學校很大。", "我們的學校很大。"),
        ("他們己經回來了。", "他們已經回來了。"),
        ("他們迫不急待地開門。", "他們迫不及待地開門。"),
        ("请你在这里等我们。", None),
        ("請你在這里等我們。", "請你在這裡等我們。"),
        ("这部份内容很重要。", "这部分内容很重要。"),
        ("這部份內容很重要。", None),
        ("他的目的的确达到了，大家各自已经回家。", None),
        ("他现在在学校，为了了解情况。", None),
        ("上課時間不准說話，魚在海裡游。", None),
        ("我真的很很很喜欢你。。。", None),
        ("今天 下雨 ， 我们 不去 了 。", None),
    ],
)
def test_chinese_in_both_scripts(text, right):
    assert mended(text, "zh") == (right or text)


def test_chinese_doubled_words_are_among_those_that_the_cleaner_drops():
    listed = re.compile("|".join(read_data(language("zh").FOLDER / "data" / "cleaning.toml")["patterns"]["extra-word"]))
    words = [word for key in ("doubled-word", "likely-doubled-word") for word in FILES["zh"][key]["words"].split()]
    assert [word for word in words if not listed.fullmatch(word * 2)] == []


def test_no_rule_reads_from_one_text_into_the_next():
    texts = ["Trời mưa rất to.", "Chúng tôi ở nhà của", "của tôi và họ đã sử", "lý xong,", ",rồi về."]
    assert findings_in(texts) == [[]] * len(texts)


def test_markup_and_foreign_sentences_are_left_alone():
    text = "Gõ `a,b` rồi **bấm vào đây.**Sau đó chờ.\n\nThe first one ,and the second is here .\n"
    assert mended(text, format="markdown") == text


@pytest.mark.parametrize(
    ("text", "network", "right"),
    [
        ("Họ đã sử lý xong.", ("lý", "syllable", "dụng"), "Họ đã xử lý xong."),
        ("Đây là nhà của của tôi.", ("của (?=của)", "redundant", ""), "Đây là nhà của tôi."),
        ("Trời mưa,gió rất to.", ("(?<=,)", "punctuation", " "), "Trời mưa, gió rất to."),
        ("Trời mưa,gió rất to.", ("gió", "punctuation", " gió"), "Trời mưa, gió rất to."),
        ("Trời mưa,gio rất to.", ("gio", "syllable", "gió"), "Trời mưa, gió rất to."),
    ],
)
def test_a_rule_wins_only_over_a_networks_edit_of_the_same_error(text, network, right):
    assert mended(text, rules=[network]) == right


def test_a_network_that_agrees_with_a_suggestion_may_make_it_safe():
    text = "Dự án được được duyệt."
    for network, right in [([], text), ([("được (?=được)", "redundant", "")], "Dự án được duyệt.")]:
        [findings] = findings_in(text, rules=network)
        assert len(findings) == 1
        assert corrected(text, findings) == right


@dataclass(frozen=True)
class Marking(Replacing):
    suggests = False


@dataclass(frozen=True)
class Spelling(Replacing):
    only_replaces = True


def test_the_rules_make_only_the_edits_that_the_model_could():
    text = "这是我的的朋友自已做的。"
    assert Proofreader(Marking([], "zh"))(text) == [[]]
    assert corrected(text, Proofreader(Spelling([], "zh"))(text)[0]) == "这是我的的朋友自己做的。"


def test_the_rules_can_be_switched_off():
    text = "Họ đã sử lý xong."
    assert Proofreader(Replacing([])).with_threshold(0.9)(text) != [[]]
    assert Proofreader(Replacing([]), choices=Choices(plain_rules=False)).with_threshold(0.9)(text) == [[]]


SLIPS = {
    "vi": [
        (r"([,.?]) ", r"\1"),
        (r"([,.?)])", r" \1"),
        (r", ", " ,"),
        (r",", ",,"),
        (r"\(", "( "),
        (r" \(", "("),
        (r"(\d) ", r"\1"),
        (r"( (?:của|và|các|tại \w+))", r"\1\1"),
        ("xử", "sử"),
        ("Việt", "VIệt"),
    ],
    "zh": [("([，。])", r"\1\1"), ("([，。])", r" \1"), ("(的|我们)", r"\1\1"), ("己", "已")],
}
CLEAN = {
    "vi": "Công ty của họ (ở Việt Nam), và các bạn tại Huế, đã xử lý 500 tỷ đồng. Bạn có biết không? Tôi thì biết.",
    "zh": "我们的老师说，要靠自己的努力。他的话很对，我们都记得。",
}


@pytest.mark.parametrize("lang", ["vi", "zh"])
def test_correcting_twice_changes_nothing_more(lang):
    chance = random.Random(0)
    texts = []
    for _ in range(400):
        text = CLEAN[lang]
        for pattern, slip in chance.sample(SLIPS[lang], 3):
            found = chance.choice(list(re.finditer(pattern, text)) or [None])
            text = text[: found.start()] + found.expand(slip) + text[found.end() :] if found else text
        texts.append(text)
    once = list(map(corrected, texts, findings_in(texts, lang)))
    assert list(map(corrected, once, findings_in(once, lang))) == once
    assert once.count(CLEAN[lang]) > len(texts) / 2


@pytest.mark.parametrize("lang", ["vi", "zh"])
def test_any_jumble_gets_findings_in_order_and_keeps_its_words(lang):
    words = {"vi": ["nhà", "Việt", "họ", "5", "1976", "TP", "a"], "zh": ["学校", "頭", "老师", "5", "a"]}[lang]
    parts = [*words * 3, *"   ,.;:?!()“”，。、", "\n", "😀"]
    chance = random.Random(1)
    texts = [CLEAN[lang] * (at % 2) + "".join(chance.choices(parts, k=at % 12)) for at in range(1500)]
    for text, findings in zip(texts, findings_in(texts, lang), strict=True):
        assert all(first.end <= second.start for first, second in pairwise(findings))
        assert set(re.findall(r"\w", corrected(text, findings).lower())) == set(re.findall(r"\w", text.lower()))


@pytest.mark.parametrize(
    "text",
    [
        "Lợi nhuận chưa chia sẽ được chuyển sang năm sau.",
        "Số tiền ông đã cho cho phép chúng tôi xây trường.",
        "Khách nào đã đến đến quầy số hai nhận thẻ.",
        "Việc đầu tiên là là quần áo.",
        "Không nên viết bổ xung, mà phải viết bổ sung.",
        "Từ chuẩn đoán là cách viết sai của chẩn đoán.",
        "Bản đồ có tỷ lệ 1 : 500.",
    ],
)
def test_what_only_looks_like_a_slip_is_not_changed(text):
    [findings] = findings_in(text, rules=[(" (?=:)", "punctuation", "")])
    assert corrected(text, findings) == text


def test_a_doubled_negation_is_shown_but_never_dropped():
    [[finding]] = Proofreader(Replacing([]), choices=Choices(applies_all=True))("Ai không không được vào.")
    assert not finding.is_safe


def test_struck_out_text_stays():
    assert findings_in("<p>Công ty <del>sử lý</del> <ins>xử lý</ins> hồ sơ.</p>", format="html") == [[]]
