import pickle
import random
import subprocess
import sys
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from conftest import SENTENCES, check_row, only, recipe, rows_of
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.generators.catalogue import built_in_rules
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.vi.language import TYPES

A, B, C = SENTENCES[:3]
WORDS = sorted({word for sentence in SENTENCES for word in sentence.split()})
ODD = ["", " ", "\t", "😀", "“", "(", "a@b.vn", "3,5%", "TP.HCM", "Ðã", "x\u0301", "-", "\n"]


@pytest.fixture(scope="module")
def heavy():
    types = dict.fromkeys(TYPES, 1)
    rules = {rule.name: 1 for rule in built_in_rules("vi")}
    return gecforge.Corruptor(recipe=recipe(clean=0, errors_per_sentence=[0, 1, 0, 0, 1], types=types, rules=rules))


lines = st.lists(st.sampled_from(WORDS + ODD * 10 + SENTENCES)).map(" ".join) | st.text()


@given(st.lists(lines, max_size=4), st.sampled_from(["NFC", "NFD"]), st.integers(0, 2**40))
def test_any_line_gives_one_exact_row_whatever_its_neighbours(heavy, texts, form, epoch):
    texts = [unicodedata.normalize(form, text) for text in texts]
    rows = heavy(texts, epoch).to_pylist()
    assert [row["target"] for row in rows] == texts
    assert rows == [heavy(text, epoch).to_pylist()[0] for text in texts]
    for row in rows:
        check_row(row)


def test_seeding():
    state = random.getstate(), np.random.get_state()[1].tolist()
    first, second = gecforge.Corruptor(seed=5)([A, B, C]), gecforge.Corruptor(seed=5)([C, A])
    assert first.take([2, 0]) == second
    assert gecforge.Corruptor(seed=5)(SENTENCES) != gecforge.Corruptor(seed=-(2**70))(SENTENCES)
    assert state == (random.getstate(), np.random.get_state()[1].tolist())


def test_variants_differ():
    corrupt = gecforge.Corruptor(recipe=recipe(variants=3))
    for column in ("id", "text"):
        variants = [corrupt(SENTENCES, epoch)[column].to_pylist() for epoch in range(3)]
        assert all(len(set(texts)) == 3 for texts in zip(*variants, strict=True))


def test_numbers_stay_as_they_are(heavy):
    for epoch in range(30):
        [row] = heavy("Bản 2.1 (mới) giá 20.000đ, giảm 3,5%.", epoch).to_pylist()
        check_row(row)
        assert row["edits"] and all(number in row["text"] for number in ("2.1", "20.000đ", "3,5%"))


def test_a_later_span_allows_for_an_earlier_longer_one():
    confusions = [{"right": "nếu", "wrong": "không những"}, {"right": "xe", "wrong": "se"}]
    corrupt = gecforge.Corruptor(recipe=recipe(clean=0, errors_per_sentence=[0, 1], confusions=confusions))
    [row] = corrupt("Nếu mưa thì tôi ở nhà sửa xe.").to_pylist()
    check_row(row)
    assert [(edit["start"], edit["end"]) for edit in row["edits"]] == [(0, 11), (34, 36)]


@pytest.mark.parametrize("lang, piece", [("vi", "nếu trời mưa thì tôi và bạn ở nhà "), ("zh", "只有我们在学校的")])
def test_a_line_of_a_million_characters_gets_its_errors(lang, piece):
    corrupt = gecforge.Corruptor(recipe=load_recipe("default", lang, clean=0, errors_per_sentence=[0, 0, 1]))
    assert len(corrupt(piece * (1_000_000 // len(piece)))["edits"][0]) == 40  # the most, however long


def test_no_site_gives_a_clean_row():
    [row] = gecforge.Corruptor(recipe=only("conjunction"))("Mèo ngủ.").to_pylist()
    assert (row["text"], row["edits"], row["labels"]) == ("Mèo ngủ.", [], [0, 0, 0])


def test_empty_and_foreign_lines_come_back_unchanged(heavy):
    texts = ["", "  ", "The man can not go to the ban.", "今天天气很好。", "La casa de mi tío está en la montaña."]
    assert heavy(pa.array(texts))["text"].to_pylist() == texts
    assert heavy([]).num_rows == 0


def test_the_recipe_sets_the_shares():
    mix = recipe(clean=0.2, errors_per_sentence=[3, 1], types={"syllable": 1}, rules={"telex": 3, "letter-doubled": 1})
    corrupt = gecforge.Corruptor(recipe=mix)
    rows = [edits for epoch in range(20) for edits in corrupt(SENTENCES, epoch)["edits"].to_pylist()]
    counts, rules = Counter(map(len, rows)), Counter(edit["rule"] for edits in rows for edit in edits)
    assert [counts[errors] / len(rows) for errors in range(3)] == pytest.approx([0.2, 0.6, 0.2], abs=0.03)
    assert rules["telex"] / rules.total() == pytest.approx(0.75, abs=0.03)


@pytest.mark.slow
def test_most_results_are_real_syllables(news):
    listed = {line.split("\t")[0] for line in (news / "dictionary/syllables.tsv").read_text("utf-8").splitlines()}
    rows = rows_of(news, "test")
    wrong = [
        row["text"][e["start"] : e["end"]].lower() for row in rows for e in row["edits"] if e["type"] == "syllable"
    ]
    assert sum(text in listed for text in wrong) > 0.55 * len(wrong)


def test_draws_as_the_build_did_and_can_be_pickled(tmp_path):
    gecforge.build(out=tmp_path / "built", recipe="spelling", seed=9)
    built = [{key: row[key] for key in ("id", "text", "edits", "labels")} for row in rows_of(tmp_path / "built")]
    corrupt = pickle.loads(pickle.dumps(gecforge.Corruptor(dictionary=tmp_path / "built")))
    assert corrupt([row["target"] for row in rows_of(tmp_path / "built")]).select(list(built[0])).to_pylist() == built


@pytest.mark.slow
def test_needs_no_heavy_library():
    code = "import gecforge, sys; gecforge.Corruptor()('Mèo đang ngủ.'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numba" in loaded and not {"apache_beam", "torch", "underthesea", "pandas"} & set(loaded)
