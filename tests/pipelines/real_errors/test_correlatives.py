import pytest
from conftest import rows_of, write

import gecforge

PAIRS = [
    ("Tuy nhà nghèo nên em học giỏi.", "Tuy nhà nghèo nhưng em học giỏi.", "correlative"),
    ("Nếu mai trời mưa và tôi ở nhà.", "Nếu mai trời mưa thì tôi ở nhà.", "correlative"),
    ("Khi bài khó nhưng em vẫn làm.", "Mặc dù bài khó nhưng em vẫn làm.", "correlative"),
    ("Nhà nghèo nên em học giỏi.", "Nhà nghèo nhưng em học giỏi.", "conjunction"),
    ("Anh Tuyên mệt nên anh vẫn đi.", "Anh Tuyên mệt nhưng anh vẫn đi.", "conjunction"),
]


@pytest.fixture(scope="module")
def types(tmp_path_factory):
    folder = tmp_path_factory.mktemp("correlatives")
    source = write(folder / "pairs.tsv", ["wrong\tright", *(f"{wrong}\t{right}" for wrong, right, _ in PAIRS)])
    gecforge.import_pairs(source, out=folder / "out")
    return {row["text"]: [edit["type"] for edit in row["edits"]] for row in rows_of(folder / "out")}


@pytest.mark.parametrize("wrong, right, kind", PAIRS)
def test_a_conjunction_that_answers_another_word_is_a_correlative(types, wrong, right, kind):
    assert types[wrong] == [kind]
