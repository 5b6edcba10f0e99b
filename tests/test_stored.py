"""What a release stored must open in every later one. Never remake the files under stored/."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import rows_of, run, with_later_columns

import gecforge
from gecforge.checking.proposals import Question
from gecforge.pipelines.text.batch import Text
from gecforge.storage.dataset import read_manifest
from gecforge.storage.model_card import sharing_warning

FIRST = Path(__file__).parent / "stored" / "1"
SECOND = FIRST.with_name("2")
THIRD = FIRST.with_name("3")
FOURTH = FIRST.with_name("4")
FIFTH = FIRST.with_name("5")
SIXTH = FIRST.with_name("6")


def test_a_dataset_and_a_recipe_of_format_1():
    assert read_manifest(FIRST / "dataset").splits["train"].rows == 2
    assert "Nhà máy sản [suất → xuất] giấy." in run("show", FIRST / "dataset").stdout
    stored = rows_of(FIRST / "dataset")
    for recipe in (None, FIRST / "recipe.toml"):
        drawn = gecforge.Corruptor(recipe=recipe, dictionary=FIRST / "dataset")([row["target"] for row in stored])
        assert [(row["id"], row["text"]) for row in drawn.to_pylist()] == [(row["id"], row["text"]) for row in stored]


def test_a_dataset_of_format_2(tmp_path):
    manifest = read_manifest(SECOND / "dataset")
    assert (manifest.format_version, len(manifest.types), manifest.excluded.found) == (2, 11, 1)
    assert manifest.rules["chẩn đoán > chuẩn đoán"].made == 1
    assert "".join(gecforge.export(SECOND / "dataset", "tsv")).splitlines() == [
        f"{row['text']}\t{row['target']}" for row in rows_of(SECOND / "dataset")
    ]
    [drawn] = gecforge.Corruptor(dictionary=SECOND / "dataset")("Bác sĩ đã chẩn đoán đúng.").to_pylist()
    assert drawn["text"] == "Bác sĩ đã chuẩn đoán đúng."
    gecforge.publish(SECOND / "dataset", to=tmp_path / "release")
    assert rows_of(tmp_path / "release") == with_later_columns(rows_of(SECOND / "dataset"))


def test_a_detector_of_format_1():
    [[span]] = gecforge.Detector.load(FIRST / "detector")("Người dân đã quen với mùa mu7a ở miền Trung.")
    assert (span.start, span.end, span.type) == (26, 30, "syllable")
    assert span.confidence == pytest.approx(0.8623, abs=0.005)


@pytest.mark.parametrize(("folder", "confidence"), [(THIRD, 0.9648), (FOURTH, 0.7451)], ids=["3", "4"])
def test_a_checker_of_formats_3_and_4(folder, confidence):
    detector = gecforge.Detector.load(folder / "checker")
    sentence = "Người dân đã quen với mùa mu7a ở miền Trung."
    [[span]] = detector(sentence)
    assert (span.start, span.end, span.replacement) == (26, 30, None)  # No edit may drop a digit.
    proposer = detector.proofreader.proposer
    [proposal] = proposer.propose(proposer.prepare(Text.of([sentence])))
    assert [fix.replacement for fix in proposal.fixes[:2]] == ["mưa", "mua"]
    assert proposal.confidence * proposal.fixes[0].probability == pytest.approx(confidence, abs=0.02)


def test_a_checker_of_dense_noise_of_format_5():
    found = gecforge.Corrector.load(FIFTH / "checker")(["Nguoi dan khong duoc ve nha.", "Mot nguoi khach đã đến."])
    assert [correction.target for correction in found] == ["Người dân không được về nhà.", "Một người khách đã đến."]


def test_a_checker_with_a_second_opinion_of_format_6():
    detector = gecforge.Detector.load(SIXTH / "checker")
    [[finding]] = detector("Học sinh đến truờng.")
    assert finding.replacement == "trường"
    [answers] = detector.proofreader.proposer.second_opinion([Question("tôi v", ("à", "ề"), " nhà")])
    assert [answer.log_probability for answer in answers] == pytest.approx([-6.39, -6.07], abs=0.1)


def test_a_corrector_of_format_4():
    found = gecforge.Corrector.load(FOURTH / "tagger")(["我们去公圆。", "他跑很快。"])
    assert [correction.target for correction in found] == ["我们去公园。", "他跑得很快。"]


def test_an_earlier_model_that_holds_its_text_is_not_known_to_be_free_to_share():
    for folder in (THIRD / "checker", FIRST / "transformer"):
        assert "its card does not say where that text is from" in sharing_warning(folder)
    for folder in (FOURTH / "checker", FOURTH / "tagger", THIRD / "speller", SECOND / "detector"):
        assert sharing_warning(folder) is None


@pytest.mark.parametrize("kind", ["tagger", "transformer"])
def test_a_corrector_of_format_1(kind):
    found = gecforge.Corrector.load(FIRST / kind)(["我们明天去公圆。", "老师下午去学校。"])
    assert [own.target for own in found] == ["我们明天去公园。", "老师下午去学校。"]


def test_a_chinese_release_of_format_1(tmp_path):
    crawl = tmp_path / "crawl.txt"
    crawl.write_text("因为今天下雨，所以比赛推迟了。\n妹妹高高兴兴地回到了家里。\n", encoding="utf-8")
    assert gecforge.restore(FIRST / "release", crawl, out=tmp_path / "whole") == (2, 2)
    assert {row["text"] for row in rows_of(tmp_path / "whole")} == {
        "我们星期六下午一起去公园散步。",
        "他买了一很有意思地书。",
        "因为今天下雨，所以比赛推迟到了。",
        "妹妹高高兴兴地回到了家理。",
    }


def test_a_release_and_a_recipe_of_format_5(tmp_path):
    manifest = read_manifest(FIFTH / "release")
    assert (manifest.format_version, manifest.types[-1], manifest.recipe.longest_sentence) == (5, "house-style", 60)
    assert gecforge.restore(FIFTH / "release", FIFTH / "release-input.jsonl", out=tmp_path / "whole") == (2, 2)
    rows = rows_of(tmp_path / "whole")
    assert rows == json.loads((FIFTH / "release-rows.json").read_bytes())
    assert {row["position"] for row in rows if row["source"] == "news"} == {1, 2}
    [drawn] = gecforge.Corruptor(recipe=FIFTH / "recipe.toml")("Có một người đến.").to_pylist()
    assert "house-style" in [edit["type"] for edit in drawn["edits"]]


def test_a_proofread_dataset_of_format_6_and_its_found_errors(tmp_path):
    built, found = read_manifest(SIXTH / "dataset"), read_manifest(SIXTH / "dataset/found")
    assert (built.format_version, built.found_rows, built.model_labelled) == (6, 1, False)
    assert (found.format_version, found.proofreader, found.model_labelled) == (6, built.proofreader, True)
    assert "".join(gecforge.export(SIXTH / "dataset/found", "tsv")) == "Cả lớp rất vùi.\tCả lớp rất vui.\n"
    out = shutil.copytree(SIXTH / "dataset", tmp_path / "out")
    gecforge.import_pairs(SIXTH / "dataset/found", out=out, overwrite=True)
    assert not (out / "found").exists()


def test_datasets_of_an_earlier_format_and_of_todays_share_a_release(tmp_path, demo):
    gecforge.publish({"old": SECOND / "dataset", "new": demo}, to=tmp_path / "release")
    old, new = (rows_of(tmp_path / "release" / name) for name in ("old", "new"))
    assert old[0].keys() == new[0].keys() and old[0]["position"] is None and new[0]["position"] is not None
