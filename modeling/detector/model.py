"""A Vietnamese network with its card and reader: its folder, and what it makes of each token."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from gecforge.modeling.batching import WIDEST, Batcher
from gecforge.modeling.detector.inputs import Encoded, Reader
from gecforge.modeling.detector.network import Tagger
from gecforge.modeling.devices import batch_to_device, device_of, is_accelerator, place, predicting
from gecforge.modeling.folders import ENCODER, load_weights, reading, save_model
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.model_card import read_card

_PROCESSOR_ROWS = 64  # More would leave a processor's cache.
_ACCELERATOR_ROWS = 2048
_ACCELERATOR_TOKENS = 24_576


class Judged(NamedTuple):
    """For each token: how likely it is to be wrong, and its label if it is."""

    tokens: Tokens
    confidence: np.ndarray
    guesses: np.ndarray

    def labels(self, threshold: float) -> np.ndarray:
        return self.guesses * (self.confidence > threshold)


class Suggested(NamedTuple):
    """Distinct replacements for `chars[start:end]` of the sentences, best first. The range is never empty."""

    start: int
    end: int
    replacements: list[str]
    probabilities: list[float]


class Model:
    """Works on sentences and tokens. `Detector` puts texts, thresholds and spans around it."""

    def __init__(self, card: DetectorCard, encoder: Any = None, tokenizer: Any = None) -> None:
        widest = WIDEST
        if encoder is not None:
            from gecforge.modeling.encoders import length_limit  # transformers takes seconds to import

            widest = length_limit(encoder)
        self.card = card
        self.network = Tagger(card.config.network, len(card.labels), len(card.vocabulary), encoder)
        self.reader = Reader(card.config.network, card.vocabulary, tokenizer, widest)

    @property
    def suggests(self) -> bool:
        """Whether it knows what to write in place of an error."""
        return False

    @property
    def device(self) -> torch.device:
        return device_of(self.network)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | None = None) -> "Model":
        """On CUDA or MPS if there is one, unless a device is named."""
        card = read_card(DetectorCard, folder)
        with reading(folder):
            if card.config.network.encoder:
                from gecforge.modeling.encoders import untrained  # transformers takes seconds to import

                model = cls(card, *untrained(Path(folder, ENCODER)))
            else:
                model = cls(card)
            load_weights(model.network, folder)
        place(model.network, device)
        return model

    def save(self, folder: Path) -> None:
        save_model(folder, self.card, self.network, self.reader.tokenizer)

    def read(self, sentences: Text) -> Encoded:
        """All the work that needs no network. The sentences are not split further."""
        return self.reader.read(sentences)

    def _batcher(self) -> Batcher:
        if not is_accelerator(self.device):
            return Batcher(is_padded=False, rows=_PROCESSOR_ROWS)
        return Batcher(is_padded=True, rows=_ACCELERATOR_ROWS, tokens=_ACCELERATOR_TOKENS, widest=self.reader.widest)

    def judge(self, encoded: Encoded) -> Judged:
        """All batches are queued on the device before any result is read."""
        batcher = self._batcher()
        device = self.device
        slots = encoded.plan(batcher)
        results = []
        with predicting(self.network):
            for slot in slots:
                batch = batch_to_device(encoded.batch(slot, is_padded=batcher.is_padded), device)
                probabilities = self.network.scores(batch)[0].float().softmax(dim=-1)
                results.append((1 - probabilities[..., 0], 1 + probabilities[..., 1:].max(dim=-1).indices))
        confidence = np.zeros(encoded.tokens.spans.size, np.float32)
        guesses = np.zeros(encoded.tokens.spans.size, np.int64)
        for slot, (batch_confidence, batch_guesses) in zip(slots, results, strict=True):
            places, is_token = encoded.places(slot)
            confidence[places[is_token]] = batch_confidence.cpu().numpy()[is_token]
            guesses[places[is_token]] = batch_guesses.cpu().numpy()[is_token]
        return Judged(encoded.tokens, confidence, guesses)

    def suggest(self, judged: Judged, firsts: np.ndarray, ends: np.ndarray, labels: np.ndarray) -> list[Suggested]:
        """For each span of tokens from `firsts` up to `ends`, whose first token has this label."""
        raise GecforgeError("this model marks errors, but suggests no corrections")
