import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import opencc
import pyarrow as pa
import pytest
from conftest import ZH_DOCUMENTS, ZH_TYPES, check_row, only, write
from small_models import corrector_config

import gecforge
from gecforge.cli import training
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.generators.redrawing import CannotRedraw, Redrawer
from gecforge.storage.dataset import Dataset

STORED = Path(__file__).parents[2] / "stored"
COLUMNS = ["text", "target", "edits", "tokens", "labels", "document"]

pytest_plugins = ["small_models"]


def epoch(rows, seed=None):
    shuffler = None if seed is None else np.random.default_rng(seed)
    return pa.concat_tables(rows.windows(COLUMNS, shuffler)).to_pylist()


def fresh(*folders, lang="vi", split="train"):
    return Rows(folders, split, lang, fresh_errors=True)


def changed(dataset, out, change):
    manifest = shutil.copytree(dataset, out) / "manifest.json"
    fields = json.loads(manifest.read_bytes())
    change(fields)
    manifest.write_text(json.dumps(fields))
    return out


@pytest.mark.parametrize(("fixture", "lang", "types"), [("demo", "vi", None), ("zh_demo", "zh", ZH_TYPES)])
def test_each_epoch_has_new_errors_in_the_same_sentences(request, caplog, fixture, lang, types):
    rows = fresh(request.getfixturevalue(fixture), lang=lang)
    stored, first, second = epoch(rows), epoch(rows, 0), epoch(rows, 1)
    assert rows.redrawn == rows.signatures and not caplog.text and first == epoch(rows, 0)
    assert [(row["target"], row["document"]) for row in first] == [(row["target"], row["document"]) for row in stored]
    for other in (stored, second):
        assert np.mean([one["text"] != two["text"] for one, two in zip(first, other, strict=True)]) > 0.7
    for row in first:
        check_row(row, types)


def test_traditional_text_gets_new_errors_in_its_own_script(tmp_path):
    corpus = write(tmp_path / "corpus.txt", map(opencc.OpenCC("s2tw").convert, ZH_DOCUMENTS))
    gecforge.build(corpus, out=tmp_path / "data", lang="zh", keep_script=True)
    rows = fresh(tmp_path / "data", lang="zh")
    text = "".join(row["text"] for row in epoch(rows, 0))
    assert rows.redrawn and "們" in text and not set("们这说个") & set(text)


@pytest.mark.parametrize("is_fresh", [None, False])
def test_a_card_says_which_datasets_were_redrawn(zh_demo, tmp_path, is_fresh):
    training.corrector([zh_demo], tmp_path / "out", config=corrector_config("tagger", epochs=1), fresh_errors=is_fresh)
    card = json.loads((tmp_path / "out/corrector.json").read_bytes())
    assert card["redrawn"] == (card["datasets"] if is_fresh is None else [])


def test_only_the_training_rows_of_built_datasets_change(demo, tmp_path, caplog):
    pairs = write(tmp_path / "pairs.tsv", ["Tôi đi hoc.\tTôi đi học."])
    gecforge.import_pairs(pairs, out=tmp_path / "pairs", lang="vi", split="train")
    mixed = fresh(demo, tmp_path / "pairs", demo)
    texts = Counter(row["text"] for row in epoch(mixed, 0))
    assert mixed.redrawn == mixed.signatures[:1] and texts["Tôi đi hoc."] == 1 and not caplog.text
    assert len(texts) > 0.85 * mixed.size  # A dataset that is named twice is drawn twice.
    for rows in (fresh(demo, split="validation"), Rows([demo], "train", "vi")):
        assert epoch(rows, 0) == epoch(rows) and not rows.redrawn


def test_variants_differ_and_keep_the_share_of_clean_rows(small):
    rows = epoch(fresh(small.typos), 0)
    assert len({row["text"] for row in rows}) > 0.97 * len(rows)
    assert np.mean([not row["edits"] for row in rows]) == pytest.approx(0.1, abs=0.02)
    assert {edit["rule"] for row in rows for edit in row["edits"]} == {"vni"}
    assert len({row["text"] for row in rows} - {row["text"] for row in epoch(fresh(small.typos))}) > 0.2 * len(rows)


def test_own_rules_and_an_own_dictionary_hold_in_a_sized_build(tmp_path):
    table = write(tmp_path / "mine.tsv", ["syllable\tconfusion\trule\tcount\tweight", "của\tcũa\thoi-nga\t5\t0"])
    mine = only("syllable", "hoi-nga", confusions=[{"right": "và", "wrong": "vàa"}], variants=2)
    gecforge.build(out=tmp_path / "data", recipe=mine, dictionary=table, size=100)
    rows = fresh(tmp_path / "data")
    made = {row["text"][edit["start"] : edit["end"]].lower() for row in epoch(rows, 0) for edit in row["edits"]}
    assert rows.redrawn and "vàa" in made and "cũa" not in made


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda fields: fields["recipe"].update(generators={"mine": 0.01}), "the generator mine made"),
        (lambda fields: fields.update(error_model="0123"), "a model made"),
        (lambda fields: fields["recipe"]["rules"].update({"tone-dropped": 90}), "rules have changed"),
        (lambda fields: fields["recipe"]["rules"].update({"long-gone": 1}), "rules have changed"),
        (lambda fields: fields["checksums"].update({"dictionary/confusions.tsv": "0"}), "confusions.tsv was edited"),
        (lambda fields: (fields.update(inputs=[]), fields["splits"]["train"]["rules"].update(own=1)), "this release"),
    ],
)
def test_rows_that_cannot_be_made_again_stay_as_stored(demo, tmp_path, caplog, change, cause):
    folder = changed(demo, tmp_path / "data", change)
    rows = fresh(folder, folder)
    assert not rows.redrawn and epoch(rows, 0) == epoch(rows)
    assert len(caplog.records) == 1 and cause in caplog.text and str(folder) in caplog.text


def test_a_missing_dictionary_is_named(demo, tmp_path):
    shutil.copytree(demo, tmp_path / "data", ignore=shutil.ignore_patterns("dictionary"))
    with pytest.raises(CannotRedraw, match=r"confusions\.tsv is missing"):
        Redrawer(Dataset(tmp_path / "data"))


@pytest.mark.parametrize(
    ("name", "lang"), [("1/dataset", "vi"), ("1/release", "zh"), ("2/dataset", "vi"), ("2/release", "vi")]
)
def test_older_datasets_still_give_their_rows(caplog, name, lang):
    rows = fresh(STORED / name, lang=lang)
    assert [row["target"] for row in epoch(rows, 0)] == [row["target"] for row in epoch(rows)]
    assert bool(rows.redrawn) != ("stored errors" in caplog.text)


def test_a_release_with_all_its_text_is_redrawn_as_its_dataset_is(demo, tmp_path):
    gecforge.publish(demo, to=tmp_path / "release")
    assert epoch(fresh(tmp_path / "release"), 0) == epoch(fresh(demo), 0) != epoch(fresh(demo))
