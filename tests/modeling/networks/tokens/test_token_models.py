import itertools
import json
import shutil
import unicodedata

import numpy as np
import pytest
import torch
from conftest import DOCUMENTS, SENTENCES, rows_of, run, write
from small_models import as_accelerator, detector_config, judged, model_of

import gecforge
from gecforge import GecforgeError
from gecforge.modeling.devices import device_of
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.task import Task
from gecforge.schemas.detector import DetectorConfig

pytest_plugins = ["small_models"]


@pytest.mark.parametrize(
    ("network", "is_accelerator"),
    [
        ({}, True),
        ({"body": "idcnn", "vectors": "word2vec"}, False),
        pytest.param({"body": "mhal"}, False, marks=pytest.mark.slow),
        ({"features": False, "strip_tones": True}, False),
        pytest.param({"encoder": True}, False, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_each_architecture_learns_and_needs_only_its_folder(small, tmp_path, network, is_accelerator):
    encoder = shutil.copytree(small.encoder, tmp_path / "encoder")
    config = detector_config(6, **network | ({"encoder": str(encoder)} if "encoder" in network else {}))
    with as_accelerator(is_accelerator):
        state = gecforge.train_detector(small.typos, out=tmp_path / "out", config=config)
    shutil.rmtree(encoder)
    detector = gecforge.Detector.load(tmp_path / "out")
    assert gecforge.evaluate(detector, small.typos, split="train").token["any"].f05 > 70
    assert gecforge.evaluate(detector, small.typos, split="validation").token["any"].f05 == pytest.approx(state.best)
    model_of(detector).save(tmp_path / "again")
    before, after = (judged(model_of(each), SENTENCES[:40]) for each in (detector, detector.load(tmp_path / "again")))
    assert np.array_equal(before.confidence, after.confidence)


@pytest.mark.parametrize(("false_alarms", "spoilt_epoch"), [(0, 4), (0.04, 3)])
def test_the_score_given_is_the_saved_models_and_the_best_of_all_epochs(
    small, tmp_path, monkeypatch, false_alarms, spoilt_epoch
):
    epochs = itertools.count(1)
    validate = Task.validate

    def spoil_and_validate(task):
        if next(epochs) >= spoilt_epoch:
            torch.nn.init.zeros_(task.model.network.head[0].weight)
        return validate(task)

    monkeypatch.setattr(Task, "validate", spoil_and_validate)
    config = detector_config(4).model_copy(update={"false_alarms": false_alarms})
    state = gecforge.train_detector(small.typos, out=tmp_path / "out", config=config)
    scores = [score for _, score in state.scores]
    assert max(scores) > max(scores[0], scores[-1]) + 1  # Neither the first epoch nor the last would do.
    saved = gecforge.evaluate(tmp_path / "out", small.typos, split="validation").token["any"].f05
    assert saved == pytest.approx(state.best) == max(scores)


def test_the_score_given_counts_a_sentence_with_several_references_once(small, tmp_path):
    wrong = "Người dân đã quen với mùa mu7a ở miền Trung."
    references = [wrong.replace("mu7a", "mưa"), wrong.replace("với mùa mu7a ở", "cùng mùa mưa tại")]
    pairs = write(tmp_path / "pairs.tsv", [f"{wrong}\t{reference}" for reference in references])
    gecforge.import_pairs(pairs, out=tmp_path / "real", lang="vi", split="validation")
    rows = Rows([tmp_path / "real"], "validation", "vi")
    detector = gecforge.Detector.load(small.detector)
    assert Task(model_of(detector), rows, rows).validate() == 100
    assert gecforge.evaluate(detector, tmp_path / "real").token["any"][:3] == (1, 1, 1)


def test_vectors_from_a_glove_file(small, tmp_path):
    (tmp_path / "glove.txt").write_text("và 1 0\r\ncủa 0 1\r\n", encoding="utf-8-sig")
    still = detector_config(1, vectors=str(tmp_path / "glove.txt"), width=2).model_dump()
    still["training"]["rate"] = 1e-9
    gecforge.train_detector(small.typos, out=tmp_path / "out", config=DetectorConfig(**still))
    detector = gecforge.Detector.load(tmp_path / "out")
    first, second = (
        model_of(detector).network.vectors.weight[1 + model_of(detector).card.vocabulary.index("và")].tolist()
    )
    assert first > 0.05 and second == pytest.approx(0, abs=1e-5)
    with pytest.raises(GecforgeError, match=r"glove\.txt: its vectors have 2 numbers"):
        gecforge.train_detector(
            small.typos, out=tmp_path / "wide", config=detector_config(vectors=str(tmp_path / "glove.txt"))
        )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_trains_and_agrees_with_the_cpu(small, tmp_path):
    gecforge.train_detector(small.typos, out=tmp_path / "out", config=detector_config(6, encoder=small.encoder))
    on_gpu, on_cpu = (gecforge.Detector.load(tmp_path / "out", device) for device in (None, "cpu"))
    assert (
        device_of(model_of(on_gpu).network).type == "cuda"
        and gecforge.evaluate(on_gpu, small.typos).token["any"].f05 > 70
    )
    assert judged(model_of(on_gpu), SENTENCES).confidence == pytest.approx(
        judged(model_of(on_cpu), SENTENCES).confidence, abs=0.02
    )


@pytest.mark.parametrize(
    "before",
    [
        "",
        "😀 👍🏽 \r\n",
        unicodedata.normalize("NFD", DOCUMENTS[0]) + " ",
        " ".join(DOCUMENTS * 55) + " ",
        " ".join(DOCUMENTS).replace(".", "").lower() + " ",
        "xyz" * 100_000 + "\n",
        "a" + "\u0301\u0323" * 150_000 + "\n",
        "mưa" + "\u0f73\u0f75" * 150_000 + "\n",
    ],
    ids=["plain", "emoji", "nfd", "100,000 words", "no stops", "no spaces", "combining marks", "marks that decompose"],
)
def test_any_text_is_checked_to_its_end(small, before):
    text = before + "Người dân đã quen với mùa mu7a ở miền Trung."
    [spans] = gecforge.Detector.load(small.detector)(text)
    assert (text[spans[-1].start : spans[-1].end], spans[-1].type) == ("mu7a", "syllable")


def test_empty_and_foreign_texts_have_no_errors(small):
    assert gecforge.Detector.load(small.detector)(["", " \n", "The children walked to school."], threshold=0) == [
        [],
        [],
        [],
    ]


@pytest.mark.slow
def test_the_commands(small):
    typed = "\nNgười dân đã quen với mùa mu7a.\n"
    empty, marked = map(json.loads, run("detect", small.detector, "--json", stdin=typed).stdout.splitlines())
    assert empty == {"text": "", "edits": []} and [(span["start"], span["end"]) for span in marked["edits"]] == [
        (26, 30)
    ]
    assert "mùa [mu7a]." in run("detect", small.detector, stdin=typed).stdout
    scores = json.loads(run("evaluate", small.detector, small.typos, "--json").stdout)
    assert scores["token"]["any"]["gold"] == sum(
        label > 0 for row in rows_of(small.typos, "test") for label in row["labels"]
    )
    assert "False alarms" in run("evaluate", small.detector, small.typos).stdout


def test_texts_past_the_first_chunk_keep_their_order(small, monkeypatch):
    detector = gecforge.Detector.load(small.detector)
    texts = ["Trời mưa. " * count + "Người dân đã quen với mùa mu7a." for count in range(9)]
    at_once = detector(texts)
    monkeypatch.setattr("gecforge.checking.proofreader._PASSAGES", 2)
    assert [tuple(spans[-1])[:3] for spans in detector(iter(texts))] == [tuple(spans[-1])[:3] for spans in at_once]


def test_clear_errors(small, zh_demo, tmp_path):
    with pytest.raises(GecforgeError, match="the dataset is in zh"):
        gecforge.evaluate(small.detector, zh_demo)
    with pytest.raises(GecforgeError, match="threshold must be from 0 to 1, not 50"):
        gecforge.Detector.load(small.detector)("Trời mưa.", threshold=50)
    for network in ({"layers": 2}, {"freeze_embeddings": True}):
        with pytest.raises(GecforgeError, match=r"need a network\.encoder"):
            gecforge.train_detector(small.typos, out=tmp_path / "out", config=detector_config(**network))
