"""The exchange of an old result for a new one, with a kind of result that is quick to make."""

import errno
import itertools
import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from stand_ins.gcs import cloud_storage

from gecforge import GecforgeError
from gecforge.storage.ownership import Kind, check_output_file, work_folder
from gecforge.storage.places import Place
from gecforge.storage.staging import saved_work, staged


def listed_files(folder):
    try:
        return set(json.loads((folder / "list.json").read())["files"])
    except (ValueError, KeyError):
        raise GecforgeError("not a list") from None


def result(**files):
    files = {name.replace("__", "/"): text.encode() for name, text in files.items()}
    return files | {"list.json": json.dumps({"files": sorted(files)}).encode()}


THING = Kind("thing", "list.json", listed_files)
OLD = result(same="old", data__a="old", gone__deep__b="old")
NEW = result(same="new", data__c="new", added__d="new")
FOREIGN = {"notes.txt": b"mine", "data/mine.csv": b"mine", ".git/HEAD": b"mine"}


def save(out, files, overwrite=True, inputs=(), key=""):
    with staged(str(out), THING, overwrite, inputs, key) as draft:
        for name, data in files.items():
            (draft.folder / name).write(data)


def contents(folder):
    folder = Place.of(folder)
    return {name: (folder / name).read() for name in folder.listing()}


def fill(out):
    save(out, OLD)
    for name, data in FOREIGN.items():
        (Place.of(out) / name).write(data)
    return out


@pytest.fixture(scope="module")
def google():
    with cloud_storage() as server:
        yield server


@pytest.fixture(params=["disk", "store"])
def out(request, tmp_path):
    """Holds the old result and the foreign files."""
    if request.param == "disk":
        return fill(Place.of(tmp_path / "out"))
    request.getfixturevalue("google")
    return fill(Place(f"gs://data/{tmp_path.name}/out"))


def test_only_the_old_result_is_replaced_and_only_when_asked(out):
    with pytest.raises(GecforgeError, match="already holds a thing"):
        save(out, NEW, overwrite=False)
    assert contents(out) == OLD | FOREIGN
    save(out, NEW)
    assert contents(out) == NEW | FOREIGN
    assert {name.partition("/")[0] for name in out.parent.listing()} == {"out"}
    assert out.is_remote or not Path(out.path, "gone").exists()


@pytest.mark.parametrize("name", ["data/c", "added"])
def test_a_foreign_file_in_the_way_is_named(out, name):
    (out / name).write(b"mine")
    with pytest.raises(GecforgeError, match=f"out/{name}: gecforge did not write it"):
        save(out, NEW)
    assert contents(out) == OLD | FOREIGN | {name: b"mine"}


@pytest.mark.parametrize("lost", ["same", "gone/deep", ""])
def test_an_input_is_never_replaced(out, lost):
    with pytest.raises(GecforgeError, match="holds the input"):
        save(out, NEW, inputs=[f"{out}/{lost}"])
    save(out, NEW, inputs=[f"{out}/notes.txt", f"{out}/.git", str(out.parent)])


def test_a_mark_that_is_not_ours_gives_no_right_to_anything(out):
    (out / "list.json").write(b"{}")
    with pytest.raises(GecforgeError, match=r"not a gecforge thing, such as list\.json"):
        save(out, NEW)
    assert contents(out) == OLD | FOREIGN | {"list.json": b"{}"}


def test_a_result_cannot_claim_files_outside_its_folder(tmp_path):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path)
    claims = ["../precious", str(tmp_path / "precious"), "link/precious", "link"]
    (tmp_path / "out/list.json").write_text(json.dumps({"files": claims}))
    save(tmp_path / "out", NEW)
    assert (tmp_path / "out/link/precious").read_text() == "mine"


@pytest.mark.parametrize("moved", ["data", "same"])
def test_a_link_in_the_place_of_our_file_is_not_ours(tmp_path, moved):
    out = fill(tmp_path / "out")
    (out / moved).symlink_to((out / moved).rename(tmp_path / "elsewhere"))
    before = contents(tmp_path)
    with pytest.raises(GecforgeError, match=f"out/{moved}: gecforge did not write it"):
        save(out, NEW)
    assert contents(tmp_path) == before


def test_a_first_result_may_join_hidden_files_only(tmp_path, monkeypatch):
    Place.of(tmp_path / "out/.git/HEAD").write(b"mine")
    monkeypatch.chdir(tmp_path / "out")
    save(".", NEW, overwrite=False)
    assert contents(".") == NEW | {".git/HEAD": b"mine"}
    Place.of(tmp_path / "other/thesis.doc").write(b"mine")
    with pytest.raises(GecforgeError, match=r"such as thesis\.doc; name an empty folder"):
        save(tmp_path / "other", NEW)


def test_a_volume_holds_its_own_work(tmp_path, monkeypatch):
    out = fill(tmp_path / "out")
    monkeypatch.setattr(os.path, "ismount", lambda path: Path(path) == out)
    with staged(out, THING, True, []) as draft:
        assert Path(draft.work.path).is_relative_to(out)
        for name, data in NEW.items():
            (draft.folder / name).write(data)
    assert contents(out) == NEW | FOREIGN


def test_a_file_that_arrives_during_the_work_survives(tmp_path):
    with staged(tmp_path / "out", THING, False, []) as draft:
        (draft.folder / "list.json").write(b"{}")
        (draft.out / "log.txt").write(b"mine")
    assert contents(tmp_path / "out") == {"list.json": b"{}", "log.txt": b"mine"}


def test_only_our_own_leftovers_are_cleared(tmp_path):
    beside = Place.of(tmp_path / ".out.gecforge")
    foreign = {"notes.txt": b"mine", "backup-20260101/a": b"mine", "replaced/a": b"mine"}
    for name, data in foreign.items():
        (beside / name).write(data)
    (work_folder(beside, "dead") / "draft/a").write(b"ours")
    save(tmp_path / "out", NEW)
    assert contents(beside) == foreign


def stop(out, key, error=KeyboardInterrupt, kind=THING):
    with pytest.raises((error, GecforgeError)), staged(str(out), kind, True, [], key) as draft:
        (draft.work / "done").write(key.encode())
        raise error("stopped")


def test_saved_work_outlasts_refusals_and_other_runs_and_goes_when_its_own_run_finishes(out, capsys):
    stop(out, "first")
    before = contents(out.parent)
    for key in ("first", "second", ""):
        stop(out, key, GecforgeError)
        assert contents(out.parent) == before
    save(out, NEW, key="second")
    [work] = saved_work(out, THING)
    assert contents(work) == {"done": b"first"} and f"delete {work}\n" in capsys.readouterr().err
    save(out, OLD, key="first")
    assert {name.partition("/")[0] for name in out.parent.listing()} == {"out"} and not capsys.readouterr().err


def test_a_finished_draft_waits_if_its_folder_was_taken_meanwhile(tmp_path):
    with (
        pytest.raises(GecforgeError, match="already holds"),
        staged(tmp_path / "out", THING, False, [], "key") as draft,
    ):
        (draft.folder / "list.json").write(b"hours of work")
        (draft.out / "list.json").write(OLD["list.json"])
    assert contents(draft.folder) == {"list.json": b"hours of work"}


def test_work_goes_when_it_is_a_month_old_or_may_not_replace_the_result(tmp_path):
    for days in (29, 31):
        stop(tmp_path / "out", f"day{days}")
        [file] = tmp_path.glob(f".out.gecforge/*day{days}*/done")
        os.utime(file, (file.stat().st_mtime - days * 86400,) * 2)
    stop(tmp_path / "out", "private", kind=Kind("other", "other.json", listed_files))
    save(tmp_path / "out", NEW)
    assert list(contents(tmp_path / ".out.gecforge").values()) == [b"day29"]


@pytest.mark.parametrize("umask, mode", [(0o022, 0o644), (0o007, 0o660)])
def test_files_get_the_mode_of_the_umask(tmp_path, umask, mode):
    earlier = os.umask(umask)
    try:
        with staged(tmp_path / "out", THING, False, []) as draft:
            Path(draft.folder.path, "list.json").touch(0o600)
    finally:
        os.umask(earlier)
    assert stat.S_IMODE((tmp_path / "out/list.json").stat().st_mode) == mode


def states_after_a_kill(root, action, copies):
    """Copies of the folder `root` as it stands before each change that `action` makes to the disk."""
    states = []
    is_copying = False

    def watched(change):
        def copy_first(*arguments, **options):
            nonlocal is_copying
            if not is_copying:
                is_copying = True
                states.append(shutil.copytree(root, next(copies)))
                is_copying = False
            return change(*arguments, **options)

        return copy_first

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        action(root)
    return states


def test_a_kill_at_any_moment_loses_nothing(tmp_path):
    def recover(root):
        with pytest.raises(GecforgeError, match="already holds a thing"):
            save(root / "out", NEW, overwrite=False)

    def check(root):
        found = contents(root / "out")
        assert FOREIGN.items() <= found.items()
        assert "list.json" not in found or found in (OLD | FOREIGN, NEW | FOREIGN)
        recover(root)
        assert contents(root / "out") in (OLD | FOREIGN, NEW | FOREIGN)
        save(root / "out", NEW)
        assert contents(root / "out") == NEW | FOREIGN and list(root.iterdir()) == [root / "out"]

    copies = (tmp_path / str(number) for number in itertools.count())
    fill(tmp_path / "root/out")
    states = states_after_a_kill(tmp_path / "root", lambda root: save(root / "out", NEW), copies)
    half_done = [root for root in states if not (root / "out/list.json").exists()]
    assert len(half_done) == len(OLD) + len(NEW) - 1
    states += states_after_a_kill(half_done[-1], recover, copies)  # The next run is killed too.
    for root in states:
        check(root)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.EACCES, "Permission denied")])
def test_a_failed_exchange_is_undone_at_once(tmp_path, monkeypatch, error):
    out = fill(tmp_path / "out")
    rename = os.rename
    for failing in range(len(OLD) + len(NEW)):
        calls = itertools.count(-failing)

        def fail_once(*arguments, calls=calls):
            if next(calls) == 0:
                raise error
            rename(*arguments)

        monkeypatch.setattr(os, "rename", fail_once)
        with pytest.raises((KeyboardInterrupt, GecforgeError)):
            save(out, NEW)
        assert contents(out) == OLD | FOREIGN and list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("key", ["", "the-same"])
@pytest.mark.parametrize("operation, after", [("delete", 0), ("delete", 2), ("copy", 0), ("copy", 3), ("delete", 3)])
def test_an_exchange_in_a_store_that_is_cut_short_is_finished_by_the_next_run(google, tmp_path, key, operation, after):
    out = fill(Place(f"gs://data/{tmp_path.name}/out"))
    google.fail(operation, "/out/|switch-in-progress", after=after)
    with pytest.raises(GecforgeError, match="told to refuse"):
        save(out, NEW, key=key)
    google.mend()
    found = contents(out)
    assert "list.json" not in found or found in (OLD | FOREIGN, NEW | FOREIGN)
    if key:
        save(out, NEW, overwrite=False, key=key)
    else:
        with pytest.raises(GecforgeError, match="already holds a thing"):
            save(out, OLD, overwrite=False)
    assert contents(out.parent) == {f"out/{name}": data for name, data in (NEW | FOREIGN).items()}


def test_a_worker_may_commit_and_clear_before_the_driver_does(google, tmp_path):
    out = fill(Place(f"gs://data/{tmp_path.name}/out"))
    with staged(out.path, THING, True, [], "key") as draft:
        for name, data in NEW.items():
            (draft.folder / name).write(data)
        for step in (draft.commit, draft.commit, draft.clear, draft.commit, draft.clear):
            step()
    assert contents(out.parent) == {f"out/{name}": data for name, data in (NEW | FOREIGN).items()}


def test_a_single_file_is_never_written_over_an_input(tmp_path):
    (tmp_path / "pairs.tsv").write_text("mine")
    (tmp_path / "link").symlink_to("pairs.tsv")
    for name, overwrite, message in [("link", True, "is also an input"), ("", True, "is a folder")]:
        with pytest.raises(GecforgeError, match=message):
            check_output_file(tmp_path / name, overwrite, [tmp_path / "pairs.tsv"])
    with pytest.raises(GecforgeError, match="pass --overwrite"):
        check_output_file(tmp_path / "pairs.tsv", False, [])
