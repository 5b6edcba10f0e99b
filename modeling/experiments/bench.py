"""The folder of an experiment. A model is trained once, whichever rows and tables ask for it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gecforge.modeling.runs import CURVES
from gecforge.schemas.model import Config
from gecforge.storage.dataset import read_manifest

# Told a row's name, the share of its training that is done, and the latest loss.
RowProgress = Callable[[str, float, float], None]


@dataclass(frozen=True)
class Bench:
    folder: Path
    skipped: Sequence[str]
    progress: RowProgress | None

    def skips(self, name: str) -> bool:
        return any(part.casefold() in name.casefold() for part in self.skipped)

    def place(self, *causes: object) -> Path:
        """Where the result of these causes is kept."""
        return self.folder / "runs" / hashlib.sha256(repr(causes).encode()).hexdigest()[:16]

    def model(self, name: str, train: Callable[..., object], data: Sequence[str], config: Config) -> Path:
        out = self.place(config.model_dump_json(), [read_manifest(folder).signature for folder in data])
        if not out.exists():
            train(data, out=out, config=config, progress=partial(self.progress, name) if self.progress else None)
        return out


def minutes_of(model: Path) -> float:
    return json.loads((model / CURVES).read_bytes())["seconds"] / 60
