"""The first line of a run, on machines whose driver, card and build of torch are made up."""

import os
import warnings
from types import SimpleNamespace

import pytest
import torch
from conftest import run, write

import gecforge
from gecforge import GecforgeError
from gecforge.cli import training
from gecforge.modeling import devices
from gecforge.modeling.hardware import find_hardware
from gecforge.modeling.training import train
from gecforge.modeling.training.config import explain_config

pytest_plugins = ["small_models"]

# What PyPI's torch 2.14.1 is built for, and its words for an old driver.
PYPI = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
TOO_OLD = "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver."


def with_nvidia_smi(monkeypatch, folder, script):
    folder.mkdir()
    write(folder / "nvidia-smi", ["#!/bin/sh", script]).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def with_card(monkeypatch, name, capability, architectures=PYPI):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda card: name)
    properties = SimpleNamespace(name=name, total_memory=8 * 2**30)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda card: properties)


@pytest.fixture(autouse=True)
def no_card(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with_nvidia_smi(monkeypatch, tmp_path / "no-driver", "exit 9")


@pytest.fixture(params=["old driver", "old driver, and torch has warned before", "CPU build", "V100"])
def obstacle(request, monkeypatch, tmp_path):
    """Makes the card unusable. Gives the words that must say why."""

    def warn():
        warnings.warn(f"CUDA initialization: {TOO_OLD}", stacklevel=1)
        return False

    def fail():
        raise RuntimeError(TOO_OLD)

    if request.param == "V100":
        with_card(monkeypatch, "Tesla V100", (7, 0))
        return "Tesla V100: it has no kernels for compute capability 7.0"
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: request.param != "CPU build")
    monkeypatch.setattr(torch.cuda, "init", fail)
    if request.param == "old driver":
        monkeypatch.setattr(torch.cuda, "is_available", warn)
        return "NVIDIA card: The NVIDIA driver on your system is too old (found version 12020); update the driver"
    with_nvidia_smi(monkeypatch, tmp_path / "driver", "echo NVIDIA L4; echo NVIDIA L4")
    return "NVIDIA L4: it was built without CUDA" if request.param == "CPU build" else "NVIDIA L4: The NVIDIA driver"


@pytest.fixture
def first_line(monkeypatch, capsys, tmp_path):
    """Runs a command as far as its first phase."""

    def stop(*arguments, **options):
        raise KeyboardInterrupt

    def of(command, data, **options):
        with pytest.raises(KeyboardInterrupt):
            command(data, tmp_path / "out", **options)
        return capsys.readouterr().err.splitlines()[0]

    monkeypatch.setattr(train, "new_model", stop)
    monkeypatch.setattr(train, "training_precision", lambda device: torch.float32)
    return of


def test_a_card_that_torch_cannot_use_is_named_in_the_first_line(small, obstacle, first_line):
    for command, data in ((training.detector, [small.typos]), (training.corrector, small.pairs)):
        line = first_line(command, data)
        assert line.startswith("Training on the CPU, in float32, with the config laptop (the default without")
        assert obstacle in line


def test_a_program_is_warned_of_it_too(small, obstacle, first_line, tmp_path, caplog):
    with pytest.raises(KeyboardInterrupt):
        gecforge.train_detector(small.typos, out=tmp_path / "out")
    assert obstacle in caplog.text


def test_asking_for_the_gpu_there_is_refused(small, obstacle, tmp_path):
    attempts = [
        lambda: gecforge.train_detector(small.typos, out=tmp_path / "out", config="gpu"),
        lambda: gecforge.train_corrector(small.pairs, out=tmp_path / "out", config="spelling-gpu"),
        lambda: devices.place(torch.nn.Linear(1, 1), "cuda"),
    ]
    for attempt in attempts:
        with pytest.raises(GecforgeError) as refusal:
            attempt()
        assert obstacle in str(refusal.value) and "\n" not in str(refusal.value)


def test_prediction_there_says_once_that_it_runs_on_the_cpu(obstacle, caplog):
    devices._warn_once.cache_clear()
    network = torch.nn.Linear(1, 1)
    devices.place(network, None)
    devices.place(network, None)
    assert network.weight.is_cpu and caplog.text.count(obstacle) == 1


@pytest.mark.parametrize("name", ["cuda", "gpu", "cuda:x", "mps"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(GecforgeError, match=f"{name}: .*no such device"):
        devices.place(torch.nn.Linear(1, 1), name)


def test_a_card_that_the_user_hides_is_no_obstacle(monkeypatch, tmp_path):
    with_nvidia_smi(monkeypatch, tmp_path / "driver", "echo NVIDIA L4")
    assert find_hardware().obstacle
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert find_hardware() == ("cpu", None)


@pytest.mark.parametrize(
    ("capability", "architectures", "device_type"),
    [
        ((6, 1), PYPI, "cpu"),
        ((7, 5), PYPI, "cuda"),
        ((8, 9), PYPI, "cuda"),
        ((12, 1), PYPI, "cuda"),
        ((7, 0), ["sm_50", "sm_70", "sm_90a"], "cuda"),
        ((12, 0), ["sm_50", "sm_70", "sm_90a"], "cpu"),
        ((12, 0), ["sm_90", "compute_90"], "cuda"),
    ],
)
def test_which_cards_a_build_has_kernels_for(monkeypatch, capability, architectures, device_type):
    with_card(monkeypatch, "card", capability, architectures)
    assert find_hardware().device_type == device_type


def test_the_first_line_on_a_card_that_works(monkeypatch, caplog):
    with_card(monkeypatch, "NVIDIA GeForce RTX 3070", (8, 6))
    caplog.set_level("INFO", "gecforge")
    train._say_first_line(SimpleNamespace(device=torch.device("cuda"), num_processes=2), explain_config(None))
    assert caplog.messages == [
        "Training on the NVIDIA GeForce RTX 3070 (8 GB), in 2 processes, in bfloat16, "
        "with the config gpu (the default with a CUDA card)."
    ]


def test_the_first_line_says_why_a_speller_was_chosen(first_line, tmp_path):
    pairs = write(tmp_path / "typos.tsv", ["我们去公圆。\t我们去公园。"])
    for split in ("train", "validation"):
        gecforge.import_pairs(pairs, out=tmp_path / split, lang="zh", split=split)
    line = first_line(training.corrector, [tmp_path / "train", tmp_path / "validation"], config="tiny")
    assert line.endswith("with the config spelling-tiny (you named tiny, and the datasets hold only typos).")


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="torch can use this machine's card")
def test_the_command_refuses_a_gpu_config_in_one_line(small, monkeypatch, tmp_path):
    with_nvidia_smi(monkeypatch, tmp_path / "driver", "echo Tesla T4")
    result = run("train", "detector", small.typos, "--out", tmp_path / "out", "--config", "gpu")
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "the config gpu is for a GPU, but torch" in line and "Tesla T4" in line
