"""The models' speed beside their peers', in CPU seconds, in one run. Leave the machine idle meanwhile.

python benchmarks/models.py batches DATASET              making an accelerator's batches alone: rate, shapes, padding
python benchmarks/models.py training DATASET             the taggers, against the same networks padded to 128
python benchmarks/models.py detect MODEL DATASET         against transformers' token-classification pipeline
python benchmarks/models.py decoding MODEL SENTENCES     a drafted decoder, against plain greedy decoding
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from measuring import compare, rate
from torch.nn import functional

import gecforge
from gecforge.modeling import devices, encoders
from gecforge.modeling.batching import IGNORED, Batcher
from gecforge.modeling.networks.characters.vocabulary import PAD
from gecforge.modeling.networks.kinds import load_model
from gecforge.modeling.networks.seq2seq import search
from gecforge.modeling.networks.tokens.inputs import TokenBatch
from gecforge.modeling.training.config import load_config
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.stepping import Stepper
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.train import new_model
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.model import ENCODER
from gecforge.storage.dataset import read_manifest

PADDED = 128


def shapes_of(batch: Any) -> Any:
    """Give the shape of each tensor of a batch, whose fields may also be None or batches themselves."""
    return tuple(map(shapes_of, batch)) if isinstance(batch, tuple) else getattr(batch, "shape", None)


def batches(dataset: str) -> None:
    """One epoch of the `gpu` config, from Parquet to tensors: the detector's or the tagger's, by the language."""
    devices.CPU_AS_ACCELERATOR = True
    lang = read_manifest(dataset).lang
    rows = Rows([dataset], "train", lang)
    config = load_config(DetectorConfig if lang == "vi" else CorrectorConfig, "gpu", network={"layers": 1})
    task = Task(new_model(config, rows), rows, rows)
    next(task.batches(np.random.default_rng(1))).make()  # loads the kernels
    shapes = set()
    sentences = cells = filled = steps = 0
    started = time.process_time()
    for planned in task.batches(np.random.default_rng(0)):
        batch = planned.make()
        # The detector's rows of padding still have a frame of two pieces.
        is_filled = batch.is_piece & batch.is_token[:, :1] if lang == "vi" else batch.ids != PAD
        shapes.add(shapes_of(batch))
        sentences += planned.rows
        cells += is_filled.numel()
        filled += int(is_filled.sum())
        steps += 1
    print(f"{sentences / (time.process_time() - started):,.0f} sentences a CPU second, {sentences // steps} a batch")
    print(f"{len(shapes)} shapes, {1 - filled / cells:.1%} padding")


def padded(batch: TokenBatch) -> TokenBatch:
    """Without masks, as the paper's network has it."""

    def filled(name: str, tensor: torch.Tensor) -> torch.Tensor:
        sides = (0, 0) * (tensor.dim() - 2) + (0, PADDED - tensor.shape[1])
        return functional.pad(tensor, sides, value=IGNORED if name == "labels" else 0)

    return TokenBatch(**{name: filled(name, tensor) for name, tensor in batch._asdict().items() if tensor is not None})


def step_seconds(stepper: Stepper, makers: Sequence[Callable[[], TokenBatch]]) -> float:
    """Of all steps but the first."""
    stepper.step(makers[0](), 0.01)
    started = time.process_time()
    for make in makers[1:]:
        stepper.step(make(), 0.01)
    return time.process_time() - started


def training(dataset: str) -> None:
    """Both sides have the same batches, precision and optimiser. The peer's time to read its rows is left out."""
    rows = Rows([dataset], "train", "vi")
    for name, steps in (("paper", 16), ("reduced", 40), ("baseline", 80)):
        config = load_config(DetectorConfig, name)
        task = Task(new_model(config, rows), rows, rows)
        planned = list(islice(task.batches(np.random.default_rng(0)), steps + 1))
        stepper = Stepper(task.model.network.train(), config.training)
        ready = [padded(batch.make()) for batch in planned]
        ours = step_seconds(stepper, [batch.make for batch in planned])
        theirs = step_seconds(stepper, [partial(ready.__getitem__, at) for at in range(len(ready))])
        sentences = sum(batch.rows for batch in planned[1:])
        compare(f"training {name}", sentences / ours, f"padded to {PADDED}", sentences / theirs)


def detect(model: str, dataset: str) -> None:
    """The peer has the same encoder, but only a linear head."""
    detector = gecforge.Detector.load(model)
    ours = load_model(DetectorCard, model)
    split = list(read_manifest(dataset).splits)[-1]
    sentences = next(Rows([dataset], split, "vi").windows(["text"]))["text"].to_pylist()[:1000]
    config = encoders.stored_config(Path(model, ENCODER))
    config.num_labels = len(ours.card.labels)
    network = transformers.AutoModelForTokenClassification.from_config(config).eval()
    network.base_model.load_state_dict(ours.network.encoder.state_dict())
    with torch.no_grad():
        network.classifier.bias[0] = 100  # as with a trained head, few tokens are marked
    peer = transformers.pipeline(
        "token-classification",
        network,
        tokenizer=ours.reader.tokenizer,
        ignore_labels=["LABEL_0"],
    )
    peer_rate, size = max((rate(partial(peer, batch_size=size), sentences[:400], 1), size) for size in (1, 4, 16, 64))
    compare("Detector", rate(detector, sentences), f"pipeline, batch {size}", peer_rate)
    halved = gecforge.evaluate(detector, dataset).token["any"].f05
    devices.training_precision = lambda device: torch.float32
    whole = gecforge.Detector.load(model)
    compare("Detector without bfloat16", rate(whole, sentences, 1), f"pipeline, batch {size}", peer_rate)
    print(f"F0.5 {halved:.2f} as it runs, and {gecforge.evaluate(whole, dataset).token['any'].f05:.2f} in 32 bits")


def decoding(folder: str, file: str) -> None:
    model = load_model(CorrectorCard, folder)
    sentences = [line for line in Path(file).read_text("utf-8-sig").split() if len(line) <= 80]
    outputs = {}

    def decode(size: int, draft: int, texts: list[str]) -> None:
        numbers = model.vocabulary.encode(Text.of(texts))
        outputs[draft] = []
        with devices.predicting(model.network):
            for slot in Batcher(is_padded=False, rows=size).plan(numbers.lengths):
                outputs[draft] += search.greedy([model.network], [numbers.row(row) for row in slot.members], draft)

    for size, count in ((1, 150), (16, 1000), (64, 2000)):
        drafted, plain = (rate(partial(decode, size, draft), sentences[:count], 1) for draft in (search.DRAFT, 0))
        compare(f"drafted, batch {size}", drafted, "greedy with a cache", plain)
        print(f"    {sum(map(list.__eq__, *outputs.values()))} of {len(outputs[0])} outputs are the same")


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"batches": batches, "training": training, "detect": detect, "decoding": decoding}[sys.argv[1]](*sys.argv[2:])
