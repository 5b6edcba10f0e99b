"""A generator's answers are checked before they become rows."""

import csv
import gzip
import random
import re
import unicodedata

import pytest
from conftest import SENTENCES, ZH_SENTENCES, check_row, recipe, rows_of, write
from hypothesis import given, settings
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.cli.display import print_summary
from gecforge.pipelines.generators.answers import faults_of
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.generators.trying import Trial
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.batch import Text

ALIKE = [f"Sáng nay {who} mua {what} ở chợ." for who in ("mẹ", "bố", "chị") for what in ("rau", "cá", "thịt", "gạo")]
ZH_ALIKE = [f"今天早上{who}在市场买了{what}。" for who in "我你他" for what in "菜鱼肉米"]
TELEX = {"\u0301": "s", "\u0300": "f", "\u0309": "r", "\u0303": "x", "\u0323": "j", "\u0306": "w", "\u031b": "w"}


def each(change):
    return lambda sentences, seeds: [change(sentence) for sentence in sentences]


def without_accents(sentence):
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", sentence)).replace("đ", "d").replace("Đ", "D")


def telex(sentence):
    letters = re.sub("([aeoAEO])(\u0323?)\u0302", r"\1\1\2", unicodedata.normalize("NFD", sentence))
    return letters.translate(str.maketrans(TELEX | {"đ": "dd", "Đ": "Dd"}))


def slip(sentence):
    """The sentence without its second letter."""
    return sentence[0] + sentence[2:]


def variant_of(generator, sentences, lang="vi"):
    injector = Injector(load_recipe("default", lang, clean=0), 0, generators={"mine": generator})
    return injector.variant(Text.of(sentences), 0)


def faults(generator, sentences, lang="vi"):
    """For each sentence, why its answer was dropped. Such a sentence must stay as it is."""
    variant = variant_of(generator, sentences, lang)
    found = [variant.answers[row].fault for row in range(len(sentences))]
    for fault, text, sentence in zip(found, variant.texts.to_strings(), sentences, strict=True):
        assert not fault or text == sentence
    return found


@pytest.mark.parametrize(
    "answer, fault",
    [
        ("Sorry, I cannot help", "unrelated-sides"),
        ("Xin lỗi, tôi không thể giúp bạn việc này.", "unrelated-sides"),
        ("Hôm qua trời mưa rất to nên cả lớp nghỉ học.", "unrelated-sides"),
        ("Mr Nguyễn Văn Bình came to Hà Nội in 2020 to work.", "unrelated-sides"),
        ("Here is the sentence: Ông Nguyễn Văn Bình đến Hà Nội lam việc năm 2020.", "added-text"),
        ("Câu sai: Ông Nguyễn Văn Bình đến Hà Nội việc năm 2020.", "added-text"),
        ("Câu sai: Nguyễn Văn Bình đến Hà Nội làm việc năm 2020.", "added-text"),
        ("1. Ông Nguyễn Văn Bình đến Hà Nội lam việc năm 2020.", "added-text"),
        ('"Ông Nguyễn Văn Bình đến Hà Nội lam việc năm 2020."', "added-text"),
        ("Ông Nguyễn Văn Bình đến Hà Nội lam việc năm 2020. Hope this helps", "added-text"),
        ("Ông Nguyễn Văn Bình đến Hà Nội lam việc năm 2020.</s>", "added-text"),
        ("Ông Nguyễn Văn Bình đến Hà Nội làm việc", "truncated"),
        ("Ông Nguyễn Văn Bình đế", "truncated"),
        ("đến Hà Nội lam việc năm 2020.", "truncated"),
        ("Được!\nÔng Nguyễn Văn Bình đến Hà Nội lam việc năm 2020.", "control-characters"),
        *(
            (f"Ông Nguyễn Văn Bình{odd}đến Hà Nội lam việc năm 2020.", "control-characters")
            for odd in "\0\x1b\r\t\x85\u2028"
        ),
        (" ", "empty-side"),
        ("Ông Nguyễn Văn Bình đến Hà Nội làm việc năm 2020 ạ.", None),
        ("Thì ông Nguyễn Văn Bình đến Hà Nội làm việc năm 2020", None),
        ("Năm 2020, ông Nguyễn Văn Bình đến Hà Nội làm việc.", None),
        ("Ôgn Nguỹen Vsn Bìng đếm Hs Nộo lsm vuệc nsm 2020.", None),
    ],
)
def test_a_vietnamese_answer_is_judged(answer, fault):
    assert faults(each(lambda _: answer), ["Ông Nguyễn Văn Bình đến Hà Nội làm việc năm 2020."]) == [fault]


@pytest.mark.parametrize(
    "answer, fault",
    [
        ("抱歉，我无法帮助你。", "unrelated-sides"),
        ("We will go to the park tomorrow morning.", "unrelated-sides"),
        ("私たちは明日の朝、公園へ散歩に行きます。", "unrelated-sides"),
        ("好的，我们明天早上一起去公圆散步。", "added-text"),
        ("我们明天早上一起去公圆散步。（有错别字）", "added-text"),
        ("我们明天早上一起去", "truncated"),
        ("我门明天早上一齐去公圆散布了。", None),
        ("明天早上我们去一起公园散步。", None),
    ],
)
def test_a_chinese_answer_is_judged(answer, fault):
    assert faults(each(lambda _: answer), ["我们明天早上一起去公园散步。"], "zh") == [fault]


def test_a_translation_is_dropped_though_it_keeps_the_names():
    translate = each(lambda _: "Mr Nguyễn Văn Bình visited Hà Nội and Hải Phòng in 2020.")
    assert faults(translate, ["Ông Nguyễn Văn Bình thăm Hà Nội và Hải Phòng năm 2020."]) == ["other-language"]


@pytest.mark.parametrize("change", [without_accents, telex, str.lower, str.upper])
def test_dense_noise_passes(change):
    sentences = [*SENTENCES, "Ừ, được.", "Ở đó có “chợ nổi” bán cá 20 nghìn đồng/kg."]
    rows = gecforge.Corruptor(recipe=recipe(clean=0), generators={"mine": each(change)})(sentences).to_pylist()
    assert [row["text"] for row in rows] == list(map(change, sentences))
    for row in rows:
        check_row(row)


@pytest.mark.slow
@settings(max_examples=30)
@given(st.sampled_from([("vi", SENTENCES[:12]), ("vi", ALIKE), ("zh", ZH_SENTENCES[:12]), ("zh", ZH_ALIKE)]), st.data())
def test_an_answer_in_the_place_of_another_is_dropped(corpus, data):
    lang, sentences = corpus
    order = data.draw(st.permutations(range(len(sentences))))

    def shuffling(batch, seeds):
        return [slip(batch[at]) for at in order if at < len(batch)]

    assert [fault is None for fault in faults(shuffling, sentences, lang)] == [*map(int.__eq__, order, range(12))]


def test_the_other_sentences_of_a_call_change_no_row():
    def another_dish(sentences, seeds):
        return [
            re.sub("rau|cá", ("cá", "rau", "gạo")[seed % 3], text) for text, seed in zip(sentences, seeds, strict=True)
        ]

    corrupt = gecforge.Corruptor(recipe=recipe(clean=0), generators={"mine": another_dish})
    rows = corrupt(ALIKE).to_pylist()
    assert rows == [corrupt([sentence]).to_pylist()[0] for sentence in ALIKE]
    assert sum(row["text"] in ALIKE and row["text"] != row["target"] for row in rows) >= 5


def sometimes_sorry(sentences, seeds):
    return [
        "Sorry, I cannot help" if random.Random(seed).random() < 0.2 else without_accents(sentence)
        for sentence, seed in zip(sentences, seeds.tolist(), strict=True)
    ]


def test_a_build_counts_the_answers_that_it_drops(tmp_path, capsys):
    options = {"recipe": recipe(clean=0), "generators": {"mine": sometimes_sorry}}
    manifest = gecforge.build(out=tmp_path / "out", **options)
    rows = rows_of(tmp_path / "out")
    dropped = manifest.dropped["generator-unrelated-sides"]
    assert dropped.samples == ["Sorry, I cannot help"]
    assert 0 < dropped.count == sum(not row["edits"] for row in rows) == manifest.rules["mine"].refused
    assert all(row["text"] in (row["target"], without_accents(row["target"])) for row in rows)
    print_summary(manifest, "out")
    assert f"generator-unrelated-sides {dropped.count}" in " ".join(capsys.readouterr().out.split())
    again = gecforge.build(out=tmp_path / "again", shards=3, **options)
    assert rows_of(tmp_path / "again") == rows and again.dropped == manifest.dropped


@pytest.mark.slow
@pytest.mark.parametrize(
    "lang, generator",
    [
        ("vi", lambda sentences, seeds: sentences[::-1]),
        ("vi", each(lambda _: "Sorry, I cannot help")),
        ("zh", lambda sentences, seeds: sorted(map(slip, sentences))),
    ],
)
def test_a_build_and_a_corruptor_fail_if_most_answers_are_dropped(tmp_path, lang, generator):
    message = r"generator mine: \d+ of its \d+ answers were dropped \(unrelated-sides \d+"
    with pytest.raises(GecforgeError, match=message):
        gecforge.build(out=tmp_path / "out", lang=lang, generators={"mine": generator})
    assert not (tmp_path / "out").exists()
    with pytest.raises(GecforgeError, match=message):
        gecforge.Corruptor(lang, generators={"mine": generator})(SENTENCES if lang == "vi" else ZH_SENTENCES)


def test_the_command_tells_what_was_dropped(tmp_path):
    code = write(tmp_path / "mine.py", ["def cut(sentences, seeds):", "    return [s[:20].lower() for s in sentences]"])
    mine = write(tmp_path / "mine.toml", ["clean = 0"])
    trial = Trial(lang=None, recipe=mine, seed=None, dictionary=None, rule=None, generators=[f"{code}:cut"])
    trial.rows(["Trời đẹp quá.", "Tôi ở Huế.", "Hôm qua cả nhà tôi cùng nhau về quê thăm ông bà."], 0)
    assert "generator cut: 1 of its 3 answers were dropped (truncated 1)" in trial.remarks()
    trial.rows(ALIKE[2:4], 0)
    with pytest.raises(GecforgeError, match="3 of its 5 answers were dropped"):
        trial.remarks()


def test_a_change_to_what_is_protected_is_taken_back_alone():
    corrupt = gecforge.Corruptor(
        recipe=recipe(clean=0, protect=["chợ Đồn"]), generators={"mine": each(without_accents)}
    )
    [row] = corrupt(["Mẹ đến chợ Đồn từ sớm."]).to_pylist()
    check_row(row)
    assert row["text"] == "Me den chợ Đồn tu som." and corrupt.rules["mine"].refused == 2


@pytest.mark.parametrize(
    "lang, sentence, kept",
    [
        (
            "vi",
            "Gửi thư về Lan@Example.com hoặc xem https://example.com/Tin-Tức cho {Tên} nhé.",
            ["Lan@Example.com", "Tin-Tức", "{Tên}"],
        ),
        (
            "vi",
            "Cô Lan gọi hàm `Print(Xin)` một lần nữa rồi quay lại nói với cả lớp “We will come back tomorrow morning”.",
            ["Print(Xin)", "We will"],
        ),
        ("zh", "请把A表发到 https://example.com/Form 给{Name}。", ["com/Form", "{Name}"]),
    ],
)
def test_a_generator_puts_no_error_into_addresses_code_or_another_language(lang, sentence, kept):
    [text] = variant_of(each(str.lower), [sentence], lang).texts.to_strings()
    assert text != sentence and text.lower() == sentence.lower() and all(part in text for part in kept)


def test_a_few_sentences_are_enough_to_show_that_most_answers_are_dropped(tmp_path):
    options = {"recipe": recipe(clean=0), "generators": {"mine": each(lambda _: "Sorry, I cannot help")}}
    with pytest.raises(GecforgeError, match="3 of its 3 answers were dropped"):
        gecforge.build(write(tmp_path / "few.txt", SENTENCES[:3]), out=tmp_path / "out", **options)
    with pytest.warns(UserWarning, match="2 of its 2 answers were dropped"):
        assert gecforge.Corruptor(**options)(SENTENCES[:2])["text"].to_pylist() == SENTENCES[:2]


@pytest.mark.parametrize(
    "answer, sentence, fault",
    [
        ("hom nay t ko di hoc", "Hôm nay tôi không đi học.", None),
        ("e cx k bt dc", "Em cũng không biết được.", None),
        ("I am not at school today", "Hôm nay tôi không đi học.", "unrelated-sides"),
        ("Mary went to Hà Nội in 2020.", "Mary đã đến Hà Nội năm 2020.", "other-language"),
        ("Ko", "Không ai biết anh ấy đi đâu.", "unrelated-sides"),
    ],
)
def test_the_short_forms_of_chat_are_no_other_language(answer, sentence, fault):
    assert faults(each(lambda _: answer), [sentence]) == [fault]


@pytest.mark.parametrize("form", ["- {}{}{}", "• {}{}{}", "{}{}{} 😊", "{}**{}**{}", "{}`{}`{}", "{}{}\ufffd{}"])
@pytest.mark.parametrize(
    "lang, parts", [("vi", ("Hôm nay tôi ", "không", " đi học.")), ("zh", ("我们", "明天", "去公园。"))]
)
def test_a_chat_models_debris_is_dropped_unless_the_sentence_has_it(form, lang, parts):
    assert faults(each(lambda _: form.format(*parts)), ["".join(parts)], lang) == ["added-text"]
    assert faults(each(lambda text: text.replace("tôi", "toi").replace("园", "圆")), [form.format(*parts)], lang) == [
        None
    ]


def test_nearly_all_real_chat_and_ocr_pairs_pass(shared):
    with gzip.open(shared / "vi/errors/vilexnorm-train.csv.gz", "rt", encoding="utf-8") as file:
        chat = [(row["original"], row["normalized"]) for row in csv.DictReader(file)][::10]
    with gzip.open(shared / "vi/errors/ocr.tsv.gz", "rt", encoding="utf-8") as file:
        scanned = [line.rstrip("\n").split("\t")[:2] for line in file]
    for pairs in (chat, scanned):
        answers, sentences = zip(*pairs, strict=True)
        found = faults_of(language("vi"), answers, sentences, answers.__getitem__)
        assert found.count(None) >= 0.99 * len(pairs)
