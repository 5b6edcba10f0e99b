"""The parts that the detector's networks share.

Every layer takes [sentence, token, channel] and `is_token`, which is None if nothing is padding. Padding never changes
a sentence's scores.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from gecforge.modeling.networks.tokens.inputs import UNKNOWN, Batch


def at_columns(states: Tensor, columns: Tensor) -> Tensor:
    """The states that `columns` names in each sentence."""
    return states.gather(1, columns[..., None].expand(-1, -1, states.shape[-1]))


def without_padding(states: Tensor, is_token: Tensor | None) -> Tensor:
    """With zeros for it."""
    return states if is_token is None else states.masked_fill(~is_token[..., None], 0)


def encoder_states(encoder: Any, batch: Batch) -> Tensor:
    """Of each token's first piece."""
    assert batch.first_pieces is not None
    states = encoder(input_ids=batch.pieces, attention_mask=batch.is_piece).last_hidden_state
    return at_columns(states, batch.first_pieces)


def partly_hidden(words: Tensor, dropout: nn.Dropout) -> Tensor:
    """Most unknown words of the training text are errors. Hiding some others in training teaches that not all are."""
    if not dropout.training:
        return words
    return words.masked_fill(torch.rand_like(words, dtype=torch.float32) < dropout.p, UNKNOWN)


def _in_float32(vectors: Tensor) -> torch.autocast:
    """Under any autocast, cuDNN runs an LSTM in float16, where most of an unscaled gradient is rounded to zero."""
    return torch.autocast(vectors.device.type, enabled=False)


class LstmPair(nn.Module):
    """A BiLSTM for batches that are always padded. Its directions are apart, so each reads the batch only once."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden, batch_first=True)
        self.backwards = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, vectors: Tensor, is_token: Tensor) -> Tensor:
        """The forward states of each token, and then the backward ones. Those of padding mean nothing."""
        rows, width = is_token.shape
        columns = (is_token.sum(dim=1, keepdim=True) - 1 - torch.arange(width, device=vectors.device)) % width
        mirrored = (columns + width * torch.arange(rows, device=vectors.device)[:, None]).flatten()

        def reversed_in_rows(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirrored).unflatten(0, (rows, width))

        with nullcontext() if vectors.is_cpu else _in_float32(vectors):
            inputs = vectors if vectors.is_cpu else vectors.float()
            states = [self.forwards(inputs)[0], reversed_in_rows(self.backwards(reversed_in_rows(inputs))[0])]
        return torch.cat(states, dim=-1).to(vectors.dtype)


class BiLstm(nn.LSTM):
    """Gives the forward states of each token, and then the backward ones."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(width, hidden, batch_first=True, bidirectional=True)

    def forward(self, vectors: Tensor, is_token: Tensor | None) -> Tensor:  # type: ignore[override]
        if is_token is None and vectors.is_cpu:
            return super().forward(vectors)[0]
        with _in_float32(vectors):
            vectors = vectors.float()
            return super().forward(vectors)[0] if is_token is None else self._padded(vectors, is_token)

    def _padded(self, vectors: Tensor, is_token: Tensor) -> Tensor:
        """Each direction must meet the padding last, so the backward one reads a copy that is pushed to the right.

        Packed sequences would do too, but give every batch a shape of its own.
        """
        width = vectors.shape[1]
        columns = torch.arange(width, device=vectors.device)
        padding = (~is_token).sum(dim=1, keepdim=True)
        pushed = at_columns(vectors, (columns - padding) % width)
        states, pushed_states = super().forward(torch.cat([vectors, pushed]))[0].chunk(2)
        forwards = states[..., : self.hidden_size]
        backwards = at_columns(pushed_states[..., self.hidden_size :], (columns + padding) % width)
        return torch.cat([forwards, backwards], dim=-1)
