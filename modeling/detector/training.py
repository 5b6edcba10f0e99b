"""`gecforge.train_detector`: from datasets and a config to a model's folder."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from gecforge.modeling.data import Rows, same_length_batches
from gecforge.modeling.detector.detector import Detector
from gecforge.modeling.detector.evaluation import fit_threshold, gold_labels
from gecforge.modeling.detector.inputs import Batch
from gecforge.modeling.detector.vectors import start_vectors, vocabulary
from gecforge.modeling.runs import load_config, train
from gecforge.modeling.trainer import Progress, State
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.model import Card, DetectorCard, DetectorConfig
from gecforge.storage.paths import PathLike, listed

CONFIGS = Path(__file__).parent / "configs"


class _Task:
    def __init__(self, detector: Detector, training: Rows, validation: Rows) -> None:
        self.network: torch.nn.Module = detector.network
        self.rows = training.size
        self.card: Card = detector.card
        self._detector, self._training, self._validation = detector, training, validation

    def batches(self, size: int, shuffler: np.random.Generator) -> Iterator[tuple[int, Callable[[], Batch]]]:
        for table in self._training.windows(["text", "labels"], shuffler):
            encoded = self._detector.reader.read(Text.from_arrow(table["text"]))
            labels, order = gold_labels(table, encoded.tokens.spans.size), shuffler.permutation(len(encoded.lengths))
            batches = same_length_batches(encoded.lengths[order], encoded.piece_counts[order], size)
            for runs in (order[batches[at]] for at in shuffler.permutation(len(batches))):
                yield (
                    int(encoded.opens_sentence[runs].sum()),
                    partial(encoded.batch, runs, self._detector.device, labels),
                )

    def validate(self) -> float:
        threshold, score = fit_threshold(self._detector, self._validation)
        self._detector.card = self._detector.card.model_copy(update={"threshold": threshold})
        return score

    def save(self, folder: Path) -> None:
        self._detector.save(folder)


def _new_detector(config: DetectorConfig, rows: Rows) -> Detector:
    shape, encoder, tokenizer = config.network, None, None
    if shape.encoder:
        from gecforge.modeling.encoders import pretrained  # transformers takes seconds to import

        encoder, tokenizer = pretrained(shape.encoder, shape.layers)
    words = [] if shape.encoder else vocabulary(rows, shape)
    torch.manual_seed(config.training.seed)
    detector = Detector(
        DetectorCard(labels=rows.labels, config=config, vocabulary=words, datasets=rows.signatures),
        encoder,
        tokenizer,
    )
    if shape.vectors:
        start_vectors(detector.network.vectors, words, rows, shape, config.training.seed)
    return detector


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
    training, validation = (Rows(folders, split, "vi") for split in ("train", "validation"))
    inputs = [*folders, loaded.network.encoder, loaded.network.vectors, config]

    def task() -> _Task:
        return _Task(_new_detector(loaded, training), training, validation)

    return train(task, DetectorCard, loaded.training, out, overwrite, inputs, progress)
