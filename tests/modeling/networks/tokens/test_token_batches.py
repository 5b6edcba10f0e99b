import numpy as np
import pytest
import torch
from conftest import SENTENCES
from small_models import as_accelerator, detector_config, judged, model_of, read_backs

import gecforge
from gecforge.modeling.batching import Batcher
from gecforge.modeling.networks.tokens.proposing import TokenProposer
from gecforge.modeling.training.config import load_config
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.train import new_model
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorConfig

MBERT = "google-bert/bert-base-multilingual-cased"
NETWORKS = [{"body": "bilstm"}, {"body": "idcnn"}, {"body": "mhal"}, {"body": "bilstm", "encoder": True}]
TEXTS = [*SENTENCES[:10], "Mưa", " ".join(SENTENCES[:9])]

pytest_plugins = ["small_models"]


def untrained(small, network):
    network = network | ({"encoder": small.encoder} if "encoder" in network else {})
    return gecforge.Detector(TokenProposer(new_model(detector_config(**network), Rows([small.typos], "train", "vi"))))


@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_a_padded_batch_gives_each_sentence_the_scores_that_it_gets_alone(small, float32, network):
    detector = untrained(small, network)
    with as_accelerator(False):
        alone = [judged(model_of(detector), [text]) for text in TEXTS]
    with as_accelerator():
        together = judged(model_of(detector), TEXTS)
    assert together.confidence == pytest.approx(np.concatenate([judged.confidence for judged in alone]), abs=1e-6)
    assert (together.guesses == np.concatenate([judged.guesses for judged in alone])).all()


@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_padding_changes_no_gradient(small, network):
    detector = untrained(small, network)
    encoded = model_of(detector).read(Text.of(TEXTS[:11]))
    labels = np.arange(encoded.tokens.spans.size) % 30 // 27
    gradients = []
    for batcher in (Batcher(is_padded=False), Batcher(is_padded=True, rows=16, is_training=True)):
        model_of(detector).network.eval().zero_grad()
        for slot in encoded.plan(batcher):
            batch = encoded.batch(slot, is_padded=batcher.is_padded, labels=labels)
            (model_of(detector).network(batch) * (batch.labels >= 0).sum() / len(labels)).backward()
        gradients.append(torch.cat([weight.grad.flatten() for weight in model_of(detector).network.parameters()]))
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-3)


def test_detection_queues_every_batch_before_it_reads_one(small):
    detector = untrained(small, NETWORKS[-1])
    before_each_batch = []
    model_of(detector).network.head.register_forward_hook(lambda *_: before_each_batch.append(counts.total()))
    with as_accelerator(), read_backs() as counts:
        detector(SENTENCES * 3)
    assert len(before_each_batch) > 1 and not any(before_each_batch)


def shapes_and_padding(datasets, encoder):
    config = load_config(DetectorConfig, "gpu", network={"encoder": encoder, "layers": 1})
    config = config.model_copy(update={"second_opinion": None})
    rows = Rows(datasets, "train", "vi")
    shapes = set()
    cells = pieces = sentences = 0
    with as_accelerator():
        for planned in Task(new_model(config, rows), rows, rows).batches(np.random.default_rng(0)):
            batch = planned.make()
            assert batch.pieces.numel() <= config.batch_tokens
            shapes.add((batch.words.shape, batch.pieces.shape))
            cells += batch.pieces.numel()
            pieces += int((batch.is_piece & batch.is_token[:, :1]).sum())
            sentences += planned.rows
    assert sentences == rows.size
    return len(shapes), 1 - pieces / cells


@pytest.mark.slow
def test_an_epoch_of_real_text_has_few_shapes_and_little_padding(news):
    shapes, padding = shapes_and_padding([news], MBERT)
    assert shapes <= 16 and padding <= 0.15


def test_an_epoch_of_the_sample_has_few_shapes_and_little_padding(small):
    shapes, padding = shapes_and_padding([small.typos] * 10, small.encoder)
    assert shapes <= 16 and padding <= 0.15


@pytest.mark.slow
def test_the_real_mbert_loads_and_keeps_tones(demo, tmp_path):
    config = detector_config(1, encoder=MBERT, layers=1, freeze_embeddings=True, body="none", features=False)
    gecforge.train_detector(demo, out=tmp_path / "out", config=config)
    detector = gecforge.Detector.load(tmp_path / "out")
    encoded = model_of(detector).read(Text.of(["Học sinh đọc sách."]))
    batch = encoded.batch(*encoded.plan(Batcher(is_padded=False)), is_padded=False)
    assert batch.pieces.tolist() == [model_of(detector).reader.tokenizer("Học sinh đọc sách.")["input_ids"]]
    assert "Học sinh đọc" in model_of(detector).reader.tokenizer.decode(batch.pieces[0])
    assert model_of(detector).card.config.network.encoder == MBERT
