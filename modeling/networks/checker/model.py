"""The checker, which marks errors and suggests corrections, with the counts of its training corpus as evidence."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch

from gecforge.checking.proposals import Fix
from gecforge.modeling.batching import Slot, length_limit
from gecforge.modeling.devices import device_of
from gecforge.modeling.folders import save_model
from gecforge.modeling.networks.checker.channel import Channel, counted_channel
from gecforge.modeling.networks.checker.corpus import corpus_statistics
from gecforge.modeling.networks.checker.examples import Window, checker_examples
from gecforge.modeling.networks.checker.inputs import CheckerReader
from gecforge.modeling.networks.checker.network import Checker
from gecforge.modeling.networks.checker.ngram_counts import Counts, listed_keys
from gecforge.modeling.networks.checker.spans import whole_spans
from gecforge.modeling.networks.checker.suggesting import Marks, Suspects, suggestions
from gecforge.modeling.networks.tokens.inputs import Encoded, TokenBatch
from gecforge.modeling.networks.tokens.model import (
    Judged,
    TokenModel,
    gold_labels,
    new_encoder,
    stored_encoder,
)
from gecforge.modeling.networks.tokens.vocabulary import writable_words
from gecforge.modeling.phases import phase
from gecforge.modeling.second_opinion.judging import Judge, Parts
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import token_features
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import COUNTS
from gecforge.storage.paths import PathLike

_ROWS_FOR_PIECES = 100_000  # that show which pieces of its vocabulary the second opinion needs
_REAL_MISTAKES = 0.02  # for each sentence of a cleaned corpus


class CheckerModel(TokenModel):
    COLUMNS = ("text", "labels", "target", "edits")
    reader: CheckerReader
    second_opinion: Judge | None = None
    suggests = True
    always_pads = True  # It has many small layers, each of which a CPU, too, prepares anew for every shape.

    def __init__(
        self, card: DetectorCard, encoder: Any, tokenizer: Any, counts: Counts, channel: Channel | None
    ) -> None:
        self.card = card
        self._counts = counts
        self._channel_arrays = channel.stored() if channel else {}
        self.reader = CheckerReader(card, tokenizer, length_limit(encoder), counts, channel)
        self.network = Checker(card.config.network, len(card.labels), self.reader.sizes, encoder)

    @classmethod
    def new(cls, config: DetectorConfig, rows: Rows) -> Self:
        encoder, tokenizer = new_encoder(config)
        with phase("Counting the corpus"):
            vocabulary, phrases, counts = corpus_statistics(rows)
            outputs = writable_words(vocabulary) + phrases
            channel = counted_channel(rows, outputs, token_features(rows.lang)) if rows.are_dense else None
            card = DetectorCard(
                labels=rows.labels,
                config=config,
                vocabulary=vocabulary,
                phrases=phrases,
                datasets=rows.signatures,
                dense_noise=rows.are_dense,
            )
            torch.manual_seed(config.training.seed)
            model = cls(card, encoder, tokenizer, counts, channel)
        # In dense noise the words around a mark are wrong too, and most words would need one.
        if config.second_opinion and not rows.are_dense:
            with phase("Cutting the second opinion to the language"):
                model.add_second_opinion(config.second_opinion, rows)
        return model

    def add_second_opinion(self, name: str, rows: Rows) -> None:
        from gecforge.modeling.second_opinion.cutting import cut_to_language  # transformers takes seconds to import

        sentences = (table["target"].to_pylist() for table in rows.at_most(_ROWS_FOR_PIECES).windows(["target"]))
        try:
            shape, parts = cut_to_language(name, sentences, writable_words(self.card.vocabulary))
        except GecforgeError as error:
            raise GecforgeError(f"{str(error).rstrip('.')}. To train without it, give --second-opinion none.") from None
        self.card = self.card.model_copy(update={"second_opinion": shape})
        self.second_opinion = Judge(shape, parts, partial(device_of, self.network))

    @classmethod
    def from_folder(cls, card: DetectorCard, folder: PathLike) -> Self:
        counts = Counts.load(Path(folder, COUNTS))
        if card.format_version > 3:  # Format 3 stores the word list among its counts.
            counts = counts.with_listed(listed_keys(card.vocabulary, token_features(card.lang)))
        outputs = len(writable_words(card.vocabulary)) + len(card.phrases)
        channel = Channel.load(Path(folder, COUNTS), outputs) if card.dense_noise else None
        model = cls(card, *stored_encoder(card, folder), counts, channel)
        if card.second_opinion:
            model.second_opinion = Judge(card.second_opinion, Parts.load(folder), partial(device_of, model.network))
        return model

    def save(self, folder: Path) -> None:
        arrays = self._counts.without_listed()._asdict() | self._channel_arrays
        others = self.second_opinion.parts.files() if self.second_opinion else None
        save_model(folder, self.card, self.network, self.reader.tokenizer, arrays, others)

    @property
    def false_alarms(self) -> float:
        """Without a second opinion, a mark on one of the corpus's own mistakes is counted as false too."""
        return super().false_alarms + (0 if self.second_opinion else _REAL_MISTAKES)

    @property
    def stored_bytes(self) -> int:
        opinion = self.second_opinion.parts.weights.values() if self.second_opinion else ()
        arrays = (*self._counts, *self._channel_arrays.values(), *opinion)
        return super().stored_bytes + sum(array.nbytes for array in arrays)

    def judge(self, encoded: Encoded) -> Judged:
        suspects = []

        def keep_suspects(slot: Slot, probabilities: torch.Tensor, states: Any) -> None:
            suspects.append(Suspects.of(states, probabilities, *encoded.places(slot)))

        confidence, guesses = whole_spans(*self._predictions(encoded, keep_suspects), encoded.tokens.offsets)
        return Judged(encoded.tokens, confidence, guesses, suspects)

    def suggest(self, judged: Judged, marks: Marks) -> list[list[Fix]]:
        return suggestions(self.network, self.reader, judged.tokens, judged.suspects, marks)

    def _labelled(self, table: pa.Table, rows: Rows, shuffler: np.random.Generator) -> tuple[Encoded, np.ndarray]:
        texts = Text.from_arrow(table["text"])
        tokens = self.reader.language.tokenize(texts)
        window = Window(table, texts, tokens, gold_labels(table, tokens))
        return checker_examples(self.reader, rows, window, shuffler)

    def _batches_of_parts(self, make: Callable[[Slot], TokenBatch], whole: Slot, parts: list[Slot]) -> list[TokenBatch]:
        """It guesses a sample of a batch's words. The parts must guess those very words, and no sample of theirs."""
        targets = make(whole).targets
        batches = []
        start = 0
        for batch in map(make, parts):
            places = targets.guessed_at - start
            is_here = (places >= 0) & (places < batch.words.numel())
            guessed = {"guessed_at": places[is_here], "guessed_words": targets.guessed_words[is_here]}
            batches.append(batch._replace(targets=batch.targets._replace(**guessed)))
            start += batch.words.numel()
        return batches
