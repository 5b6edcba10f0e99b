import logging
from collections import Counter

import jieba
import pytest
from conftest import ZH_DOCUMENTS, ZH_SENTENCES, ZH_TYPES, check_row, records_of, rows_of, write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.zh.analysis.sounds import readings, toneless
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.text.batch import Text

ZH = language("zh")


def results(sentence, rule, draws=150, **options):
    """Every wrong sentence that one rule makes."""
    recipe = with_only_rule(load_recipe("default", "zh"), rule)
    corrupt = gecforge.Corruptor(recipe=recipe, **options)
    return {corrupt(sentence, epoch)["text"][0].as_py() for epoch in range(draws)} - {sentence}


def test_words_are_jiebas(shared):
    jieba.setLogLevel(logging.ERROR)
    lines = [record["text"] for record in records_of(shared / "zh/text/exam-passages.jsonl.zst")[:600]]
    sentences = [own for own in ZH.clean(lines).sentences.to_strings() if not any(map(str.isascii, own))]
    words = cut(Text.of(sentences))
    ours = Text(words.chars, words.starts, words.ends).to_strings()
    same = [
        ours[words.offsets[at] + 1 : words.offsets[at + 1] - 1] == jieba.lcut(own, HMM=False)
        for at, own in enumerate(sentences)
    ]
    assert len(same) > 1000 and sum(same) >= 0.99 * len(same)


@pytest.mark.parametrize(
    "sentence, rule, wrong",
    [
        ("我在学校工作。", "homophone", "我再学校工作。"),
        ("这是事实。", "near-pinyin", "这四事实。"),
        ("我们已经到了。", "lookalike", "我们己经到了。"),
        ("请你帮助我们。", "near-synonym", "请你帮忙我们。"),
        ("请你参加比赛。", "reversed-word", "请你加参比赛。"),
        ("我们是好伙伴。", "missing-half", "我们是好伴。"),
        ("飞机正在飞行。", "extra-half", "飞机正在飞行驶。"),
    ],
)
def test_coded_rules_make_learners_errors(sentence, rule, wrong):
    assert wrong in results(sentence, rule)


def stand_ins(sentence, char, rule="homophone"):
    at = sentence.index(char)
    return {text[at] for text in results(sentence, rule, draws=400)} - {char}


@pytest.mark.parametrize(
    "sentence, char, sound",
    [("她当会计。", "会", "kuai"), ("去开会。", "会", "hui"), ("去银行。", "行", "hang"), ("听音乐。", "乐", "yue")],
)
def test_a_homophone_sounds_as_the_character_does_in_its_word(sentence, char, sound):
    made = stand_ins(sentence, char)
    assert made and all(sound in map(toneless, readings()[wrong]) for wrong in made)


def test_stand_ins_are_what_people_type():
    assert "在" in stand_ins("再来。", "再") and not stand_ins("再来。", "再") & set("菑甾")
    assert not stand_ins("我的书。", "的") and not stand_ins("他慢慢地走。", "地")
    assert stand_ins("这是我的朋友。", "的", "de-confused") == {"地", "得"}


@pytest.mark.parametrize(
    "sentence, name", [("记者王和霖昨天来到这里。", "王和霖"), ("我们请吴为山介绍情况。", "吴为山")]
)
def test_a_name_that_holds_a_function_word_is_left_alone(sentence, name):
    corrupt = gecforge.Corruptor(recipe=load_recipe("default", "zh", clean=0))
    made = {corrupt(sentence, epoch)["text"][0].as_py() for epoch in range(300)}
    assert len(made) > 50 and all(name in text for text in made)


@pytest.mark.slow
@pytest.mark.parametrize("sentence", ["這本書對我們的學習很有幫助。", "他們已經決定明天在學校參加比賽。"])
def test_traditional_text_gets_traditional_errors(sentence):
    corrupt = gecforge.Corruptor(recipe=load_recipe("default", "zh", clean=0))
    rows = [corrupt(sentence, epoch).to_pylist()[0] for epoch in range(200)]
    for row in rows:
        check_row(row, ZH_TYPES)
    assert not set("".join(row["text"] for row in rows)) & set("这书对们学帮经决参赛体个为会说还过给从张条没")
    assert len({edit["rule"] for row in rows for edit in row["edits"]}) > 6


@pytest.mark.parametrize("rules", [{"homophone": 1, "reversed-word": 0}, {"doubled": 0, "missing-half": 0}])
def test_a_weight_of_0_means_never(rules):
    corrupt = gecforge.Corruptor(recipe=load_recipe("default", "zh", rules=rules, clean=0))
    made = Counter(
        edit["rule"] for epoch in range(20) for row in corrupt(ZH_SENTENCES, epoch)["edits"].to_pylist() for edit in row
    )
    assert made["adverb-misplaced"] and not any(made[name] for name, weight in rules.items() if not weight)


def test_what_is_no_error_is_never_made():
    sentences = ["他和我看书。", "但是我明天去。", "我在《红楼梦》里见过贾宝玉。", "我们买了三本书。"]
    corrupt = gecforge.Corruptor(recipe=load_recipe("default", "zh", clean=0, errors_per_sentence=[1]))
    made = {text for epoch in range(1000) for text in corrupt(sentences, epoch)["text"].to_pylist()}
    fine = [
        "她和我看书。",
        "它和我看书。",
        "他跟我看书。",
        "他与我看书。",
        "他和我看看书。",
        "可是我明天去。",
        "但我明天去。",
    ]
    assert len(made) > 100 and not made & {*fine, "但是明天我去。", "我买了三本书。", "我们买三本书。"}
    assert all("《红楼梦》" in text and "贾宝玉" in text for text in made if "《" in text)


def test_the_corpus_shows_what_still_fits(tmp_path):
    lines = [f"{who}都说这件事情会{verb}影响。" for who in ("我们", "他们", "大家") for verb in ("产生", "出生")]
    gecforge.build(write(tmp_path / "in.txt", lines), out=tmp_path / "out", lang="zh")
    sentence, fitting = "这会产生影响。", "这会出生影响。"
    assert fitting in results(sentence, "near-synonym") - results(sentence, "near-synonym", dictionary=tmp_path / "out")


@pytest.mark.slow
@given(
    st.lists(st.sampled_from([*ZH_SENTENCES[:20], "", " ", "iPad 2.1", "😀", "𠮷", "“", "的", "\t"]), max_size=5),
    st.integers(0, 99),
)
def test_every_row_of_any_text_is_exact(pieces, epoch):
    [row] = gecforge.Corruptor("zh")("".join(pieces), epoch).to_pylist()
    check_row(row, ZH_TYPES)
    assert row["target"] == "".join(pieces)


def test_a_corruptor_draws_what_the_build_drew(zh_demo):
    rows = rows_of(zh_demo)
    again = gecforge.Corruptor(dictionary=zh_demo)([row["target"] for row in reversed(rows)]).to_pylist()
    assert [row["text"] for row in rows] == [row["text"] for row in reversed(again)] and len(rows) == 4 * len(
        ZH_DOCUMENTS
    )


@pytest.mark.slow
def test_a_real_corpus_is_exact_and_has_the_recipes_mix(shared, tmp_path):
    manifest = gecforge.build(shared / "zh/text", out=tmp_path / "out", lang="zh", workers=1)
    types = manifest.splits["train"].types
    assert {name: count / sum(types.values()) for name, count in types.items()} == pytest.approx(
        manifest.recipe.type_shares(), abs=0.03
    )
    shapes = Counter()
    for row in rows_of(tmp_path / "out", "[tv][ea][sl]*"):
        check_row(row, ZH_TYPES)
        shapes.update((own["type"], own["start"] < own["end"], bool(own["replacement"])) for own in row["edits"])
    assert set(shapes) == {
        ("selection", True, True),
        ("order", True, True),
        ("redundant", True, False),
        ("missing", False, True),
    }


def test_the_wrong_language_is_named(tmp_path):
    with pytest.raises(GecforgeError, match="the text is not Vietnamese"):
        gecforge.build(write(tmp_path / "in.txt", ZH_DOCUMENTS), out=tmp_path / "out")


def imported(tmp_path, name, lines, **options):
    manifest = gecforge.import_pairs(
        write(tmp_path / name, lines), out=tmp_path / "out", lang="zh", overwrite=True, **options
    )
    return manifest, rows_of(tmp_path / "out")


@pytest.mark.parametrize(
    "wrong, right, edits",
    [
        ("我们去公远。", "我们去公园。", [("远", "园", "selection", "homophone")]),
        (
            "晚上我有约会跟朋友。",
            "晚上我跟朋友有约会。",
            [("有约会跟朋友", "跟朋友有约会", "order", "phrase-misplaced")],
        ),
        (
            "我学习汉语在北京大学。",
            "我在北京大学学习汉语。",
            [("学习汉语在北京大学", "在北京大学学习汉语", "order", "phrase-misplaced")],
        ),
        (
            "这很好书了。",
            "这是很好书。",
            [("", "是", "missing", "missing-copula"), ("了", "", "redundant", "extra-particle")],
        ),
    ],
)
def test_edits_are_typed(tmp_path, wrong, right, edits):
    _, [row] = imported(tmp_path, "pairs.tsv", [f"{wrong}\t{right}", ""])
    check_row(row, ZH_TYPES)
    assert [
        (row["text"][own["start"] : own["end"]], own["replacement"], own["type"], own["rule"]) for own in row["edits"]
    ] == edits


def test_nlpcc_and_m2_give_the_rows_of_a_table(tmp_path):
    pairs = [("我去学校了了。", "我去学校了。"), ("我去学校了了。", "我到学校了。"), ("今天很好。", "今天很好。")]
    _, expected = imported(tmp_path, "pairs.tsv", map("\t".join, pairs))
    nlpcc = ["1\t2\t我去学校了了。\t我去学校了。\t我到学校了。\r", "", '"2"\t"0"\t"今天很好。"\r']
    m2 = [
        "S 我 去 学校 了 了 。",
        "A 4 5|||R|||-NONE-|||REQUIRED|||-NONE-|||0",
        "A 1 2|||S|||到|||REQUIRED|||-NONE-|||1",
    ]
    m2 += ["A 3 4|||R||||||REQUIRED|||-NONE-|||1", "", "S 今天 很 好 。"]
    assert (
        imported(tmp_path, "data.train", ["\ufeffNLPCC", *nlpcc])[1] == imported(tmp_path, "gold.01", m2)[1] == expected
    )
    with pytest.raises(GecforgeError, match=r"data\.train: line 2: "):
        imported(tmp_path, "data.train", [nlpcc[0], "我去学校。"])


def test_the_papers_filters_and_validation_split(tmp_path):
    lines = [f"{own[:-1]}{extra}。\t{own}" for own in ZH_SENTENCES[:40] for extra in ("了了", "的的")]
    lines += [f"{own[:-1]}了了。\t{own}" for own in ZH_SENTENCES[40:50]] + [f"{ZH_SENTENCES[0]}\t{ZH_SENTENCES[0]}"]
    lines += [f"{lines[0].split()[0]}\t{ZH_SENTENCES[0][:-1]}呢。", "很好" * 35 + "了\t" + "很好" * 35]
    manifest, _ = imported(tmp_path, "pairs.tsv", lines, changed_only=True, longest=64, validation=30)
    assert {name: own.rows for name, own in manifest.splits.items()} == {"train": 61, "validation": 30}
    assert {name: own.count for name, own in manifest.dropped.items()} == {"unchanged": 1, "too-long": 1}
    texts = [{row["text"] for row in rows_of(tmp_path / "out", split)} for split in manifest.splits]
    assert not texts[0] & texts[1]
    with pytest.raises(GecforgeError, match="too few to set 500 aside"):
        imported(tmp_path, "pairs.tsv", lines, validation=500)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, form",
    [("test.txt", "{}"), ("test.m2", "S {}\n"), ("test.tsv", "错了\t{}"), ("test.jsonl", '{{"text": "{}"}}')],
)
def test_a_test_set_is_kept_out(tmp_path, name, form):
    hidden = ZH_SENTENCES[:3]
    test = write(tmp_path / name, map(form.format, [" ".join(hidden[0]).replace("。", "."), hidden[1] + hidden[2]]))
    manifest = gecforge.build(out=tmp_path / "built", lang="zh", exclude=test)
    assert manifest.dropped["excluded"].count == 3 and not {row["target"] for row in rows_of(tmp_path / "built")} & set(
        hidden
    )
    _, rows = imported(tmp_path, "pairs.tsv", [f"了{own}你好。\t{own}你好。" for own in ZH_SENTENCES[:5]], exclude=test)
    assert [row["target"] for row in rows] == [own + "你好。" for own in ZH_SENTENCES[3:5]]
