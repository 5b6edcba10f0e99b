import errno
import json
import os
from pathlib import Path

import pytest
from conftest import DOCUMENTS, files_of, recipe, rows_of, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.beam import corpus_cache, job, running_tasks, steps
from gecforge.storage import staging
from gecforge.storage.ownership import work_folder
from gecforge.storage.places import Place


@pytest.fixture
def source(tmp_path, monkeypatch):
    """Small, but cut and kept as a large corpus is."""
    monkeypatch.setattr(job, "_PARTITION_BYTES", 6000)
    monkeypatch.setattr(corpus_cache, "_SMALLEST_KEPT", 0)
    monkeypatch.setattr(corpus_cache, "_CORPORA", tmp_path / "corpora")
    return write(tmp_path / "in.txt", DOCUMENTS)


@pytest.fixture
def worked(monkeypatch):
    """The steps whose tasks really ran, and not from their records."""
    ran = []
    record = running_tasks.record
    monkeypatch.setattr(
        running_tasks, "record", lambda result, done: ran.append(done.parent.name) or record(result, done)
    )
    return ran


def test_the_cleaned_corpus_serves_another_size_seed_and_recipe(source, worked, tmp_path):
    gecforge.build(source, out=tmp_path / "first")
    other = {"size": 50, "seed": 3, "recipe": recipe(splits={"validation": {"share": 0.2}, "test": {"share": 0.2}})}
    worked.clear()
    reused = gecforge.build(source, out=tmp_path / "second", **other)
    assert "Clean" not in worked and "Inject" in worked
    assert reused == gecforge.build(source, out=tmp_path / "fresh", cache=False, **other) and "Clean" in worked


def test_another_size_or_seed_counts_no_word_again(source, worked, tmp_path):
    gecforge.build(source, out=tmp_path / "first")
    worked.clear()
    reused = gecforge.build(source, out=tmp_path / "second", size=50, seed=3)
    assert set(worked) == {"Pilot", "Survey", "Inject"}
    assert reused == gecforge.build(source, out=tmp_path / "fresh", cache=False, size=50, seed=3)


@pytest.mark.parametrize("change", ["text", "source", "exclude", "damage"])
def test_a_stale_corpus_is_never_used(source, tmp_path, change):
    gecforge.build(source, out=tmp_path / "first")
    times, options = (
        source.stat(),
        {"source": {"source": "mine"}, "exclude": {"exclude": write(tmp_path / "test.txt", DOCUMENTS[:1])}},
    )
    if change == "text":
        source.write_text(source.read_text("utf-8").replace("và", "là"), "utf-8")
        os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
    if change == "damage":
        part = next((tmp_path / "corpora").glob("*/0*"))
        part.write_bytes(part.read_bytes()[::-1])
        with pytest.raises(GecforgeError, match="lost or damaged; run the command again"):
            gecforge.build(source, out=tmp_path / "second")
    second = gecforge.build(source, out=tmp_path / "second", **options.get(change, {}))
    assert second == gecforge.build(source, out=tmp_path / "fresh", cache=False, **options.get(change, {}))
    assert (rows_of(tmp_path / "second") == rows_of(tmp_path / "first")) == (change == "damage")


def test_a_stopped_build_goes_on_and_clears_only_its_own_files(source, worked, tmp_path):
    def stop(stage, share):
        if worked.count("Inject") == 2:
            raise KeyboardInterrupt

    notes, options = write(tmp_path / ".out.partial/notes.txt", ["mine"]), {"shards": 4, "cache": False}
    with pytest.raises(KeyboardInterrupt):
        gecforge.build(source, out=tmp_path / "out", progress=stop, **options)
    assert not (tmp_path / "out").exists()
    worked.clear()
    manifest = gecforge.build(source, out=tmp_path / "out", **options)
    assert worked == ["Inject"] * (sum(len(split.shards) for split in manifest.splits.values()) - 2)
    assert {path.name for path in tmp_path.iterdir()} == {"in.txt", "out", notes.parent.name}
    assert manifest == gecforge.build(source, out=tmp_path / "unbroken", **options)


def test_tasks_that_run_twice_change_nothing(source, tmp_path, monkeypatch):
    once = gecforge.build(source, out=tmp_path / "once", size=100, cache=False)

    process = steps.RunTasks.process
    monkeypatch.setattr(running_tasks, "recorded", lambda done: None)
    monkeypatch.setattr(steps.RunTasks, "process", lambda self, task: [*process(self, task), *process(self, task)])
    assert gecforge.build(source, out=tmp_path / "twice", size=100, cache=False) == once
    assert files_of(tmp_path / "twice") == files_of(tmp_path / "once")


@pytest.mark.parametrize("after", [0, 4, 9, 15, 20])
def test_a_full_disk_leaves_the_earlier_dataset_and_nothing_else(source, tmp_path, monkeypatch, after):
    gecforge.build(source, out=tmp_path / "out", cache=False)
    before, room, write_bytes = files_of(tmp_path / "out"), iter(range(after)), Path.write_bytes

    def filling(path, data):
        if next(room, None) is None:
            write_bytes(path, b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", filling)
    with pytest.raises(GecforgeError, match="out: cannot write: No space left"):
        gecforge.build(source, out=tmp_path / "out", seed=1, overwrite=True, cache=False)
    assert files_of(tmp_path / "out") == before and {path.name for path in tmp_path.iterdir()} == {"in.txt", "out"}


def test_a_second_build_into_one_folder_is_refused(source, tmp_path):
    def meanwhile(stage, share):
        with (
            pytest.raises(GecforgeError, match="another gecforge is writing to it"),
            staging.staged(tmp_path / "out", None, True, []),
        ):
            pass

    gecforge.build(source, out=tmp_path / "out", progress=meanwhile)
    assert json.loads((tmp_path / "out/manifest.json").read_bytes())["seed"] == 0


def test_a_file_that_changes_while_it_is_read_is_refused(source, tmp_path):
    with pytest.raises(GecforgeError, match=r"in\.txt: changed while it was being read"):
        gecforge.build(source, out=tmp_path / "out", progress=lambda *_: write(source, DOCUMENTS[1:]))
    assert not list((tmp_path / "corpora").glob("*/corpus.json"))


def test_old_corpora_are_dropped(source, tmp_path):
    for days in (0, 2, 3, 4, 40, 50):
        ours = Path(work_folder(Place.of(tmp_path / "corpora"), f"day{days}").path)
        old = write((ours if days < 50 else tmp_path / "corpora/day50") / "corpus.json", []).parent
        os.utime(old, (old.stat().st_mtime - days * 86400,) * 2)
    gecforge.build(source, out=tmp_path / "out")
    assert {path.name.partition("-")[0] for path in tmp_path.glob("corpora/day*")} == {"day0", "day2", "day50"}
