"""What the models that read characters share: the edit tagger, the speller, seq2seq and the reverse tagger."""

from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from gecforge.checking.proposals import Proposer
from gecforge.modeling.batching import Batcher, length_limit
from gecforge.modeling.devices import device_of, is_accelerator
from gecforge.modeling.ensembles import ensemble
from gecforge.modeling.folders import save_model
from gecforge.modeling.networks.characters.rewriting import Rewriter
from gecforge.modeling.networks.characters.vocabulary import FRAME, LONGEST, PAD, Vocabulary, commonest_characters
from gecforge.modeling.networks.protocol import Model, Planned, Validation
from gecforge.modeling.phases import phase
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import character_features
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig, Script
from gecforge.schemas.model import ENCODER
from gecforge.storage.paths import PathLike

_SCRIPT_ROWS = 5000  # that say which scripts a model learns


class CharacterModel(Model):
    """`masked_bert` is a BERT with its masked-language head. A plain Transformer needs none."""

    COLUMNS: ClassVar[tuple[str, ...]] = ("text", "target")
    # Real errors are what the model is for. A base-size tagger takes minutes for this many rows on a CPU.
    VALIDATION = Validation("maxmatch", most_rows=2000, prefers_imported=True)
    REWRITER: ClassVar[type[Rewriter]]  # A model that only makes errors has none.
    card: CorrectorCard
    frame = FRAME  # the places that it adds to a sentence
    sides = 1  # the sentences of a batch that each row gives
    only_replaces = False  # whether it only ever puts one character for another
    has_threshold = True  # Otherwise it has a beam.

    def __init__(self, card: CorrectorCard, masked_bert: Any) -> None:
        self.card = card
        self.vocabulary = Vocabulary(card.vocabulary, card.lang, card.scripts)
        self.network = self._network(masked_bert)

    @classmethod
    def new(cls, config: CorrectorConfig, rows: Rows) -> Self:
        """Its vocabulary is its encoder's characters, or else those of these rows."""
        shape = config.network
        bert = None
        with phase("Loading the encoder" if shape.encoder else "Building the vocabulary"):
            if shape.encoder:
                # transformers takes seconds to import.
                from gecforge.modeling.networks.characters.bert import character_bert

                bert, characters = character_bert(shape.encoder, shape.layers)
            else:
                characters = commonest_characters(rows)
        with phase("Building the network"):
            targets = Text.from_arrow(next(rows.at_most(_SCRIPT_ROWS).windows(["target"]))["target"])
            scripts = cast(tuple[Script, ...], character_features(rows.lang).known_scripts(targets))
            card = CorrectorCard(config=config, vocabulary=characters, scripts=scripts, datasets=rows.signatures)
            torch.manual_seed(config.training.seed)
            if card.has_encoder_files and bert is None:
                from gecforge.modeling.networks.characters.bert import random_bert

                bert = random_bert(shape, characters)
            return cls._untrained(card, bert)

    @classmethod
    def _untrained(cls, card: CorrectorCard, masked_bert: Any) -> Self:
        return cls(card, masked_bert)

    @classmethod
    def from_folder(cls, card: CorrectorCard, folder: PathLike) -> Self:
        if not card.has_encoder_files:
            return cls(card, None)
        from gecforge.modeling.networks.characters.bert import stored_bert  # transformers takes seconds to import

        return cls(card, stored_bert(Path(folder, ENCODER)))

    def save(self, folder: Path) -> None:
        save_model(folder, self.card, self.network)

    def freeze(self, precision: torch.dtype) -> None:
        encoder = self.network.encoder
        layers = self.card.config.network.frozen_layers
        if encoder is not None and layers:
            for module in (encoder.base_model.embeddings, *encoder.base_model.encoder.layer[:layers]):
                module.requires_grad_(False)

    @property
    def makes_errors(self) -> bool:
        return self.card.config.reverse

    @property
    def longest(self) -> int:
        """The most characters that it reads at once."""
        return min(LONGEST, length_limit(self.network.encoder) - self.frame)

    @property
    def unusable_rows(self) -> str:
        return f"are over {self.longest} characters" + (" or change their length" if self.only_replaces else "")

    def proposer(self) -> Proposer:
        return ensemble([self])

    def error_maker(self, threshold: float) -> Any:
        """Give what back-translation calls, if the model `makes_errors`."""
        raise NotImplementedError

    def examples(self, table: pa.Table, rows: Rows, shuffler: np.random.Generator) -> list[Planned]:
        lengths, target_lengths = (to_numpy(pc.utf8_length(table[side])) for side in ("text", "target"))
        is_usable = np.maximum(lengths, target_lengths) <= self.longest
        if self.only_replaces:
            is_usable &= (lengths == target_lengths) & (lengths > 0)
        examples = self._encoded(table.take(arrow(np.flatnonzero(is_usable))), shuffler)
        characters = self.card.config.batch_characters
        batcher = Batcher(
            is_padded=is_accelerator(device_of(self.network)),
            rows=self.card.config.training.batch,
            tokens=characters and -(-characters // self.sides),
            widest=length_limit(self.network.encoder),
            is_training=True,
        )
        # The places that a tagger's masked edits add may take a row past its encoder's limit after all.
        order = shuffler.permutation(np.flatnonzero(examples.lengths <= batcher.widest))
        make = partial(examples.batch, is_padded=batcher.is_padded)
        slots = batcher.plan_among(order, examples.lengths, FRAME)
        return [self._planned(make, slot, len(slot.members)) for slot in slots]

    @abstractmethod
    def _network(self, masked_bert: Any) -> torch.nn.Module: ...

    @abstractmethod
    def _encoded(self, table: pa.Table, shuffler: np.random.Generator) -> Any:
        """Encode usable rows. The result has their `lengths`, and makes the `batch` of a slot."""

    def _loss_terms(self, batch: Any) -> int:
        return int((batch.ids != PAD).sum())
