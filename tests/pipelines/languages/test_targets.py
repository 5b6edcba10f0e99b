"""No target holds an error that our own rules make and a pattern can see, and right sentences are kept."""

import numpy as np
import pytest
from conftest import SENTENCES, ZH_SENTENCES, only

import gecforge
from gecforge.pipelines.languages.protocol import KEPT, language
from gecforge.pipelines.languages.vi.cleaning.documents import sentences_of
from gecforge.pipelines.releases.searching import find_candidates
from gecforge.pipelines.releases.withholding import hints_of
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.rows import ORIGIN


def reasons(lang, text):
    return [language(lang).DROP_REASONS[reason] for reason in language(lang).clean([text]).reasons]


def kept(lang, documents):
    cleaned = language(lang).clean(documents)
    return cleaned.sentences.take(cleaned.reasons == KEPT).to_strings()


WRONG = {
    ("vi", "punctuation"): [
        "Chiếc hộp rất nhỏ( chỉ bằng bao diêm).",
        "Họ đến từ Paris(Pháp) hôm qua.",
        "Cây này (cây đa ) đã già.",
        "Cây này (cây đa)đã già.",
        "Họ gọi đó là “ lộc trời”.",
        "Họ gọi đó là“lộc trời”.",
        'Họ gọi đó là " lộc trời ".',
        "Mẹ tôi nói:con phải ngủ sớm.",
        "Mẹ tôi nói : con phải ngủ sớm.",
        "Bạn đi đâu thế??",
        "Khi tôi về Huế. trời đang mưa.",
        "Quả cam có nhiều vitamin C..",
        "Cây cầu này tốn 500tỷ đồng.",
        *("Anh ấy, đã về quê.", "Tôi, muốn học tiếng Pháp.", "Lan; đã kể chuyện ấy."),
        *("Bạn có cần chúng tôi giúp đỡ không.", "Tại sao em đến muộn.", "Bạn có biết anh ấy không.", "Nhà ga ở đâu."),
    ],
    ("vi", "misspelled"): [
        *("Tôi là sinh vieen ở đây.", "Họ đã chonj xong.", "Anh ấy luo6n đến sớm.", "Tôi biết nhieu việc lắm."),
        *(
            "Họ đnag ăn cơm.",
            "Đây là ý chínhj.",
            "Họ đứng vtrong sân.",
            "Nhhưng tôi không đi.",
            "Họ gặp anh Hòang ở đó.",
        ),
        *("Họ ra nhàga đón bạn.", "Ông sinh vào năm1976 ở Huế.", "Đây là nhà c ủa tôi.", "Họ đã ph phản đối."),
        *("Tôi là người VIệt.", "Họ sống tạiHuế đã lâu."),
        *("Tôi khoong có tiền.", "Tooi tặng em gái tôi một món quà.", "Tom hỏi Mary lieeuj cô có tin anh."),
        *("Xin vui lòng nói lại một lần nữ a.", "Đây là ví củ a tôi."),
    ],
    ("vi", "capital"): ["Tôi sống ở hà nội.", "Tôi yêu Việt nam.", "Họ lên ubnd xã.", "Trời mưa, Nhưng tôi vẫn đi."],
    ("vi", "extra-word"): [
        *("Các những học sinh đã về.", "Mai tôi sẽ đã đi Huế.", "Cậu bé vẫn chưa đã được tìm thấy."),
        *("Anh ấy cũng cũng đến.", "Tôi tôi đi học mỗi ngày.", "Cô ấy đi đến trường trường mỗi sáng."),
        *("Anh ấy rất là là giỏi.", "Chính phủ đã ban hành ban hành nghị định mới.", "Em không không biết bơi."),
        *("Anh ta nợ rất khá nhiều tiền.", "Món này rất ngon lắm.", "Nhà mới rất rộng hơn nhà cũ."),
        *("Vì trời mưa nhưng tôi ở nhà.", "Do đường tắc, nhưng xe đến muộn."),
    ],
    ("vi", "lost-words"): [
        *("Đây là tác phẩm của.", "Trái với lời của, họ vẫn đi.", "Thủ phủ của tỉnh là.", "Tôi đang, đọc sách."),
        *("Con đường dài km và rất hẹp.", "Trụ sở được đặt tại.", "Chắc là hôm nay trời sẽ, mưa."),
    ],
    ("zh", "punctuation"): [
        "你明天也来学校吗。",
        "他生于1990,是一名医生。",
        "但是、我们还是去了。",
        "你怎么还不来？？",
    ],
    ("zh", "extra-word"): [
        *("这是我的的朋友。", "他在在学校看书。", "我的朋友朋友来了。", "这里的风景最很美。"),
        *("他被被老师批评了。", "他从从北京来到上海。", "他很很喜欢这个地方。", "他是是一个很好的老师。"),
        *("她她明天要去上班。", "他比我很高一些。", "今天比昨天非常冷。", "因为下雨，但是我没有去。"),
    ],
    ("zh", "misspelled"): ["我们己经到家了。", "大部份学生都来了。", "外面好象下雨了。", "我买了二个苹果。"],
    ("zh", "lost-words"): ["这种鱼体长可达。", "这座公园占地，十分安静。"],
}

RIGHT = {
    "vi": [
        "Bão gây thiệt hại về người và của.",
        "Hắn bị bắt vì tội cướp của, giết người.",
        "Chúng ta không được lơ là.",
        "Số là, hôm ấy tôi đến muộn.",
        "Muối làm tăng HA ở người già.",
        "Xe chạy đến km 34 thì hỏng.",
        "Họ đóng quân ở tỉnh Xiêng Khoảng.",
        "Tôi hài lòng với hiện tại.",
        "Thiết bị bị hỏng từ hôm qua.",
        "Đó là tiền của của dân.",
        "Bầu trời xanh xanh, người người đi chầm chậm.",
        "Máy bay bay qua thành phố.",
        "Họ đã, đang và sẽ làm việc ấy.",
        "Hãy chọn file(s) rồi tính f(x) cho sắt(III) và Ca(OH)2.",
        "Tàu chạy lúc 10:30, chở 2,5 tấn hàng và 5kg thư.",
        "Tôi nghĩ... thôi, ta mua cam, quýt, v.v. rồi về.",
        "Rau có nhiều vitamin A... và chất xơ.",
        "Thật thế sao?!",
        'Ông nói: "Tôi về (nếu kịp)", rồi đi.',
        "Apple Inc. đã bán iPhone cho TP.HCM và UBND tỉnh.",
        "Chiếc ôtô chở axít, crôm và hoóc môn đi 5 km.",
        "Các fan đi taxi tới quán bar để xem video.",
        "Đội bóng Đắk Lắk đến sông Mê Kông.",
        "Họ tập trung quốc phòng ở miền núi.",
        "Tôi đã đọc Những người khốn khổ.",
        *("Nhà tôi ở xa xa phía kia.", "Các học sinh sinh năm 2010 đã đến.", "Đó là hành vi vi phạm pháp luật."),
        *("Tôi thấy lo lo cho mẹ.", "Nhà xuất bản xuất bản sách mới.", "Chim bay là là trên mặt nước."),
        *(
            "Em ấy học rất khá.",
            "Nhà họ rất khá giả.",
            "Uống một cốc vẫn chưa đã khát.",
            "Căn phòng sạch sẽ, gọn gàng.",
        ),
        *("Họ rất thống nhất với nhau.", "Vì mưa nên đường trơn, nhưng tôi vẫn đi.", "Bác sĩ đã cắt khối u ở phổi."),
        *("Tôi không biết anh ấy có đến không.", "Tôi không rõ họ ở đâu.", "Tôi, anh và cô ấy cùng đi."),
    ],
    "zh": [
        *(
            "从西安到延安最快1小时可达。",
            "我们要整治违法占地。",
            "请写明你的出生年月日。",
            "这次旅行的目的的确很简单。",
        ),
        *("我现在在学校看书。", "我实在受不了了。", "我们再商量商量吧。", "大家高高兴兴地回家了。"),
        *(
            "他觉得自己经常迟到。",
            "这是第二个问题。",
            "它的外形像一只鸟。",
            "你问这个干吗。",
            "今天的比赛在8:30开始，一共有3,500人参加。",
        ),
        *("但是是谁告诉你的呢？", "他告诉我我考上了。", "棉被被雨淋湿了。", "光速比音速快很多。", "这场比赛很好看。"),
    ],
}


@pytest.mark.parametrize("lang, reason", WRONG)
def test_a_visible_error_is_dropped(lang, reason):
    found = {text: reasons(lang, text) for text in WRONG[lang, reason]}
    assert found == {text: [reason] for text in found}


@pytest.mark.parametrize("lang", RIGHT)
def test_right_uses_are_kept(lang):
    assert kept(lang, RIGHT[lang]) == RIGHT[lang]


@pytest.mark.parametrize("stray", ["Kết quả đúng như chúng tôi mong muốn .", "Bao giờ anh về quê ?"])
def test_a_space_before_a_stop_is_mended_only_where_every_stop_has_one(stray):
    assert kept("vi", [f"Trời đã sáng rồi. {stray}"]) == ["Trời đã sáng rồi."]
    assert kept("vi", [f"Trời đã sáng rồi . {stray}"]) == ["Trời đã sáng rồi.", stray[:-2] + stray[-1]]


def survivors(lang, sentences, recipe):
    """How many of a rule's wrong sentences cleaning keeps as they are, and how many there were."""
    corrupt = gecforge.Corruptor(lang, recipe)
    rows = [row for epoch in range(3) for row in corrupt(sentences, epoch).to_pylist()]
    wrong = {row["text"] for row in rows if row["edits"]}
    return len(wrong.intersection(kept(lang, list(wrong)))), len(wrong)


@pytest.mark.parametrize(
    "kind, rule",
    [
        *(("punctuation", rule) for rule in ("space-before-mark", "space-missing", "space-inside-bracket")),
        *(("punctuation", rule) for rule in ("mark-doubled", "bracket-unpaired")),
        ("capital", "opening-lowered"),
    ],
)
def test_no_error_of_spacing_or_pairing_survives(kind, rule):
    bracketed = [f"{first[:-1]} (xem “bài” sau), rồi thôi." for first in SENTENCES[:20]]
    left, made = survivors("vi", SENTENCES + bracketed, only(kind, rule))
    assert left == 0 and made > 20


@pytest.mark.parametrize(
    "rule", ["telex", "vni", "tone-misplaced", "letter-doubled", "letters-swapped", "stray-key", "split", "joined"]
)
def test_few_typos_survive(rule):
    """Those that do are other real words, or could be English."""
    left, made = survivors("vi", SENTENCES, only("syllable", rule))
    assert left < 0.2 * made and made > 100


def test_few_doubled_syllables_survive():
    left, made = survivors("vi", SENTENCES, only("syllable", "doubled"))
    assert left < 0.25 * made and made > 100


def test_few_doubled_chinese_words_survive():
    left, made = survivors("zh", ZH_SENTENCES, only("redundant", "doubled", lang="zh"))
    assert left < 0.1 * made and made > 50


@pytest.mark.parametrize(
    "document, target",
    [
        ("Học_sinh đọc sách , viết bài .", "Học sinh đọc sách , viết bài ."),  # as earlier releases have it
        ("Học_sinh đọc sách , viết bài .", "Học sinh đọc sách, viết bài."),
        ("Trời đã sáng. Chiếc hộp rất nhỏ( chỉ bằng bao diêm).", "Chiếc hộp rất nhỏ( chỉ bằng bao diêm)."),
    ],
)
def test_restoring_finds_a_sentence_that_is_now_mended_or_dropped(document, target):
    origins = [Text.of([""])] * len(ORIGIN)
    candidates = find_candidates(lambda: [([document], origins)], [sentences_of], hints_of(Text.of([target]).hashes()))
    assert candidates.sentences(np.arange(1)).to_pylist() == [target]
