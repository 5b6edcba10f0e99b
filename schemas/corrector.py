"""How a corrector is shaped, and what its folder says of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gecforge.schemas.model import RATE_WITHOUT_ENCODER, Card, Config, Count, Width
from gecforge.schemas.recipe import Share, Strict

MOST_BEAM = 64


MOST_ROUNDS = 10


class CorrectorNetwork(Strict):
    """Of a corrector."""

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
    beam: Annotated[int, Field(ge=1, le=MOST_BEAM)] = 1
    rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = 3

    def contradiction(self) -> str | None:
        """A key that the others would leave without effect. It stops training, but not a stored model from opening."""
        network = self.network
        if not network.encoder and (network.layers or network.frozen_layers):
            return "network.layers and network.frozen_layers need a network.encoder"
        if not network.encoder and self.training.encoder_rate:
            return RATE_WITHOUT_ENCODER
        if network.kind == "transformer" and (network.layers or network.frozen_layers or self.training.encoder_rate):
            return (
                "a plain Transformer takes only its encoder's vocabulary, so leave out "
                "network.layers, network.frozen_layers and training.encoder_rate"
            )
        if network.kind == "tagger" and (network.copying or network.label_smoothing or self.beam > 1):
            return "network.copying, network.label_smoothing and beam are for encoder-decoders, and this is a tagger"
        return None


class CorrectorCard(Card):
    """What a corrector's folder says of its model."""

    FILE = "corrector.json"
    lang: Literal["zh"] = "zh"
    config: CorrectorConfig
    vocabulary: str  # its characters, in order
    threshold: Share = 0.5  # of a tagger
    started_from: str | None = None  # the signature of a model
