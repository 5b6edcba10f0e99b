"""One step of two processes, of which the second runs out of memory. test_memory.py starts it with torchrun."""

from typing import NamedTuple

import numpy as np
import torch
from torch import distributed

from gecforge.modeling.batching import Slot
from gecforge.modeling.networks.protocol import Divisible
from gecforge.modeling.training import stepping
from gecforge.modeling.training.trainer import join_processes
from gecforge.schemas.model import Training


class Points(NamedTuple):
    inputs: torch.Tensor


class Network(torch.nn.Linear):
    def forward(self, batch):
        self.rows = len(batch.inputs)
        return super().forward(batch.inputs).square().mean()


def run_out_in_the_backward_pass(gradient):
    if network.rows > 3:
        raise torch.OutOfMemoryError


def make(slot):
    return Points(points[rank][slot.members])


stepping.training_precision = lambda device: torch.float32
rank = join_processes().process_index
points = torch.arange(32.0).sin().view(2, 8, 2)
torch.manual_seed(rank)
network = Network(2, 1)
network.register_buffer("table", torch.zeros(100_000))
if rank == 1:
    network.weight.register_hook(run_out_in_the_backward_pass)
stepper = stepping.Stepper(network, Training(), processes=2)
slot = Slot(np.arange(8), 8, 1)
divisible = Divisible(slot, lambda parts: list(map(make, parts)), lambda batch: len(batch.inputs))
with torch.profiler.profile(record_shapes=True) as profile:
    stepper.compute_gradients(make(slot), divisible)
sent = [event.input_shapes for event in profile.events() if event.name.startswith("gloo:")]
assert sorted(sent) == [[[1]], [[1, 2]]], sent

torch.manual_seed(0)
alone = Network(2, 1)
alone(Points(points.flatten(0, 1))).backward()
torch.testing.assert_close(
    [weight.grad for weight in network.parameters()], [weight.grad for weight in alone.parameters()]
)
assert network.rows == (2 if rank else 8)
distributed.destroy_process_group()
