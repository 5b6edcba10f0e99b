"""The models on a GPU, each beside a plain transformers loop. It downloads nothing, and needs no data.

python benchmarks/gpu.py [detector] [tagger] [fuse]    base-size networks with random weights
python benchmarks/gpu.py --tiny                        the same code in seconds, on any device; its rates mean nothing

For each model it prints the gradients' error against float32, and sentences a second by the clock, in training and in
prediction. Ours start from Parquet rows or from strings. The plain loop has the same budget of tokens and the same
precision, its batches are sorted and ready before the clock starts, and it has no LSTM, features or gaps to fill.
"""

import argparse
import gc
import random
import re
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch.nn.utils import get_total_norm

import gecforge
from gecforge.modeling import devices
from gecforge.modeling.batching import Batcher, Ragged
from gecforge.modeling.corrector import training as correctors
from gecforge.modeling.corrector.corrector import Corrector
from gecforge.modeling.corrector.model import averaged
from gecforge.modeling.data import Rows
from gecforge.modeling.detector import training as detectors
from gecforge.modeling.runs import load_config
from gecforge.modeling.stepping import Stepper
from gecforge.modeling.trainer import Task, Trainer, join_processes
from gecforge.pipelines.languages.vi.resources import DATA as VIETNAMESE
from gecforge.pipelines.languages.zh.resources import DATA as CHINESE
from gecforge.schemas.corrector import CorrectorConfig
from gecforge.schemas.detector import DetectorConfig
from gecforge.schemas.model import Training

MODELS = ("detector", "tagger", "fuse")
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WHOLE_WORDS = 350  # The rest are cut into letters, which gives about as many pieces as mBERT makes of news.
LABELS = 11


@dataclass(frozen=True)
class Size:
    sentences: int
    trial_sentences: int  # that show how many can be predicted in the time
    beam_sentences: int
    seconds: float  # of each training measurement, after a warm-up of a third as long
    bert: dict[str, int]
    mbert_tokens: int
    chinese_characters: int
    decoder: dict[str, int]
    batch_tokens: int | None  # in place of the configs' own


BASE = Size(
    sentences=30_000,
    trial_sentences=1000,
    beam_sentences=512,
    seconds=10,
    bert={},
    mbert_tokens=119_547,
    chinese_characters=9_000,
    decoder={"width": 512, "heads": 8, "depth": 6},
    batch_tokens=None,
)
TINY = Size(
    sentences=200,
    trial_sentences=10,
    beam_sentences=2,
    seconds=0.1,
    bert={"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16},
    mbert_tokens=0,
    chinese_characters=0,
    decoder={"width": 8, "heads": 2, "depth": 1},  # Narrower than its BERT, as at the base size.
    batch_tokens=256,
)


class Corpus(NamedTuple):
    rows: Rows
    texts: list[str]
    encoder: str  # the folder of a BERT with random weights


class Figures(NamedTuple):
    gradient_error: float  # the norm of the difference from float32's gradient, over that gradient's norm
    training: float
    plain_training: float
    prediction: float
    plain_prediction: float


def spliced_sentences(lang: str, count: int) -> list[str]:
    """Distinct sentences of a real corpus's lengths: the start of one of the sample's, then the end of another."""
    sample = ((VIETNAMESE if lang == "vi" else CHINESE) / "sample.txt").read_text(encoding="utf-8")
    stop, space = (".", " ") if lang == "vi" else ("。", "")
    sentences = [text.split() if space else list(text.strip()) for text in re.findall(f"[^{stop}\n“”]{{20,}}", sample)]
    chooser = random.Random(0)
    spliced = []
    for _ in range(count):
        first, second = chooser.sample(sentences, 2)
        head = first[: chooser.randint(len(first) // 3, len(first))]
        tail = second[chooser.randint(1, len(second) // 2) :]
        spliced.append(space.join(head + tail) + stop)
    return spliced


def make_corpus(lang: str, size: Size, folder: Path) -> Corpus:
    sentences = spliced_sentences(lang, size.sentences)
    source = folder / f"{lang}.txt"
    source.write_text("\n".join(sentences), encoding="utf-8")
    gecforge.build(source, out=folder / lang, lang=lang, workers=1)
    rows = Rows([folder / lang], "train", lang)
    texts = [text for table in rows.windows(["text"]) for text in table["text"].to_pylist()]
    letters = sorted(set("".join(texts)) - {" "})
    if lang == "vi":
        words = Counter(re.findall(r"\w+", " ".join(sentences))).most_common(WHOLE_WORDS)
        tokens = [*letters, *(f"##{letter}" for letter in letters), *(word for word, _ in words)]
    else:
        tokens = [*letters, *(chr(ord("一") + at) for at in range(size.chinese_characters))]
    numbers = {token: number for number, token in enumerate(dict.fromkeys(SPECIAL_TOKENS + tokens))}
    encoder = folder / f"{lang}-bert"
    transformers.BertTokenizer(numbers, do_lower_case=False).save_pretrained(encoder)
    config = transformers.BertConfig(vocab_size=max(len(numbers), size.mbert_tokens * (lang == "vi")), **size.bert)
    transformers.BertForMaskedLM(config).save_pretrained(encoder)
    return Corpus(rows, texts, str(encoder))


def clock() -> float:
    """Once the device has done all its work."""
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


class Stopwatch:
    """Told the rows done after each step, it raises StopIteration once it has their `rate`."""

    def __init__(self, seconds: float) -> None:
        self.rate = 0.0
        self._seconds = seconds
        self._warm_at: float | None = None
        self._start: tuple[float, int] | None = None

    def __call__(self, rows: int) -> None:
        now = time.perf_counter()
        if self._warm_at is None:
            self._warm_at = now + self._seconds / 3
        elif self._start is None:
            self._start = (clock(), rows) if now >= self._warm_at else None
        elif now - self._start[0] >= self._seconds:
            self.rate = (rows - self._start[1]) / (clock() - self._start[0])
            raise StopIteration


@contextmanager
def recomputing(encoder: Any) -> Iterator[None]:
    """float32 needs twice the memory that a batch is sized for, so a trained encoder keeps only each layer's input.

    `save_on_cpu` would not do: it undoes the alignment of masks that CUDA's attention needs (PyTorch issue 134995).
    """
    if not encoder.get_input_embeddings().weight.requires_grad:
        yield
        return
    encoder.gradient_checkpointing_enable({"use_reentrant": False})
    yield
    encoder.gradient_checkpointing_disable()


def gradient_error(task: Task, device: torch.device) -> float:
    """Of one full batch, without dropout. For the encoder's weights if they are trained, where errors add up."""
    network = task.network.to(device).train()  # cuDNN goes back through an LSTM only in this mode.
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
    with (
        recomputing(network.encoder),
        torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
        devices.computing(device, torch.float32),
    ):
        network(devices.batch_to_device(batch, device)).backward()
    exact = taken_gradients()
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


def seconds_of(predict: Callable[[], object]) -> float:
    """The second time, when every shape has been seen."""
    predict()
    started = clock()
    predict()
    return clock() - started


def prediction_rate(predict: Callable[[list[str]], object], texts: list[str], size: Size) -> float:
    """On as many of the texts as fit the time. A T4 predicts in float32, and would need minutes for them all."""
    some = texts[: size.trial_sentences]
    trial_rate = len(some) / seconds_of(lambda: predict(some))
    more = texts[: int(trial_rate * size.seconds / 2)]
    return len(more) / seconds_of(lambda: predict(more)) if len(more) > len(some) else trial_rate


def plain_batches(corpus: Corpus, texts: list[str], tokens: int, device: torch.device) -> list[torch.Tensor]:
    numbers = Ragged.of(transformers.AutoTokenizer.from_pretrained(corpus.encoder)(texts)["input_ids"])
    slots = Batcher(is_padded=False, rows=len(texts), tokens=tokens).plan(numbers.lengths)
    random.Random(0).shuffle(slots)
    return [torch.from_numpy(numbers.padded(slot, 0)).to(device) for slot in slots]


def plain_training_rate(network: Any, batches: Iterable[tuple[torch.Tensor, torch.Tensor]], size: Size) -> float:
    device = network.device
    precision = devices.training_precision(device)
    weights = [weight for weight in network.train().parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(weights, 1e-5, fused=True)
    scaler = torch.amp.GradScaler(device.type, enabled=precision == torch.float16)
    stopwatch = Stopwatch(size.seconds)
    rows = 0
    with suppress(StopIteration):
        for numbers, labels in cycle(batches):
            with devices.computing(device, precision):
                loss = network(input_ids=numbers, attention_mask=numbers != 0, labels=labels).loss
            scaler.scale(loss).backward()
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            rows += len(numbers)
            stopwatch(rows)
    return stopwatch.rate


def plain_tagger_rates(corpus: Corpus, tokens: int, size: Size, device: torch.device) -> tuple[float, float]:
    kind = transformers.BertForTokenClassification
    network = kind.from_pretrained(corpus.encoder, num_labels=LABELS, use_kernels=False).to(device)
    batches = plain_batches(corpus, corpus.texts, tokens, device)
    training = plain_training_rate(network, [(numbers, numbers % LABELS) for numbers in batches], size)

    def predict() -> None:
        with torch.no_grad(), devices.computing(device, devices.training_precision(device)):
            for numbers in batches:
                network(input_ids=numbers, attention_mask=numbers != 0).logits.argmax(dim=-1).cpu()

    network.eval()
    return training, len(corpus.texts) / seconds_of(predict)


def plain_fuse_rates(corpus: Corpus, config: CorrectorConfig, size: Size, device: torch.device) -> tuple[float, float]:
    """A frozen BERT and a decoder of our size. `fuse` also has an encoder of its own, and attends to both."""
    encoder = transformers.BertModel.from_pretrained(corpus.encoder, use_kernels=False).requires_grad_(False)
    shape = config.network
    decoder_config = transformers.BertConfig(
        vocab_size=encoder.config.vocab_size,
        hidden_size=shape.width,
        num_attention_heads=shape.heads,
        num_hidden_layers=shape.depth,
        intermediate_size=4 * shape.width,
        is_decoder=True,
        add_cross_attention=True,
    )
    network = transformers.EncoderDecoderModel(encoder=encoder, decoder=transformers.BertLMHeadModel(decoder_config))
    marks = {"pad_token_id": 0, "decoder_start_token_id": SPECIAL_TOKENS.index("[CLS]")}
    network.config.update(marks)
    batches = plain_batches(corpus, corpus.texts, config.batch_characters, device)
    training = plain_training_rate(network.to(device), [(numbers, numbers) for numbers in batches], size)
    batches = plain_batches(corpus, corpus.texts[: size.beam_sentences], 2 * config.batch_characters, device)

    def predict() -> None:
        with torch.no_grad(), devices.computing(device, devices.training_precision(device)):
            for numbers in batches:
                steps = (numbers.shape[1] - 2) * 3 // 2 + 8  # our own cap, which random weights run to
                options = {"num_beams": config.beam, "max_new_tokens": steps, **marks}
                network.generate(numbers, attention_mask=numbers != 0, **options).cpu()

    network.eval()
    return training, size.beam_sentences / seconds_of(predict)


def many_times(corpus: Corpus, lang: str) -> Rows:
    return Rows([Path(corpus.encoder).with_name(lang)] * 50, "train", lang)


def measure_detector(corpus: Corpus, size: Size, folder: Path, device: torch.device) -> Figures:
    config = load_config(DetectorConfig, detectors.CONFIGS, "gpu", network={"encoder": corpus.encoder})
    config = config.model_copy(update={"batch_tokens": size.batch_tokens or config.batch_tokens})
    detector = detectors.new_detector(config, corpus.rows)
    error = gradient_error(detectors.DetectorTask(detector, corpus.rows, corpus.rows), device)
    task = detectors.DetectorTask(detector, many_times(corpus, "vi"), corpus.rows)
    training = training_rate(task, config.training, size, folder)
    free_memory()
    devices.place(detector.network, str(device))
    prediction = prediction_rate(gecforge.Detector(detector), corpus.texts, size)
    plain_training, plain_prediction = plain_tagger_rates(corpus, config.batch_tokens, size, device)
    return Figures(error, training, plain_training, prediction, plain_prediction)


def measure_corrector(name: str, corpus: Corpus, size: Size, folder: Path, device: torch.device) -> Figures:
    is_fuse = name == "fuse"
    network = {"encoder": corpus.encoder} | (size.decoder if is_fuse else {})
    config = load_config(CorrectorConfig, correctors.CONFIGS, "paper" if is_fuse else "gpu", network=network)
    config = config.model_copy(update={"batch_characters": size.batch_tokens or config.batch_characters})
    model = correctors.new_model(config, corpus.rows)
    error = gradient_error(correctors.CorrectorTask(model, corpus.rows, corpus.rows), device)
    task = correctors.CorrectorTask(model, many_times(corpus, "zh"), corpus.rows)
    training = training_rate(task, config.training, size, folder)
    free_memory()
    if is_fuse:
        model = correctors.new_model(config, corpus.rows)  # Untrained, both sides decode to the cap.
    devices.place(model.network, str(device))
    corrector = Corrector(averaged([model]))
    texts = corpus.texts[: size.beam_sentences] if is_fuse else corpus.texts
    prediction = prediction_rate(corrector, texts, size)
    if is_fuse:
        plain_training, plain_prediction = plain_fuse_rates(corpus, config, size, device)
    else:
        plain_training, plain_prediction = plain_tagger_rates(corpus, config.batch_characters, size, device)
    return Figures(error, training, plain_training, prediction, plain_prediction)


def free_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()


def measure(names: Iterable[str], size: Size, device: torch.device) -> Iterator[tuple[str, Figures]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        corpora: dict[str, Corpus] = {}
        for name in names:
            lang = "vi" if name == "detector" else "zh"
            if lang not in corpora:
                corpora[lang] = make_corpus(lang, size, folder)
            if name == "detector":
                yield name, measure_detector(corpora[lang], size, folder, device)
            else:
                yield name, measure_corrector(name, corpora[lang], size, folder, device)
            free_memory()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args(arguments)
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"unknown model: {', '.join(unknown)}")
    device = join_processes().device
    if device.type == "cpu" and not options.tiny:
        parser.error("there is no GPU here; --tiny runs the same code on a processor")
    devices.CPU_AS_ACCELERATOR = True
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", category=FutureWarning, module="transformers")
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    print(f"{hardware}, {devices.training_precision(device)}, torch {torch.__version__}", flush=True)
    for name, found in measure(options.models or MODELS, TINY if options.tiny else BASE, device):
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
