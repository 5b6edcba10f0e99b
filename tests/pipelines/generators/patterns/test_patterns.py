import re
import unicodedata

import pytest
from conftest import check_row, write
from hypothesis import given, settings
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.generators.catalogue import built_in_rules, default_settings
from gecforge.pipelines.generators.patterns.examples import failed_examples
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.rule_files import language_rules


def corruptor(line, lang="vi", dictionary=None, recipe=None, **keys):
    entry = {"name": "tried", "type": "missing", "match": line, "guard": "none"} | keys
    whole = load_recipe("default", lang, patterns=[entry], **(recipe or {}))
    return gecforge.Corruptor(recipe=with_only_rule(whole, "tried"), dictionary=dictionary)


def results(line, sentence, lang="vi", draws=12, **keys):
    corrupt = corruptor(line, lang, **keys)
    rows = [corrupt(sentence, epoch).to_pylist()[0] for epoch in range(draws)]
    for row in rows:
        check_row(row, language(lang).TYPES)
    return {row["text"] for row in rows} - {sentence}


@pytest.mark.parametrize("lang", ["vi", "zh"])
def test_every_built_in_rule_makes_its_example_and_has_a_weight(lang):
    rules = language_rules(lang)
    assert all(entry.settings.example for entry in rules.entries)
    assert [cause for _, cause in failed_examples(language(lang), rules)] == []
    assert {rule.name for rule in built_in_rules(lang)} == set(default_settings(lang)["rules"])


@pytest.mark.parametrize(
    "line, sentence, wrong",
    [
        ("[nếu] > không_những", "Nếu mưa thì nghỉ.", "Không những mưa thì nghỉ."),
        ("[các] > -", "Các em đang học.", "Em đang học."),
        ("[rồi] > -", "Tôi ăn rồi, cảm ơn.", "Tôi ăn, cảm ơn."),
        ("[đang] > -", "Tôi (đang học) ở đây.", "Tôi (học) ở đây."),
        ("[,] > -", "Tôi mua táo, cam.", "Tôi mua táo cam."),
        ("[] nhưng > ,", "Tôi mệt nhưng vui.", "Tôi mệt, nhưng vui."),
        ("<edge> [] tôi > thì", "Tôi đi học.", "Thì tôi đi học."),
        ("học [] . > rồi", "Tôi đi học.", "Tôi đi học rồi."),
        ("[,] > và", "Tôi mua táo, cam.", "Tôi mua táo và cam."),
        ("[và] > ,", "Tôi mua táo và cam.", "Tôi mua táo, cam."),
        ("[tôi / đang] > @swap", "Tôi đang học.", "Đang tôi học."),
        ("[ở <Np> / hai năm] > @swap", "Tôi ở Hà Nội hai năm.", "Tôi hai năm ở Hà Nội."),
        ("[học_sinh] > @reverse", "Học sinh đang đọc.", "Sinh học đang đọc."),
        ("[tôi] > @twice", "Tôi đi học.", "Tôi tôi đi học."),
        ("[học_sinh] > @title", "Các học sinh đến.", "Các Học Sinh đến."),
        ("[bởi_vì] > ~", "Tôi nghỉ bởi vì mưa.", "Tôi nghỉ bởi mưa."),
        ("dựa [vào] > với", "Họ dựa vào tôi.", "Họ dựa với tôi."),
        ("[hòa_bình] > yên_ổn", "Họ muốn hoà bình.", "Họ muốn yên ổn."),
        ("vì <any>+ [nên] > nhưng", "Vì trời mưa to nên tôi nghỉ.", "Vì trời mưa to nhưng tôi nghỉ."),
        ("vì <any>{1,2} [nên] > nhưng", "Vì hôm qua trời mưa rất to nên tôi nghỉ.", None),
        ("[học] > chơi", "Các học sinh đến.", None),
        ("[<V>-đi] > -", "Tôi đi.", None),
        ("[về&<N>] > -", "Tôi đi về nhà.", None),
        ("[đi] !học > -", "Tôi đi học.", None),
        ("[đi] !học > -", "Tôi đi", "Tôi"),
        ("[<Np>] > -", "Tôi ở Hà Nội.", None),
    ],
)
def test_a_pattern_writes_as_a_person_would(line, sentence, wrong):
    assert results(line, sentence, draws=2) == ({wrong} if wrong else set())


def test_decomposed_text_gets_decomposed_errors():
    sentence, wrong = (unicodedata.normalize("NFD", text) for text in ("Giá tùy vào mùa.", "Giá tùy với mùa."))
    assert results("tùy [vào] > với", sentence) == {wrong}


def test_names_unless_and_synonyms():
    assert results("[<Np>] > @lower-last", "Tôi ở Hà Nội.", names=True) == {"Tôi ở Hà nội."}
    assert results("[nên] > thì", "Nó trở nên lạnh nên tôi về.", unless="trở nên", whole_words=False) == {
        "Nó trở nên lạnh thì tôi về."
    }
    sets = {"sets": {"link": "và|với|nhưng|hoặc"}}
    made = results("táo [$link] > $link", "Tôi mua táo và cam.", guard="words", recipe=sets, draws=30)
    assert made == {"Tôi mua táo nhưng cam.", "Tôi mua táo hoặc cam."}


def test_unsaid_needs_the_corpus_to_show_that_nobody_writes_it(tmp_path):
    people = ("Tôi", "Anh", "Chị", "Bạn", "Em", "Ông")
    things = ("bàn", "ghế", "giường", "thuyền", "xe")
    lines = [
        f"{who} {verb} cái {thing} này."
        for who in people
        for thing in things
        for verb in ("ngồi trên", "ngồi dưới", "làm bằng")
    ]
    splits = load_recipe("default", splits={"validation": {"share": 0}, "test": {"share": 0}})
    gecforge.build(write(tmp_path / "in.txt", lines), out=tmp_path / "out", recipe=splits)
    line, sentence = "ngồi [trên] > dưới bằng", "Mẹ ngồi trên ghế."
    left = {"evidence": {"side": "left"}}
    assert results(line, sentence, guard="unsaid", dictionary=tmp_path / "out", **left) == {"Mẹ ngồi bằng ghế."}
    assert results(line, sentence, guard="unsaid", **left) == set()
    assert results(line, sentence, guard="unattested", **left) == {"Mẹ ngồi dưới ghế.", "Mẹ ngồi bằng ghế."}


# Marks are words by themselves and are never protected, so a regular expression can say where a pattern matches.
MARKS = "，、；"
SETS = {"，": "，", "、|；": "[、；]", "<any>": ".", "<any>-，": "[^，]"}
elements = st.lists(
    st.tuples(st.sampled_from(list(SETS)), st.sampled_from(["", "", "?", "*", "+", "{2,3}"])), max_size=3
)


@pytest.mark.slow
@settings(max_examples=30)
@given(elements, st.sampled_from(list(SETS)), elements, st.text(MARKS, min_size=1, max_size=7))
def test_patterns_match_where_regular_expressions_do(before, span, after, marks):
    sentence = marks + "吧"  # A line with no Chinese in it gets no errors.
    line = " ".join([*map("".join, before), f"[{span}]", *map("".join, after), "> 。"])
    left, right = ("".join(SETS[name] + repeat for name, repeat in side) for side in (before, after))
    expected = {
        sentence[:at] + "。" + sentence[at + 1 :]
        for at in range(len(sentence))
        if re.search(left + "$", sentence[:at]) and re.match(SETS[span] + right, sentence[at:])
    }
    made = results(line, sentence, "zh", draws=8)
    assert made <= expected and bool(made) == bool(expected)
