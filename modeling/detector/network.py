"""The detector's network and its baselines. A batch holds sentences of one length, so nothing here needs a mask."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.detector.inputs import FEATURES, UNKNOWN, Batch
from gecforge.schemas.model import Network


class _BiLstm(nn.LSTM):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(width, hidden, batch_first=True, bidirectional=True)

    def forward(self, vectors: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(vectors)[0]


class _Convolution(nn.Conv1d):
    """Of width 3, on [sentence, token, channel]. As one matrix product it is several times as fast on a processor."""

    def forward(self, vectors: Tensor) -> Tensor:
        gap, length = self.dilation[0], vectors.shape[1]
        padded = functional.pad(vectors, (0, 0, gap, gap))
        windows = torch.cat([padded[:, at * gap : at * gap + length] for at in range(3)], dim=-1)
        return functional.linear(windows, self.weight.transpose(1, 2).flatten(1), self.bias)


class _Idcnn(nn.Module):
    """One block of dilated convolutions, applied several times (Strubell et al., 2017)."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.entry = _Convolution(width, channels, 3)
        layers = [_Convolution(channels, channels, 3, dilation=gap) for gap in (1, 2, 1)]
        self.block = nn.Sequential(*(part for layer in layers for part in (nn.ReLU(), layer)))

    def forward(self, vectors: Tensor) -> Tensor:
        states = self.entry(vectors)
        for _ in range(3):
            states = states + self.block(states)
        return states


class _LabelHeads(nn.Module):
    """MHAL (Pislar and Rei, 2020): one attention head for each label. A head's evidence at a token is that label's
    score there, and also its attention, from which the sentence is judged."""

    def __init__(self, width: int, labels: int, size: int = 32) -> None:
        super().__init__()
        self.shape = (labels, 3, size)
        self.project = nn.Linear(width, labels * 3 * size)
        self.judge = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        queries, keys, values = self.project(states).tanh().unflatten(-1, self.shape).unbind(-2)
        evidence = (queries.mean(dim=1, keepdim=True) * keys).sum(dim=-1)
        attention = functional.normalize(evidence.sigmoid(), p=1, dim=1)
        heads = self.judge((attention[..., None] * values).sum(dim=1))[..., 0]
        return evidence, torch.stack([heads[:, 0], heads[:, 1:].amax(dim=1)], dim=1)


class Tagger(nn.Module):
    def __init__(self, shape: Network, labels: int, words: int, encoder: Any = None) -> None:
        super().__init__()
        self.encoder, self.dropout = encoder, nn.Dropout(shape.dropout)
        if encoder is None:
            self.vectors = nn.Embedding(words + 1, shape.width)
            nn.init.normal_(self.vectors.weight, std=0.1)
        elif shape.freeze_embeddings:
            encoder.get_input_embeddings().requires_grad_(False)
        width = (shape.width if encoder is None else encoder.config.hidden_size) + FEATURES * shape.features
        self.body: nn.Module = nn.Identity()
        self.head: nn.Module = nn.Linear(width, labels)
        if shape.body != "none":
            self.body = _Idcnn(width, 2 * shape.hidden) if shape.body == "idcnn" else _BiLstm(width, shape.hidden)
            # A hidden layer lets the label depend on whether the two directions agree.
            self.head = nn.Sequential(
                nn.Linear(2 * shape.hidden, shape.hidden), nn.ReLU(), nn.Linear(shape.hidden, labels)
            )
        if shape.body == "mhal":
            self.head = _LabelHeads(2 * shape.hidden, labels)

    def scores(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """Each token's scores for the labels; and from MHAL, each sentence's for being right and wrong."""
        if batch.first_pieces is None:
            # Most unknown words of the training text are errors. Hiding some others teaches that not all are.
            is_hidden = torch.rand_like(batch.words, dtype=torch.float32) < self.dropout.p * self.training
            vectors = self.vectors(batch.words.masked_fill(is_hidden, UNKNOWN))
        else:
            states = self.encoder(input_ids=batch.pieces, attention_mask=batch.is_piece).last_hidden_state
            vectors = torch.take_along_dim(states, batch.first_pieces[..., None], dim=1)
        vectors = torch.cat([self.dropout(vectors), batch.features.to(vectors.dtype)], dim=-1)
        found = self.head(self.body(vectors))
        return found if isinstance(found, tuple) else (found, None)

    def forward(self, batch: Batch) -> Tensor:
        assert batch.labels is not None
        tokens, sentences = self.scores(batch)
        loss = functional.cross_entropy(tokens.flatten(0, 1).float(), batch.labels.flatten())
        if sentences is None:
            return loss
        # The sentence counts as one more token.
        return loss + functional.cross_entropy(sentences.float(), batch.labels.any(dim=1).long()) / tokens.shape[1]
