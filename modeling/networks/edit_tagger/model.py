"""The edit tagger, which says what to delete, replace and insert, and then writes the new characters."""

import copy
from typing import Any

import numpy as np
import pyarrow as pa

from gecforge.checking.proposals import Proposer
from gecforge.modeling.networks.characters.model import CharacterModel
from gecforge.modeling.networks.edit_tagger.examples import TaggedExamples
from gecforge.modeling.networks.edit_tagger.network import EditTagger
from gecforge.modeling.networks.edit_tagger.tagging import Tagging


class EditTaggerModel(CharacterModel):
    COLUMNS = ("text", "target", "edits")
    REWRITER = Tagging

    @property
    def false_alarms(self) -> float:
        return self.card.config.false_alarms

    def trial_proposer(self) -> Proposer:
        """One round is enough to compare all thresholds."""
        trial = copy.copy(self)
        trial.card = self.card.model_copy(update={"config": self.card.config.model_copy(update={"rounds": 1})})
        return trial.proposer()

    def _network(self, masked_bert: Any) -> EditTagger:
        return EditTagger(masked_bert, self.vocabulary, self.card.config.network.dropout)

    def _encoded(self, table: pa.Table, shuffler: np.random.Generator) -> TaggedExamples:
        return TaggedExamples(table, self.vocabulary, shuffler)
