"""A training run as users meet it: a config in, and a model's folder out."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from accelerate import Accelerator
from pydantic import ValidationError
from torch.distributed import DistError

from gecforge.modeling.devices import is_accelerator, training_precision
from gecforge.modeling.hardware import device_name, find_hardware
from gecforge.modeling.memory import needing_memory
from gecforge.modeling.phases import counted, phase, say
from gecforge.modeling.training.checkpoints import State, checkpoint_bytes
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.disk import check_room, writing
from gecforge.modeling.training.readme import add_readme
from gecforge.modeling.training.trainer import Progress, Task, Trainer, join_processes
from gecforge.schemas.exceptions import GecforgeError, Interrupted, invalid
from gecforge.schemas.model import Card, Config, Training
from gecforge.storage.model_card import model_kind
from gecforge.storage.ownership import work_folder, work_folders_in
from gecforge.storage.paths import PathLike, is_remote, read_settings
from gecforge.storage.places import Place, cause_of
from gecforge.storage.saved_work import keep_unless_given_up
from gecforge.storage.staging import Draft, staged
from gecforge.storage.switching import Switch

AnyConfig = TypeVar("AnyConfig", bound=Config)
CURVES = "curves.json"
_GPU_CONFIGS = ("gpu", "spelling-gpu")
_DISK_MARGIN = 1.01  # for a tokenizer, which is small beside its encoder
_SMALL_FILES_BYTES = 200_000  # for the curves, the files' headers, and the blocks that they leave partly empty


def default_config() -> str:
    """Name the built-in config that suits the hardware."""
    return "gpu" if find_hardware().device_type == "cuda" else "laptop"


def explain_config(asked: PathLike | Config | None, chosen: PathLike | Config | None = None, why: str = "") -> str:
    """Say which config a run has, and why. It is the one `asked` for, unless another was `chosen` for this reason.

    A config for a GPU is refused if the machine has a card that torch cannot use, since it would take days on the CPU.
    """
    if isinstance(asked, Config):
        return "the config that was passed in"
    hardware = find_hardware()
    if str(asked) in _GPU_CONFIGS and hardware.obstacle:
        raise GecforgeError(f"the config {asked} is for a GPU, but {hardware.obstacle}")
    default = "the default with a CUDA card" if hardware.device_type == "cuda" else "the default without a CUDA card"
    reasons = [f"you named {asked}" if asked else default, *([why] if why else [])]
    return f"the config {chosen or asked or default_config()} ({', and '.join(reasons)})"


def load_config(
    kind: type[AnyConfig], folder: Path, config: PathLike | Config | None, **tables: dict[str, Any]
) -> AnyConfig:
    """A built-in config by its name, or a TOML file; by default, the one that suits the hardware.

    Keys given in `tables` replace its own, unless they are None.
    """
    config = config or default_config()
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


class CountedRows(Rows):
    """Rows that note how many of them have been read."""

    def windows(self, columns: list[str], shuffler: np.random.Generator | None = None) -> Iterator[pa.Table]:
        return counted(super().windows(columns, shuffler), self.size, "rows", len)


def training_rows(folders: Sequence[PathLike], lang: str, settings: Training) -> Rows:
    """Open the training rows. To see whether they can have fresh errors, some are made again, which takes a while."""
    with phase("Opening the datasets"):
        return CountedRows(folders, "train", lang, fresh_errors=settings.fresh_errors)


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


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _checked_output(out: Output, inputs: list[Any]) -> Place:
    """Refuse a folder that the model may not go to, without touching it. `staged` looks again, under its lock.

    Gives the folder in which the checkpoint and the best model so far will wait, which is on the model's own disk.
    """
    if is_remote(out.folder):
        raise GecforgeError(f"{out.folder}: a model's folder must be local; copy it from there")
    place = Place.of(out.folder).resolved()
    draft = Draft(place, str(out.folder), model_kind(out.card), out.overwrite, tuple(map(str, inputs)), key="")
    try:
        if not Switch.unfinished(place, draft.beside):
            draft.check()
    except OSError as error:
        raise GecforgeError(f"{out.folder}: cannot write: {cause_of(error)}") from None
    return draft.beside.parent / f".{place.name}.training"


@contextmanager
def _needing_the_others(processes: Accelerator) -> Iterator[None]:
    """When one process stops and says why, the others lose their connection to it, and should not bury its line."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, DistError) or "gloo/transport" in str(error):
            raise Interrupted(f"process {processes.process_index} stops, since another no longer answers") from None
        raise


def _say_first_line(processes: Accelerator, config: str) -> None:
    device = device_name(processes.device)
    several = f", in {processes.num_processes} processes" if processes.num_processes > 1 else ""
    arithmetic = str(training_precision(processes.device)).removeprefix("torch.")
    line = f"Training on {device}{several}, in {arithmetic}, with {config}."
    if obstacle := find_hardware().obstacle:
        say(f"{line} The GPU is idle, since {obstacle}.", logging.WARNING)
    else:
        say(line)


def _disk_need(task: Task) -> int:
    """A new checkpoint and a new best model are both written before the earlier ones are deleted."""
    one_of_each = checkpoint_bytes(task.network) + task.model_bytes + len(task.card.model_dump_json(indent=1).encode())
    return int(2 * one_of_each * _DISK_MARGIN) + _SMALL_FILES_BYTES


def train(
    new_task: Callable[[], Task], settings: Training, out: Output, progress: Progress | None, config: str
) -> State:
    """Train the task that `new_task` makes, with the `config` that `explain_config` has described.

    Nothing is written until all that can refuse the run has passed: the output, which is quick to check, then the
    task with its encoder and its counts, then the room on the disk and on the device, and last the checkpoint.
    Among several processes, only the first gets a `best` score.
    """
    inputs = [path for path in out.inputs if isinstance(path, str | os.PathLike) and Path(path).exists()]
    runs = _checked_output(out, inputs)
    processes = join_processes()
    if processes.is_main_process:
        _say_first_line(processes, config)
    memory = needing_memory(processes.device, "the model's weights and the optimiser's state")
    with memory, _needing_the_others(processes), ExitStack() as held:
        task = new_task()
        run = Path(work_folder(runs, _run_key(task, processes)).path)
        if not processes.is_main_process:
            return replace(Trainer(task, settings, processes, run).fit(progress), best=None)
        check_room(run, _disk_need(task))
        trainer = Trainer(task, settings, processes, run)
        draft = held.enter_context(staged(out.folder, model_kind(out.card), out.overwrite, inputs))
        held.callback(_remove_if_empty, run, run.parent)
        run.mkdir(parents=True, exist_ok=True)
        state = trainer.fit(progress)
        with phase("Writing the model"), writing(run):
            _copy_model(trainer.best_folder, Path(draft.folder.path), state)
            add_readme(Path(draft.folder.path), task.card, state)
    with suppress(OSError):  # The model is in place, so the run has succeeded.
        shutil.rmtree(run)
        keep_unless_given_up(work_folders_in(runs))
    _remove_if_empty(run.parent)
    return state
