"""Changes that leave correct Vietnamese must never be made, by the word list alone or with a corpus."""

import re
import unicodedata
from functools import cache

import pytest
from conftest import SENTENCES, only

import gecforge
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.languages.vi.language import TYPES
from gecforge.pipelines.languages.vi.rules.slips import slips_of


@pytest.fixture(scope="module", params=["word list", "corpus"])
def dictionary(request):
    return request.getfixturevalue("news") if request.param == "corpus" else None


@cache
def corruptor(dictionary, kind, *rules):
    return gecforge.Corruptor(recipe=only(kind, *rules), dictionary=dictionary)


def changes(corrupt, sentence, epochs=40):
    """Every (right, wrong) that many draws give."""
    rows = [corrupt(sentence, epoch).to_pylist()[0] for epoch in range(epochs)]
    return {(edit["replacement"], row["text"][edit["start"] : edit["end"]]) for row in rows for edit in row["edits"]}


def can_write(dictionary, sentence, right, wrong):
    """Whether the slip rule that links two syllables ever writes the one for the other in this sentence."""
    rule = slips_of(right).get(wrong, "letter-wrong")
    made = changes(corruptor(dictionary, "syllable", rule), sentence, 120)
    return (right, wrong) in {(old.lower(), new.lower()) for old, new in made}


@pytest.mark.parametrize(
    "kind, sentence, right",
    [
        ("conjunction", "Lan và Mai đều học giỏi.", "và"),
        ("conjunction", "Họ tin rằng giá sẽ tăng.", "rằng"),
        ("preposition", "Kết quả phụ thuộc vào thời tiết.", "vào"),
        ("preposition", "Lễ hội diễn ra tại Huế.", "tại"),
        ("correlative", "Tuy trời mưa nhưng anh vẫn đi làm.", "nhưng"),
        ("correlative", "Vì trời mưa nên đường rất trơn.", "Vì"),
        ("order", "Chúng tôi nghiên cứu rất kỹ.", "rất kỹ"),
        ("classifier", "Làng có một ngôi chùa cổ.", "ngôi"),
        ("word-choice", "Anh ấy bị thương ở tay.", "bị"),
    ],
)
def test_real_sites_are_used_but_never_for_a_synonym(dictionary, kind, sentence, right):
    classes = ["và với cùng hoặc", "nhưng song mà", "vì do bởi nhờ", "ở tại", "đến tới", "trên dưới"]
    made = changes(corruptor(dictionary, kind), sentence)
    assert right in {old for old, _ in made}
    assert not any({old.lower(), new.lower()} <= set(group.split()) for old, new in made for group in classes)


@pytest.mark.parametrize(
    "kind, sentence",
    [
        # Grammatical, with another meaning
        ("conjunction", "Anh gặp Lan và Mai đã khóc."),
        ("conjunction", "Tôi đọc sách và nghe nhạc."),
        ("preposition", "Con mèo ngủ dưới gầm giường."),
        # Not a function word here
        ("preposition", "Mẹ cho tôi một quả cam."),
        ("preposition", "Anh để chìa khóa đâu rồi?"),
        ("preposition", "Người giàu của cải thường lo xa."),
        ("preposition", "Nước giếng rất trong và mát."),
        ("correlative", "Do luyện tập, anh trở nên khỏe mạnh."),
        ("correlative", "Tự do báo chí tạo nên sức mạnh."),
        ("correlative", "Tuy nhiên anh mệt nhưng vẫn đi."),
        ("correlative", "Vì vậy bạn nên đi ngủ sớm."),
        # Only one half, or a reading in which the other half is not needed
        ("correlative", "Nếu mưa, tôi ở nhà."),
        ("correlative", "Trời mưa nên đường trơn."),
        ("correlative", "Anh nghỉ học vì ốm nên cô giáo rất lo."),
        ("correlative", "Nếu trời mưa thì đường trơn, xe đi chậm."),
        # Right without the small word
        ("missing", "Mẹ của tôi đã về nhà rồi."),
        ("missing", "Tất cả các em đều vui."),
    ],
)
def test_no_site(dictionary, kind, sentence):
    assert changes(corruptor(dictionary, kind), sentence) == set()


@pytest.mark.parametrize(
    "sentence",
    [
        "Nó rất đơn giản.",
        "Tôi sẽ bảo đảm.",
        "Đó là nhà nước.",
        "Núi ở xa xa.",
        "Họ đã đấu tranh.",
        "Em là học sinh.",
        "Tôi mua quần áo.",
        "Tôi đến Hà Nội.",
    ],
)
def test_no_word_is_reversed_into_a_right_one(dictionary, sentence):
    assert changes(corruptor(dictionary, "order", "reversed"), sentence, 3) == set()


@pytest.mark.parametrize(
    "sentence, acceptable",
    [
        ("Vì trời mưa nên tôi ở nhà.", {"do", "nhờ", "bởi", "bởi vì", "cho nên", "mà"}),
        ("Nó không những đẹp mà còn bền.", {"không chỉ", "chẳng những", "mà", "lại còn"}),
        ("Mặc dù mệt nhưng tôi vẫn đi.", {"tuy", "dù", "dẫu", "song", "mà", "thì"}),
    ],
)
def test_no_other_valid_pair(dictionary, sentence, acceptable):
    made = {new.lower() for _, new in changes(corruptor(dictionary, "correlative"), sentence)}
    assert made and not made & acceptable


def test_a_place_never_gives_way_to_another_place(dictionary):
    made = changes(corruptor(dictionary, "preposition"), "Quyển sách nằm trên bàn.")
    assert not {new for _, new in made} & {"dưới", "trong", "ở", "tại"}


def test_two_errors_never_mend_one_pair():
    corrupt = gecforge.Corruptor(recipe=only("correlative", errors_per_sentence=[0, 0, 1]))
    assert {len(corrupt("Vì trời mưa nên tôi ở nhà.", epoch)["edits"][0]) for epoch in range(30)} == {1}


@pytest.mark.parametrize(
    "sentence, right, wrong, is_error",
    [
        ("Đó là lý do chính.", "lý", "lí", False),
        ("Anh học kỹ thuật điện.", "kỹ", "kĩ", False),
        ("Nhà có bảy người con.", "bảy", "bẩy", False),
        ("Em bị đau bàn tay trái.", "tay", "tai", True),
        ("Bà kể câu chuyện rất hay.", "chuyện", "truyện", False),
        ("Họ đã dành được nhiều tiền.", "dành", "giành", False),
        ("Nhà máy sản xuất giấy.", "xuất", "suất", True),
        ("Anh Trung đã về nhà.", "trung", "chung", False),
        ("Trung đã về nhà.", "trung", "chung", False),
        ("Ruộng rộng 5 ha ở đây.", "ha", "hà", False),
        ("Từ “sản xuất” có hai tiếng.", "xuất", "suất", False),
        ("Xem thẻ #sản_xuất và sản-xuất nhé.", "xuất", "suất", False),
    ],
)
def test_syllable_swaps(dictionary, sentence, right, wrong, is_error):
    assert can_write(dictionary, sentence, right, wrong) == is_error


@pytest.mark.slow
def test_the_corpus_shows_a_swap_that_still_fits(news):
    assert not can_write(news, "Họ đã bán cho tôi.", "bán", "bàn")
    assert can_write(news, "Họ đã bán cho tôi.", "bán", "bãn")


@pytest.mark.slow
def test_a_real_word_is_a_typo_where_the_corpus_makes_it_unlikely(news):
    sentence = "Việc ấy rất quan trọng với hiện nay."
    for right, wrong in (("trọng", "trong"), ("nay", "này")):
        assert can_write(news, sentence, right, wrong)
    assert not can_write(None, sentence, "nay", "này")


def test_the_other_tone_placement_is_no_error():
    for sentence in ("Mong hòa bình và sức khỏe.", "Mong hoà bình và sức khoẻ."):
        made = changes(corruptor(None, "syllable", "tone-misplaced", "tone-wrong"), sentence)
        assert made and all(parse(old) != parse(new) for old, new in made)


@pytest.mark.parametrize(
    "sentence, foreign", [("Thuỷ thủ mua hoa tươi.", "[òóỏõọ]a"), ("Thủy thủ mua hoa tươi.", "o[àáảãạ]")]
)
def test_an_error_follows_the_writers_tone_placement(sentence, foreign):
    made = {new for old, new in changes(corruptor(None, "syllable", "tone-added"), sentence, 150) if old == "hoa"}
    assert made and not any(re.search(foreign, new) for new in made)


def test_no_shortcut_in_capitals_spaces_or_composition():
    types = {kind: 1 for kind in TYPES if kind not in ("capital", "punctuation")}
    corrupt = gecforge.Corruptor(recipe=only("order", types=types))
    for form in ("NFC", "NFD"):
        for epoch in range(10):
            for row in corrupt([unicodedata.normalize(form, text) for text in SENTENCES], epoch).to_pylist():
                assert unicodedata.is_normalized(form, row["text"]) and "  " not in row["text"]
                assert row["text"][0].isupper()
                assert sum(map(str.isupper, row["text"])) == sum(map(str.isupper, row["target"]))


def test_short_sentences_go_wrong_as_often_as_long_ones():
    corrupt, short = gecforge.Corruptor(), ["Tôi đi học.", "Mẹ nấu cơm.", "Trời đang mưa.", "Em bé ngủ ngon."]
    wrong = [len(edits) > 0 for epoch in range(150) for edits in corrupt(short, epoch)["edits"]]
    assert sum(wrong) / len(wrong) == pytest.approx(1 - corrupt.recipe.clean, abs=0.06)
