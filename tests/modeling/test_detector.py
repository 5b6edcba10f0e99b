import json
import shutil
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
import torch
import transformers
from conftest import COMMAND, DOCUMENTS, SENTENCES, only, rows_of, run
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from seqeval.metrics import precision_score, recall_score

import gecforge
from gecforge import GecforgeError
from gecforge.modeling import trainer
from gecforge.modeling.data import same_length_batches
from gecforge.pipelines.metrics.labels import sentence_counts
from gecforge.pipelines.text.batch import Text, offsets_of
from gecforge.schemas.model import DetectorConfig
from gecforge.schemas.scores import score

MBERT = "google-bert/bert-base-multilingual-cased"


def config(epochs=3, **network):
    network = {"width": 32, "hidden": 32} | network
    training = {"epochs": epochs, "batch": 32, "rate": 1e-2, "encoder_rate": 3e-3}
    return DetectorConfig(network=network, training=training, false_alarms=1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Errors that a tiny network can learn."""
    out, splits = tmp_path_factory.mktemp("data") / "out", {"validation": {"share": 0.1}, "test": {"share": 0.1}}
    gecforge.build(out=out, recipe=only("syllable", "vni", variants=8, clean=0.1, splits=splits))
    return out


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    letters = sorted(set("".join(DOCUMENTS) + "0123456789") - {" "})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    transformers.BertTokenizer({piece: at for at, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(
        folder
    )
    shape = transformers.BertConfig(
        vocab_size=len(pieces), hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
    )
    torch.manual_seed(0)
    transformers.BertModel(shape).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("model") / "out"
    gecforge.train_detector(data, out=out, config=config())
    return out


@pytest.mark.parametrize(
    "network",
    [
        {},
        {"body": "idcnn", "vectors": "word2vec"},
        {"body": "mhal"},
        {"features": False, "strip_tones": True},
        {"encoder": True},
    ],
    ids=str,
)
def test_each_architecture_learns_and_ignores_its_batch(data, encoder, tmp_path, network):
    own = shutil.copytree(encoder, tmp_path / "encoder")
    gecforge.train_detector(
        data, out=tmp_path / "out", config=config(6, **network | {key: str(own) for key in network if key == "encoder"})
    )
    shutil.rmtree(own)
    detector = gecforge.Detector.load(tmp_path / "out")
    assert gecforge.evaluate(detector, data, split="train").token["any"].f05 > 70
    together = detector.judge(Text.of(SENTENCES[:40])).confidence
    alone = np.concatenate([detector.judge(Text.of([sentence])).confidence for sentence in SENTENCES[:40]])
    assert together == pytest.approx(
        alone, abs=0.02 if "encoder" in network else 1e-4
    )  # an encoder may run in bfloat16
    detector.save(tmp_path / "again")
    assert (gecforge.Detector.load(tmp_path / "again").judge(Text.of(SENTENCES[:40])).confidence == together).all()


def test_the_real_mbert_loads_and_keeps_tones(demo, tmp_path):
    shape = config(1, encoder=MBERT, layers=1, freeze_embeddings=True, body="none", features=False)
    gecforge.train_detector(demo, out=tmp_path / "out", config=shape)
    detector = gecforge.Detector.load(tmp_path / "out")
    batch = detector.reader.read(Text.of(["Học sinh đọc sách."])).batch(np.array([0]), detector.device)
    assert batch.pieces.tolist() == [detector.reader.tokenizer("Học sinh đọc sách.")["input_ids"]]
    assert "đọc" in detector.reader.tokenizer.decode(batch.pieces[0])


def test_vectors_from_a_glove_file(data, tmp_path):
    (tmp_path / "glove.txt").write_text("và 1 0\ncủa 0 1\n", encoding="utf-8")
    still = config(1, vectors=str(tmp_path / "glove.txt"), width=2).model_dump()
    still["training"]["rate"] = 1e-9
    gecforge.train_detector(data, out=tmp_path / "out", config=DetectorConfig(**still))
    detector = gecforge.Detector.load(tmp_path / "out")
    first, second = detector.network.vectors.weight[1 + detector.card.vocabulary.index("và")].tolist()
    assert first > 0.05 and second == pytest.approx(0, abs=1e-5)
    with pytest.raises(GecforgeError, match=r"glove\.txt: its vectors have 2 numbers"):
        gecforge.train_detector(data, out=tmp_path / "wide", config=config(vectors=str(tmp_path / "glove.txt")))


def test_a_resumed_run_equals_an_unbroken_one(data, model, tmp_path, monkeypatch):
    def stop(share, loss):
        if share > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        gecforge.train_detector(data, out=tmp_path / "out", config=config(), progress=stop)
    shares = []
    assert not (tmp_path / "out").exists()
    gecforge.train_detector(data, out=tmp_path / "out", config=config(), progress=lambda share, _: shares.append(share))
    assert min(shares) > 0.5 and [path.name for path in tmp_path.iterdir()] == ["out"]
    for name in ("model.safetensors", "detector.json"):
        assert (tmp_path / "out" / name).read_bytes() == (model / name).read_bytes()


def test_the_best_epoch_is_kept_and_the_budget_ends_a_run(data, model, tmp_path):
    best = max(score for _, score in json.loads((model / "curves.json").read_text())["validation_f05"])
    assert gecforge.evaluate(model, data, split="validation").token["any"].f05 == pytest.approx(best)
    assert gecforge.train_detector(data, out=tmp_path / "out", config=config(10_000), minutes=0.01).epoch < 10_000


def test_two_processes_share_the_rows(data, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = [COMMAND, "train", "detector", data, "--out", tmp_path / "out", "--config", "tiny"]
    result = subprocess.run([*launcher, *arguments], capture_output=True, text=True, timeout=200)
    assert result.returncode == 0 and result.stdout.count("Wrote") == 1, result.stderr
    assert gecforge.evaluate(tmp_path / "out", data).token["any"].f05 > 70


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_trains_and_agrees_with_the_cpu(data, encoder, tmp_path):
    gecforge.train_detector(data, out=tmp_path / "out", config=config(6, encoder=str(encoder)))
    on_gpu, on_cpu = (gecforge.Detector.load(tmp_path / "out", device) for device in (None, "cpu"))
    assert on_gpu.device.type == "cuda" and gecforge.evaluate(on_gpu, data).token["any"].f05 > 70
    assert on_gpu.judge(Text.of(SENTENCES)).confidence == pytest.approx(
        on_cpu.judge(Text.of(SENTENCES)).confidence, abs=0.02
    )


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=8), min_size=1, max_size=4)
)
def test_span_scores_agree_with_seqeval(sentences):
    names = ["O", "B-a", "I-a", "B-b", "I-b"]
    predicted, gold = np.array([pair for sentence in sentences for pair in sentence]).T
    ours = score(
        sentence_counts(predicted, gold, offsets_of(np.array(list(map(len, sentences)))), "ab")["span", "typed"]
    )
    named = [[[names[pair[side]] for pair in sentence] for sentence in sentences] for side in (1, 0)]
    assert [ours.precision, ours.recall] == pytest.approx(
        [100 * f(*named, zero_division=0) for f in (precision_score, recall_score)]
    )


@pytest.mark.parametrize(
    "before",
    [
        "",
        "😀 👍🏽 \r\n",
        unicodedata.normalize("NFD", DOCUMENTS[0]) + " ",
        " ".join(DOCUMENTS * 55) + " ",
        " ".join(DOCUMENTS).replace(".", "").lower() + " ",
        "xyz" * 100_000 + "\n",
    ],
    ids=["plain", "emoji", "nfd", "100,000 words", "no stops", "no spaces"],
)
def test_any_text_is_checked_to_its_end(model, before):
    text = before + "Người dân đã quen với mùa mu7a ở miền Trung."
    [spans] = gecforge.Detector.load(model)(text)
    assert (text[spans[-1].start : spans[-1].end], spans[-1].type) == ("mu7a", "syllable")


def test_empty_and_foreign_texts_have_no_errors(model):
    assert gecforge.Detector.load(model)(["", " \n", "The children walked to school."], threshold=0) == [[], [], []]


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9)), max_size=40), st.integers(1, 8))
def test_a_batch_has_one_length_and_neighbouring_numbers_of_pieces(rows, size):
    lengths, pieces = np.array(rows, np.int64).reshape(-1, 2).T
    batches = same_length_batches(lengths, pieces, size)
    assert all(len(batch) <= size and len(set(lengths[batch])) == 1 for batch in batches)
    assert [rows[at] for batch in batches for at in batch] == sorted(rows)


def test_the_commands(data, model):
    typed = "\nNgười dân đã quen với mùa mu7a.\n"
    empty, marked = map(json.loads, run("detect", model, "--json", stdin=typed).stdout.splitlines())
    assert empty == {"text": "", "edits": []} and [(span["start"], span["end"]) for span in marked["edits"]] == [
        (26, 30)
    ]
    assert "mùa [mu7a]." in run("detect", model, stdin=typed).stdout
    scores = json.loads(run("evaluate", model, data, "--json").stdout)
    assert scores["token"]["any"]["gold"] == sum(label > 0 for row in rows_of(data, "test") for label in row["labels"])
    assert "False alarms" in run("evaluate", model, data).stdout


def test_an_experiment_trains_each_model_once(data, encoder, tmp_path):
    options = {"out": tmp_path, "config": config(1, encoder=str(encoder)), "baseline": config(1)}
    trained = []
    first = gecforge.experiment(
        "comparison", data, skip=["idcnn", "MHAL"], progress=lambda name, *_: trained.append(name), **options
    )
    assert [(row.name, row.setting) for row in first if not row.score] == [
        ("BiLSTM + GloVe", "needs --glove"),
        *((name, "skipped") for name in ("IDCNN + word2vec", "IDCNN + GloVe", "MHAL")),
    ]
    assert f"| {first[0].score.precision:.1f} |" in (tmp_path / "comparison.md").read_text().splitlines()[2]
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG") and len(set(trained)) == 3
    trained.clear()
    again = gecforge.experiment(
        "ablation", data, skip="stripped", progress=lambda name, *_: trained.append(name), **options
    )
    assert set(trained) == {"mBERT + LSTM", "mBERT + features"} and again[3].score == first[-1].score


def test_a_model_never_replaces_its_own_data(data, model, tmp_path):
    inside = shutil.copytree(data, shutil.copytree(model, tmp_path / "model") / "data")
    with pytest.raises(GecforgeError, match="holds the input"):
        gecforge.train_detector(inside, out=inside.parent, config="tiny", overwrite=True)
    assert rows_of(inside) == rows_of(data)


def test_clear_errors(data, model, tmp_path):
    with pytest.raises(GecforgeError, match="gone: not a gecforge detector"):
        gecforge.Detector.load(tmp_path / "gone")
    weights = shutil.copytree(model, tmp_path / "cut") / "model.safetensors"
    assert load_file(weights)
    weights.write_bytes(weights.read_bytes()[:500])
    with pytest.raises(GecforgeError, match="cut: the model is damaged"):
        gecforge.Detector.load(weights.parent)
    manifest = shutil.copytree(data, tmp_path / "zh") / "manifest.json"
    manifest.write_text(manifest.read_text("utf-8").replace('"vi"', '"zh"'), "utf-8")
    with pytest.raises(GecforgeError, match="zh: the dataset is in zh"):
        gecforge.evaluate(model, manifest.parent)
    with pytest.raises(GecforgeError, match="cannot load this encoder"):
        gecforge.train_detector(data, out=tmp_path / "out", config=config(encoder=str(tmp_path / "no/such/encoder")))
    with pytest.raises(GecforgeError, match="already holds a model"):
        gecforge.train_detector(data, out=model, config="tiny")
