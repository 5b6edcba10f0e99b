"""What an encoder-decoder learns from a table of rows."""

import numpy as np
import pyarrow as pa
import torch

from gecforge.modeling.batching import Slot
from gecforge.modeling.networks.characters.vocabulary import PAD, Vocabulary, framed
from gecforge.modeling.networks.seq2seq.network import PairBatch
from gecforge.pipelines.text.batch import Text


class PairExamples:
    """Each row's text as the source and its target as the output, or with `reverse` the other way round."""

    def __init__(self, table: pa.Table, vocabulary: Vocabulary, *, reverse: bool) -> None:
        texts = framed(vocabulary.encode(Text.from_arrow(table["text"])))
        targets = framed(vocabulary.encode(Text.from_arrow(table["target"])))
        self._sides = (targets, texts) if reverse else (texts, targets)
        self.lengths = np.maximum(texts.lengths, targets.lengths)

    def batch(self, slot: Slot, *, is_padded: bool) -> PairBatch:
        sides = []
        for side in self._sides:
            width = slot.width if is_padded else int(side.lengths_of(slot.members).max())
            sides.append(torch.from_numpy(side.padded(slot._replace(width=width), PAD)))
        return PairBatch(*sides)
