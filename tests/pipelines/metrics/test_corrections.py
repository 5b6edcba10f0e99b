import pytest
from conftest import write

import gecforge


@pytest.mark.parametrize(
    ("wrong", "right", "edits", "counts"),
    [
        ("Tôi đi đi học.", "Tôi đi học.", [(4, 7, "")], (1, 1, 1)),
        ("Tôi đi đi học.", "Tôi đi học.", [(6, 9, "")], (1, 1, 1)),
        ("Tôi đi đi học.", "Tôi đi học.", [(4, 7, ""), (7, 10, "")], (1, 2, 1)),
        ("Tôi ở Huế , mẹ ở xa.", "Tôi ở Huế, mẹ ở xa.", [(9, 11, ",")], (1, 1, 1)),
        ("Tôi sống Huế.", "Tôi sống ở Huế.", [(4, 8, "sống ở")], (1, 1, 1)),
        ("Tôi di hoc về.", "Tôi đi học về.", [(4, 10, "đi học")], (2, 2, 2)),
        ("Tôi di hoc về.", "Tôi đi học về.", [(4, 6, "đi"), (7, 10, "hóc")], (1, 2, 2)),
        ("Tôi ở huế.", "Tôi ở Huế.", [(6, 9, "HUẾ")], (0, 1, 1)),
    ],
)
def test_an_edit_is_right_if_its_result_is(tmp_path, wrong, right, edits, counts):
    gold = write(tmp_path / "pairs.tsv", ["text\ttarget", f"{wrong}\t{right}"])
    spans = [{"start": start, "end": end, "replacement": new} for start, end, new in edits]
    assert gecforge.score([spans], gold, metric="labels").correction["any"][:3] == counts


def test_spans_without_replacements_get_no_scores_for_corrections(tmp_path):
    gold = write(tmp_path / "pairs.tsv", ["text\ttarget", "Tôi đi hoc.\tTôi đi học."])
    assert gecforge.score([[{"start": 7, "end": 10, "replacement": None}]], gold, metric="labels").correction is None
