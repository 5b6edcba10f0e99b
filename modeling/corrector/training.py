"""`gecforge.train_corrector`: from datasets and a config to a model's folder."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from gecforge.modeling.corrector.evaluation import validate
from gecforge.modeling.corrector.model import Model, signature
from gecforge.modeling.corrector.tagger import EditTagger, tagged
from gecforge.modeling.corrector.vocabulary import LONGEST, commonest_characters, framed, padded
from gecforge.modeling.data import Rows, length_batches
from gecforge.modeling.runs import load_config, train
from gecforge.modeling.trainer import Progress, State
from gecforge.modeling.weights import device_of, predicting
from gecforge.pipelines.text.batch import arrow, numbers
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Card, CorrectorCard, CorrectorConfig
from gecforge.storage.dataset import read_manifest
from gecforge.storage.paths import PathLike, listed

CONFIGS = Path(__file__).parent / "configs"
_MOST_VALIDATION_BATCHES = 100


class _Task:
    def __init__(self, model: Model, training: Rows, validation: Rows) -> None:
        self.network: torch.nn.Module = model.network
        self.card: Card = model.card
        self.rows, self._model, self._training, self._validation = training.size, model, training, validation

    def _batch(self, table: pa.Table, rows: np.ndarray, seed: int) -> Any:
        records, vocabulary, device = (
            table.take(arrow(rows)).to_pylist(),
            self._model.vocabulary,
            device_of(self.network),
        )
        if isinstance(self.network, EditTagger):
            return tagged(records, vocabulary, seed, device)
        sides = ("target", "text") if self._model.card.config.reverse else ("text", "target")
        return tuple(padded([framed(vocabulary.numbers(row[side])) for row in records], device) for side in sides)

    def _batches(self, rows: Rows, size: int, shuffler: np.random.Generator) -> Iterator[tuple[int, Callable[[], Any]]]:
        for window in rows.windows(["text", "target", "edits"], shuffler):
            table = window.combine_chunks()
            lengths = np.maximum(*(numbers(pc.utf8_length(table[side])) for side in ("text", "target")))
            order = shuffler.permutation(np.flatnonzero(lengths <= LONGEST))
            batches = length_batches(lengths[order], size, self._model.card.config.batch_characters)
            for at in shuffler.permutation(len(batches)):
                yield len(batches[at]), partial(self._batch, table, order[batches[at]], int(shuffler.integers(2**32)))

    def batches(self, size: int, shuffler: np.random.Generator) -> Iterator[tuple[int, Callable[[], Any]]]:
        return self._batches(self._training, size, shuffler)

    def validate(self) -> float:
        if self._model.card.config.reverse:
            # Many errors would do, so it is judged by the chance that it gives each real character, in percent.
            batches = zip(
                self._batches(self._validation, 32, np.random.default_rng(0)),
                range(_MOST_VALIDATION_BATCHES),
                strict=False,
            )
            with predicting(self.network):
                return 100 * float(np.exp(-np.mean([self.network(make()).item() for (_, make), _ in batches] or [0])))
        threshold, score = validate(self._model, self._validation)
        self._model.card = self._model.card.model_copy(update={"threshold": threshold})
        return score

    def save(self, folder: Path) -> None:
        self._model.save(folder)


def _new_model(config: CorrectorConfig, rows: Rows) -> Model:
    shape, bert = config.network, None
    if shape.encoder or shape.kind == "tagger":
        from gecforge.modeling.corrector.bert import character_bert, random_bert  # transformers takes seconds to import
    if shape.encoder:
        bert, characters = character_bert(shape.encoder, shape.layers)
    else:
        characters = commonest_characters(rows)
    torch.manual_seed(config.training.seed)
    if shape.kind == "tagger" and not shape.encoder:
        bert = random_bert(shape, characters)
    return Model(CorrectorCard(config=config, vocabulary=characters, datasets=rows.signatures), bert)


def _continued(folder: PathLike, config: CorrectorConfig, rows: Rows) -> Model:
    """The network is that model's own; the config says how to train it further."""
    model = Model.load(folder)
    own = config.model_copy(update={"network": model.card.config.network, "reverse": model.card.config.reverse})
    model.card = model.card.model_copy(
        update={"config": own, "datasets": rows.signatures, "started_from": signature(folder)}
    )
    return model


def _freeze(model: Model) -> None:
    encoder, shape = model.network.encoder, model.card.config.network
    if encoder is not None and shape.frozen_layers:
        bert = getattr(encoder, "bert", encoder)
        for module in (bert.embeddings, *bert.encoder.layer[: shape.frozen_layers]):
            module.requires_grad_(False)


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
    overwrite: bool = False,
    progress: Progress | None = None,
) -> State:
    """Train on the datasets' training rows, and keep the epoch that does best on their validation rows.

    If any imported dataset has validation rows, only those count. A run that was stopped goes on when called again.
    """
    folders, tables = listed(data), {"network": {"encoder": encoder and str(encoder)}}
    config = config or ("small" if reverse else None)
    loaded = load_config(CorrectorConfig, CONFIGS, config, training={"minutes": minutes, "seed": seed}, **tables)
    loaded = loaded.model_copy(update={"reverse": reverse or loaded.reverse})
    if loaded.reverse and loaded.network.kind == "tagger" and not start_from:
        raise GecforgeError(f"{config}: only an encoder-decoder can be trained in reverse; try --config small")
    training, manifests = Rows(folders, "train", "zh"), {folder: read_manifest(folder) for folder in folders}
    real = [folder for folder, own in manifests.items() if own.recipe is None and "validation" in own.splits]
    validation = Rows(real or list(manifests), "validation", "zh")

    def task() -> _Task:
        model = _continued(start_from, loaded, training) if start_from else _new_model(loaded, training)
        _freeze(model)
        return _Task(model, training, validation)

    inputs = [*folders, loaded.network.encoder, config, start_from]
    return train(task, CorrectorCard, loaded.training, out, overwrite, inputs, progress)
