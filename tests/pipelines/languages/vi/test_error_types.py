"""What each of the eleven types makes, and how widely."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from conftest import SENTENCES, check_row, only, recipe, rows_of, write

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.pipelines.languages.vi.language import CODED_RULES, TYPES


def results(kind, rule, sentence, epochs=40, **options):
    """Every wrong sentence that many draws of one rule give."""
    corrupt = gecforge.Corruptor(recipe=only(kind, rule), **options)
    return {corrupt(sentence, epoch)["text"][0].as_py() for epoch in range(epochs)} - {sentence}


def edits_of(rows, kind):
    return [
        (row["text"][edit["start"] : edit["end"]].lower(), edit["replacement"].lower(), edit["rule"])
        for row in rows
        for edit in row["edits"]
        if edit["type"] == kind
    ]


def test_the_first_label_numbers_stay():
    assert TYPES[:5] == ("conjunction", "preposition", "correlative", "order", "syllable")


def test_default_makes_every_type_without_a_corpus():
    corrupt = gecforge.Corruptor()
    rows = [row for epoch in range(10) for row in corrupt(SENTENCES, epoch).to_pylist()]
    for row in rows:
        check_row(row, TYPES)
    assert {edit["type"] for row in rows for edit in row["edits"]} == set(TYPES)


def test_spelling_and_paper_keep_their_meaning():
    made = {}
    for name in ("spelling", "paper"):
        rows = gecforge.Corruptor(recipe=name)(SENTENCES).to_pylist()
        made[name] = {(edit["type"], edit["rule"]) for row in rows for edit in row["edits"]}
    assert {kind for kind, _ in made["spelling"]} == {"syllable"}
    assert {kind for kind, _ in made["paper"]} == set(TYPES[:5])
    assert {rule for _, rule in made["paper"]} <= set(load_recipe("paper").rules)


def test_every_rule_has_a_weight_and_stands_in_the_manual():
    rules = {rule.name for rule in CODED_RULES} | {entry.settings.name for entry in language_rules("vi").entries}
    manual = (Path(__file__).parents[4] / "docs/reference/vietnamese.md").read_text(encoding="utf-8")
    assert rules == set(recipe().rules)
    assert rules <= set(re.findall(r"`([\w-]+)`", manual))


@pytest.mark.parametrize(
    "rule, sentence, wrong",
    [
        ("opening-lowered", "Tôi ở Huế.", {"tôi ở Huế."}),
        (
            "name-lowered",
            "Tôi đến Hà Nội học tiếng Anh.",
            {"Tôi đến hà nội học tiếng Anh.", "Tôi đến Hà Nội học tiếng anh."},
        ),
        ("name-part-lowered", "Tôi đến Hà Nội.", {"Tôi đến Hà nội."}),
        ("acronym-lowered", "Nước ta vào ASEAN.", {"Nước ta vào asean."}),
        ("capital-added", "Xem nào, cô ấy.", {"Xem nào, Cô ấy.", "Xem nào, cô Ấy."}),
        # Right in either case
        ("name-lowered", "Họ gặp Chính Phủ ở miền Nam.", set()),
        ("name-part-lowered", "Theo Bộ Y tế thì chưa sao.", set()),
        ("capital-added", "Đó nhé: đảng bộ.", set()),
        ("name-lowered", "Họ đọc bài “Hà Nội” rồi.", set()),
    ],
)
def test_capitals(rule, sentence, wrong):
    assert results("capital", rule, sentence) == wrong


@pytest.mark.parametrize(
    "rule, sentence, wrong",
    [
        ("space-before-mark", "Mưa to, gió lớn.", {"Mưa to , gió lớn.", "Mưa to, gió lớn ."}),
        ("space-missing", "Mưa to, gió (bắc) lớn.", {"Mưa to,gió (bắc) lớn.", "Mưa to, gió(bắc) lớn."}),
        ("space-inside-bracket", "Có gió (bắc) lớn.", {"Có gió ( bắc) lớn.", "Có gió (bắc ) lớn."}),
        ("mark-doubled", "Mưa to, đúng không?", {"Mưa to,, đúng không?", "Mưa to, đúng không?."}),
        ("bracket-unpaired", "Có gió (bắc) lớn.", {"Có gió bắc) lớn.", "Có gió (bắc lớn."}),
        # The result would be a number, an ellipsis or a mended sentence.
        ("space-missing", "Các ngày 3, 5 đều nghỉ.", set()),
        ("mark-doubled", "Có táo và cam..", set()),
        ("bracket-unpaired", "Có gió bắc) lớn.", set()),
    ],
)
def test_typed_punctuation(rule, sentence, wrong):
    assert results("punctuation", rule, sentence) == wrong


@pytest.mark.parametrize(
    "kind, rule, sentence, wrong",
    [
        ("conjunction", "result-for-contrast", "Trời mưa nhưng anh vẫn đi.", "Trời mưa nên anh vẫn đi."),
        ("correlative", "stray-half", "Nếu trời mưa to, tôi ở nhà.", "Nếu trời mưa to nên tôi ở nhà."),
        ("syllable", "false-start", "Tôi nghỉ.", "Tôi ng nghỉ."),
        ("syllable", "stray-key", "Tôi nghỉ.", "Tôi nghỉr."),
        ("syllable", "cut-short", "Tôi nghỉ.", "Tôi ng."),
        ("syllable", "accents-garbled", "Tôi được.", "Tôi đựoc."),
        ("syllable", "slip-in-name", "Họ đọc Nghị quyết.", "Họ đọc Nghi quyết."),
    ],
)
def test_a_rule_makes_what_people_write(kind, rule, sentence, wrong):
    assert wrong in results(kind, rule, sentence, epochs=200)


@pytest.mark.parametrize(
    "kind, rule, sentence",
    [
        ("conjunction", "contrast-for-result", "Bạn nên được khám sớm."),  # nên is "should"
        ("conjunction", "result-for-contrast", "Tôi thích trà nhưng anh thích cà phê."),  # nothing rules out "so"
        ("syllable", "slip-in-name", "Tôi gặp Lan ở Huế."),  # Lân and Huê are names too
    ],
)
def test_a_rule_needs_its_cue(kind, rule, sentence):
    assert results(kind, rule, sentence) == set()


@pytest.mark.parametrize(
    "sentence, wrong",
    [
        ("Họ không đến.", {f"Họ {form} đến." for form in ("ko", "k", "kg", "hok")}),
        ("Không ai đến.", {"Ko ai đến."}),
        ("Giá tăng so với hè.", {"Giá tăng so vs hè."}),
        # After a number k and kg are units, and between rivals vs is right.
        ("Số 5 không đến.", {"Số 5 ko đến."}),
        ("Lào đấu với Thái Lan.", set()),
        ("Hãng hàng không đã bay.", set()),
    ],
)
def test_chat_forms(sentence, wrong):
    assert results("syllable", "chat-form", sentence, epochs=100) == wrong


def changes_by_default(kind, sentence):
    """The rule and the replacement of every edit that `default` makes in a sentence, within one type."""
    corrupt = gecforge.Corruptor(recipe=only(kind))
    edits = (edit for epoch in range(100) for edit in corrupt(sentence, epoch)["edits"][0].as_py())
    return {(edit["rule"], edit["replacement"].strip()) for edit in edits}


@pytest.mark.parametrize(
    "sentence",
    [
        "Họ vừa thành lập một hội nhỏ.",
        "Trường ấy đào tạo kỹ sư.",
        "Toà nhà là một di tích quốc gia.",
        "Cô ấy tham dự buổi lễ.",
        "Chi phí đi lại do ai trả?",
        "Mẹ chuẩn bị bữa tối.",
    ],
)
def test_no_word_gives_way_to_one_that_only_shares_a_syllable(sentence):
    assert changes_by_default("word-choice", sentence) == set()


def test_a_wrong_word_needs_a_neighbour_that_rules_it_out():
    entries = [entry for entry in language_rules("vi").entries if entry.settings.type == "word-choice"]
    assert all(len(pattern.elements) > 1 for entry in entries for pattern in entry.patterns)


@pytest.mark.parametrize(
    "rule, sentence, wrong",
    [
        ("collocation", "Em đang đọc sách.", {"Em đang nhìn sách."}),
        ("shared-syllable", "Hãy bảo vệ môi trường.", {"Hãy bảo quản môi trường.", "Hãy bảo vệ hiện trường."}),
        ("small-word", "Tôi từng sống ở đây.", {"Tôi từng sống ở này."}),
    ],
)
def test_word_choice(rule, sentence, wrong):
    assert results("word-choice", rule, sentence) == wrong


@pytest.mark.parametrize(
    "sentence, word, rule",
    [
        ("Tôi coi họ là những người bạn.", "là", "missing-copula"),
        ("Anh ấy là người tốt.", "là", "missing-copula"),
        ("Lớp này có ba học sinh.", "có", "missing-verb"),
        ("Rau xanh rất tốt cho sức khỏe.", "cho", "missing-preposition"),
        ("Nhà tôi nuôi hai con mèo.", "con", "missing-classifier"),
        ("Trời càng tối càng lạnh.", "càng", "missing-half"),
    ],
)
def test_a_gap_is_named_for_the_word_that_is_missing(sentence, word, rule):
    assert {name for name, missing in changes_by_default("missing", sentence) if missing == word} == {rule}


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_well_known_misspellings_reach_names(form):
    sentence, wrong = (unicodedata.normalize(form, text) for text in ("Tôi sống ở Đà Nẵng.", "Tôi sống ở Đà Nẳng."))
    assert results("syllable", "well-known-name", sentence) == {wrong}


def test_a_build_drops_sentences_with_a_well_known_misspelling(tmp_path):
    misspelt = ["Bác sĩ đã chuẩn đoán bệnh cho em bé rất nhanh.", "Gia đình tôi chuyển vào Đà Nẳng từ năm ngoái."]
    right = "Cơ quan cảnh sát đã tìm ra chiếc xe bị mất."  # It holds "quan cảnh", which is listed for "quang cảnh".
    gecforge.build(write(tmp_path / "corpus.txt", [*SENTENCES, *misspelt, right]), out=tmp_path / "built")
    targets = {row["target"] for row in rows_of(tmp_path / "built")}
    assert right in targets and not targets & set(misspelt)


@pytest.mark.slow
def test_a_real_build_is_broad(news):
    rows = rows_of(news, "train")
    for kind in ("preposition", "conjunction", "word-choice"):
        swaps = Counter(edit[:2] for edit in edits_of(rows, kind))
        assert len(swaps) >= 30
        assert swaps.most_common(1)[0][1] < 0.4 * swaps.total()
