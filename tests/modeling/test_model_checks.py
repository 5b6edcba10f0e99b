"""A model's files are checked against its card, by whichever way it is loaded."""

import hashlib
import json
import pickle
import shutil
from pathlib import Path

import pytest
import transformers
from conftest import run, write
from small_models import corrector_config, detector_config, targets

import gecforge
from gecforge import GecforgeError
from gecforge.modeling.encoder_files import save_encoder_files
from gecforge.storage.places import Place

STORED = Path(__file__).parents[1] / "stored"
WEIGHTS = "model.safetensors"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"

pytest_plugins = ["small_models"]


def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "model")


def half_zero(file):
    content = file.read_bytes()
    half = len(content) // 2
    file.write_bytes(content[:half] + bytes(len(content) - half))


def edit_card(folder, **keys):
    """A key that is given as None is removed."""
    [path] = folder.glob("*ector.json")
    card = json.loads(path.read_bytes()) | keys
    kept = {key: value for key, value in card.items() if keys.get(key, True) is not None}
    path.write_text(json.dumps(kept), encoding="utf-8")


def with_windows_line_endings(folder):
    for path in folder.rglob("*"):
        if path.suffix in (".json", ".txt", ".codes", ".md"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


@pytest.fixture(scope="module")
def with_encoder(small, tmp_path_factory):
    out = tmp_path_factory.mktemp("checks") / "model"
    config = detector_config(1, kind="checker", width=4, hidden=4, upper=4, encoder=small.encoder)
    gecforge.train_detector(small.typos, out=out, config=config)
    return out


DAMAGES = {
    "half zeroed": (half_zero, "does not match its checksum"),
    "cut short": (lambda file: file.write_bytes(file.read_bytes()[:-9]), "does not match its checksum"),
    "swapped": (lambda file: shutil.copyfile(STORED / "2/detector" / WEIGHTS, file), "does not match its checksum"),
    "lost": (Path.unlink, "is missing"),
    "pointer": (lambda file: file.write_text(POINTER), "is only a Git LFS pointer"),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", [WEIGHTS, "counts.safetensors", "encoder/config.json", "encoder/tokenizer.json"])
def test_a_damaged_file_is_named(with_encoder, tmp_path, name, damage):
    spoil, cause = DAMAGES[damage]
    folder = copy(with_encoder, tmp_path)
    spoil(folder / name)
    with pytest.raises(GecforgeError, match=rf"^{folder}: the model is damaged \({name} {cause}.*\)$"):
        gecforge.Detector.load(folder)


WAYS_IN = {
    "Detector": ("3/checker", lambda model, small: gecforge.Detector.load(model)),
    "Corrector, Vietnamese": ("3/checker", lambda model, small: gecforge.Corrector.load(model)),
    "Corrector, Chinese": ("3/speller", lambda model, small: gecforge.Corrector.load(model)),
    "ensemble": ("3/speller", lambda model, small: gecforge.Corrector.load(STORED / "3/speller", model)),
    "evaluate, Vietnamese": ("3/checker", lambda model, small: gecforge.evaluate(model, small.typos)),
    "evaluate, Chinese": ("3/speller", lambda model, small: gecforge.evaluate(model, small.pairs[-1])),
    "start from": (
        "3/speller",
        lambda model, small: gecforge.train_corrector(small.pairs, out=model.with_name("out"), start_from=model),
    ),
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_half_zeroed_weights_are_refused_by_every_way_in(small, tmp_path, way):
    stored, load = WAYS_IN[way]
    folder = copy(STORED / stored, tmp_path)
    half_zero(folder / WEIGHTS)
    with pytest.raises(GecforgeError, match=f"{WEIGHTS} does not match its checksum"):
        load(folder, small)


@pytest.mark.slow
def test_the_command_gives_one_line(tmp_path):
    folder = copy(STORED / "3/checker", tmp_path)
    half_zero(folder / WEIGHTS)
    result = run("correct", folder, stdin="Trời mưa to.\n")
    [line] = result.stderr.splitlines()
    assert result.returncode and not result.stdout and f"{WEIGHTS} does not match its checksum" in line


def test_a_backtranslator_is_checked_before_a_build_and_again_by_its_workers(small, tmp_path):
    folder = copy(small.corrector("reverse"), tmp_path)
    in_worker = pickle.loads(pickle.dumps(gecforge.Backtranslator(folder)))
    half_zero(folder / WEIGHTS)
    for load in (lambda: gecforge.Backtranslator(folder), in_worker.load):
        with pytest.raises(GecforgeError, match=f"{WEIGHTS} does not match its checksum"):
            load()
    shutil.copytree(STORED / "3/reverse-tagger", folder, dirs_exist_ok=True)
    with pytest.raises(GecforgeError, match="was replaced while it was in use"):
        in_worker.load()


def test_each_file_is_hashed_once_for_each_load(small, tmp_path, monkeypatch):
    hashed = []
    sha256 = Place.sha256
    monkeypatch.setattr(Place, "sha256", lambda file: hashed.append(Path(file.path)) or sha256(file))
    speller = STORED / "3/speller"
    config = corrector_config("speller", epochs=1)
    gecforge.train_corrector(small.pairs, out=tmp_path / "out", config=config, start_from=speller)
    assert [path for path in hashed if speller in path.parents] == [speller / WEIGHTS, speller / "encoder/config.json"]


@pytest.mark.parametrize("name", ["added_tokens.json", "special_tokens_map.json", "vocab.txt", "tokenizer.model"])
def test_a_file_added_to_the_encoder_is_refused(with_encoder, tmp_path, name):
    folder = copy(with_encoder, tmp_path)
    write(folder / "encoder" / name, ['{"unk_token": "a"}'])
    with pytest.raises(GecforgeError, match=f"encoder/{name} is not listed in detector.json"):
        gecforge.Detector.load(folder)


@pytest.mark.parametrize("keys", [{"checksums": {}}, {"checksums": {}, "files": []}])
@pytest.mark.parametrize("is_new", [False, True])
def test_a_card_whose_checksums_were_emptied_is_refused(with_encoder, tmp_path, keys, is_new):
    folder = copy(with_encoder if is_new else STORED / "3/checker", tmp_path)
    edit_card(folder, **keys)
    with pytest.raises(GecforgeError, match=f"{WEIGHTS} has no checksum in detector.json"):
        gecforge.Detector.load(folder)


def test_only_an_earlier_format_may_have_no_checksums(tmp_path):
    folder = copy(STORED / "4/checker", tmp_path)
    edit_card(folder, checksums=None)
    with pytest.raises(GecforgeError, match=f"{WEIGHTS} has no checksum in detector.json"):
        gecforge.Detector.load(folder)


@pytest.mark.parametrize("name", ["counts.safetensors", "encoder/tokenizer.json"])
def test_a_file_cannot_be_left_out_of_the_card(with_encoder, tmp_path, name):
    folder = copy(with_encoder, tmp_path)
    checksums = json.loads((folder / "detector.json").read_bytes())["checksums"]
    del checksums[name]
    edit_card(folder, checksums=checksums, files=[file for file in checksums if file != "README.md"])
    with pytest.raises(GecforgeError, match=f"{name} (has no checksum|is not listed) in detector.json"):
        gecforge.Detector.load(folder)


def test_a_model_without_checksums_is_still_told_of_its_lfs_pointer(tmp_path):
    folder = copy(STORED / "1/tagger", tmp_path)
    (folder / WEIGHTS).write_text(POINTER)
    with pytest.raises(GecforgeError, match=f"{WEIGHTS} is only a Git LFS pointer; run `git lfs pull`"):
        gecforge.Corrector.load(folder)


def test_what_git_and_users_do_to_a_folder_changes_nothing(with_encoder, tmp_path):
    folder = copy(with_encoder, tmp_path)
    for name in ("encoder/.DS_Store", "encoder/README.md", "encoder/LICENSE", "README.md", "notes.json"):
        write(folder / name, ["mine"])
    (folder / "curves.json").unlink()
    edit_card(folder, threshold=0.25)
    card = folder / "detector.json"
    card.write_text(card.read_text(encoding="utf-8"), encoding="utf-8-sig")
    with_windows_line_endings(folder)
    text = "Người dân đã quen với mùa mu7a ở miền Trung."
    changed, unchanged = gecforge.Detector.load(folder), gecforge.Detector.load(with_encoder)
    assert changed.proofreader.proposer.thresholds.marks.usual == 0.25
    assert changed(text, threshold=0.001) == unchanged(text, threshold=0.001) != [[]]


def test_a_model_saved_on_windows_opens_after_git_has_changed_its_line_endings(tmp_path):
    folder = copy(STORED / "3/speller", tmp_path)
    checksums = json.loads((folder / "corrector.json").read_bytes())["checksums"]
    as_saved = (folder / "encoder/config.json").read_bytes().replace(b"\n", b"\r\n")
    edit_card(folder, checksums=checksums | {"encoder/config.json": hashlib.sha256(as_saved).hexdigest()})
    assert targets(gecforge.Corrector.load(folder), ["我们去公圆。"]) == ["我们去公园。"]


def test_weights_whose_line_endings_were_changed_are_refused(tmp_path):
    weights = copy(STORED / "3/speller", tmp_path) / WEIGHTS
    weights.write_bytes(weights.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(GecforgeError, match=f"{WEIGHTS} does not match its checksum"):
        gecforge.Corrector.load(weights.parent)


def test_a_tokenizer_of_text_files_reads_alike_with_either_line_ending(tmp_path):
    """As PhoBERT's does. Otherwise such files could not be let through."""
    vocabulary = write(tmp_path / "vocab.txt", ["mưa 9", "m@@ 5", "ư@@ 4", "a 3"])
    merges = write(tmp_path / "bpe.codes", ["m ư 9", "mư a</w> 8"])
    tokenizer = transformers.PhobertTokenizer(str(vocabulary), str(merges))
    save_encoder_files(tmp_path / "out", transformers.RobertaConfig(), tokenizer)
    with_windows_line_endings(tmp_path / "out")
    assert transformers.AutoTokenizer.from_pretrained(tmp_path / "out")("mưa ma")["input_ids"] == [0, 4, 5, 7, 2]


def test_changed_line_endings_do_not_stop_overwriting(small, tmp_path):
    folder = copy(small.corrector("tagger"), tmp_path)
    with_windows_line_endings(folder)
    gecforge.train_corrector(small.pairs, out=folder, config=corrector_config("tagger", epochs=1), overwrite=True)
    assert b"\r" not in (folder / "encoder/config.json").read_bytes()
