import errno
import json
import os
from pathlib import Path

import pytest
from conftest import DOCUMENTS, files_of, recipe, rows_of, tree_of, write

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


@pytest.mark.slow
def test_another_size_or_seed_counts_no_word_again(source, worked, tmp_path):
    gecforge.build(source, out=tmp_path / "first")
    worked.clear()
    reused = gecforge.build(source, out=tmp_path / "second", size=50, seed=3)
    assert set(worked) == {"Pilot", "Survey", "Inject"}
    assert reused == gecforge.build(source, out=tmp_path / "fresh", cache=False, size=50, seed=3)


@pytest.mark.slow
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


@pytest.mark.parametrize("name", ["default", "ocr"])
def test_a_stopped_build_goes_on_and_clears_only_its_own_files(source, worked, tmp_path, name):
    def stop(stage, share):
        if worked.count("Inject") == 2:
            raise KeyboardInterrupt

    notes = write(tmp_path / ".out.partial/notes.txt", ["mine"])
    options = {"shards": 4, "cache": False, "recipe": name}
    with pytest.raises(KeyboardInterrupt):
        gecforge.build(source, out=tmp_path / "out", progress=stop, **options)
    assert not (tmp_path / "out").exists()
    worked.clear()
    manifest = gecforge.build(source, out=tmp_path / "out", **options)
    assert worked == ["Inject"] * (sum(len(split.shards) for split in manifest.splits.values()) - 2)
    assert {path.name for path in tmp_path.iterdir()} == {"in.txt", "out", notes.parent.name}
    assert manifest == gecforge.build(source, out=tmp_path / "unbroken", **options)


def stop_after_two_shards(source, out, worked, **options):
    def stop(stage, share):
        if worked.count("Inject") == 2:
            raise KeyboardInterrupt

    worked.clear()
    with pytest.raises(KeyboardInterrupt):
        gecforge.build(source, out=out, shards=4, progress=stop, **options)
    worked.clear()


def shards_in(manifest):
    return sum(len(split.shards) for split in manifest.splits.values())


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags, message",
    [
        (["--regoin=x"], "unknown option --regoin$"),
        (["-region", "x"], "unknown option -region$"),
        (["--direct_num_workers=two"], "--direct_num_workers: invalid int value"),
    ],
)
def test_a_mistyped_beam_flag_costs_a_stopped_build_nothing(source, worked, tmp_path, flags, message):
    stop_after_two_shards(source, tmp_path / "out", worked)
    before = tree_of(tmp_path)
    with pytest.raises(GecforgeError, match=message):
        gecforge.build(source, out=tmp_path / "out", shards=4, beam_options=flags)
    assert tree_of(tmp_path) == before
    manifest = gecforge.build(source, out=tmp_path / "out", shards=4)
    assert worked == ["Inject"] * (shards_in(manifest) - 2)


@pytest.mark.slow
@pytest.mark.parametrize("mistake", [{"seed": 7}, {"size": 20}])
def test_a_stopped_build_outlasts_one_with_other_options_and_lends_it_its_corpus(
    source, worked, tmp_path, capsys, mistake
):
    stop_after_two_shards(source, tmp_path / "out", worked, cache=False)
    [work] = (tmp_path / ".out.gecforge").iterdir()
    before = tree_of(work)
    other = gecforge.build(source, out=tmp_path / "out", cache=False, **mistake)
    assert "Clean" not in worked and tree_of(work) == before and f"or delete {work}\n" in capsys.readouterr().err
    assert other == gecforge.build(source, out=tmp_path / "fresh", cache=False, **mistake)
    worked.clear()
    manifest = gecforge.build(source, out=tmp_path / "out", shards=4, cache=False, overwrite=True)
    assert worked == ["Inject"] * (shards_in(manifest) - 2) and not work.parent.exists()


@pytest.mark.slow
def test_a_generator_that_fails_after_some_shards_keeps_them(source, worked, tmp_path):
    down = tmp_path / "down"

    def service(sentences, seeds):
        if down.exists():
            raise ConnectionError("the service is down")
        return [sentence.replace("a", "ă", 1) for sentence in sentences]

    service.signature = "always the same"
    options = {"out": tmp_path / "out", "shards": 4, "generators": {"service": service}}
    with pytest.raises(GecforgeError, match="the service is down"):
        gecforge.build(source, progress=lambda step, _: step == "Inject" and down.touch(), **options)
    down.unlink()
    worked.clear()
    manifest = gecforge.build(source, **options)
    assert worked == ["Inject"] * (shards_in(manifest) - 1)


@pytest.mark.slow
def test_work_that_no_run_could_find_again_is_not_kept(source, worked, tmp_path):
    def generator(sentences, seeds):
        return [sentence.replace("a", "ă", 1) for sentence in sentences]

    stop_after_two_shards(source, tmp_path / "out", worked, generators={"plain": generator}, cache=False)
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]


@pytest.mark.slow
def test_a_build_that_was_killed_just_after_it_finished_can_be_repeated(source, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(staging.Draft, "clear", lambda draft: None)
        first = gecforge.build(source, out=tmp_path / "out")
    before = tree_of(tmp_path / "out")
    assert gecforge.build(source, out=tmp_path / "out", overwrite=True) == first
    assert tree_of(tmp_path / "out") == before


@pytest.mark.slow
def test_tasks_that_run_twice_change_nothing(source, tmp_path, monkeypatch):
    once = gecforge.build(source, out=tmp_path / "once", size=100, cache=False)

    process = steps.RunTasks.process
    monkeypatch.setattr(running_tasks, "recorded", lambda done: None)
    monkeypatch.setattr(steps.RunTasks, "process", lambda self, task: [*process(self, task), *process(self, task)])
    assert gecforge.build(source, out=tmp_path / "twice", size=100, cache=False) == once
    assert files_of(tmp_path / "twice") == files_of(tmp_path / "once")


@pytest.mark.slow
@pytest.mark.parametrize("after", [0, 9, 20])
def test_a_full_disk_leaves_the_earlier_dataset_and_work_to_go_on_from(source, worked, tmp_path, monkeypatch, after):
    gecforge.build(source, out=tmp_path / "out", cache=False)
    before, room, write_bytes = files_of(tmp_path / "out"), iter(range(after)), Path.write_bytes

    def filling(path, data):
        if next(room, None) is None:
            write_bytes(path, b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    options = {"seed": 1, "overwrite": True, "cache": False}
    with (
        monkeypatch.context() as patch,
        pytest.raises(GecforgeError, match=r"out: cannot write: No space left.*or delete"),
    ):
        patch.setattr(Path, "write_bytes", filling)
        gecforge.build(source, out=tmp_path / "out", **options)
    assert files_of(tmp_path / "out") == before
    worked.clear()
    manifest = gecforge.build(source, out=tmp_path / "out", **options)
    assert ("Clean" in worked) == (after == 0) and {path.name for path in tmp_path.iterdir()} == {"in.txt", "out"}
    assert manifest == gecforge.build(source, out=tmp_path / "unbroken", **options)


@pytest.mark.slow
def test_a_second_build_into_one_folder_is_refused(source, tmp_path):
    def meanwhile(stage, share):
        with (
            pytest.raises(GecforgeError, match="another gecforge is writing to it"),
            staging.staged(tmp_path / "out", None, True, []),
        ):
            pass

    gecforge.build(source, out=tmp_path / "out", progress=meanwhile)
    assert json.loads((tmp_path / "out/manifest.json").read_bytes())["seed"] == 0


@pytest.mark.slow
def test_a_file_that_changes_while_it_is_read_is_refused(source, tmp_path):
    with pytest.raises(GecforgeError, match=r"in\.txt: changed while it was being read"):
        gecforge.build(source, out=tmp_path / "out", progress=lambda *_: write(source, DOCUMENTS[1:]))
    assert not list((tmp_path / "corpora").glob("*/corpus.json"))


@pytest.mark.slow
def test_old_corpora_are_dropped(source, tmp_path):
    for days in (0, 2, 3, 4, 40, 50):
        ours = Path(work_folder(Place.of(tmp_path / "corpora"), f"day{days}").path)
        old = write((ours if days < 50 else tmp_path / "corpora/day50") / "corpus.json", []).parent
        os.utime(old, (old.stat().st_mtime - days * 86400,) * 2)
    gecforge.build(source, out=tmp_path / "out")
    assert {path.name.partition("-")[0] for path in tmp_path.glob("corpora/day*")} == {"day0", "day2", "day50"}


@pytest.mark.slow
def test_a_corpus_stays_while_a_stopped_build_needs_it_and_a_refusal_drops_none(source, worked, tmp_path):
    stop_after_two_shards(source, tmp_path / "stopped", worked)
    [needed] = (tmp_path / "corpora").iterdir()
    for days in (2, 3, 4, 5):
        old = write(Path(work_folder(Place.of(needed.parent), f"day{days}").path) / "corpus.json", []).parent
        os.utime(old, (old.stat().st_mtime - days * 86400,) * 2)
    os.utime(needed, (needed.stat().st_mtime - 9 * 86400,) * 2)
    before = tree_of(tmp_path)
    with pytest.raises(GecforgeError, match="not Chinese"):
        gecforge.build(source, out=tmp_path / "other", lang="zh")
    assert tree_of(tmp_path) == before
    gecforge.build(source, out=tmp_path / "other", source="another")
    assert needed.exists() and len(list(needed.parent.glob("day*"))) == 2
