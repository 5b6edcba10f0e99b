"""The paper's network and its baselines, which mark errors and suggest nothing."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.networks.tokens.inputs import TokenBatch
from gecforge.modeling.networks.tokens.layers import BiLstm, encoder_states, partly_hidden, without_padding
from gecforge.pipelines.languages.features import token_features
from gecforge.schemas.detector import DetectorCard

_IDCNN_DILATIONS = (1, 2, 1)
_IDCNN_REPEATS = 3

# A tagger's file names the weights of its BiLSTM as torch's bidirectional LSTM does.
_STORED_NAMES = {
    f"body.{direction}.{weight}": f"body.{weight}{suffix}"
    for direction, suffix in (("forwards", ""), ("backwards", "_reverse"))
    for weight in ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
}


def _rename(names: dict[str, str], network: nn.Module, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for old, new in names.items():
        if prefix + old in weights:
            weights[prefix + new] = weights.pop(prefix + old)


class _Convolution(nn.Conv1d):
    """A convolution of width 3. As one matrix product it is several times as fast on a CPU."""

    def forward(self, vectors: Tensor, is_token: Tensor | None) -> Tensor:  # type: ignore[override]
        gap = self.dilation[0]
        length = vectors.shape[1]
        padded = functional.pad(without_padding(vectors, is_token), (0, 0, gap, gap))
        windows = torch.cat([padded[:, at * gap : at * gap + length] for at in range(3)], dim=-1)
        return functional.linear(windows, self.weight.transpose(1, 2).flatten(1), self.bias)


class _Idcnn(nn.Module):
    """One block of dilated convolutions, applied several times (Strubell et al., 2017)."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.entry = _Convolution(width, channels, 3)
        self.block = nn.ModuleList()
        for gap in _IDCNN_DILATIONS:
            self.block.extend([nn.ReLU(), _Convolution(channels, channels, 3, dilation=gap)])

    def forward(self, vectors: Tensor, is_token: Tensor | None) -> Tensor:
        states = self.entry(vectors, is_token)
        for _ in range(_IDCNN_REPEATS):
            change = states
            for layer in self.block:
                change = layer(change, is_token) if isinstance(layer, _Convolution) else layer(change)
            states = states + change
        return states


class _LabelHeads(nn.Module):
    """MHAL (Pislar and Rei, 2020): one attention head for each label.

    A head's score at a token is that label's score there, and also its attention, from which the sentence is judged.
    """

    def __init__(self, width: int, labels: int, size: int = 32) -> None:
        super().__init__()
        self.shape = (labels, 3, size)
        self.project = nn.Linear(width, labels * 3 * size)
        self.judge = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1))

    def forward(self, states: Tensor, is_token: Tensor | None) -> tuple[Tensor, Tensor]:
        projected = without_padding(self.project(states).tanh(), is_token)
        queries, keys, values = projected.unflatten(-1, self.shape).unbind(-2)
        lengths = states.shape[1] if is_token is None else is_token.sum(dim=1).clamp(min=1).view(-1, 1, 1, 1)
        scores = (queries.sum(dim=1, keepdim=True) / lengths * keys).sum(dim=-1)
        attention = functional.normalize(without_padding(scores.sigmoid(), is_token), p=1, dim=1)
        heads = self.judge((attention[..., None] * values).sum(dim=1))[..., 0]
        return scores, torch.stack([heads[:, 0], heads[:, 1:].amax(dim=1)], dim=1)


class Tagger(nn.Module):
    """An encoder or a table of vectors, then the features, a body, and a head that scores the labels."""

    def __init__(self, card: DetectorCard, encoder: Any = None) -> None:
        super().__init__()
        shape = card.config.network
        labels = len(card.labels)
        language = token_features(card.lang)
        self.encoder = encoder
        self.dropout = nn.Dropout(shape.dropout)
        if encoder is None:
            self.vectors = nn.Embedding(len(card.vocabulary) + 1, shape.width)
            nn.init.normal_(self.vectors.weight, std=0.1)
        elif shape.freeze_embeddings:
            encoder.get_input_embeddings().requires_grad_(False)
        features = language.SPELLING_FEATURES + language.TAG_FEATURES if shape.features else 0
        width = (shape.width if encoder is None else encoder.config.hidden_size) + features
        self.body: nn.Module | None = None
        self.head: nn.Module = nn.Linear(width, labels)
        if shape.body != "none":
            self.body = _Idcnn(width, 2 * shape.hidden) if shape.body == "idcnn" else BiLstm(width, shape.hidden)
            # A hidden layer lets the label depend on whether the two directions agree.
            self.head = nn.Sequential(
                nn.Linear(2 * shape.hidden, shape.hidden), nn.ReLU(), nn.Linear(shape.hidden, labels)
            )
        if shape.body == "mhal":
            self.head = _LabelHeads(2 * shape.hidden, labels)
        self.register_state_dict_post_hook(partial(_rename, _STORED_NAMES))
        self.register_load_state_dict_pre_hook(partial(_rename, {new: old for old, new in _STORED_NAMES.items()}))

    def _token_vectors(self, batch: TokenBatch) -> Tensor:
        if self.encoder is not None:
            return encoder_states(self.encoder, batch)
        return self.vectors(partly_hidden(batch.words, self.dropout))

    def scores(self, batch: TokenBatch) -> tuple[Tensor, Tensor | None]:
        """Score each token's labels. MHAL also scores each sentence for being right and being wrong."""
        vectors = self.dropout(self._token_vectors(batch))
        states = torch.cat([vectors, batch.features.to(vectors.dtype)], dim=-1)
        if self.body is not None:
            states = self.body(states, batch.is_token)
        if isinstance(self.head, _LabelHeads):
            return self.head(states, batch.is_token)
        return self.head(states), None

    def forward(self, batch: TokenBatch) -> Tensor:
        """Give the mean loss of the batch's tokens."""
        assert batch.labels is not None
        token_scores, sentence_scores = self.scores(batch)
        loss = functional.cross_entropy(token_scores.flatten(0, 1).float(), batch.labels.flatten())
        if sentence_scores is None:
            return loss
        # The sentence counts as one more token.
        is_token = batch.labels >= 0
        is_wrong = (batch.labels > 0).any(dim=1)
        sentence_losses = functional.cross_entropy(sentence_scores.float(), is_wrong.long(), reduction="none")
        return loss + (sentence_losses * is_token[:, 0]).sum() / is_token.sum()
