"""The encoder-decoders of Wang and Liang (2024): a plain Transformer, `init` and `fuse`.

The layers are our own, since rows of one batch stand at different places when a draft is checked, which the cache in
transformers cannot hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.devices import plain_attention, prefers_plain_attention
from gecforge.modeling.networks.characters.vocabulary import PAD, visible_places
from gecforge.schemas.corrector import CorrectorNetwork

_LONGEST_WAVELENGTH = 10_000  # of the sines that tell places apart, as in Vaswani et al. (2017)
_HABIT_SCALE = 10  # Habits are stored this much smaller, so that Adam moves them this much faster.


class PairBatch(NamedTuple):
    """A training batch of framed sentences: [sentence, place]."""

    source: Tensor
    target: Tensor


def logarithm(probabilities: Tensor) -> Tensor:
    """Take a logarithm that is finite even for a probability of 0."""
    return (probabilities + 1e-20).log()


@dataclass
class DecoderMemory:
    """What a decoder holds of a batch. Each tensor has one row for each sentence."""

    source: Tensor
    visible: Tensor  # [sentence, 1, place]
    copy_keys: Tensor
    keys_and_values: list[list[Tensor]]  # by layer and source
    caches: list[Tensor]  # by layer; none in training

    def take(self, rows: Tensor) -> "DecoderMemory":
        memories = [[memory[rows] for memory in layer] for layer in self.keys_and_values]
        caches = [cache[rows] for cache in self.caches]
        return DecoderMemory(self.source[rows], self.visible[rows], self.copy_keys[rows], memories, caches)


class Attention(nn.Module):
    """Multi-head attention whose keys and values are computed apart, so that they can be kept."""

    def __init__(self, width: int, source_width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.output = nn.Linear(width, width)
        self.key_value = nn.Linear(source_width, 2 * width)

    def remember(self, states: Tensor) -> Tensor:
        """Compute the keys and values, as [sentence, (keys, values), head, place, channel]."""
        return self.key_value(states).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(self, states: Tensor, memory: Tensor, visible: Tensor) -> Tensor:
        queries = self.query(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        attend = plain_attention if prefers_plain_attention(self, queries) else functional.scaled_dot_product_attention
        mixed = attend(queries, memory[:, 0], memory[:, 1], visible[:, None])
        return self.output(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """The mean of attention over each source, then a feed-forward block. A decoder's first attends to its own past."""

    def __init__(self, shape: CorrectorNetwork, source_widths: Sequence[int], *, is_causal: bool) -> None:
        super().__init__()
        width = shape.width
        self.past = Attention(width, width, shape.heads) if is_causal else None
        self.sources = nn.ModuleList(Attention(width, source_width, shape.heads) for source_width in source_widths)
        self.feed = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        # Before `sources`, `feed` and `past`.
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3 if is_causal else 2))
        self.dropout = nn.Dropout(shape.dropout)

    def remember(self, sources: Sequence[Tensor]) -> list[Tensor]:
        """Compute the keys and values of each source."""
        return [attention.remember(source) for attention, source in zip(self.sources, sources, strict=True)]  # type: ignore[operator]

    def forward(self, states: Tensor, memories: Sequence[Tensor], visible: Tensor) -> Tensor:
        normed = self.norms[0](states)
        pairs = zip(self.sources, memories, strict=True)
        attended = sum(attention(normed, memory, visible) for attention, memory in pairs)
        states = states + self.dropout(attended / len(memories))
        return states + self.dropout(self.feed(self.norms[1](states)))

    def look_back(self, states: Tensor, places: Tensor, visible: Tensor, cache: Tensor | None) -> Tensor:
        """Attend to the output so far. `states` stand at `places`, and join the cache. Without one, they are all."""
        assert self.past is not None
        normed = self.norms[2](states)
        memory = self.past.remember(normed)
        if cache is not None:
            cache.scatter_(3, places[:, None, None, :, None].expand_as(memory), memory)
            memory = cache[:, :, :, : visible.shape[-1]]
        return states + self.dropout(self.past(normed, memory, visible))


class _Copying(nn.Module):
    """Attention over the source as a second distribution of characters, and a gate between the two."""

    def __init__(self, width: int, source_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(source_width, width)
        self.gate = nn.Linear(2 * width, 1)
        # It starts out copying what follows the last character written, and the one before, near the same place.
        self.habits = nn.Parameter(torch.tensor([0.4, 0.4, 0.04]))

    def _habit_scores(self, source: Tensor, written: Tensor, places: Tensor) -> Tensor:
        """Score where to copy from, as [sentence, place, source place]."""
        follows_last, follows_second_last = (
            written.gather(1, (places - back).clamp(min=0))[..., None] == source.roll(1 + back, dims=1)[:, None]
            for back in (0, 1)
        )
        distances = (torch.arange(source.shape[1], device=places.device) - places[..., None] - 1).abs()
        last, second_last, distance = self.habits.unbind()
        return _HABIT_SCALE * (last * follows_last + second_last * follows_second_last - distance * distances)

    def forward(self, states: Tensor, logits: Tensor, memory: DecoderMemory, written: Tensor, places: Tensor) -> Tensor:
        scores = (self.query(states) @ memory.copy_keys.mT).float() * states.shape[-1] ** -0.5
        scores = scores + self._habit_scores(memory.source, written, places)
        attention = scores.masked_fill(~memory.visible, -torch.inf).softmax(dim=-1)
        gate = self.gate(torch.cat([states, attention @ memory.copy_keys.float()], dim=-1)).float().sigmoid()
        generated = logits.softmax(dim=-1) * (1 - gate)
        return generated.scatter_add_(2, memory.source[:, None].expand_as(attention), attention * gate)


class EncoderDecoder(nn.Module):
    """Rewrites sentences over `size` characters. `encoder` is the pretrained one of `init` and `fuse`."""

    frequencies: Tensor

    def __init__(self, shape: CorrectorNetwork, size: int, encoder: Any = None) -> None:
        super().__init__()
        width = shape.width
        self.shape = shape
        self.encoder = encoder
        pretrained_widths = [] if encoder is None else [encoder.config.hidden_size]
        source_widths = pretrained_widths if shape.kind == "init" else [width, *pretrained_widths]
        reading_depth = 0 if shape.kind == "init" else shape.depth
        self.vectors = nn.Embedding(size, width)
        nn.init.normal_(self.vectors.weight, std=width**-0.5)
        self.dropout = nn.Dropout(shape.dropout)
        self.reading = nn.ModuleList(Layer(shape, source_widths, is_causal=False) for _ in range(reading_depth))
        self.writing = nn.ModuleList(Layer(shape, source_widths, is_causal=True) for _ in range(shape.depth))
        self.read_norm = nn.LayerNorm(width) if self.reading else nn.Identity()
        self.write_norm = nn.LayerNorm(width)
        self.copying = _Copying(width, source_widths[0]) if shape.copying else None
        frequencies = _LONGEST_WAVELENGTH ** (-torch.arange(0, width, 2) / width)
        self.register_buffer("frequencies", frequencies, persistent=False)

    def _embedded(self, ids: Tensor, places: Tensor) -> Tensor:
        angles = places[..., None] * self.frequencies
        positions = torch.cat([angles.sin(), angles.cos()], dim=-1)
        return self.dropout(self.vectors(ids) * self.shape.width**0.5 + positions)

    def encode(self, source: Tensor) -> list[Tensor]:
        """Give what the decoder attends to: our own encoder's last layer, BERT's, or both."""
        visible = visible_places(source)
        pretrained = []
        if self.encoder is not None:
            pretrained = [self.encoder(input_ids=source, attention_mask=visible).last_hidden_state]
        if not self.reading:
            return pretrained
        states = self._embedded(source, torch.arange(source.shape[1], device=source.device))
        for layer in self.reading:
            assert isinstance(layer, Layer)
            states = layer(states, layer.remember([layer.norms[0](states), *pretrained]), visible[:, None])
        return [self.read_norm(states), *pretrained]

    def read(self, source: Tensor, room: int = 0) -> DecoderMemory:
        """Encode the source for the decoder, with a cache for `room` places."""
        encoded = self.encode(source)
        memories = [layer.remember(encoded) for layer in self.writing if isinstance(layer, Layer)]
        example = memories[0][0]
        cache_shape = (*example.shape[:3], room, example.shape[4])
        caches = [example.new_zeros(cache_shape) for _ in memories] if room else []
        copy_keys = self.copying.key(encoded[0]) if self.copying else source
        return DecoderMemory(source, visible_places(source)[:, None], copy_keys, memories, caches)

    def probabilities(self, memory: DecoderMemory, written: Tensor, places: Tensor) -> Tensor:
        """Predict the character after each of these places of `written`. Without a cache, they must be all places."""
        states = self._embedded(written.gather(1, places), places)
        visible_past = torch.arange(written.shape[1], device=places.device) <= places[..., None]
        for number, layer in enumerate(self.writing):
            assert isinstance(layer, Layer)
            states = layer.look_back(states, places, visible_past, memory.caches[number] if memory.caches else None)
            states = layer(states, memory.keys_and_values[number], memory.visible)
        states = self.write_norm(states)
        logits = functional.linear(states, self.vectors.weight).float()
        return self.copying(states, logits, memory, written, places) if self.copying else logits.softmax(dim=-1)

    def forward(self, batch: PairBatch) -> Tensor:
        """Give the mean loss of the target's characters."""
        written = batch.target[:, :-1]
        wanted = batch.target[:, 1:]
        places = torch.arange(written.shape[1], device=written.device).expand_as(written)
        probabilities = self.probabilities(self.read(batch.source), written, places)
        losses = -logarithm(probabilities.gather(2, wanted[..., None])[..., 0])
        if smoothing := self.shape.label_smoothing:
            losses = (1 - smoothing) * losses - smoothing * logarithm(probabilities).mean(dim=-1)
        is_wanted = wanted != PAD
        return (losses * is_wanted).sum() / is_wanted.sum()
