"""The GPU's code, on torch's fake tensors: they have a device, a type and a shape, but no values.

Mixing them with the host's tensors fails as it would on a card. A torch that was built for CUDA can also fake that
device, with no card, and then applies its rules of mixed precision, which differ from a processor's. For that it
replaces parts of its CUDA runtime until the process ends, and an error within those aborts the interpreter. So on such
a build, the tests with fake tensors get a process of their own.
"""

import os
import subprocess
import sys
from collections import namedtuple
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
import torch
from small_models import WRONG, as_accelerator, model_of, rewriter_of, task_of, task_with
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode

from gecforge.checking.detector import Detector
from gecforge.modeling import devices
from gecforge.modeling.networks.characters.fluency import Fluency
from gecforge.modeling.networks.characters.vocabulary import END, SPECIALS
from gecforge.modeling.networks.reverse.network import SELECTION
from gecforge.modeling.networks.reverse.sampling import Sampler
from gecforge.modeling.networks.speller import spelling
from gecforge.modeling.networks.tokens.proposing import TokenProposer
from gecforge.modeling.second_opinion.network import MaskedModel
from gecforge.modeling.training import train
from gecforge.modeling.training.config import BUILT_IN, load_config
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.corrector import CorrectorConfig
from gecforge.schemas.detector import DetectorConfig, MaskedShape

pytest_plugins = ["small_models"]

CAPABILITIES = {"H100": (9, 0), "T4": (7, 5)}
PRECISIONS = {"meta": torch.float32, "H100": torch.bfloat16, "T4": torch.float16}
OWN_PROCESS = "GECFORGE_FAKE_CARDS"  # Set it to run those tests in this process, as when debugging one.
NEEDS_OWN_PROCESS = torch.backends.cuda.is_built() and OWN_PROCESS not in os.environ
elsewhere = pytest.mark.skipif(NEEDS_OWN_PROCESS, reason="test_fake_cards_in_a_process_of_their_own runs it")
needs_cuda_build = pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="this torch was built without CUDA")
CARDS = [
    pytest.param("meta", marks=elsewhere),
    *(pytest.param(card, marks=[elsewhere, needs_cuda_build]) for card in CAPABILITIES),
]

# Every other built-in config is tested, and so is any that is added.
FOR_A_CPU = {"laptop", "tiny", "recipes", "reduced", "baseline", "small", "spelling-laptop", "spelling-tiny"}
SHIPPED = [
    f"{folder.parent.name}/{path.stem}"
    for folder in BUILT_IN.values()
    for path in sorted(folder.glob("*.toml"))
    if path.stem not in FOR_A_CPU
]


def shipped_config(name, small):
    """With a small encoder and narrow layers. "reverse/gpu" is the corrector's with --reverse."""
    model, config = name.split("/")
    if model == "detector":
        network = {"encoder": small.encoder, "width": 32, "hidden": 32}
        return load_config(DetectorConfig, config, network=network).model_copy(update={"second_opinion": None})
    encoder = small.bert if load_config(CorrectorConfig, config).network.encoder else None
    network = {"encoder": encoder, "width": 48, "heads": 2, "depth": 1}
    loaded = load_config(CorrectorConfig, config, network=network)
    return loaded.model_copy(update={"reverse": model == "reverse"})


def untrained_task(name, small, card):
    """As it would be made for this card."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(train, "training_precision", lambda device: PRECISIONS[card])
        return task_with(shipped_config(name, small), small) if "/" in name else task_of(name, small)


@pytest.mark.slow
@pytest.mark.skipif(not NEEDS_OWN_PROCESS, reason="the other tests run in this process")
def test_fake_cards_in_a_process_of_their_own():
    command = [sys.executable, "-m", "pytest", __file__, "-q", "-p", "no:cacheprovider"]
    result = subprocess.run(command, env=os.environ | {OWN_PROCESS: "1"}, capture_output=True, text=True)
    if result.returncode < 0:
        pytest.skip(f"torch {torch.__version__} crashed while it faked a card: {result.stderr[:300]}")
    assert result.returncode == 0, result.stdout


@contextmanager
def reading_back(whole):
    """Makes up what is read from a device: each whole number is this one, each probability a half, and all is true."""

    def values(tensor):
        if tensor.dtype == torch.bool:
            return np.ones(tuple(tensor.shape), bool)
        return np.full(tuple(tensor.shape), 0.5 if tensor.is_floating_point() else whole)

    def numpy(tensor):
        assert tensor.device.type == "cpu" and tensor.dtype != torch.bfloat16
        return values(tensor)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "numpy", numpy)
        patch.setattr(FakeTensor, "tolist", lambda tensor: values(tensor).tolist())
        patch.setattr(FakeTensor, "__int__", lambda tensor: whole)
        yield


@contextmanager
def on_card(card, network):
    """Moves the network, for good. Gives the device."""
    device = torch.device("meta" if card == "meta" else "cuda:0")
    with pytest.MonkeyPatch.context() as patch, FakeTensorMode(allow_non_fake_inputs=True):
        if card == "meta":
            patch.setattr(torch, "autocast", lambda *args, **keys: nullcontext())
            patch.setattr(torch, "is_autocast_enabled", lambda device_type=None: False)
        else:
            patch.setattr(torch.cuda, "get_device_capability", lambda device=None: CAPABILITIES[card])
            patch.setattr(torch.cuda, "is_bf16_supported", lambda *args, **keys: True)
            patch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
            patch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
        for module in network.modules():
            for name, weight in list(module.named_parameters(recurse=False)):
                moved = torch.empty(weight.shape, dtype=weight.dtype, device=device)
                setattr(module, name, torch.nn.Parameter(moved, weight.requires_grad))
            for name, buffer in list(module.named_buffers(recurse=False)):
                setattr(module, name, torch.empty(buffer.shape, dtype=buffer.dtype, device=device))
        yield device


@pytest.fixture(autouse=True)
def short_lstm(monkeypatch):
    """A fake LSTM is unrolled step by step in Python, which takes seconds."""

    def forward(self, vectors):
        gates = torch.nn.functional.linear(vectors, self.weight_ih_l0)
        assert gates.dtype == torch.float32
        directions = 2 if self.bidirectional else 1
        return gates[..., : directions * self.hidden_size], None

    monkeypatch.setattr(torch.nn.LSTM, "forward", forward)


@pytest.mark.parametrize("card", CARDS)
def test_a_tensor_left_on_the_host_is_caught(card):
    with on_card(card, torch.nn.Identity()) as device, pytest.raises(RuntimeError, match="device"):
        torch.zeros(3, device=device) + torch.arange(3)


def test_a_batch_within_a_batch_is_moved_too():
    Pair = namedtuple("Pair", "first second")
    moved = devices.batch_to_device(Pair(Pair(torch.ones(2), None), np.ones(3)), torch.device("meta"))
    assert moved.first.first.is_meta and moved.first.second is None and moved.second.is_meta


@pytest.mark.parametrize(("gains", "precision"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_network_may_ask_to_predict_in_bfloat16(monkeypatch, gains, precision):
    monkeypatch.setattr(devices, "training_precision", lambda device: torch.bfloat16)
    network = torch.nn.Linear(2, 2)
    network.gains_by_bfloat16 = gains
    devices.place(network, "cpu")
    with devices.predicting(network):
        assert (network(torch.ones(2)).dtype, network.weight.dtype) == (precision, torch.float32)


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize("name", [*SHIPPED, "reverse/gpu", "checker", "mhal", "idcnn", "fuse"])
def test_a_loss(small, name, card):
    with as_accelerator():
        task = untrained_task(name, small, card)
        batch = next(task.batches(np.random.default_rng(0))).make()
    with on_card(card, task.model.network) as device, torch.no_grad():
        with devices.computing(device, devices.training_precision(device)):
            loss = task.model.network.train()(devices.batch_to_device(batch, device))
            product = torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device)
        assert (loss.device, loss.dtype) == (device, torch.float32)
    assert product.dtype == PRECISIONS[card]


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize("name", ["checker", "detector/gpu", "detector/paper"])
def test_detecting(small, name, card):
    detector = Detector(TokenProposer(untrained_task(name, small, card).model))
    with on_card(card, model_of(detector).network), reading_back(1):
        assert all(detector(["Nhà máy sản suất giấy.", "Tôi đi học."], threshold=0.1))


@pytest.mark.parametrize("card", CARDS)
def test_a_second_opinion(card):
    network = MaskedModel(MaskedShape(pieces=9, width=8, inner=8, heads=2, layers=1, epsilon=1e-5))
    with on_card(card, network), devices.predicting(network):
        device = devices.device_of(network)
        scores = network(
            devices.to_device(np.array([[-3, 4, -1, -2]]), device), devices.to_device(np.array([2]), device)
        )
    assert (scores.shape, scores.dtype, scores.device) == ((1, 12), torch.float32, device)


@pytest.mark.parametrize("card", CARDS)
def test_tagging(small, card):
    model = untrained_task("corrector/gpu", small, card).model
    writable_id = int(model.vocabulary.is_writable.nonzero()[0])
    with on_card(card, model.network), reading_back(writable_id):
        found = rewriter_of(model).fixes(WRONG[:3], least=0.01)
    assert any(fix.replacement for fixes in found for fix in fixes)


@pytest.mark.parametrize("card", CARDS)
def test_spelling(small, card, monkeypatch):
    # Made-up probabilities would also fall on the padding.
    monkeypatch.setattr(spelling, "_likeliest_errors", lambda probabilities, least: np.array([1]))
    model = untrained_task("corrector/spelling-gpu", small, card).model
    with on_card(card, model.network), reading_back(1):
        assert all(rewriter_of(model).fixes(WRONG[:1], least=0.01))


@pytest.mark.parametrize("card", CARDS)
def test_sampling_errors(small, card):
    model = untrained_task("reverse/gpu", small, card).model
    texts = Text.of(["我们去公园", "他跑得很快"])
    rows = np.arange(2)
    with on_card(card, model.network), reading_back(SPECIALS):
        sampler = Sampler(model.network, model.vocabulary, threshold=0, longest=model.longest)
        types = np.full(2, SELECTION)
        *_, written = sampler.reading(texts).propose(rows, types, rows.astype(np.uint64), np.ones((2, 5), bool))
        assert len(written) == 2 and all(written)
        assert sampler.wrongness(texts, rows, rows, rows + 1).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize(
    ("name", "beam", "keys"),
    [
        ("fuse", 1, None),
        ("fuse", 1, np.arange(8, dtype=np.uint64)),
        *((name, 2, None) for name in SHIPPED if name.startswith("corrector/paper")),
    ],
)
def test_decoding(small, card, name, beam, keys):
    model = untrained_task(name, small, card).model
    with on_card(card, model.network), reading_back(END):
        assert rewriter_of(model, beam=beam)(list("我们去公园他跑很"), keys) == [""] * 8


@pytest.mark.parametrize("card", CARDS)
def test_fluency(small, card):
    with as_accelerator():
        fluency = Fluency(small.bert, "cpu")
    with on_card(card, fluency), reading_back(0):
        assert fluency(WRONG[:1]) == [1 / 1.5]


def test_no_model_would_fetch_kernels_from_the_hub(small):
    """transformers does that by default, at the first `train()` or `eval()` on CUDA."""
    networks = [
        Fluency(small.bert, "cpu"),
        *(task_of(name, small).model.network for name in ("encoder", "tagger", "fuse")),
    ]
    assert not any(getattr(module, "use_kernels", False) for network in networks for module in network.modules())
