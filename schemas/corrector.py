"""How a corrector is shaped, and what its folder says of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gecforge.schemas.model import RATE_WITHOUT_ENCODER, Card, Config, Count, Width
from gecforge.schemas.recipe import Share, Strict

MOST_BEAM = 64
MOST_ROUNDS = 10

Script = Literal["simplified", "traditional"]


class CorrectorNetwork(Strict):
    """The shape of a corrector's network."""

    kind: Literal["tagger", "speller", "transformer", "init", "fuse"] = "tagger"
    encoder: str | None = None  # a hub name or a folder; a plain Transformer takes only its vocabulary
    layers: Count | None = None  # keep only the encoder's first layers
    frozen_layers: Annotated[int, Field(ge=0)] = 0
    adapter_rank: Annotated[int, Field(ge=0, le=512)] = 0  # train low-rank changes to the layers that are not frozen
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


class SpellerSettings(Strict):
    """How a speller's training rows are varied, and its threshold is fitted."""

    masked: Share = 0.15  # of the characters
    noise: Share = 0.02  # of the characters get one more typo
    clauses: Share = 0.3  # of the rows are cut down to one clause
    false_alarms: Share = 0.01  # the most marks for each clean validation sentence


class CorrectorConfig(Config):
    """docs/reference/models.md explains each key."""

    network: CorrectorNetwork = CorrectorNetwork()
    speller: SpellerSettings = SpellerSettings()
    batch_characters: Count | None = None
    false_alarms: Share = 0.15  # of a tagger, whose clean sentences are learners', and far from faultless
    reverse: bool = False
    beam: Annotated[int, Field(ge=1, le=MOST_BEAM)] = 1
    rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = 3

    def contradiction(self) -> str | None:
        """A key that the others would leave without effect. It stops training, but not a stored model from opening."""
        network = self.network
        if not network.encoder and (network.layers or network.frozen_layers):
            return "network.layers and network.frozen_layers need a network.encoder"
        if network.kind != "speller" and (network.adapter_rank or self.speller != SpellerSettings()):
            return f"network.adapter_rank and the keys under speller are for a speller, and this is a {network.kind}"
        if network.kind != "tagger" and self.false_alarms != CorrectorConfig.model_fields["false_alarms"].default:
            return f"false_alarms is for a tagger, and this is a {network.kind}; a speller has speller.false_alarms"
        if network.adapter_rank and not network.encoder:
            return "network.adapter_rank needs a network.encoder"
        if network.kind == "speller" and self.reverse:
            return "a speller cannot be trained in reverse; leave out --config"
        if network.kind in ("speller", "tagger") and (network.copying or network.label_smoothing or self.beam > 1):
            return f"network.copying, network.label_smoothing and beam are for encoder-decoders, not a {network.kind}"
        if not network.encoder and self.training.encoder_rate:
            return RATE_WITHOUT_ENCODER
        if network.kind == "transformer" and (network.layers or network.frozen_layers or self.training.encoder_rate):
            return (
                "a plain Transformer takes only its encoder's vocabulary, so leave out "
                "network.layers, network.frozen_layers and training.encoder_rate"
            )
        return None


class CorrectorCard(Card):
    """What a corrector's folder says of its model."""

    FILE = "corrector.json"
    lang: Literal["zh"] = "zh"
    config: CorrectorConfig
    vocabulary: str  # its characters, in order
    scripts: tuple[Script, ...] = ("simplified",)  # that it was trained on
    repertoire: str = ""  # the characters that a speller may change and write, in the order of its scores
    started_from: str | None = None  # the signature of a model

    @property
    def has_encoder_files(self) -> bool:
        return self.config.network.kind != "transformer"

    @property
    def writes_sentences(self) -> bool:
        return self.config.network.kind not in ("tagger", "speller")
