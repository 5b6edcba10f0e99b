import pytest
import torch
import transformers
from conftest import ZH_SENTENCES, ZH_TYPES, check_row, rows_of, write
from small_models import PAIRS, RIGHT, WRONG, as_accelerator, corrector_config, model_in, targets

import gecforge
from gecforge import GecforgeError
from gecforge.modeling.networks.characters.model import CharacterModel
from gecforge.modeling.networks.characters.vocabulary import framed
from gecforge.modeling.training.config import BUILT_IN, load_config
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.corrector import CorrectorConfig

pytest_plugins = ["small_models"]


def test_init_and_the_tagger_hold_the_checkpoints_weights(small, tmp_path):
    checkpoint, text = transformers.AutoModelForMaskedLM.from_pretrained(small.bert).eval(), "我们去公园。"
    tokenizer = transformers.AutoTokenizer.from_pretrained(small.bert)
    expected = checkpoint(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
    for kind in ("init", "tagger"):
        still = corrector_config(kind, small.bert, 1).model_dump()
        still["training"]["encoder_rate"] = 1e-12
        gecforge.train_corrector(small.pairs, out=tmp_path / kind, config=CorrectorConfig(**still))
        model = model_in(tmp_path / kind)
        numbers = torch.tensor([framed(model.vocabulary.encode(Text.of([text]))).row(0)])
        found = model.network.eval().encoder(numbers, output_hidden_states=True)
        torch.testing.assert_close(found.hidden_states[-1], expected.hidden_states[-1])
    torch.testing.assert_close(found.logits[..., numbers[0]], expected.logits[..., tokenizer(text)["input_ids"]])


@pytest.mark.parametrize("kind", ["tagger", "transformer"])
def test_the_score_given_is_the_saved_models_with_all_its_references(small, tmp_path, kind):
    # The first needs a second round, and the last has a reference that is not its likeliest correction.
    lines = [
        "他跑很快去公圆了了。\t他跑得很快去公园了。",
        *map("\t".join, PAIRS),
        "她很喜欢音。\t她很喜欢。",
        "她很喜欢音。\t她很喜欢音乐。",
    ]
    gecforge.import_pairs(write(tmp_path / "real.tsv", lines), out=tmp_path / "real", lang="zh", split="validation")
    config = corrector_config(kind, small.bert, 6, beam=1 if kind == "tagger" else 3)
    with as_accelerator():
        state = gecforge.train_corrector([*small.pairs[:-1], tmp_path / "real"], out=tmp_path / "out", config=config)
        saved = gecforge.evaluate(tmp_path / "out", tmp_path / "real", unsafe=True)
    assert saved.total.f05 == pytest.approx(state.best) == max(score for _, score in state.scores)
    assert 0 < state.best < 100 and saved.sentences == len(lines) - 1


def test_a_score_from_a_sample_says_so(small, tmp_path, monkeypatch):
    monkeypatch.setattr(CharacterModel, "VALIDATION", CharacterModel.VALIDATION._replace(most_rows=5))
    state = gecforge.train_corrector(small.pairs, out=tmp_path / "out", config=corrector_config("tagger", epochs=1))
    assert state.measure == f"F0.5 (on 5 of {len(rows_of(small.pairs[-1]))} rows)"


def test_backtranslation_makes_ordinary_rows_to_start_from(small, tmp_path):
    source = write(tmp_path / "in.txt", [*RIGHT[:1], "今天天气很好。", *ZH_SENTENCES[:30]])
    options = {
        "backtranslator": gecforge.Backtranslator(small.corrector("reverse")),
        "recipe": load_recipe("default", "zh", clean=0, variants=3),
    }
    manifest = gecforge.build(source, out=tmp_path / "made", **options)
    gecforge.build(source, out=tmp_path / "again", shards=3, **options)
    rows = rows_of(tmp_path / "made")
    for row in rows:
        check_row(row, ZH_TYPES)
    assert rows == rows_of(tmp_path / "again") and set(manifest.splits["train"].rules) == {"back-translation"}
    sentences = len({row["target"] for row in rows})
    repeats = manifest.dropped["repeated-variant"].count
    assert len({(row["text"], row["target"]) for row in rows}) == len(rows) == 3 * sentences - repeats
    assert PAIRS[0] in [(row["text"], row["target"]) for row in rows]
    config = corrector_config("transformer", epochs=2)
    gecforge.train_corrector([tmp_path / "made", *small.pairs], out=tmp_path / "first", config=config)
    config = corrector_config("transformer")
    gecforge.train_corrector(small.pairs, out=tmp_path / "second", config=config, start_from=tmp_path / "first")
    assert targets(gecforge.Corrector.load(tmp_path / "second"), WRONG[:1]) == RIGHT[:1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start_from": "transformer", "reverse": True}, "--reverse cannot start from it"),
        ({"start_from": "tagger", "config": corrector_config("transformer", reverse=True)}, "--reverse cannot start"),
        ({"start_from": "reverse"}, "add --reverse"),
        ({"start_from": "tagger", "encoder": "google-bert/bert-base-chinese"}, "leave out --encoder"),
        ({"start_from": "tagger", "config": "paper"}, "of the kind tagger, but the config is for fuse"),
        ({"config": corrector_config("tagger", beam=5)}, "are for encoder-decoders"),
        ({"config": corrector_config("tagger", network={"copying": True})}, "are for encoder-decoders"),
        ({"config": corrector_config("tagger", network={"frozen_layers": 1})}, "need a network.encoder"),
    ],
)
def test_options_that_contradict_each_other_are_refused(small, tmp_path, options, message):
    if "start_from" in options:
        options = options | {"start_from": small.corrector(options["start_from"])}
    with pytest.raises(GecforgeError, match=message):
        gecforge.train_corrector(small.pairs, out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_dataset_in_another_language_is_refused(demo, tmp_path):
    with pytest.raises(GecforgeError, match="the dataset is in vi"):
        gecforge.train_corrector(demo, out=tmp_path / "out", config="tiny")


@pytest.mark.parametrize("name", sorted(path.stem for path in BUILT_IN[CorrectorConfig].glob("*.toml")))
def test_only_the_papers_configs_need_macbert(name):
    config = load_config(CorrectorConfig, name)
    assert not config.contradiction() and ("macbert" in (config.network.encoder or "")) == (
        name in ("paper", "paper-init")
    )
