"""A disk that is really full, where a small one can be mounted; and everywhere, a limit on the size of a file."""

import resource
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from conftest import run
from small_models import config_of, stop_after, train_with, tree_of

from gecforge import GecforgeError
from gecforge.modeling import encoder_files, encoders
from gecforge.modeling.networks.token_tagger.model import TokenTaggerModel
from gecforge.modeling.training import train, trainer
from gecforge.schemas.model import WEIGHTS

pytest_plugins = ["small_models"]


@contextmanager
def mounted(folder, size):
    folder.mkdir()
    with suppress(OSError):
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True)
    if not folder.is_mount():
        pytest.skip("this user cannot mount a file system")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class SmallDisk:
    cause = "No space left on device"

    def __init__(self, folder):
        self.folder = folder

    def fill(self):
        with suppress(OSError):
            (self.folder / "filler").write_bytes(bytes(2**24))

    def free(self):
        (self.folder / "filler").unlink(missing_ok=True)


class FileLimit:
    cause = "File too large"

    def __init__(self, folder):
        self.folder = folder
        self._limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, self._limits[1]))

    def free(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, self._limits)


@pytest.fixture(params=["tmpfs", "limit"])
def disk(request, tmp_path):
    if request.param == "limit":
        yield FileLimit(tmp_path)
    else:
        with mounted(tmp_path / "disk", 2**24) as folder:
            yield SmallDisk(folder)


# Each is called on a disk that has just become full, in the second of two epochs.
WRITERS = {
    "checkpoint": (trainer, "save_checkpoint"),
    "weights": (TokenTaggerModel, "save"),
    "tokenizer": (encoder_files, "_save_tokenizer"),
    "final copy": (train, "_copy_model"),
    "curves": (train.json, "dumps"),
}


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
def test_a_disk_that_fills_gets_one_line_and_the_same_command_goes_on(small, disk, monkeypatch, writer):
    out = disk.folder / "out"
    config = config_of("encoder", small, epochs=2)
    train_with(config, small, out)
    earlier = tree_of(out)
    shares = []
    owner, name = WRITERS[writer]
    write = getattr(owner, name)

    def write_on_a_full_disk(*arguments, **options):
        if shares and shares[-1] > 0.6 and (writer != "curves" or "validation_f05" in arguments[0]):
            disk.fill()
        return write(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(GecforgeError) as failure:
        patch.setattr(owner, name, write_on_a_full_disk)
        try:
            train_with(config, small, out, overwrite=True, progress=lambda share, _: shares.append(share))
        finally:
            disk.free()
    [line] = str(failure.value).splitlines()
    assert line.startswith(f"{disk.folder}/") and disk.cause in line and tree_of(out) == earlier
    [kept] = (disk.folder / ".out.training").iterdir()
    assert sorted(path.name.partition("-")[0] for path in kept.iterdir()) == ["checkpoint.safetensors", "epoch"]

    shares.clear()
    train_with(config, small, out, overwrite=True, progress=lambda share, _: shares.append(share))
    assert min(shares, default=1) >= 0.49 and sorted(path.name for path in disk.folder.iterdir()) == ["out"]
    assert (out / WEIGHTS).read_bytes() == earlier[Path(WEIGHTS)]


@pytest.mark.parametrize("model", ["detector", "corrector"])
@pytest.mark.slow
def test_a_disk_that_is_too_small_is_refused_before_training(small, tmp_path, model):
    data = [small.typos] if model == "detector" else small.pairs
    with mounted(tmp_path / "disk", 2**20) as folder:
        result = run("train", model, *data, "--out", folder / "models/out", "--config", "tiny")
        assert not list(folder.iterdir())
    assert result.returncode == 1 and "Training..." not in result.stderr and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith(f"gecforge: {folder}: too little space on this disk")


@pytest.mark.parametrize("name", ["checker", "speller"])
def test_the_room_that_is_asked_for_is_enough_and_a_stopped_run_needs_no_more(small, tmp_path, monkeypatch, name):
    config = config_of(name, small, epochs=3)
    needs = []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(train, "check_room", lambda folder, need: needs.append(need))
        train_with(config, small, tmp_path / "out", progress=stop_after(0))
    with mounted(tmp_path / "disk", needs[0] + 8192) as folder:
        with pytest.raises(KeyboardInterrupt):
            train_with(config, small, folder / "out", progress=stop_after(0.5))
        assert train_with(config, small, folder / "out").epoch == 3


def test_a_volume_holds_the_checkpoints_of_its_own_model(small, tmp_path):
    config = config_of("tagger", small, epochs=2)
    with mounted(tmp_path / "volume", 2**24) as out:
        with pytest.raises(KeyboardInterrupt):
            train_with(config, small, out, progress=stop_after(0.6))
        assert list(out.rglob("checkpoint.safetensors")) and list(tmp_path.iterdir()) == [out]
        train_with(config, small, out)
        assert (out / "corrector.json").exists() and not list(out.glob(".*"))


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), RuntimeError("No space left (os error 28)")])
def test_a_download_that_fills_the_disk_blames_no_network(error):
    with pytest.raises(GecforgeError, match="cannot download team/bert here: No space"), encoders.loading("team/bert"):
        raise error
