"""What the models that label tokens share: the checker and the token tagger."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.checking.proposals import Fix, SecondOpinion
from gecforge.modeling.batching import IGNORED, TOKENS, Batcher
from gecforge.modeling.devices import batch_to_device, device_of, is_accelerator, predicting
from gecforge.modeling.folders import save_model
from gecforge.modeling.networks.checker.suggesting import Marks, Suspects
from gecforge.modeling.networks.protocol import Model, Planned, Validation
from gecforge.modeling.networks.tokens.inputs import Encoded, Reader
from gecforge.modeling.networks.tokens.proposing import TokenProposer
from gecforge.modeling.phases import phase
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.text.batch import Text, Tokens, to_numpy
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import ENCODER
from gecforge.storage.paths import PathLike

_DENSE_VALIDATION_ROWS = 3000  # They hold as many errors as ten times as many other rows.
_ROWS_WITH_SECOND_OPINION = 1500  # which is asked about nearly each of their errors


class Judged(NamedTuple):
    """For each token: how likely it is to be wrong, and its label if it is."""

    tokens: Tokens
    confidence: np.ndarray
    guesses: np.ndarray
    suspects: Sequence[Suspects] = ()  # of each batch, from which a checker makes its suggestions


def new_encoder(config: DetectorConfig) -> tuple[Any, Any]:
    """Load the pretrained encoder that the config names, and its tokenizer. Without one, both are None."""
    if not config.network.encoder:
        return None, None
    with phase("Loading the encoder"):
        from gecforge.modeling.encoders import pretrained  # transformers takes seconds to import

        return pretrained(config.network.encoder, config.network.layers)


def stored_encoder(card: DetectorCard, folder: PathLike) -> tuple[Any, Any]:
    """Rebuild a stored model's encoder without its weights, and its tokenizer. Without one, both are None."""
    if not card.has_encoder_files:
        return None, None
    from gecforge.modeling.encoders import untrained  # transformers takes seconds to import

    return untrained(Path(folder, ENCODER))


def gold_labels(table: pa.Table, tokens: Tokens) -> np.ndarray:
    """Give the labels of all rows, which must be as many as the tokens that the model reads in them."""
    labels = to_numpy(table["labels"].combine_chunks().flatten())
    if len(labels) != tokens.spans.size:
        raise GecforgeError("the dataset's labels do not match the tokens of its text; build or import it again")
    return labels


class TokenModel(Model):
    """It works on sentences and their tokens, and knows nothing of thresholds."""

    VALIDATION = Validation("labels", most_rows=30_000, prefers_imported=False)
    card: DetectorCard
    reader: Reader
    suggests = False  # whether it knows what to write in place of an error
    second_opinion: SecondOpinion | None = None
    always_pads = False  # whether its batches have few shapes even on a CPU

    def save(self, folder: Path) -> None:
        save_model(folder, self.card, self.network, self.reader.tokenizer)

    @property
    def most_validation_rows(self) -> int:
        if self.second_opinion:
            return _ROWS_WITH_SECOND_OPINION
        return _DENSE_VALIDATION_ROWS if self.card.dense_noise else self.VALIDATION.most_rows

    @property
    def false_alarms(self) -> float:
        return self.card.config.false_alarms

    def proposer(self) -> TokenProposer:
        return TokenProposer(self)

    def read(self, sentences: Text) -> Encoded:
        """Do all the work that needs no network. The sentences are not split further."""
        return self.reader.read(self.reader.language.tokenize(sentences))

    def judge(self, encoded: Encoded) -> Judged:
        """Judge every token of the sentences that `read` was given."""
        return Judged(encoded.tokens, *self._predictions(encoded))

    def suggest(self, judged: Judged, marks: Marks) -> list[list[Fix]]:
        """Say what to write in place of each mark, if the model `suggests`."""
        return []

    def _predictions(self, encoded: Encoded, keep: Callable[..., None] | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Give each token's confidence and label. `keep` gets each slot, its probabilities and the network's states."""
        device = device_of(self.network)
        batcher = TOKENS.batcher(is_accelerator(device), self.reader.widest)
        batcher = replace(batcher, is_padded=self._pads_batches)
        slots = encoded.plan(batcher)
        results = []
        with predicting(self.network):
            for slot in slots:
                batch = batch_to_device(encoded.batch(slot, is_padded=batcher.is_padded), device)
                scores, states = self.network.scores(batch)
                probabilities = scores.float().softmax(dim=-1)
                if keep:
                    keep(slot, probabilities, states)
                results.append((1 - probabilities[..., 0], 1 + probabilities[..., 1:].max(dim=-1).indices))
        confidence = np.zeros(encoded.tokens.spans.size, np.float32)
        guesses = np.zeros(encoded.tokens.spans.size, np.int64)
        for slot, (batch_confidence, batch_guesses) in zip(slots, results, strict=True):
            places, is_token = encoded.places(slot)
            confidence[places[is_token]] = batch_confidence.cpu().numpy()[is_token]
            guesses[places[is_token]] = batch_guesses.cpu().numpy()[is_token]
        return confidence, guesses

    @property
    def _pads_batches(self) -> bool:
        return self.always_pads or is_accelerator(device_of(self.network))

    def examples(self, table: pa.Table, rows: Rows, shuffler: np.random.Generator) -> list[Planned]:
        encoded, labels = self._labelled(table, rows, shuffler)
        batcher = Batcher(
            is_padded=self._pads_batches,
            rows=self.card.config.training.batch,
            tokens=self.card.config.batch_tokens,
            widest=self.reader.widest,
            is_training=True,
        )
        make = partial(encoded.batch, is_padded=batcher.is_padded, labels=labels)
        slots = encoded.plan(batcher, shuffler.permutation(len(encoded.runs.starts)))
        return [self._planned(make, slot, int(encoded.runs.opens_sentence[slot.members].sum())) for slot in slots]

    def _labelled(self, table: pa.Table, rows: Rows, shuffler: np.random.Generator) -> tuple[Encoded, np.ndarray]:
        """Encode a table of `rows`, and give each token's label."""
        encoded = self.read(Text.from_arrow(table["text"]))
        return encoded, gold_labels(table, encoded.tokens)

    def _loss_terms(self, batch: Any) -> int:
        return int((batch.labels != IGNORED).sum())
