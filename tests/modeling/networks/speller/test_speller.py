from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from conftest import write
from hypothesis import given, settings
from hypothesis import strategies as st
from small_models import as_accelerator, corrector_config, model_in, read_backs, save_chinese_bert, targets

import gecforge
from gecforge import GecforgeError
from gecforge.checking.proposals import Fix
from gecforge.modeling.batching import IGNORED, Slot
from gecforge.modeling.networks.characters.adapters import Adapted, as_pretrained
from gecforge.modeling.networks.characters.vocabulary import MASK
from gecforge.modeling.networks.speller.examples import SpelledExamples, _balanced
from gecforge.modeling.networks.speller.inputs import framed_code_points
from gecforge.modeling.networks.speller.spelling import _lead_of_length, _raised, _surest
from gecforge.modeling.training.config import config_for
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.stepping import Stepper
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.train import new_model
from gecforge.pipelines.languages.features import GAIN, character_features
from gecforge.pipelines.text.batch import Text

pytest_plugins = ["small_models"]

STORED = Path(__file__).parents[3] / "stored" / "3" / "speller"
LENIENT = 0.9  # A tiny model is less sure than a real one.
TYPOS = [
    ("我们去公圆。", "我们去公园。"),
    ("我在NASA工做。", "我在NASA工作。"),
    ("我用 Python 写成序。", "我用 Python 写程序。"),
    ("今天天汽很好，他跑的很快", "今天天气很好，他跑得很快"),
]
TRADITIONAL_TYPOS = [
    ("我們去公圓。", "我們去公園。"),
    ("她的頭發很長。", "她的頭髮很長。"),
    ("我發現了問提。", "我發現了問題。"),
]
WRONG, RIGHT = map(list, zip(*TYPOS, strict=True))


def datasets(folder, pairs, **options):
    lines = [f"{text}\t{right}" for wrong, right in pairs for text in (wrong, right)]
    for split in ("train", "validation"):
        gecforge.import_pairs(write(folder / "pairs.tsv", lines), out=folder / split, lang="zh", split=split, **options)
    return [folder / "train"] * 20 + [folder / "validation"]


@pytest.fixture(scope="module")
def typos(tmp_path_factory):
    return datasets(tmp_path_factory.mktemp("typos"), TYPOS)


@pytest.fixture(scope="module")
def speller(typos, tmp_path_factory):
    out = tmp_path_factory.mktemp("speller") / "model"
    gecforge.train_corrector(typos, out=out, config="tiny")
    return out


@pytest.fixture(scope="module")
def corrector(speller):
    return gecforge.Corrector.load(speller, threshold=LENIENT)


@pytest.fixture(scope="module")
def eager(speller):
    return gecforge.Corrector.load(speller, threshold=0)


def test_typos_alone_train_a_speller(typos, speller, small, corrector):
    assert model_in(speller).card.config.network.kind == "speller"
    assert targets(corrector, WRONG + RIGHT) == RIGHT + RIGHT
    assert config_for("gpu", typos, None) == "spelling-gpu"
    assert config_for("small", typos, None) == "small"
    assert config_for("gpu", [*typos, *small.pairs], None) == "gpu"
    assert config_for("laptop", small.pairs, speller) == "spelling-laptop"


def test_a_speller_is_scored_by_spelling(corrector, typos):
    assert gecforge.evaluate(corrector, typos[-1]).signature.startswith("spelling|")
    assert gecforge.evaluate(corrector, typos[-1], metric="maxmatch").signature.startswith("maxmatch|")


def test_what_is_given_in_place_of_a_detector_is_named(speller, typos):
    for path, cause in [(typos[0], "a dataset"), (speller / "corrector.json", "a file")]:
        with pytest.raises(gecforge.GecforgeError, match=f"not a gecforge model .it is {cause}"):
            gecforge.Detector.load(path)


def test_a_stored_speller_of_format_3():
    assert targets(gecforge.Corrector.load(STORED, threshold=LENIENT), WRONG[:3] + RIGHT) == RIGHT[:3] + RIGHT


def test_even_from_few_rows_an_edit_must_be_more_likely_right_than_wrong(speller):
    assert model_in(speller).thresholds.edits.lowest >= 0.5


def test_a_fix_counts_for_more_in_a_short_sentence():
    confidences = _raised(0.9, _lead_of_length(np.array([5, 10, 50, 100, 200])))
    assert confidences == pytest.approx([225 / 226, 225 / 226, 0.9, 9 / 13, 9 / 13])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.text("我们去公圆工做的很，。 a1𠮷\n", max_size=30), max_size=3))
def test_it_only_replaces_chinese_characters(eager, texts):
    for found in eager(texts):
        changes = [(old, new) for old, new in zip(found.text, found.target, strict=True) if old != new]
        assert all(old in "我们去公圆工做的很" and "\u4e00" <= new <= "\u9fff" for old, new in changes)
        assert all(edit.end - edit.start == len(edit.replacement) for edit in found.edits)


def test_padded_batches_give_the_same_corrections(speller):
    with as_accelerator():
        assert targets(gecforge.Corrector.load(speller, threshold=LENIENT), WRONG + RIGHT) == RIGHT + RIGHT


@pytest.mark.slow
def test_ensembles(speller, small):
    assert targets(gecforge.Corrector.load(speller, speller, threshold=LENIENT), WRONG) == RIGHT
    voted = gecforge.Corrector.load(speller, small.corrector("tagger"))
    assert targets(voted, ["我们去公圆。", "他跑很快。"]) == ["我们去公园。", "他跑很快。"]
    with pytest.raises(GecforgeError, match="this is a speller"):
        gecforge.Corrector.load(speller, beam=3)


@pytest.mark.slow
def test_each_script_is_corrected_in_its_own_characters(corrector, tmp_path):
    assert targets(corrector, ["我們去公圓。"]) == ["我們去公園。"]
    data = datasets(tmp_path, TRADITIONAL_TYPOS, keep_script=True)
    gecforge.train_corrector(data, out=tmp_path / "model", config="tiny")
    wrong, right = map(list, zip(*TRADITIONAL_TYPOS, strict=True))
    assert targets(gecforge.Corrector.load(tmp_path / "model"), wrong + right) == right + right
    assert character_features("zh").output_characters("a们們我。", ["traditional"]) == "們我"


def options_at(text, at, characters):
    outputs = character_features("zh").output_vocabulary(characters)
    outputs.relate()
    features = outputs.lexicon_features(Text.of([text]).chars)
    found = zip(features.candidates[at], features.candidate_features[at, :, GAIN], strict=True)
    return {chr(outputs.code_points[column]) for column, gain in found if column and gain > 0}


@pytest.mark.parametrize(
    ("text", "at", "expected"),
    [
        ("甲状线结节", 2, {"腺"}),
        ("甲狀線結節", 2, {"腺"}),
        ("甲状猫结节", 2, {"腺"}),  # A long word needs no likeness.
        ("夹壮腺", 0, {"甲"}),  # Two characters are wrong.
        ("旁光炎", 0, {"膀"}),  # Its usual reading is bǎng.
        ("甲状腺结节", 2, set()),
    ],
)
def test_the_word_list_offers_what_makes_a_word(text, at, expected):
    assert options_at(text, at, "甲状狀线線腺结結节節猫夹壮旁光膀胱炎") == expected


def test_a_text_that_ends_in_a_word_is_read_with_a_full_stop():
    framed = framed_code_points(Text.of(["头疼", "", "头疼？"]), character_features("zh"))
    assert "".join(map(chr, framed.values)) == "\n头疼。\n" + "\n\n" + "\n头疼？\n"


def test_a_fix_beside_another_waits_for_the_next_round_and_is_no_surer():
    first = list(_surest([Fix(1, 2, "程", 0.6), Fix(2, 3, "序", 0.5), Fix(9, 10, "园", 0.4)], []))
    assert first == [Fix(1, 2, "程", 0.6), Fix(9, 10, "园", 0.4)]
    assert list(_surest([Fix(1, 2, "成", 0.99), Fix(2, 3, "序", 0.9)], first)) == [Fix(2, 3, "序", 0.6)]


def varied(speller, sentences, **shares):
    network = model_in(speller).network
    network.settings = network.settings.model_copy(update={"masked": 0, "noise": 0, "clauses": 0} | shares)
    table = pa.table(list(zip(*sentences, strict=True)), names=["text", "target"])
    table = table.append_column("source", pa.nulls(len(table), pa.string()))
    examples = SpelledExamples(table, network, np.random.default_rng(0))
    return examples.batch(Slot(np.arange(len(table)), len(table), examples.lengths.max()), is_padded=False)


def test_a_share_of_the_characters_is_masked_or_mistyped(speller):
    batch = varied(speller, [(RIGHT[0], RIGHT[0])] * 400, masked=0.2, noise=0.1)
    is_learnt = batch.right != IGNORED
    assert is_learnt.sum() == 400 * 5
    assert (batch.ids == MASK).sum() / is_learnt.sum() == pytest.approx(0.2, abs=0.03)
    assert (batch.columns != batch.right)[is_learnt].float().mean() == pytest.approx(0.1, abs=0.03)


def test_a_row_that_is_cut_keeps_the_clause_of_its_error(speller):
    batch = varied(speller, [("今天天气很好，我们去公圆。", "今天天气很好，我们去公园。")] * 9, clauses=1)
    assert batch.ids.shape == (9, len("\n我们去公圆。\n"))
    assert ((batch.columns != batch.right) & (batch.right != IGNORED)).sum() == 9


def test_adapters_can_be_left_out():
    layer = Adapted(torch.nn.Linear(3, 2), rank=1)
    inputs = torch.ones(1, 4, 3)
    assert torch.equal(layer(inputs), layer.base(inputs))
    torch.nn.init.ones_(layer.up)
    with as_pretrained():
        assert torch.equal(layer(inputs), layer.base(inputs))
    assert not torch.equal(layer(inputs), layer.base(inputs))


def test_a_small_source_gets_a_larger_share():
    table = _balanced(pa.table({"source": ["news"] * 400 + ["exams"] * 100}), np.random.default_rng(0))
    assert table["source"].to_pylist().count("exams") == pytest.approx(500 / 3, abs=1)


def test_only_adapters_train_and_without_waiting_for_the_device(small, tmp_path, caplog):
    rows = Rows(small.pairs, "train", "zh")
    bert = save_chinese_bert(tmp_path / "bert")
    config = corrector_config("speller", bert, network={"adapter_rank": 2, "frozen_layers": 1})
    network = (model := new_model(config, rows)).network
    trained = [name for name, weight in network.encoder.named_parameters() if weight.requires_grad]
    assert len(trained) == 6 * 2 and all(".layer.1." in name for name in trained)
    with as_accelerator():
        batches = [planned.make() for planned in Task(model, rows, rows).batches(np.random.default_rng(0))]
        stepper = Stepper(network, config.training)
        with read_backs() as counts:
            loss = stepper.step(batches[0], 1.0)
    assert loss.isfinite() and not counts
    assert "18 training rows are over 250 characters or change their length" in caplog.text
    model.save(tmp_path / "model")
    loaded = model_in(tmp_path / "model").network
    assert all(
        torch.equal(tensor.float(), loaded.state_dict()[name].float()) for name, tensor in network.state_dict().items()
    )
    assert (loaded.outputs.relations == network.outputs.relations).all()
