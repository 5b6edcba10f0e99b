"""Low-rank adapters (LoRA; Hu et al., 2021): train a small change to each matrix of an encoder, and not the matrix."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_ARE_ON = ContextVar("are_on", default=True)  # for each thread, since threads may share a model


class Adapted(nn.Module):
    """A linear layer that stays as it is, and a learned change to it that starts at nothing."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, base.in_features) * base.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(rank, base.out_features))

    def forward(self, inputs: Tensor) -> Tensor:
        if not _ARE_ON.get():
            return self.base(inputs)
        rows = inputs.flatten(0, -2)
        if torch.is_autocast_enabled(rows.device.type):
            rows = rows.to(torch.get_autocast_dtype(rows.device.type))  # once for both products
        outputs = self.base(rows)
        outputs = outputs.addmm_(functional.linear(rows, self.down), self.up.to(outputs.dtype))
        return outputs.unflatten(0, inputs.shape[:-1])


def adapt(encoder: Any, first_layer: int, rank: int) -> None:
    """Give every linear layer from this layer of a BERT on an adapter, and leave all other matrices out of training."""
    encoder.requires_grad_(False)
    for module in list(encoder.base_model.encoder.layer[first_layer:].modules()):
        for name, child in list(module.named_children()):
            if isinstance(child, nn.Linear):
                setattr(module, name, Adapted(child, rank))


@contextmanager
def as_pretrained() -> Iterator[None]:
    """Leave all adapters out of the forward passes in the block."""
    token = _ARE_ON.set(False)
    try:
        yield
    finally:
        _ARE_ON.reset(token)
