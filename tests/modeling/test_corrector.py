import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from conftest import ZH_DOCUMENTS, ZH_SENTENCES, ZH_TYPES, check_row, rows_of, run, write
from torch.nn import functional

import gecforge
from gecforge import GecforgeError
from gecforge.modeling.corrector import decoding
from gecforge.modeling.corrector.fluency import Fluency
from gecforge.modeling.corrector.model import Model
from gecforge.modeling.corrector.seq2seq import EncoderDecoder
from gecforge.modeling.corrector.vocabulary import END, START, framed, padded
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.schemas.model import CorrectorConfig, CorrectorNetwork

CPU = torch.device("cpu")
PAIRS = [
    ("我们去公圆。", "我们去公园。"),
    ("我在NASA工做。", "我在NASA工作。"),
    ("我用 Python 写成序。", "我用 Python 写程序。"),
    ("他跑很快。", "他跑得很快。"),
    ("我是学生了了。", "我是学生了。"),
    ("她很喜欢。", "她很喜欢音乐。"),
    ("今天天气很好。", "今天天气很好。"),
    ("她说：“我的 iPad Pro 坏了……”——真可昔。", "她说：“我的 iPad Pro 坏了……”——真可惜。"),
]
WRONG, RIGHT = map(list, zip(*PAIRS, strict=True))


def config(kind, encoder=None, epochs=12, **keys):
    network = {"kind": kind, "encoder": encoder and str(encoder), "width": 32, "heads": 2, "depth": 1, "dropout": 0}
    training = {"epochs": epochs, "batch": 8, "rate": 1e-2, "encoder_rate": 5e-3}
    return CorrectorConfig(network=network | keys.pop("network", {}), training=training, **keys)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The pairs and their targets six times over, and once as validation rows."""
    folder = tmp_path_factory.mktemp("pairs")
    pairs = write(folder / "pairs.tsv", map("\t".join, [*PAIRS, *zip(RIGHT, RIGHT, strict=True)]))
    for split in ("train", "validation"):
        gecforge.import_pairs(pairs, out=folder / split, lang="zh", split=split)
    return [folder / "train"] * 6 + [folder / "validation"]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    characters = sorted(set("".join(WRONG + RIGHT + ZH_DOCUMENTS[:2]).lower()) - set(" “”…—"))
    pieces = ["[PAD]", "[unused]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##ing", *characters]
    transformers.BertTokenizer({piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def models(data, bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    configs = {kind: config(kind, bert, 16) for kind in ("init", "fuse")} | {"tagger": config("tagger", bert, 24)}
    configs["transformer"] = config("transformer", network={"copying": True, "label_smoothing": 0.05})
    for name, own in configs.items():
        gecforge.train_corrector(data, out=folder / name, config=own)
    return folder


def targets(corrector, texts):
    return [found.target for found in corrector(texts)]


@pytest.mark.parametrize("kind", ["tagger", "transformer", "init", "fuse"])
def test_each_network_learns_and_leaves_the_rest_as_typed(models, kind):
    corrector = gecforge.Corrector.load(models / kind)
    assert targets(corrector, WRONG) == RIGHT == [targets(corrector, [text])[0] for text in WRONG]
    assert targets(gecforge.Corrector.load(models / kind, models / kind, beam=3), WRONG) == RIGHT
    others = ["", " \n", "The children walked to school.", "今日は天気がいいですね。", "😀"]
    assert [found[:3] for found in corrector(others)] == [(text, text, []) for text in others]
    [long] = corrector("今天天气很好。" * 40 + "我们去公圆。")
    assert long.edits == [(284, 285, "园", "selection", "homophone")] and long.target.endswith("很好。我们去公园。")


def test_a_line_without_stops_is_read_to_its_end():
    seen = []

    def rewrite(sentences):
        seen.extend(sentences)
        return [own.replace("圆", "园") for own in sentences]

    [found] = gecforge.Corrector(rewrite)("今天天气很好" * 5000 + "公圆")
    assert found.edits[0][:3] == (30_001, 30_002, "园") and max(map(len, seen)) <= 250


def random_network(kind="transformer", encoder=None, **shape):
    torch.manual_seed(1)
    shape = CorrectorNetwork(kind=kind, encoder=encoder and "any", width=16, heads=2, depth=2, **shape)
    return EncoderDecoder(shape, 30, encoder).eval().requires_grad_(False)


def test_fuse_follows_the_papers_equations():
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    network = random_network("fuse", transformers.BertModel(transformers.BertConfig(vocab_size=30, **sizes)))
    source, written, places = torch.tensor([[START, 7, 8, 9, END]]), torch.tensor([[START, 7, 11]]), torch.arange(5)

    def attend(attention, queries, memory, is_causal=False):
        keys, values = attention.key_value(memory).chunk(2, dim=-1)
        heads = []
        for query, key, value in zip(
            *(own.chunk(2, dim=-1) for own in (attention.query(queries), keys, values)), strict=True
        ):
            scores = query @ key.mT / 8**0.5
            heads.append((scores + is_causal * torch.full_like(scores, -1e9).triu(1)).softmax(dim=-1) @ value)
        return attention.output(torch.cat(heads, dim=-1))

    def fused(layer, states, own):
        normed = layer.norms[0](states)
        states = (
            states
            + (
                attend(layer.sources[0], normed, normed if own is None else own)
                + attend(layer.sources[1], normed, knowledge)
            )
            / 2
        )
        return states + layer.feed(layer.norms[1](states))

    knowledge, encoded = network.encoder(source).last_hidden_state, network._embedded(source, places)
    for layer in network.reading:
        encoded = fused(layer, encoded, None)
    states = network._embedded(written, places[:3])
    for layer in network.writing:
        normed = layer.norms[2](states)
        states = fused(layer, states + attend(layer.past, normed, normed, True), network.read_norm(encoded))
    expected = functional.linear(network.write_norm(states), network.vectors.weight).softmax(dim=-1)
    torch.testing.assert_close(network.chances(network.read(source), written, places[None, :3]), expected)


def test_init_and_the_tagger_hold_the_checkpoints_weights(data, bert, tmp_path):
    checkpoint, text = transformers.AutoModelForMaskedLM.from_pretrained(bert).eval(), "我们去公园。"
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    expected = checkpoint(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
    for kind in ("init", "tagger"):
        still = config(kind, bert, 1).model_dump()
        still["training"]["encoder_rate"] = 1e-12
        gecforge.train_corrector(data, out=tmp_path / kind, config=CorrectorConfig(**still))
        model = Model.load(tmp_path / kind)
        numbers = torch.tensor([framed(model.vocabulary.numbers(text))])
        found = model.network.eval().encoder(numbers, output_hidden_states=True)
        torch.testing.assert_close(found.hidden_states[-1], expected.hidden_states[-1])
    torch.testing.assert_close(found.logits[..., numbers[0]], expected.logits[..., tokenizer(text)["input_ids"]])


def uncached(network, source):
    output, read = [START], network.read(padded([framed(source)], CPU))
    while output[-1] != END and len(output) <= len(source) * 3 // 2 + 8:
        output.append(
            int(network.chances(read, torch.tensor([output]), torch.arange(len(output))[None])[0, -1].argmax())
        )
    return output[1:-1] if output[-1] == END else source


def test_the_cache_the_draft_and_the_batch_change_nothing(models):
    model, shuffler = Model.load(models / "transformer"), np.random.default_rng(0)
    network = model.network.eval().requires_grad_(False)
    sources = [model.vocabulary.numbers("".join(shuffler.choice(WRONG + RIGHT, 2))[at % 5 :]) for at in range(24)]
    expected = [uncached(network, source) for source in sources]
    assert sum(own != source for own, source in zip(expected, sources, strict=True)) > 8
    for draft in (0, 3, decoding.DRAFT):
        assert decoding.greedy([network], sources, draft) == expected
    assert decoding.greedy([network, network], sources) == expected
    assert decoding.beam_search([network], sources, 4) == [
        decoding.beam_search([network], [own], 4)[0] for own in sources
    ]


def test_different_models_vote(models):
    assert targets(gecforge.Corrector.load(models / "tagger", models / "transformer", models / "fuse"), WRONG) == RIGHT
    assert targets(gecforge.Corrector.load(models / "tagger", models / "fuse", threshold=1), WRONG) == WRONG


def test_rounds_go_on_only_while_fluency_rises():
    fluency = {"我一。": 0.1, "我二。": 0.2, "我三。": 0.3, "我四。": 0.25}
    following = dict(zip(fluency, [*list(fluency)[1:], "我一。"], strict=True))
    boosted = [lambda texts: [following[own] for own in texts], lambda texts: [fluency[own] for own in texts]]
    [found] = gecforge.Corrector(*boosted, rounds=10)("我一。我四。")
    assert found.target == "我三。我四。" and found.rounds == [
        (0, 0, "我一。", 0.1),
        (0, 1, "我二。", 0.2),
        (0, 2, "我三。", 0.3),
    ]
    assert targets(gecforge.Corrector(*boosted, rounds=1), "我一。") == ["我二。"]


def test_masked_and_causal_models_score_fluency(bert, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    causal = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2)
    ).eval()
    causal.save_pretrained(tmp_path), tokenizer.save_pretrained(tmp_path)
    numbers = tokenizer("我们去。", return_tensors="pt")["input_ids"]
    expected = 1 / (1 + causal(numbers, labels=numbers).loss.item())
    assert Fluency(str(tmp_path))(["我们去。", RIGHT[6]])[0] == pytest.approx(expected, rel=0.01)
    masked, losses = transformers.AutoModelForMaskedLM.from_pretrained(bert).eval(), []
    for at in range(1, 5):
        hidden = numbers.index_fill(1, torch.tensor(at), tokenizer.mask_token_id)
        losses.append(functional.cross_entropy(masked(hidden).logits[0, at], numbers[0, at]).item())
    assert Fluency(str(bert))(["我们去。", RIGHT[6]])[0] == pytest.approx(1 / (1 + np.mean(losses)), rel=0.002)


def test_backtranslation_makes_ordinary_rows_to_start_from(data, tmp_path):
    gecforge.train_corrector(
        data, out=tmp_path / "reverse", config=config("transformer", network={"copying": True}), reverse=True
    )
    source = write(tmp_path / "in.txt", [*RIGHT[:1], "今天天气很好。", *ZH_SENTENCES[:30]])
    options = {
        "backtranslator": gecforge.Backtranslator(tmp_path / "reverse"),
        "recipe": load_recipe("default", "zh", clean=0, variants=2),
    }
    manifest = gecforge.build(source, out=tmp_path / "made", **options)
    gecforge.build(source, out=tmp_path / "again", shards=3, **options)
    rows = rows_of(tmp_path / "made")
    for row in rows:
        check_row(row, ZH_TYPES)
    assert rows == rows_of(tmp_path / "again") and set(manifest.splits["train"].rules) == {"back-translation"}
    assert PAIRS[0] in [(row["text"], row["target"]) for row in rows]
    gecforge.train_corrector([tmp_path / "made", *data], out=tmp_path / "first", config=config("transformer", epochs=2))
    gecforge.train_corrector(data, out=tmp_path / "second", config=config("tagger"), start_from=tmp_path / "first")
    assert targets(gecforge.Corrector.load(tmp_path / "second"), WRONG[:1]) == RIGHT[:1]
    with pytest.raises(GecforgeError, match="trained to make errors"):
        gecforge.Corrector.load(tmp_path / "reverse")


def test_the_papers_table(data, bert, zh_demo, tmp_path):
    gold = write(tmp_path / "gold.m2", ["S 我们 去 公圆 。", "A 2 3|||S|||公园|||REQUIRED|||-NONE-|||0"])
    pairs = write(tmp_path / "pairs.tsv", map("\t".join, PAIRS))
    gecforge.import_pairs(pairs, out=tmp_path / "real", lang="zh", validation=2)
    own = config("fuse", bert, 1)
    rows = gecforge.experiment(
        "correction", [tmp_path / "real", zh_demo], out=tmp_path / "out", gold=gold, config=own, baseline=own
    )
    assert [row.paper for row in rows][::4] == [27.86, 31.53, 37.26] and all(row.score.gold == 1 for row in rows)
    assert (
        len(list((tmp_path / "out/runs").iterdir())) == 6
        and "selection" in (tmp_path / "out/correction.md").read_text()
    )


def test_the_commands(models, data, bert):
    typed = "\n我们去公圆。\nHello.\n"
    lines = run(
        "correct", models / "transformer", "--json", "--with", models / "transformer", stdin=typed
    ).stdout.splitlines()
    assert [json.loads(line)["target"] for line in lines] == ["", "我们去公园。", "Hello."]
    assert run("correct", models / "transformer", "--diff", stdin=typed).stdout == "\n我们去公[圆 → 园]。\nHello.\n"
    assert gecforge.evaluate(models / "tagger", data[-1]).total[:3] == (7, 7, 7)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", ["tagger", "fuse"])
def test_cuda_agrees_with_the_cpu(models, kind):
    on_gpu, on_cpu = (gecforge.Corrector.load(models / kind, beam=2, device=device) for device in ("cuda", "cpu"))
    assert targets(on_gpu, WRONG) == targets(on_cpu, WRONG) == RIGHT


def test_clear_errors(models, demo, data, tmp_path):
    with pytest.raises(GecforgeError, match="gone: not a gecforge corrector"):
        gecforge.Corrector.load(tmp_path / "gone")
    (shutil.copytree(models / "tagger", tmp_path / "cut") / "encoder/config.json").write_text("{")
    with pytest.raises(GecforgeError, match="cut: the model is damaged"):
        gecforge.Corrector.load(tmp_path / "cut")
    with pytest.raises(GecforgeError, match="the dataset is in vi"):
        gecforge.train_corrector(demo, out=tmp_path / "out", config="tiny")
    with pytest.raises(GecforgeError, match="only an encoder-decoder"):
        gecforge.train_corrector(data, out=tmp_path / "out", config="tiny", reverse=True)
