"""The speller's network: a noisy-channel model, which scores every character at every place.

A score is the encoder's own log-probability of that character, which is good before any training, and two learned
bonuses: for its relation to what was typed, and for the word that it would make.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.batching import IGNORED
from gecforge.modeling.networks.characters.adapters import adapt
from gecforge.modeling.networks.characters.vocabulary import MASK, Vocabulary, visible_places
from gecforge.modeling.networks.speller.inputs import SpellerBatch
from gecforge.pipelines.languages.features import CANDIDATE_FEATURES, GAIN, NATS, OUTSIDE, WORD_FEATURES
from gecforge.schemas.corrector import CorrectorCard

_HEAD_WIDTH = 64
_OWN_FEATURES = 4  # of a place, beside the word list's
# BERT was trained to keep half of the characters that it saw, so it favours what was typed by about this much.
_PRETRAINED_LEAD_OF_TYPED = 7.0
_FIRST_WEIGHT_OF_GAIN = 0.25
_WEIGHT_OF_GUESSING = 0.3  # At 1, that loss would be several times the one of correcting.
_STATE_SCALE = 0.1  # The state has a hundred times as many channels as there are features, and would drown them.


def _zeroed(layer: nn.Linear) -> nn.Linear:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


def _cut_head(encoder: Any, ids: Tensor) -> None:
    """Leave the masked-language head only these outputs."""
    head = encoder.cls.predictions
    head.bias = None  # Its decoder has its own, and an unused one would stall several processes.
    head.decoder.weight = nn.Parameter(head.decoder.weight.detach()[ids])
    head.decoder.bias = nn.Parameter(head.decoder.bias.detach()[ids])
    head.decoder.out_features = len(ids)


class Speller(nn.Module):
    """Scores what was meant at each place. `encoder` is a BERT with its masked-language head."""

    relations: Tensor
    commonness: Tensor

    def __init__(self, encoder: Any, vocabulary: Vocabulary, card: CorrectorCard) -> None:
        super().__init__()
        config = card.config
        self.settings = config.speller
        self.encoder = encoder
        self.vocabulary = vocabulary
        self.outputs = outputs = vocabulary.language.output_vocabulary(card.repertoire)
        _cut_head(encoder, torch.from_numpy(vocabulary.ids(outputs.code_points)).long())
        for module in encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.network.dropout
        if config.network.adapter_rank:
            adapt(encoder, config.network.frozen_layers, config.network.adapter_rank)
        # This shares its memory with the output vocabulary's, so loading the weights fills both.
        self.register_buffer("relations", torch.from_numpy(outputs.relations))
        self.register_buffer("commonness", torch.from_numpy(outputs.log_counts / NATS - 1))
        priors = torch.from_numpy(outputs.log_priors).repeat(2, 1)
        priors[0, -1] -= _PRETRAINED_LEAD_OF_TYPED  # The last relation is that of a character to itself.
        self.priors = nn.Parameter(priors)  # [(seen, masked), relation]
        self.from_state = nn.Linear(encoder.config.hidden_size, _HEAD_WIDTH)
        self.from_features = nn.Linear(WORD_FEATURES + _OWN_FEATURES, _HEAD_WIDTH)
        self.to_relations = _zeroed(nn.Linear(_HEAD_WIDTH, len(outputs.log_priors)))
        self.to_commonness = _zeroed(nn.Linear(_HEAD_WIDTH, 1))
        self.to_options = nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH)
        self.from_option = nn.Linear(CANDIDATE_FEATURES + 1, _HEAD_WIDTH)
        self.to_word_bonus = _zeroed(nn.Linear(_HEAD_WIDTH, 1))

    def states(self, ids: Tensor) -> Tensor:
        """Give the encoder's states as [place, channel], with the places counted through all rows."""
        output = self.encoder.bert(input_ids=ids, attention_mask=visible_places(ids))
        return output.last_hidden_state.flatten(0, 1)

    def log_probabilities(self, states: Tensor) -> Tensor:
        """Give the log-probabilities of the masked-language head, as [place, column]."""
        return self.encoder.cls(states).float().log_softmax(dim=-1)

    def scores(self, states: Tensor, log_probabilities: Tensor, typed: SpellerBatch, is_masked: Tensor) -> Tensor:
        """Score each character as the one that was meant, as [place, column]."""
        detached = log_probabilities.detach()
        own_features = [
            is_masked.float(),
            self.commonness[typed.columns],
            detached.gather(1, typed.columns[:, None])[:, 0] / NATS,
            detached.amax(dim=1),
        ]
        features = torch.cat([typed.features, torch.stack(own_features, dim=1)], dim=1)
        place = functional.gelu(self.from_state(states) * _STATE_SCALE + self.from_features(features))
        by_relation = torch.where(is_masked[:, None], self.priors[1], self.priors[0]) + self.to_relations(place)
        scores = log_probabilities + by_relation.gather(1, self.relations[typed.columns].long())
        scores = scores.addcmul_(self.to_commonness(place).float(), self.commonness)

        of_candidates = detached.gather(1, typed.candidates)[..., None] / NATS
        hidden = self.from_option(torch.cat([typed.candidate_features, of_candidates], dim=-1))
        learned = self.to_word_bonus(functional.gelu(hidden + self.to_options(place)[:, None]))[..., 0]
        bonus = learned + _FIRST_WEIGHT_OF_GAIN * NATS * typed.candidate_features[..., GAIN].clamp(min=0)
        return scores.scatter_add_(1, typed.candidates, bonus * (typed.candidates != OUTSIDE))

    def forward(self, batch: SpellerBatch) -> Tensor:
        """Give the mean loss of the batch's places. At masked ones, the encoder must also guess without any bonus."""
        assert batch.right is not None
        is_masked = batch.ids.flatten() == MASK
        states = self.states(batch.ids)
        log_probabilities = self.log_probabilities(states)
        scores = self.scores(states, log_probabilities, batch, is_masked)
        loss = functional.cross_entropy(scores, batch.right, reduction="sum")
        guessing = functional.nll_loss(log_probabilities, batch.right.masked_fill(~is_masked, IGNORED), reduction="sum")
        return (loss + _WEIGHT_OF_GUESSING * guessing) / (batch.right != IGNORED).sum().clamp(min=1)
