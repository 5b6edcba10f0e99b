import json
import os
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from conftest import SENTENCES, rows_of, write
from safetensors.torch import load_file
from small_models import (
    as_accelerator,
    corrector_config,
    detector_config,
    judged,
    model_of,
    save_letter_encoder,
    targets,
    token_model,
)

import gecforge
from gecforge import GecforgeError
from gecforge.modeling.encoder_files import save_encoder_files
from gecforge.pipelines.text.batch import Text

STORED = Path(__file__).parents[1] / "stored"
MARK = "zqmark"

pytest_plugins = ["small_models"]


def files_holding(folder, mark):
    return [path.name for path in folder.rglob("*") if path.is_file() and mark.encode() in path.read_bytes().lower()]


def marked_copy(encoder, out):
    """As a fine-tuned encoder's folder may be, with paths and secrets in its settings."""
    shutil.copytree(encoder, out)
    notes = {
        "_name_or_path": f"/home/{MARK}/bert",
        "finetuning_task": MARK,
        "id2label": {"0": MARK},
        f"{MARK}_run": 7,
        "special_tokens_map_file": f"C:\\Users\\{MARK}\\map.json",
        "api_key": f"hf_{MARK}",
    }
    for name in ("config.json", "tokenizer_config.json"):
        (out / name).write_text(json.dumps(json.loads((out / name).read_bytes()) | notes))
    (out / "chat_template.jinja").write_text(MARK)
    return out


@pytest.mark.parametrize("is_relative", [False, True])
def test_no_path_or_secret_of_an_encoder_is_saved(small, tmp_path, monkeypatch, is_relative):
    monkeypatch.chdir(tmp_path)
    home = Path(MARK) if is_relative else tmp_path / MARK  # The first looks like a name on the Hub.
    encoder = marked_copy(small.encoder, home / "encoder")
    gecforge.train_detector(small.typos, out="detector", config=detector_config(1, encoder=str(encoder)))
    bert = marked_copy(small.bert, home / "bert")
    gecforge.train_corrector(small.pairs, out=home / "first", config=corrector_config("tagger", epochs=1), encoder=bert)
    # A model of format 1 has the path in its card.
    card = json.loads((home / "first/corrector.json").read_bytes())
    assert card["config"]["network"]["encoder"] == "local" and not files_holding(home / "first", MARK)
    card["config"]["network"]["encoder"] = str(bert)
    (home / "first/corrector.json").write_text(json.dumps(card))
    shutil.rmtree(bert)
    config = corrector_config("tagger", epochs=1)
    gecforge.train_corrector(small.pairs, out="second", config=config, start_from=home / "first")
    shutil.rmtree(home)
    assert not files_holding(tmp_path, MARK) and not files_holding(tmp_path, str(tmp_path).lower())
    assert gecforge.Detector.load("detector")("Trời mưa.") and gecforge.Corrector.load("second")("我们去公园。")


def test_no_path_of_vectors_and_no_word_but_syllables_is_saved(tmp_path):
    secrets = [f"https://vi.example/a?pwd={MARK}", f"{MARK}@vi.example", MARK.title()]
    lines = [f"{sentence[:-1]} theo {secrets[at % 3]} nhé." for at, sentence in enumerate(SENTENCES)]
    pairs = write(tmp_path / "pairs.tsv", [f"{line.replace(' nhé', ' nhe')}\t{line}" for line in lines])
    gecforge.import_pairs(pairs, out=tmp_path / "data", lang="vi", validation=10)
    assert sum(MARK in row["text"].lower() for row in rows_of(tmp_path / "data", "train")) > 30
    vectors = write(tmp_path / MARK / "glove.txt", ["và 1 0", f"{MARK} 0 1"])
    config = detector_config(1, vectors=str(vectors), width=2)
    gecforge.train_detector(tmp_path / "data", out=tmp_path / "out", config=config)
    assert not files_holding(tmp_path / "out", MARK)
    detector = gecforge.Detector.load(tmp_path / "out")
    assert (
        model_of(detector).card.vocabulary == sorted(model_of(detector).card.vocabulary)
        and "theo" in model_of(detector).card.vocabulary
    )
    known, unknown = model_of(detector).read(Text.of([f"{MARK} other{MARK}"])).words
    assert known > 0 == unknown


@pytest.mark.parametrize("umask", [0o022, 0o007])
def test_files_get_the_umasks_mode(small, tmp_path, umask):
    before = os.umask(umask)
    try:
        gecforge.train_corrector(small.pairs, out=tmp_path / "out", config=corrector_config("tagger", epochs=1))
        token_model(STORED / "1/detector").save(tmp_path / "saved")
    finally:
        os.umask(before)
    modes = {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*") if path.is_file()}
    assert modes == {0o666 & ~umask}


@pytest.mark.parametrize("earlier", ["format 1", "format 2"])
def test_overwriting_replaces_only_the_models_own_files(small, tmp_path, earlier):
    out = shutil.copytree(STORED / "1/tagger" if earlier == "format 1" else small.corrector("tagger"), tmp_path / "out")
    foreign = [write(out / name, ["mine"]) for name in ("notes.txt", ".git/HEAD", "encoder/README.md")]
    foreign.append(write(tmp_path / ".out.training/notes.txt", ["mine"]))
    data = shutil.copytree(small.pairs[0], out / "data")
    config = corrector_config("transformer", epochs=1)
    with pytest.raises(GecforgeError, match="already holds a model"):
        gecforge.train_corrector([data, small.pairs[-1]], out=out, config=config)
    gecforge.train_corrector([data, small.pairs[-1]], out=out, config=config, overwrite=True)
    assert all(path.read_text() == "mine\n" for path in foreign) and rows_of(data) == rows_of(small.pairs[0])
    assert not (out / "encoder/config.json").exists() and gecforge.Corrector.load(out, beam=2)


def test_overwriting_keeps_a_models_edited_files(small, tmp_path):
    out = shutil.copytree(small.corrector("tagger"), tmp_path / "out")
    weights = write(out / "model.safetensors", ["tuned further"])
    with pytest.raises(GecforgeError, match=r"would lose the changes made to model\.safetensors"):
        gecforge.train_corrector(small.pairs, out=out, config=corrector_config("tagger", epochs=1), overwrite=True)
    assert weights.read_text() == "tuned further\n"


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_an_encoders_bin_file_loads_but_never_runs(small, tmp_path):
    encoder = shutil.copytree(small.encoder, tmp_path / "encoder")
    weights = load_file(encoder / "model.safetensors")
    (encoder / "model.safetensors").unlink()
    torch.save(weights, encoder / "pytorch_model.bin")
    config = detector_config(1, encoder=str(encoder), freeze_embeddings=True)
    gecforge.train_detector(small.typos, out=tmp_path / "out", config=config)
    name = "embeddings.word_embeddings.weight"
    assert torch.equal(load_file(tmp_path / "out/model.safetensors")[f"encoder.{name}"], weights[name])
    torch.save(weights | {"extra": Payload(tmp_path / "ran")}, encoder / "pytorch_model.bin")
    with pytest.raises(GecforgeError, match="holds more than weights"):
        gecforge.train_detector(small.typos, out=tmp_path / "again", config=config)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("model_type", "widest"), [("roberta", 39), ("bert", 40), ("distilbert", 40)])
def test_an_encoders_own_length_limit_is_respected(tmp_path, demo, model_type, widest):
    encoder = save_letter_encoder(tmp_path / "encoder", model_type, max_position_embeddings=40)
    with as_accelerator(model_type == "roberta"):
        gecforge.train_detector(demo, out=tmp_path / "out", config=detector_config(1, encoder=str(encoder)))
        detector = gecforge.Detector.load(tmp_path / "out")
        assert model_of(detector).reader.widest == widest
        assert judged(model_of(detector), ["nghiêng " * 300]).confidence.all()


def test_a_detector_of_format_2():
    detector = gecforge.Detector.load(STORED / "2/detector")
    [[span]] = detector("Người dân đã quen với mùa mu7a ở miền Trung.")
    assert tuple(span) == (26, 30, "syllable", pytest.approx(0.8629, abs=0.005))
    assert model_of(detector).read(Text.of(["va2"])).words.all()  # known only by its digest


def test_a_corrector_of_format_2():
    assert targets(gecforge.Corrector.load(STORED / "2/tagger"), ["我们去公圆。"]) == ["我们去公园。"]


def test_a_tokenizer_without_one_whole_file_is_saved_too(tmp_path):
    """As PhoBERT's is."""
    vocabulary = write(tmp_path / MARK / "vocab.txt", ["mưa 9", "m@@ 5", "ư@@ 4", "a 3"])
    merges = write(tmp_path / MARK / "bpe.codes", ["m ư 9", "mư a</w> 8"])
    tokenizer = transformers.PhobertTokenizer(str(vocabulary), str(merges))
    save_encoder_files(tmp_path / "out", transformers.RobertaConfig(), tokenizer)
    shutil.rmtree(tmp_path / MARK)
    saved = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    assert saved("mưa ma")["input_ids"] == tokenizer("mưa ma")["input_ids"] == [0, 4, 5, 7, 2]
    assert not files_holding(tmp_path / "out", MARK)


def test_clear_errors(small, tmp_path):
    with pytest.raises(GecforgeError, match="gone: not a gecforge model"):
        gecforge.Detector.load(tmp_path / "gone")
    with pytest.raises(GecforgeError, match="gone: not a gecforge model"):
        gecforge.Corrector.load(tmp_path / "gone")
    weights = shutil.copytree(small.detector, tmp_path / "cut") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:500])
    with pytest.raises(GecforgeError, match="cut: the model is damaged"):
        gecforge.Detector.load(weights.parent)
    (shutil.copytree(STORED / "1/tagger", tmp_path / "torn") / "encoder/config.json").write_text("{")
    with pytest.raises(GecforgeError, match="torn: the model is damaged"):
        gecforge.Corrector.load(tmp_path / "torn")
    with pytest.raises(GecforgeError, match="cannot load this encoder"):
        config = detector_config(encoder=str(tmp_path / "no/such/encoder"))
        gecforge.train_detector(small.typos, out=tmp_path / "out", config=config)
