"""The token tagger of the Vietnamese paper, which marks errors and suggests nothing."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch

from gecforge.modeling.folders import save_model
from gecforge.modeling.networks.protocol import ThresholdPolicy
from gecforge.modeling.networks.token_tagger.network import Tagger
from gecforge.modeling.networks.token_tagger.vectors import commonest_words, start_vectors
from gecforge.modeling.networks.tokens.inputs import Encoded
from gecforge.modeling.networks.tokens.model import (
    LEAST_THRESHOLD,
    TokenModel,
    gold_labels,
    new_encoder,
    stored_encoder,
)
from gecforge.modeling.networks.tokens.vocabulary import stored_entry
from gecforge.modeling.phases import phase
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import token_features
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.storage.paths import PathLike


class TokenTaggerModel(TokenModel):
    COLUMNS = ("text", "labels")

    def __init__(self, card: DetectorCard, encoder: Any, tokenizer: Any) -> None:
        super().__init__(card, encoder, tokenizer)
        self.network = Tagger(card, encoder)

    @classmethod
    def new(cls, config: DetectorConfig, rows: Rows) -> Self:
        encoder, tokenizer = new_encoder(config)
        with phase("Building the vocabulary"):
            words = [] if config.network.encoder else commonest_words(rows, config.network)
            vocabulary = [stored_entry(word, token_features(rows.lang)) for word in words]
            card = DetectorCard(labels=rows.labels, config=config, vocabulary=vocabulary, datasets=rows.signatures)
            torch.manual_seed(config.training.seed)
            model = cls(card, encoder, tokenizer)
        if config.network.vectors:
            with phase("Preparing the word vectors"):
                start_vectors(model.network.vectors, words, rows, config)
        return model

    @classmethod
    def from_folder(cls, card: DetectorCard, folder: PathLike) -> Self:
        return cls(card, *stored_encoder(card, folder))

    def save(self, folder: Path) -> None:
        save_model(folder, self.card, self.network, self.reader.tokenizer)

    @property
    def threshold_policy(self) -> ThresholdPolicy:
        """The paper's scores are on rows like those that it was trained on."""
        return ThresholdPolicy(LEAST_THRESHOLD, false_alarms=self.card.config.false_alarms)

    def _labelled(self, table: pa.Table, rows: Rows, shuffler: np.random.Generator) -> tuple[Encoded, np.ndarray]:
        encoded = self.read(Text.from_arrow(table["text"]))
        return encoded, gold_labels(table, encoded.tokens)
