import shutil

import pytest

import gecforge
from gecforge.pipelines.generators.dictionary_files import CONFUSIONS, given_dictionary, load_confusions
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.storage.places import Place

HEADER = "syllable\tconfusion\trule\tcount\tweight\n"
ROW = {"syllable": "xuất", "confusion": "suất", "rule": "initial-regional", "count": 120, "weight": 2.5}


def table(tmp_path, content, encoding="utf-8"):
    (tmp_path / "own.tsv").write_bytes(content.encode(encoding))
    return Place.of(tmp_path / "own.tsv")


@pytest.mark.parametrize(
    "content, encoding",
    [
        ("Syllable\tConfusion\tRule\tCount\tWeight\r\nxuất\tsuất\tInitial-Regional\t120.0\t2.5\r\n", "utf-16"),
        (
            'Ours\n\n"WEIGHT";"syllable";"confusion";"rule";"count";note\n;;;;;\n2.5;"xuất";suất ;initial-regional;120',
            "utf-8-sig",
        ),
    ],
)
def test_a_table_as_users_save_it(tmp_path, content, encoding):
    assert load_confusions(table(tmp_path, content, encoding)).to_pylist() == [ROW]


@pytest.mark.parametrize("cell, wrong", [('"suất', '"suất'), ('su"ất', 'su"ất'), ('"su""ất"', 'su"ất')])
def test_a_quotation_mark_is_text(tmp_path, cell, wrong):
    rows = f"xuất\t{cell}\tletter-added\t1\t1\nxuất\tsuất\tinitial-regional\t120\t2.5\n"
    stored = given_dictionary(table(tmp_path, HEADER + rows), load_recipe("default"))[CONFUSIONS]
    assert load_confusions(table(tmp_path, stored.decode()))["confusion"].to_pylist() == [wrong, "suất"]


@pytest.mark.parametrize(
    "content, message",
    [
        ("xuất\tsuất\n", "expected a header with the columns syllable"),
        (HEADER + "\nxuất\tsuất\n", "line 3 has 2 cells"),
        (HEADER + "xuất\tsuất\tinitial-regional\t1\t2,5\n", "line 2: the weight '2,5' is not a plain number"),
    ],
)
def test_a_bad_table_names_the_line(tmp_path, content, message):
    with pytest.raises(gecforge.GecforgeError, match=f"own.tsv: {message}"):
        load_confusions(table(tmp_path, content))


@pytest.mark.slow
@pytest.mark.parametrize("is_deleted", [True, False])
@pytest.mark.parametrize("rule, right, wrong", [("homophone", "在", "再"), ("near-synonym", "帮助", "帮忙")])
def test_a_confusion_deleted_or_weighed_at_0_is_never_made(zh_demo, tmp_path, rule, right, wrong, is_deleted):
    def is_made(folder):
        corrupt = gecforge.Corruptor(recipe=with_only_rule(load_recipe("default", "zh"), rule), dictionary=folder)
        return any(wrong in corrupt("他在帮助猫。", epoch)["text"][0].as_py() for epoch in range(60))

    path = shutil.copytree(zh_demo, tmp_path / "edited") / CONFUSIONS
    start = f"{right}\t{wrong}\t"
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith(start)]
    path.write_text("\n".join(lines + [f"{start}{rule}\t1\t0"] * (not is_deleted)), "utf-8")
    assert is_made(zh_demo) and not is_made(tmp_path / "edited")
