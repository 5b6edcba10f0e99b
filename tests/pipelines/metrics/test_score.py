import json
import unicodedata

import numpy as np
import pytest
from conftest import run, write

import gecforge
from gecforge import GecforgeError
from gecforge.schemas.scores import compare

PAIRS = [("我去公圆。", "我去公园。"), ("他在学效。", "他在学校。")]
METRICS = ["maxmatch", "cherrant", "spelling", "labels"]


@pytest.fixture
def gold(tmp_path):
    return write(tmp_path / "gold.tsv", map("\t".join, PAIRS))


@pytest.mark.parametrize(
    "text",
    [
        "我去公园。\r\n他在学校。\r\n\r\n",
        "\ufeff我去公园。\n\n他在学校。",
        "我去公园。\t\n 他在学校。 \n",
        "1\t我去公圆。\t我去公园。\n2\t他在学效。\t他在学校。\n",
        '1\t"我去公圆。"\t"我去公园。"\n2\t"他在学效。"\t"他在学校。"\n',
        "我 去 公 圆 。\t我去公园。\n他在学效。\t他在学校。\n",
        "".join(json.dumps({"text": text, "target": target}) + "\n" for text, target in PAIRS),
        "".join(json.dumps({"target": "别的。", "predict": target}) + "\n" for _, target in PAIRS),
        json.dumps([target for _, target in PAIRS], indent=1),
    ],
)
def test_outputs_as_systems_write_them(tmp_path, gold, text):
    (tmp_path / "out.txt").write_bytes(text.encode())
    for metric in METRICS:
        assert gecforge.score(tmp_path / "out.txt", gold, metric=metric).total[:3] == (2, 2, 2)


@pytest.mark.parametrize(
    "lines, options, message",
    [
        (["一", "二", "三"], {}, r"3 lines, but .*gold\.tsv has 2 sentences"),
        (["1\t我去公园。", "2\t他在学校。"], {}, "line 1: it has tabs"),
        (["1\t他在学效。\t他在学校。", "2\t我去公圆。\t我去公园。"], {}, "line 1: it has tabs"),
        (["1,我去公圆。,我去公园。", "2,他在学效。,他在学校。"], {}, "also hold an id or their source"),
        (["1,我去公园。", "2,他在学校。"], {}, "also hold an id or their source"),
        (["我去公园。", '{"mine": "他在学校。"}'], {}, "line 2: an object without the key 'target'"),
        (["我去公园。", '{"target": "他在学校。",}'], {}, "line 2: broken JSON"),
        (['"我去公园。"', '"他在学校。"'], {}, "in quotation marks"),
        (["我 去 公@@ 园 。", "[CLS] 他 在 学 校 。 [SEP]"], {}, "a tokenizer's marks"),
        (["他在学校。", "我去公园。"], {}, "correct another sentence"),
        (["我去公园。", None], {}, "line 2: not a sentence"),
        (["我去公园。", "他" * 900_000], {}, "line 2: 900,000 tokens"),
        (["一", "二"], {"metric": "bleu"}, "choose from: maxmatch, cherrant, spelling, labels"),
        (["一", "二"], {"metric": "cherrant", "segmentation": "gold"}, "is for maxmatch"),
        (["一", "二"], {"split": "test"}, "only a dataset has splits"),
    ],
)
def test_what_would_be_misread_is_refused(gold, lines, options, message):
    with pytest.raises(GecforgeError, match=message):
        gecforge.score(lines, gold, **options)


def test_decomposed_output_and_line_aligned_gold(tmp_path):
    files = [write(tmp_path / "src.txt", ["Em đi hoc sớm."]), write(tmp_path / "ref.txt", ["Em đi học sớm."])]
    assert gecforge.score([unicodedata.normalize("NFD", "Em đi học sớm.")], files, format="parallel").total.f05 == 100


@pytest.mark.parametrize("metric", METRICS)
def test_any_of_several_references_is_a_perfect_answer(tmp_path, metric):
    rows = ["他把门开。\t他把门打开。", "他把门开。\t他开了门。", "我去公圆。\t我去公园。"]
    gecforge.import_pairs(write(tmp_path / "pairs.tsv", rows), out=tmp_path / "dataset", lang="zh")
    exported = write(tmp_path / "gold.m2", gecforge.export(tmp_path / "dataset", "m2"))
    for gold in (tmp_path / "pairs.tsv", tmp_path / "dataset", exported):
        for answer in ("他把门打开。", "他开了门。"):
            scores = gecforge.score([answer, "我去公园。"], gold, metric=metric)
            assert (scores.sentences, scores.total.f05) == (2, 100) and "|references:2|" in scores.signature
        assert gecforge.score(["他开了门。", "他开了门。", "我去公园。"], gold, metric=metric).total.f05 == 100


def test_the_signature_tells_test_sets_and_metrics_apart(tmp_path, gold):
    other = write(tmp_path / "other.tsv", ["我去公圆。\t我到公园。", "他在学效。\t他在学校。"])
    outputs = [target for _, target in PAIRS]
    signatures = {
        gecforge.score(outputs, path, metric=metric).signature for path in (gold, other) for metric in METRICS
    }
    assert len(signatures) == 8


@pytest.mark.parametrize("metric", METRICS)
def test_two_outputs_are_compared(tmp_path, metric):
    pairs = [(f"我去{number}号公圆。", f"我去{number}号公园。") for number in range(60)]
    gold = write(tmp_path / "gold.tsv", map("\t".join, pairs))
    best, nearly, poor = ([pair[number >= missed] for number, pair in enumerate(pairs)] for missed in (0, 2, 30))
    found = [gecforge.score(best, gold, metric=metric, compare=other).comparison for other in (best, nearly, poor)]
    assert [comparison.differ for comparison in found] == [False, False, True]
    assert found[0].p_value == 1 and found[2].other[:3] == (30, 30, 60)
    assert 0 < found[2].interval[0] < found[2].difference < found[2].interval[1]


def test_equally_good_systems_are_seldom_said_to_differ():
    random = np.random.default_rng(1)

    def system():
        correct = random.random(200) < 0.4
        return np.column_stack([correct, correct | (random.random(200) < 0.5), np.ones(200)]).astype(np.int64)

    assert 2 <= sum(compare(system(), system()).differ for _ in range(200)) <= 20


def test_the_command(tmp_path, gold):
    (tmp_path / "out.txt").write_text("我去公园。\r\n他在学效。\r\n", encoding="utf-16")
    found = json.loads(run("score", tmp_path / "out.txt", gold, "--metric", "cherrant", "--json").stdout)
    assert [found[key] for key in ("correct", "proposed", "gold", "segmentation")] == [1, 1, 2, "characters"]
    assert found["types"]["selection"]["recall"] == 50 and found["signature"].startswith("cherrant|")
    printed = run("score", tmp_path / "out.txt", gold, "--metric", "spelling", "--compare", gold).stdout
    assert "pycorrector correction" in printed and "do not differ" in printed and "Signature: spelling|" in printed
