from collections import Counter

import pyarrow as pa
import pytest
from conftest import SENTENCES, check_row, recipe, rows_of, run, write

import gecforge
from gecforge.pipelines.generators.injector import Injector, word_list_dictionary
from gecforge.pipelines.generators.outcomes import remarks
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.text.batch import Text

NEWSROOM = """
protect = ["Bách hóa Xanh", "thế giới di động"]

[[confusions]]
right = "chẩn đoán"
wrong = "chuẩn đoán"

[[confusions]]
right = "đường sá"
wrong = "đường xá"
weight = 50

[[confusions]]
right = "vô hình trung"
wrong = "vô hình chung"
"""
PEOPLE = ("Bác sĩ", "Ông ấy", "Người bệnh", "Chị tôi", "Nhóm này", "Họ", "Cả nhà", "Em gái tôi")
TIMES = ("hôm qua", "sáng nay", "tuần trước", "năm ngoái", "từ lâu", "nhiều lần", "rất sớm", "lúc chiều")
STORIES = (
    "{} đã chẩn đoán đúng bệnh {}.",
    "{} thấy đường sá ở đây tốt hơn {}.",
    "{} đã mua rau ở Bách hóa Xanh và Thế giới di động {}.",
    "{} có nói về việc chuẩn đoán bệnh {}.",
)


def made(corrupt, sentence, draws=40):
    return Counter(corrupt(sentence, epoch)["text"][0].as_py() for epoch in range(draws))


@pytest.mark.slow
def test_a_newsroom_gets_its_errors_and_keeps_its_brands(tmp_path):
    lines = [story.format(who, when) for story in STORIES for who in PEOPLE for when in TIMES]
    source = write(tmp_path / "in.txt", lines)
    manifest = gecforge.build(source, out=tmp_path / "out", recipe=write(tmp_path / "newsroom.toml", [NEWSROOM]))
    rows = rows_of(tmp_path / "out")
    assert manifest.dropped["listed-wrong-phrase"].count == len(PEOPLE) * len(TIMES)
    for right, wrong in (("chẩn đoán", "chuẩn đoán"), ("đường sá", "đường xá")):
        sites = [row for row in rows if right in row["target"]]
        errors = sum(wrong in row["text"].lower() for row in sites)
        assert errors > len(sites) / 2 and errors == manifest.rules[f"{right} > {wrong}"].made
        assert not any(wrong in row["target"] for row in rows)
    branded = [row for row in rows if "Bách hóa Xanh" in row["target"]]
    assert sum(bool(row["edits"]) for row in branded) > 30
    assert all("Bách hóa Xanh" in row["text"] and "Thế giới di động" in row["text"] for row in branded)
    assert any(line.startswith("Made nothing: vô hình trung >") for line in remarks(manifest.recipe, manifest.rules))

    training = rows_of(tmp_path / "out", "train")
    tried = run("corrupt", "--dictionary", tmp_path / "out", stdin="".join(row["target"] + "\n" for row in training))
    assert tried.stdout.splitlines() == [row["text"] for row in training]
    assert "Made: chẩn đoán > chuẩn đoán (" in tried.stderr


@pytest.mark.parametrize(
    "lang, right, wrong, sentence, text, replacement",
    [
        ("vi", "chẩn", "chuẩn", "Họ chẩn đoán sai.", "Họ chuẩn đoán sai.", "chẩn"),
        ("vi", "chẩn đoán", "chuẩn đoán", "Chẩn đoán này sai.", "Chuẩn đoán này sai.", "Chẩn"),
        ("vi", "Chẩn đoán", "Chuẩn đoán", "Họ chẩn đoán sai.", "Họ chuẩn đoán sai.", "chẩn"),
        ("vi", "Cần Thơ", "Cần Thờ", "Tôi ở Cần Thơ.", "Tôi ở Cần Thờ.", "Thơ"),
        ("vi", "Hà Nội", "Hà nội", "Tôi ở Hà Nội.", "Tôi ở Hà nội.", "Nội"),
        ("vi", "hòa bình", "hoà bình", "Họ yêu hòa bình.", "Họ yêu hoà bình.", "hòa"),
        ("zh", "再接再厉", "再接再励", "大家要再接再厉。", "大家要再接再励。", "厉"),
        ("zh", "部署", "布署", "他們正在部署工作。", "他們正在布署工作。", "部"),
    ],
)
def test_a_confusion_is_believed(lang, right, wrong, sentence, text, replacement):
    mix = load_recipe("default", lang, clean=0, errors_per_sentence=[1], confusions=[{"right": right, "wrong": wrong}])
    [row] = gecforge.Corruptor(recipe=mix)(sentence).to_pylist()
    assert (row["text"], [edit["replacement"] for edit in row["edits"]]) == (text, [replacement])


@pytest.mark.parametrize(
    "keys, sentence, is_held",
    [
        ({"confusions": [{"right": "nhà xe", "wrong": "nhà se"}]}, "Nhà se ở kia.", True),
        ({"confusions": [{"right": "nhà xe", "wrong": "nhà se", "also_right": True}]}, "Nhà se ở kia.", False),
        ({"confusions": [{"right": "Hà Nội", "wrong": "Hà nội"}]}, "Tôi ở Hà Nội.", False),
        ({"confusions": [{"right": "Hà Nội", "wrong": "Hà nội"}]}, "Tôi ở Hà nội.", True),
        ({"confusions": [{"right": "tình cờ thay", "wrong": "tình cờ"}]}, "Tình cờ thay, họ gặp nhau.", False),
        ({"confusions": [{"right": "xe", "wrong": "se"}], "protect": ["Se Duyên"]}, "Quán Se Duyên mở cửa.", False),
        ({"confusions": [{"right": "xa", "wrong": "sa"}, {"right": "sa", "wrong": "xa"}]}, "Nhà ở xa.", False),
        ({}, "Hai xã đã sát nhập.", True),
        ({}, "Cha mẹ thường quang tâm đến tương lai con cái mình.", True),
        ({}, "Bộ vừa thành lập một cơ quang tình báo mới.", True),
        ({}, "Cơ quang chức năng đang điều tra.", True),
        ({}, "Họ đến cơ quan cảnh sát.", False),
        ({}, "Anh ấy cũng cố gắng nhiều.", False),
        ({}, "Tôi gặp ông Quang Tâm ở đó.", False),
        ({"protect": ["quang tâm"]}, "Tia sáng đi qua quang tâm.", False),
        ({"confusions": [{"right": "quang cảnh", "wrong": "quan cảnh"}]}, "Họ đến cơ quan cảnh sát.", True),
        ({"confusions": [{"right": "sát nhập", "wrong": "xát nhập"}]}, "Hai xã đã sát nhập.", False),
    ],
)
def test_which_sentences_hold_a_wrong_phrase(keys, sentence, is_held):
    assert WrongPhrases(recipe(**keys)).held_by(Text.of(["Mèo ngủ.", sentence, ""])).tolist() == [False, is_held, False]


@pytest.mark.parametrize("keys", [{"weight": 0}, {"type": "order"}])
def test_a_weight_of_0_means_never(keys):
    mix = recipe(clean=0, types={"syllable": 1, "order": 0}, confusions=[{"right": "mèo", "wrong": "meow", **keys}])
    corrupt = gecforge.Corruptor(recipe=mix)
    assert not any("meow" in text for text in made(corrupt, "Con mèo đang ngủ."))
    assert ("mèo > meow" in remarks(corrupt.recipe, corrupt.rules)[0]) == ("weight" not in keys)


@pytest.mark.parametrize(
    "rule, right, wrong, sentence, text",
    [
        ("well-known", "chẩn đoán", "chuẩn đoán", "Chẩn đoán này sai.", "Chuẩn đoán này sai."),
        ("well-known", "chẩn", "chuẩn", "Họ chẩn đoán sai.", "Họ chuẩn đoán sai."),
        ("tone-dropped", "đoán", "đoan", "Họ chẩn đoán sai.", "Họ chẩn đoan sai."),
        ("name-part-lowered", "Hà Nội", "Hà nội", "Tôi sống ở Hà Nội.", "Tôi sống ở Hà nội."),
    ],
)
def test_no_other_rule_makes_a_confusion_that_weighs_0(rule, right, wrong, sentence, text):
    assert text in made(gecforge.Corruptor(recipe=with_only_rule(recipe(), rule)), sentence)
    mix = recipe(confusions=[{"right": right, "wrong": wrong, "weight": 0}])
    assert text not in made(gecforge.Corruptor(recipe=with_only_rule(mix, rule)), sentence)


def test_no_rule_makes_a_pair_that_weighs_0_in_the_dictionary():
    mix = with_only_rule(recipe(), "well-known")
    dictionary = word_list_dictionary(mix)
    row = {"syllable": "chẩn", "confusion": "chuẩn", "rule": "letter-added", "count": 9, "weight": 0.0}
    edited = dictionary._replace(confusions=pa.Table.from_pylist([row], dictionary.confusions.schema))
    sentences = Text.of([f"Họ chẩn đoán sai {count} lần." for count in range(40)])
    for table, is_made in ((dictionary, True), (edited, False)):
        [variant] = Injector(mix, 0, table).variants(sentences, clean=0)
        assert any("chuẩn" in text for text in variant.texts.to_strings()) == is_made


@pytest.mark.parametrize(
    "lang, right, wrong, sentence, text",
    [
        ("vi", "TP.HCM", "TPHCM", "Tôi ở TP.HCM nhé.", "Tôi ở TPHCM nhé."),
        ("vi", "COVID-19", "COVID19", "Dịch COVID-19 lan rộng.", "Dịch COVID19 lan rộng."),
        ("vi", "COVID-19", "COVID19", "The spread of COVID-19 was quick.", "The spread of COVID-19 was quick."),
        ("vi", "COVID-19", "COVID19", "Họ lập Quỹ COVID-19 rồi.", "Họ lập Quỹ COVID-19 rồi."),
        ("vi", "tối ưu", "tối ưu nhất", "Cách này tối ưu rồi.", "Cách này tối ưu nhất rồi."),
        ("vi", "tối ưu", "tối ưu nhất", "Cách này tối ưu nhất.", "Cách này tối ưu nhất."),
        ("zh", "头发", "头發", "她的头发很长。", "她的头發很长。"),
        ("zh", "頭髮", "頭發", "她的頭髮很長。", "她的頭發很長。"),
        ("zh", "頭髮", "頭發", "她的头发很长。", "她的头发很长。"),
    ],
)
def test_where_a_confusion_is_made(lang, right, wrong, sentence, text):
    mix = load_recipe("default", lang, confusions=[{"right": right, "wrong": wrong}], protect=["Quỹ COVID-19"])
    assert made(gecforge.Corruptor(recipe=with_only_rule(mix, f"{right}>{wrong}")), sentence, 2) == {text: 2}


def test_a_weight_is_a_share_of_the_type():
    pattern = {"name": "stop", "type": "syllable", "match": "[.] > ;", "weight": 1, "reach": 1, "guard": "none"}
    mix = recipe(clean=0, errors_per_sentence=[1], types={"syllable": 1}, rules={"telex": 3}, patterns=[pattern])
    corrupt = gecforge.Corruptor(recipe=mix)
    for epoch in range(10):
        corrupt(SENTENCES, epoch)
    assert corrupt.rules["stop"].made / corrupt.rules["telex"].made == pytest.approx(1 / 3, abs=0.06)


def test_thousands_of_confusions_are_each_found():
    words = sorted({word for sentence in SENTENCES for word in sentence.split() if word.isalpha() and word.islower()})
    phrases = [f"{first} {second}" for first in words[:70] for second in words[70:140]]
    confusions = [{"right": phrase, "wrong": phrase + "q"} for phrase in phrases]
    corrupt = gecforge.Corruptor(recipe=recipe(clean=0, errors_per_sentence=[1], confusions=confusions))
    rows = corrupt([f"Người ta đã {phrase} được rồi đấy." for phrase in phrases]).to_pylist()
    assert [row["text"] for row in rows] == [f"Người ta đã {phrase}q được rồi đấy." for phrase in phrases]
    check_row(rows[0])
