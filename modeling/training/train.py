"""`train`: a config and datasets in, and a model's folder out. The two commands are views of it."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from torch.distributed import DistError

from gecforge.modeling.devices import is_accelerator, training_precision
from gecforge.modeling.folders import signature
from gecforge.modeling.hardware import device_name, find_hardware
from gecforge.modeling.memory import needing_memory
from gecforge.modeling.networks.kinds import load_model, model_class
from gecforge.modeling.networks.protocol import Model, ModelCard, ModelConfig
from gecforge.modeling.phases import phase, say
from gecforge.modeling.training.checkpoints import State, checkpoint_bytes
from gecforge.modeling.training.config import check_consistent, config_for, explain_config, load_config
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.disk import check_room, writing
from gecforge.modeling.training.provenance import training_data
from gecforge.modeling.training.readme import add_readme
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.trainer import Progress, Trainer, join_processes
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.schemas.model import Config
from gecforge.storage.model_card import model_kind, read_card
from gecforge.storage.ownership import Kind, work_folder, work_folders_in
from gecforge.storage.paths import PathLike, is_remote, listed
from gecforge.storage.places import Place, cause_of
from gecforge.storage.saved_work import keep_unless_given_up
from gecforge.storage.staging import Draft, staged
from gecforge.storage.switching import Switch

CURVES = "curves.json"
_DISK_MARGIN = 1.01  # for a tokenizer, which is small beside its encoder
_SMALL_FILES_BYTES = 200_000  # for the curves, the files' headers, and the blocks that they leave partly empty


def new_model(config: ModelConfig, rows: Rows, start_from: PathLike | None = None) -> Model:
    """Make a model that is ready to train. One to start from keeps its network, and takes the rest of the config."""
    recorded: dict[str, Any] = {"datasets": rows.signatures, "redrawn": rows.redrawn}
    if start_from:
        with phase("Loading the model to start from"):
            model = load_model(CorrectorCard, start_from)
        recorded["config"] = config.model_copy(update={"network": model.card.config.network})
        recorded["started_from"] = signature(start_from)
    else:
        model = model_class(config).new(config, rows)
    recorded["training_data"] = training_data(rows.manifests, model.card if start_from else None)
    model.card = model.card.model_copy(update=recorded)
    model.freeze(training_precision(join_processes().device))
    return model


def _run_key(task: Task, processes: Accelerator) -> str:
    """Hash all that decides a run's steps. A checkpoint under another key would go on at the wrong batch."""
    device = processes.device
    card = task.model.card.model_dump_json()
    causes = card, is_accelerator(device), training_precision(device), processes.num_processes
    return hashlib.sha256(repr(causes).encode()).hexdigest()[:16]


def _copy_model(best: Path, draft: Path, state: State) -> None:
    shutil.copytree(best, draft, dirs_exist_ok=True)
    curves = {"loss": state.losses, "validation_f05": state.scores, "seconds": round(state.seconds, 1)}
    (draft / CURVES).write_text(json.dumps(curves) + "\n", encoding="utf-8")


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _checked_output(out: PathLike, kind: Kind, overwrite: bool, inputs: list[Any]) -> Place:
    """Refuse a folder that the model may not go to, without touching it. `staged` looks again, under its lock.

    Gives the folder in which the checkpoint and the best model so far will wait, which is on the model's own disk.
    """
    if is_remote(out):
        raise GecforgeError(f"{out}: a model's folder must be local; copy it from there")
    place = Place.of(out).resolved()
    draft = Draft(place, str(out), kind, overwrite, tuple(map(str, inputs)), key="")
    try:
        if not Switch.unfinished(place, draft.beside):
            draft.check()
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {cause_of(error)}") from None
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


def _disk_need(model: Model) -> int:
    """A new checkpoint and a new best model are both written before the earlier ones are deleted."""
    card_bytes = len(model.card.model_dump_json(indent=1).encode())
    one_of_each = checkpoint_bytes(model.network) + model.stored_bytes + card_bytes
    return int(2 * one_of_each * _DISK_MARGIN) + _SMALL_FILES_BYTES


def train(
    config: ModelConfig,
    folders: Sequence[PathLike],
    out: PathLike,
    given: PathLike | Config | None = None,
    start_from: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> State:
    """Train a model of any kind. `given` is how the user named the config.

    Nothing is written until all that can refuse the run has passed: the output, which is quick to check, then the
    task with its encoder and its counts, then the room on the disk and on the device, and last the checkpoint.
    Among several processes, only the first gets a `best` score.
    """
    if not start_from:
        check_consistent(config, given)
    explanation = explain_config(given, config.network.kind, start_from)
    card: type[ModelCard] = DetectorCard if isinstance(config, DetectorConfig) else CorrectorCard
    lang = card.model_fields["lang"].default
    Rows(folders, "train", lang)  # Unfit datasets are refused before the run says anything.
    validation = Rows(folders, "validation", lang)
    named = [*folders, given, start_from, config.network.encoder, getattr(config.network, "vectors", None)]
    named.append(getattr(config, "second_opinion", None))
    inputs = [path for path in named if isinstance(path, str | os.PathLike) and Path(path).exists()]  # never replaced
    kind = model_kind(card)
    runs = _checked_output(out, kind, overwrite, inputs)
    processes = join_processes()
    if processes.is_main_process:
        _say_first_line(processes, explanation)
    memory = needing_memory(processes.device, "the model's weights and the optimiser's state")
    with memory, _needing_the_others(processes), ExitStack() as held:
        with phase("Opening the datasets"):  # To see whether rows can have fresh errors, some are made again.
            training = Rows(folders, "train", lang, fresh_errors=config.training.fresh_errors)
        task = Task(new_model(config, training, start_from), training, validation)
        run = Path(work_folder(runs, _run_key(task, processes)).path)
        if not processes.is_main_process:
            return replace(Trainer(task, config.training, processes, run).fit(progress), best=None)
        check_room(run, _disk_need(task.model))
        trainer = Trainer(task, config.training, processes, run)
        draft = held.enter_context(staged(out, kind, overwrite, inputs))
        held.callback(_remove_if_empty, run, run.parent)
        run.mkdir(parents=True, exist_ok=True)
        state = trainer.fit(progress)
        with phase("Writing the model"), writing(run):
            _copy_model(trainer.best_folder, Path(draft.folder.path), state)
            add_readme(Path(draft.folder.path), task.model.card, state)
    with suppress(OSError):  # The model is in place, so the run has succeeded.
        shutil.rmtree(run)
        keep_unless_given_up(work_folders_in(runs))
    _remove_if_empty(run.parent)
    return state


def train_detector(
    data: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    config: PathLike | DetectorConfig | None = None,
    second_opinion: PathLike | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    fresh_errors: bool | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> State:
    """Train on the datasets' training rows, and keep the epoch that does best on their validation rows.

    A run that was stopped goes on when it is called again. `second_opinion="none"` leaves the config's out.
    """
    loaded = load_config(
        DetectorConfig, config, training={"minutes": minutes, "seed": seed, "fresh_errors": fresh_errors}
    )
    if second_opinion:
        named = None if str(second_opinion).lower() == "none" else str(second_opinion)
        loaded = loaded.model_copy(update={"second_opinion": named})
    return train(loaded, listed(data), out, config, overwrite=overwrite, progress=progress)


def _check_start(folder: PathLike, config: CorrectorConfig, *, is_config_named: bool) -> None:
    """A model that is trained further keeps its network and its direction, so the options may not ask for others."""
    earlier = read_card(CorrectorCard, folder).config
    if config.reverse and not earlier.reverse:
        raise GecforgeError(f"{folder}: this model corrects errors, so --reverse cannot start from it")
    if earlier.reverse and not config.reverse:
        raise GecforgeError(f"{folder}: this model was trained to make errors; add --reverse to train it further")
    if is_config_named and config.network.kind != earlier.network.kind:
        raise GecforgeError(
            f"{folder}: this model is of the kind {earlier.network.kind}, but the config is for {config.network.kind}"
        )


def train_corrector(
    data: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    config: PathLike | CorrectorConfig | None = None,
    encoder: PathLike | None = None,
    start_from: PathLike | None = None,
    reverse: bool = False,
    minutes: float | None = None,
    seed: int | None = None,
    fresh_errors: bool | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> State:
    """Train on the datasets' training rows, and keep the epoch that does best on their validation rows.

    If any imported dataset has validation rows, only those count. A run that was stopped goes on when called again.
    """
    if encoder and start_from:
        raise GecforgeError(f"{start_from}: a model to start from has its own encoder, so leave out --encoder")
    folders = listed(data)
    chosen = config if reverse else config_for(config, folders, start_from)
    settings = {"minutes": minutes, "seed": seed, "fresh_errors": fresh_errors}
    loaded = load_config(CorrectorConfig, chosen, training=settings, network={"encoder": encoder and str(encoder)})
    loaded = loaded.model_copy(update={"reverse": reverse or loaded.reverse})
    if start_from:
        _check_start(start_from, loaded, is_config_named=config is not None)
    return train(loaded, folders, out, config, start_from, overwrite=overwrite, progress=progress)
