import json
import math
import subprocess
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
import torch
from conftest import COMMAND, write
from safetensors.torch import load_file
from small_models import TORCHRUN, as_accelerator, corrector_config, detector_config, read_backs, task_of

import gecforge
from gecforge import GecforgeError
from gecforge.cli import training
from gecforge.modeling import devices
from gecforge.modeling.networks.protocol import Planned
from gecforge.modeling.training import monitoring, stepping, trainer
from gecforge.modeling.training.task import Task
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.model import Training

pytest_plugins = ["small_models"]


class Points(NamedTuple):
    inputs: torch.Tensor


class MeanOutput(torch.nn.Linear):
    def forward(self, batch):
        return super().forward(batch.inputs).mean()


class Line:
    """The least that a task can be: ten batches of ten rows."""

    rows = 100
    validation_rows = 0
    measure = "nothing"

    def __init__(self, redrawn=()):
        torch.manual_seed(0)
        self.model = self
        self.network = MeanOutput(2, 1)
        self.card = DetectorCard(labels=[], config=DetectorConfig(), vocabulary=[], datasets=[], redrawn=redrawn)

    def batches(self, shuffler):
        return iter([Planned(10, lambda: Points(torch.ones(10, 2)))] * 10)

    def validate(self):
        return 1.0

    def save(self, folder):
        folder.mkdir()


@pytest.fixture
def float16(monkeypatch):
    """As on a T4."""
    monkeypatch.setattr(stepping, "training_precision", lambda device: torch.float16)


@pytest.mark.parametrize(
    ("capability", "precision"),
    [
        pytest.param((6, 1), torch.float32, id="GTX 1080"),
        pytest.param((7, 0), torch.float16, id="V100"),
        pytest.param((7, 5), torch.float16, id="T4"),
        pytest.param((8, 0), torch.bfloat16, id="A100"),
        pytest.param((8, 9), torch.bfloat16, id="L4"),
        pytest.param((9, 0), torch.bfloat16, id="H100"),
    ],
)
def test_the_precision_of_each_kind_of_card(monkeypatch, capability, precision):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert devices.training_precision(torch.device("cuda")) == precision
    assert devices.training_precision(torch.device("mps")) == torch.float32


@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16, torch.float32])
def test_only_float16_is_scaled_and_the_lstm_stays_in_float32(small, monkeypatch, precision):
    monkeypatch.setattr(stepping, "training_precision", lambda device: precision)
    seen = []
    lstm = torch.nn.LSTM.forward

    def spy(self, vectors):
        seen.append((vectors.dtype, torch.is_autocast_enabled("cpu"), torch.backends.cuda.cudnn_sdp_enabled()))
        return lstm(self, vectors)

    monkeypatch.setattr(torch.nn.LSTM, "forward", spy)
    with as_accelerator():
        task = task_of("encoder", small)
        stepper = stepping.Stepper(task.model.network.train(), task.model.card.config.training)
        stepper.step(next(task.batches(np.random.default_rng(0))).make(), 1)
    assert set(seen) == {(torch.float32, False, False)}
    assert stepper.scaler.is_enabled() == (precision == torch.float16)


@pytest.mark.parametrize("name", ["encoder", "mhal", "idcnn", "tagger", "fuse"])
def test_steps_read_nothing_back(small, tmp_path, monkeypatch, name):
    monkeypatch.setattr(monitoring, "READ_SECONDS", 1e9)
    totals = []

    def stop(share, loss):
        totals.append(counts.total())
        if len(totals) == 4:
            raise KeyboardInterrupt

    with as_accelerator():
        task = task_of(name, small)
        run = trainer.Trainer(task, task.model.card.config.training, trainer.join_processes(), tmp_path)
        with read_backs() as counts, pytest.raises(KeyboardInterrupt):
            run.fit(stop)
    assert totals[0] == totals[-1], counts


def test_the_count_of_read_backs_sees_each_kind():
    numbers = torch.arange(3)
    with read_backs() as counts:
        int(numbers.max()), numbers[numbers > 0], numbers.tolist()
    assert counts.total() == 3


@pytest.mark.parametrize("case", ["processor", "accelerator in float16", "tagger on an accelerator"])
def test_a_resumed_run_equals_an_unbroken_one(small, tmp_path, monkeypatch, request, case):
    def train(name, progress=None):
        if case.startswith("tagger"):
            config = corrector_config("tagger", small.bert, 2, network={"dropout": 0.1})
            return gecforge.train_corrector(small.pairs, out=tmp_path / name, config=config, progress=progress)
        return gecforge.train_detector(small.typos, out=tmp_path / name, config=detector_config(2), progress=progress)

    def stop(share, loss):
        if share > 0.6:
            raise KeyboardInterrupt

    if "float16" in case:
        request.getfixturevalue("float16")
        # The scale then changes within the run, so a checkpoint must hold it.
        scaler = torch.amp.GradScaler
        monkeypatch.setattr(torch.amp, "GradScaler", lambda *args, **keys: scaler(*args, growth_interval=2, **keys))
    shares = []
    with as_accelerator(case != "processor"):
        unbroken = train("unbroken")
        monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        with pytest.raises(KeyboardInterrupt):
            train("out", stop)
        assert not (tmp_path / "out").exists()
        resumed = train("out", lambda share, _: shares.append(share))
    assert min(shares) > 0.6 and sorted(path.name for path in tmp_path.iterdir()) == ["out", "unbroken"]
    card = json.loads(next((tmp_path / "out").glob("*or.json")).read_bytes())
    assert card["redrawn"] == ([] if case.startswith("tagger") else card["datasets"])  # Its pairs are imported.
    assert np.array_equal(resumed.losses, unbroken.losses) and resumed.best == unbroken.best
    weights = [(tmp_path / name / "model.safetensors").read_bytes() for name in ("out", "unbroken")]
    assert weights[0] == weights[1]


@pytest.mark.parametrize("is_accelerator", [False, True])
def test_a_loss_that_is_not_finite_ends_the_run(small, tmp_path, is_accelerator):
    with as_accelerator(is_accelerator), pytest.raises(GecforgeError, match="the loss stopped being finite after"):
        gecforge.train_detector(small.typos, out=tmp_path / "out", config=detector_config(rate=1e36))
    assert not list(tmp_path.iterdir())


def test_scaled_steps_may_overflow_but_not_for_long(small, float16):
    task = task_of("bilstm", small)
    curve = monitoring.LossCurve(trainer.State(), stepping.Stepper(task.model.network, task.model.card.config.training))
    for loss in [math.nan] * 20 + [2.0] + [math.inf] * 20:
        curve.add(torch.tensor(loss), 0)
    assert curve.latest == 2
    with pytest.raises(GecforgeError, match="stopped being finite"):
        for _ in range(20):
            curve.add(torch.tensor(math.nan), 0)


@pytest.mark.parametrize(
    ("scores", "warning"),
    [([85.8, 44.9], "collapsed from 85.8 to 44.9"), ([0, 0], "gets nothing right"), ([85.8, 80], None), ([3, 1], None)],
)
def test_a_collapse_is_reported_and_the_best_epoch_kept(small, tmp_path, monkeypatch, caplog, scores, warning):
    remaining = iter(scores)
    weights = []

    def validate(task):
        weights.append({name: tensor.clone() for name, tensor in task.model.network.state_dict().items()})
        return next(remaining)

    monkeypatch.setattr(Task, "validate", validate)
    monkeypatch.setattr(trainer.State, "has_telling_score", True)
    state = gecforge.train_corrector(
        small.pairs, out=tmp_path / "out", config=corrector_config("transformer", epochs=2)
    )
    assert state.best == max(scores) and (warning in caplog.text if warning else not caplog.text)
    assert [score for _, score in json.loads((tmp_path / "out/curves.json").read_bytes())["validation_f05"]] == scores
    best = weights[0] if scores[0] > scores[1] else weights[1]
    torch.testing.assert_close(load_file(tmp_path / "out/model.safetensors"), best, rtol=0, atol=0)


def test_a_score_from_a_few_rows_is_called_that_and_blames_no_rate(small, tmp_path, monkeypatch, caplog, capsys):
    scores = iter([0.0] * 10 + [50.0] + [0.0] * 9 + [50.0])
    monkeypatch.setattr(Task, "validate", lambda self: next(scores))
    for name in ("useless", "collapsed"):
        training.corrector(small.pairs[-2:], tmp_path / name, config="tiny")
        printed = capsys.readouterr().out
        assert "says little" in printed and "enough to try the commands" in printed and not caplog.text
    training.detector([small.typos], tmp_path / "enough", config=detector_config(1))
    assert len(capsys.readouterr().out.splitlines()) == 1


@pytest.mark.parametrize(
    ("train", "config"),
    [
        ("train_detector", ""),
        ("train_corrector", ""),
        ("train_corrector", "network = {kind = 'transformer', encoder = 'only-its-characters'}"),
    ],
)
def test_a_rate_for_no_encoder_is_refused(tmp_path, train, config):
    file = write(tmp_path / "mine.toml", [config, "training = {encoder_rate = 1e-5}"])
    with pytest.raises(GecforgeError, match=r"mine\.toml: .*training\.encoder_rate"):
        getattr(gecforge, train)("data", out=tmp_path / "out", config=file)


def test_the_budget_ends_a_run(small, tmp_path):
    state = gecforge.train_detector(small.typos, out=tmp_path / "out", config=detector_config(10_000), minutes=0.005)
    assert 0 < state.epoch < 10_000


def test_under_a_budget_short_epochs_are_seldom_validated_but_the_last_one_is(small, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_VALIDATION_SHARE", 1e-9)
    config = corrector_config("transformer", epochs=4)
    state = gecforge.train_corrector(small.pairs[-2:], out=tmp_path / "out", config=config, minutes=60)
    assert [rows for rows, _ in state.scores] == [state.rows // 4, state.rows]


@pytest.mark.parametrize(
    ("keys", "redrawn", "epochs", "validations"),
    [
        ({"epochs": 3, "stored_epochs": 2}, [], 2, 2),
        ({"epochs": 3, "stored_epochs": 2}, ["a signature"], 3, 3),
        ({"epochs": 1, "stored_epochs": 2}, [], 1, 1),
        ({"epochs": 1, "stored_epochs": 1, "rows": 250}, [], 3, 1),
    ],
)
def test_how_long_a_run_lasts(tmp_path, keys, redrawn, epochs, validations):
    state = trainer.Trainer(Line(redrawn), Training(**keys), trainer.join_processes(), tmp_path).fit(None)
    assert (state.epoch, len(state.scores), state.rows) == (epochs, validations, keys.get("rows", 100 * epochs))
    assert state.scores[-1][0] == state.rows


def test_weight_decay_shrinks_matrices_alone_and_without_it_the_steps_are_adams():
    def weights_after(step_of):
        network = Line().network
        step = step_of(network)
        for _ in range(3):
            step(Points(torch.full((10, 2), 0.1)))
        return network.weight, network.bias

    def ours(decay):
        return lambda network: partial(
            stepping.Stepper(network, Training(weight_decay=decay)).step, share_of_peak_rate=1
        )

    def adam(network):
        stepper = stepping.Stepper(network, Training())
        stepper.optimiser = torch.optim.Adam([{"params": list(network.parameters()), "peak": 1e-3}], fused=True)
        return partial(stepper.step, share_of_peak_rate=1)

    plain, decayed = weights_after(ours(0)), weights_after(ours(5))
    assert all(map(torch.equal, plain, weights_after(adam)))
    assert decayed[0].norm() < 0.99 * plain[0].norm() and torch.equal(decayed[1], plain[1])


@pytest.mark.slow
def test_two_processes_share_the_rows_and_the_clock(small, tmp_path):
    options = ["--out", tmp_path / "out", "--config", "tiny", "--minutes", "3"]
    command = [*TORCHRUN, COMMAND, "train", "detector", small.typos, *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0 and result.stdout.count("Wrote") == 1, result.stderr
    assert result.stderr.count(", in 2 processes, ") == result.stderr.count("Training...") == 1
    score = gecforge.evaluate(tmp_path / "out", small.typos, split="validation").token["any"].f05
    assert score > 70 and f"validation F0.5 {score:.1f}," in result.stdout
