"""The reverse tagger's network.

Of a right sentence it says where each type of error would start, how long it would be, and what would be written.
Of a sentence that may be wrong it says where it is. That tells a sampled error from another way of saying the same.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.batching import Ragged
from gecforge.modeling.networks.characters.vocabulary import PAD, UNKNOWN, Vocabulary, framed
from gecforge.modeling.networks.edit_tagger.network import CharacterEncoder
from gecforge.pipelines.text.batch import Text

TYPES = ("selection", "redundant", "missing", "order")
SELECTION, REDUNDANT, MISSING, ORDER, NO_ERROR = range(len(TYPES) + 1)

# 98% of the edits in CGED's pairs are within these two.
LONGEST_SPAN = 8  # characters that are replaced or left out, or that make one of two parts that trade places
MOST_WRITTEN = 4

# Each place has one choice of a size, from 1 to LONGEST_SPAN, for each of these. The first four are spans that start
# there. The rest are how many characters to write in place of 0, 1, 2, and 3 or more.
REPLACED, LEFT_OUT, FIRST_PART, SECOND_PART, _FIRST_COUNT = range(5)
_REMOVED_CLASSES = 4
SIZE_CHOICES = _FIRST_COUNT + _REMOVED_CLASSES

_HEAD_WIDTH = 512
_FIRST_LEAD_OF_NO_ERROR = 4.0  # Most characters are right, so training starts from over 90% for that.
_IMPOSSIBLE = -1e4  # as a score. Infinity would turn a gradient into NaN.


class Decisions(NamedTuple):
    """Scores, by [sentence, place]."""

    types: Tensor  # of the error that starts here, and last of none. A redundant word goes before this place.
    sizes: Tensor  # [..., choice, size - 1]
    verdicts: Tensor  # that the text is right here, and that it is wrong


class Letters(NamedTuple):
    """Characters to write, as arrays or tensors of one length."""

    places: Any  # of the character that each replaces, or else goes before
    origins: Any  # the character that it replaces, or PAD
    previous: Any  # what the same error has just written, or PAD
    roles: Any  # its number among all the steps of all the shapes of error

    @classmethod
    def of(
        cls, ids: np.ndarray, starts: np.ndarray, sizes: tuple[np.ndarray, np.ndarray], steps: Any, previous: Any
    ) -> "Letters":
        """Describe letter `steps` of errors at these places of `ids`. `sizes` are how many they remove and write."""
        removed, written = sizes
        places = starts + np.minimum(steps, np.maximum(removed - 1, 0))
        shapes = (count_choice(removed) - _FIRST_COUNT) * MOST_WRITTEN + written - 1
        return cls(places, np.where(removed > 0, ids[places], PAD), previous, shapes * MOST_WRITTEN + steps)


class ReverseBatch(NamedTuple):
    """A training batch: right sentences, and then their wrong forms. The first four are as in `Decisions`."""

    ids: Tensor
    types: Tensor
    sizes: Tensor
    verdicts: Tensor
    letters: Tensor  # [field of Letters, letter], with the places counted through all rows
    written: Tensor


def count_choice(removed: np.ndarray) -> np.ndarray:
    """Give the choice of a size that says how many characters to write in place of so many."""
    return _FIRST_COUNT + np.minimum(removed, _REMOVED_CLASSES - 1)


def encoded(texts: Text, vocabulary: Vocabulary) -> Ragged:
    """Encode and frame texts, in Simplified characters where it can, so that what is learnt holds in both scripts."""
    simplified = vocabulary.encode(vocabulary.language.to_simplified(texts))
    values = np.where(simplified.values == UNKNOWN, vocabulary.encode(texts).values, simplified.values)
    return framed(simplified._replace(values=values))


class ReverseTagger(CharacterEncoder):
    """Predicts the errors that people would put into a right text."""

    def __init__(self, encoder: Any, vocabulary: Vocabulary, dropout: float) -> None:
        super().__init__(encoder, vocabulary)
        width = encoder.config.hidden_size
        head_width = min(width, _HEAD_WIDTH)
        # Types, sizes, the ends of spans, and verdicts.
        self._outputs = (NO_ERROR + 1, SIZE_CHOICES * LONGEST_SPAN, _FIRST_COUNT, 2)
        output = nn.Linear(head_width, sum(self._outputs))
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * width, head_width), nn.GELU(), output)
        self.roles = nn.Embedding(_REMOVED_CLASSES * MOST_WRITTEN**2, head_width)
        self.into_writer = nn.Linear(3 * width, head_width)
        self.from_writer = nn.Linear(head_width, width)
        with torch.no_grad():
            types, _, _, verdicts = output.bias.split(self._outputs)
            types[NO_ERROR] = verdicts[0] = _FIRST_LEAD_OF_NO_ERROR
            self.from_writer.weight.zero_()  # So it starts from what the encoder would put there.

    def decisions(self, ids: Tensor, states: Tensor) -> Decisions:
        """A span scores by its length where it starts, and by how good an end its last character makes."""
        with_previous = torch.cat([states, states.roll(1, dims=1)], dim=-1)
        types, sizes, ends, verdicts = self.head(with_previous).float().split(self._outputs, dim=-1)
        ends = ends.masked_fill(ids[..., None] == PAD, _IMPOSSIBLE)
        ends_ahead = functional.pad(ends, (0, 0, 0, LONGEST_SPAN - 1), value=_IMPOSSIBLE).unfold(1, LONGEST_SPAN, 1)
        ends_ahead = functional.pad(ends_ahead, (0, 0, 0, _REMOVED_CLASSES))  # A count has no end.
        return Decisions(types, sizes.unflatten(-1, (SIZE_CHOICES, LONGEST_SPAN)) + ends_ahead, verdicts)

    def letters(self, states: Tensor, letters: Letters) -> Tensor:
        """Score what to write, from the [place, channel] of right sentences. They need not be read again."""
        here = states.index_select(0, letters.places)
        before = states.index_select(0, letters.places - 1)
        previous = functional.layer_norm(self.encoder.get_input_embeddings()(letters.previous), here.shape[-1:])
        hidden = self.into_writer(torch.cat([here, before, previous], dim=-1)) + self.roles(letters.roles)
        scores = self.characters(here + self.from_writer(functional.gelu(hidden)), letters.origins)
        return scores.scatter(1, letters.origins[:, None], _IMPOSSIBLE)

    def forward(self, batch: ReverseBatch) -> Tensor:
        """Give the mean loss of the batch's places."""
        states = self.states(batch.ids)
        scores = [*self.decisions(batch.ids, states), self.letters(states.flatten(0, 1), Letters(*batch.letters))]
        answers = [batch.types, batch.sizes, batch.verdicts, batch.written]
        losses = [
            functional.cross_entropy(score.flatten(0, -2), answer.flatten(), reduction="sum")
            for score, answer in zip(scores, answers, strict=True)
        ]
        return torch.stack(losses).sum() / (batch.ids != PAD).sum()
