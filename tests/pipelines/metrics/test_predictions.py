import json

import numpy as np
import pytest
from conftest import rows_of, write
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import precision_score, recall_score

import gecforge
from gecforge import GecforgeError

TOKENS = [["Nhà", "máy", "sản", "suất", "giấy", "."], ["Em", "đi", "hoc", "sớm", "."]]
LABELS = [["O", "O", "O", "B-syllable", "O", "O"], ["O", "O", "B-syllable", "O", "O"]]
GUESSES = [["O", "O", "O", "B-syllable", "O", "O"], ["O", "O", "B-order", "I-order", "O"]]


def conll(tokens, *columns, separator="\t"):
    blocks = (
        [*map(separator.join, zip(*sentence, strict=True)), ""] for sentence in zip(tokens, *columns, strict=True)
    )
    return [line for block in blocks for line in block]


@pytest.fixture(params=["pairs", "m2", "conll", "dataset"])
def gold(request, tmp_path):
    pairs = ["Nhà máy sản suất giấy.\tNhà máy sản xuất giấy.", "Em đi hoc sớm.\tEm đi học sớm."]
    if request.param == "pairs":
        return write(tmp_path / "gold.tsv", pairs)
    gecforge.import_pairs(write(tmp_path / "gold.tsv", pairs), out=tmp_path / "dataset")
    if request.param == "dataset":
        return tmp_path / "dataset"
    return write(tmp_path / f"gold.{request.param}", gecforge.export(tmp_path / "dataset", request.param))


def test_every_form_of_prediction(gold, tmp_path):
    forms = [
        conll(TOKENS, GUESSES),
        ["-DOCSTART- O O", "", "# sent_id = 1", *conll(TOKENS, LABELS, GUESSES, separator=" ")],
        conll(GUESSES),
        map(" ".join, GUESSES),
        map(json.dumps, GUESSES),
        ["O O O S-SYLLABLE O O", "O O B-order E-order O"],
        [json.dumps({"labels": labels, "predictions": guess}) for labels, guess in zip(LABELS, GUESSES, strict=True)],
        conll(
            [["Nhà_máy", "sản", "suất", "giấy."], ["Em", "đi", "hoc sớm", "."]],
            [["O", "O", "B-syllable", "O"], ["O", "O", "B-order", "O"]],
        ),
        ["Nhà máy sản xuất giấy.", "Em đi sớm hoc."],
    ]
    for lines in forms:
        scores = gecforge.score(write(tmp_path / "predicted.txt", lines), gold, metric="labels")
        found = [scores.token["any"], scores.token["typed"], scores.span["any"], scores.span["syllable"]]
        assert [score[:3] for score in found] == [(2, 3, 2), (1, 3, 2), (1, 2, 2), (1, 1, 2)], lines


def test_predictions_without_types_get_only_any(gold):
    spans = [[{"start": 12, "end": 16}], {"edits": [{"start": 6, "end": 13, "type": "ERROR"}]}]
    for predictions in (["0 0 0 1 0 0", "0 0 1 1 0"], ["c c c i c c", "c c i i c"], spans):
        scores = gecforge.score(predictions, gold, metric="labels")
        assert (list(scores.token), scores.total[:3], scores.span["any"][:3]) == (["any"], (2, 3, 2), (1, 2, 2))


@pytest.mark.parametrize(
    "first, message",
    [
        ("O O O O", "sentence 1: 4 labels for 6 tokens"),
        ("O O O WRONG O O", "'WRONG' is not a label"),
        ([0, 0, 0, -100, 0, 0], "'-100' is not a label"),
        ({"tokens": ["Câu", "khác"], "labels": ["O", "O"]}, "line 1: its source is not the gold's"),
        ([{"start": 3, "end": 99}], "lies outside"),
        ({"score": 1}, "without the key"),
        ("KEEP KEEP KEEP DELETE KEEP KEEP", "neither labels"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, first, message):
    gold = write(tmp_path / "gold.conll", conll(TOKENS, LABELS))
    with pytest.raises(GecforgeError, match=message):
        gecforge.score([first, GUESSES[1]], gold)


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
def test_a_datasets_own_label_numbers_score_100(request, built):
    folder = request.getfixturevalue(built)
    labels = [np.array(row["labels"]) for row in rows_of(folder, "train")]
    scores = gecforge.score(labels, folder, metric="labels", split="train")
    assert scores.span["typed"].f05 == 100 and scores.total.gold == sum(map(np.count_nonzero, labels))


NAMES = st.sampled_from(["O", "O", "B-order", "I-order", "B-syllable", "I-syllable"])


@given(st.lists(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=6), min_size=1, max_size=4))
def test_spans_are_counted_as_seqeval_counts_them(tmp_path_factory, sentences):
    sentences = [*sentences, [("B-order", "B-order"), ("B-syllable", "O")]]
    wanted, guessed = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    gold = write(
        tmp_path_factory.getbasetemp() / "seqeval.conll", conll([["nhà"] * len(row) for row in wanted], wanted)
    )
    ours = gecforge.score(guessed, gold).span["typed"]
    theirs = [100 * measure(wanted, guessed) for measure in (precision_score, recall_score)]
    assert [ours.precision, ours.recall] == pytest.approx(theirs)
