"""One step of training. Nothing here reads a value back from the device, so the host can run ahead of it."""

from typing import Any

import torch
from torch import Tensor, nn

from gecforge.modeling.devices import batch_to_device, computing, device_of, training_precision
from gecforge.schemas.model import Training

_LARGEST_GRADIENT_NORM = 1.0


def _weight_groups(trained: dict[str, nn.Parameter], settings: Training) -> list[dict[str, Any]]:
    """A pretrained encoder has a rate of its own. As is usual, biases and the gains of norms do not decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in trained.items():
        peak = (settings.encoder_rate or settings.rate) if name.startswith("encoder.") else settings.rate
        decay = settings.weight_decay if weight.ndim > 1 else 0.0
        groups.setdefault((peak, decay), []).append(weight)
    return [{"params": weights, "peak": peak, "weight_decay": decay} for (peak, decay), weights in groups.items()]


class Stepper:
    """AdamW in mixed precision, for a network that gives the mean loss of a batch.

    `shared` is that network as several processes share it; by default, itself.
    """

    def __init__(self, network: nn.Module, settings: Training, shared: nn.Module | None = None) -> None:
        self.network = network
        self.device = device_of(network)
        self.precision = training_precision(self.device)
        self._shared = network if shared is None else shared
        trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self._weights = list(trained.values())
        # Only the fused form lets the scaler skip a step without asking the device whether it overflowed.
        self.optimiser = torch.optim.AdamW(_weight_groups(trained, settings), fused=True)
        # Small gradients are zero in float16, unless the loss is multiplied first.
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == torch.float16)

    def seed(self, seed: int) -> None:
        """Of dropout. `torch.manual_seed` would also record a stack trace for each kind of device that is absent."""
        torch.default_generator.manual_seed(seed)
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(seed)

    def compute_gradients(self, batch: Any) -> Tensor:
        """Leave each weight's true gradient on it, and give the loss."""
        with computing(self.device, self.precision):
            loss = self._shared(batch_to_device(batch, self.device))
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        return loss.detach()

    def step(self, batch: Any, share_of_peak_rate: float) -> Tensor:
        """Learn from a batch. Gives its loss, or NaN if any gradient was not finite."""
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * share_of_peak_rate
        loss = self.compute_gradients(batch)
        norm = nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT_NORM)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        return loss.masked_fill(~norm.isfinite(), torch.nan)
