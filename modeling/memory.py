"""Fit the work to a device's memory.

What a batch needs depends on the network, its kernels and the other programs on the card. So nothing is estimated:
work that runs out of memory is done again in smaller batches.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from weakref import WeakKeyDictionary

import torch

from gecforge.modeling.batching import BATCH_DIVISOR
from gecforge.modeling.hardware import device_name
from gecforge.schemas.exceptions import Interrupted

Result = TypeVar("Result")

PREDICTING = "the model to read a sentence"

# Only torch's own allocator raises OutOfMemoryError. cuBLAS, cuDNN, the driver, MPS and the CPU raise RuntimeError.
_OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC(ATION)?_FAILED|can't allocate memory")
_LARGEST_DIVISOR = 2048  # No batch has more sentences.

_divisors: WeakKeyDictionary[torch.nn.Module, int] = WeakKeyDictionary()  # that last worked for each network


class OutOfMemory(Interrupted):
    """The device has too little memory."""


@contextmanager
def needing_memory(device: torch.device, need: str) -> Iterator[None]:
    """Turn a lack of memory in the block into one line, which says what the memory was needed for."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, MemoryError):
            device = torch.device("cpu")
        elif not isinstance(error, torch.OutOfMemoryError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        raise OutOfMemory(
            f"{device_name(device)} has too little free memory for {need}; "
            "close other programs that use it, or choose a smaller model or another device"
        ) from None


def within_memory(network: torch.nn.Module, predict: Callable[[], Result]) -> Result:
    """Call `predict`, and call it again with batches of half the size for as long as it runs out of memory."""
    divisor = _divisors.get(network, 1)
    device = next(network.parameters()).device
    while True:
        token = BATCH_DIVISOR.set(divisor)
        try:
            with needing_memory(device, PREDICTING):
                result = predict()
        except OutOfMemory:
            if divisor >= _LARGEST_DIVISOR:
                raise
            divisor *= 2
        else:
            _divisors[network] = divisor
            return result
        finally:
            BATCH_DIVISOR.reset(token)
