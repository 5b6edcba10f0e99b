"""How a model is shaped and trained, and what its folder says of it."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Final, Literal

from pydantic import Field, computed_field, model_validator

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Source
from gecforge.schemas.recipe import Share, Strict

Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=8192)]
Positive = Annotated[float, Field(gt=0)]

# Format 5 has no second opinion, and at most one threshold for edits. Format 4 has no model of dense noise. Format 3
# does not record its training data, and a checker's counts hold the word list's pairs. Format 2 has no checker or
# speller. Format 1 lists no files, and has every word of a detector's vocabulary in clear.
MODEL_FORMAT: Final = 6
WEIGHTS = "model.safetensors"
COUNTS = "counts.safetensors"
ENCODER = "encoder"
OPINION_WEIGHTS = "second-opinion.safetensors"
OPINION_TOKENIZER = "second-opinion-tokenizer.json"
README = "README.md"
LOCAL = "local"  # what a card says in place of a file or a folder that the model was trained from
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


def merged_sources(sources: Iterable[Source]) -> list[Source]:
    """Each pair of a name and a licence once, the one with the most rows first."""
    rows: Counter[tuple[str | None, str | None]] = Counter()
    for source in sources:
        rows[source.name, source.license] += source.rows
    return [Source(name=name, license=license, rows=count) for (name, license), count in rows.most_common()]


class TrainingData(Strict):
    """One dataset that a model was trained on. Of a model of format 3 or earlier, only the signature is known."""

    signature: str
    rows: int | None = None  # in its training split
    recipe: str | None = None  # the name of a built-in one, or "own"; an imported dataset has none
    model_labelled: bool = False  # whether it holds the errors that a model found
    generators: list[str] = []  # that made some of its errors
    sources: list[Source] = [Source(name=None, license=None, rows=0)]


class Card(Strict):
    """The file that says what a model's folder holds."""

    FILE: ClassVar[str]
    format_version: Literal[1, 2, 3, 4, 5, 6] = MODEL_FORMAT
    datasets: list[str]  # the signature of each one that it was trained on
    redrawn: list[str] = []  # those of them whose errors were drawn anew in every epoch
    training_data: list[TrainingData] = []  # each dataset once, with those of any model that it started from
    encoder_license: str | None = None  # as the pretrained encoder's own card states it
    threshold: Share = 0.5  # from which a finding is shown
    thresholds: dict[str, Share] = {}  # the same, of the types that have one of their own
    correction_threshold: Share | None = None  # from which a fix is applied. Without one, `threshold` serves
    correction_thresholds: dict[str, Share] = {}
    files: list[str] = []  # that hold the model, beside this one
    # The SHA-256 of each of those, which loading and --overwrite check, and of the README, which only the latter does.
    checksums: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _without_derived_key(cls, fields: Any) -> Any:
        """`holds_text` is stored for those who read the file, and editing it changes nothing."""
        if not isinstance(fields, dict):
            return fields
        return {key: value for key, value in fields.items() if key != "holds_text"}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holds_text(self) -> bool:
        """Whether sentences of the training text can be read back from the model."""
        return self.has_counts or self.writes_sentences

    @property
    def known_training_data(self) -> list[TrainingData]:
        """`training_data`, or the little that a card without it says."""
        return self.training_data or [TrainingData(signature=signature) for signature in dict.fromkeys(self.datasets)]

    @property
    def sources(self) -> list[Source]:
        """The sources of all its training text, the largest first."""
        return merged_sources(source for data in self.known_training_data for source in data.sources)

    @property
    def writes_sentences(self) -> bool:
        """Whether the network writes whole sentences, which it can do from memory."""
        return False

    @property
    def has_checksums(self) -> bool:
        """The cards of formats 1 and 2 lack that key, and so do the first of format 3."""
        return self.format_version > 3 or "checksums" in self.model_fields_set

    @property
    def has_counts(self) -> bool:
        """Whether the model has the file COUNTS."""
        return False

    @property
    def has_second_opinion(self) -> bool:
        """Whether the model has the files OPINION_WEIGHTS and OPINION_TOKENIZER."""
        return False

    @property
    @abstractmethod
    def has_encoder_files(self) -> bool:
        """Whether the model is rebuilt from the files in the folder ENCODER."""
