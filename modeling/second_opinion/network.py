"""A masked language model of BERT's shape, in torch's own layers, since transformers takes seconds to import."""

import torch
from torch import Tensor, nn

from gecforge.schemas.detector import MaskedShape

# The last three rows of the embeddings. They have no spelling, so no text can be taken for them.
START, END, MASK = -3, -2, -1
LONGEST_WINDOW = 64  # pieces


def _table(rows: int, width: int) -> nn.Embedding:
    """Leave it unfilled. On the meta device, drawing its random weights would cost a second of imports."""
    return nn.Embedding.from_pretrained(torch.empty(rows, width))


class MaskedModel(nn.Module):
    """It is only ever given pretrained weights."""

    gains_by_bfloat16 = True

    def __init__(self, shape: MaskedShape) -> None:
        super().__init__()
        width = shape.width
        self.pieces = _table(shape.pieces + len((START, END, MASK)), width)
        self.places = _table(LONGEST_WINDOW, width)
        self.first_norm = nn.LayerNorm(width, shape.epsilon)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, shape.heads, shape.inner, 0.0, "gelu", shape.epsilon, batch_first=True)
            for _ in range(shape.layers)
        )
        self.head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width, shape.epsilon))
        self.piece_biases = _table(self.pieces.num_embeddings, 1)

    def forward(self, ids: Tensor, masked: Tensor) -> Tensor:
        """Give the log-probability of every piece at the `masked` places, which count through all rows of `ids`."""
        states = self.first_norm(self.pieces(ids % self.pieces.num_embeddings) + self.places.weight[: ids.shape[1]])
        for layer in self.layers:
            states = layer(states)
        scores = self.head(states.flatten(0, 1)[masked]) @ self.pieces.weight.T + self.piece_biases.weight.T
        return scores.float().log_softmax(dim=-1)
