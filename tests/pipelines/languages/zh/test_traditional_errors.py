"""Errors are written in the script of their sentence. OpenCC and Python's codecs judge, not our own tables."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opencc import OpenCC

import gecforge
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.zh.analysis.rewriting import known_scripts, readable_in, to_traditional, written_back
from gecforge.pipelines.languages.zh.analysis.scripts import (
    EITHER,
    SIMPLIFIED,
    TRADITIONAL,
    forms,
    script_of,
    to_simplified,
)
from gecforge.pipelines.text.batch import Text

ZH = language("zh")
SAMPLE = ZH.clean((ZH.FOLDER / "data/sample.txt").read_text("utf-8").splitlines()).sentences.to_strings()
ONE_ERROR = "clean = 0\nerrors_per_sentence = [1]\n"


def across_scripts(rewrite, known):
    def in_any_script(sentences):
        readable = readable_in(known, sentences)
        return written_back(sentences, readable, rewrite(readable))

    return in_any_script


def errors_in(sentences, recipe="default", epochs=20, **options):
    """The wrong text, the wrong and the right span, and the rule of each edit."""
    corruptor = gecforge.Corruptor("zh", recipe, **options)
    rows = [row for epoch in range(epochs) for row in corruptor(sentences, epoch).to_pylist()]
    return [
        (row["text"], row["text"][edit["start"] : edit["end"]], edit["replacement"], edit["rule"])
        for row in rows
        for edit in row["edits"]
    ]


def recipe_file(folder, text):
    (folder / "recipe.toml").write_text(f'lang = "zh"\n{ONE_ERROR}{text}', "utf-8")
    return folder / "recipe.toml"


def texts_by(folder, sentence, right, wrong, weight=""):
    recipe = recipe_file(folder, f'[[confusions]]\nright = "{right}"\nwrong = "{wrong}"\n{weight}')
    return {text for text, _, _, rule in errors_in([sentence], recipe, epochs=3) if rule == "confusion"}


@pytest.mark.parametrize(
    ("sentence", "script", "read"),
    [
        ("台北的里長以後會來。", TRADITIONAL, "台北的里长以后会来。"),
        ("他看著我。", TRADITIONAL, "他看着我。"),
        ("著名的乾隆皇帝愛乾淨。", TRADITIONAL, "著名的乾隆皇帝爱干净。"),
        ("妳説的在這裏。", TRADITIONAL, "你说的在这里。"),
        ("这是鲁迅著的书。", SIMPLIFIED, "这是鲁迅著的书。"),
        ("皇后在家。𠮷", EITHER, "皇后在家。𠮷"),
    ],
)
def test_a_sentence_is_read_in_simplified_characters(sentence, script, read):
    text = Text.of([sentence])
    assert (script_of(text).tolist(), to_simplified(text).to_strings()) == ([script], [read])


def test_the_characters_that_call_for_conversion_are_openccs():
    """Releases name converted sentences by hash, so this set must not change."""
    simplified = OpenCC("t2s").convert
    rare = [char for char in map(chr, range(0x9B00, 0x9F00)) if not char.encode("gb2312", "ignore")]
    assert [forms().is_traditional[ord(char)] for char in rare] == [simplified(char) != char for char in rare]


def test_the_word_decides_a_traditional_form():
    [converted] = to_traditional(Text.of(["皇后后来发现头发里面有面包，很干净。"])).to_strings()
    assert converted == "皇后後來發現頭髮裡面有麵包，很乾淨。"


@pytest.mark.parametrize("recipe", ["default", "spelling"])
def test_traditional_text_gets_no_simplified_character(recipe):
    errors = errors_in([*map(OpenCC("s2tw").convert, SAMPLE), "我的朋友在家看球。"], recipe)
    brought_in = {char for _, wrong, right, _ in errors for char in wrong if char not in right}
    simplified = OpenCC("s2t").convert
    assert len(errors) > 500
    assert not {char for char in brought_in if not char.encode("big5", "ignore") and simplified(char) != char}
    assert not brought_in & set("体么万与机种着")
    assert all(wrong != right for _, wrong, right, _ in errors)


def test_a_sentence_of_either_script_gets_errors_of_either():
    errors = errors_in(["我的朋友今天在家吃水果。"], "spelling", epochs=60)
    assert len(errors) > 50
    assert all(text.encode("gb2312") and text.encode("big5") for text, *_ in errors)


def test_only_traditional_text_gets_wrong_forms(tmp_path):
    recipe = recipe_file(tmp_path, "[types]\nselection = 1\n[rules]\nwrong-form = 1\n")
    made = {text for text, *_ in errors_in(["她的頭髮很乾淨。", "她的头发很干净。", "我們要複習功課。"], recipe)}
    assert made == {"她的頭發很乾淨。", "她的頭髮很幹淨。", "她的頭髮很干淨。"}
    assert ZH.classify("發", "髮", ("頭", "很")) == ("selection", "wrong-form")


@pytest.mark.parametrize(
    ("sentence", "right", "wrong", "expected"),
    [
        ("他們在家中等。", "家中", "家里", "他們在家裡等。"),
        ("他們看着我，在家中等。", "家中", "家里", "他們看着我，在家裏等。"),
        ("他在那裏看了我。", "看了", "看着", "他在那裏看着我。"),
        ("他在那裡看了我。", "看了", "看着", "他在那裡看著我。"),
        ("因爲他給我買書。", "给", "为", "因爲他爲我買書。"),
        ("她剪了頭髮。", "头发", "头法", "她剪了頭法。"),
        ("她買了蛋糕。", "蛋糕", "面包", "她買了麵包。"),
        ("他们发生了争吵。", "發生", "發聲", "他们发声了争吵。"),
        ("我們以後再說。", "以後", "以后", "我們以后再說。"),
        ("他在家。", "在", "載", "他載家。"),
        ("他們在這裡。", "這裡", "這裏", None),
    ],
)
def test_a_users_rule_is_written_in_the_forms_of_the_sentence(tmp_path, sentence, right, wrong, expected):
    assert texts_by(tmp_path, sentence, right, wrong) == ({expected} if expected else set())


def test_a_guard_judges_the_output_that_is_written(tmp_path):
    pattern = '[[patterns]]\nname = "own"\ntype = "redundant"\nguard = "words"\nmatch = "[] 水 > 狗 开 猫 汽 桌"\n'
    errors = errors_in(["他们喝了水。", "他們喝了水。"], recipe_file(tmp_path, pattern), epochs=40)
    assert {wrong for _, wrong, _, rule in errors if rule == "own"} == set("狗猫貓桌")


def test_no_rule_swaps_accepted_spellings():
    errors = errors_in(["這個計畫的部分紀錄。"], "spelling", epochs=150)
    assert len(errors) > 100
    assert not [text for text, *_ in errors if any(word in text for word in ("計劃", "部份", "記錄"))]


def test_a_generators_errors_are_put_in_the_script_of_the_sentence():
    def simplifying(sentences, seeds):
        return [OpenCC("t2s").convert(sentence).replace("在", "载") for sentence in sentences]

    def inserting(sentences, seeds):
        return [sentence.replace("在", "载") for sentence in sentences]

    for generator in (simplifying, inserting):
        errors = errors_in(["以後他們在這裏等。"], epochs=5, generators={"own": generator})
        assert {text for text, *_ in errors} == {"以後他們載這裏等。"}


def test_a_model_of_one_script_corrects_the_other_without_converting_it():
    def simplified_model(sentences):
        return [sentence.replace("头法", "头发").replace("看这我", "看着我") for sentence in sentences]

    def traditional_model(sentences):
        return [sentence.replace("頭法", "頭髮") for sentence in sentences]

    typed = ["妳在這裏看這我的頭法。", "她的头法很干净。", "這句話沒有錯。", ""]
    assert across_scripts(simplified_model, ["simplified"])(typed) == [
        "妳在這裏看着我的頭髮。",
        "她的头发很干净。",
        *typed[2:],
    ]
    assert across_scripts(traditional_model, ["traditional"])(typed)[1] == "她的头发很干净。"
    assert known_scripts(Text.of(typed)) == ("simplified", "traditional")
    assert known_scripts(Text.of(typed[:1])) == ("traditional",)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.text("我們们發髮发著着裏裡後后乾 a，𠮷\n", max_size=12), max_size=4))
def test_a_model_that_changes_nothing_changes_no_character(sentences):
    for known in (["simplified"], ["traditional"]):
        assert across_scripts(list, known)(sentences) == sentences
