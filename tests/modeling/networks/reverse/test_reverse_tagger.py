import json
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ZH_SENTENCES, ZH_TYPES, check_row, rows_of, write
from edit_tables import PARTS, VOCABULARY, table_of
from hypothesis import given
from hypothesis import strategies as st
from small_models import as_accelerator, corrector_config

import gecforge
from gecforge import GecforgeError
from gecforge.modeling.batching import IGNORED, Batcher, Budget
from gecforge.modeling.networks.characters.vocabulary import END, PAD
from gecforge.modeling.networks.reverse import blocks, network
from gecforge.modeling.networks.reverse.examples import ReverseExamples
from gecforge.modeling.networks.reverse.network import MISSING, NO_ERROR, ORDER, REDUNDANT, SELECTION, Letters
from gecforge.pipelines.generators.models import BACK_TRANSLATION, ModelGenerator
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.text.batch import Text

STORED = Path(__file__).parents[3] / "stored"
# One error of each type, each also with more than one character.
TAUGHT = {
    "selection": [("我们明天去公圆散步。", "我们明天去公园散步。"), ("他的成绩改进了很多。", "他的成绩提高了很多。")],
    "redundant": [("她是很喜欢这本书。", "她很喜欢这本书。"), ("弟弟昨天经常买了菜。", "弟弟昨天买了菜。")],
    "missing": [("他跑很快。", "他跑得很快。"), ("我想去图书馆汉语。", "我想去图书馆学习汉语。")],
    "order": [("妈妈做饭在厨房。", "妈妈在厨房做饭。")],
}
PAIRS = [pair for pairs in TAUGHT.values() for pair in pairs]
SENTENCES = ZH_SENTENCES[:60]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("reverse")
    file = write(home / "pairs.tsv", [*map("\t".join, PAIRS), *(f"{text}\t{text}" for text in SENTENCES[:20])])
    for split in ("train", "validation"):
        gecforge.import_pairs(file, out=home / split, lang="zh", split=split)
    with as_accelerator(False):
        datasets = [home / "train"] * 10 + [home / "validation"]
        gecforge.train_corrector(
            datasets, out=home / "model", config=corrector_config("tagger", epochs=8), reverse=True
        )
    return home / "model"


def corruptor(folder, threshold=None, seed=0, **settings):
    model = ModelGenerator(gecforge.Backtranslator(folder, threshold=threshold))
    recipe = load_recipe("default", "zh", **{"clean": 0} | settings)
    return gecforge.Corruptor(recipe=recipe, seed=seed, generators={BACK_TRANSLATION: model})


def spelt(batch, row):
    """The wrong sentence that the labels of a right one give."""
    width = batch.ids.shape[1]
    ids = batch.ids[row].tolist()
    letters = zip(Letters(*batch.letters).places.tolist(), batch.written.tolist(), strict=True)
    written = [number for place, number in letters if place // width == row]
    result = []
    place = 1
    while place <= ids.index(END):
        kind = batch.types[row, place]
        sizes = (batch.sizes[row] + 1).tolist()
        span = {SELECTION: network.REPLACED, MISSING: network.LEFT_OUT, ORDER: network.FIRST_PART}.get(int(kind))
        end = place + (0 if span is None else sizes[place][span])
        if kind in (SELECTION, REDUNDANT):
            result += [written.pop(0) for _ in range(sizes[place][network.count_choice(end - place)])]
        if kind == ORDER:
            turn = end
            end += sizes[turn][network.SECOND_PART]
            result += ids[turn:end] + ids[place:turn]
        if kind in (NO_ERROR, REDUNDANT):
            result.append(ids[place])
            end += 1
        place = end
    return "".join("?" if number == IGNORED else VOCABULARY.character(number) for number in result)


@given(st.lists(PARTS, min_size=1, max_size=4), st.booleans())
def test_the_labels_spell_the_wrong_sentence(sentences, is_padded):
    table = table_of([[("我" + kept, *edit) for kept, *edit in parts if any(edit[:2])] for parts in sentences])
    examples = ReverseExamples(table, VOCABULARY)
    slot = Batcher(is_padded=is_padded).slot_for(examples.lengths)
    batch = examples.batch(slot, is_padded=is_padded)
    for row, (text, edits) in enumerate(zip(table["text"].to_pylist(), table["edits"].to_pylist(), strict=True)):
        # A character that replaces itself is not learnt.
        assert all(found in ("?", char) for found, char in zip(spelt(batch, row), text, strict=True))
        marked = {at + 1 for edit in edits for at in range(edit["start"], max(edit["end"], edit["start"] + 1))}
        assert set(np.flatnonzero(batch.verdicts[slot.rows + row] == 1)) == marked
    assert (batch.verdicts[batch.ids == PAD] == IGNORED).all() and not (batch.verdicts[: slot.rows] == 1).any()


@pytest.mark.parametrize("error_type", TAUGHT)
def test_it_makes_the_errors_that_it_was_taught(folder, error_type):
    wrong, right = zip(*TAUGHT[error_type], strict=True)
    rows = corruptor(folder, 0.5, types={error_type: 1}, errors_per_sentence=[1])(right).to_pylist()
    assert [row["text"] for row in rows] == list(wrong)
    assert {(edit["type"], edit["rule"]) for row in rows for edit in row["edits"]} == {(error_type, BACK_TRANSLATION)}


def test_the_recipe_gives_the_number_and_the_types(folder):
    shares = {"selection": 3, "missing": 1}
    corrupt = corruptor(folder, 0, errors_per_sentence=[0, 1], types=shares, clean=0.25, usual_length=200)
    sentences = [f"{first[:-1]}，{second}" for first, second in pairwise(SENTENCES)]
    rows = [row for epoch in range(3) for row in corrupt(sentences, epoch).to_pylist()]
    for row in rows:
        check_row(row, ZH_TYPES)
    counts = Counter(len(row["edits"]) for row in rows)
    types = Counter(edit["type"] for row in rows for edit in row["edits"])
    assert set(counts) == {0, 2} and counts[0] / len(rows) == pytest.approx(0.25, abs=0.08)
    assert set(types) == {"selection", "missing"} and types["missing"] / types.total() == pytest.approx(0.25, abs=0.08)


def test_under_a_recipe_of_typos_it_keeps_the_length(folder):
    def changes_in_length(**settings):
        rows = corruptor(folder, 0, types={"selection": 1}, **settings)(SENTENCES).to_pylist()
        return {edit["end"] - edit["start"] - len(edit["replacement"]) for row in rows for edit in row["edits"]}

    assert changes_in_length(rules=load_recipe("spelling", "zh").rules) == {0}
    assert changes_in_length() > {0}


def test_a_first_word_is_never_left_out(folder):
    rows = corruptor(folder, 0, types={"missing": 1}, errors_per_sentence=[0, 0, 1])(SENTENCES).to_pylist()
    starts = [edit["start"] for row in rows for edit in row["edits"]]
    assert len(starts) > len(rows) / 2 and min(starts) > 0


def test_a_word_that_may_go_unsaid_is_never_left_out(folder):
    corrupt = corruptor(folder, 0, types={"missing": 1}, errors_per_sentence=[0, 0, 1])
    left_out = {edit["replacement"] for edits in corrupt(SENTENCES)["edits"].to_pylist() for edit in edits}
    assert left_out and not left_out & set("的了也都很我")


def test_an_error_that_does_not_look_wrong_is_refused(folder):
    corrupt = corruptor(folder, 0.9)
    rows = corrupt(SENTENCES).to_pylist()
    unjudged = corruptor(folder, 0)(SENTENCES).to_pylist()
    assert 0 < sum(len(row["edits"]) for row in rows) < sum(len(row["edits"]) for row in unjudged)
    assert corrupt.rules[BACK_TRANSLATION].refused > len(rows)


@pytest.mark.slow
@pytest.mark.parametrize("is_accelerator", [False, True])
def test_no_bit_depends_on_the_batch_or_the_threads(folder, is_accelerator, monkeypatch):
    monkeypatch.setattr(blocks, "REVERSE_TAGGER", Budget(128, 128, 256, 256))
    with as_accelerator(is_accelerator):
        corrupt = corruptor(folder, 0.01, variants=2)
        sampler = gecforge.Backtranslator(folder).load()
        sentences = SENTENCES[:3]
        alone = [corrupt(sentence, 1).to_pylist()[0] for sentence in sentences]
        spans = np.zeros(1, int), np.array([2]), np.array([3])
        wrongness = sampler.wrongness(Text.of(SENTENCES[:1]), *spans)
        threads = torch.get_num_threads()
        torch.set_num_threads(2)
        try:
            assert corrupt([*SENTENCES[15::-1], "我们" * 300, ""], 1).to_pylist()[::-1][2:][: len(alone)] == alone
            assert sampler.wrongness(Text.of(SENTENCES[::-1]), spans[0] + len(SENTENCES) - 1, *spans[1:]) == wrongness
            assert torch.get_num_threads() == 2
        finally:
            torch.set_num_threads(threads)
    assert any(row["edits"] for row in alone)


def test_names_protected_phrases_and_foreign_text_stay(folder):
    corrupt = corruptor(folder, 0, protect=["图书馆学习"], errors_per_sentence=[0, 0, 1])
    texts = {
        row
        for epoch in range(20)
        for row in corrupt("王明想去图书馆学习《汉语书》和 Python 3。", epoch)["text"].to_pylist()
    }
    assert len(texts) > 5
    assert all(kept in text for text in texts for kept in ("王明", "图书馆学习", "《汉语书》", " Python 3"))
    assert corrupt(["Good morning", "", "我们" * 300])["text"].to_pylist() == ["Good morning", "", "我们" * 300]


@pytest.mark.parametrize(
    "settings", [{"synonyms": ["提高|改进"]}, {"confusions": [{"right": "提高", "wrong": "改进", "weight": 0}]}]
)
def test_it_makes_no_pair_that_the_recipe_rules_out(folder, settings):
    corrupt = corruptor(folder, 0, types={"selection": 1}, **settings)
    assert "改进" not in corrupt(TAUGHT["selection"][1][1])["text"][0].as_py()


@pytest.mark.slow
def test_errors_are_in_the_script_of_the_text(folder):
    corrupt = corruptor(folder, 0.5, types={"selection": 1}, errors_per_sentence=[1])
    rows = corrupt(["我們明天去公園散步。", "他的成績提高了很多。"])
    assert rows["text"].to_pylist() == ["我們明天去公圓散步。", "他的成績改進了很多。"]


def test_a_build_mixes_it_with_the_rules_and_names_no_path(folder, tmp_path):
    recipe = write(tmp_path / "mixed.toml", ['lang = "zh"', "clean = 0", "[generators]", "back-translation = 0.5"])
    source = write(tmp_path / "in.txt", SENTENCES)
    with pytest.raises(GecforgeError, match="pass it with build --backtranslate"):
        gecforge.build(source, out=tmp_path / "out", recipe=recipe)
    model = gecforge.Backtranslator(folder, threshold=0)
    manifest = gecforge.build(source, out=tmp_path / "out", recipe=recipe, backtranslator=model)
    rows = rows_of(tmp_path / "out")
    for row in rows:
        check_row(row, ZH_TYPES)
    makers = Counter(frozenset(edit["rule"] == BACK_TRANSLATION for edit in row["edits"]) for row in rows)
    assert (
        makers[frozenset([True])] / len(rows) == pytest.approx(0.5, abs=0.2) and frozenset([True, False]) not in makers
    )
    assert manifest.error_model == model.signature
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(folder.parent.name.encode() in path.read_bytes() for path in files)
    gecforge.publish(tmp_path / "out", to=tmp_path / "release")
    assert "wrong rows: back-translation" in (tmp_path / "release/README.md").read_text(encoding="utf-8")


def test_its_threshold_is_fitted_and_it_corrects_nothing(folder):
    assert 0.5 < json.loads((folder / "corrector.json").read_text(encoding="utf-8"))["threshold"] <= 1
    with pytest.raises(GecforgeError, match="trained to make errors"):
        gecforge.Corrector.load(folder)


def test_a_reverse_tagger_of_format_3():
    for error_type, [(wrong, right), *_] in TAUGHT.items():
        corrupt = corruptor(STORED / "3" / "reverse-tagger", 0.5, types={error_type: 1}, errors_per_sentence=[1])
        assert corrupt(right)["text"].to_pylist() == [wrong]


def test_a_reverse_encoder_decoder_of_format_1(tmp_path):
    card = Path(shutil.copytree(STORED / "1" / "transformer", tmp_path / "model"), "corrector.json")
    card.write_text(card.read_text(encoding="utf-8").replace('"reverse": false', '"reverse": true'), encoding="utf-8")
    assert corruptor(card.parent)("我们明天去公圆。")["text"].to_pylist() == ["我们明天去公园。"]
    with pytest.raises(GecforgeError, match="a threshold is for a tagger"):
        gecforge.Backtranslator(card.parent, threshold=0.5)
