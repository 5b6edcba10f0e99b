import json

import numpy as np
import pytest
import torch
import transformers
from conftest import run
from small_models import (
    RIGHT,
    WRONG,
    as_accelerator,
    corrector_config,
    model_in,
    rewriter_of,
    save_chinese_bert,
    targets,
)
from torch.nn import functional

import gecforge
from gecforge import GecforgeError
from gecforge.cli import checking as commands
from gecforge.modeling.networks.characters.fluency import Fluency

pytest_plugins = ["small_models"]


@pytest.mark.parametrize(
    "kind", ["tagger", "transformer", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("init", "fuse"))]
)
def test_each_network_learns_and_leaves_the_rest_as_typed(small, kind):
    corrector = gecforge.Corrector.load(small.corrector(kind))
    assert targets(corrector, WRONG) == RIGHT == [targets(corrector, [text])[0] for text in WRONG]
    ensemble = [small.corrector(kind)] * 2
    for is_accelerator in (False, True):
        with as_accelerator(is_accelerator):
            assert targets(gecforge.Corrector.load(*ensemble, beam=None if kind == "tagger" else 3), WRONG) == RIGHT
    others = ["", " \n", "The children walked to school.", "今日は天気がいいですね。", "😀"]
    assert [found[:3] for found in corrector(others)] == [(text, text, []) for text in others]
    [long] = corrector("今天天气很好。" * 40 + "我们去公圆。")
    [edit] = long.edits
    assert (edit.start, edit.end, edit.type, edit.rule) == (284, 285, "selection", "commonly-confused")
    assert long.target.endswith("很好。我们去公园。")
    assert (edit.confidence is not None) == (kind == "tagger")
    assert gecforge.Detector.load(small.corrector(kind))(long.text) == [long.edits]


@pytest.mark.slow
def test_different_models_vote(small):
    assert (
        targets(
            gecforge.Corrector.load(small.corrector("tagger"), small.corrector("transformer"), small.corrector("fuse")),
            WRONG,
        )
        == RIGHT
    )
    assert (
        targets(gecforge.Corrector.load(small.corrector("tagger"), small.corrector("fuse"), threshold=1), WRONG)
        == WRONG
    )


@pytest.mark.parametrize("is_accelerator", [False, True])
def test_masked_and_causal_models_score_fluency(small, tmp_path, monkeypatch, is_accelerator):
    monkeypatch.setattr("gecforge.modeling.devices.CPU_AS_ACCELERATOR", is_accelerator)
    tokenizer = transformers.AutoTokenizer.from_pretrained(small.bert)
    causal = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2)
    ).eval()
    causal.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    numbers = tokenizer("我们去。", return_tensors="pt")["input_ids"]
    expected = 1 / (1 + causal(numbers, labels=numbers).loss.item())
    assert Fluency(str(tmp_path))(["我们去。", RIGHT[6], RIGHT[0]])[0] == pytest.approx(expected, rel=0.01)
    masked, losses = transformers.AutoModelForMaskedLM.from_pretrained(small.bert).eval(), []
    for at in range(1, 5):
        hidden = numbers.index_fill(1, torch.tensor(at), tokenizer.mask_token_id)
        losses.append(functional.cross_entropy(masked(hidden).logits[0, at], numbers[0, at]).item())
    assert Fluency(small.bert)(["我们去。", RIGHT[6], RIGHT[0]])[0] == pytest.approx(
        1 / (1 + np.mean(losses)), rel=0.002
    )


@pytest.mark.slow
def test_the_commands(small):
    typed = "\n我们去公圆。\nHello.\n"
    lines = run(
        "correct", small.corrector("transformer"), "--json", "--with", small.corrector("transformer"), stdin=typed
    ).stdout.splitlines()
    assert [json.loads(line)["target"] for line in lines] == ["", "我们去公园。", "Hello."]
    assert (
        run("correct", small.corrector("transformer"), "--diff", stdin=typed).stdout
        == "\n我们去公[圆 → 园]。\nHello.\n"
    )
    assert gecforge.evaluate(small.corrector("tagger"), small.pairs[-1]).total[:3] == (7, 7, 7)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", ["tagger", "fuse"])
def test_cuda_agrees_with_the_cpu(small, kind):
    on_gpu, on_cpu = (
        gecforge.Corrector.load(small.corrector(kind), beam=None if kind == "tagger" else 2, device=device)
        for device in ("cuda", "cpu")
    )
    assert targets(on_gpu, WRONG) == targets(on_cpu, WRONG) == RIGHT


def test_a_padded_batch_gives_each_sentence_the_proposals_that_it_gets_alone(small, float32):
    model = model_in(small.corrector("tagger"))
    texts = [*WRONG, "".join(WRONG), "好"]
    alone = [rewriter_of(model).fixes([text], 0.01)[0] for text in texts]
    with as_accelerator():
        together = rewriter_of(model).fixes(texts, 0.01)
    assert sum(map(len, alone)) > 7
    for ours, theirs in zip(together, alone, strict=True):
        assert [(edit.start, edit.end, edit.replacement) for edit in ours] == [
            (edit.start, edit.end, edit.replacement) for edit in theirs
        ]
        assert [edit.probability for edit in ours] == pytest.approx([edit.probability for edit in theirs], abs=1e-4)


@pytest.mark.parametrize("length", [120, 1000])
def test_a_threshold_of_zero_works_on_long_input(small, length):
    text = ("今天天气很好我们去公园" * 100)[:length]
    [found] = gecforge.Corrector.load(small.corrector("tagger"), threshold=0)(text)
    assert found.edits and len(found.target) <= 250 * -(-length // 125)


@pytest.mark.parametrize("kind", ["tagger", "init"])
def test_an_encoders_own_length_limit_is_respected(small, tmp_path, caplog, kind):
    bert = save_chinese_bert(tmp_path / "bert", max_position_embeddings=18)
    with as_accelerator():
        gecforge.train_corrector(small.pairs, out=tmp_path / "out", config=corrector_config(kind, bert, 2))
        corrector = gecforge.Corrector.load(tmp_path / "out", threshold=0 if kind == "tagger" else None, fluency=bert)
        [found] = corrector("今天天气很好" * 20)
    assert found.target and caplog.text.count("12 training rows are over 16 characters") == 1


@pytest.mark.parametrize("line", ["好" + "\u0301\u0323" * 150_000, "我们去公园。" * 50_000, "。”" * 150_000], ids=len)
@pytest.mark.slow
def test_a_huge_line_is_corrected_to_its_end(small, line):
    [found] = gecforge.Corrector.load(small.corrector("tagger"))(line + "\n我们去公圆。")
    assert found.target.endswith("\n我们去公园。")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("tagger", {"beam": 5}, "--beam is for an encoder-decoder"),
        ("transformer", {"threshold": 0.5}, "--threshold is for a tagger"),
        ("transformer", {"rounds": 2}, "rounds of --fluency"),
        ("transformer", {"beam": 0}, "beam must be from 1"),
        ("tagger", {"threshold": float("nan")}, "threshold must be from 0"),
        ("reverse", {}, "trained to make errors"),
    ],
)
def test_options_that_could_have_no_effect_are_refused(small, kind, options, message):
    with pytest.raises(GecforgeError, match=message):
        gecforge.Corrector.load(small.corrector(kind), **options)


def test_two_forms_of_output_are_refused(tmp_path):
    with pytest.raises(GecforgeError, match="--json cannot go with --diff"):
        commands.correct(tmp_path, json=True, diff=True)
