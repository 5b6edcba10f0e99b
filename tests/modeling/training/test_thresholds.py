import numpy as np
import pytest
from conftest import SENTENCES, only, write
from small_models import detector_config, model_of

import gecforge
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.thresholds import Trial, Verdict, basis_for_the_rest, basis_of, best_threshold

pytest_plugins = ["small_models"]


def trial():
    """Of 100 wrong sentences, half are found at 0.95 and half at 0.6, where 5 of their targets are marked too."""
    found = Trial()
    for row in range(100):
        found.add_text([Verdict(1, [(0.95 if row < 50 else 0.6, True)])])
        found.add_target([0.6] if row < 5 else [])
    return found


TRIAL = trial()


def test_a_text_is_judged_by_the_reference_that_agrees_best():
    found = Trial()
    found.add_text([Verdict(1, [(0.9, False)]), Verdict(3, [(0.9, True)]), Verdict(2, [(0.9, True)])])
    assert (found.errors, found.right) == ([2], [0.9])


def test_the_threshold_rises_as_errors_get_rarer_or_false_alarms_dearer():
    assert best_threshold(TRIAL, wrong_share=None, false_alarms=1) < 0.6
    assert best_threshold(TRIAL, wrong_share=0.5, false_alarms=1) < 0.6
    assert 0.6 < best_threshold(TRIAL, wrong_share=0.1, false_alarms=1) < 0.95
    assert 0.6 < best_threshold(TRIAL, wrong_share=0.5, false_alarms=0.04) < 0.95
    assert 0.6 < best_threshold(TRIAL, wrong_share=None, false_alarms=0.04) < 0.95


def own_pairs(folder, wrong, right):
    sentences = [f"Người dân đã quen với mùa mưa ở xóm {number}." for number in range(wrong + right)]
    lines = [f"{text.replace('mưa', 'muwa') if at < wrong else text}\t{text}" for at, text in enumerate(sentences)]
    gecforge.import_pairs(write(folder / "pairs.tsv", lines), out=folder / "own", split="validation")
    return folder / "own"


@pytest.mark.parametrize(
    ("wrong", "right", "share", "is_own"), [(60, 140, 0.3, True), (60, 2, 0.1, True), (10, 90, 0.1, False)]
)
def test_a_users_pairs_decide_if_they_are_enough(small, tmp_path, wrong, right, share, is_own):
    validation = Rows([small.typos, own_pairs(tmp_path, wrong, right)], "validation", "vi")
    basis = basis_of(validation, 10_000)
    assert (basis.rows.size, basis.wrong_share) == (wrong + right if is_own else validation.size, share)
    assert basis_for_the_rest(validation, 10_000, basis, ["syllable"]) is None
    assert (basis_for_the_rest(validation, 10_000, basis, ["syllable", "order"]) is not None) == is_own


@pytest.mark.slow
def test_a_checker_gets_a_threshold_for_the_types_that_a_user_labelled_and_corrects(tmp_path):
    config = detector_config(4, kind="checker", upper=32)
    typos = tmp_path / "typos"  # not small.typos, whose errors hold digits, which no edit may drop
    splits = {"validation": {"share": 0.1}, "test": {"share": 0.1}}
    gecforge.build(out=typos, recipe=only("syllable", "telex", variants=8, clean=0.1, splits=splits))
    data = [typos, own_pairs(tmp_path, 60, 0)]
    gecforge.train_detector(data, out=tmp_path / "out", config=config)
    detector = gecforge.Detector.load(tmp_path / "out")
    assert list(model_of(detector).card.thresholds) == ["syllable"] and model_of(detector).card.correction_threshold
    assert gecforge.evaluate(detector, typos, split="train").correction["syllable"].f05 > 30
    unchanged = [found.target == found.text for found in gecforge.Corrector.load(tmp_path / "out")(SENTENCES)]
    assert np.mean(unchanged) > 0.8
