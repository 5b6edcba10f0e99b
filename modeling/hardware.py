"""Which device this machine offers, and why torch cannot use its NVIDIA card, if it has one."""

import os
import subprocess
import warnings
from typing import NamedTuple

import torch

_NVIDIA_SMI_SECONDS = 20
_NO_CARD_WANTED = ("", "-1")  # values of CUDA_VISIBLE_DEVICES
_OTHER_BUILDS = "https://pytorch.org/get-started/locally"


class Hardware(NamedTuple):
    """`obstacle` is a clause that says why an NVIDIA card is not used, and what to do about it."""

    device_type: str  # "cuda", "mps" or "cpu"
    obstacle: str | None = None


def _card_of_the_driver() -> str | None:
    """Give the name of the first card that NVIDIA's driver knows. torch sees none unless it can use the driver."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=_NVIDIA_SMI_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.strip().partition("\n")[0] or None


def _first_sentence(message: object) -> str:
    return str(message).removeprefix("CUDA initialization: ").partition("\n")[0].partition(". ")[0]


def _why_cuda_is_absent(complaints: list[str]) -> str | None:
    """`complaints` are torch's warnings about the driver, which it gives only once in a process."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in _NO_CARD_WANTED:
        return None
    card = _card_of_the_driver()
    if not card and not complaints:
        return None
    subject = f"torch {torch.__version__} cannot use the {card or 'NVIDIA card'}"
    if not complaints and not torch.backends.cuda.is_built():
        return f"{subject}: it was built without CUDA; install a CUDA build from {_OTHER_BUILDS}"
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:
        complaints = [*complaints, str(error)]
    cause = _first_sentence(complaints[0]) if complaints else "CUDA does not start"
    return f"{subject}: {cause}; update the driver, or install a build for it from {_OTHER_BUILDS}"


def _has_kernels(capability: tuple[int, int], architectures: list[str]) -> bool:
    """Machine code (sm_80) runs on later cards of its major version. PTX (compute_80) runs on all later cards."""
    for architecture in architectures:
        form, _, version = architecture.partition("_")
        built_for = divmod(int(version.rstrip("af")), 10)
        if built_for <= capability and (form == "compute" or built_for[0] == capability[0]):
            return True
    return False


def _why_kernels_are_missing() -> str | None:
    """Look at each card that a process of this run may get. torch itself only warns, and then fails in a step."""
    architectures = torch.cuda.get_arch_list()
    if torch.version.hip or not architectures:
        return None
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    for card in range(min(processes, torch.cuda.device_count())):
        major, minor = torch.cuda.get_device_capability(card)
        if not _has_kernels((major, minor), architectures):
            return (
                f"torch {torch.__version__} cannot use the {torch.cuda.get_device_name(card)}: it has no kernels for "
                f"compute capability {major}.{minor}; install a build that has them from {_OTHER_BUILDS}"
            )
    return None


def find_hardware() -> Hardware:
    """Choose CUDA if it works, and otherwise MPS or the CPU."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            obstacle = _why_kernels_are_missing()
            return Hardware("cpu", obstacle) if obstacle else Hardware("cuda")
    complaints = [str(warning.message) for warning in caught if "CUDA initialization" in str(warning.message)]
    return Hardware("mps" if torch.backends.mps.is_available() else "cpu", _why_cuda_is_absent(complaints))


def device_name(device: torch.device) -> str:
    """Name a device as a sentence would."""
    if device.type != "cuda":
        return "the CPU" if device.type == "cpu" else f"the {device.type.upper()} device"
    card = torch.cuda.get_device_properties(device)
    return f"the {card.name} ({card.total_memory / 2**30:.0f} GB)"
