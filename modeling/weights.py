"""A network's weights: in a model's folder, and on a device. No pickle is written or read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Card
from gecforge.storage.paths import PathLike

WEIGHTS, ENCODER = "model.safetensors", "encoder"


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def device_of(network: torch.nn.Module) -> torch.device:
    return next(network.parameters()).device


def _is_halved(network: torch.nn.Module) -> bool:
    """Only a pretrained encoder is large enough to gain by it."""
    return getattr(network, "encoder", None) is not None and has_bfloat16(device_of(network))


@contextmanager
def predicting(*networks: torch.nn.Module) -> Iterator[None]:
    for network in networks:
        network.eval()
    is_halved = any(map(_is_halved, networks))
    with torch.no_grad(), torch.autocast(device_of(networks[0]).type, torch.bfloat16, enabled=is_halved):
        yield


def place(network: torch.nn.Module, device: str | None) -> None:
    """Make ready to predict: on CUDA or MPS if there is one, unless a device is named."""
    network.to(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
    if _is_halved(network):
        # `predicting` would otherwise round these anew at every call, to the same values.
        for module in network.modules():
            if isinstance(module, torch.nn.Linear):
                module.bfloat16()


@contextmanager
def reading(folder: PathLike) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise GecforgeError(f"{folder}: the model is damaged ({' '.join(str(error).split()):.200})") from None


def load_weights(network: torch.nn.Module, folder: PathLike) -> None:
    network.load_state_dict(load_file(Path(folder, WEIGHTS)))


def save_model(folder: Path, card: Card, network: Any, tokenizer: Any = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if network.encoder is not None:
        network.encoder.config.save_pretrained(folder / ENCODER)
    if tokenizer is not None:
        tokenizer.save_pretrained(folder / ENCODER)
    # On CUDA an LSTM's weights are views of one buffer, which safetensors refuses.
    tensors = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in network.state_dict().items()}
    save_file(tensors, folder / WEIGHTS)
    (folder / card.FILE).write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")
