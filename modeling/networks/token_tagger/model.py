"""The token tagger of the Vietnamese paper, which marks errors and suggests nothing."""

from typing import Any, Self

import torch

from gecforge.modeling.batching import length_limit
from gecforge.modeling.networks.token_tagger.network import Tagger
from gecforge.modeling.networks.token_tagger.vectors import commonest_words, start_vectors
from gecforge.modeling.networks.tokens.inputs import Reader
from gecforge.modeling.networks.tokens.model import (
    TokenModel,
    new_encoder,
    stored_encoder,
)
from gecforge.modeling.networks.tokens.vocabulary import stored_entry
from gecforge.modeling.phases import phase
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import token_features
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.storage.paths import PathLike


class TokenTaggerModel(TokenModel):
    COLUMNS = ("text", "labels")

    def __init__(self, card: DetectorCard, encoder: Any, tokenizer: Any) -> None:
        self.card = card
        self.reader = Reader(card, tokenizer, length_limit(encoder))
        self.network = Tagger(card, encoder)

    @classmethod
    def new(cls, config: DetectorConfig, rows: Rows) -> Self:
        encoder, tokenizer = new_encoder(config)
        with phase("Building the vocabulary"):
            words = [] if config.network.encoder else commonest_words(rows, config.network)
            vocabulary = [stored_entry(word, token_features(rows.lang)) for word in words]
            card = DetectorCard(
                labels=rows.labels,
                config=config,
                vocabulary=vocabulary,
                datasets=rows.signatures,
                dense_noise=rows.are_dense,
            )
            torch.manual_seed(config.training.seed)
            model = cls(card, encoder, tokenizer)
        if config.network.vectors:
            with phase("Preparing the word vectors"):
                start_vectors(model.network.vectors, words, rows, config)
        return model

    @classmethod
    def from_folder(cls, card: DetectorCard, folder: PathLike) -> Self:
        return cls(card, *stored_encoder(card, folder))
