"""How a model is shaped and trained, and what its folder says of it."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from gecforge.schemas.recipe import Share, Strict

Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=8192)]
Positive = Annotated[float, Field(gt=0)]


class Network(Strict):
    encoder: str | None = None  # a hub name or a folder; without one, each syllable has a vector of its own
    layers: Count | None = None  # keep only the encoder's first layers
    freeze_embeddings: bool = False
    vectors: str | None = None  # "word2vec" to train them on the dataset, or a word2vec or GloVe text file
    width: Width = 128  # of those vectors
    features: bool = True
    strip_tones: bool = False
    body: Literal["bilstm", "idcnn", "mhal", "none"] = "bilstm"
    hidden: Width = 128
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1

    @model_validator(mode="after")
    def _have_one_input(self) -> Self:
        if self.encoder and self.vectors:
            raise ValueError("give an encoder or vectors, not both")
        return self


class Training(Strict):
    epochs: Count = 1
    batch: Count = 32  # sentences for each process
    rate: Positive = 1e-3
    encoder_rate: Positive | None = None
    warm_up: Share = 0.1
    minutes: Positive | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class Config(Strict):
    format_version: Literal[1] = 1
    training: Training = Training()


class Card(Strict):
    """The file that says what a model's folder holds."""

    FILE: ClassVar[str]
    format_version: Literal[1] = 1
    datasets: list[str]  # the signature of each one that it was trained on


class DetectorConfig(Config):
    """docs/detector.md explains each key."""

    network: Network = Network()
    false_alarms: Share = 0.04


class DetectorCard(Card):
    FILE = "detector.json"
    lang: Literal["vi"] = "vi"
    labels: list[str]
    config: DetectorConfig
    vocabulary: list[str]
    threshold: Share = 0.5


class CorrectorNetwork(Strict):
    kind: Literal["tagger", "transformer", "init", "fuse"] = "tagger"
    encoder: str | None = None  # a hub name or a folder; a plain Transformer takes only its vocabulary
    layers: Count | None = None  # keep only the encoder's first layers
    frozen_layers: Annotated[int, Field(ge=0)] = 0
    width: Width = 512
    heads: Count = 8
    depth: Annotated[int, Field(ge=1, le=48)] = 6  # of the encoder and of the decoder that are trained from scratch
    copying: bool = False
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    label_smoothing: Share = 0.0

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.kind in ("init", "fuse") and not self.encoder:
            raise ValueError(f"{self.kind} needs an encoder")
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the heads")
        return self


class CorrectorConfig(Config):
    """docs/corrector.md explains each key."""

    network: CorrectorNetwork = CorrectorNetwork()
    batch_characters: Count | None = None
    reverse: bool = False
    beam: Annotated[int, Field(ge=1, le=64)] = 1
    rounds: Annotated[int, Field(ge=1, le=10)] = 3


class CorrectorCard(Card):
    FILE = "corrector.json"
    lang: Literal["zh"] = "zh"
    config: CorrectorConfig
    vocabulary: str  # its characters, in order
    threshold: Share = 0.5  # of a tagger
    started_from: str | None = None  # the signature of a model
