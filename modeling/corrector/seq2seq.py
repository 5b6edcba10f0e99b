"""The encoder-decoders of Wang and Liang (2024): a plain Transformer, `init` and `fuse`.

The layers are our own, since rows of one batch stand at different places when a draft is checked, which the cache in
transformers cannot hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.corrector.vocabulary import PAD
from gecforge.schemas.model import CorrectorNetwork


class Attention(nn.Module):
    def __init__(self, width: int, source_width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(source_width, 2 * width)

    def remember(self, states: Tensor) -> Tensor:
        """[sentence, (keys, values), head, place, channel]."""
        return self.key_value(states).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(self, states: Tensor, memory: Tensor, visible: Tensor) -> Tensor:
        queries = self.query(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        if queries.is_cuda or not self.training:
            mixed = functional.scaled_dot_product_attention(queries, memory[:, 0], memory[:, 1], visible[:, None])
        else:  # On a processor, the fused form is slow to go back through.
            scores = queries @ memory[:, 0].mT * queries.shape[-1] ** -0.5
            mixed = scores.masked_fill(~visible[:, None], -torch.inf).softmax(dim=-1) @ memory[:, 1]
        return self.output(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """The mean of attention over each source, then a feed-forward block. A decoder's first attends to its own past."""

    def __init__(self, shape: CorrectorNetwork, source_widths: Sequence[int], is_causal: bool) -> None:
        super().__init__()
        width = shape.width
        self.past = Attention(width, width, shape.heads) if is_causal else None
        self.sources = nn.ModuleList(Attention(width, own, shape.heads) for own in source_widths)
        self.feed = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.norms, self.dropout = (
            nn.ModuleList(nn.LayerNorm(width) for _ in range(2 + is_causal)),
            nn.Dropout(shape.dropout),
        )

    def remember(self, sources: Sequence[Tensor]) -> list[Tensor]:
        return [attention.remember(own) for attention, own in zip(self.sources, sources, strict=True)]  # type: ignore[operator]

    def forward(self, states: Tensor, memories: Sequence[Tensor], visible: Tensor) -> Tensor:
        normed = self.norms[0](states)
        attended = sum(attention(normed, own, visible) for attention, own in zip(self.sources, memories, strict=True))
        states = states + self.dropout(attended / len(memories))
        return states + self.dropout(self.feed(self.norms[1](states)))

    def look_back(self, states: Tensor, places: Tensor, cache: Tensor | None) -> Tensor:
        """Without a cache, `states` are the whole output so far."""
        assert self.past is not None
        normed = self.norms[2](states)
        memory, reach = self.past.remember(normed), int(places.max()) + 1
        if cache is not None:
            memory = cache.scatter_(3, places[:, None, None, :, None].expand_as(memory), memory)[:, :, :, :reach]
        visible = torch.arange(reach, device=places.device) <= places[..., None]
        return states + self.dropout(self.past(normed, memory, visible))


class _Copying(nn.Module):
    """Attention over the source as a second distribution of characters, and a gate between the two."""

    def __init__(self, width: int, source_width: int) -> None:
        super().__init__()
        self.query, self.key, self.gate = (
            nn.Linear(width, width),
            nn.Linear(source_width, width),
            nn.Linear(2 * width, 1),
        )
        # It starts out copying what follows the last one or two characters written, near the same place.
        self.habits = nn.Parameter(torch.tensor([0.4, 0.4, 0.04]))

    def forward(self, states: Tensor, logits: Tensor, read: "Reading", written: Tensor, places: Tensor) -> Tensor:
        follows = [
            written.gather(1, (places - back).clamp(min=0))[..., None] == read.source.roll(1 + back, dims=1)[:, None]
            for back in (0, 1)
        ]
        distances = (torch.arange(read.source.shape[1], device=places.device) - places[..., None] - 1).abs()
        habits = 10 * (self.habits[0] * follows[0] + self.habits[1] * follows[1] - self.habits[2] * distances)
        scores = (self.query(states) @ read.copy_keys.mT).float() * states.shape[-1] ** -0.5 + habits
        attention = scores.masked_fill(read.source[:, None] == PAD, -torch.inf).softmax(dim=-1)
        gate = self.gate(torch.cat([states, attention @ read.copy_keys.float()], dim=-1)).float().sigmoid()
        chances = logits.softmax(dim=-1) * (1 - gate)
        return chances.scatter_add_(2, read.source[:, None].expand_as(attention), attention * gate)


@dataclass
class Reading:
    """What a decoder holds of a batch. Each tensor has one row for each sentence."""

    source: Tensor
    copy_keys: Tensor
    memories: list[list[Tensor]]  # by layer and source
    caches: list[Tensor]  # by layer; none in training

    def take(self, rows: Tensor) -> "Reading":
        memories = [[memory[rows] for memory in own] for own in self.memories]
        return Reading(self.source[rows], self.copy_keys[rows], memories, [cache[rows] for cache in self.caches])


class EncoderDecoder(nn.Module):
    def __init__(self, shape: CorrectorNetwork, size: int, encoder: Any = None) -> None:
        super().__init__()
        self.shape, self.encoder, width = shape, encoder, shape.width
        outside = [] if encoder is None else [encoder.config.hidden_size]
        widths = outside if shape.kind == "init" else [width, *outside]
        self.vectors, self.dropout = nn.Embedding(size, width), nn.Dropout(shape.dropout)
        nn.init.normal_(self.vectors.weight, std=width**-0.5)
        self.reading = nn.ModuleList(Layer(shape, widths, False) for _ in range(shape.depth * (shape.kind != "init")))
        self.writing = nn.ModuleList(Layer(shape, widths, True) for _ in range(shape.depth))
        self.read_norm = nn.LayerNorm(width) if self.reading else nn.Identity()
        self.write_norm, self.copying = nn.LayerNorm(width), _Copying(width, widths[0]) if shape.copying else None

    def _embedded(self, numbers: Tensor, places: Tensor) -> Tensor:
        width = self.shape.width
        angles = places[..., None] * 10_000 ** (-torch.arange(0, width, 2, device=places.device) / width)
        return self.dropout(self.vectors(numbers) * width**0.5 + torch.cat([angles.sin(), angles.cos()], dim=-1))

    def encode(self, source: Tensor) -> list[Tensor]:
        """What the decoder attends to: our own encoder's last layer, BERT's, or both."""
        visible, outside = source != PAD, []
        if self.encoder is not None:
            outside = [self.encoder(input_ids=source, attention_mask=visible).last_hidden_state]
        if not self.reading:
            return outside
        states = self._embedded(source, torch.arange(source.shape[1], device=source.device))
        for layer in self.reading:
            assert isinstance(layer, Layer)
            states = layer(states, layer.remember([layer.norms[0](states), *outside]), visible[:, None])
        return [self.read_norm(states), *outside]

    def read(self, source: Tensor, room: int = 0) -> Reading:
        """With a cache for `room` places."""
        encoded = self.encode(source)
        memories = [layer.remember(encoded) for layer in self.writing if isinstance(layer, Layer)]
        caches = [own[0].new_zeros(*own[0].shape[:3], room, own[0].shape[4]) for own in memories if room]
        return Reading(source, self.copying.key(encoded[0]) if self.copying else source, memories, caches)

    def chances(self, read: Reading, written: Tensor, places: Tensor) -> Tensor:
        """Of the character that follows each of these places of `written`."""
        states, visible = self._embedded(written.gather(1, places), places), (read.source != PAD)[:, None]
        for at, layer in enumerate(self.writing):
            assert isinstance(layer, Layer)
            states = layer.look_back(states, places, read.caches[at] if read.caches else None)
            states = layer(states, read.memories[at], visible)
        states = self.write_norm(states)
        logits = functional.linear(states, self.vectors.weight).float()
        return self.copying(states, logits, read, written, places) if self.copying else logits.softmax(dim=-1)

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        source, target = batch
        places = torch.arange(target.shape[1] - 1, device=target.device).expand(len(target), -1)
        chances, wanted = self.chances(self.read(source), target, places), target[:, 1:]
        losses, smoothing = -logarithm(chances.gather(2, wanted[..., None])[..., 0]), self.shape.label_smoothing
        if smoothing:
            losses = (1 - smoothing) * losses - smoothing * logarithm(chances).mean(dim=-1)
        return losses[wanted != PAD].mean()


def logarithm(chances: Tensor) -> Tensor:
    return (chances + 1e-20).log()
