"""Where a network runs, in what precision, and how arrays get there."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from gecforge.modeling.hardware import find_hardware
from gecforge.modeling.memory import PREDICTING, needing_memory
from gecforge.modeling.phases import log
from gecforge.schemas.exceptions import GecforgeError

# Tests and benchmarks set this, to run on a CPU all that an accelerator would run.
CPU_AS_ACCELERATOR = False

# The first CUDA compute capability with hardware for each: Volta (V100) and Ampere (A100).
_FLOAT16_CAPABILITY = 7
_BFLOAT16_CAPABILITY = 8

# All kernels but cuDNN's, which torch prefers on recent cards and which plans every new shape for about 0.1 s.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def is_accelerator(device: torch.device) -> bool:
    """Tell whether the device works through a queue of its own, and so wants large batches of few shapes."""
    return device.type != "cpu" or CPU_AS_ACCELERATOR


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def training_precision(device: torch.device) -> torch.dtype:
    """Give the fastest type that the device has hardware for. float16 must go with loss scaling."""
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
    if device.type != "cuda":
        return torch.float32
    # `torch.cuda.is_bf16_supported()` would also count emulation, which is slower than float32.
    capability, _ = torch.cuda.get_device_capability(device)
    if capability >= _BFLOAT16_CAPABILITY:
        return torch.bfloat16
    return torch.float16 if capability >= _FLOAT16_CAPABILITY else torch.float32


def _has_encoder(network: nn.Module) -> bool:
    return getattr(network, "encoder", None) is not None


def _prediction_precision(network: nn.Module) -> torch.dtype:
    """Only a large network gains by bfloat16. float16 could overflow unnoticed.

    A network is large if it has a pretrained `encoder`, or says so with a true `gains_by_bfloat16`.
    """
    is_large = _has_encoder(network) or getattr(network, "gains_by_bfloat16", False)
    has_bfloat16 = training_precision(device_of(network)) == torch.bfloat16
    return torch.bfloat16 if is_large and has_bfloat16 else torch.float32


@contextmanager
def computing(device: torch.device, precision: torch.dtype) -> Iterator[None]:
    """Run the block's forward passes in this precision, and with our choice of attention kernels."""
    is_mixed = precision != torch.float32
    with torch.autocast(device.type, precision if is_mixed else None, is_mixed), sdpa_kernel(_ATTENTION_KERNELS):
        yield


@contextmanager
def predicting(*networks: nn.Module) -> Iterator[None]:
    """Run the block's forward passes without gradients. The networks must be on one device."""
    for network in networks:
        if network.training:  # Setting it walks every layer, which shows when sentences come one at a time.
            network.eval()
    is_halved = any(_prediction_precision(network) == torch.bfloat16 for network in networks)
    device = device_of(networks[0])
    precision = torch.bfloat16 if is_halved else torch.float32
    with needing_memory(device, PREDICTING), torch.no_grad(), computing(device, precision):
        yield


@cache
def _warn_once(line: str) -> None:
    log.warning(line)


def _device_for(name: str | None) -> torch.device:
    """Give the device of this name, or else the best one. One that torch cannot use is refused."""
    if not name:
        hardware = find_hardware()
        if hardware.obstacle:
            _warn_once(f"Running on the CPU, since {hardware.obstacle}.")
        return torch.device(hardware.device_type)
    try:
        device = torch.device(name)
    except RuntimeError:
        raise GecforgeError(f"{name}: no such device; name cpu, cuda, cuda:1 or mps") from None
    if device.type in ("cuda", "mps"):
        hardware = find_hardware()
        if device.type != hardware.device_type or (device.index or 0) >= torch.get_device_module(device).device_count():
            raise GecforgeError(f"{name}: {hardware.obstacle or 'this machine has no such device'}")
    return device


def place(network: nn.Module, device: str | None) -> None:
    """Make a network ready to predict: on CUDA or MPS if there is one, unless a device is named."""
    chosen = _device_for(device)
    with needing_memory(chosen, "the model's weights"):
        network.to(chosen)
        if _has_encoder(network) and _prediction_precision(network) == torch.bfloat16:
            # `predicting` would otherwise round these anew at every call, to the same values.
            for module in network.modules():
                if isinstance(module, nn.Linear):
                    module.bfloat16()


def to_device(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Copy an array to the device. For CUDA it is pinned first, or the copy would wait for all queued work."""
    tensor = torch.from_numpy(array) if isinstance(array, np.ndarray) else array
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def batch_to_device(batch: Any, device: torch.device) -> Any:
    """Copy a named tuple to the device. Each of its fields is a tensor, None, or another such tuple."""
    if isinstance(batch, tuple):
        return type(batch)(*(batch_to_device(field, device) for field in batch))
    return None if batch is None else to_device(batch, device)


def prefers_plain_attention(module: nn.Module, queries: Tensor) -> bool:
    """On a CPU, the backward pass of fused attention costs a fifth of a whole step."""
    return module.training and not is_accelerator(queries.device)


def plain_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    visible: Tensor | None,
    *,
    scale: float | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Compute what `scaled_dot_product_attention` gives, from matrix products."""
    scores = queries @ keys.mT * (scale or queries.shape[-1] ** -0.5)
    if visible is not None:
        scores = scores + torch.where(visible, 0.0, -math.inf)
    return functional.dropout(scores.softmax(dim=-1), dropout) @ values
