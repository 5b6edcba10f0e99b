import json
import shutil
from pathlib import Path

import mlcroissant
import pytest
from conftest import DOCUMENTS, SENTENCES, ZH_DOCUMENTS, rows_of, write
from stand_ins import gcs
from stand_ins.published import everything_in, load
from typer.testing import CliRunner

import gecforge
from gecforge import GecforgeError
from gecforge.cli.commands import app
from gecforge.storage.places import Place

STORED = Path(__file__).parents[2] / "stored"


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    gecforge.build(write(folder / "in.txt", ZH_DOCUMENTS), out=folder / "built", lang="zh")
    return folder / "built"


def test_several_datasets_are_configs_with_croissant(demo, zh_demo, tmp_path):
    release = tmp_path / "release"
    listed = printed("publish", f"a={demo}", f"b={zh_demo}", "--to", release, "--dry-run")
    assert "b/data/train-00000-of-00001.parquet" in listed
    assert list(tmp_path.iterdir()) == []
    gecforge.publish([demo, zh_demo], to=release)
    assert load(release, "zh")["train"].to_list() == rows_of(zh_demo, "train")
    records = mlcroissant.Dataset(release / "croissant.json").records("vi-train")
    assert [record["vi-train/text"].decode() for record in records] == [row["text"] for row in rows_of(demo, "train")]


def test_configs_are_named_by_the_user_or_by_their_language(demo, zh_demo, tmp_path):
    assert list(gecforge.publish([demo, zh_demo, demo], to=tmp_path, dry_run=True).configs) == ["vi-1", "zh", "vi-2"]
    for names in (["a", "A"], ["a", "../b"], ["a", "readme.md"]):
        with pytest.raises(GecforgeError, match="a name of its own"):
            gecforge.publish(dict.fromkeys(names, demo), to=tmp_path / "release")


def test_an_open_dataset_keeps_its_rows_and_its_dictionary(demo, tmp_path):
    gecforge.publish(demo, to=tmp_path / "release")
    assert rows_of(tmp_path / "release") == rows_of(demo)
    assert files_in(tmp_path / "release/dictionary") == files_in(demo / "dictionary")


def test_a_release_whose_rows_are_all_withheld_says_so_and_loads_nothing(private, demo, tmp_path):
    assert "rows are withheld, so nothing can be loaded" in printed("publish", private, "--to", tmp_path / "alone")
    assert "Every row is withheld" in (tmp_path / "alone/README.md").read_text("utf-8")
    gecforge.publish([private, demo], to=tmp_path / "both")
    for folder in ("alone", "both/zh"):
        with pytest.raises(FileNotFoundError, match="every-row-is-withheld"):
            load(tmp_path / folder)
    with pytest.raises(ValueError, match="'zh' not found"):
        load(tmp_path / "both", "zh")
    assert load(tmp_path / "both")["train"].to_list() == rows_of(demo, "train")


def test_releases_with_no_open_row_have_versions_of_their_own(private, tmp_path):
    gecforge.build(write(tmp_path / "in.txt", DOCUMENTS[:2]), out=tmp_path / "other")
    release = gecforge.publish([private, tmp_path / "other"], to=tmp_path / "release")
    assert len({manifest.signature for manifest in release.configs.values()}) == 2


def test_pairs_without_a_licence_are_left_out(tmp_path):
    pairs = [{"text": text[:-1] + " của của.", "target": text} for text in SENTENCES[:4]]
    pairs[0]["license"] = "CC BY 4.0"
    gecforge.import_pairs(write(tmp_path / "pairs.jsonl", map(json.dumps, pairs)), out=tmp_path / "pairs")
    assert "1 rows with their text, 3 left out" in printed("publish", tmp_path / "pairs", "--to", tmp_path / "release")
    assert not any(text[:30] in everything_in(tmp_path / "release") for text in SENTENCES[1:4])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["train-00000-of-00001.parquet", "release.json"])
def test_a_release_in_an_object_store_is_read_back(name, demo, monkeypatch):
    def copy_with_a_fault(source, target):
        target.write(source.read()[: -1 if source.name == name else None])

    with gcs.cloud_storage():
        gecforge.publish(demo, to="gs://data/whole")
        monkeypatch.setattr(Place, "copy_to", copy_with_a_fault)
        with pytest.raises(GecforgeError, match=f"{name}: is not the file that was sent"):
            gecforge.publish(demo, to="gs://data/cut")


def test_a_damaged_shard_stops_a_release(demo, tmp_path):
    shard = next(shutil.copytree(demo, tmp_path / "built").glob("data/train-*"))
    stored = bytearray(shard.read_bytes())
    stored[100] ^= 1
    shard.write_bytes(stored)
    with pytest.raises(GecforgeError, match="checksum is not the manifest's"):
        gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    assert not (tmp_path / "release").exists()


@pytest.mark.parametrize("folder", ["releases/v1", "me/errors"])
def test_a_path_whose_parent_is_missing_is_a_folder(folder, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not gecforge.publish(demo, to=folder, dry_run=True).is_hub
    assert f"to the folder {folder}" in printed("publish", demo, "--to", folder)
    assert rows_of(tmp_path / folder) == rows_of(demo)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"to": "me/errors", "public": True}, "is a folder, and --public is for the Hub"),
        ({"to": "me/errors", "erase_history": True}, "--erase-history is for the Hub"),
        ({"to": "hf://me/errors", "erase_history": True}, "pass both"),
        ({"to": "hf://errors"}, "as hf://OWNER/NAME"),
        ({"to": "hf://datasets/errors"}, "as hf://OWNER/NAME"),
        ({"to": "https://huggingface.co/datasets/me/errors"}, "as hf://OWNER/NAME"),
    ],
)
def test_an_unclear_destination_is_refused(options, cause, demo):
    with pytest.raises(GecforgeError, match=cause):
        gecforge.publish(demo, dry_run=True, **options)


@pytest.mark.parametrize("croissant", ['{"@type": "sc:Dataset", "description": "My birds"}', "[]", "not JSON"])
@pytest.mark.parametrize("is_beside_a_dataset", [False, True])
def test_someone_elses_croissant_is_no_release(croissant, is_beside_a_dataset, demo, tmp_path):
    folder = tmp_path / "theirs"
    if is_beside_a_dataset:
        shutil.copytree(demo, folder)
    write(folder / "croissant.json", [croissant])
    before = files_in(folder)
    with pytest.raises(GecforgeError, match="not a gecforge release"):
        gecforge.publish(demo, to=folder, overwrite=True)
    assert files_in(folder) == before


@pytest.mark.parametrize("earlier", ["format 1", "format 1 with configs", "format 2"])
def test_only_a_releases_own_files_are_replaced(earlier, private, demo, zh_demo, tmp_path):
    release = tmp_path / "release"
    if earlier == "format 1":
        shutil.copytree(STORED / "1/release", release)
    else:
        gecforge.publish({"old_zh": private, "old": demo}, to=release)
    if earlier == "format 1 with configs":
        (release / "release.json").unlink()
        write(release / "README.md", ["## old\\_zh", "## old"])
    shutil.copytree(zh_demo, release / "mine")
    for name in (".git/HEAD", "LICENSE", "withheld/notes.txt", "old/data/more.parquet"):
        write(release / name, ["mine"])
    foreign = {name: data for name, data in files_in(release).items() if data == b"mine\n" or name.startswith("mine/")}
    with pytest.raises(GecforgeError, match="pass --overwrite"):
        gecforge.publish(demo, to=release)
    published = gecforge.publish(demo, to=release, overwrite=True)
    assert {name: data for name, data in files_in(release).items() if name not in published.files} == foreign


@pytest.mark.slow
def test_the_dictionary_counts_only_what_goes_out(tmp_path):
    """A build can be given the dictionary of a private corpus."""
    gecforge.build(write(tmp_path / "private.txt", DOCUMENTS[1:]), out=tmp_path / "private")
    text = write(tmp_path / "open.txt", DOCUMENTS[:1])
    gecforge.build(text, out=tmp_path / "own", license="MIT")
    gecforge.build(text, out=tmp_path / "given", license="MIT", dictionary=tmp_path / "private")
    gecforge.publish(tmp_path / "given", to=tmp_path / "release")
    assert files_in(tmp_path / "release/dictionary") == files_in(tmp_path / "own/dictionary")
    assert files_in(tmp_path / "release/dictionary") != files_in(tmp_path / "given/dictionary")
