"""A trained detector: its folder, and the errors that it finds."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from gecforge.modeling.data import same_length_batches
from gecforge.modeling.detector.inputs import Reader
from gecforge.modeling.detector.network import Tagger
from gecforge.modeling.weights import ENCODER, device_of, load_weights, place, predicting, reading, save_model
from gecforge.pipelines.languages.vi.cleaning.filters import is_vietnamese
from gecforge.pipelines.languages.vi.cleaning.sentences import split
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.pipelines.text.batch import Text, Tokens, batches
from gecforge.schemas.model import DetectorCard
from gecforge.storage.model_card import read_card

_BATCH, _TEXTS = 64, 8192


class Span(NamedTuple):
    """`text[start:end]` is an error."""

    start: int
    end: int
    type: str
    confidence: float


class Judged(NamedTuple):
    """For each token: how likely it is to be wrong, and its label if it is."""

    tokens: Tokens
    confidence: np.ndarray
    guesses: np.ndarray

    def labels(self, threshold: float) -> np.ndarray:
        return self.guesses * (self.confidence > threshold)


class Detector:
    """`Detector.load(folder)(texts)` gives a list of spans for each text."""

    def __init__(self, card: DetectorCard, encoder: Any = None, tokenizer: Any = None) -> None:
        shape = card.config.network
        self.card, self.network = card, Tagger(shape, len(card.labels), len(card.vocabulary), encoder)
        self.reader = Reader(card.vocabulary, tokenizer, features=shape.features, strip_tones=shape.strip_tones)

    @property
    def device(self) -> torch.device:
        return device_of(self.network)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | None = None) -> "Detector":
        """On CUDA or MPS if there is one, unless a device is named."""
        card = read_card(DetectorCard, folder)
        with reading(folder):
            if card.config.network.encoder:
                from gecforge.modeling.encoders import untrained  # transformers takes seconds to import

                detector = cls(card, *untrained(Path(folder, ENCODER)))
            else:
                detector = cls(card)
            load_weights(detector.network, folder)
        place(detector.network, device)
        return detector

    def save(self, folder: Path) -> None:
        save_model(folder, self.card, self.network, self.reader.tokenizer)

    def judge(self, sentences: Text) -> Judged:
        encoded, device = self.reader.read(sentences), self.device
        confidence, guesses = (
            np.zeros(encoded.tokens.spans.size, np.float32),
            np.zeros(encoded.tokens.spans.size, np.int64),
        )
        with predicting(self.network):
            for runs in same_length_batches(encoded.lengths, encoded.piece_counts, _BATCH):
                chances = self.network.scores(encoded.batch(runs, device))[0].float().softmax(dim=-1).cpu().numpy()
                confidence[encoded.places(runs)] = 1 - chances[..., 0]
                guesses[encoded.places(runs)] = 1 + chances[..., 1:].argmax(axis=-1)
        # To the network, another language is one error after another.
        confidence *= np.repeat(is_vietnamese(encoded.tokens), np.diff(encoded.tokens.offsets))
        return Judged(encoded.tokens, confidence, guesses)

    def __call__(self, texts: Iterable[str] | str, threshold: float | None = None) -> list[list[Span]]:
        """Texts may have any length, and offsets are into them as typed. A lower threshold marks more."""
        found: list[list[Span]] = []
        for batch in batches(texts, _TEXTS):
            sentences, owners, _ = split(batch)
            judged, base = self.judge(sentences), len(found)
            labels = judged.labels(self.card.threshold if threshold is None else threshold)
            ends, (spans, offsets) = span_ends(labels, judged.tokens.offsets), judged.tokens
            found += [[] for _ in range(batch.size)]
            for first in np.flatnonzero(ends):
                owner = owners[np.searchsorted(offsets, first, side="right") - 1]
                start, end = (
                    int(at - batch.starts[owner]) for at in (spans.starts[first], spans.ends[ends[first] - 1])
                )
                confidence = round(float(judged.confidence[first : ends[first]].mean()), 4)
                found[base + owner].append(Span(start, end, self.card.labels[labels[first]][2:], confidence))
        return found
