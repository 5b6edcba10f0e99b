"""`gecforge.train_detector`: from datasets and a config to a model's folder."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from gecforge.modeling.batching import Batcher
from gecforge.modeling.checkpoints import State
from gecforge.modeling.data import Rows
from gecforge.modeling.detector.detector import Detector
from gecforge.modeling.detector.evaluation import fit_threshold, gold_labels, on_dataset
from gecforge.modeling.detector.model import Model
from gecforge.modeling.detector.vectors import commonest_words, start_vectors
from gecforge.modeling.detector.words import stored_entry
from gecforge.modeling.devices import is_accelerator
from gecforge.modeling.runs import Output, config_name, load_config, measure_on, train
from gecforge.modeling.trainer import Planned, Progress
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike, listed

CONFIGS = Path(__file__).parent / "configs"
_MOST_VALIDATION_ROWS = 30_000


class DetectorTask:
    """A detector and its rows, as the trainer needs them."""

    def __init__(self, model: Model, training: Rows, validation: Rows) -> None:
        self._model = model
        self._training = training.labelled_like(model.card.labels)
        self._validation = validation.labelled_like(model.card.labels).at_most(_MOST_VALIDATION_ROWS)
        self.network = model.network
        self.card = model.card
        self.rows = training.size
        self.validation_rows = self._validation.size
        self.measure = measure_on("F0.5", self._validation, validation)

    def batches(self, shuffler: np.random.Generator) -> Iterator[Planned]:
        reader = self._model.reader
        batcher = Batcher(
            is_padded=is_accelerator(self._model.device),
            rows=self.card.config.training.batch,
            tokens=self.card.config.batch_tokens,
            widest=reader.widest,
            is_training=True,
        )
        for table in self._training.windows(["text", "labels"], shuffler):
            encoded = reader.read(Text.from_arrow(table["text"]))
            labels = gold_labels(table, encoded.tokens.spans.size)
            slots = encoded.plan(batcher, shuffler.permutation(len(encoded.runs.starts)))
            for at in shuffler.permutation(len(slots)):
                sentences = int(encoded.runs.opens_sentence[slots[at].members].sum())
                yield Planned(sentences, partial(encoded.batch, slots[at], is_padded=batcher.is_padded, labels=labels))

    def validate(self) -> float:
        threshold, score = fit_threshold(Detector(self._model), self._validation)
        self._model.card = self.card.model_copy(update={"threshold": threshold})
        if self._validation.has_several_references():
            # The fit took each of them for a sentence of its own. A score takes the one that suits the model best.
            return on_dataset(Detector(self._model), self._validation).token["any"].f05
        return score

    def save(self, folder: Path) -> None:
        self._model.save(folder)


def new_detector(config: DetectorConfig, rows: Rows) -> Model:
    """Untrained, with the labels of these rows, and their vocabulary unless it has an encoder."""
    shape = config.network
    encoder = tokenizer = None
    if shape.encoder:
        from gecforge.modeling.encoders import pretrained  # transformers takes seconds to import

        encoder, tokenizer = pretrained(shape.encoder, shape.layers)
    words = [] if shape.encoder else commonest_words(rows, shape)
    vocabulary = [stored_entry(word) for word in words]
    card = DetectorCard(labels=rows.labels, config=config, vocabulary=vocabulary, datasets=rows.signatures)
    torch.manual_seed(config.training.seed)
    model = Model(card, encoder, tokenizer)
    if shape.vectors:
        start_vectors(model.network.vectors, words, rows, config)
    return model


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
    folders = listed(data)
    loaded = load_config(DetectorConfig, CONFIGS, config, training={"minutes": minutes, "seed": seed})
    if contradiction := loaded.contradiction():
        raise GecforgeError(f"{config_name(config)}: {contradiction}")
    training = Rows(folders, "train", "vi")
    validation = Rows(folders, "validation", "vi")
    inputs = [*folders, loaded.network.encoder, loaded.network.vectors, config]

    def new_task() -> DetectorTask:
        return DetectorTask(new_detector(loaded, training), training, validation)

    output = Output(folder=out, card=DetectorCard, overwrite=overwrite, inputs=inputs)
    return train(new_task, loaded.training, output, progress)
