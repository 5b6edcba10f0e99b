"""A card with little memory, played by the CPU: a pass of too many tokens fails as it would there."""

import subprocess
import sys
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import SENTENCES
from small_models import KINDS, TORCHRUN, WRONG, as_accelerator, config_of, task_of, train_with

import gecforge
from gecforge import GecforgeError
from gecforge.modeling import devices
from gecforge.modeling.memory import needing_memory
from gecforge.modeling.networks.characters.fluency import Fluency
from gecforge.modeling.training import stepping, train
from gecforge.modeling.training.stepping import Stepper

pytest_plugins = ["small_models"]


def run_out(*arguments, **options):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 96.00 MiB.\nSee the documentation.")


@contextmanager
def room_for(tokens):
    """Every network starts by looking up its tokens. Gives a list with an item for each pass that failed."""
    embedding = torch.nn.functional.embedding
    failures = []

    def limited(numbers, *arguments, **options):
        if numbers.shape[:2].numel() > tokens:
            failures.append(numbers.shape)
            run_out()
        return embedding(numbers, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.nn.functional, "embedding", limited)
        yield failures


@pytest.fixture(autouse=True)
def exact_arithmetic(monkeypatch):
    for module in (devices, stepping, train):
        monkeypatch.setattr(module, "training_precision", lambda device: torch.float32)


def gradients_of(task, planned):
    task.model.network.zero_grad()
    stepper = Stepper(task.model.network.eval(), task.model.card.config.training)  # without dropout
    loss = stepper.compute_gradients(planned.make(), planned.divisible)
    return [loss, *(weight.grad for weight in task.model.network.parameters() if weight.requires_grad)]


@pytest.mark.parametrize("is_accelerator", [True, False])
@pytest.mark.parametrize("name", KINDS)
def test_a_batch_in_several_passes_has_the_loss_and_gradients_of_the_whole(small, name, is_accelerator):
    with as_accelerator(is_accelerator):
        task = task_of(name, small)
        planned = max(task.batches(np.random.default_rng(0)), key=lambda planned: planned.rows)
        with room_for(0) as shapes, pytest.raises(torch.OutOfMemoryError):
            task.model.network(planned.make())
        whole = gradients_of(task, planned)
        with room_for(shapes[0][:2].numel() * 0.4) as failures:
            in_passes = gradients_of(task, planned)
    assert len(failures) >= 2
    torch.testing.assert_close(in_passes, whole, rtol=1e-3, atol=1e-5)


def test_gradients_of_a_pass_that_failed_halfway_are_not_counted(small):
    task = task_of("tagger", small)
    planned = next(task.batches(np.random.default_rng(0)))
    whole = gradients_of(task, planned)
    failures = [run_out]
    task.model.network.encoder.get_input_embeddings().weight.register_hook(
        lambda _: failures.pop()() if failures else None
    )
    torch.testing.assert_close(gradients_of(task, planned), whole, rtol=1e-3, atol=1e-5)
    assert not failures


@pytest.mark.parametrize("name", ["checker", "tagger", "speller", "fuse", "reverse"])
def test_a_run_on_a_small_card_trains_and_validates_as_on_a_large_one(small, tmp_path, monkeypatch, name):
    set_mode = torch.nn.Module.train
    monkeypatch.setattr(torch.nn.Module, "train", lambda module, mode=True: set_mode(module, False))  # no dropout
    config = config_of(name, small)
    with as_accelerator():
        large = train_with(config, small, tmp_path / "large")
        with room_for(600 if name == "checker" else 100) as failures:
            state = train_with(config, small, tmp_path / "small")
    assert failures and state.rows == large.rows
    assert np.array(state.losses) == pytest.approx(np.array(large.losses), rel=0.02)


@pytest.mark.parametrize("name", ["detector", "tagger", "transformer"])
def test_prediction_shrinks_its_batches_once_and_gives_the_same(small, name):
    folder = small.detector if name == "detector" else small.corrector(name)
    texts = [f"{text} Mùa mu7a." for text in SENTENCES[:30]] if name == "detector" else WRONG
    with as_accelerator():
        model = gecforge.Detector.load(folder) if name == "detector" else gecforge.Corrector.load(folder)
        expected = model(texts)
        with room_for(100) as failures:
            found = model(texts)
            count = len(failures)
            model(texts)
        with room_for(1), pytest.raises(GecforgeError, match="too little free memory for the model to read a sentence"):
            model(texts)
    assert len(failures) == count > 0
    if name == "detector":
        place_and_type = attrgetter("start", "end", "type")
        found, expected = ([list(map(place_and_type, spans)) for spans in result] for result in (found, expected))
    assert found == expected and any(expected)


def test_fluency_shrinks_its_batches(small):
    with as_accelerator():
        fluency = Fluency(small.bert)
        expected = fluency(WRONG)
        with room_for(50) as failures:
            assert fluency(WRONG) == pytest.approx(expected, rel=1e-4) and failures


@pytest.mark.parametrize("name", ["mhal", "speller"])
def test_a_card_that_holds_no_sentence_gets_one_line(small, tmp_path, name):
    config = config_of(name, small)
    with room_for(2), pytest.raises(GecforgeError, match=r"^the CPU has too little .* even one sentence of \d+ tokens"):
        train_with(config, small, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("owner", "method"), [(torch.nn.Module, "to"), (torch.optim.AdamW, "step")])
def test_a_card_that_does_not_hold_the_weights_gets_one_line(small, tmp_path, monkeypatch, owner, method):
    config = config_of("mhal", small)
    monkeypatch.setattr(owner, method, run_out)
    with pytest.raises(GecforgeError, match=r"too little free memory for the model's weights[^\n]*$"):
        train_with(config, small, tmp_path / "out")


def test_each_librarys_words_for_it_are_known_and_other_errors_are_left_alone():
    messages = [
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "MPS backend out of memory",
    ]
    for message in messages:
        with pytest.raises(GecforgeError), needing_memory(torch.device("cpu"), "this"):
            raise RuntimeError(message)
    with pytest.raises(GecforgeError), needing_memory(torch.device("cpu"), "this"):
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="size"), needing_memory(torch.device("cpu"), "this"):
        torch.ones(2) + torch.ones(3)


@pytest.mark.slow
def test_two_processes_send_only_gradients_and_agree_though_one_runs_out_of_memory():
    command = [*TORCHRUN, sys.executable, Path(__file__).with_name("two_processes.py")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
