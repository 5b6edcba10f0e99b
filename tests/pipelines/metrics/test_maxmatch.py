import csv
import json

import pytest
from conftest import run, write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.metrics.maxmatch.counts import max_match
from gecforge.schemas.m2 import Annotated


def gold(tmp_path, source, *edits):
    lines = [f"A {span}|||{kind}|||{right}|||REQUIRED|||-NONE-|||{who}" for span, kind, right, who in edits]
    return write(tmp_path / "gold.m2", [f"S {source}", *lines, ""])


def test_the_official_counts(shared):
    with (shared / "zh/m2/answer_key.tsv").open() as file:
        key = list(csv.DictReader(file, delimiter="\t"))
    assert len(key) == 7
    for row in key:
        found = gecforge.score(shared / "zh/m2" / row["hypothesis"], shared / "zh/m2" / row["gold"])
        assert found.total[:3] == tuple(int(row[name]) for name in ("correct", "proposed", "gold_edits")), row
        assert (
            found.segmentation == "given" and sum(own.proposed for own in found.types.values()) == found.total.proposed
        )


def test_published_scores_and_slow_cases(shared):
    files, test = shared / "zh/m2", shared / "zh/nlpcc2018/gold.01"
    assert round(gecforge.score(files / "zlyang_fusion.pkunlp.txt.gz", test).total.f05, 2) == 36.49
    for name in ("repeat5", "repeat10", "repeat40"):
        assert gecforge.score(files / f"slow_cases/{name}.txt", files / "slow_cases/repeat.m2").total[:3] == (0, 2, 1)
    unsegmented = gecforge.score(files / "ernie_ernie_formal_epoch-10.txt.gz", test)
    assert (unsegmented.segmentation, unsegmented.total.f05) == ("gold", pytest.approx(41.08, abs=1.5))
    for segmentation in ("gold", "characters"):
        assert gecforge.score(shared / "zh/nlpcc2018/source.txt", test, segmentation=segmentation).total.proposed == 0


@pytest.mark.parametrize(
    "output, segmentation, counts",
    [
        ("它 的 味道 很 好 ；", "given", (2, 2, 2)),
        ("它的味道很好;", "gold", (2, 2, 2)),
        ("它的味道是很好；", "gold", (1, 1, 2)),
        ("他的味是很好；", "gold", (0, 1, 2)),
        ("它 的 味 道 很 好 ；", "given", (1, 2, 2)),
        ("", "given", (1, 3, 2)),
    ],
)
def test_counts(tmp_path, output, segmentation, counts):
    path = gold(tmp_path, "它 的 味 是 很 好 ；", ("2 3", "S", "味道", 0), ("3 4", "R", "-NONE-", 0))
    found = gecforge.score([output], path)
    assert (found.segmentation, found.total[:3]) == (segmentation, counts)


def test_the_best_annotator_and_any_of_its_corrections_count(tmp_path):
    path = gold(tmp_path, "我 去 学校 。", ("1 2", "S", "到||来", 0), ("3 3", "M", "了", 1), ("0 1", "S", "他", 1))
    assert gecforge.score(["我 来 学校 。"], path).total[:3] == (1, 1, 1)
    types = gecforge.score(["我去学校了。"], path, segmentation="characters").types
    assert {name: own[:3] for name, own in types.items()} == {"missing": (1, 1, 1), "selection": (0, 0, 1)}


@pytest.mark.parametrize("segmentation", ["given", "gold", "characters"])
def test_a_runaway_output_is_scored_as_wrong(tmp_path, segmentation):
    path = gold(tmp_path, "他 去 学校 。", ("3 3", "M", "了", 0))
    assert gecforge.score(["他 去" + " 学校" * 200], path, segmentation=segmentation).total[:3] == (0, 1, 1)


@given(st.text("abc", max_size=9), st.text("abc", max_size=9))
def test_edits_are_proposed_only_for_a_change(source, output):
    found = max_match([" ".join(output)], [Annotated(list(source), [[]])], "given").total
    assert (found.proposed == 0) == (source == output) and found.proposed <= 1 + len(source) // 3


def test_the_command_and_its_errors(tmp_path):
    path = gold(tmp_path, "他 去 学校 。", ("3 3", "M", "了", 0))
    (tmp_path / "out.txt").write_text("他去学校了。\r\n\r\n", encoding="utf-16")
    found = json.loads(run("score", tmp_path / "out.txt", path, "--json").stdout)
    assert [found[key] for key in ("correct", "proposed", "gold", "segmentation")] == [1, 1, 1, "gold"]
    with pytest.raises(GecforgeError, match=r"2 lines, but .*gold\.m2 has 1 sentences"):
        gecforge.score(["一", "二"], path)
    with pytest.raises(GecforgeError, match=r"bad\.m2: line 2: expected A START END"):
        gecforge.score(["一"], write(tmp_path / "bad.m2", ["S 一", "A one|||S"]))
