import csv
import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import SENTENCES, ZH_SENTENCES, rows_of, run, write
from hypothesis import given, settings
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.dataset.arrow_text import as_json
from gecforge.pipelines.dataset.exporting import FORMATS
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.metrics.tokens import token_lists
from gecforge.pipelines.readers.labelled import read_labelled
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.text.batch import Text
from gecforge.storage.dataset import read_manifest


def exported(folder, format, path):
    path.write_text("".join(gecforge.export(folder, format, "train")), encoding="utf-8")
    return path


def imported(tmp_path, pairs, lang="vi"):
    lines = [json.dumps({"text": text, "target": target}) for text, target in pairs]
    gecforge.import_pairs(write(tmp_path / "pairs.jsonl", lines), out=tmp_path / "dataset", lang=lang)
    return tmp_path / "dataset"


def check_every_format(folder, scratch):
    """Each export reads back as the dataset's pairs, and the dataset's own targets score 100 on it."""
    manifest = read_manifest(folder)
    rows = rows_of(folder, "train")
    pairs = [(row["text"], row["target"]) for row in rows]
    targets = [target for _, target in pairs]
    files = {name: exported(folder, name, scratch / f"out.{name}") for name in FORMATS}
    metrics = ["maxmatch", "spelling", "labels"] + ["cherrant"] * (manifest.lang == "zh")

    for paths, format in [
        (files["tsv"], None),
        (files["jsonl"], None),
        ([files["source"], files["target"]], "parallel"),
    ]:
        records = list(read_labelled(paths, ReadOptions(format=format)))
        assert [(record.source, text) for record in records for text in record.references] == pairs
        for metric in metrics:
            assert gecforge.score(files["target"], paths, metric=metric, format=format).total.f05 == 100, (
                paths,
                metric,
            )
    for metric in metrics:
        assert gecforge.score(targets, folder, metric=metric, split="train").total.f05 == 100, metric
        assert gecforge.score(files["chat"], folder, metric=metric, split="train").total.f05 == 100, metric

    sentences = [record.annotated for record in read_labelled(files["m2"])]
    found = [(sentence.tokens, sentence.corrected(edits)) for sentence in sentences for edits in sentence.annotations]
    tokens = [token_lists(language(manifest.lang).tokenize(Text.of(side))) for side in zip(*pairs, strict=True)]
    assert found == list(zip(*tokens, strict=True))
    one_each = targets if manifest.recipe else list(dict(pairs).values())
    for metric in metrics:
        assert gecforge.score(one_each, files["m2"], metric=metric).total.f05 == 100, metric
    if not manifest.recipe:
        tokenised = [" ".join(sentence.corrected(sentence.annotations[0])) for sentence in sentences]
        assert gecforge.score(tokenised, files["m2"]).total.f05 == 100

    labels = [[manifest.labels[label] for label in row["labels"]] for row in rows]
    records = list(read_labelled(files["conll"]))
    assert [(record.tokens, record.labels) for record in records] == list(zip(tokens[0], labels, strict=True))
    assert gecforge.score(labels, files["conll"]).total.f05 == 100


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
def test_built_datasets_read_back_and_score_100(request, built, tmp_path):
    check_every_format(request.getfixturevalue(built), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("kind", language("vi").TYPES)
def test_each_type_of_vietnamese_error_reads_back_and_scores_100(kind, tmp_path):
    recipe = write(tmp_path / "recipe.toml", ["clean = 0", "[types]", f"{kind} = 1"])
    gecforge.build(out=tmp_path / "dataset", recipe=recipe, workers=1)
    assert read_manifest(tmp_path / "dataset").splits["train"].types[kind]
    check_every_format(tmp_path / "dataset", tmp_path)


PIECES = {
    "vi": ["nhà", "Nhà", "máy", " ", " và ", ".", ",", " ,", "1", "|", '"', "\\", "-", "TP.", "hoà", "é"],
    "zh": ["我们", "公", "园", "，", ",", "。", "…", "1", "|", '"', "ab"],
}


@st.composite
def corrections(draw):
    """A language, and sentences with one or two references each, in which any pieces replace any characters."""
    lang = draw(st.sampled_from(["vi", "zh"]))
    pieces = st.lists(st.sampled_from(PIECES[lang]), max_size=2).map("".join)

    def changed(sentence):
        for _ in range(draw(st.integers(0, 3))):
            start = draw(st.integers(0, len(sentence)))
            sentence = sentence[:start] + draw(pieces) + sentence[start + draw(st.integers(0, 2)) :]
        return sentence

    sentences = st.sampled_from((SENTENCES if lang == "vi" else ZH_SENTENCES)[:20])
    sources = [changed(sentence) for sentence in draw(st.lists(sentences, min_size=1, max_size=3, unique=True))]
    return lang, [(source, changed(source)) for source in sources for _ in range(draw(st.integers(1, 2)))]


@pytest.mark.slow
@settings(max_examples=40)
@given(corrections())
def test_any_imported_dataset_reads_back_and_scores_100(tmp_path_factory, drawn):
    lang, pairs = drawn
    scratch = tmp_path_factory.mktemp("any")
    check_every_format(imported(scratch, pairs, lang), scratch)


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
def test_importing_an_export_gives_the_same_pairs(request, built, tmp_path):
    folder = request.getfixturevalue(built)
    files = [exported(folder, name, tmp_path / name) for name in ("source", "target")]
    gecforge.import_pairs(files, format="parallel", out=tmp_path / "back", lang=read_manifest(folder).lang)
    before, after = (
        {(row["text"], row["target"]) for row in rows_of(at, "train")} for at in (folder, tmp_path / "back")
    )
    assert before == after


def test_deletions_are_written_as_errant_and_cherrant_write_them(tmp_path):
    folder = imported(tmp_path, [("Tôi đi đi học ở trường.", "Tôi đi học ở trường.")])
    ours = exported(folder, "m2", tmp_path / "ours.m2")
    span = re.search(r"^A (\d \d)", ours.read_text(encoding="utf-8"), re.MULTILINE)[1]
    theirs = write(
        tmp_path / "errant.m2", ["S Tôi đi đi học ở trường .", f"A {span}|||U:VERB||||||REQUIRED|||-NONE-|||0"]
    )
    command = [Path(sys.executable).with_name("errant_compare"), "-hyp", theirs, "-ref", ours]
    assert "1\t0\t0\t1.0" in subprocess.run(command, capture_output=True, text=True).stdout

    folder = imported(tmp_path / "zh", [("我们都很高兴的。", "我们都很高兴。")], "zh")
    assert "A 6 7|||redundant|||-NONE-|||REQUIRED|||-NONE-|||0\n" in "".join(gecforge.export(folder, "m2"))


def test_references_that_lie_apart_in_an_older_dataset_are_brought_together(tmp_path):
    pairs = [("他把门开。", "他把门打开。"), ("他把门开。", "他把门开。"), ("我去公圆。", "我去公园。")]
    folder = imported(tmp_path, pairs, "zh")
    together = "".join(gecforge.export(folder, "m2"))
    [shard] = folder.glob("data/*.parquet")
    pq.write_table(pq.read_table(shard).take([0, 2, 1]), shard)
    assert "".join(gecforge.export(folder, "m2")) == together
    assert together.count("S ") == 2 and "A -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||1\n\nS 我" in together


def test_only_the_spreadsheet_format_guards_a_cell(tmp_path):
    pairs = [(start + SENTENCES[0], start + SENTENCES[0] + " |") for start in ('=1+"', '"', "- ")]
    folder = imported(tmp_path, pairs)
    cells = list(csv.reader(io.StringIO("".join(gecforge.export(folder, "TSV"))), delimiter="\t"))
    assert cells == [[" " + text, " " + target] for text, target in pairs]
    lines = ["".join(gecforge.export(folder, side)).splitlines() for side in ("source", "target")]
    assert list(zip(*lines, strict=True)) == pairs


def test_a_line_break_inside_a_sentence_keeps_the_lines_aligned(tmp_path):
    folder = imported(tmp_path, [("Tôi đi hoc\nở trường.", "Tôi đi học\nở trường.")])
    assert "".join(gecforge.export(folder, "source")) == "Tôi đi hoc ở trường.\n"


def test_json_lines_hold_whole_rows(demo):
    names = read_manifest(demo).labels
    rows = [row | {"labels": [names[label] for label in row["labels"]]} for row in rows_of(demo, "train")]
    assert list(map(json.loads, "".join(gecforge.export(demo, "jsonl")).splitlines())) == rows


@given(st.lists(st.fixed_dictionaries({"text": st.none() | st.text(), "tokens": st.lists(st.text())}), min_size=1))
def test_any_text_is_escaped_as_json(rows):
    column = pa.array(rows, pa.struct([("text", pa.string()), ("tokens", pa.list_(pa.string()))]))
    assert list(map(json.loads, as_json(column).to_pylist())) == rows


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A dataset with train and test rows, and a tokenizer that cuts its words into pieces."""
    from transformers import BertTokenizer

    folder = tmp_path_factory.mktemp("small")
    recipe = write(folder / "recipe.toml", ["size = 24", "[splits]", "test = { share = 0.3 }"])
    gecforge.build(out=folder / "dataset", recipe=recipe, workers=1)
    letters = sorted(set("".join(SENTENCES)))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *("##" + letter for letter in letters)]
    tokenizer = BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}, do_lower_case=False)
    return folder / "dataset", tokenizer


def code_in_the_docs(kind):
    page = (Path(__file__).parents[3] / "docs/how-to/train-other-models.md").read_text(encoding="utf-8")
    return re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("number, checkpoint", [(3, "xlm-roberta-base"), (4, "google/mt5-small")])
def test_the_examples_in_the_docs(small, number, checkpoint, tmp_path, monkeypatch):
    import datasets
    import transformers

    folder, tokenizer = small
    if checkpoint == "xlm-roberta-base":
        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
        model = transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **sizes))
    else:
        sizes = {"d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1}
        config = transformers.T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, eos_token_id=3, **sizes)
        model = transformers.T5ForConditionalGeneration(config)
    model.save_pretrained(tmp_path / "tiny")
    tokenizer.save_pretrained(tmp_path / "tiny")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    code = code_in_the_docs("python")[number]
    names = {}
    exec(code.replace("out/vi", str(folder)).replace(checkpoint, str(tmp_path / "tiny")), names)
    assert names["trainer"].state.global_step > 0
    assert names["scores"].sentences == len(rows_of(folder, "test")) and names["scores"].total.gold > 0


def save_tiny_chat_model(folder):
    """Save a random model with a tokenizer of bytes and a chat template."""
    import tokenizers
    import transformers

    pieces = [*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), "<pad>", "<end>"]
    core = tokenizers.Tokenizer(tokenizers.models.BPE({piece: at for at, piece in enumerate(pieces)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<end>")
    tokenizer.chat_template = (
        "{% for message in messages %}{{ message.role }}: {{ message.content }}<end>{% endfor %}"
        "{% if add_generation_prompt %}assistant: {% endif %}"
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id, "bos_token_id": None}
    transformers.set_seed(0)
    transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(pieces), **sizes, **ids)).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)


@pytest.mark.slow
def test_trl_trains_on_the_exports_as_the_docs_show(small, tmp_path, monkeypatch):
    import datasets
    import torch
    from safetensors.torch import load_file

    folder, _ = small
    save_tiny_chat_model(tmp_path / "tiny")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for line in code_in_the_docs("sh")[1].replace("out/vi", str(folder)).splitlines():
        _, *arguments, _, file = shlex.split(line)
        Path(file).write_text(run(*arguments, check=True).stdout, encoding="utf-8")

    names = {}
    one_step = "max_steps=1, learning_rate=0.01, use_cpu=True, bf16=False"
    for code in code_in_the_docs("python")[:3]:
        code = code.replace("Qwen/Qwen3-0.6B", "tiny").replace("num_train_epochs=1", one_step)
        exec(code.replace("max_new_tokens=512", "max_new_tokens=5"), names)
        assert names["trainer"].state.global_step == 1 and 0 < names["trainer"].state.log_history[-1]["train_loss"] < 9
    weights = [
        load_file(f"{model}/model.safetensors")["lm_head.weight"] for model in ("tiny", "models/sft", "models/dpo")
    ]
    assert not torch.equal(*weights[:2]) and not torch.equal(*weights[1:])
    assert names["scores"].sentences == len(rows_of(folder, "test")) and names["scores"].answers
