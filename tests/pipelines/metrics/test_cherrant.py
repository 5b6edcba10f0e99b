import pyarrow as pa
import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.metrics.cherrant.alignment import Aligner
from gecforge.pipelines.metrics.cherrant.extraction import extract_edits


def edits(source, output):
    return [tuple(edit) for edit in extract_edits(Aligner([source, output]), source, output)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "output, f05",
    [("zlyang_fusion.pkunlp", 33.43), ("ernie_ernie_formal_epoch-10", 36.79), ("macbert_gpt2_formal_epoch-10", 32.62)],
)
def test_f05_is_near_cherrants(shared, output, f05):
    gold = shared / "zh/cherrant/nlpcc2018.ref.m2.char.gz"
    scores = gecforge.score(shared / f"zh/m2/{output}.txt.gz", gold, metric="cherrant")
    assert scores.total.f05 == pytest.approx(f05, abs=0.3)


def test_nearly_every_sentence_gets_cherrants_edits(shared):
    blocks = pa.input_stream(shared / "zh/cherrant/ernie.hyp.m2.char.gz").read().decode().strip().split("\n\n")
    changed = [block.splitlines() for block in blocks if "|||noop|||" not in block]
    pairs = [["".join(line.split()[1:]) for line in lines[:2]] for lines in changed]
    aligner = Aligner(map("".join, pairs))
    same = 0
    for lines, pair in zip(changed, pairs, strict=True):
        fields = [line[2:].split("|||") for line in lines if line.startswith("A ")]
        theirs = [(span, right.replace(" ", "").replace("-NONE-", "")) for span, _, right, *_ in fields]
        ours = [(f"{edit.start} {edit.end}", edit.correction) for edit in extract_edits(aligner, *pair)]
        same += sorted(ours) == sorted(theirs)
    assert same > 0.99 * len(changed) > 1000


@pytest.mark.parametrize(
    "source, output, expected",
    [
        ("我去公圆。", "我去公园。", [(3, 4, "园", "selection")]),
        ("他们都很很高兴", "他们很高兴啊", [(2, 4, "", "redundant"), (7, 7, "啊", "missing")]),
        ("我们吃饭一起。", "我们一起吃饭。", [(2, 6, "一起吃饭", "order")]),
        ("音乐对我的弟弟感兴趣", "我的弟弟对音乐感兴趣", [(0, 7, "我的弟弟对音乐", "order")]),
        ("他打算旅行去很远的地方。", "他打算去很远的地方旅行。", [(3, 11, "去很远的地方旅行", "order")]),
        ("他来了，我们就走", "他来了我们就走，", [(3, 4, "", "redundant"), (8, 8, "，", "missing")]),
        ("我有俩书。", "我有两本书。", [(2, 3, "两本", "selection")]),
    ],
)
def test_edits_are_merged_by_cherrants_rules(source, output, expected):
    assert edits(source, output) == expected


@given(st.text("我们的地，。a", max_size=10), st.text("我们的地，。a", max_size=10))
def test_every_edit_changes_something_and_only_a_change_has_edits(source, output):
    found = edits(source, output)
    assert bool(found) == (source != output)
    assert all(source[start:end] != correction for start, end, correction, _ in found)


def test_references_markers_scripts_and_spaces(tmp_path):
    lines = [
        "1\t他把门开。\t他把门打开。\t他开门。",
        "2\t天气很好。\t没有错误",
        "3\t山的吃很了。\t无法标注",
        "4\t我去公圆。\t我去公园。",
    ]
    gold = write(tmp_path / "dev.txt", lines)
    perfect = gecforge.score(["他 把 门 打开 。", "没有错误", "随便", "我去公園。"], gold, metric="ChERRANT")
    assert (perfect.sentences, perfect.total[:3]) == (3, (2, 2, 2))
    poor = gecforge.score(["他把门开了。", "天气真好。", "随便", "我去公园。"], gold, metric="cherrant")
    assert poor.total[:3] == (1, 3, 2) and poor.signature == perfect.signature


def test_a_traditional_test_set_keeps_its_script(tmp_path):
    gold = write(tmp_path / "gold.tsv", ["這個問題很難決解。\t這個問題很難解決。"])
    assert gecforge.score(["這個問題很難決解。"], gold, metric="cherrant").total[:3] == (0, 0, 1)


def test_ties_without_end_and_other_languages(tmp_path):
    gold = write(tmp_path / "gold.tsv", ["甲乙丙丁戊" * 40 + "\t" + "甲乙丙丁戊" * 40 + "。"])
    assert gecforge.score(["乙甲丁丙戊己甲丙戊" * 22], gold, metric="cherrant").total.correct == 0
    gold = write(tmp_path / "vi.tsv", ["Tôi đi hoc sớm.\tTôi đi học sớm."])
    with pytest.raises(GecforgeError, match="cherrant is for Chinese"):
        gecforge.score(["Tôi đi học sớm."], gold, metric="cherrant")
