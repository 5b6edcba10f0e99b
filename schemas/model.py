"""How a model is shaped and trained, and what its folder says of it."""

from typing import Annotated, Literal, Self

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


class DetectorConfig(Strict):
    """docs/detector.md explains each key."""

    format_version: Literal[1] = 1
    network: Network = Network()
    training: Training = Training()
    false_alarms: Share = 0.04


class DetectorCard(Strict):
    """detector.json."""

    format_version: Literal[1] = 1
    lang: Literal["vi"] = "vi"
    labels: list[str]
    config: DetectorConfig
    vocabulary: list[str]
    threshold: Share = 0.5
    datasets: list[str]  # the signature of each one that it was trained on
