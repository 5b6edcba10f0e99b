import datasets
import pandas as pd
import pyarrow as pa
import pytest
from conftest import SENTENCES, check_row

import gecforge

COLUMNS = {"id": list(range(12)), "url": ["here"] * 12, "text": SENTENCES[:12]}
ADDED = ["text", "target", "edits", "tokens", "labels"]


@pytest.fixture(scope="module")
def corrupt():
    return gecforge.Corruptor()


@pytest.fixture(scope="module")
def expected(corrupt):
    return COLUMNS | corrupt(COLUMNS["text"]).select(ADDED).to_pydict()


def test_a_table_keeps_its_kind_and_its_columns(corrupt, expected):
    frame = pd.DataFrame(COLUMNS, index=range(100, 112))
    assert corrupt(COLUMNS) == corrupt(pa.table(COLUMNS)).to_pydict() == corrupt(frame).to_dict("list") == expected
    assert list(corrupt(frame).index) == list(frame.index) and frame["text"].tolist() == SENTENCES[:12]
    check_row(corrupt({"id": 1, "text": SENTENCES[0]}))


@pytest.mark.parametrize("batch_size", [1, 5])
def test_map_keeps_the_users_columns(corrupt, expected, batch_size):
    dataset = datasets.Dataset.from_dict(COLUMNS)
    assert dataset.map(corrupt, batched=True, batch_size=batch_size).to_dict() == expected
    assert dataset.map(lambda batch: corrupt(batch, epoch=0), batched=True, batch_size=batch_size).to_dict() == expected
    streamed = dataset.to_iterable_dataset().map(corrupt, batched=True, batch_size=batch_size)
    assert pa.Table.from_pylist(list(streamed)).to_pydict() == expected


def test_map_types_its_columns_by_a_first_batch_without_errors(corrupt):
    dataset = datasets.Dataset.from_dict({"url": ["here"] * 13, "text": ["", *SENTENCES[:12]]})
    mapped = dataset.map(corrupt, batched=True, batch_size=1, remove_columns=dataset.column_names)
    assert mapped.to_dict() == corrupt(["", *SENTENCES[:12]]).select(ADDED).to_pydict()


def test_map_one_row_at_a_time(corrupt, expected):
    dataset = datasets.Dataset.from_dict(COLUMNS)
    assert dataset.map(corrupt).to_dict() == dataset.map(lambda row: corrupt(row, epoch=0)).to_dict() == expected


def test_no_column_is_replaced_unasked(corrupt):
    table = {"body": SENTENCES[:2], "labels": [0, 1]}
    with pytest.raises(gecforge.GecforgeError, match="there is no column 'text'; name one of these"):
        corrupt(table)
    with pytest.raises(gecforge.GecforgeError, match="the column 'labels' would be replaced"):
        corrupt(table, column="body")
    result = corrupt(table, column="body", prefix="noisy_")
    assert result["labels"] == [0, 1] and result["noisy_target"] == result["body"]
