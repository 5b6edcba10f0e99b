import json

import pytest
from conftest import check_row, rows_of, write
from hypothesis import given, settings
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError


def imported(tmp_path, name, lines):
    gecforge.import_pairs(write(tmp_path / name, lines), out=tmp_path / "out", overwrite=True)
    rows = rows_of(tmp_path / "out")
    for row in rows:
        check_row(row)
    return rows


@pytest.mark.parametrize(
    "text, target, edits",
    [
        ("Tôi đi hoc sớm.", "Tôi đi học sớm.", [("hoc", "học", "tone-dropped")]),
        ("Máy sãn suất giấy.", "Máy sản xuất giấy.", [("sãn", "sản", "hoi-nga"), ("suất", "xuất", "initial-regional")]),
        ("Họ cứu nghiên nó.", "Họ nghiên cứu nó.", [("cứu nghiên", "nghiên cứu", "reversed")]),
        ("Tôi đihọc sớm.", "Tôi đi học sớm.", [("đihọc", "đi học", "joined")]),
        ("Tôi đi h ọc sớm.", "Tôi đi học sớm.", [("h ọc", "học", "split")]),
        ("Nhà của của tôi.", "Nhà của tôi.", [("của ", "", "doubled")]),
        ("Tôi học sớm.", "Tôi đi học sớm.", [("", "đi ", "missing-syllable")]),
        ("Tôi ở huế rồi.", "Tôi ở Huế rồi.", [("huế", "Huế", "name-lowered")]),
        ("Nó dựa với tôi.", "Nó dựa vào tôi.", [("với", "vào", "after-governor")]),
        ("Vì mưa nhưng tôi nghỉ.", "Vì mưa nên tôi nghỉ.", [("nhưng", "nên", "second-half")]),
        ("Hoà bình là lí tưởng.", "Hòa bình là lý tưởng .", []),
    ],
)
def test_edits_are_found_and_named(tmp_path, text, target, edits):
    [row] = imported(tmp_path, "pairs.tsv", [f"{text}\t{target}"])
    assert [(text[edit["start"] : edit["end"]], edit["replacement"], edit["rule"]) for edit in row["edits"]] == edits
    assert (row["text"], row["target"]) == (text, target if edits else text)


VSEC = [("Tôi", []), ("đi", []), ("đi", [""]), ("hoc.", ["học.", "họp."])]


@pytest.mark.parametrize(
    "name, lines",
    [
        ("a.txt", ["", "Tôi đi đi hoc.\tTôi đi học."]),
        ("a.tsv", ["Tôi\xa0đi  đi hoc. \tTo\u0302i đi học."]),
        ("a.tsv", ["Source\tTarget", "Tôi đi đi hoc.\tTôi đi học."]),
        ("a.csv", ["Bài sửa", "correct;wrong", "Tôi đi học.;Tôi đi đi hoc."]),
        ("a.jsonl", ['{"text": "Tôi đi đi hoc.", "target": "Tôi đi học."}']),
        (
            "a.jsonl",
            [
                json.dumps(
                    {
                        "annotations": [
                            {"current_syllable": s, "is_correct": not a, "alternative_syllables": a} for s, a in VSEC
                        ]
                    }
                )
            ],
        ),
    ],
)
def test_formats(tmp_path, name, lines):
    [row] = imported(tmp_path, name, lines)
    assert (row["text"], row["target"], row["source"]) == ("Tôi đi đi hoc.", "Tôi đi học.", None)


phrases = st.lists(st.sampled_from(["tôi", "đi", "học", "hoc", "Học", ",", "nhà."]), min_size=1, max_size=7).map(
    " ".join
)


@settings(max_examples=20)
@given(st.lists(st.tuples(phrases, phrases), min_size=20, max_size=30))
def test_any_pair_gives_an_exact_row(tmp_path, pairs):
    pairs = [(f"Hôm nay trời đẹp nên {text} ở đây.", f"Hôm nay trời đẹp nên {target} ở đây.") for text, target in pairs]
    rows = imported(tmp_path, "pairs.tsv", ["\t".join(pair) for pair in pairs])
    assert {(row["text"], row["target"].replace(" ", "")) for row in rows} == {
        (text, target.replace(" ", "")) for text, target in pairs
    }
    assert len({row["id"] for row in rows}) == len(rows)


@pytest.mark.parametrize(
    "name, lines, message",
    [
        ("a.tsv", [], "no pairs"),
        ("a.txt", ["Tôi đi học."], ".* --format parallel"),
        ("a.tsv", ["text\ttarget", "a\tb\tc"], "line 2: broken row"),
        ("a.jsonl", ['{"annotations": [{"current_syllable": "a"}]}'], "line 1: an annotation has no 'is_correct'"),
        ("a.jsonl", ['{"text": 1, "target": "a"}'], "line 1: .* other than text"),
        ("a.tsv", ["He go to the school.\tHe goes to the school."], "the corrected text is not Vietnamese or Chinese"),
    ],
)
def test_bad_pairs(tmp_path, name, lines, message):
    with pytest.raises(GecforgeError, match=f"{name}: {message}"):
        imported(tmp_path, name, lines)
    assert not (tmp_path / "out").exists()


def test_vsec(shared, tmp_path):
    manifest = gecforge.import_pairs(shared / "vi/errors/vsec-fit.jsonl.gz", out=tmp_path / "out", split="test")
    dropped = sum(drop.count for drop in manifest.dropped.values())
    assert manifest.splits["test"].rows + dropped == manifest.documents == 2336
    assert manifest.refused["accepted-spelling"] > 50
    for row in rows_of(tmp_path / "out"):
        check_row(row)
