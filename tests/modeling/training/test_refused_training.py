"""A refused command leaves the earlier model and a stopped run's checkpoints as they were, and makes no folder."""

import shutil

import pytest
from conftest import write
from small_models import config_of, corrector_config, detector_config, stop_after, train_with, tree_of

import gecforge
from gecforge import GecforgeError

pytest_plugins = ["small_models"]


@pytest.fixture(scope="module")
def models(small, tmp_path_factory):
    """Holds a model of each language, and a stopped run that was to replace it."""
    folder = tmp_path_factory.mktemp("models")
    for name in ("mhal", "tagger"):
        train_with(config_of(name, small), small, folder / name)
        with pytest.raises(KeyboardInterrupt):
            train_with(config_of(name, small, 2), small, folder / name, overwrite=True, progress=stop_after(0.6))
    assert len(list(folder.rglob("checkpoint.safetensors"))) == 2
    return folder


@pytest.fixture
def faults(small, models, tmp_path):
    damaged = shutil.copytree(models / "tagger", tmp_path / "damaged")
    (damaged / "model.safetensors").write_bytes(b"cut")
    return {
        "mhal": [
            {"seed": -1},
            {"minutes": 0},
            {"config": "lapto"},
            {"config": write(tmp_path / "typo.toml", ["training = {epoch = 2}"])},
            {"data": [small.typos, tmp_path / "absent"]},
            {"data": small.pairs},
            {"config": detector_config(encoder=str(tmp_path))},
            {"config": detector_config(vectors=str(tmp_path / "absent.txt"))},
        ],
        "tagger": [
            {"data": small.pairs[:1]},
            {"encoder": tmp_path},
            {"config": corrector_config("speller"), "reverse": True},
            {"start_from": tmp_path / "absent"},
            {"start_from": models / "mhal"},
            {"start_from": damaged},
        ],
    }


@pytest.mark.parametrize("name", ["mhal", "tagger"])
def test_a_refusal_comes_before_anything_is_written(small, models, faults, monkeypatch, name):
    train, data = (gecforge.train_detector, small.typos) if name == "mhal" else (gecforge.train_corrector, small.pairs)
    monkeypatch.setattr(
        "gecforge.modeling.training.train.staged", lambda *arguments: pytest.fail("the output was locked")
    )
    before = tree_of(models)
    options = {"data": data, "config": config_of(name, small, 2), "overwrite": True}
    for fault in faults[name]:
        for out in (models / name, models / "new" / name):
            with pytest.raises(GecforgeError):
                train(out=out, **options | fault)
            assert tree_of(models) == before, fault
    monkeypatch.setattr("gecforge.modeling.training.train.join_processes", lambda: pytest.fail("the run began"))
    with pytest.raises(GecforgeError, match="pass --overwrite"):
        train(out=models / name, **options | {"overwrite": False})
    assert tree_of(models) == before


def test_a_run_with_other_options_leaves_a_stopped_run_able_to_go_on(small, tmp_path, capsys):
    config = config_of("tagger", small, 2)
    with pytest.raises(KeyboardInterrupt):
        train_with(config, small, tmp_path / "out", progress=stop_after(0.6))
    train_with(config, small, tmp_path / "out", seed=1)
    assert "Kept the work of a stopped run" in capsys.readouterr().err
    shares = []
    train_with(config, small, tmp_path / "out", overwrite=True, progress=lambda share, _: shares.append(share))
    assert min(shares) == 0.5 and [path.name for path in tmp_path.iterdir()] == ["out"]
