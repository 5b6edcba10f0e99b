"""What a run says while it works. The clock is a fake, on which each pass of a network takes a minute."""

import errno
import threading
from types import SimpleNamespace

import pytest
import torch
from small_models import WRONG, config_of, train_with

import gecforge
from gecforge.cli import display
from gecforge.cli.training import showing_phases
from gecforge.modeling import phases
from gecforge.modeling.batching import Budget
from gecforge.modeling.phases import counted, phase, watched

pytest_plugins = ["small_models"]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    for module in (phases, display):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(phases, "REFRESH_SECONDS", 3600)
    return clock


@pytest.fixture
def slow_networks(monkeypatch, clock):
    embedding = torch.nn.functional.embedding

    def slowly(*arguments, **options):
        clock.now += 60
        return embedding(*arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "embedding", slowly)


@pytest.mark.parametrize(
    ("name", "before", "in_validation"),
    [
        ("checker", ["Counting the corpus"], ["fitting the threshold", "scoring"]),
        ("encoder", ["Loading the encoder", "Building the vocabulary"], ["fitting the threshold", "scoring"]),
        ("tagger", ["Loading the encoder", "Building the network"], ["fitting the threshold", "scoring, round 1"]),
        ("speller", ["Loading the encoder", "Building the network"], ["fitting the threshold, round 1"]),
        ("fuse", ["Loading the encoder", "Building the network"], ["scoring"]),
        ("reverse", ["Loading the encoder", "Building the network"], ["scoring"]),
    ],
)
def test_each_kind_of_model_names_its_phases_and_counts_its_validation(small, tmp_path, name, before, in_validation):
    config = config_of(name, small)
    shown = []
    written = []
    with watched(shown.append, written.append):
        train_with(config, small, tmp_path / "out")
    names = ["Opening the datasets", *before, "Training", "Validating", "Saving", "Writing the model"]
    assert written[0].startswith("Training on the ") and written[1:] == [f"{name}..." for name in names]
    for part in in_validation:
        assert any(line.startswith(f"Validating, {part}: 0 of ") for line in shown), part


@pytest.mark.parametrize("name", ["speller", "tagger"])
def test_a_log_goes_on_after_the_last_step(small, tmp_path, capsys, slow_networks, monkeypatch, name):
    monkeypatch.setattr("gecforge.modeling.networks.speller.spelling.Spelling.BUDGET", Budget(2, 2048, 2, 2048))
    monkeypatch.setattr("gecforge.modeling.networks.edit_tagger.tagging.Tagging.BUDGET", Budget(2, 2048, 2, 2048))
    config = config_of(name, small)
    with showing_phases():
        train_with(config, small, tmp_path / "out")
    lines = capsys.readouterr().err.splitlines()
    assert any(line.startswith("Training: ") and "%, epoch 1, loss " in line for line in lines)
    done = [line.split(": ")[1].split()[0] for line in lines if "threshold" in line and "sentences" in line]
    assert [count for count in done if count != "0"][:3] == ["2", "4", "6"]


def test_a_log_gets_a_line_every_half_minute_and_a_name_only_once(clock, capsys):
    with showing_phases():
        for _ in range(2):
            with phase("Counting"), phase("words"):
                for _ in counted(range(4), 4000, "rows", lambda _: 1000):
                    clock.now += 10
    assert capsys.readouterr().err.splitlines() == [
        "Counting...",
        "Counting, words: 3,000 of 4,000 rows (0:00:30)",
        "Counting, words: 2,000 of 4,000 rows (0:01:00)",
    ]


def test_a_terminal_shows_the_state_of_the_moment(clock, capsys, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    with showing_phases(), phase("Validating"):
        next(counted([1], 7, "rows", int))
    assert "Validating: 0 of 7 rows (0:00:00)" in capsys.readouterr().err


def test_a_phase_that_counts_nothing_is_seen_to_be_alive(clock, monkeypatch):
    monkeypatch.setattr(phases, "REFRESH_SECONDS", 0.001)
    seen = threading.Event()

    def show(line):
        if line == "Loading the encoder (0:20:00)":
            seen.set()

    with watched(show, print), phase("Loading the encoder"):
        clock.now += 1200
        assert seen.wait(60)


@pytest.mark.slow
def test_fluency_rounds_are_phases(small):
    corrector = gecforge.Corrector.load(small.corrector("tagger"), fluency=small.bert)
    shown = []
    with watched(shown.append, print), phase("Scoring"):
        corrector(WRONG)
    assert any(line.startswith("Scoring, fluency round 1: 0 of ") for line in shown)


def test_a_log_on_a_full_disk_does_not_end_the_run(small, tmp_path):
    def write(line):
        raise OSError(errno.ENOSPC, "No space left on device")

    with watched(write, write):
        train_with(config_of("tagger", small), small, tmp_path / "out")
    assert (tmp_path / "out/corrector.json").exists()
