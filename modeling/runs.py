"""A training run as users meet it: a config in, and a model's folder out."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from pydantic import ValidationError

from gecforge.modeling.checkpoints import State
from gecforge.modeling.data import Rows
from gecforge.modeling.devices import is_accelerator, training_precision
from gecforge.modeling.trainer import Progress, Task, Trainer, join_processes
from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.model import Card, Config, Training
from gecforge.storage.model_card import model_kind
from gecforge.storage.ownership import work_folder, work_folders_in
from gecforge.storage.paths import PathLike, is_remote, read_settings
from gecforge.storage.places import Place
from gecforge.storage.staging import staged

AnyConfig = TypeVar("AnyConfig", bound=Config)
CURVES = "curves.json"


def load_config(
    kind: type[AnyConfig], folder: Path, config: PathLike | Config | None, **tables: dict[str, Any]
) -> AnyConfig:
    """A built-in config by its name, or a TOML file; by default, the one that suits the hardware.

    Keys given in `tables` replace its own, unless they are None.
    """
    config = config or ("gpu" if torch.cuda.is_available() else "laptop")
    settings = config.model_dump() if isinstance(config, Config) else read_settings(config, folder, "config")
    try:
        whole = kind.model_validate(settings).model_dump()
        for name, keys in tables.items():
            whole[name] |= {key: value for key, value in keys.items() if value is not None}
        return kind.model_validate(whole)
    except ValidationError as error:
        raise invalid(config_name(config), error) from None


def config_name(config: PathLike | Config | None) -> str:
    """As messages call it."""
    return "the config" if config is None or isinstance(config, Config) else str(config)


def measure_on(name: str, sample: Rows, validation: Rows) -> str:
    """Says so if a score comes from only a sample of the validation rows."""
    return name if sample.size == validation.size else f"{name} (on {sample.size:,} of {validation.size:,} rows)"


@dataclass(frozen=True, kw_only=True)
class Output:
    """Where a model goes. Those `inputs` that are files or folders are never replaced."""

    folder: PathLike
    card: type[Card]
    overwrite: bool
    inputs: Iterable[object]


def _run_key(task: Task, processes: Accelerator) -> str:
    """All that decides a run's steps. A checkpoint under another key would go on at the wrong batch."""
    device = processes.device
    causes = task.card.model_dump_json(), is_accelerator(device), training_precision(device), processes.num_processes
    return hashlib.sha256(repr(causes).encode()).hexdigest()[:16]


def _copy_model(best: Path, draft: Path, state: State) -> None:
    shutil.copytree(best, draft, dirs_exist_ok=True)
    curves = {"loss": state.losses, "validation_f05": state.scores, "seconds": round(state.seconds, 1)}
    (draft / CURVES).write_text(json.dumps(curves) + "\n", encoding="utf-8")


def _remove_if_empty(*folders: Place) -> None:
    for folder in folders:
        with suppress(OSError):
            Path(folder.path).rmdir()


def train(new_task: Callable[[], Task], settings: Training, out: Output, progress: Progress | None) -> State:
    """The task is made once the output is known to be free, since that may mean a download.

    Among several processes, only the first gets a `best` score.
    """
    if is_remote(out.folder):
        raise GecforgeError(f"{out.folder}: a model's folder must be local; copy it from there")
    processes = join_processes()
    inputs = [path for path in out.inputs if isinstance(path, str | os.PathLike) and Path(path).exists()]
    # The checkpoint and the best model so far wait beside the model's folder.
    folder = Place.of(out.folder).resolved()
    runs = folder.parent / f".{folder.name}.training"
    with ExitStack() as held:
        if processes.is_main_process:
            draft = held.enter_context(staged(out.folder, model_kind(out.card), out.overwrite, inputs))
        task = new_task()
        run = work_folder(runs, _run_key(task, processes))
        trainer = Trainer(task, settings, processes, Path(run.path))
        if not processes.is_main_process:
            return replace(trainer.fit(progress), best=None)
        Path(run.path).mkdir(parents=True, exist_ok=True)
        held.callback(_remove_if_empty, run, runs)
        state = trainer.fit(progress)
        _copy_model(trainer.best_folder, Path(draft.folder.path), state)
    for finished in work_folders_in(runs):
        finished.delete_folder()
    _remove_if_empty(runs)
    return state
