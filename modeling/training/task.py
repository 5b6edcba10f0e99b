"""A model of any kind and its rows, as the trainer needs them."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from gecforge.checking.choices import MODEL_ALONE
from gecforge.checking.proofreader import Proofreader
from gecforge.modeling.devices import batch_to_device, device_of, predicting
from gecforge.modeling.evaluation import f05_on, gold_of_rows
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.protocol import Model, Planned
from gecforge.modeling.phases import counted, log, phase
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.fitting import fit_thresholds


class Task:
    """What is trained, and on what."""

    def __init__(self, model: Model, training: Rows, validation: Rows) -> None:
        self.model = model
        self._training = training
        self._validation = validation
        is_imported = model.VALIDATION.prefers_imported and validation.imported().size
        scored = validation.imported() if is_imported else validation
        self._sample = scored.at_most(model.most_validation_rows)
        self._has_warned = False
        self.rows = training.size  # in one epoch
        self.validation_rows = self._sample.size
        self.measure = "likelihood" if model.makes_errors else "F0.5"  # what `validate` gives
        if self._sample.size < scored.size:
            self.measure += f" (on {self._sample.size:,} of {scored.size:,} rows)"

    def batches(self, shuffler: np.random.Generator) -> Iterator[Planned]:
        """Give one epoch, which depends only on the shuffler and the kind of device. It runs on another thread."""
        left_out = self.rows
        for planned in self._batches(self._training, shuffler):
            left_out -= planned.rows
            yield planned
        if left_out and not self._has_warned:
            log.warning(f"{left_out:,} training rows {self.model.unusable_rows}, and were left out.")
            self._has_warned = True

    def _batches(self, rows: Rows, shuffler: np.random.Generator) -> Iterator[Planned]:
        for table in rows.windows(list(self.model.COLUMNS), shuffler):
            batches = self.model.examples(table, rows, shuffler)
            yield from (batches[at] for at in shuffler.permutation(len(batches)))

    def validate(self) -> float:
        """Give the model's card its thresholds, and then score all that it proposes above them. Higher is better."""
        model = self.model
        if model.makes_errors:
            model.calibrate(self._sample)
            with phase("scoring"):  # Many errors would do, so F0.5 against the real ones would say little.
                return within_memory(model.network, self._likelihood)
        with phase("fitting the threshold"):
            fit_thresholds(model, self._validation, self._sample)
        with phase("scoring"):
            proofreader = Proofreader(model.proposer(), choices=MODEL_ALONE)
            return f05_on(proofreader, gold_of_rows(self._sample), model.VALIDATION.metric)

    def _likelihood(self) -> float:
        """Give the geometric mean of the probabilities of what was really written, in percent."""
        network = self.model.network
        loss = torch.zeros((), device=device_of(network))
        characters = 0
        batches = self._batches(self._sample, np.random.default_rng(0))
        with predicting(network):
            for planned in counted(batches, self._sample.size, "rows", lambda planned: planned.rows):
                assert planned.divisible
                batch = planned.make()
                count = planned.divisible.loss_terms(batch)
                loss += network(batch_to_device(batch, loss.device)) * count
                characters += count
        return 100 * math.exp(-loss.item() / characters) if characters else 0.0
