"""The layers that the networks over tokens share.

Every layer takes [sentence, token, channel] and `is_token`, which is None if nothing is padding. Padding never changes
a sentence's scores.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from gecforge.modeling.devices import is_accelerator
from gecforge.modeling.networks.tokens.inputs import TokenBatch
from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN


def without_padding(states: Tensor, is_token: Tensor | None) -> Tensor:
    """Set the states of padding to zero."""
    return states if is_token is None else states.masked_fill(~is_token[..., None], 0)


def encoder_states(encoder: Any, batch: TokenBatch) -> Tensor:
    """Give the pretrained encoder's state at each token's first piece."""
    assert batch.first_pieces is not None
    states = encoder(input_ids=batch.pieces, attention_mask=batch.is_piece).last_hidden_state
    return states.gather(1, batch.first_pieces[..., None].expand(-1, -1, states.shape[-1]))


def partly_hidden(words: Tensor, dropout: nn.Dropout) -> Tensor:
    """Make some words UNKNOWN in training. Most that really are would be errors, and this teaches that not all are."""
    if not dropout.training:
        return words
    return words.masked_fill(torch.rand_like(words, dtype=torch.float32) < dropout.p, UNKNOWN)


def _mirrored(states: Tensor, is_token: Tensor) -> Tensor:
    """Reverse the tokens of each sentence, and leave its padding at the end."""
    rows, width = is_token.shape
    columns = (is_token.sum(dim=1, keepdim=True) - 1 - torch.arange(width, device=states.device)) % width
    cells = columns + width * torch.arange(rows, device=states.device)[:, None]
    return states.flatten(0, 1).index_select(0, cells.flatten()).unflatten(0, (rows, width))


class BiLstm(nn.Module):
    """Two LSTMs, of which the second reads each sentence backwards, and so also meets the padding last.

    Packed sequences would do too, but give every batch a shape of its own.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden, batch_first=True)
        self.backwards = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, vectors: Tensor, is_token: Tensor | None) -> Tensor:
        """Give the forward states of each token, and then the backward ones. Those of padding mean nothing."""
        if is_token is None:  # Only a CPU gets such batches. It is faster with both directions in one call.
            zeros = vectors.new_zeros(2, len(vectors), self.forwards.hidden_size)
            options: dict[str, Any] = {"num_layers": 1, "dropout": 0.0, "bidirectional": True, "batch_first": True}
            weights: list[Tensor] = list(self.parameters())
            return torch.lstm(vectors, (zeros, zeros), weights, has_biases=True, train=self.training, **options)[0]
        # Under any autocast, cuDNN runs an LSTM in float16, where most of an unscaled gradient is rounded to zero.
        needs_float32 = is_accelerator(vectors.device)
        with torch.autocast(vectors.device.type, enabled=False) if needs_float32 else nullcontext():
            inputs = vectors.float() if needs_float32 else vectors
            forwards, _ = self.forwards(inputs)
            backwards, _ = self.backwards(_mirrored(inputs, is_token))
        return torch.cat([forwards, _mirrored(backwards, is_token)], dim=-1).to(vectors.dtype)
