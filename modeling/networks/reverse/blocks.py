"""Run a network so that a sentence's result does not depend, even in its last bit, on what is run with it.

A matrix product adds its terms in an order that follows from its shape and its threads, and a draw from slightly other
probabilities is now and then another draw. So a sentence's length alone decides the shape of its block, and on a
CPU each block has one thread. Several blocks run at once.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from gecforge.modeling.batching import REVERSE_TAGGER, Batcher, Slot, reduced
from gecforge.modeling.devices import device_of, is_accelerator, predicting

_PLACES_FOR_A_LETTER = 8  # A block of letters has so many times fewer, since each has a score for every character.

Block = TypeVar("Block")


class Blocks:
    """Plans and runs the blocks of one network, which reads up to `widest` places at once."""

    def __init__(self, network: torch.nn.Module, widest: int) -> None:
        self._network = network
        self._has_threads = device_of(network).type == "cpu"
        self._places = REVERSE_TAGGER.batcher(is_accelerator(device_of(network))).tokens or widest
        batcher = Batcher(is_padded=True, widest=widest)
        self._widths = np.array([batcher.width_for(length) for length in range(widest + 1)])

    def of_sentences(self, rows: np.ndarray, lengths: np.ndarray) -> Iterator[Slot]:
        """Plan the blocks of these rows, which have these lengths. One that is too long is in no block."""
        is_readable = lengths < len(self._widths)
        rows = rows[is_readable]
        widths = self._widths[lengths[is_readable]]
        for width in np.unique(widths).tolist():
            members = rows[widths == width]
            size = reduced(self._places // width)
            for start in range(0, len(members), size):
                yield Slot(members[start : start + size], size, width)

    def of_letters(self, count: int) -> Iterator[np.ndarray]:
        """Cut the numbers up to `count` into blocks. The last number fills up its block."""
        size = self._places // _PLACES_FOR_A_LETTER
        for start in range(0, count, size):
            yield np.minimum(np.arange(start, start + size), count - 1)

    def run(self, work: Callable[[Block], None], blocks: Iterable[Block]) -> None:
        """Do the work of each block, in any order."""

        def predict(block: Block) -> None:
            with predicting(self._network):  # Each thread has its own precision.
                work(block)

        threads = torch.get_num_threads()
        with predicting(self._network):
            if threads == 1 or not self._has_threads:
                for block in blocks:
                    work(block)
                return
            pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
            try:
                list(pool.map(predict, blocks))
            finally:
                pool.shutdown(cancel_futures=True)
                torch.set_num_threads(threads)
