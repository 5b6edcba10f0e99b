"""The models' speed beside their peers', in CPU seconds, in one run. Leave the machine idle meanwhile.

python benchmarks/models.py training DATASET             the detector, against the same network padded to 128
python benchmarks/models.py detect MODEL DATASET         against transformers' token-classification pipeline
python benchmarks/models.py decoding MODEL SENTENCES     a drafted decoder, against plain greedy decoding
"""

import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import transformers
from speed import compare, rate
from torch.nn import functional

import gecforge
from gecforge.modeling import encoders, weights
from gecforge.modeling.corrector import decoding
from gecforge.modeling.corrector.model import Model
from gecforge.modeling.data import Rows, length_batches
from gecforge.modeling.detector import training as detector_training
from gecforge.modeling.detector.inputs import Batch
from gecforge.modeling.runs import load_config
from gecforge.schemas.model import DetectorConfig
from gecforge.storage.dataset import read_manifest

PADDED = 128


def padded(batch: Batch) -> Batch:
    def filled(tensor: torch.Tensor | None, value: int) -> torch.Tensor | None:
        sides = None if tensor is None else (0, 0) * (tensor.dim() - 2) + (0, PADDED - tensor.shape[1])
        return sides and functional.pad(tensor, sides, value=value)

    return Batch(*map(filled, batch, (0, 0, 0, 0, 0, -100)))


def training(dataset: str) -> None:
    """Both sides have the same batches, precision and optimiser. The peer's time to read its rows is left out."""
    for name, steps in (("paper", 16), ("reduced", 40), ("laptop", 80)):
        config = load_config(DetectorConfig, detector_training.CONFIGS, name)
        rows = Rows([dataset], "train", "vi")
        detector = detector_training._new_detector(config, rows)
        batches = detector_training._Task(detector, rows, rows).batches(config.training.batch, np.random.default_rng(0))
        makers, network, rates = list(islice(batches, steps + 1)), detector.network.train(), []
        adam = torch.optim.Adam([own for own in network.parameters() if own.requires_grad], 1e-5, fused=True)
        ready = [padded(make()) for _, make in makers]
        for batch_of in (lambda at, makers=makers: makers[at][1](), ready.__getitem__):
            clocks = []
            for at in range(len(makers)):
                clocks.append(time.process_time())
                with torch.autocast("cpu", torch.bfloat16, enabled=weights.has_bfloat16(detector.device)):
                    loss = network(batch_of(at))
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                adam.step()
                adam.zero_grad()
            rates.append(sum(size for size, _ in makers[1:]) / (time.process_time() - clocks[1]))
        compare(f"training {name}", rates[0], f"padded to {PADDED}", rates[1])


def detect(model: str, dataset: str) -> None:
    """The peer has the same encoder, but only a linear head."""
    detector, split = gecforge.Detector.load(model), list(read_manifest(dataset).splits)[-1]
    sentences = next(Rows([dataset], split, "vi").windows(["text"]))["text"].to_pylist()[:1000]
    config = encoders.stored_config(Path(model, weights.ENCODER))
    config.num_labels = len(detector.card.labels)
    network = transformers.AutoModelForTokenClassification.from_config(config).eval()
    network.base_model.load_state_dict(detector.network.encoder.state_dict())
    with torch.no_grad():
        network.classifier.bias[0] = 100  # as with a trained head, few tokens are marked
    peer = transformers.pipeline(
        "token-classification", network, tokenizer=detector.reader.tokenizer, ignore_labels=["LABEL_0"]
    )
    best = max(
        (rate(lambda own, size=size: peer(own, batch_size=size), sentences[:400], 1), size) for size in (1, 4, 16, 64)
    )
    compare("Detector", rate(detector, sentences), f"pipeline, batch {best[1]}", best[0])
    halved = gecforge.evaluate(detector, dataset).token["any"].f05
    weights.has_bfloat16 = lambda device: False
    whole = gecforge.Detector.load(model)
    compare("Detector without bfloat16", rate(whole, sentences, 1), f"pipeline, batch {best[1]}", best[0])
    print(f"F0.5 {halved:.2f} as it runs, and {gecforge.evaluate(whole, dataset).token['any'].f05:.2f} in 32 bits")


def decoded(model: str, file: str) -> None:
    loaded = Model.load(model)
    sentences = [line for line in Path(file).read_text("utf-8-sig").split() if len(line) <= 80]
    for size, count in ((1, 150), (16, 1000), (64, 2000)):
        rates, outputs = [], {}
        for draft in (decoding.DRAFT, 0):

            def work(own: list[str], size: int = size, draft: int = draft, outputs: dict = outputs) -> None:
                batches = length_batches(np.array(list(map(len, own))), size, None)
                sources = ([loaded.vocabulary.numbers(own[row]) for row in rows] for rows in batches)
                with weights.predicting(loaded.network):
                    outputs[draft] = [
                        line for batch in sources for line in decoding.greedy([loaded.network], batch, draft)
                    ]

            rates.append(rate(work, sentences[:count], 1))
        compare(f"drafted, batch {size}", rates[0], "greedy with a cache", rates[1])
        print(f"    {sum(map(list.__eq__, *outputs.values()))} of {len(outputs[0])} outputs are the same")


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"training": training, "detect": detect, "decoding": decoded}[sys.argv[1]](*sys.argv[2:])
