"""A trained detector: its folder, and the errors that it finds."""

import os
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from gecforge.modeling.batching import WIDEST, Batcher
from gecforge.modeling.detector.inputs import Encoded, Reader
from gecforge.modeling.detector.network import Tagger
from gecforge.modeling.devices import batch_to_device, device_of, is_accelerator, place, predicting
from gecforge.modeling.folders import ENCODER, load_weights, reading, save_model
from gecforge.modeling.prefetching import results_ahead
from gecforge.pipelines.languages.vi.analysis.language_check import is_vietnamese
from gecforge.pipelines.languages.vi.cleaning.sentences import split
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.pipelines.text.batch import Text, Tokens, batches
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.model import check_threshold
from gecforge.storage.model_card import read_card

_TEXTS = 8192  # that are encoded together
_PROCESSOR_ROWS = 64  # More would leave a processor's cache.
_ACCELERATOR_ROWS = 2048
_ACCELERATOR_TOKENS = 24_576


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


class _Prepared(NamedTuple):
    """Texts, as far as they get without the network."""

    texts: Text
    owners: np.ndarray  # the text of each sentence
    encoded: Encoded


class Detector:
    """`Detector.load(folder)(texts)` gives a list of spans for each text."""

    def __init__(self, card: DetectorCard, encoder: Any = None, tokenizer: Any = None) -> None:
        widest = WIDEST
        if encoder is not None:
            from gecforge.modeling.encoders import length_limit  # transformers takes seconds to import

            widest = length_limit(encoder)
        self.card = card
        self.network = Tagger(card.config.network, len(card.labels), len(card.vocabulary), encoder)
        self.reader = Reader(card.config.network, card.vocabulary, tokenizer, widest)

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
        """Every token of these sentences, which are not split further."""
        return self._judged(self.reader.read(sentences))

    def __call__(self, texts: Iterable[str] | str, threshold: float | None = None) -> list[list[Span]]:
        """Texts may have any length, and offsets are into them as typed. A lower threshold marks more."""
        check_threshold(threshold)
        threshold = self.card.threshold if threshold is None else threshold
        found: list[list[Span]] = []
        jobs = (partial(self._prepare, some) for some in batches(texts, _TEXTS))
        with closing(results_ahead(jobs, depth=1)) as all_prepared:
            for prepared in all_prepared:
                found += self._spans(prepared, self._judged(prepared.encoded), threshold)
        return found

    def _prepare(self, texts: Text) -> _Prepared:
        sentences, owners, _ = split(texts)
        return _Prepared(texts, owners, self.reader.read(sentences))

    def _batcher(self) -> Batcher:
        if not is_accelerator(self.device):
            return Batcher(is_padded=False, rows=_PROCESSOR_ROWS)
        return Batcher(is_padded=True, rows=_ACCELERATOR_ROWS, tokens=_ACCELERATOR_TOKENS, widest=self.reader.widest)

    def _judged(self, encoded: Encoded) -> Judged:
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
        # To the network, another language is one error after another.
        confidence *= np.repeat(is_vietnamese(encoded.tokens), np.diff(encoded.tokens.offsets))
        return Judged(encoded.tokens, confidence, guesses)

    def _spans(self, prepared: _Prepared, judged: Judged, threshold: float) -> list[list[Span]]:
        """Of each text."""
        tokens = judged.tokens
        labels = judged.labels(threshold)
        ends_by_token = span_ends(labels, tokens.offsets)
        firsts = np.flatnonzero(ends_by_token)
        ends = ends_by_token[firsts]
        owners = prepared.owners[np.searchsorted(tokens.offsets, firsts, side="right") - 1]
        text_starts = prepared.texts.starts[owners]
        running_total = np.append(0, judged.confidence.cumsum(dtype=np.float64))
        spans = map(
            Span,
            (tokens.spans.starts[firsts] - text_starts).tolist(),
            (tokens.spans.ends[ends - 1] - text_starts).tolist(),
            [self.card.labels[label].partition("-")[2] for label in labels[firsts].tolist()],
            ((running_total[ends] - running_total[firsts]) / (ends - firsts)).round(4).tolist(),
        )
        found: list[list[Span]] = [[] for _ in range(prepared.texts.size)]
        for owner, span in zip(owners.tolist(), spans, strict=True):
            found[owner].append(span)
        return found
