import json
import tomllib

import pytest
from conftest import SENTENCES, recipe, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.generators.recipes import load_recipe


def learned(tmp_path, pairs, lang, **options):
    """The patterns' lines, and a Corruptor that makes only them."""
    gecforge.learn(write(tmp_path / "a.tsv", map("\t".join, pairs)), out=tmp_path / "own.toml", lang=lang, **options)
    whole = load_recipe(tmp_path / "own.toml", clean=0, errors_per_sentence=[1])
    lines = [entry["match"] for entry in tomllib.loads((tmp_path / "own.toml").read_text("utf-8")).get("patterns", [])]
    return lines, gecforge.Corruptor(recipe=whole)


def made(corrupt, sentence):
    return {corrupt(sentence, epoch)["text"][0].as_py() for epoch in range(40)}


def test_learn_finds_the_recipe_that_made_the_pairs(tmp_path):
    mix = recipe(clean=0, errors_per_sentence=[3, 1], types={"syllable": 4, "order": 1}, rules={"telex": 2, "split": 1})
    corrupt = gecforge.Corruptor(recipe=mix)
    rows = [row for epoch in range(5) for row in corrupt(SENTENCES, epoch).to_pylist()]
    gecforge.learn(write(tmp_path / "a.jsonl", map(json.dumps, rows)), out=tmp_path / "own.toml", confusions=0)
    distinct = {(row["text"], row["target"]): row for row in rows}  # A repeated pair counts once.
    types = [edit["type"] for row in distinct.values() for edit in row["edits"]]
    found = load_recipe(tmp_path / "own.toml")
    assert found.type_shares()["syllable"] == pytest.approx(types.count("syllable") / len(types), abs=0.05)
    assert found.rules["telex"] / found.rules["split"] == pytest.approx(2, abs=0.5)
    assert found.errors_per_sentence[0] / sum(found.errors_per_sentence) == pytest.approx(0.75, abs=0.06)


def test_a_misspelling_needs_no_context(tmp_path):
    pairs = [(text.replace("không", "ko"), text) for text in SENTENCES if "không" in text]
    lines, corrupt = learned(tmp_path, pairs, "vi")
    assert "[không] > ko" in lines and "Hôm nay tôi ko đi học." in made(corrupt, "Hôm nay tôi không đi học.")
    with pytest.raises(GecforgeError, match="already exists"):
        gecforge.learn(tmp_path / "a.tsv", out=tmp_path / "own.toml")


def test_a_vietnamese_word_keeps_its_context(tmp_path):
    rights = [f"Việc này liên quan đến {what}." for what in ("tôi", "tiền bạc", "các em", "giá xăng", "nhà trường")]
    lines, corrupt = learned(tmp_path, [(text.replace("đến", "từ"), text) for text in rights], "vi")
    assert lines == ["liên_quan [đến] > từ"]
    assert "Nó liên quan từ mẹ." in made(corrupt, "Nó liên quan đến mẹ.")
    assert "Họ bay từ Huế." not in made(corrupt, "Họ bay đến Huế.")


def test_a_chinese_word_keeps_its_context(tmp_path):
    rights = [f"无论{what}，他都不放弃。" for what in ("下雨", "多么困难", "发生什么")]
    lines, corrupt = learned(tmp_path, [(text.replace("都", "就"), text) for text in rights], "zh")
    assert lines == ["他 [都] > 就"] or lines == ["他 [都] 不 > 就"]
    assert "雪就融化了。" not in made(corrupt, "雪都融化了。")


def test_what_the_corrected_sentences_also_have_is_not_listed(tmp_path):
    pairs = [(f"{who}以前住在北京。", f"{who}过去住在北京。") for who in ("我", "他", "你们")]
    pairs += [("她以前住在上海了了。", "她以前住在上海了。")]
    assert learned(tmp_path, pairs, "zh")[0] == []


def test_one_passage_corrected_twice_is_one_sighting(tmp_path):
    wrong = "我每天住在学校附件的一个很小很小的旧房间里面看很多书。"
    right = wrong.replace("附件", "附近")
    assert (
        learned(tmp_path, [(wrong, right), (wrong, right.replace("很多", "许多")), ("我再家。", "我在家。")], "zh")[0]
        == []
    )


def test_columns_can_be_named(tmp_path):
    pairs = [("b", "a"), *((text, text.replace("không", "ko")) for text in SENTENCES if "không" in text)]
    assert "[không] > ko" in learned(tmp_path, pairs, "vi", text_column="a", target_column="b")[0]


@pytest.mark.parametrize(("opening", "header"), [("```csv", ["wrong,right"]), ("~~~", [])])
def test_a_markdown_fence_around_a_table_is_no_row(tmp_path, opening, header):
    rows = ["Nhà máy sản suất giấy.,Nhà máy sản xuất giấy.", "Tôi chia sẽ tin này.,Tôi chia sẻ tin này."]
    table = write(tmp_path / "pairs.csv", [opening, *header, *rows, opening[:3]])
    assert gecforge.learn(table, out=tmp_path / "recipe.toml").pairs == 2
    manifest = gecforge.import_pairs(table, out=tmp_path / "out")
    assert (manifest.documents, manifest.dropped) == (2, {})
