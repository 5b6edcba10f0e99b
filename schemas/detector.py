"""How a detector is shaped, and what its folder says of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gecforge.schemas.model import RATE_WITHOUT_ENCODER, Card, Config, Count, Positive, Width
from gecforge.schemas.recipe import Share, Strict

WORD2VEC = "word2vec"
_TAGGER_KEYS = ("vectors", "features", "strip_tones", "body")
_CHECKER_KEYS = ("upper",)


class Network(Strict):
    """The shape of a detector's network."""

    kind: Literal["tagger", "checker"] = "tagger"  # Only a checker suggests corrections.
    encoder: str | None = None  # a hub name or a folder; without one, each syllable has a vector of its own
    layers: Count | None = None  # keep only the encoder's first layers
    freeze_embeddings: bool = False
    vectors: str | None = None  # "word2vec" to train them on the dataset, or a word2vec or GloVe text file
    width: Width = 128  # of those vectors
    features: bool = True
    strip_tones: bool = False
    body: Literal["bilstm", "idcnn", "mhal", "none"] = "bilstm"
    hidden: Width = 128
    upper: Width = 128  # of each direction of a checker's second BiLSTM
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1

    @model_validator(mode="after")
    def _have_one_input(self) -> Self:
        if self.encoder and self.vectors:
            raise ValueError("give an encoder or vectors, not both")
        return self


def _changed(network: Network, keys: tuple[str, ...]) -> str | None:
    """The first of these keys that does not have its default."""
    return next((key for key in keys if getattr(network, key) != Network.model_fields[key].default), None)


class DetectorConfig(Config):
    """docs/reference/models.md explains each key."""

    network: Network = Network()
    batch_tokens: Count | None = None
    false_alarms: Share = 0.04
    second_opinion: str | None = None  # a masked language model's hub name or folder

    def contradiction(self) -> str | None:
        """A key that the others would leave without effect. It stops training, but not a stored model from opening."""
        network = self.network
        if not network.encoder and (network.layers or network.freeze_embeddings):
            return "network.layers and network.freeze_embeddings need a network.encoder"
        if network.kind == "checker" and (changed := _changed(network, _TAGGER_KEYS)):
            return f"network.{changed} is for the kind tagger, and this is a checker"
        if network.kind == "tagger" and (changed := _changed(network, _CHECKER_KEYS)):
            return f"network.{changed} is for the kind checker, and this is a tagger"
        if network.kind == "tagger" and self.second_opinion:
            return "a second opinion weighs a checker's suggestions, and this is a tagger, which has none"
        if not network.encoder and self.training.encoder_rate:
            return RATE_WITHOUT_ENCODER
        return None


class MaskedShape(Strict):
    """The shape of the masked language model that gives a second opinion."""

    pieces: Count
    width: Width
    inner: Annotated[int, Field(ge=1, le=32768)]
    heads: Count
    layers: Annotated[int, Field(ge=1, le=96)]
    epsilon: Positive

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of the heads")
        return self


class DetectorCard(Card):
    """What a detector's folder says of its model."""

    FILE = "detector.json"
    lang: Literal["vi"] = "vi"
    labels: list[str]
    config: DetectorConfig
    vocabulary: list[str]  # syllables and single characters as they are, and a digest of every other word
    phrases: list[str] = []  # of several syllables, that a checker may suggest
    dense_noise: bool = False  # whether it is for text in which most words may be wrong
    second_opinion: MaskedShape | None = None
    second_opinion_license: str | None = None  # as that model's own card states it

    @property
    def has_second_opinion(self) -> bool:
        return self.second_opinion is not None

    @property
    def has_counts(self) -> bool:
        return self.config.network.kind == "checker"

    @property
    def has_encoder_files(self) -> bool:
        return bool(self.config.network.encoder)
