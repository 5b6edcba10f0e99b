import json
import logging
from collections import Counter

import jieba
import numba
import numpy as np
import pytest
from conftest import ZH_DOCUMENTS, ZH_SENTENCES, ZH_TYPES, check_row, records_of, rows_of, write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.languages.zh.rules.matching import _find_openings, _matches
from gecforge.pipelines.languages.zh.rules.patterns import BITS, MOST_ELEMENTS, patterns
from gecforge.pipelines.languages.zh.rules.sites import sites_of
from gecforge.pipelines.text.batch import Text

ZH = language("zh")


@numba.njit
def _wrongly_ruled_out(known, sites, places):
    count = 0
    for row in range(len(sites.words.offsets) - 1):
        first, end = sites.words.offsets[row], sites.words.offsets[row + 1]
        for rule in range(len(known.by_rule) - 1):
            _find_openings(known, rule, sites, first, end, places)
            for number in range(known.by_rule[rule + 1] - known.by_rule[rule]):
                for at in range(first, end):
                    is_match = _matches(known, known.by_rule[rule] + number, sites.kinds, at, end, places)
                    count += is_match and not sites.openings[at] >> number % BITS & 1
    return count


@given(st.lists(st.sampled_from(ZH_SENTENCES), min_size=1, max_size=3), st.integers(0, 12))
def test_the_quick_pass_over_patterns_loses_no_match(sentences, cut_at):
    sites = sites_of(Text.of([*sentences, "".join(own[cut_at:-1] for own in sentences)]))
    assert _wrongly_ruled_out(patterns(), sites, np.empty(MOST_ELEMENTS + 2, np.int64)) == 0


def results(sentence, rule, draws=150, **options):
    """Every wrong sentence that one rule makes."""
    kind = next(kind for kind, own in ZH.rules() if own == rule)
    recipe = load_recipe("default", "zh", types={kind: 1}, rules={rule: 1}, clean=0, errors_per_sentence=[1])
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
        ("我们已经到了。", "lookalike", "我们己经到了。"),
        ("他跑得很快。", "de-confused", "他跑的很快。"),
        ("我有一个朋友。", "measure-word", "我有一张朋友。"),
        ("我没有参加过比赛。", "function-word", "我不参加过比赛。"),
        ("请你帮助我们。", "near-synonym", "请你帮忙我们。"),
        ("我昨天没有参加比赛。", "extra-particle", "我昨天没有参加了比赛。"),
        ("我们要帮助别人。", "extra-preposition", "我们要帮助对别人。"),
        ("他比我高。", "extra-adverb", "他比我很高。"),
        ("他跑得很快。", "missing-particle", "他跑很快。"),
        ("我对音乐感兴趣。", "missing-preposition", "我音乐感兴趣。"),
        ("这是一个问题。", "missing-copula", "这一个问题。"),
        ("只有努力，我们才会成功。", "missing-correlative", "只有努力，我们会成功。"),
        ("我们也喜欢音乐。", "adverb-misplaced", "也我们喜欢音乐。"),
        ("我在学校学习汉语。", "phrase-misplaced", "我学习汉语在学校。"),
        ("这是我的朋友。", "modifier-misplaced", "这是朋友我的。"),
        ("他写得很好。", "complement-misplaced", "他很好写得。"),
    ],
)
def test_rules_make_learners_errors(sentence, rule, wrong):
    assert wrong in results(sentence, rule)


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
        ("我们去公圆。", "我们去公园。", [("圆", "园", "selection", "homophone")]),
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
        ("我们學習。", "我们学习。", []),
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
    with pytest.raises(GecforgeError, match=r"data\.train: line 2: expected a number"):
        imported(tmp_path, "data.train", [nlpcc[0], "我去学校。"])


def test_the_papers_filters_and_validation_split(tmp_path):
    lines = [f"{own[:-1]}{extra}。\t{own}" for own in ZH_SENTENCES[:40] for extra in ("了了", "的的")]
    lines += [f"{own[:-1]}了了。\t{own}" for own in ZH_SENTENCES[40:50]] + [f"{ZH_SENTENCES[0]}\t{ZH_SENTENCES[0]}"]
    lines += [f"{lines[0].split()[0]}\t{ZH_SENTENCES[0][:-1]}呢。", "好" * 70 + "\t很好。"]
    manifest, _ = imported(tmp_path, "pairs.tsv", lines, changed_only=True, longest=64, validation=30)
    assert {name: own.rows for name, own in manifest.splits.items()} == {"train": 61, "validation": 30}
    assert {name: own.count for name, own in manifest.dropped.items()} == {"unchanged": 1, "too-long": 1}
    texts = [{row["text"] for row in rows_of(tmp_path / "out", split)} for split in manifest.splits]
    assert not texts[0] & texts[1]
    with pytest.raises(GecforgeError, match="too few to set 500 aside"):
        imported(tmp_path, "pairs.tsv", lines, validation=500)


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


def test_learn_lists_a_confusion_with_its_word(tmp_path):
    lines = [f"{who}住在学校附件。\t{who}住在学校附近。" for who in ("我", "他", "你们")] + ["我去了了。\t我去了。"]
    gecforge.learn(write(tmp_path / "pairs.tsv", lines), out=tmp_path / "own.toml", lang="zh")
    recipe = load_recipe(tmp_path / "own.toml", clean=0)
    assert (recipe.types, json.loads(recipe.confusions[0].model_dump_json())) == (
        {"selection": 3, "redundant": 1},
        {"right": "附近", "wrong": "附件", "weight": 3},
    )
    corrupt = gecforge.Corruptor(recipe=recipe)
    made = {
        text for epoch in range(30) for text in corrupt(["商店就在附近。", "最近很忙。"], epoch)["text"].to_pylist()
    }
    assert "商店就在附件。" in made and "最件很忙。" not in made
