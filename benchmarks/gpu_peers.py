"""The plain transformers loops that gpu.py holds the models against."""

import random
from collections.abc import Iterable
from contextlib import suppress
from itertools import cycle
from typing import Any

import torch
import transformers
from gpu_inputs import SPECIAL_TOKENS, Corpus, Size
from gpu_timing import Stopwatch, seconds_of

from gecforge.modeling import devices
from gecforge.modeling.batching import Batcher, Ragged
from gecforge.schemas.corrector import CorrectorConfig

LABELS = 11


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
