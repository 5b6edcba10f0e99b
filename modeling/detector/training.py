"""`gecforge.train_detector`: from datasets and a config to a model's folder."""

import hashlib
import json
import os
import shutil
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from pydantic import ValidationError

from gecforge.modeling.detector.detector import CARD, Detector
from gecforge.modeling.detector.evaluation import fit_threshold, gold_labels
from gecforge.modeling.detector.inputs import Batch
from gecforge.modeling.detector.vectors import start_vectors, vocabulary
from gecforge.modeling.loop import Progress, State, accelerator, fit
from gecforge.modeling.shards import Rows, same_length_batches, signature
from gecforge.pipelines.languages.text import Text
from gecforge.schemas.errors import GecforgeError, invalid
from gecforge.schemas.model import DetectorCard, DetectorConfig

PathLike = str | os.PathLike[str]
CURVES = "curves.json"
_CONFIGS = Path(__file__).parents[1] / "configs"


def load_config(config: PathLike | DetectorConfig | None, **training: Any) -> DetectorConfig:
    """A built-in config by its name, or a TOML file. The default suits the hardware."""
    config = config or ("gpu" if torch.cuda.is_available() else "laptop")
    built_in = {path.stem: path for path in sorted(_CONFIGS.glob("*.toml"))}
    try:
        if isinstance(config, DetectorConfig):
            own, config = config.model_dump(), "the config"
        else:
            own = tomllib.loads(built_in.get(str(config), Path(config)).read_text(encoding="utf-8-sig"))
        given = {key: value for key, value in training.items() if value is not None}
        whole = DetectorConfig.model_validate(own).model_dump()
        return DetectorConfig.model_validate(whole | {"training": whole["training"] | given})
    except OSError as error:
        raise GecforgeError(f"{config}: {error.strerror}; the built-in configs are: {', '.join(built_in)}") from None
    except ValidationError as error:
        raise invalid(config, error) from None
    except ValueError as error:
        raise GecforgeError(f"{config}: not valid TOML in UTF-8: {error}") from None


class _Task:
    def __init__(self, detector: Detector, training: Rows, validation: Rows, folder: Path) -> None:
        self.network: torch.nn.Module = detector.network
        self.rows = training.size
        self._detector, self._training, self._validation, self._folder = detector, training, validation, folder

    def batches(self, size: int, shuffler: np.random.Generator) -> Iterator[tuple[int, Callable[[], Batch]]]:
        for table in self._training.windows(["text", "labels"], shuffler):
            encoded = self._detector.reader.read(Text.from_arrow(table["text"]))
            labels, order = gold_labels(table, encoded.tokens.spans.size), shuffler.permutation(len(encoded.lengths))
            batches = same_length_batches(encoded.lengths[order], size)
            for runs in (order[batches[at]] for at in shuffler.permutation(len(batches))):
                yield (
                    int(encoded.opens_sentence[runs].sum()),
                    partial(encoded.batch, runs, self._detector.device, labels),
                )

    def validate(self) -> float:
        threshold, score = fit_threshold(self._detector, self._validation)
        self._detector.card = self._detector.card.model_copy(update={"threshold": threshold})
        return score

    def save(self) -> None:
        self._detector.save(self._folder)


def _new_detector(config: DetectorConfig, rows: Rows) -> Detector:
    shape, encoder, tokenizer = config.network, None, None
    if shape.encoder:
        from gecforge.modeling.detector.encoders import pretrained  # transformers takes seconds to import

        encoder, tokenizer = pretrained(shape.encoder, shape.layers)
    words = [] if shape.encoder else vocabulary(rows, shape)
    datasets = list(map(signature, rows.manifests))
    torch.manual_seed(config.training.seed)
    detector = Detector(
        DetectorCard(labels=rows.manifests[0].labels, config=config, vocabulary=words, datasets=datasets),
        encoder,
        tokenizer,
    )
    if shape.vectors:
        start_vectors(detector.network.vectors, words, rows, shape, config.training.seed)
    return detector


def _check_folder(out: Path, overwrite: bool) -> None:
    if out.exists() and not (out / CARD).is_file() and (out.is_file() or any(out.iterdir())):
        raise GecforgeError(f"{out}: holds something other than a gecforge model; name a new or empty folder")
    if (out / CARD).exists() and not overwrite:
        raise GecforgeError(f"{out}: already holds a model; pass --overwrite to replace it")
    if Path.cwd().is_relative_to(out):
        raise GecforgeError(f"{out}: holds the current folder, which cannot be replaced; name a folder inside it")


def train_detector(
    data: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    config: PathLike | DetectorConfig | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> State:
    """Train on the datasets' training rows, and keep the epoch that does best on their validation rows.

    A run that was stopped goes on when it is called again.
    """
    folders = [Path(data)] if isinstance(data, str | os.PathLike) else list(map(Path, data))
    loaded, folder = load_config(config, minutes=minutes, seed=seed), Path(out).resolve()
    training, validation = (Rows(folders, split, "vi") for split in ("train", "validation"))
    _check_folder(folder, overwrite)
    devices, detector = accelerator(), _new_detector(loaded, training)
    # The checkpoint and the best model so far wait beside the folder, under a name of this run's own.
    work = folder.with_name(f".{folder.name}.training")
    run = work / hashlib.sha256(detector.card.model_dump_json().encode()).hexdigest()[:16]
    try:
        with ExitStack() as held:
            if devices.is_main_process:
                run.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(work / "lock", timeout=0))
            task = _Task(detector, training, validation, run / "best")
            state = fit(task, loaded.training, devices, run / "checkpoint.safetensors", progress)
            if devices.is_main_process:
                curves = {"loss": state.losses, "validation_f05": state.scores, "seconds": round(state.seconds, 1)}
                (run / "best" / CURVES).write_text(json.dumps(curves) + "\n", encoding="utf-8")
                _check_folder(folder, overwrite)
                if folder.exists():
                    folder.rename(run / "replaced")
                (run / "best").rename(folder)
                shutil.rmtree(work, ignore_errors=True)
    except Timeout:
        raise GecforgeError(f"{out}: another gecforge is training into it") from None
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {error.strerror or error}") from None
    return state
