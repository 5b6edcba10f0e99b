import json

import pytest
from conftest import rows_of, write
from small_models import PAIRS, WRONG, targets

import gecforge
from gecforge import GecforgeError
from gecforge.cli.checking import evaluate as command

pytest_plugins = ["small_models"]


@pytest.mark.parametrize("metric", ["maxmatch", "cherrant", "spelling", "labels"])
def test_a_corrector_scores_as_its_output_does(small, metric, tmp_path):
    corrector = gecforge.Corrector.load(small.corrector("tagger"))
    other_reference = [("我们去公圆。", "我们到公园去。")]
    pairs = write(tmp_path / "pairs.tsv", map("\t".join, other_reference + PAIRS))
    gecforge.import_pairs(pairs, out=tmp_path / "dataset", lang="zh")
    m2 = write(tmp_path / "gold.m2", gecforge.export(tmp_path / "dataset", "m2"))
    assert gecforge.evaluate(corrector, pairs, metric=metric) == gecforge.score(
        targets(corrector, WRONG), pairs, metric=metric
    )
    for gold in (pairs, tmp_path / "dataset", m2):
        scores = gecforge.evaluate(corrector, gold, metric=metric)
        assert scores.sentences == len(PAIRS) and scores.total.f05 > 70 and "|references:2|" in scores.signature


def test_a_corrector_lowers_the_word_error_rate(small, tmp_path):
    scores = gecforge.evaluate(
        small.corrector("tagger"), write(tmp_path / "a.tsv", map("\t".join, PAIRS)), metric="wer"
    )
    assert scores.total.rate < scores.before.rate / 2


@pytest.mark.parametrize("format", ["tsv", "m2", "conll"])
def test_a_detector_is_scored_on_files_as_on_the_dataset(small, format, tmp_path):
    detector = gecforge.Detector.load(small.detector)
    on_dataset = gecforge.evaluate(detector, small.typos)
    path = write(tmp_path / f"gold.{format}", gecforge.export(small.typos, format, "test"))
    on_file = gecforge.evaluate(detector, path)
    assert on_file.split is None and on_file.total.gold == on_dataset.total.gold
    assert on_file.total.f05 == pytest.approx(on_dataset.total.f05, abs=3)


def test_a_detectors_spans_get_its_scores_and_signature(small):
    detector = gecforge.Detector.load(small.detector)
    spans = detector([row["text"] for row in rows_of(small.typos, "test")])
    scored, evaluated = gecforge.score(spans, small.typos, metric="labels"), gecforge.evaluate(detector, small.typos)
    assert scored.signature == evaluated.signature
    assert scored.span["typed"].f05 == pytest.approx(evaluated.span["typed"].f05, abs=3)


def test_the_command_and_options_that_do_not_fit_the_model(small, tmp_path, capsys):
    pairs = write(tmp_path / "pairs.tsv", map("\t".join, PAIRS))
    command(small.corrector("tagger"), [str(pairs)], metric="cherrant", threshold=0.3, json=True)
    assert json.loads(capsys.readouterr().out)["gold"] == 7
    for data, options, message in [
        (small.typos, {"metric": "cherrant"}, "detector makes no corrections"),
        (small.typos, {"beam": 4}, "only Chinese ones take --beam"),
        (pairs, {}, "the text is in zh, but this model is for vi"),
    ]:
        with pytest.raises(GecforgeError, match=message):
            command(small.detector, [str(data)], **options)


@pytest.mark.parametrize("kind", ["tagger", "transformer"])
def test_a_chinese_models_findings_are_scored_as_labels(small, kind, tmp_path, capsys):
    pairs = write(tmp_path / "pairs.tsv", map("\t".join, PAIRS))
    scores = gecforge.evaluate(small.corrector(kind), pairs, metric="labels")
    assert scores.total.f05 == scores.correction["any"].f05 == 100 and scores.false_alarms == 0
    command(small.corrector(kind), [str(pairs)], metric="labels")
    assert ("threshold" in capsys.readouterr().out) == (kind == "tagger")
