"""How a model is shaped and trained, and what its folder says of it."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Share, Strict

Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=8192)]
Positive = Annotated[float, Field(gt=0)]

MODEL_FORMAT = 2  # Format 1 lists no files, and has every word of a detector's vocabulary in clear.
WORD2VEC = "word2vec"
MOST_BEAM = 64
MOST_ROUNDS = 10
_RATE_WITHOUT_ENCODER = "training.encoder_rate needs a network.encoder; without one, set only training.rate"


def check_threshold(threshold: float | None) -> None:
    """Refuse what is not a probability. None stands for a model's own."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise GecforgeError(f"threshold must be from 0 to 1, not {threshold}")


class Network(Strict):
    """Of a detector."""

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
    """The optimiser's settings, for both kinds of model."""

    epochs: Count = 1
    batch: Count = 32  # sentences for each process
    rate: Positive = 1e-3
    encoder_rate: Positive | None = None
    warm_up: Share = 0.1
    minutes: Positive | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class Config(Strict):
    """What every model's config holds."""

    format_version: Literal[1] = 1
    training: Training = Training()


class Card(Strict):
    """The file that says what a model's folder holds."""

    FILE: ClassVar[str]
    format_version: Literal[1, 2] = 2
    datasets: list[str]  # the signature of each one that it was trained on
    files: list[str] = []  # that hold the model, beside this one


class DetectorConfig(Config):
    """docs/detector.md explains each key."""

    network: Network = Network()
    batch_tokens: Count | None = None
    false_alarms: Share = 0.04

    def contradiction(self) -> str | None:
        """A key that the others would leave without effect. It stops training, but not a stored model from opening."""
        network = self.network
        if not network.encoder and (network.layers or network.freeze_embeddings):
            return "network.layers and network.freeze_embeddings need a network.encoder"
        if not network.encoder and self.training.encoder_rate:
            return _RATE_WITHOUT_ENCODER
        return None


class DetectorCard(Card):
    """What a detector's folder says of its model."""

    FILE = "detector.json"
    lang: Literal["vi"] = "vi"
    labels: list[str]
    config: DetectorConfig
    vocabulary: list[str]  # syllables and single characters as they are, and a digest of every other word
    threshold: Share = 0.5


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
            return _RATE_WITHOUT_ENCODER
        if network.kind == "transformer" and (network.layers or network.frozen_layers or self.training.encoder_rate):
            return (
                "a plain Transformer takes only its encoder's vocabulary, so leave out "
                "network.layers, network.frozen_layers and training.encoder_rate"
            )
        if network.kind == "tagger" and self.reverse:
            return "only an encoder-decoder can be trained in reverse; try --config small"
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
