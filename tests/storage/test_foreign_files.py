"""No command that writes a folder loses a file that it did not write."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from conftest import DOCUMENTS, only, write
from hypothesis import example, given, settings
from hypothesis import strategies as st
from stand_ins.sites import express_article
from typer.testing import CliRunner

import gecforge
from gecforge import GecforgeError
from gecforge.cli.commands import app
from gecforge.pipelines.releases.contents import RELEASE
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.detector import DetectorCard
from gecforge.storage.dataset import DATASET
from gecforge.storage.model_card import model_kind
from gecforge.storage.places import Place

STORED = Path(__file__).parents[1] / "stored/1"
TINY = "[network]\nwidth = 8\nhidden = 8\n[training]\nepochs = 1"

# Paths from the output folder. No command writes these, so they never stand in its way.
HARMLESS = [
    ".git/HEAD",
    "notes.txt",
    "recipe.toml",
    "data/notes.txt",
    "data/train-extra.parquet",
    "dictionary/mine.tsv",
    "withheld/why.txt",
    "encoder/vocab.txt",
    "runs/mine/log.txt",
    "set-aside.jsonl",
    "../.out.gecforge/notes.txt",
    "../.out.gecforge/0123456789abcdef/draft/notes.txt",
    "../.out.training/notes.txt",
]
# Some command writes each of these.
OURS_ELSEWHERE = [
    "README.md",
    "manifest.json",
    "croissant.json",
    "release.json",
    "detector.json",
    "curves.json",
    "data",
    "data/train-00001-of-00002.parquet",
    "dictionary/confusions.tsv",
    "comparison.md",
    "comparison.json",
    "comparison.png",
    "vnexpress.jsonl",
]
FORMS = ["file", "link", "broken link", "empty folder"]
SCATTERINGS = st.dictionaries(st.sampled_from(HARMLESS + OURS_ELSEWHERE), st.sampled_from(FORMS), min_size=2)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    text = write(folder / "text.txt", DOCUMENTS[:12])
    write(folder / "pairs.tsv", ["Tôi đi hoc sớm.\tTôi đi học sớm."])
    write(folder / "page.html", [express_article(0)])
    write(folder / "tiny.toml", [TINY])
    splits = {"validation": {"share": 0.25}, "test": {"share": 0.25}}
    gecforge.build(text, out=folder / "dataset", recipe=only("syllable", "vni", clean=0.2, splits=splits))
    gecforge.publish(folder / "dataset", to=folder / "release")
    return folder


def crawl(inputs, out, again):
    arguments = ["crawl", "vnexpress", "--out", str(out), "--from-files", str(inputs / "page.html")]
    CliRunner().invoke(app, arguments, catch_exceptions=False)


def experiment(inputs, out, again):
    skip = ["BERT", "IDCNN", "MHAL"]
    gecforge.experiment("comparison", inputs / "dataset", out=out, baseline=inputs / "tiny.toml", skip=skip)


# Each is given the inputs, the output folder, and whether an earlier result of its own is there.
COMMANDS = {
    "build": lambda inputs, out, again: gecforge.build(inputs / "text.txt", out=out, shards=1 + again, overwrite=True),
    "import": lambda inputs, out, again: gecforge.import_pairs(inputs / "pairs.tsv", out=out, overwrite=True),
    "publish": lambda inputs, out, again: gecforge.publish(inputs / "dataset", to=out, overwrite=True),
    "restore": lambda inputs, out, again: gecforge.restore(
        inputs / "release", inputs / "text.txt", out=out, overwrite=True
    ),
    "train": lambda inputs, out, again: gecforge.train_detector(
        inputs / "dataset", out=out, config=inputs / "tiny.toml", overwrite=True
    ),
    "learn": lambda inputs, out, again: gecforge.learn(inputs / "pairs.tsv", out=out / "fit.toml", overwrite=True),
    "experiment": experiment,
    "crawl": crawl,
}


def scatter(out, forms):
    """Put each where nothing stands yet. Returns those that were put, with what each holds."""
    target = write(out.parent / "target.txt", ["mine"])
    placed = {target: held_by(target)}
    for name, form in forms.items():
        path = Path(os.path.normpath(out / name))
        if os.path.lexists(path) or not placed.keys().isdisjoint(path.parents):
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if form == "file":
            path.write_text('{"mine": true}')
        elif form == "empty folder":
            path.mkdir()
        else:
            path.symlink_to(target if form == "link" else "nowhere")
        placed[path] = held_by(path)
    return placed


def held_by(path):
    if path.is_symlink():
        return path.readlink()
    return "a folder" if path.is_dir() else path.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_no_foreign_file_is_ever_lost(inputs, tmp_path, name):
    command = COMMANDS[name]
    command(inputs, tmp_path / "earlier", False)

    @settings(max_examples=6 if name in ("build", "train", "experiment") else 20)
    @example(dict.fromkeys(HARMLESS, "file"), True)
    @example(dict.fromkeys(OURS_ELSEWHERE, "file"), True)
    @example(dict.fromkeys(OURS_ELSEWHERE, "link"), False)
    @given(SCATTERINGS, st.booleans())
    def check(forms, again):
        out = Path(tempfile.mkdtemp(dir=tmp_path), "out")
        if again:
            shutil.copytree(tmp_path / "earlier", out)
        placed = scatter(out, forms)
        try:
            command(inputs, out, again)
        except GecforgeError as error:
            assert not (again and forms.keys() <= set(HARMLESS))
            assert any(path.relative_to(out).parts[0] in str(error) for path in placed if path.is_relative_to(out))
        assert {path: held_by(path) for path in placed} == placed

    check()


@pytest.mark.parametrize(
    "name, kind",
    [
        ("build", DATASET),
        ("import", DATASET),
        ("restore", DATASET),
        ("publish", RELEASE),
        ("train", model_kind(DetectorCard)),
    ],
)
def test_a_result_claims_every_file_that_was_written(inputs, tmp_path, name, kind):
    COMMANDS[name](inputs, tmp_path / "out", False)
    out = Place.of(tmp_path / "out")
    assert kind.files_in(out) == out.listing().keys()


@pytest.mark.parametrize(
    "name, kind",
    [
        ("dataset", DATASET),
        ("release", RELEASE),
        ("detector", model_kind(DetectorCard)),
        ("tagger", model_kind(CorrectorCard)),
        ("transformer", model_kind(CorrectorCard)),
    ],
)
def test_a_result_of_format_1_knows_its_files(tmp_path, name, kind):
    out = shutil.copytree(STORED / name, tmp_path / "out")
    scatter(out, dict.fromkeys(HARMLESS, "file"))
    assert kind.files_in(Place.of(out)) & Place.of(out).listing().keys() == Place.of(STORED / name).listing().keys()


def test_a_recipe_in_the_folder_survives_and_an_edited_dictionary_is_refused(inputs, tmp_path):
    out = shutil.copytree(inputs / "dataset", tmp_path / "out")
    recipe = write(out / "recipe.toml", ["format_version = 1", "clean = 0.5"])
    confusions = out / "dictionary/confusions.tsv"
    edited = write(confusions, confusions.read_text("utf-8").splitlines()[:-1]).read_bytes()
    (tmp_path / "link").symlink_to(out)
    for dictionary in (out, tmp_path / "link"):
        with pytest.raises(GecforgeError, match="holds the input"):
            gecforge.build(inputs / "text.txt", out=out, dictionary=dictionary, overwrite=True)
    assert confusions.read_bytes() == edited
    moved = confusions.rename(out / "my-confusions.tsv")
    gecforge.build(inputs / "text.txt", out=out, recipe=recipe, dictionary=moved, overwrite=True)
    assert recipe.exists() and moved.read_bytes() == edited


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, edited",
    [
        ("build", "README.md"),
        ("build", "dictionary/confusions.tsv"),
        ("import", "data/train-00000-of-00001.parquet"),
        ("restore", "report.html"),
        ("publish", "README.md"),
        ("publish", "withheld/train-00000-of-00001.parquet"),
    ],
)
def test_a_file_of_ours_that_was_edited_is_never_lost(inputs, tmp_path, name, edited):
    out = tmp_path / "out"
    COMMANDS[name](inputs, out, False)
    mine = (out / edited).read_bytes() + b"mine"
    (out / edited).write_bytes(mine)
    with pytest.raises(GecforgeError, match=f"lose the changes made to {edited};"):
        COMMANDS[name](inputs, out, False)
    assert (out / edited).read_bytes() == mine
    (out / edited).rename(out / "kept")
    COMMANDS[name](inputs, out, False)
    assert (out / edited).read_bytes() != mine == (out / "kept").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["build", "import", "restore"])
def test_a_dataset_never_takes_the_place_of_a_release(inputs, tmp_path, name):
    gecforge.publish({"a": inputs / "dataset", "b": inputs / "dataset"}, to=tmp_path / "two")
    releases = [
        shutil.copytree(inputs / "release", tmp_path / "one"),
        shutil.copytree(STORED / "release", tmp_path / "format-1"),
        tmp_path / "two/a",
    ]
    for release in releases:
        with pytest.raises(GecforgeError, match="holds a release"):
            COMMANDS[name](inputs, release, False)
    for again in (False, True):  # The user's own folder inside a release is no part of it.
        COMMANDS[name](inputs, tmp_path / "two/mine", again)
