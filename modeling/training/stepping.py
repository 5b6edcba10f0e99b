"""One step of training. Nothing here reads a value back from the device, so the host can run ahead of it."""

from typing import Any

import torch
from torch import Tensor, distributed, nn

from gecforge.modeling.devices import batch_to_device, computing, device_of, training_precision
from gecforge.modeling.memory import OutOfMemory, needing_memory
from gecforge.modeling.networks.protocol import Divisible
from gecforge.modeling.phases import say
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

    Among several `processes`, all start from the first one's weights, and each step averages their gradients. They do
    so after the step's last pass. torch's DistributedDataParallel does it during a pass, so a process that ran out of
    memory there could not try again without the others.
    """

    def __init__(self, network: nn.Module, settings: Training, processes: int = 1) -> None:
        self.network = network
        self.device = device_of(network)
        self.precision = training_precision(self.device)
        self._processes = processes
        self._pass_tokens: int | None = None  # the most in one pass, once a batch has not fitted
        if processes > 1:
            for weight in network.parameters():
                distributed.broadcast(weight.detach(), src=0)
        trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self._weights = list(trained.values())
        # Only the fused form lets the scaler skip a step without asking the device whether it overflowed.
        self.optimiser = torch.optim.AdamW(_weight_groups(trained, settings), fused=True)
        # Small gradients are zero in float16, unless the loss is multiplied first.
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == torch.float16)

    def seed(self, seed: int) -> None:
        """Seed dropout. `torch.manual_seed` would also record a stack trace for each kind of device that is absent."""
        torch.default_generator.manual_seed(seed)
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(seed)

    def _pass(self, batch: Any, share: float = 1.0) -> Tensor:
        """Add the gradients of a batch that has this share of the step's loss, and give that part of the loss."""
        with computing(self.device, self.precision):
            loss = self.network(batch_to_device(batch, self.device)) * share
        self.scaler.scale(loss / self._processes).backward()
        return loss.detach()

    def _in_passes(self, divisible: Divisible, rows: int) -> Tensor:
        batches = divisible.batches(divisible.slot.parts(rows))
        terms = list(map(divisible.loss_terms, batches))
        shares = [count / max(sum(terms), 1) for count in terms]
        return torch.stack(list(map(self._pass, batches, shares))).sum()

    def _within_memory(self, batch: Any, divisible: Divisible) -> Tensor:
        """Take the batch in one pass if it fits, and otherwise in as many as are needed. The gradients are the same."""
        slot = divisible.slot
        while True:
            rows = slot.rows if self._pass_tokens is None else min(max(self._pass_tokens // slot.width, 1), slot.rows)
            try:
                with needing_memory(self.device, f"training on even one sentence of {slot.width} tokens"):
                    return self._pass(batch) if rows == slot.rows else self._in_passes(divisible, rows)
            except OutOfMemory:
                if rows == 1:
                    raise
            self.optimiser.zero_grad()
            if self._pass_tokens is None:
                say("A batch does not fit in memory, so each is now taken in several passes. The steps stay the same.")
            self._pass_tokens = -(-rows // 2) * slot.width

    def compute_gradients(self, batch: Any, divisible: Divisible | None = None) -> Tensor:
        """Leave each weight's true gradient on it, and give the loss."""
        loss = self._within_memory(batch, divisible) if divisible else self._pass(batch)
        if self._processes > 1:
            gradients = [weight.grad for weight in self._weights if weight.grad is not None]
            for sending in [distributed.all_reduce(gradient, async_op=True) for gradient in gradients]:
                sending.wait()
        self.scaler.unscale_(self.optimiser)
        return loss

    def step(self, batch: Any, share_of_peak_rate: float, divisible: Divisible | None = None) -> Tensor:
        """Learn from a batch. Gives its loss, or NaN if any gradient was not finite."""
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * share_of_peak_rate
        loss = self.compute_gradients(batch, divisible)
        norm = nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT_NORM)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        return loss.masked_fill(~norm.isfinite(), torch.nan)
