"""What a release stored must open in every later one. Never remake the files under stored/."""

from pathlib import Path

import pytest
from conftest import rows_of, run

import gecforge
from gecforge.schemas.manifest import Manifest

FIRST = Path(__file__).parent / "stored" / "1"


def test_a_dataset_and_a_recipe_of_format_1():
    assert Manifest.of(FIRST / "dataset").splits["train"].rows == 2
    assert "Nhà máy sản [suất → xuất] giấy." in run("show", FIRST / "dataset").stdout
    stored = rows_of(FIRST / "dataset")
    for recipe in (None, FIRST / "recipe.toml"):
        drawn = gecforge.Corruptor(recipe=recipe, dictionary=FIRST / "dataset")([row["target"] for row in stored])
        assert [(row["id"], row["text"]) for row in drawn.to_pylist()] == [(row["id"], row["text"]) for row in stored]


def test_a_detector_of_format_1():
    [[span]] = gecforge.Detector.load(FIRST / "detector")("Người dân đã quen với mùa mu7a ở miền Trung.")
    assert span == (26, 30, "syllable", pytest.approx(0.8623, abs=0.005))
