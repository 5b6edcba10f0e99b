"""`gecforge.train_detector`: from datasets and a config to a model's folder."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from gecforge.modeling.batching import IGNORED, Batcher, Slot
from gecforge.modeling.detector_scores import gold_labels
from gecforge.modeling.networks.checker.corpus import knowledge_of
from gecforge.modeling.networks.checker.examples import EXAMPLE_COLUMNS, Window, checker_examples
from gecforge.modeling.networks.token_tagger.network import Tagger
from gecforge.modeling.networks.token_tagger.vectors import commonest_words, start_vectors
from gecforge.modeling.networks.tokens.inputs import Batch, Encoded
from gecforge.modeling.networks.tokens.model import Model
from gecforge.modeling.networks.tokens.words import stored_entry
from gecforge.modeling.phases import phase
from gecforge.modeling.training.checkpoints import State, weight_bytes
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.fitting import fit
from gecforge.modeling.training.provenance import training_data
from gecforge.modeling.training.runs import (
    Output,
    config_name,
    explain_config,
    load_config,
    measure_on,
    train,
    training_rows,
)
from gecforge.modeling.training.stepping import Divisible
from gecforge.modeling.training.trainer import Planned, Progress
from gecforge.pipelines.languages.features import token_features
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike, listed

CONFIGS = Path(__file__).parent / "configs" / "detector"
_MOST_VALIDATION_ROWS = 30_000


def _labelled_tokens(batch: Batch) -> int:
    assert batch.labels is not None
    return int((batch.labels != IGNORED).sum())


def _batches_of_parts(make: Callable[[Slot], Batch], whole: Slot, parts: list[Slot]) -> list[Batch]:
    """A checker guesses a sample of a batch's words. Its parts must guess those very words, and no sample of theirs."""
    batches = list(map(make, parts))
    if batches[0].lessons is None:
        return batches
    lessons = make(whole).lessons
    start = 0
    for at, batch in enumerate(batches):
        places = lessons.guessed_at - start
        is_here = (places >= 0) & (places < batch.words.numel())
        guessed = {"guessed_at": places[is_here], "guessed_words": lessons.guessed_words[is_here]}
        batches[at] = batch._replace(lessons=batch.lessons._replace(**guessed))
        start += batch.words.numel()
    return batches


class DetectorTask:
    """A detector and its rows, as the trainer needs them."""

    def __init__(self, model: Model, training: Rows, validation: Rows) -> None:
        self._model = model
        self._training = training.labelled_like(model.card.labels)
        self._validation = validation.labelled_like(model.card.labels)
        sample = validation.at_most(_MOST_VALIDATION_ROWS)
        self.network = model.network
        self.card = model.card
        self.rows = training.size
        self.validation_rows = sample.size
        self.measure = measure_on("F0.5", sample, validation)

    @property
    def model_bytes(self) -> int:
        return weight_bytes(self.network) + sum(array.nbytes for array in self._model._counts or ())

    def _examples(self, shuffler: np.random.Generator) -> Iterator[tuple[Encoded, np.ndarray]]:
        """One epoch's windows of rows, each with its tokens' labels."""
        reader = self._model.checker_reader
        for table in self._training.windows(["text", "labels", *(EXAMPLE_COLUMNS if reader else ())], shuffler):
            texts = Text.from_arrow(table["text"])
            tokens = self._model.reader.language.tokenize(texts)
            labels = gold_labels(table, tokens.spans.size)
            if reader is None:
                yield self._model.reader.read(tokens), labels
            else:
                yield checker_examples(reader, self._training, Window(table, texts, tokens, labels), shuffler)

    def batches(self, shuffler: np.random.Generator) -> Iterator[Planned]:
        batcher = Batcher(
            is_padded=self._model.pads_batches,
            rows=self.card.config.training.batch,
            tokens=self.card.config.batch_tokens,
            widest=self._model.reader.widest,
            is_training=True,
        )
        for encoded, labels in self._examples(shuffler):
            slots = encoded.plan(batcher, shuffler.permutation(len(encoded.runs.starts)))
            make = partial(encoded.batch, is_padded=batcher.is_padded, labels=labels)
            for at in shuffler.permutation(len(slots)):
                slot = slots[at]
                sentences = int(encoded.runs.opens_sentence[slot.members].sum())
                divisible = Divisible(slot, partial(_batches_of_parts, make, slot), _labelled_tokens)
                yield Planned(sentences, partial(make, slot), divisible)

    def validate(self) -> float:
        return fit(self._model, self._validation, _MOST_VALIDATION_ROWS)

    def save(self, folder: Path) -> None:
        self._model.save(folder)


def new_detector(config: DetectorConfig, rows: Rows) -> Model:
    """Untrained, with the labels of these rows, and what its network needs to know of their words."""
    shape = config.network
    encoder = tokenizer = None
    if shape.encoder:
        with phase("Loading the encoder"):
            from gecforge.modeling.encoders import pretrained  # transformers takes seconds to import

            encoder, tokenizer = pretrained(shape.encoder, shape.layers)
    card = DetectorCard(
        labels=rows.labels,
        config=config,
        vocabulary=[],
        datasets=rows.signatures,
        redrawn=rows.redrawn,
        training_data=training_data(rows.manifests),
    )
    if shape.kind == "checker":
        with phase("Counting the corpus"):
            vocabulary, phrases, counts = knowledge_of(rows)
            torch.manual_seed(config.training.seed)
            card = card.model_copy(update={"vocabulary": vocabulary, "phrases": phrases})
            return Model(card, encoder, tokenizer, counts)
    with phase("Building the vocabulary"):
        words = [] if shape.encoder else commonest_words(rows, shape)
        torch.manual_seed(config.training.seed)
        vocabulary = [stored_entry(word, token_features(rows.lang)) for word in words]
        model = Model(card.model_copy(update={"vocabulary": vocabulary}), encoder, tokenizer)
    if shape.vectors and isinstance(model.network, Tagger):
        with phase("Preparing the word vectors"):
            start_vectors(model.network.vectors, words, rows, config)
    return model


def train_detector(
    data: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    config: PathLike | DetectorConfig | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    fresh_errors: bool | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> State:
    """Train on the datasets' training rows, and keep the epoch that does best on their validation rows.

    A run that was stopped goes on when it is called again.
    """
    folders = listed(data)
    settings = {"minutes": minutes, "seed": seed, "fresh_errors": fresh_errors}
    loaded = load_config(DetectorConfig, CONFIGS, config, training=settings)
    if contradiction := loaded.contradiction():
        raise GecforgeError(f"{config_name(config)}: {contradiction}")
    explanation = explain_config(config)
    Rows(folders, "train", "vi")  # Unfit datasets are refused before the run says anything.
    validation = Rows(folders, "validation", "vi")
    inputs = [*folders, loaded.network.encoder, loaded.network.vectors, config]

    def new_task() -> DetectorTask:
        training = training_rows(folders, "vi", loaded.training)
        return DetectorTask(new_detector(loaded, training), training, validation)

    output = Output(folder=out, card=DetectorCard, overwrite=overwrite, inputs=inputs)
    return train(new_task, loaded.training, output, progress, explanation)
