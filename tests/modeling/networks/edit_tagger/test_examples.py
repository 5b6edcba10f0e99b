import numpy as np
import pytest
import torch
from edit_tables import PARTS, VOCABULARY, table_of
from hypothesis import given
from hypothesis import strategies as st
from small_models import as_accelerator, corrector_config

import gecforge
from gecforge.modeling.batching import IGNORED, Batcher
from gecforge.modeling.networks.characters.vocabulary import END, MASK, PAD, START
from gecforge.modeling.networks.edit_tagger import examples
from gecforge.modeling.networks.edit_tagger.examples import TaggedExamples
from gecforge.modeling.networks.edit_tagger.network import DELETE, KEEP, REPLACE
from gecforge.modeling.networks.seq2seq.examples import PairExamples
from gecforge.modeling.training.config import load_config
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.train import new_model
from gecforge.schemas.corrector import CorrectorConfig

pytest_plugins = ["small_models"]


def followed(batch, row):
    """The sentence that a row's labels spell, with ? for each character that is only counted."""
    width = batch.ids.shape[1]
    written = dict(zip(batch.written_at.tolist(), batch.written.tolist(), strict=True))
    result = ""
    for place, number in enumerate(batch.ids[row].tolist()):
        action = batch.actions[row, place]
        assert (action == IGNORED) == (number in (MASK, END, PAD))
        if number == MASK or action == REPLACE:
            result += VOCABULARY.character(written[row * width + place])
        elif action == KEEP:
            result += VOCABULARY.character(number)
        result += "?" * int(batch.appended[row, place])
    return result


@given(st.lists(PARTS, min_size=1, max_size=4), st.booleans())
def test_masked_labels_spell_the_target(sentences, is_padded):
    table = table_of(sentences)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(examples, "MASKED_SHARE", 1)
        tagged = TaggedExamples(table, VOCABULARY, np.random.default_rng(0))
    batch = tagged.batch(Batcher(is_padded=is_padded).slot_for(tagged.lengths), is_padded=is_padded)
    assert [followed(batch, row) for row in range(len(table))] == table["target"].to_pylist()


def test_unmasked_labels(monkeypatch):
    monkeypatch.setattr(examples, "MASKED_SHARE", 0)
    table = table_of(
        [[("", "", "我们去", "missing"), ("公", "了", "园", "selection")], [("我", "们去", "去们", "order")]]
    )
    tagged = TaggedExamples(table, VOCABULARY, np.random.default_rng(0))
    batch = tagged.batch(Batcher(is_padded=False).slot_for(tagged.lengths), is_padded=False)
    assert followed(batch, 0) == "??公园" and followed(batch, 1) in ("我去?", "我?们")
    assert [VOCABULARY.character(number) for number in batch.origins] == ["了"]
    assert DELETE in batch.actions[1] and batch.ids[:, 0].tolist() == [START, START]


@pytest.mark.parametrize("kind", ["tagger", "fuse"])
def test_padding_changes_no_gradient(small, kind):
    rows = Rows(small.pairs[:1], "train", "zh")
    model = new_model(corrector_config(kind, small.bert, network={"copying": kind == "fuse"}), rows)
    table = next(rows.windows(["text", "target", "edits"])).slice(0, 11)
    if kind == "tagger":
        encoded = TaggedExamples(table, model.vocabulary, np.random.default_rng(0))
    else:
        encoded = PairExamples(table, model.vocabulary, reverse=False)
    gradients = []
    for batcher in (Batcher(is_padded=False), Batcher(is_padded=True, rows=16, is_training=True)):
        model.network.eval().zero_grad()
        for slot in batcher.plan(encoded.lengths):
            batch = encoded.batch(slot, is_padded=batcher.is_padded)
            places = batch.ids if kind == "tagger" else batch.target[:, 1:]
            (model.network(batch) * (places != PAD).sum() / 100).backward()
        gradients.append(torch.cat([weight.grad.flatten() for weight in model.network.parameters()]))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def shapes_and_padding(datasets, bert):
    config = load_config(CorrectorConfig, "gpu", network={"encoder": bert})
    rows = Rows(datasets, "train", "zh")
    with as_accelerator():
        task = Task(new_model(config, rows), rows, rows)
        batches = [planned.make() for planned in task.batches(np.random.default_rng(0))]
    ids = torch.cat([batch.ids.flatten() for batch in batches])
    assert (ids == START).sum() == rows.size
    return len({tuple(tensor.shape for tensor in batch) for batch in batches}), (ids == PAD).float().mean()


@pytest.mark.slow
def test_an_epoch_of_real_text_has_few_shapes_and_little_padding(small, shared, tmp_path):
    gecforge.build(shared / "zh/text/exam-passages.jsonl.zst", out=tmp_path / "zh", lang="zh")
    shapes, padding = shapes_and_padding([tmp_path / "zh"], small.bert)
    assert shapes <= 16 and padding <= 0.15


def test_an_epoch_of_the_sample_has_few_shapes_and_little_padding(small, zh_demo):
    shapes, padding = shapes_and_padding([zh_demo] * 150, small.bert)
    assert shapes <= 16 and padding <= 0.15
