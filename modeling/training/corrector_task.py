"""`gecforge.train_corrector`: from datasets and a config to a model's folder."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from gecforge.modeling.batching import IGNORED, Batcher, Slot
from gecforge.modeling.devices import batch_to_device, device_of, is_accelerator, predicting, training_precision
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.characters.model import Model, signature
from gecforge.modeling.networks.characters.vocabulary import FRAME, PAD, commonest_characters
from gecforge.modeling.networks.edit_tagger.examples import TaggedExamples
from gecforge.modeling.networks.reverse.examples import ReverseExamples
from gecforge.modeling.networks.reverse.network import ReverseTagger
from gecforge.modeling.networks.reverse.sampling import Sampler, fitted_threshold
from gecforge.modeling.networks.seq2seq.examples import PairExamples
from gecforge.modeling.networks.seq2seq.network import Pairs
from gecforge.modeling.networks.seq2seq.search import position_limit
from gecforge.modeling.networks.speller.examples import SpelledExamples
from gecforge.modeling.networks.speller.network import Speller
from gecforge.modeling.networks.speller.reading import Typed
from gecforge.modeling.phases import counted, phase
from gecforge.modeling.training.checkpoints import State, weight_bytes
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.defaults import config_for
from gecforge.modeling.training.monitoring import log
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
from gecforge.modeling.training.thresholds import basis_of
from gecforge.modeling.training.trainer import Planned, Progress, join_processes
from gecforge.modeling.training.validation import validate
from gecforge.pipelines.languages.features import character_features
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig, Script
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.model_card import read_card
from gecforge.storage.paths import PathLike, listed

CONFIGS = Path(__file__).parent / "configs" / "corrector"
_MOST_VALIDATION_ROWS = 2000  # A base-size tagger takes minutes for these on a processor.
_MORE_COLUMNS = {"tagger": ["edits"], "speller": ["source"]}
_SCRIPT_ROWS = 5000  # that say which scripts a model learns


def _loss_terms(batch: Any) -> int:
    """Count the places over which the loss of a batch is a mean."""
    if isinstance(batch, Typed):
        assert batch.right is not None
        return int((batch.right != IGNORED).sum())
    places = batch.target[:, 1:] if isinstance(batch, Pairs) else batch.numbers
    return int((places != PAD).sum())


def _batches_of_parts(make: Callable[[Slot], Any], parts: list[Slot]) -> list[Any]:
    return list(map(make, parts))


class CorrectorTask:
    """A corrector and its rows, as the trainer needs them."""

    def __init__(self, model: Model, training: Rows, validation: Rows) -> None:
        self._model = model
        self._training = training
        self._all_validation = validation
        # Real errors are what the model is for.
        scored = validation.imported() if validation.imported().size else validation
        self._validation = scored.at_most(_MOST_VALIDATION_ROWS)
        self._has_warned = False
        self.network = model.network
        self.card = model.card
        self.rows = training.size
        self.model_bytes = weight_bytes(model.network)
        self.validation_rows = self._validation.size
        self.measure = measure_on("likelihood" if model.card.config.reverse else "F0.5", self._validation, scored)

    def _examples(
        self, table: pa.Table, shuffler: np.random.Generator
    ) -> TaggedExamples | ReverseExamples | SpelledExamples | PairExamples:
        """Of the rows that are short enough, and for a speller, that keep their length."""
        lengths, target_lengths = (to_numpy(pc.utf8_length(table[side])) for side in ("text", "target"))
        is_usable = np.maximum(lengths, target_lengths) <= self._model.longest
        if isinstance(self.network, Speller):
            is_usable &= (lengths == target_lengths) & (lengths > 0)
        short = table.take(arrow(np.flatnonzero(is_usable)))
        if isinstance(self.network, Speller):
            return SpelledExamples(short, self.network, shuffler)
        if self._model.is_tagger:
            return TaggedExamples(short, self._model.vocabulary, shuffler)
        if isinstance(self.network, ReverseTagger):
            return ReverseExamples(short, self._model.vocabulary)
        return PairExamples(short, self._model.vocabulary, reverse=self.card.config.reverse)

    def _batches(self, rows: Rows, shuffler: np.random.Generator) -> Iterator[Planned]:
        characters = self.card.config.batch_characters
        if characters and isinstance(self.network, ReverseTagger):
            characters = -(-characters // 2)  # It reads both sides of each row.
        batcher = Batcher(
            is_padded=is_accelerator(device_of(self.network)),
            rows=self.card.config.training.batch,
            tokens=characters,
            widest=position_limit(self.network),
            is_training=True,
        )
        columns = ["text", "target", *_MORE_COLUMNS.get(self.card.config.network.kind, ())]
        for table in rows.windows(columns, shuffler):
            examples = self._examples(table, shuffler)
            # The places that a tagger's masked edits add may take a row past its encoder's limit after all.
            order = shuffler.permutation(np.flatnonzero(examples.lengths <= batcher.widest))
            slots = batcher.plan(examples.lengths[order], FRAME)
            make = partial(examples.batch, is_padded=batcher.is_padded)
            for at in shuffler.permutation(len(slots)):
                slot = slots[at]._replace(members=order[slots[at].members])
                divisible = Divisible(slot, partial(_batches_of_parts, make), _loss_terms)
                yield Planned(len(slot.members), partial(make, slot), divisible)

    def batches(self, shuffler: np.random.Generator) -> Iterator[Planned]:
        passed_over = self.rows
        for planned in self._batches(self._training, shuffler):
            passed_over -= planned.rows
            yield planned
        if passed_over and not self._has_warned:
            cause = f"are over {self._model.longest} characters"
            cause += " or change their length" if isinstance(self.network, Speller) else ""
            log.warning(f"{passed_over:,} training rows {cause}, and were left out.")
            self._has_warned = True

    def _likelihood(self) -> float:
        """The geometric mean of the probabilities that it gives what was really written, in percent."""
        loss = torch.zeros((), device=device_of(self.network))
        characters = 0
        batches = self._batches(self._validation, np.random.default_rng(0))
        with predicting(self.network):
            for planned in counted(batches, self._validation.size, "rows", lambda planned: planned.rows):
                batch = planned.make()
                count = _loss_terms(batch)
                loss += self.network(batch_to_device(batch, loss.device)) * count
                characters += count
        return 100 * math.exp(-loss.item() / characters) if characters else 0.0

    def validate(self) -> float:
        if isinstance(self.network, ReverseTagger):
            sampler = Sampler(self.network, self._model.vocabulary, threshold=0, longest=self._model.longest)
            with phase("fitting the threshold"):
                threshold = within_memory(self.network, partial(fitted_threshold, sampler, self._validation))
            self._model.card = self.card.model_copy(update={"threshold": threshold})
        if self.card.config.reverse:
            # Many errors would do, so F0.5 against the real ones would say little.
            with phase("scoring"):
                return within_memory(self.network, self._likelihood)
        basis = basis_of(self._all_validation, _MOST_VALIDATION_ROWS)
        threshold, score = validate(self._model, self._validation, basis)
        self._model.card = self.card.model_copy(update={"threshold": threshold})
        return score

    def save(self, folder: Path) -> None:
        self._model.save(folder)


def _frozen(model: Model) -> Model:
    """With its encoder's embeddings and first `frozen_layers` left out of training."""
    encoder = model.network.encoder
    layers = model.card.config.network.frozen_layers
    if encoder is not None and layers:
        for module in (encoder.base_model.embeddings, *encoder.base_model.encoder.layer[:layers]):
            module.requires_grad_(False)
    if model.family == "speller" and training_precision(join_processes().device) == torch.bfloat16:
        # Mixed precision would otherwise round these anew in every step, which takes a tenth of it on a processor.
        for module in model.network.modules():
            if isinstance(module, torch.nn.Linear) and not module.weight.requires_grad:
                module.bfloat16()
    return model


def _scripts_of(rows: Rows) -> tuple[Script, ...]:
    sample = next(rows.at_most(_SCRIPT_ROWS).windows(["target"]))
    return cast(tuple[Script, ...], character_features(rows.lang).known_scripts(Text.from_arrow(sample["target"])))


def new_model(config: CorrectorConfig, rows: Rows) -> Model:
    """Untrained, with its encoder's characters, or else those of these rows."""
    shape = config.network
    bert = None
    needs_bert = shape.kind in ("tagger", "speller")
    with phase("Loading the encoder" if shape.encoder else "Building the vocabulary"):
        if shape.encoder or needs_bert:
            # transformers takes seconds to import.
            from gecforge.modeling.networks.characters.bert import character_bert, random_bert
        if shape.encoder:
            bert, characters = character_bert(shape.encoder, shape.layers)
        else:
            characters = commonest_characters(rows)
    torch.manual_seed(config.training.seed)
    if needs_bert and not shape.encoder:
        bert = random_bert(shape, characters)
    with phase("Building the network"):
        language = character_features(rows.lang)
        scripts = _scripts_of(rows)
        card = CorrectorCard(
            config=config,
            vocabulary=characters,
            scripts=scripts,
            repertoire=language.output_characters(characters, scripts) if shape.kind == "speller" else "",
            datasets=rows.signatures,
            redrawn=rows.redrawn,
            training_data=training_data(rows.manifests),
        )
        model = Model(card, bert)
        if isinstance(model.network, Speller):
            model.network.repertoire.relate()
    return _frozen(model)


def _continued_model(folder: PathLike, config: CorrectorConfig, rows: Rows) -> Model:
    """The network is that model's own; the config says how to train it further."""
    with phase("Loading the model to start from"):
        model = Model.load(folder)
    config = config.model_copy(update={"network": model.card.config.network})
    changes = {
        "config": config,
        "datasets": rows.signatures,
        "redrawn": rows.redrawn,
        "training_data": training_data(rows.manifests, model.card),
        "started_from": signature(folder),
    }
    model.card = model.card.model_copy(update=changes)
    return _frozen(model)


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
    loaded = load_config(
        CorrectorConfig,
        CONFIGS,
        chosen,
        training={"minutes": minutes, "seed": seed, "fresh_errors": fresh_errors},
        network={"encoder": encoder and str(encoder)},
    )
    loaded = loaded.model_copy(update={"reverse": reverse or loaded.reverse})
    if start_from:
        _check_start(start_from, loaded, is_config_named=config is not None)
    elif contradiction := loaded.contradiction():
        raise GecforgeError(f"{config_name(config)}: {contradiction}")
    why_a_speller = "the model to start from is a speller" if start_from else "the datasets hold only typos"
    explanation = explain_config(config, chosen, "" if chosen is config else why_a_speller)
    Rows(folders, "train", "zh")  # Unfit datasets are refused before the run says anything.
    validation = Rows(folders, "validation", "zh")

    def new_task() -> CorrectorTask:
        training = training_rows(folders, "zh", loaded.training)
        model = _continued_model(start_from, loaded, training) if start_from else new_model(loaded, training)
        return CorrectorTask(model, training, validation)

    inputs = [*folders, loaded.network.encoder, config, start_from]
    output = Output(folder=out, card=CorrectorCard, overwrite=overwrite, inputs=inputs)
    return train(new_task, loaded.training, output, progress, explanation)
