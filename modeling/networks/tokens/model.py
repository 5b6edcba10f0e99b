"""A Vietnamese network with its card and reader: its folder, and what it makes of each token."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from gecforge.modeling.batching import WIDEST, Batcher
from gecforge.modeling.devices import batch_to_device, device_of, is_accelerator, place, predicting
from gecforge.modeling.folders import load_counts, load_weights, reading, save_model
from gecforge.modeling.networks.checker.counts import Counts, listed_keys
from gecforge.modeling.networks.checker.fixer import Reading
from gecforge.modeling.networks.checker.inputs import CheckerReader
from gecforge.modeling.networks.checker.network import Checker
from gecforge.modeling.networks.checker.spans import whole_spans
from gecforge.modeling.networks.checker.suggesting import Doubts, Marks, suggestions
from gecforge.modeling.networks.checker.suggesting import Suggested as Suggested
from gecforge.modeling.networks.token_tagger.network import Tagger
from gecforge.modeling.networks.tokens.inputs import Encoded, Reader
from gecforge.pipelines.languages.features import token_features
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import ENCODER
from gecforge.storage.model_card import checked_card

_PROCESSOR_ROWS = 64  # More would leave a processor's cache.
_ACCELERATOR_ROWS = 2048
_ACCELERATOR_TOKENS = 24_576


class Judged(NamedTuple):
    """For each token: how likely it is to be wrong, and its label if it is."""

    tokens: Tokens
    confidence: np.ndarray
    guesses: np.ndarray
    doubts: Doubts | None = None  # from which a checker makes its suggestions


class Model:
    """Works on sentences and tokens. `Detector` puts texts, thresholds and spans around it."""

    def __init__(
        self, card: DetectorCard, encoder: Any = None, tokenizer: Any = None, counts: Counts | None = None
    ) -> None:
        """A checker has `counts`, and a tagger none."""
        widest = WIDEST
        if encoder is not None:
            from gecforge.modeling.encoders import length_limit  # transformers takes seconds to import

            widest = length_limit(encoder)
        self.card = card
        self._counts = counts
        self.reader = Reader(card, tokenizer, widest)
        self.network: Tagger | Checker
        self.checker_reader: CheckerReader | None = None
        if counts is None:
            self.network = Tagger(card, encoder)
        else:
            self.checker_reader = CheckerReader(self.reader, card, counts)
            self.network = Checker(card.config.network, len(card.labels), self.checker_reader.sizes, encoder)

    @property
    def suggests(self) -> bool:
        """Whether it knows what to write in place of an error."""
        return self.checker_reader is not None

    @property
    def device(self) -> torch.device:
        return device_of(self.network)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | None = None) -> "Model":
        """On CUDA or MPS if there is one, unless a device is named."""
        card = checked_card(DetectorCard, folder)
        with reading(folder):
            encoder = tokenizer = counts = None
            if card.has_encoder_files:
                from gecforge.modeling.encoders import untrained  # transformers takes seconds to import

                encoder, tokenizer = untrained(Path(folder, ENCODER))
            if card.has_counts:
                counts = Counts.checked(load_counts(folder))
                if card.format_version > 3:  # Format 3 stores the word list among its counts.
                    counts = counts.with_listed(listed_keys(card.vocabulary, token_features(card.lang)))
            model = cls(card, encoder, tokenizer, counts)
            load_weights(model.network, folder)
        place(model.network, device)
        return model

    def save(self, folder: Path) -> None:
        counts = None if self._counts is None else self._counts.without_listed()._asdict()
        save_model(folder, self.card, self.network, self.reader.tokenizer, counts)

    def read(self, sentences: Text) -> Encoded:
        """All the work that needs no network. The sentences are not split further."""
        return (self.checker_reader or self.reader).read(self.reader.language.tokenize(sentences))

    @property
    def pads_batches(self) -> bool:
        """A checker has many small layers, each of which a processor, too, prepares anew for every shape."""
        return self.suggests or is_accelerator(self.device)

    def _batcher(self) -> Batcher:
        if not is_accelerator(self.device):
            return Batcher(is_padded=self.pads_batches, rows=_PROCESSOR_ROWS, widest=self.reader.widest)
        return Batcher(is_padded=True, rows=_ACCELERATOR_ROWS, tokens=_ACCELERATOR_TOKENS, widest=self.reader.widest)

    def judge(self, encoded: Encoded) -> Judged:
        """Every token of the sentences that `read` was given."""
        batcher = self._batcher()
        device = self.device
        slots = encoded.plan(batcher)
        results = []
        doubts = []
        with predicting(self.network):
            for slot in slots:
                batch = batch_to_device(encoded.batch(slot, is_padded=batcher.is_padded), device)
                scores, reading_of_batch = self.network.scores(batch)
                probabilities = scores.float().softmax(dim=-1)
                if isinstance(reading_of_batch, Reading):
                    doubts.append(Doubts.of(reading_of_batch, probabilities, *encoded.places(slot)))
                results.append((1 - probabilities[..., 0], 1 + probabilities[..., 1:].max(dim=-1).indices))
        confidence = np.zeros(encoded.tokens.spans.size, np.float32)
        guesses = np.zeros(encoded.tokens.spans.size, np.int64)
        for slot, (batch_confidence, batch_guesses) in zip(slots, results, strict=True):
            places, is_token = encoded.places(slot)
            confidence[places[is_token]] = batch_confidence.cpu().numpy()[is_token]
            guesses[places[is_token]] = batch_guesses.cpu().numpy()[is_token]
        if not self.suggests:
            return Judged(encoded.tokens, confidence, guesses)
        confidence, guesses = whole_spans(confidence, guesses, encoded.tokens.offsets)
        return Judged(encoded.tokens, confidence, guesses, Doubts.joined(doubts))

    def suggest(self, judged: Judged, firsts: np.ndarray, ends: np.ndarray, labels: np.ndarray) -> list[Suggested]:
        """For each span of tokens from `firsts` up to `ends`, whose first token has this label."""
        if self.checker_reader is None or not isinstance(self.network, Checker):
            raise GecforgeError("this model marks errors, but suggests no corrections")
        marks = Marks(firsts, ends, labels)
        return suggestions(self.network, self.checker_reader, judged.tokens, judged.doubts, marks)
