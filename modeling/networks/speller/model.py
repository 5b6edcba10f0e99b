"""The speller, which replaces mistyped characters."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch

from gecforge.modeling.batching import IGNORED
from gecforge.modeling.networks.characters.model import CharacterModel
from gecforge.modeling.networks.speller.examples import SpelledExamples
from gecforge.modeling.networks.speller.inputs import SPELLING_FRAME
from gecforge.modeling.networks.speller.network import Speller
from gecforge.modeling.networks.speller.spelling import Spelling
from gecforge.pipelines.languages.features import character_features
from gecforge.schemas.corrector import CorrectorCard


class SpellerModel(CharacterModel):
    COLUMNS = ("text", "target", "source")
    REWRITER = Spelling
    frame = SPELLING_FRAME
    only_replaces = True

    @classmethod
    def _untrained(cls, card: CorrectorCard, masked_bert: Any) -> Self:
        outputs = character_features(card.lang).output_characters(card.vocabulary, card.scripts)
        model = cls(card.model_copy(update={"repertoire": outputs}), masked_bert)
        model.network.outputs.relate()
        return model

    def freeze(self, precision: torch.dtype) -> None:
        super().freeze(precision)
        if precision == torch.bfloat16:
            # Mixed precision would otherwise round these anew in every step, which takes a tenth of it on a CPU.
            for module in self.network.modules():
                if isinstance(module, torch.nn.Linear) and not module.weight.requires_grad:
                    module.bfloat16()

    @property
    def false_alarms(self) -> float:
        return self.card.config.speller.false_alarms

    def _network(self, masked_bert: Any) -> Speller:
        return Speller(masked_bert, self.vocabulary, self.card)

    def _encoded(self, table: pa.Table, shuffler: np.random.Generator) -> SpelledExamples:
        return SpelledExamples(table, self.network, shuffler)

    def _loss_terms(self, batch: Any) -> int:
        return int((batch.right != IGNORED).sum())
