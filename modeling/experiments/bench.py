"""The folder of an experiment. A model is trained once, whichever rows and tables ask for it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gecforge.modeling.networks.protocol import ModelConfig
from gecforge.modeling.phases import say
from gecforge.modeling.training.config import check_consistent
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.train import CURVES, train
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Config
from gecforge.storage.dataset import read_manifest
from gecforge.storage.paths import PathLike

# Told a row's name, the share of its training that is done, and the latest loss. Both are NaN in other work.
RowProgress = Callable[[str, float, float], None]
AS_IN_THE_PAPERS = {"fresh_errors": False}  # the keys of `training` that hold in their tables, whatever the config


@dataclass(frozen=True, kw_only=True)
class Bench:
    """The options of `gecforge experiment` that every table takes."""

    folder: Path
    data: Sequence[str]
    config: PathLike | Config | None  # for the rows with the paper's own encoder
    baseline: PathLike | Config | None  # for the others
    skipped: Sequence[str]
    progress: RowProgress | None

    def skips(self, row_name: str) -> bool:
        return any(part.casefold() in row_name.casefold() for part in self.skipped)

    def check_skipped(self, row_names: Sequence[str]) -> None:
        """A misspelt name would cost hours of training that was not wanted."""
        for part in self.skipped:
            if not part.strip() or not any(part.casefold() in name.casefold() for name in row_names):
                raise GecforgeError(f"--skip {part!r} names no row. The rows are: {'; '.join(row_names)}")

    def model(self, row_name: str, data: Sequence[str], config: ModelConfig) -> Path:
        """Give the folder of the model that this config makes of this data. It is trained unless it is there."""
        causes = config.model_dump_json(), [read_manifest(folder).signature for folder in data]
        out = self.folder / "runs" / hashlib.sha256(repr(causes).encode()).hexdigest()[:16]
        if not (out / CURVES).exists():
            say(f"Training {row_name}.")
            train(config, data, out, config, progress=partial(self.progress, row_name) if self.progress else None)
        return out


def check_config(config: ModelConfig, given: PathLike | Config | None) -> None:
    """Refuse now a config that training would refuse only hours later. `given` is how the user named it."""
    check_consistent(config, given)
    if encoder := config.network.encoder:
        from gecforge.modeling.encoders import pretrained_config  # transformers takes seconds to import

        pretrained_config(encoder)


def training_rows(folders: Sequence[str], lang: str) -> int:
    """Count the datasets' training rows. Raises unless they have validation rows too, as training needs."""
    Rows(folders, "validation", lang)
    return Rows(folders, "train", lang).size


def minutes_of(model: Path) -> float:
    """Say how long a model was trained."""
    return json.loads((model / CURVES).read_bytes())["seconds"] / 60
