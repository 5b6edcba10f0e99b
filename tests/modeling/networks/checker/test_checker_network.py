import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import SENTENCES, rows_of, write
from safetensors.numpy import load_file, save
from small_models import as_accelerator, detector_config, judged, model_of, read_backs

import gecforge
from gecforge.modeling.batching import Batcher
from gecforge.modeling.networks.characters.rewriting import Rewriting
from gecforge.modeling.networks.kinds import load_model
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.train import new_model
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorCard

TEXTS = [*SENTENCES[:6], "Mưa", "", " ".join(SENTENCES[:9])]
STORED = Path(__file__).parents[3] / "stored" / "4" / "checker"
UNEVEN_COUNTS = save({"keys": np.arange(9, dtype=np.uint32), "values": np.ones(2, np.uint16)})

pytest_plugins = ["small_models"]


def config(epochs=1, **network):
    return detector_config(epochs, kind="checker", upper=16, **network)


def task(small, **network):
    rows = Rows([small.typos], "train", "vi")
    return Task(new_model(config(**network), rows), rows, rows)


@pytest.fixture(scope="module")
def trained(small, tmp_path_factory):
    out = tmp_path_factory.mktemp("checker") / "model"
    gecforge.train_detector(small.typos, out=out, config=config(3, encoder=small.encoder))
    return out


@pytest.mark.slow
def test_a_checker_with_an_encoder_mends_the_typos_of_unseen_sentences(small, trained):
    """These typos hold digits, which the limits of the path would keep, so it asks the model itself."""
    rows = [row for row in rows_of(small.typos, "test") if row["edits"]]
    sentences = Text.of([row["text"] for row in rows])
    proposer = load_model(DetectorCard, trained).proposer()
    fixes = [[] for _ in rows]
    for proposal in proposer.propose(proposer.prepare(sentences)):
        first = sentences.starts[proposal.sentence]
        fixes[proposal.sentence] += [
            fix._replace(start=fix.start - first, end=fix.end - first) for fix in proposal.fixes[:1]
        ]
    corrected = [Rewriting.of(row["text"], own, 0).text for row, own in zip(rows, fixes, strict=True)]
    assert np.mean([text == row["target"] for text, row in zip(corrected, rows, strict=True)]) > 0.3


@pytest.mark.slow
def test_a_padded_batch_gives_each_sentence_what_it_gets_alone(trained, float32):
    model = model_of(gecforge.Detector.load(trained))
    model.network.float()
    proposer = model.proposer()
    texts = [text.replace("ư", "u7") for text in TEXTS]

    def replacements(sentences):
        proposals = proposer.propose(proposer.prepare(Text.of(sentences)))
        return [fix.replacement for proposal in proposals for fix in proposal.fixes[:1]]

    with as_accelerator(False):
        alone = [each for text in texts for each in replacements([text])]
        confidences = np.concatenate([judged(model, [text]).confidence for text in texts])
    with as_accelerator():
        assert judged(model, texts).confidence == pytest.approx(confidences, abs=1e-5)
        assert replacements(texts) == alone and any(alone)


def test_a_guess_from_the_two_sides_does_not_see_the_word(small, float32):
    model = task(small).model
    states = []
    for text in ("Nhà máy sản xuất giấy.", "Nhà máy sản suất giấy."):
        encoded = model.read(Text.of([text]))
        [slot] = encoded.plan(Batcher(is_padded=True))
        states.append(model.network.eval().scores(encoded.batch(slot, is_padded=True))[1].flattened())
    right, wrong = (token_states.at(torch.tensor([3])) for token_states in states)
    assert right.forwards_before.equal(wrong.forwards_before) and right.backwards_before.equal(wrong.backwards_before)
    assert not right.forwards.equal(wrong.forwards)


def test_a_padded_step_reaches_every_weight_and_reads_nothing_back(small):
    with as_accelerator():
        training = task(small)
        batch = next(training.batches(np.random.default_rng(0))).make()
        with read_backs() as counts:
            training.model.network(batch).backward()
    assert not counts
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in training.model.network.parameters())


def test_a_checkers_folder_spells_out_no_name_or_number(tmp_path):
    lines = [f"{sentence[:-1]} cùng ông Zbigniew số 0912345678." for sentence in SENTENCES]
    gecforge.build(write(tmp_path / "text.txt", lines), out=tmp_path / "data")
    assert sum("Zbigniew số 0912345678" in row["target"] for row in rows_of(tmp_path / "data", "train")) > 10
    new_model(config(), Rows([tmp_path / "data"], "train", "vi")).save(tmp_path / "model")
    stored = b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir()).lower()
    assert b"zbigniew" not in stored and b"912345678" not in stored
    assert "counts.safetensors" in json.loads((tmp_path / "model/detector.json").read_text())["files"]


@pytest.mark.parametrize("damage", [b"", save({}), UNEVEN_COUNTS, None], ids=["empty", "none", "uneven", "lost"])
def test_damaged_counts_are_named(tmp_path, damage):
    counts = shutil.copytree(STORED, tmp_path / "model") / "counts.safetensors"
    assert set(load_file(counts)) == {"keys", "values"}
    counts.unlink() if damage is None else counts.write_bytes(damage)
    with pytest.raises(gecforge.GecforgeError, match="model: the model is damaged"):
        gecforge.Detector.load(tmp_path / "model")


@pytest.mark.parametrize(("kind", "key", "value"), [("checker", "body", "idcnn"), ("tagger", "upper", 8)])
def test_a_key_of_the_other_kind_is_refused(small, tmp_path, kind, key, value):
    with pytest.raises(gecforge.GecforgeError, match=f"network.{key} is for the kind"):
        gecforge.train_detector(small.typos, out=tmp_path / "model", config=detector_config(kind=kind, **{key: value}))
