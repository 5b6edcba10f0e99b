"""The edit tagger's network.

It says of each character whether to keep, delete or replace it, and how many to append. The characters to write come
from the encoder's own masked-language head, which knows most of them before any training.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.networks.characters.vocabulary import PAD, SPECIALS, Vocabulary, visible_places

KEEP, DELETE, REPLACE = range(3)
_ACTIONS = 3
MOST_APPENDED = 2  # in one round
_JUDGE_WIDTH = 256
_FIRST_LEAD_OF_NO_EDIT = 4.0  # Most characters are right, so training starts from about 96% for that.
_FIRST_SOUND_BONUS = 1.5


class EditBatch(NamedTuple):
    """A training batch. The first three are [sentence, place]; the rest list the places where a character is due."""

    ids: Tensor
    actions: Tensor
    appended: Tensor
    written_at: Tensor  # counted through all rows
    origins: Tensor  # the wrong character there, even if it is masked; PAD where one is missing
    written: Tensor


class CharacterEncoder(nn.Module):
    """What taggers of both directions are built on. `encoder` is a BERT with its masked-language head."""

    sounds: Tensor

    def __init__(self, encoder: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.cls.predictions.bias = None  # Its decoder has its own, and an unused one would stall several processes.
        # A wrong character often sounds like the right one, which the encoder cannot know.
        groups = np.pad(vocabulary.language.sound_groups(vocabulary.characters), ((0, 0), (SPECIALS, 0)))
        self.register_buffer("sounds", torch.from_numpy(groups))
        self.sound_bonus = nn.Parameter(torch.full((len(groups),), _FIRST_SOUND_BONUS))

    def states(self, ids: Tensor) -> Tensor:
        """Give the encoder's states, as [sentence, place, channel]."""
        return self.encoder.bert(input_ids=ids, attention_mask=visible_places(ids)).last_hidden_state

    def characters(self, states: Tensor, origins: Tensor) -> Tensor:
        """Score what to write in place of the origins, from their states, which are [place, channel]."""
        origin_sounds = self.sounds[:, origins, None]
        sounds_alike = (origin_sounds == self.sounds[:, None]) & (origin_sounds > 0)
        bonus = (sounds_alike * self.sound_bonus[:, None, None]).sum(dim=0)
        return self.encoder.cls(states).float() + bonus.scatter(1, origins[:, None], 0.0)


class EditTagger(CharacterEncoder):
    """Predicts the edits that make a wrong text right."""

    def __init__(self, encoder: Any, vocabulary: Vocabulary, dropout: float) -> None:
        super().__init__(encoder, vocabulary)
        hidden = nn.Linear(2 * encoder.config.hidden_size, _JUDGE_WIDTH)
        output = nn.Linear(_JUDGE_WIDTH, _ACTIONS + MOST_APPENDED + 1)
        with torch.no_grad():
            output.bias[[KEEP, _ACTIONS]] = _FIRST_LEAD_OF_NO_EDIT
        self.judge = nn.Sequential(nn.Dropout(dropout), hidden, nn.GELU(), output)

    def decisions(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Score each place's action, and how many characters follow it."""
        with_next = torch.cat([states, states.roll(-1, dims=1)], dim=-1)
        scores = self.judge(with_next).float()
        return scores[..., :_ACTIONS], scores[..., _ACTIONS:]

    def forward(self, batch: EditBatch) -> Tensor:
        """Give the mean loss of the batch's places."""
        states = self.states(batch.ids)
        actions, appended = self.decisions(states)
        characters = self.characters(states.flatten(0, 1).index_select(0, batch.written_at), batch.origins)
        loss = functional.cross_entropy(actions.flatten(0, 1), batch.actions.flatten(), reduction="sum")
        loss = loss + functional.cross_entropy(appended.flatten(0, 1), batch.appended.flatten(), reduction="sum")
        loss = loss + functional.cross_entropy(characters, batch.written, reduction="sum")
        return loss / (batch.ids != PAD).sum()
