"""Alignment labels the words that are wrong, and no right word between them."""

import pytest
from conftest import check_row, recipe, rows_of, write
from hypothesis import given, settings
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.edits import corrected_texts


def aligned(lang, wrong, right):
    [edits] = edits_between(language(lang), [wrong], [right])
    return [(wrong[edit.start : edit.end].strip(), edit.replacement.strip(), edit.type) for edit in edits]


def labelled(row):
    return [token for token, label in zip(row["tokens"], row["labels"], strict=True) if label]


@pytest.mark.parametrize(
    "text, target, wrong",
    [
        ("Tôi gặp lan ở hà nội.", "Tôi gặp Lan ở Hà Nội.", ["lan", "hà", "nội"]),
        ("Chị mai đưa bé về Quê thăm ông tư.", "Chị Mai đưa bé về quê thăm ông Tư.", ["mai", "Quê", "tư"]),
    ],
)
def test_the_words_between_two_wrong_capitals_are_right(tmp_path, text, target, wrong):
    gecforge.import_pairs(write(tmp_path / "pairs.tsv", [f"{text}\t{target}"]), out=tmp_path / "out")
    corrupt = gecforge.Corruptor(recipe=recipe(clean=0), generators={"mine": lambda sentences, seeds: [text]})
    for row in [*rows_of(tmp_path / "out"), *corrupt([target]).to_pylist()]:
        check_row(row)
        assert labelled(row) == wrong and {edit["type"] for edit in row["edits"]} == {"capital"}


@pytest.mark.parametrize(
    "lang, wrong, right, edits",
    [
        ("vi", "Tôi sẻ cùng chia sẽ.", "Tôi sẽ cùng chia sẻ.", [("sẻ", "sẽ"), ("sẽ", "sẻ")]),
        ("vi", "Nếu, mưa tôi nghỉ.", "Nếu mưa, tôi nghỉ.", [(",", ""), ("", ",")]),
        ("vi", "Nếu mưa tôi, nghỉ.", "Nếu mưa, tôi nghỉ.", [("", ","), (",", "")]),
        ("vi", "Mưa. tôi nghỉ,", "Mưa, tôi nghỉ.", [(".", ","), (",", ".")]),
        ("vi", "Em rất thích sách.", "Em thích đọc sách.", [("rất", ""), ("", "đọc")]),
        ("vi", "Ở huế hoà bình lắm, anh nam ạ.", "Ở Huế hòa bình lắm, anh Nam ạ.", [("huế", "Huế"), ("nam", "Nam")]),
        ("vi", "Học tiếng pháp Pháp.", "Học tiếng Pháp.", [("pháp", "")]),
        ("zh", "他慢慢的看我地书。", "他慢慢地看我的书。", [("的", "地"), ("地", "的")]),
        ("zh", "他老师，我是是学生。", "他是老师，我是学生。", [("", "是"), ("是", "")]),
        ("vi", "Mưa tạnh, tôi đã về.", "Mưa đã tạnh, tôi về.", [("", "đã"), ("đã", "")]),
        ("zh", "这是重要事情的。", "这是重要的事情。", [("", "的"), ("的", "")]),
        ("zh", "他看着我。", "他看我了。", [("着", ""), ("", "了")]),
        ("zh", "下雨。我不去，", "下雨，我不去。", [("。", "，"), ("，", "。")]),
        ("zh", "他的感情很低落。", "他的情绪很低落。", [("感情", "情绪")]),
    ],
)
def test_errors_that_look_like_a_move_are_not_one(lang, wrong, right, edits):
    found = aligned(lang, wrong, right)
    assert [edit[:2] for edit in found] == edits and "order" not in [edit[2] for edit in found]


@pytest.mark.parametrize(
    "lang, wrong, right, edits",
    [
        ("vi", "Học tôi đi.", "Tôi đi học.", [("Học tôi đi", "Tôi đi học")]),
        ("vi", "Em cơm đang ăn.", "Em ăn đang cơm.", [("cơm đang ăn", "ăn đang cơm")]),
        ("vi", "Anh nam đang cứu nghiên.", "Anh Nam đang nghiên cứu.", [("nam", "Nam"), ("cứu nghiên", "nghiên cứu")]),
        ("vi", "Họ cứu nghiên huế.", "Họ nghiên cứu Huế.", [("cứu nghiên", "nghiên cứu"), ("huế", "Huế")]),
        ("zh", "我学习在北京。", "我在北京学习。", [("学习在北京", "在北京学习")]),
    ],
)
def test_a_move_is_one_error_of_order(lang, wrong, right, edits):
    found = aligned(lang, wrong, right)
    assert [edit[:2] for edit in found] == edits and [edit[2] for edit in found].count("order") == 1


# Each place in a sentence has a right word, and the ways in which it may be typed wrongly. "" is a word left out.
PLACES = {
    "vi": [
        ("Hôm", ["hôm", "Hom"]),
        ("ấy", ["Ấy", "ây", "ấy ấy"]),
        ("Lan", ["lan", "LAN", "L an"]),
        ("sẽ", ["sẻ", "Sẽ", ""]),
        ("ở", ["Ở", "ơ", "tại", "mà ở"]),
        ("Huế", ["huế", "Hue", "HUế"]),
        ("chia", ["Chia", "tria", "ch ia"]),
        ("sẻ", ["sẽ", "Sẻ", ""]),
        ("chuyện", ["truyện", "chuyen", "rất chuyện"]),
        ("hòa", ["hoa", "Hoà"]),
        ("bình", ["Bình", "binh", ""]),
    ],
    "zh": [
        ("他", ["她", ""]),
        ("很", ["狠", "", "就很"]),
        ("快", ["块"]),
        ("地", ["的", "得", ""]),
        ("拿", ["那", "被拿"]),
        ("A", ["a"]),
        ("和", ["合", ""]),
        ("她", ["他"]),
        ("的", ["地", "得"]),
        ("B", ["b"]),
        ("书", ["输", "之书"]),
    ],
}
ALSO_RIGHT = {"hòa": "hoà"}


@settings(max_examples=400)
@given(st.sampled_from(["vi", "zh"]), st.data())
def test_no_edit_covers_a_right_word(lang, data):
    space = " " * language(lang).IS_SPACED
    text = ""
    right_places = set()
    was_wrong = False
    for word, slips in PLACES[lang]:
        was_wrong = not was_wrong and data.draw(st.booleans())
        typed = data.draw(st.sampled_from(slips if was_wrong else [word, ALSO_RIGHT.get(word, word)]))
        if not was_wrong:
            right_places.update(range(len(text), len(text) + len(typed)))
        text += typed + space * bool(typed)
    text = text.strip()
    target = space.join(word for word, _ in PLACES[lang])
    [edits] = edits_between(language(lang), [text], [target])
    assert corrected_texts([text], [edits])[0].replace("hoà", "hòa") == target
    assert not right_places & {at for edit in edits for at in range(edit.start, edit.end)}


@given(st.sampled_from(["vi", "zh"]), st.integers(0, 5), st.integers(1, 2), st.integers(1, 3))
def test_words_that_pass_over_others_are_one_edit(lang, start, moved, passed):
    space = " " * language(lang).IS_SPACED
    words = [word for word, _ in PLACES[lang]]
    turn = start + moved
    end = turn + passed
    typed = words[turn:end] + words[start:turn]
    found = aligned(lang, space.join(words[:start] + typed + words[end:]), space.join(words))
    assert found == [(space.join(typed), space.join(words[start:end]), "order")]


@pytest.mark.parametrize(
    "wrong, right, edits",
    [
        ("Và tôi đi học mỗi ngày.", "Tôi đi học mỗi ngày.", [("Và tôi", "Tôi", "redundant")]),
        ("Qua nghiên cứu cho thấy.", "Nghiên cứu cho thấy.", [("Qua nghiên", "Nghiên", "redundant")]),
        ("Trời mưa nên tôi ở nhà.", "Vì trời mưa nên tôi ở nhà.", [("Trời", "Vì trời", "missing")]),
        ("Mưa. Do đó, em vê.", "Mưa. Em về.", [("Do đó, em", "Em", "redundant"), ("vê", "về", "syllable")]),
    ],
)
def test_a_first_word_is_extra_or_missing_though_the_capital_moves(wrong, right, edits):
    assert aligned("vi", wrong, right) == edits


@pytest.mark.parametrize(
    "lang, wrong, right, moved",
    [
        ("vi", "Nó thich rất ăn kem vào mua hè.", "Nó rất thích ăn kem vào mùa hè.", ["thich rất"]),
        ("vi", "Nó thich rat ăn kem.", "Nó rất thích ăn kem.", ["thich rat"]),
        ("vi", "Họ xây nhà mơi một ngôi ở quê.", "Họ xây một ngôi nhà mới ở quê.", ["nhà mơi một ngôi"]),
        (
            "vi",
            "Ở nhà tôi hôm nay nấu cơm cho mẹ.",
            "Hôm nay tôi nấu cơm cho mẹ ở nhà.",
            ["Ở nhà tôi hôm nay nấu cơm cho mẹ"],
        ),
        ("zh", "我学习汉语再学校。", "我在学校学习汉语。", ["学习汉语再学校"]),
        ("zh", "我买了一个书昨天在书店。", "我昨天在书店买了一本书。", ["买了一个书昨天在书店"]),
        ("zh", "他十年开始学琴，快五岁过。", "他十岁开始学琴，快五年了。", []),
        ("vi", "t dang di hoc k", "tôi đang đi học không", []),
    ],
)
def test_a_move_with_a_slip_in_it_is_still_a_move(lang, wrong, right, moved):
    assert [typed for typed, _, error_type in aligned(lang, wrong, right) if error_type == "order"] == moved


@pytest.mark.parametrize(
    "wrong, right, edits",
    [
        ("dang doc sach", "đang đọc sách.", [("dang", "đang"), ("doc", "đọc"), ("sach", "sách"), ("", ".")]),
        (
            "hs co di ko",
            "Học sinh có đi không?",
            [("hs", "Học sinh"), ("co", "có"), ("di", "đi"), ("ko", "không"), ("", "?")],
        ),
    ],
)
def test_a_run_of_errors_is_cut_into_single_ones(wrong, right, edits):
    assert [edit[:2] for edit in aligned("vi", wrong, right)] == edits


@settings(max_examples=300)
@given(st.data())
def test_the_edits_of_dense_noise_give_the_target(data):
    words = st.lists(st.sampled_from(["Tôi", "tôi", "toi", "t", "đi", "di", "Và", "học,", "hoc", "ko."]), min_size=1)
    text, target = (" ".join(data.draw(words)) for _ in range(2))
    assert corrected_texts([text], list(edits_between(language("vi"), [text], [target]))) == [target]
