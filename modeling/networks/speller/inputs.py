"""Turn sentences into the speller's inputs, by the same code in training and prediction."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gecforge.modeling.batching import Ragged, Slot
from gecforge.modeling.networks.characters.vocabulary import END, FRAME, PAD, START, Vocabulary
from gecforge.pipelines.languages.features import CharacterFeatures, OutputVocabulary
from gecforge.pipelines.text.batch import Text, offsets_of, ranges

SPELLING_FRAME = FRAME + 1  # with the full stop that `framed_code_points` may add
_EDGE = ord("\n")


class SpellerBatch(NamedTuple):
    """A batch. All but `ids` are by place, counted through all rows."""

    ids: Tensor  # [sentence, place], in the encoder's vocabulary
    columns: Tensor  # of what was typed, even where `ids` has it masked
    features: Tensor  # this and the next two are the `LexiconFeatures`
    candidates: Tensor
    candidate_features: Tensor
    right: Tensor | None = None  # in training, the columns that were meant

    def at(self, places: Tensor) -> "SpellerBatch":
        """Keep only these places. `ids` stays whole."""
        by_place = self.columns, self.features, self.candidates, self.candidate_features
        return SpellerBatch(self.ids, *(tensor[places] for tensor in by_place))


def framed_code_points(sentences: Text, language: CharacterFeatures, endings: Text | None = None) -> Ragged:
    """Add a place before and after each sentence, and a full stop if it (or its row of `endings`) ends in a word.

    The encoder has seen few texts without one, and would take a query's last character for a mistyped mark.
    """
    endings = endings or sentences
    lengths = sentences.ends - sentences.starts
    last_chars = np.append(endings.chars, _EDGE)[np.where(lengths > 0, endings.ends - 1, -1)]
    needs_stop = language.is_in_word(last_chars)
    offsets = offsets_of(lengths + FRAME + needs_stop)
    values = np.full(offsets[-1], _EDGE, np.uint32)
    values[offsets[1:][needs_stop] - 2] = ord(language.FULL_STOP)
    firsts = offsets[:-1] + 1
    values[ranges(firsts, firsts + lengths)] = sentences.chars[ranges(sentences.starts, sentences.ends)]
    return Ragged(values, offsets)


def read(sentences: Ragged, slot: Slot, vocabulary: Vocabulary, outputs: OutputVocabulary) -> SpellerBatch:
    """Make the slot's batch, of sentences from `framed_code_points`."""
    code_points = sentences.padded(slot, _EDGE)
    lengths = np.pad(sentences.lengths_of(slot.members), (0, slot.rows - len(slot.members)))
    ids = vocabulary.ids(code_points).astype(np.int64)
    ids[:, 0] = START
    ids[np.arange(slot.rows), lengths - 1] = END
    ids[np.arange(slot.width) >= lengths[:, None]] = PAD
    flat = code_points.ravel()
    return SpellerBatch(*map(torch.from_numpy, (ids, outputs.columns(flat), *outputs.lexicon_features(flat))))
