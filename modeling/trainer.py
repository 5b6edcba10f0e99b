"""The training loop: any device, several processes, a time budget, and exact resumption."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from gecforge.modeling.weights import has_bfloat16
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Card, Training

BEST = "best"
CHECKPOINT_SECONDS = 120.0
_CURVE_POINTS = 200

# Told the share of training that is done, and the latest loss.
Progress = Callable[[float, float], None]


class Task(Protocol):
    network: torch.nn.Module  # called on a batch, it gives the mean loss; its `encoder` may learn at another rate
    rows: int
    card: Card  # as it is before training

    def batches(self, size: int, shuffler: np.random.Generator) -> Iterator[tuple[int, Callable[[], Any]]]:
        """One epoch: each batch's number of rows, and a function that makes it."""

    def validate(self) -> float:
        """Higher is better."""

    def save(self, folder: Path) -> None: ...


@dataclass
class State:
    epoch: int = 0
    step: int = 0  # within the epoch
    rows: int = 0
    seconds: float = 0.0
    best: float | None = None
    losses: list[tuple[int, float]] = field(default_factory=list)  # by rows seen
    scores: list[tuple[int, float]] = field(default_factory=list)


def accelerator() -> Accelerator:
    """CUDA, MPS or the CPU, whichever there is; with mixed precision where the hardware has it."""
    if torch.cuda.is_available():
        return Accelerator(mixed_precision="bf16" if torch.cuda.is_bf16_supported() else "fp16")
    if torch.backends.mps.is_available():
        return Accelerator()
    return Accelerator(cpu=True, mixed_precision="bf16" if has_bfloat16(torch.device("cpu")) else "no")


def _save(path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer, state: State) -> None:
    tensors = {f"weights/{name}": tensor for name, tensor in network.state_dict().items()}
    for number, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{name}": tensor for name, tensor in moments.items()}
    draft = path.with_suffix(".draft")
    save_file(
        {name: tensor.cpu().contiguous() for name, tensor in tensors.items()},
        draft,
        {"state": json.dumps(asdict(state))},
    )
    draft.replace(path)


def _restore(path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> State:
    weights: dict[str, torch.Tensor] = {}
    moments: dict[int, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 - not a dict
                kind, *names = key.split("/")
                if kind == "weights":
                    weights[names[0]] = file.get_tensor(key)
                else:
                    moments.setdefault(int(names[0]), {})[names[1]] = file.get_tensor(key)
            state = State(**json.loads(file.metadata()["state"]))
    except SafetensorError as error:
        raise GecforgeError(f"{path}: damaged ({error}); delete it to start again") from None
    network.load_state_dict(weights)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return state


def fit(task: Task, settings: Training, devices: Accelerator, folder: Path, progress: Progress | None) -> State:
    """Train, and save the task at its best epoch as `folder / BEST`. A checkpoint in the folder is continued."""
    checkpoint = folder / "checkpoint.safetensors"
    groups = [
        {
            "params": [
                p
                for name, p in task.network.named_parameters()
                if p.requires_grad and name.startswith("encoder.") == own
            ],
            "peak": peak,
        }
        for own, peak in ((True, settings.encoder_rate or settings.rate), (False, settings.rate))
    ]
    task.network.to(devices.device)
    adam = torch.optim.Adam([group for group in groups if group["params"]], fused=True)
    state = _restore(checkpoint, task.network, adam) if checkpoint.exists() else State()
    network, optimiser = devices.prepare(task.network, adam)
    total, processes = task.rows * settings.epochs, devices.num_processes
    saved_at, recent = state.seconds, []

    def done() -> float:
        """The rate runs down to nothing at whichever ends first: the epochs or the time."""
        share = max(state.rows / total, state.seconds / 60 / (settings.minutes or np.inf))
        return devices.gather(torch.tensor([share], device=devices.device)).max().item() if processes > 1 else share

    while state.epoch < settings.epochs and (state.step or done() < 1):
        network.train()
        batches = task.batches(settings.batch, np.random.default_rng([settings.seed, state.epoch]))
        started = time.monotonic() - state.seconds
        # One batch for each process in every step.
        for step in islice(zip(*[batches] * processes, strict=False), state.step, None):
            share = done()
            if share >= 1:
                break
            rows = sum(size for size, _ in step)
            scale = min(
                (share + rows / total) / max(settings.warm_up, 1e-9), (1 - share) / max(1 - settings.warm_up, 1e-9), 1
            )
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * scale
            torch.manual_seed(hash((settings.seed, state.epoch, state.step, devices.process_index)) % 2**63)  # dropout
            loss = network(step[devices.process_index][1]())
            devices.backward(loss)
            devices.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            recent.append(loss.detach())
            state.step, state.rows, state.seconds = state.step + 1, state.rows + rows, time.monotonic() - started
            if share * _CURVE_POINTS >= len(state.losses):
                state.losses.append((state.rows, torch.stack(recent).mean().item()))
                recent = []
            if devices.is_main_process and state.seconds - saved_at >= CHECKPOINT_SECONDS:
                _save(checkpoint, task.network, adam, state)
                saved_at = state.seconds
            if progress and devices.is_main_process:
                progress(share, state.losses[-1][1])
        state.epoch, state.step = state.epoch + 1, 0
        if devices.is_main_process:
            score = task.validate()
            state.scores.append((state.rows, score))
            if state.best is None or score >= state.best:
                state.best = score
                task.save(folder / BEST)
            _save(checkpoint, task.network, adam, state)
        devices.wait_for_everyone()
    return state
