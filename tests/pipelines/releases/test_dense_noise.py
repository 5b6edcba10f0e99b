import pytest
from conftest import DOCUMENTS, check_row, recipe, rows_of, write
from stand_ins.published import everything_in

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.storage.dataset import read_manifest


@pytest.mark.parametrize("name", ["no-accents", "ocr", "chat"])
def test_a_sized_build_of_noise_is_full_and_is_restored(tmp_path, name):
    corpus = write(tmp_path / "in.txt", DOCUMENTS)
    dense = load_recipe(name, variants=4)
    built = gecforge.build(corpus, out=tmp_path / "built", recipe=dense, size=150)
    rows = rows_of(tmp_path / "built")
    assert built.splits["train"].rows == 150 and not [line for line in built.shortfalls if "errors" in line]
    assert "Dense noise" in (tmp_path / "built/README.md").read_text("utf-8")
    for row in rows:
        check_row(row)

    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    released = read_manifest(tmp_path / "release")
    assert (released.recipe, released.rules) == (built.recipe, built.rules)
    gecforge.restore(tmp_path / "release", corpus, out=tmp_path / "whole")
    assert rows_of(tmp_path / "whole") == rows


def test_substitutions_and_explanations_of_ones_own_stay_out_of_a_release(tmp_path):
    own = recipe(
        substitutions=[{"name": "secret-rule", "words": {"và": {"secretword": 1}}, "explanation": "A secret reason."}],
        confusions=[{"right": "của", "wrong": "secretslip", "explanation": "A secret cause."}],
        noise=[
            {"share": 0.4, "rates": {"secret-rule": 1}},
            {"share": 0.4, "rates": {"secret-rule": 1, "no-accents": 1}},
        ],
    )
    corpus = write(tmp_path / "in.txt", DOCUMENTS)
    assert gecforge.build(corpus, out=tmp_path / "built", recipe=own).rules["secret-rule"].made
    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    assert "a secret" not in everything_in(tmp_path / "release").lower()
    assert not [word for word in ("-rule", "word", "slip") if f"secret{word}" in everything_in(tmp_path / "release")]
    released = read_manifest(tmp_path / "release")
    assert released.own_rules == 2 and [kind.rates for kind in released.recipe.noise] == [{"no-accents": 1}]
    assert gecforge.Corruptor(recipe=released.recipe)(DOCUMENTS).num_rows == len(DOCUMENTS)
