"""The encoder-decoders of the Chinese paper, which write each sentence anew. In reverse, they make errors."""

from typing import Any

import numpy as np
import pyarrow as pa

from gecforge.modeling.networks.characters.model import CharacterModel
from gecforge.modeling.networks.characters.vocabulary import PAD
from gecforge.modeling.networks.seq2seq.decoding import Decoding
from gecforge.modeling.networks.seq2seq.examples import PairExamples
from gecforge.modeling.networks.seq2seq.network import EncoderDecoder


class Seq2SeqModel(CharacterModel):
    REWRITER = Decoding
    has_threshold = False

    def error_maker(self, threshold: float) -> Decoding:
        return Decoding([self])

    def _network(self, masked_bert: Any) -> EncoderDecoder:
        bert = masked_bert.bert if self.card.has_encoder_files else None
        return EncoderDecoder(self.card.config.network, self.vocabulary.size, bert)

    def _encoded(self, table: pa.Table, shuffler: np.random.Generator) -> PairExamples:
        return PairExamples(table, self.vocabulary, reverse=self.makes_errors)

    def _loss_terms(self, batch: Any) -> int:
        return int((batch.target[:, 1:] != PAD).sum())
