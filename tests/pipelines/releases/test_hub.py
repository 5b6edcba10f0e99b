import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import DOCUMENTS, rows_of, run, write
from huggingface_hub import constants
from stand_ins.hub import REPO, TOKEN, serving
from stand_ins.published import load

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.dataset.card import unfinished_card
from gecforge.schemas.manifest import Manifest

pytestmark = pytest.mark.slow  # These tests start a server.

ADDRESS = f"hf://{REPO}"
FORMAT_1 = Path(__file__).parents[2] / "stored/1/release"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The client is pointed at the stand-in, here and in any process that a test starts."""
    with serving() as hub:
        settings = {"ENDPOINT": hub.address, "TOKEN": TOKEN, "HOME": tmp_path, "HUB_DISABLE_XET": 1, "HUB_OFFLINE": 0}
        for name, value in settings.items():
            monkeypatch.setenv(f"HF_{name}", str(value))
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", hub.address)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield hub


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    gecforge.build(write(folder / "in.txt", DOCUMENTS[:3]), out=folder / "built")
    return folder / "built"


@pytest.fixture(scope="module")
def many_shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many") / "built"
    gecforge.build(out=folder, shards=110)
    return folder


def downloaded(hub, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in hub.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def serves_rows(hub):
    return any(name.startswith("data/") for files in hub.revisions.values() for name in files)


def test_an_upload_is_one_private_commit_or_none(hub, demo, tmp_path):
    hub.most_blobs = 1
    with pytest.raises(GecforgeError, match="the upload failed"):
        gecforge.publish(demo, to=ADDRESS)
    assert (hub.commits, list(hub.files), hub.private) == (0, [".gitattributes"], True)
    hub.most_blobs = 1000
    assert gecforge.publish(demo, to=f"hf://datasets/{REPO}").older_revisions == []
    local = gecforge.publish(demo, to=tmp_path / "copy")
    assert hub.commits == 1 and hub.files.keys() == {".gitattributes", *local.files}
    assert Manifest.model_validate_json(hub.files["manifest.json"]).splits == local.configs["default"].splits
    assert not any(TOKEN.encode() in data or bytes(tmp_path.parent) in data for data in hub.files.values())


@pytest.mark.parametrize("is_private, cause", [(True, "is private; leave out"), (False, "is public; pass --public")])
def test_the_repository_must_be_as_public_as_was_asked(is_private, cause, hub, demo):
    hub.create(is_private)
    with pytest.raises(GecforgeError, match=cause):
        gecforge.publish(demo, to=ADDRESS, public=is_private)
    assert not hub.blobs


def test_a_bad_token_is_not_shown(hub, demo, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    with pytest.raises(GecforgeError, match="Invalid") as raised:
        gecforge.publish(demo, to=ADDRESS)
    assert "hf_expired" not in str(raised.value)


@pytest.mark.parametrize("version", [1, 2])
def test_only_our_files_are_replaced(version, hub, demo, zh_demo, private):
    if version == 1:
        hub.create()
        stored = (path for path in FORMAT_1.rglob("*") if path.is_file())
        hub.push(hub.files | {path.relative_to(FORMAT_1).as_posix(): path.read_bytes() for path in stored})
    else:
        gecforge.publish([private, zh_demo], to=ADDRESS)
    foreign = {"LICENSE": b"terms", "data/extra.parquet": b"rows", "notes/README.md": b"notes"}
    hub.push(hub.files | foreign)
    with pytest.raises(GecforgeError, match="pass --overwrite"):
        gecforge.publish(demo, to=ADDRESS)
    release = gecforge.publish(demo, to=ADDRESS, overwrite=True)
    assert hub.files.keys() == {".gitattributes", *foreign, *release.files}
    assert foreign.items() <= hub.files.items()
    with pytest.raises(GecforgeError, match=r"did not write its notes/README\.md"):
        gecforge.publish({"notes": demo, "zh": zh_demo}, to=ADDRESS, overwrite=True)


def test_a_card_that_was_edited_on_the_hub_is_not_replaced(hub, demo):
    gecforge.publish(demo, to=ADDRESS)
    edited = hub.files | {"README.md": hub.files["README.md"] + b"Please cite us."}
    hub.push(edited)
    with pytest.raises(GecforgeError, match=r"lose the changes made to README\.md"):
        gecforge.publish(demo, to=ADDRESS, overwrite=True)
    assert hub.files == edited
    hub.push({name: data for name, data in edited.items() if name != "README.md"})
    assert "README.md" in gecforge.publish(demo, to=ADDRESS, overwrite=True).files


@pytest.mark.parametrize("name", ["croissant.json", "README.md", "release.json"])
def test_someone_elses_repository_is_refused(name, hub, demo):
    hub.create()
    hub.push(hub.files | {name: b"{}"})
    with pytest.raises(GecforgeError, match=f"not a gecforge release, such as {name}"):
        gecforge.publish(demo, to=ADDRESS, overwrite=True)
    assert (hub.commits, hub.blobs) == (0, {})


def test_a_file_that_the_hub_ignores_is_noticed(hub, demo):
    hub.create()
    hub.push(hub.files | {".gitignore": b"*.tsv"})
    with pytest.raises(GecforgeError, match=r"left out dictionary/confusions\.tsv"):
        gecforge.publish(demo, to=ADDRESS)


def test_withdrawn_text_is_said_to_remain_until_the_history_is_erased(hub, private):
    gecforge.publish(private, to=ADDRESS, license="MIT")
    result = run("publish", private, "--to", ADDRESS, "--overwrite", env=os.environ)
    assert "still serves the earlier release's text" in result.stdout and "--erase-history" in result.stdout
    assert serves_rows(hub)
    assert gecforge.publish(private, to=ADDRESS, overwrite=True, erase_history=True).older_revisions == []
    assert not serves_rows(hub)


def test_a_tag_that_keeps_withdrawn_text_is_named(hub, private):
    gecforge.publish(private, to=ADDRESS, license="MIT")
    hub.tags["v1"] = hub.head
    assert gecforge.publish(private, to=ADDRESS, overwrite=True, erase_history=True).older_revisions == ["refs/tags/v1"]
    assert serves_rows(hub)


def test_over_100_files_go_in_parts_and_a_broken_upload_goes_on(hub, many_shards, demo, tmp_path):
    hub.most_commits = 2
    with pytest.raises(GecforgeError, match="run it again"):
        gecforge.publish(many_shards, to=ADDRESS)
    assert serves_rows(hub)
    with pytest.raises(FileNotFoundError, match="the-upload-is-not-finished"):
        load(downloaded(hub, tmp_path / "release"))
    hub.most_commits = 1000
    release = gecforge.publish(many_shards, to=ADDRESS)
    assert len(release.files) > 100 and hub.files.keys() == {".gitattributes", *release.files}
    assert b"not finished" not in hub.files["README.md"]
    smaller = gecforge.publish(demo, to=ADDRESS, overwrite=True)  # over 100 deletions
    assert hub.files.keys() == {".gitattributes", *smaller.files}


def test_the_hub_gives_a_release_its_creator_and_address(hub, demo):
    gecforge.publish(demo, to=ADDRESS)
    metadata = json.loads(hub.files["croissant.json"])
    assert (metadata["creator"][0]["name"], metadata["url"]) == ("me", f"https://huggingface.co/datasets/{REPO}")


def test_the_client_leaves_unchanged_files_out_of_a_commit(hub, demo):
    gecforge.publish(demo, to=ADDRESS)
    hub.committed.clear()
    gecforge.publish(demo, to=ADDRESS, overwrite=True)
    assert not any(name.startswith("data/") for name in hub.committed)


@pytest.mark.parametrize("erase_history", [True, False])
def test_a_large_release_that_is_published_again_has_its_real_card(erase_history, hub, many_shards, tmp_path):
    gecforge.publish(many_shards, to=ADDRESS)
    first = dict(hub.files)
    gecforge.publish(many_shards, to=ADDRESS, overwrite=True, erase_history=erase_history)
    assert hub.files == first
    assert load(downloaded(hub, tmp_path / "release"))["train"].to_list() == rows_of(many_shards, "train")


def test_a_card_that_was_left_unfinished_is_no_edit_of_the_users(hub, demo):
    gecforge.publish(demo, to=ADDRESS)
    whole = dict(hub.files)
    hub.push(whole | {"README.md": unfinished_card().encode()})
    gecforge.publish(demo, to=ADDRESS, overwrite=True)
    assert hub.files == whole


@pytest.mark.parametrize("name", ["README.md", "dictionary/syllables.tsv", "data/train-00000-of-00001.parquet"])
def test_an_upload_is_read_back_before_any_history_is_erased(name, hub, private, demo):
    gecforge.publish(private, to=ADDRESS, license="MIT")
    earlier = hub.head
    hub.fault = lambda files: files | {name: hub.revisions[earlier][name]}
    with pytest.raises(GecforgeError, match=f"the Hub's {name} is not the one that was sent"):
        gecforge.publish(demo, to=ADDRESS, overwrite=True, erase_history=True)
    assert earlier in hub.revisions


def test_a_file_that_should_have_gone_is_noticed(hub, private):
    gecforge.publish(private, to=ADDRESS, license="MIT")
    earlier = dict(hub.files)
    hub.fault = lambda files: earlier | files
    with pytest.raises(GecforgeError, match=r"the Hub still has .* of the earlier release"):
        gecforge.publish(private, to=ADDRESS, overwrite=True)


def test_history_is_erased_even_if_the_release_was_deleted_by_hand(hub, private):
    gecforge.publish(private, to=ADDRESS, license="MIT")
    hub.push({".gitattributes": hub.files[".gitattributes"]})
    gecforge.publish(private, to=ADDRESS, overwrite=True, erase_history=True)
    assert not serves_rows(hub)


@pytest.mark.parametrize(
    "terms, metadata",
    [
        ("CC BY-SA 4.0", "license: [cc-by-sa-4.0]\n"),
        ("GFDL-1.3-or-later", "license: [gfdl]\n"),
        ("CC-BY-3.0-IGO", "license: other\nlicense_name: cc-by-3.0-igo\n"),
        ("Our terms (2026)", "license: other\nlicense_name: our-terms-2026\n"),
        ("Chỉ để đọc", "license: other\nlicense_name: chi-de-doc\n"),
        ("内部许可", "license: other\nlicense_name: custom\n"),
    ],
)
def test_the_hub_takes_the_card(terms, metadata, hub, private):
    gecforge.publish(private, to=ADDRESS, own_terms=terms)
    assert metadata in hub.files["README.md"].decode()
