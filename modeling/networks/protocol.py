"""What training and checking need from a model. Each kind's `model.py` has a subclass, which kinds.py lists."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
import torch

from gecforge.checking.proposals import Proposer
from gecforge.checking.thresholds import ByType, Thresholds
from gecforge.modeling.batching import Slot
from gecforge.modeling.training.data import Rows
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.storage.paths import PathLike

ModelConfig = DetectorConfig | CorrectorConfig
ModelCard = DetectorCard | CorrectorCard


class Divisible(NamedTuple):
    """How a batch is cut into several passes, if it does not fit in the device's memory."""

    slot: Slot
    batches: Callable[[list[Slot]], list[Any]]  # makes the batches of the slot's parts
    loss_terms: Callable[[Any], int]  # counts the tokens of a batch over which its loss is a mean


class Planned(NamedTuple):
    """A batch that is made only if it is needed: not if it is another process's, or was trained on before a stop."""

    rows: int
    make: Callable[[], Any]  # gives a named tuple of tensors in the host's memory
    divisible: Divisible | None = None


class Validation(NamedTuple):
    """How a model is scored between epochs."""

    metric: str
    most_rows: int
    prefers_imported: bool  # whether only imported datasets count, if any of them has validation rows


class Model(ABC):
    """A network with its card. Called on a batch of examples, the network gives their mean loss."""

    COLUMNS: ClassVar[tuple[str, ...]]  # of a dataset, which `examples` reads
    VALIDATION: ClassVar[Validation]
    card: Any
    network: Any

    @classmethod
    @abstractmethod
    def new(cls, config: Any, rows: Rows) -> Self:
        """Make an untrained model, with the vocabulary and whatever else it takes from its training rows."""

    @classmethod
    @abstractmethod
    def from_folder(cls, card: Any, folder: PathLike) -> Self:
        """Rebuild a stored model from all its files but the weights, which `load_model` then fills in."""

    @property
    def most_validation_rows(self) -> int:
        """The number that it is scored on. Their clean targets cost less, so up to `VALIDATION.most_rows` are read."""
        return self.VALIDATION.most_rows

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def examples(self, table: pa.Table, rows: Rows, shuffler: np.random.Generator) -> list[Planned]:
        """Encode a table of `rows` as the network learns from it, and group it into batches."""

    def _planned(self, make: Callable[[Slot], Any], slot: Slot, rows: int) -> Planned:
        divisible = Divisible(slot, partial(self._batches_of_parts, make, slot), self._loss_terms)
        return Planned(rows, partial(make, slot), divisible)

    def _batches_of_parts(self, make: Callable[[Slot], Any], whole: Slot, parts: list[Slot]) -> list[Any]:
        return list(map(make, parts))

    @abstractmethod
    def _loss_terms(self, batch: Any) -> int:
        """Count the places over which the loss of a batch is a mean."""

    @abstractmethod
    def proposer(self) -> Proposer:
        """Give the model as the path takes it, at the thresholds on its card."""

    def trial_proposer(self) -> Proposer:
        """Give the proposer on whose findings the thresholds are fitted."""
        return self.proposer()

    @property
    def thresholds(self) -> Thresholds:
        card = self.card
        for_edits = card.threshold if card.correction_threshold is None else card.correction_threshold
        return Thresholds(ByType(card.threshold, card.thresholds), ByType(for_edits, card.correction_thresholds))

    @property
    def false_alarms(self) -> float | None:
        """The most false marks for each clean sentence that its thresholds may allow. None if it has no thresholds."""
        return None

    @property
    def makes_errors(self) -> bool:
        """Whether it was trained in reverse, for back-translation."""
        return False

    def calibrate(self, rows: Rows) -> None:  # noqa: B027
        """Fit the threshold of a model that makes errors, if it has one."""

    def freeze(self, precision: torch.dtype) -> None:  # noqa: B027
        """Leave the layers that the config names out of a training run in this precision."""

    @property
    def stored_bytes(self) -> int:
        """The size of what `save` writes, but for its small files."""
        return sum(tensor.nbytes for tensor in self.network.state_dict().values())

    @property
    def unusable_rows(self) -> str:
        """Why `examples` leaves some rows out, as the end of "these rows ..."."""
        return "are empty"
