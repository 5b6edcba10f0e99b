import pyarrow.parquet as pq
import pytest
from conftest import DOCUMENTS, check_row, recipe, rows_of, write

import gecforge
from gecforge.storage.dataset import read_manifest

WORDS = ["và", "của", "là", "có", "trong", "được", "những", "các", "một", "cho", "với", "không", "đã", "rất"]


@pytest.mark.parametrize("own_types", [1, len(WORDS)])
def test_types_of_ones_own_pass_through_a_sized_build_a_release_and_back(tmp_path, own_types):
    names = [f"house-{at}" for at in range(own_types)]
    confusions = [
        {"right": word, "wrong": f"{word}{word}", "type": name, "weight": 1}
        for name, word in zip(names, WORDS, strict=False)
    ]
    own = recipe(confusions=confusions, types={"syllable": 5} | dict.fromkeys(names, 1))
    corpus = write(tmp_path / "in.txt", DOCUMENTS)
    built = gecforge.build(corpus, out=tmp_path / "built", recipe=own, size=60)
    rows = rows_of(tmp_path / "built")
    assert built.types[-own_types:] == names and built.splits["train"].types["house-0"]
    assert (
        pq.read_schema(tmp_path / "built" / built.all_shards[0].path).metadata
        == gecforge.row_schema(recipe=own).metadata
    )
    assert "house-0" in (tmp_path / "built/README.md").read_text("utf-8")
    for row in rows:
        check_row(row, built.types)

    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    gecforge.restore(tmp_path / "release", corpus, out=tmp_path / "whole")
    assert rows_of(tmp_path / "whole") == rows and read_manifest(tmp_path / "whole").labels == built.labels
    assert gecforge.Corruptor(dictionary=tmp_path / "whole")(DOCUMENTS).num_rows == len(DOCUMENTS)
