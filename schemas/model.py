"""How a model is shaped and trained, and what its folder says of it."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Share, Strict

Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=8192)]
Positive = Annotated[float, Field(gt=0)]

# Format 1 lists no files, and has every word of a detector's vocabulary in clear. Format 2 has no checker or speller.
MODEL_FORMAT = 3
WEIGHTS = "model.safetensors"
COUNTS = "counts.safetensors"
ENCODER = "encoder"
RATE_WITHOUT_ENCODER = "training.encoder_rate needs a network.encoder; without one, set only training.rate"


def check_threshold(threshold: float | None) -> None:
    """Refuse what is not a probability. None stands for a model's own."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise GecforgeError(f"threshold must be from 0 to 1, not {threshold}")


class Training(Strict):
    """The optimiser's settings, for both kinds of model."""

    epochs: Count = 1
    stored_epochs: Count | None = None  # the most epochs if no dataset gets fresh errors
    rows: Count | None = None  # in place of the epochs: so many rows, however many epochs they take
    batch: Count = 32  # sentences for each process
    rate: Positive = 1e-3
    encoder_rate: Positive | None = None
    warm_up: Share = 0.1
    weight_decay: Annotated[float, Field(ge=0, le=10)] = 0.0  # AdamW's, of matrices and embeddings
    fresh_errors: bool = True  # each epoch draws new errors for the rows of built datasets
    minutes: Positive | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class Config(Strict):
    """What every model's config holds."""

    format_version: Literal[1] = 1
    training: Training = Training()


class Card(Strict):
    """The file that says what a model's folder holds."""

    FILE: ClassVar[str]
    format_version: Literal[1, 2, 3] = 3
    datasets: list[str]  # the signature of each one that it was trained on
    redrawn: list[str] = []  # those of them whose errors were drawn anew in every epoch
    files: list[str] = []  # that hold the model, beside this one
    checksums: dict[str, str] = {}  # the SHA-256 of each of those, which loading and --overwrite check

    @property
    def has_checksums(self) -> bool:
        """The cards of formats 1 and 2 lack that key, and so do the first of format 3."""
        return self.format_version > 3 or "checksums" in self.model_fields_set

    @property
    def has_counts(self) -> bool:
        """Whether the model has the file COUNTS."""
        return False

    @property
    @abstractmethod
    def has_encoder_files(self) -> bool:
        """Whether the model is rebuilt from the files in the folder ENCODER."""
