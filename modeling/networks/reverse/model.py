"""The reverse tagger, which learns from real errors to make more of them."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.characters.model import CharacterModel
from gecforge.modeling.networks.reverse.examples import ReverseExamples
from gecforge.modeling.networks.reverse.network import ReverseTagger
from gecforge.modeling.networks.reverse.sampling import Sampler, fitted_threshold
from gecforge.modeling.phases import phase
from gecforge.modeling.training.data import Rows


class ReverseModel(CharacterModel):
    COLUMNS = ("text", "target", "edits")
    sides = 2  # It reads both the target and the text.

    def error_maker(self, threshold: float) -> Sampler:
        return Sampler(self.network, self.vocabulary, threshold=threshold, longest=self.longest)

    def calibrate(self, rows: Rows) -> None:
        with phase("fitting the threshold"):
            threshold = within_memory(self.network, partial(fitted_threshold, self.error_maker(0), rows))
        self.card = self.card.model_copy(update={"threshold": threshold})

    def _network(self, masked_bert: Any) -> ReverseTagger:
        return ReverseTagger(masked_bert, self.vocabulary, self.card.config.network.dropout)

    def _encoded(self, table: pa.Table, shuffler: np.random.Generator) -> ReverseExamples:
        return ReverseExamples(table, self.vocabulary)
