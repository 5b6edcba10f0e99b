import numpy as np
import pytest
from conftest import SENTENCES, only, write
from hypothesis import given
from hypothesis import strategies as st
from small_models import detector_config, model_of, task_with

import gecforge
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.thresholds import THRESHOLDS, Alarm, Verdict, basis_of, best_threshold, quiet_thresholds

pytest_plugins = ["small_models"]


def test_the_best_threshold_leaves_out_what_is_mostly_wrong():
    sure = [[Verdict(1, [(0.95, True)])]] * 50
    assert best_threshold(sure + [[Verdict(1, [(0.6, True)])]] * 50) < 0.6
    assert 0.6 < best_threshold(sure + [[Verdict(1, [(0.6, False)])]] * 50) < 0.95


def test_a_text_is_judged_by_the_reference_that_agrees_best():
    sure = [[Verdict(1, [(0.95, True)])]] * 50
    assert best_threshold(sure + [[Verdict(1, [(0.6, False)]), Verdict(1, [(0.6, True)])]] * 50) < 0.6


def test_a_rare_type_may_raise_fewer_alarms_than_a_common_one():
    alarms = [Alarm(name, confidence) for name in ("common", "rare") for confidence in (0.3, 0.6, 0.9)]
    thresholds = quiet_thresholds(alarms, {"common": 75, "rare": 25, "quiet": 1}, 4.1, is_calibrated=False)
    assert thresholds["common"] == thresholds["quiet"] == THRESHOLDS[0]
    assert 0.6 < thresholds["rare"] < 0.63


def test_the_real_mistakes_of_a_corpus_do_not_silence_a_calibrated_model():
    alarms = [Alarm("typo", 0.98)] * 100 + [Alarm("typo", 0.2)] * 100
    assert 0.2 < quiet_thresholds(alarms, {"typo": 1}, 10, is_calibrated=True)["typo"] < 0.25
    assert quiet_thresholds(alarms, {"typo": 1}, 10, is_calibrated=False)["typo"] > 0.98


@given(st.lists(st.tuples(st.sampled_from("abc"), st.floats(0, 0.99))), st.floats(0, 20))
def test_all_types_together_keep_to_the_allowed_alarms(found, allowed):
    thresholds = quiet_thresholds([Alarm(*each) for each in found], {"a": 3, "b": 1}, allowed, is_calibrated=False)
    assert sum(confidence >= thresholds[name] for name, confidence in found) <= allowed


def test_a_checker_without_a_second_opinion_is_allowed_the_corpuss_own_mistakes(small):
    config = detector_config(kind="checker", upper=32).model_copy(update={"false_alarms": 0.008})
    assert task_with(config, small).model.false_alarms == pytest.approx(0.028)


def own_pairs(folder, wrong, right):
    sentences = [f"Người dân đã quen với mùa mưa ở xóm {number}." for number in range(wrong + right)]
    lines = [f"{text.replace('mưa', 'muwa') if at < wrong else text}\t{text}" for at, text in enumerate(sentences)]
    gecforge.import_pairs(write(folder / "pairs.tsv", lines), out=folder / "own", split="validation")
    return folder / "own"


@pytest.mark.parametrize(("wrong", "right", "is_own"), [(60, 140, True), (10, 90, False)])
def test_a_users_pairs_decide_if_they_are_enough(small, tmp_path, wrong, right, is_own):
    validation = Rows([small.typos, own_pairs(tmp_path, wrong, right)], "validation", "vi")
    basis = basis_of(validation, validation)
    assert basis.rows.size == (wrong + right if is_own else validation.size)
    assert basis.types == ({"syllable"} if is_own else None)


@pytest.mark.slow
def test_a_checker_keeps_to_its_false_alarms_and_corrects(tmp_path):
    config = detector_config(4, kind="checker", upper=32).model_copy(update={"false_alarms": 0.1})
    typos = tmp_path / "typos"  # not small.typos, whose errors hold digits, which no edit may drop
    splits = {"validation": {"share": 0.1}, "test": {"share": 0.1}}
    gecforge.build(out=typos, recipe=only("syllable", "telex", variants=8, clean=0.1, splits=splits))
    gecforge.train_detector([typos, own_pairs(tmp_path, 60, 0)], out=tmp_path / "out", config=config)
    detector = gecforge.Detector.load(tmp_path / "out")
    edits = model_of(detector).thresholds.edits
    assert 0.5 <= edits.of("syllable") < edits.of("word-choice") == 1
    assert gecforge.evaluate(detector, typos, split="train").correction["syllable"].f05 > 30
    unchanged = [found.target == found.text for found in gecforge.Corrector.load(tmp_path / "out")(SENTENCES)]
    assert np.mean(unchanged) > 0.8
