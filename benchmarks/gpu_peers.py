"""The plain PyTorch and transformers loops that gpu.py holds the models against."""

import random
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import cycle
from typing import Any

import torch
import transformers
from gpu_inputs import SPECIAL_TOKENS, Corpus, Size
from gpu_timing import Stopwatch, seconds_of
from torch import Tensor, nn
from transformers.modeling_outputs import TokenClassifierOutput

from gecforge.modeling import devices
from gecforge.modeling.batching import Batcher, Ragged
from gecforge.schemas.corrector import CorrectorConfig
from gecforge.schemas.detector import DetectorConfig

LABELS = 11


class PlainBiLstm(nn.Module):
    """Word vectors, two BiLSTMs of the checker's sizes, and a head. It is called as a model of transformers is."""

    def __init__(self, config: DetectorConfig, words: int) -> None:
        super().__init__()
        shape = config.network
        self.vectors = nn.Embedding(words, shape.width)
        self.lower = nn.LSTM(shape.width, shape.hidden, batch_first=True, bidirectional=True)
        self.upper = nn.LSTM(2 * shape.hidden, shape.upper, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * shape.upper, LABELS)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None) -> TokenClassifierOutput:
        """It reads the little padding that sorted batches have."""
        states, _ = self.lower(self.vectors(input_ids))
        states, _ = self.upper(states)
        scores = self.head(states)
        loss = None if labels is None else nn.functional.cross_entropy(scores.flatten(0, 1), labels.flatten())
        return TokenClassifierOutput(loss=loss, logits=scores)


def piece_numbers(corpus: Corpus) -> list[list[int]]:
    return transformers.AutoTokenizer.from_pretrained(corpus.encoder)(corpus.texts)["input_ids"]


def word_numbers(corpus: Corpus) -> list[list[int]]:
    """From 1, since 0 is padding."""
    known: dict[str, int] = {}
    sentences = (re.findall(r"\w+|\S", text) for text in corpus.texts)
    return [[known.setdefault(word, len(known) + 1) for word in words] for words in sentences]


def plain_batches(
    sentences: list[list[int]], device: torch.device, *, rows: int | None = None, tokens: int | None = None
) -> list[Tensor]:
    numbers = Ragged.of(sentences)
    slots = Batcher(is_padded=False, rows=rows or len(sentences), tokens=tokens).plan(numbers.lengths)
    random.Random(0).shuffle(slots)
    return [torch.from_numpy(numbers.padded(slot, 0)).to(device) for slot in slots]


def plain_training_rate(network: Any, batches: Iterable[tuple[Tensor, Tensor]], size: Size) -> float:
    device = devices.device_of(network)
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
            nn.utils.clip_grad_norm_(weights, 1.0)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            rows += len(numbers)
            stopwatch(rows)
    return stopwatch.rate


def plain_labelling_rates(network: nn.Module, batches: list[Tensor], labels: int, size: Size) -> tuple[float, float]:
    """Of training and of prediction, for a network that gives each token one of so many labels."""
    device = devices.device_of(network)
    training = plain_training_rate(network, [(numbers, numbers % labels) for numbers in batches], size)

    def predict() -> None:
        with torch.no_grad(), devices.computing(device, devices.training_precision(device)):
            for numbers in batches:
                network(input_ids=numbers, attention_mask=numbers != 0).logits.argmax(dim=-1).cpu()

    network.eval()
    return training, sum(map(len, batches)) / seconds_of(predict)


def plain_checker_rates(
    corpus: Corpus, config: DetectorConfig, size: Size, device: torch.device
) -> tuple[float, float]:
    """A BiLSTM tagger. The checker also counts candidate words, guesses each word, and suggests corrections."""
    sentences = word_numbers(corpus)
    network = PlainBiLstm(config, words=max(map(max, sentences)) + 1).to(device)
    batches = plain_batches(sentences, device, rows=config.training.batch, tokens=config.batch_tokens)
    return plain_labelling_rates(network, batches, LABELS, size)


def plain_tagger_rates(corpus: Corpus, tokens: int, size: Size, device: torch.device) -> tuple[float, float]:
    """BERT with one layer on top. Ours also have an LSTM and features, or gaps to fill."""
    kind = transformers.BertForTokenClassification
    network = kind.from_pretrained(corpus.encoder, num_labels=LABELS, use_kernels=False).to(device)
    return plain_labelling_rates(network, plain_batches(piece_numbers(corpus), device, tokens=tokens), LABELS, size)


def plain_speller_rates(corpus: Corpus, tokens: int, size: Size, device: torch.device) -> tuple[float, float]:
    """BERT's own head, in one pass. The speller also looks up words, and reads each doubtful place again."""
    network = transformers.BertForMaskedLM.from_pretrained(corpus.encoder, use_kernels=False).to(device)
    batches = plain_batches(piece_numbers(corpus), device, tokens=tokens)
    return plain_labelling_rates(network, batches, network.config.vocab_size, size)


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
    sentences = piece_numbers(corpus)
    batches = plain_batches(sentences, device, tokens=config.batch_characters)
    training = plain_training_rate(network.to(device), [(numbers, numbers) for numbers in batches], size)
    batches = plain_batches(sentences[: size.beam_sentences], device, tokens=2 * config.batch_characters)

    def predict() -> None:
        with torch.no_grad(), devices.computing(device, devices.training_precision(device)):
            for numbers in batches:
                steps = (numbers.shape[1] - 2) * 3 // 2 + 8  # our own cap, which random weights run to
                options = {"num_beams": config.beam, "max_new_tokens": steps, **marks}
                network.generate(numbers, attention_mask=numbers != 0, **options).cpu()

    network.eval()
    return training, size.beam_sentences / seconds_of(predict)
