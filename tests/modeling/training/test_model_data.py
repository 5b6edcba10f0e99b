import json
import shutil
from itertools import groupby
from pathlib import Path

import pytest
from conftest import DOCUMENTS, rows_of, write
from small_models import detector_config, token_model

import gecforge
from gecforge.modeling.training.data import Rows

FORMAT_1 = Path(__file__).parents[2] / "stored" / "1"

pytest_plugins = ["small_models"]


def named_labels(rows):
    labels = [row for table in rows.windows(["labels"]) for row in table["labels"].to_pylist()]
    return [[rows.labels[label] for label in row] for row in labels]


def with_other_types(dataset, out):
    """The same rows, in which `syllable` is a type that no other dataset has."""
    manifest = shutil.copytree(dataset, out) / "manifest.json"
    fields = json.loads(manifest.read_bytes())
    fields["labels"] = [label.replace("syllable", "slang") for label in fields["labels"]]
    manifest.write_text(json.dumps(fields))
    return out


def test_labels_are_matched_by_name(small, tmp_path):
    folders = [FORMAT_1 / "dataset", with_other_types(small.typos, tmp_path / "other"), small.typos]
    together = Rows(folders, "train", "vi")
    assert named_labels(together) == [row for folder in folders for row in named_labels(Rows([folder], "train", "vi"))]
    assert together.labels[:11] == Rows(folders[:1], "train", "vi").labels and "B-slang" in together.labels


def test_old_and_new_datasets_train_together_and_score_each_other(demo, tmp_path):
    old = FORMAT_1 / "dataset"
    gecforge.train_detector([old, demo], out=tmp_path / "out", config=detector_config(1))
    labels = token_model(tmp_path / "out").card.labels
    assert labels == Rows([demo], "train", "vi").labels and labels[:11] == Rows([old], "train", "vi").labels != labels
    for model, dataset in ((tmp_path / "out", old), (FORMAT_1 / "detector", demo)):
        gold = [labels[label][2:] for row in rows_of(dataset, "train") for label in row["labels"] if label]
        scores = gecforge.evaluate(model, dataset, split="train").token
        assert scores["any"].gold == len(gold) and all(scores[name].gold == gold.count(name) for name in gold)


@pytest.mark.parametrize("size", [1, 4, 7])
def test_a_sample_keeps_each_sentences_references_together(tmp_path, size):
    subjects = ["我", "你", "他", "她们"]
    lines = [f"{who}明天去公圆玩。\t{who}明天去{place}玩。" for who in subjects for place in ("公园", "花园", "果园")]
    gecforge.import_pairs(write(tmp_path / "pairs.tsv", lines), out=tmp_path / "pairs", lang="zh", split="validation")
    sample = Rows([tmp_path / "pairs"], "validation", "zh").at_most(size)
    texts = next(sample.windows(["text"]))["text"].to_pylist()
    assert [len(list(same)) for _, same in groupby(texts)] == [3] * -(-size // 3) and sample.size == len(texts)


def test_a_release_with_no_open_row_is_not_passed_over(demo, tmp_path):
    gecforge.build(write(tmp_path / "in.txt", DOCUMENTS[:2]), out=tmp_path / "built")
    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    with pytest.raises(gecforge.GecforgeError, match="release: every row of this release is withheld"):
        Rows([demo, tmp_path / "release"], "train", "vi")
