"""The models on a GPU, each beside a plain loop. It downloads nothing, and needs no data.

python benchmarks/gpu.py [MODEL ...]    full-size networks with random weights
python benchmarks/gpu.py --tiny         the same code in seconds, on any device; its rates mean nothing

For each model it prints the gradients' error against float32, and sentences a second by the clock, in training and in
prediction. Ours start from Parquet rows or from strings. The plain loop has the same size of batch and the same
precision, and its batches are sorted and ready before the clock starts. gpu_peers.py says what else it leaves out.

A model that has trained for only seconds doubts more than a finished one, so it may predict more slowly.
"""

import argparse
import gc
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from gpu_inputs import BASE, TINY, Corpus, Size, make_corpus
from gpu_peers import plain_checker_rates, plain_fuse_rates, plain_speller_rates, plain_tagger_rates
from gpu_timing import Stopwatch, seconds_of
from torch.nn.utils import get_total_norm

import gecforge
from gecforge.modeling import devices
from gecforge.modeling.networks.protocol import ModelConfig
from gecforge.modeling.training.config import load_config
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.stepping import Stepper
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.train import new_model
from gecforge.modeling.training.trainer import Trainer, join_processes
from gecforge.schemas.corrector import CorrectorConfig
from gecforge.schemas.detector import DetectorConfig
from gecforge.schemas.model import Training


class Subject(NamedTuple):
    """A model's config, and the dataset that it is measured on."""

    config: str
    lang: str
    recipe: str = "default"


MODELS = {
    "checker": Subject("laptop", "vi"),
    "detector": Subject("gpu", "vi"),  # a checker that also reads mBERT
    "tagger": Subject("gpu", "zh"),
    "speller": Subject("spelling-gpu", "zh", "spelling"),
    "fuse": Subject("paper", "zh"),
}


class Figures(NamedTuple):
    gradient_error: float  # the norm of the difference from float32's gradient, over that gradient's norm
    training: float
    plain_training: float
    prediction: float
    plain_prediction: float


@contextmanager
def recomputing(encoder: Any) -> Iterator[None]:
    """float32 needs twice the memory that a batch is sized for, so a trained encoder keeps only each layer's input.

    `save_on_cpu` would not do: it undoes the alignment of masks that CUDA's attention needs (PyTorch issue 134995).
    """
    if encoder is None or not encoder.get_input_embeddings().weight.requires_grad:
        yield
        return
    encoder.gradient_checkpointing_enable({"use_reentrant": False})
    yield
    encoder.gradient_checkpointing_disable()


def gradient_error(task: Task, device: torch.device) -> float:
    """Of one full batch, without dropout. For the encoder's weights if they are trained, where errors add up."""
    network = task.model.network.to(device).train()  # cuDNN goes back through an LSTM only in this mode.
    dropouts = {module: module.p for module in network.modules() if isinstance(module, torch.nn.Dropout)}
    for module in dropouts:
        module.p = 0.0
    batch = max(task.batches(np.random.default_rng(0)), key=lambda planned: planned.rows).make()
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    weights = [weight for name, weight in trained.items() if name.startswith("encoder.")] or list(trained.values())

    def taken_gradients() -> list[torch.Tensor]:
        gradients = [weight.grad for weight in weights]
        network.zero_grad()
        return gradients

    stepper = Stepper(network, Training())
    for _ in range(16):  # Loss scaling may need some steps to find a scale that does not overflow.
        stepper.compute_gradients(batch)
        stepper.scaler.update()
        mixed = taken_gradients()
        if get_total_norm(mixed).isfinite():
            break
    halved = [weight for weight in network.parameters() if weight.dtype == torch.bfloat16]  # a speller's frozen ones
    network.float()
    with (
        recomputing(network.encoder),
        torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
        devices.computing(device, torch.float32),
    ):
        network(devices.batch_to_device(batch, device)).backward()
    exact = taken_gradients()
    for weight in halved:
        weight.data = weight.data.bfloat16()
    for module, share in dropouts.items():
        module.p = share
    differences = [rounded.sub_(right) for rounded, right in zip(mixed, exact, strict=True)]
    return float(get_total_norm(differences) / get_total_norm(exact))


def training_rate(task: Task, settings: Training, size: Size, folder: Path) -> float:
    """Of the real loop. The rows are given many times over, so that no epoch ends."""
    trainer = Trainer(task, settings, join_processes(), folder)
    stopwatch = Stopwatch(size.seconds)
    with suppress(StopIteration):
        trainer.fit(lambda share, loss: stopwatch(trainer.state.rows))
    return stopwatch.rate


def prediction_rate(predict: Callable[[list[str]], object], texts: list[str], size: Size) -> float:
    """On as many of the texts as fit the time. A T4 predicts in float32, and would need minutes for them all."""
    some = texts[: size.trial_sentences]
    trial_rate = len(some) / seconds_of(lambda: predict(some))
    more = texts[: int(trial_rate * size.seconds / 2)]
    return len(more) / seconds_of(lambda: predict(more)) if len(more) > len(some) else trial_rate


def config_of(name: str, corpus: Corpus, size: Size) -> ModelConfig:
    """Give the model's built-in config, at this size."""
    encoder = {} if name == "checker" else {"encoder": corpus.encoder}
    config: ModelConfig
    if MODELS[name].lang == "vi":
        config = load_config(DetectorConfig, MODELS[name].config, network=size.checker | encoder)
        batch_tokens = size.batch_tokens or config.batch_tokens
        return config.model_copy(update={"batch_tokens": batch_tokens, "second_opinion": None})  # The peer has none.
    network = encoder | (size.decoder if name == "fuse" else {})
    config = load_config(CorrectorConfig, MODELS[name].config, network=network)
    return config.model_copy(update={"batch_characters": size.batch_tokens or config.batch_characters})


def plain_rates(name: str, corpus: Corpus, config: Any, size: Size, device: torch.device) -> tuple[float, float]:
    """Give the plain loop's rates of training and of prediction."""
    if name == "checker":
        return plain_checker_rates(corpus, config, size, device)
    if name == "fuse":
        return plain_fuse_rates(corpus, config, size, device)
    if name == "speller":
        return plain_speller_rates(corpus, config.batch_characters, size, device)
    tokens = config.batch_tokens if name == "detector" else config.batch_characters
    return plain_tagger_rates(corpus, tokens, size, device)


def measure_model(name: str, corpus: Corpus, size: Size, folder: Path, device: torch.device) -> Figures:
    config = config_of(name, corpus, size)
    model = new_model(config, corpus.rows)
    error = gradient_error(Task(model, corpus.rows, corpus.rows), device)
    many_times = Rows([corpus.dataset] * 50, "train", MODELS[name].lang, fresh_errors=config.training.fresh_errors)
    training = training_rate(Task(model, many_times, corpus.rows), config.training, size, folder)
    free_memory()
    texts = corpus.texts
    if name == "fuse":
        model = new_model(config, corpus.rows)  # Untrained, both sides decode to the cap.
        texts = texts[: size.beam_sentences]
    devices.place(model.network, str(device))
    prediction = prediction_rate(gecforge.Detector(model.proposer()), texts, size)
    plain_training, plain_prediction = plain_rates(name, corpus, config, size, device)
    return Figures(error, training, plain_training, prediction, plain_prediction)


def free_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()


def measure(names: Iterable[str], size: Size, device: torch.device) -> Iterator[tuple[str, Figures]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        corpora: dict[tuple[str, str], Corpus] = {}
        for name in names:
            _, lang, recipe = MODELS[name]
            if (lang, recipe) not in corpora:
                corpora[lang, recipe] = make_corpus(lang, recipe, size, folder)
            yield name, measure_model(name, corpora[lang, recipe], size, folder, device)
            free_memory()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--seconds", type=float, help=f"of each training measurement (default: {BASE.seconds})")
    options = parser.parse_args(arguments)
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"unknown model: {', '.join(unknown)}")
    device = join_processes().device
    if device.type == "cpu" and not options.tiny:
        parser.error("there is no GPU here; --tiny runs the same code on the CPU")
    devices.CPU_AS_ACCELERATOR = True
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", category=FutureWarning, module="transformers")
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    print(f"{hardware}, {devices.training_precision(device)}, torch {torch.__version__}", flush=True)
    size = TINY if options.tiny else BASE
    size = replace(size, seconds=options.seconds or size.seconds)
    for name, found in measure(options.models or MODELS, size, device):
        print(f"{name:9} gradient error {found.gradient_error:.2%}")
        for job, ours, plain in (
            ("training", found.training, found.plain_training),
            ("prediction", found.prediction, found.plain_prediction),
        ):
            print(f"{name:9} {job:10} {ours:10,.0f}/s   plain loop {plain:10,.0f}/s   {ours / plain:5.2f}x", flush=True)
        if device.type == "cuda":
            print(f"{name:9} peak memory {torch.cuda.max_memory_allocated() / 1e9:.1f} GB, of either side")
            torch.cuda.reset_peak_memory_stats()


if __name__ == "__main__":
    main()
