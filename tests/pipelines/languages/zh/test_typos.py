import tomllib
from collections import Counter
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from conftest import ZH_SENTENCES, ZH_TYPES, check_row, write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.generators.injector import Injector, word_list_dictionary
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.zh.analysis.likeness import LOOKALIKE, shape_likeness, sound_likeness
from gecforge.pipelines.text.batch import Text


@cache
def corruptor(rule=None):
    recipe = load_recipe("spelling", "zh", clean=0)
    return gecforge.Corruptor(recipe=with_only_rule(recipe, rule) if rule else recipe)


def made(sentence, rule=None, draws=1500):
    """Every wrong sentence. A number after each copy makes its draws its own."""
    texts = corruptor(rule)([f"{sentence}{number}" for number in range(draws)])["text"].to_pylist()
    return {text[: len(sentence)] for text in texts} - {sentence}


@pytest.mark.parametrize(
    "sentence, rule, wrong",
    [
        ("这是战略。", "homophone", "这是站略。"),
        ("他在工作。", "homophone", "他在工做。"),
        ("含有聚丙烯。", "homophone", "含有聚丙稀。"),
        ("我明白了。", "homophone", "我名白了。"),
        ("精湛的技艺。", "homophone-word", "精湛的记忆。"),
        ("他们自己来。", "homophone-word", "他们自已来。"),
        ("请再说一遍。", "commonly-confused", "请在说一遍。"),
        ("帮助难民。", "near-pinyin", "帮助兰民。"),
        ("他的运气好。", "slipped-key", "他的原气好。"),
        ("他跑得很快。", "de-typo", "他跑的很快。"),
        ("他很傲慢。", "lookalike", "他很傲漫。"),
    ],
)
def test_each_rule_makes_its_typo(sentence, rule, wrong):
    assert wrong in made(sentence, rule)


def test_a_word_is_typed_by_its_own_reading():
    assert "宠信开始。" in made("重新开始。", "homophone-word")
    assert not {"中心开始。", "忠心开始。"} & made("重新开始。")


@pytest.mark.parametrize(
    "sentence, still_right",
    [
        ("唯一的办法。", "惟一的办法。"),
        ("他有十本。", "他有四本。"),
        ("他来了。", "她来了。"),
        ("作出决定。", "做出决定。"),
        ("我想买它。", "我想卖它。"),
    ],
)
def test_what_may_be_right_is_not_made(sentence, still_right):
    texts = made(sentence)
    assert len(texts) > 20 and still_right not in texts


def test_the_mix_is_the_recipes():
    rows = corruptor()([f"{sentence}{number}" for sentence in ZH_SENTENCES for number in range(30)])
    counts = Counter(edit["rule"] for edits in rows["edits"].to_pylist() for edit in edits)
    weights = corruptor().recipe.rules
    for rule, weight in weights.items():
        assert counts[rule] / counts.total() == pytest.approx(weight / sum(weights.values()), abs=0.07), rule


@given(
    st.lists(st.sampled_from([*ZH_SENTENCES[:20], "", " ", "iPad 2.1", "😀", "𠮷", "頭髮", "的", "\t"]), max_size=5),
    st.integers(0, 99),
)
def test_every_edit_keeps_its_length(pieces, epoch):
    [row] = corruptor()("".join(pieces), epoch).to_pylist()
    check_row(row, ZH_TYPES)
    assert all(edit["end"] - edit["start"] == len(edit["replacement"]) for edit in row["edits"])


def test_a_dictionarys_row_for_a_figure_changes_no_number():
    recipe = with_only_rule(load_recipe("spelling", "zh"), "lookalike")
    rows = {"syllable": ["0", "园"], "confusion": ["口", "囡"], "rule": ["lookalike"] * 2, "weight": [1.0, 1.0]}
    dictionary = word_list_dictionary(recipe)._replace(confusions=pa.table(rows))
    [variant] = Injector(recipe, 0, dictionary).variants(Text.of(["0" * 200, "公园"]), clean=0)
    assert variant.texts.to_strings() == ["0" * 200, "公囡"]


def points(characters):
    return np.array(list(map(ord, characters)))


def test_likeness():
    by_sound = sound_likeness(points("在在难运会在在"), points("再灾兰远快好𠮷"))
    assert by_sound == pytest.approx([1, 0.8, 0.5, 0.25, 1, 0, 0])
    alike = shape_likeness(points("讯己井讯a"), points("迅已阱说b")) >= LOOKALIKE
    assert alike.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize(
    "wrong, right, rule",
    [
        ("菑", "灾", "homophone"),
        ("再", "在", "commonly-confused"),
        ("记忆", "技艺", "homophone-word"),
        ("猫", "狗", "other"),
    ],
)
def test_peoples_typos_are_named(wrong, right, rule):
    assert language("zh").classify(wrong, right, ("", "")) == ("selection", rule)


def test_learn_fits_a_recipe_of_typos_to_typos(tmp_path):
    source = gecforge.Corruptor(recipe=load_recipe("spelling", "zh", clean=0, rules={"near-pinyin": 3, "homophone": 1}))
    pairs = [f"{row['text']}\t{row['target']}" for row in source(ZH_SENTENCES).to_pylist()]
    pairs += ["请你帮忙我们。\t请你帮助我们。", "我去学校了了。\t我去学校了。"]
    assert gecforge.learn(write(tmp_path / "typos.tsv", pairs), out=tmp_path / "ours.toml", lang="zh").are_typos
    recipe = tomllib.loads((tmp_path / "ours.toml").read_text(encoding="utf-8"))
    assert list(recipe["types"]) == ["selection"] and set(recipe["rules"]) <= set(corruptor().recipe.rules)
    assert max(recipe["rules"], key=recipe["rules"].get) == "near-pinyin"
    rows = gecforge.Corruptor(recipe=tmp_path / "ours.toml")(ZH_SENTENCES).to_pylist()
    assert all(len(row["text"]) == len(row["target"]) for row in rows)


def test_a_lookalike_is_one_in_the_script_of_its_sentence():
    assert "我们准村到学校。" in made("我们准时到学校。", "lookalike")
    traditional = made("我們準時到學校。", "lookalike")
    assert "我們準時到學較。" in traditional
    assert not {"我們準村到學校。", "我們難時到學校。"} & traditional
    assert "天氣很於燥。" not in made("天氣很乾燥。", "lookalike")
