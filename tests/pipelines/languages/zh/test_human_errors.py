"""The Chinese rules make the errors that people make, under the right names. The sentences are model-written."""

import re
from functools import cache

import numpy as np
import pytest
from conftest import ZH_SENTENCES, records_of, write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.generators.dictionary_files import reuse_dictionary
from gecforge.pipelines.generators.injector import word_list_dictionary
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.zh.rules.bigrams import bigrams_of
from gecforge.pipelines.languages.zh.rules.samples import refusing_guards
from gecforge.pipelines.text.hashing import MISSING

ZH = language("zh")
DRAWS = 60


@cache
def corruptor(rule):
    return gecforge.Corruptor(recipe=with_only_rule(load_recipe("default", "zh"), rule))


def parts(marked):
    """What stands before, as written, as meant, and after, in a sentence such as 我[再>在]家."""
    return re.fullmatch(r"(.*)\[(.*)>(.*)\](.*)", marked).groups()


def is_made(rule, marked):
    before, wrong, right, after = parts(marked)
    texts = (corruptor(rule)([before + right + after], epoch)["text"][0].as_py() for epoch in range(DRAWS))
    return before + wrong + after in texts


@pytest.mark.parametrize(
    ("rule", "marked"),
    [
        ("extra-particle", "这是我们共同的责任[的>]。"),
        ("extra-particle", "这种[的>]看法很危险。"),
        ("extra-particle", "他[的>]对音乐的兴趣很浓。"),
        ("extra-particle", "我小时候经常参加比赛[了>]。"),
        ("extra-synonym", "他[第一次>]首次访问日本。"),
        ("function-word", "他[给>对]历史有兴趣。"),
        ("phrase-misplaced", "比赛[举行在上海>在上海举行]。"),
    ],
)
def test_a_learners_error_is_made(rule, marked):
    assert is_made(rule, marked)


@pytest.mark.parametrize(
    ("rule", "marked"),
    [
        ("extra-particle", "他在[的>]上海工作。"),
        ("extra-particle", "请把[的>]东西给我。"),
        ("extra-particle", "他们举办[的>]了比赛。"),
        ("extra-correlative", "这项活动[所以>]将继续。"),
        ("measure-word", "他去过12[本>个]国家。"),
        ("complement-misplaced", "他们[了回答>回答了]问题。"),
        ("missing-half", "你的身体一定[>很]棒。"),
    ],
)
def test_an_error_that_nobody_makes_or_that_has_another_name_is_not(rule, marked):
    assert not is_made(rule, marked)


def test_extra_particles_stand_where_learners_put_them(shared):
    """In CGED's training pairs, 1% of the extra 的 follow a preposition and 32% end a clause. 了 is 0.6 as common."""
    passages = [record["text"] for record in records_of(shared / "zh/text/exam-passages.jsonl.zst")[:1500]]
    passages += [record["text"] for record in records_of(shared / "zh/text/news.jsonl.zst")[:600]]
    rows = corruptor("extra-particle")(ZH.clean(passages).sentences.to_strings()).to_pylist()
    places = [row["text"][edit["start"] - 1 : edit["end"] + 1] for row in rows for edit in row["edits"]]
    extra_de = [place for place in places if place[1:-1] == "的"]
    assert len(extra_de) > 300
    assert np.mean([place[0] in "在对从把" for place in extra_de]) < 0.02
    assert 0.2 < np.mean([place[-1] in "，。" for place in extra_de]) < 0.5
    assert 0.3 < sum(place[1:-1] == "了" for place in places) / len(extra_de) < 1


@pytest.mark.parametrize(
    ("marked", "rule"),
    [
        ("危[>害]很", "missing-half"),
        ("现[>在]我", "missing-preposition"),
        ("有[>很]多", "other"),
        ("我[>不]能", "other"),
        ("就[>是]我", "missing-copula"),
        ("还[>有]人", "missing-verb"),
        ("我[>就]去", "missing-correlative"),
    ],
)
def test_a_function_word_that_a_person_left_out_is_no_half(marked, rule):
    before, wrong, right, after = parts(marked)
    assert ZH.classify(wrong, right, (before, after)) == ("missing", rule)


@cache
def word_list_bigrams():
    return bigrams_of(word_list_dictionary(load_recipe("default", "zh")))


def guard_of(marked, bigrams):
    before, wrong, right, after = parts(marked)
    span = np.array([len(before)]), np.array([len(before + right)])
    [guard] = refusing_guards(bigrams, [before + right + after], *span, [wrong])
    return None if guard == MISSING else ZH.GUARDS[guard]


@pytest.mark.parametrize(
    ("marked", "guard"),
    [
        ("我们解决[>了]这个问题。", "stands-alone"),
        ("我們解決[>了]這個問題。", "stands-alone"),
        ("她是我[>的]朋友。", "stands-alone"),
        ("明天[>会]下雨。", "stands-alone"),
        ("他慢慢[>地]走。", "stands-alone"),
        ("他们已[>经]到了。", "stands-alone"),
        ("他们[也>都]来了。", "synonym"),
        ("我要[那>这]个。", "synonym"),
        ("我们[能>会]游泳。", "synonym"),
        ("我们喜[>欢音]乐。", "no-evidence"),
        ("他跑[>得]很快。", None),
        ("我[>对]音乐感兴趣。", None),
        ("我们是好[>伙]伴。", None),
        ("他高兴[的>地]说。", None),
        ("我们去公[圆>园]。", None),
        ("她[是>]很喜欢猫。", None),
    ],
)
def test_a_sample_that_may_be_right_is_refused(marked, guard):
    assert guard_of(marked, word_list_bigrams()) == guard


def test_a_sample_that_the_corpus_holds_is_refused(tmp_path):
    lines = [f"{who}都说这件事情会{verb}问题。" for who in ("我们", "他们", "大家") for verb in ("带来", "造成", "")]
    gecforge.build(write(tmp_path / "in.txt", lines), out=tmp_path / "out", lang="zh")
    bigrams = bigrams_of(reuse_dictionary(tmp_path / "out", None)[0])
    for marked in ("事情会[造成>带来]问题。", "事情会[>带来]问题。"):
        assert guard_of(marked, word_list_bigrams()) is None
        assert guard_of(marked, bigrams) == "fits-its-neighbours"


CHANGES = st.tuples(
    st.sampled_from([*ZH_SENTENCES[:20], "他用 iPad 看书。"]),
    st.integers(0, 5),
    st.integers(0, 3),
    st.sampled_from(["", "的", "学习", "，"]),
)


@given(st.lists(CHANGES, min_size=1, max_size=5))
def test_a_samples_guard_does_not_depend_on_the_others(changes):
    def guards(some):
        sentences, starts, lengths, written = map(list, zip(*some, strict=True))
        ends = np.minimum(np.add(starts, lengths), [len(sentence) for sentence in sentences])
        return refusing_guards(word_list_bigrams(), sentences, np.array(starts), ends, written).tolist()

    assert guards(changes) == [guard for change in changes for guard in guards([change])]
