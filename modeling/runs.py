"""A training run as users meet it: a config in, and a model's folder out."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import ValidationError

from gecforge.modeling.trainer import BEST, Progress, State, Task, accelerator, fit
from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.model import Card, Config, Training
from gecforge.storage.model_card import read_card
from gecforge.storage.paths import PathLike, is_remote, read_settings
from gecforge.storage.staging import Kind, staged

AnyConfig = TypeVar("AnyConfig", bound=Config)
CURVES = "curves.json"


def load_config(
    kind: type[AnyConfig], folder: Path, config: PathLike | Config | None, **tables: dict[str, Any]
) -> AnyConfig:
    """A built-in config by its name, or a TOML file; by default, the one that suits the hardware.

    Keys given in `tables` replace its own, unless they are None.
    """
    config = config or ("gpu" if torch.cuda.is_available() else "laptop")
    is_named = not isinstance(config, Config)
    own = config.model_dump() if isinstance(config, Config) else read_settings(config, folder, "config")
    try:
        whole = kind.model_validate(own).model_dump()
        for name, keys in tables.items():
            whole[name] |= {key: value for key, value in keys.items() if value is not None}
        return kind.model_validate(whole)
    except ValidationError as error:
        raise invalid(config if is_named else "the config", error) from None


def train(
    new_task: Callable[[], Task],
    card: type[Card],
    settings: Training,
    out: PathLike,
    overwrite: bool,
    inputs: Iterable[object],
    progress: Progress | None,
) -> State:
    """Those `inputs` that are files or folders are never replaced."""
    if is_remote(out):
        raise GecforgeError(f"{out}: a model's folder must be local; copy it from there")
    devices, folder = accelerator(), Path(out).expanduser().resolve()
    paths = [path for path in inputs if isinstance(path, str | os.PathLike) and Path(path).exists()]
    # The checkpoint and the best model so far wait beside the folder, under a name of this run's own.
    work = folder.with_name(f".{folder.name}.training")
    with ExitStack() as held:
        if devices.is_main_process:
            kind = Kind("model", card.FILE, partial(read_card, card))
            draft = Path(held.enter_context(staged(out, kind, overwrite, paths)).folder.path)
        task = new_task()
        run = work / hashlib.sha256(task.card.model_dump_json().encode()).hexdigest()[:16]
        run.mkdir(parents=True, exist_ok=True)
        state = fit(task, settings, devices, run, progress)
        if devices.is_main_process:
            shutil.copytree(run / BEST, draft, dirs_exist_ok=True)
            curves = {"loss": state.losses, "validation_f05": state.scores, "seconds": round(state.seconds, 1)}
            (draft / CURVES).write_text(json.dumps(curves) + "\n", encoding="utf-8")
    if devices.is_main_process:
        shutil.rmtree(work, ignore_errors=True)
    return state
