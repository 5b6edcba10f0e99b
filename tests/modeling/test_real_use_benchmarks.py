"""The benchmarks that judge a checker on real text, with scripted models whose right figures are known."""

import importlib
import json
import random
import re
from pathlib import Path

import pytest
from conftest import write
from scripted import Replacing

import gecforge
from gecforge.checking.findings import Finding

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def benchmark_named(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


@pytest.fixture
def scripted(monkeypatch):
    """Give a function that sets the findings of every model, by rules: a pattern, a type, a fix, and its safety."""

    def with_rules(*rules):
        def findings(text):
            found = [(match, *rest) for pattern, *rest in rules for match in re.finditer(pattern, text)]
            found.sort(key=lambda each: each[0].start())
            return [Finding(*match.span(), name, 0.9, fix, is_safe=is_safe) for match, name, fix, is_safe in found]

        monkeypatch.setattr(gecforge.Detector, "load", lambda *_: gecforge.Detector(Replacing([])))
        monkeypatch.setattr(gecforge.Detector, "__call__", lambda _, texts: list(map(findings, texts)))

    return with_rules


def write_records(path, records):
    write(path, list(map(json.dumps, records)))
    return str(path)


def read_blindly(folder, wrong_places):
    """Answer from the sheets alone, knowing what is wrong."""
    for sheet in folder.glob("sheets/sheet-*.txt"):
        lines = []
        for number, *places in re.findall(r"(\d+)\nA: .*⟦(.*)⟧.*\nB: .*⟦(.*)⟧", sheet.read_text(encoding="utf-8")):
            is_right = tuple(place not in wrong_places for place in places)
            answer = {(1, 0): "A", (0, 1): "B", (1, 1): "both", (0, 0): "neither"}[is_right]
            lines.append(f"{number} {'unsure' if 'cô' in places else answer}")
        write(sheet.with_name(sheet.name.replace("sheet", "answers")), lines)


def scored(real_use, folder, capsys):
    real_use.main(["score", str(folder), "--list"])
    capsys.readouterr()
    real_use.main(["score", str(folder), "--json"])
    return json.loads(capsys.readouterr().out)


def shares(row):
    return {name: round(share, 1) for name, (share, _, _) in row["shares"].items() if share}


def test_a_blind_reading_is_weighted_back_to_all_the_findings(benchmark_named, scripted, tmp_path, capsys):
    real_use = benchmark_named("real_use")
    scripted(
        ("(?<=to),", "punctuation", ", ", True),
        ("sẽ", "syllable", "sẻ", True),
        ("chúc", "word-choice", "tích", True),
        ("giay", "syllable", "giáy", True),
        ("bố", "word-choice", "cha", False),
        ("mu7a", "syllable", None, False),
        ("bà", "word-choice", "cô", False),
    )
    mistakes = "Tôi chia sẽ tờ giay. Ông lập di chúc cho bố và bà khi mu7a rơi."
    articles = [{"text": "Nhà rất to,rất đẹp.\n" * 94 + mistakes}, {"text": "Chia sẽ."}]
    news = write_records(tmp_path / "news.jsonl", articles)
    real_use.main(["draw", "model", str(tmp_path), "--articles", news, "--size", "20", "--per-sheet", "15"])
    read_blindly(tmp_path, {"to,rất", "sẽ", "tích", "giay.", "giáy.", "mu7a"})
    tables = scored(real_use, tmp_path, capsys)
    marks, applied = tables["marks"], tables["applied"]
    assert (marks["all"]["found"], marks["all"]["read"], marks["spacing"]["read"]) == (100, 20, 14)
    assert marks["all"]["per_1000"] == pytest.approx(1000 * 100 / 96)
    assert shares(marks["all"]) == {"real": 97, "false": 2, "unsure": 1}
    assert shares(marks["word-choice"]) == {"false": 66.7, "unsure": 33.3}
    assert shares(applied["all"]) == {"helps": 97.9, "wrongly mended": 1, "damages": 1}
    assert shares(applied["all but spacing"]) == {"helps": 33.3, "wrongly mended": 33.3, "damages": 33.3}
    sheets = "".join(sheet.read_text(encoding="utf-8") for sheet in tmp_path.glob("sheets/sheet-*"))
    assert 0 < len(re.findall("A: .*⟦to,rất⟧", sheets)) < 14
    assert not re.search("syllable|word-choice|applied|news", sheets)

    write(tmp_path / "sheets" / "answers-2.txt", [])
    with pytest.raises(SystemExit, match="10 items have no answer"):
        real_use.main(["score", str(tmp_path)])


def test_the_intervals_of_stratified_samples_hold_the_true_share(benchmark_named):
    real_use = benchmark_named("real_use")
    found = [
        real_use.Found(real_use.Kind(source, "syllable", is_spacing, True), verdict, 0, 0, "")
        for source, is_spacing, bad, good in [
            ("news", True, 10, 990),
            ("news", False, 100, 300),
            ("laws", False, 50, 50),
        ]
        for verdict in ["damages"] * bad + ["helps"] * good
    ]
    estimates = []
    for seed in range(100):
        sample = real_use.stratified(found, 100, False, random.Random(seed))
        judged = [real_use.Judged(each.kind, weight, each.text) for each, weight in sample]
        estimates.append(real_use.estimate(judged, ["damages"]))
    true_share = 100 * 160 / 1500
    assert sum(share for share, _, _ in estimates) / 100 == pytest.approx(true_share, abs=0.7)
    assert sum(low < true_share < high for _, low, high in estimates) >= 93


def test_found_errors_are_read_by_type(benchmark_named, tmp_path, capsys):
    real_use = benchmark_named("real_use")
    pairs = [f"Tôi chia sẽ tin {at}.\tTôi chia sẻ tin {at}." for at in range(9)]
    write(tmp_path / "pairs.tsv", [*pairs, "Họ sống ở làng này.\tHọ sống làng này."])
    gecforge.import_pairs(tmp_path / "pairs.tsv", out=tmp_path / "found")
    real_use.main(["draw", str(tmp_path / "found"), str(tmp_path), "--size", "4"])
    read_blindly(tmp_path, {"sẽ", "làng", "sống"})
    applied = scored(real_use, tmp_path, capsys)["applied"]
    assert shares(applied["all"]) == {"helps": 90, "damages": 10}
    assert shares(applied["syllable"]) == {"helps": 100}


def test_the_parts_to_tune_and_to_report_on_share_nothing(benchmark_named, tmp_path):
    text = benchmark_named("running_text")
    write(tmp_path / "laws.txt", ["a", "b", "c", "", "d", "e"])
    assert text.laws_in(tmp_path / "laws.txt", "tuning") == ["a\nb"]
    assert text.laws_in(tmp_path / "laws.txt", "reporting") == ["c", "d\ne"]
    write(tmp_path / "all.tsv", [f"{at}\tcmn\t{sentence}" for at, sentence in enumerate("甲乙丙丁")])
    write_records(tmp_path / "all.jsonl", [{"source": sentence, "target": sentence} for sentence in "甲乙丙丁"])
    for name in ("all.tsv", "all.jsonl"):
        assert text.sentences_in(tmp_path / name, "tuning") == ["甲", "丁"]
        assert text.sentences_in(tmp_path / name, "reporting") == ["乙", "丙"]


def test_every_type_of_edit_of_a_word_counts_in_whole_articles(benchmark_named, scripted, tmp_path, capsys):
    scripted(
        ("(?<=to),", "punctuation", ", ", True),
        ("Ông", "capital", "ông", True),
        ("(?s)(?<=chia )sẽ(?=.*chúc)", "syllable", "sẻ", True),  # It is seen only with a later sentence.
        ("chúc", "word-choice", "tích", True),
        ("giay", "syllable", "giấy", False),
    )
    text = "Nhà rất to,rất đẹp. Tôi chia sẽ tin này.\nÔng lập di chúc trên tờ giay cũ."
    typos = {"sẽ": "sẻ", "giay": "giấy"}
    mistakes = [{"text": typo, "start_offset": text.index(typo), "suggest": [fix]} for typo, fix in typos.items()]
    viwiki = write_records(tmp_path / "viwiki.jsonl", [{"text": text, "mistakes": mistakes}])
    right = ["Bà lập di chúc.", "Tờ giay là chữ viết sai.", "Trời hôm nay đẹp.", "Tôi đi học."]
    rows = [*(f"{each}\t{each}\tright" for each in right), "Nhà to,đẹp.\tNhà to, đẹp.\twrong"]
    write(tmp_path / "hard.tsv", ["text\ttarget\tkind", *rows])
    benchmark_named("checker").main(["model", "--viwiki", viwiki, "--hard", str(tmp_path / "hard.tsv"), "--json"])
    results = json.loads(capsys.readouterr().out)
    for task in ("detection", "correction"):
        assert results["viwiki"][f"applied, {task}"] == pytest.approx({"precision": 50, "recall": 50, "f05": 50})
        marks = results["viwiki"][f"marks, {task}"]
        assert (marks["precision"], marks["recall"]) == pytest.approx((66.7, 100), abs=0.1)
    assert results["hard"]["right sentences"] == {"count": 4, "changed": 1, "percent_changed": 25, "percent_marked": 50}


def test_only_an_edit_of_the_name_counts_as_one(benchmark_named, monkeypatch, tmp_path, capsys):
    model = Replacing([("平果", "selection", "苹果")], "zh")
    monkeypatch.setattr(gecforge.Corrector, "load", lambda *_, **__: gecforge.Corrector(model))
    # The second stands for a name that no limit can tell from a word.
    write(tmp_path / "names.tsv", ["sentence\tname", "王小明今天买了很多平果。\t王小明", "我很喜欢吃平果。\t平果"])
    benchmark_named("names").main(["model", str(tmp_path / "names.tsv")])
    assert capsys.readouterr().out == "1 of 2 names were changed, and 1 other sentences\n"
    write(tmp_path / "names.tsv", ["我很喜欢吃苹果。\t王小明"])
    with pytest.raises(SystemExit, match="line 1: expected a sentence"):
        benchmark_named("names").main(["model", str(tmp_path / "names.tsv")])
