import random

import pyarrow.parquet as pq
import pytest
from conftest import SENTENCES, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.real_errors.dense_edits import are_dense, dense_edits
from gecforge.pipelines.text.edits import corrected_texts
from gecforge.pipelines.text.likeness import plain


def edits_of(wrong, right):
    [edits] = dense_edits(language("vi"), [wrong], [right])
    return [(wrong[edit.start : edit.end], edit.replacement, edit.type) for edit in edits]


def noisy(recipe, sentences=SENTENCES):
    rows = gecforge.Corruptor(recipe=recipe)(sentences).to_pylist()
    return [(row["text"], row["target"]) for row in rows if row["edits"]]


@pytest.mark.parametrize(
    "wrong, right, meant",
    [
        ("Ny mk bt đc ko", "Người yêu mình bình thường được không", "Người yêu|mình|bình thường|được|không"),
        ("ngta k khum dìa", "người ta không không về", "người ta|không|không|về"),
        ("con mura dāqua rò i", "cơn mưa đã qua rồi", "cơn|mưa|đã qua|rồi"),
        # An abbreviation starts as its phrase does.
        ("uống cf ko", "uống cà phê không", "cà phê|không"),
        ("bh ae họp", "bây giờ anh em họp", "bây giờ|anh em"),
        # "g" starts as "giờ gặp" does too, but one letter seldom stands for two words.
        ("bh g nhau", "bao giờ gặp nhau", "bao giờ|gặp"),
    ],
)
def test_each_word_is_a_misspelling_of_its_own(wrong, right, meant):
    assert [edit[1:] for edit in edits_of(wrong, right)] == [(word, "syllable") for word in meant.split("|")]


def test_other_errors_keep_their_types():
    found = edits_of("t đến hà nội, rồi ăn đang cơm", "tôi đến Hà Nội rồi đang ăn cơm")
    assert [edit[2] for edit in found] == ["syllable", "capital", "capital", "punctuation", "order"]


def test_the_edits_give_the_correction_whatever_the_noise():
    chance = random.Random(0)
    pieces = ["", "", " ", "k", ",", "ng ", " đc", "A"]
    rights = SENTENCES * 3
    wrongs = ["".join(char if chance.random() < 0.7 else chance.choice(pieces) for char in text) for text in rights]
    wrongs = [" ".join(text.split()) for text in wrongs]
    edits = list(dense_edits(language("vi"), wrongs, rights))
    # Spacing beside a mark, and the place of a tone, may stay as the writer had them.
    results = [plain(text).replace(" ", "") for text in corrected_texts(wrongs, edits)]
    assert results == [plain(text).replace(" ", "") for text in rights]


@pytest.mark.parametrize("recipe, is_dense", [("no-accents", True), ("ocr", True), ("default", False)])
def test_noise_is_told_from_errors(recipe, is_dense):
    assert are_dense(language("vi"), noisy(recipe)) == is_dense


def test_import_can_be_told(tmp_path):
    pairs = write(tmp_path / "a.tsv", ["text\ttarget", "Mai tôi dìa quê thăm bà.\tMai tôi về quê thăm bà."])
    for dense, error_type in ((None, "word-choice"), (True, "syllable")):
        gecforge.import_pairs(pairs, out=tmp_path / "out", dense=dense, overwrite=True)
        assert pq.read_table(tmp_path / "out/data")["edits"][0][0]["type"].as_py() == error_type


def test_the_side_without_accents_is_the_wrong_one(tmp_path):
    pairs = noisy("no-accents")
    assert gecforge.learn(write(tmp_path / "a.tsv", map("\t".join, pairs)), out=tmp_path / "a.toml").is_dense
    with pytest.raises(GecforgeError, match="column 2 reads like the wrong side"):
        gecforge.learn(write(tmp_path / "b.tsv", [f"{b}\t{a}" for a, b in pairs]), out=tmp_path / "b.toml")


@pytest.mark.parametrize("name, is_dense", [("vsec-fit.jsonl.gz", False), ("ocr.tsv.gz", True)])
def test_real_pairs_are_told_apart(shared, tmp_path, name, is_dense):
    assert gecforge.learn(shared / "vi/errors" / name, out=tmp_path / "a.toml").is_dense == is_dense
