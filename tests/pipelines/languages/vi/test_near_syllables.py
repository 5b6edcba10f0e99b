import numpy as np
import pytest

from gecforge.pipelines.languages.vi.analysis.near_syllables import (
    KEY_MISSING,
    ONE_KEY,
    OTHER_ACCENTS,
    OTHER_TONE,
    TONE_MISSING,
    CandidateFinder,
)


@pytest.mark.parametrize(
    ("typed", "meant", "slip"),
    [
        ("xuât", "xuất", TONE_MISSING),
        ("sẻ", "sẽ", OTHER_TONE),
        ("tòan", "toàn", OTHER_TONE),
        ("duoc", "được", OTHER_ACCENTS),
        ("nghiên", "nghiêng", KEY_MISSING),
        ("suất", "xuất", ONE_KEY),
        ("chuyện", "truyện", ONE_KEY),
        ("thêr", "thể", ONE_KEY),
    ],
)
def test_a_misspelling_has_its_word_among_its_candidates(typed, meant, slip):
    words = [".", "xuất", "suất", "sẽ", "sẻ", "toàn", "được", "nghiêng", "truyện", "thể"]
    ids, slips = CandidateFinder({word: at for at, word in enumerate(words, 1)}, np.ones(len(words) + 1))(
        [".", typed, "x" * 300]
    )
    found = {words[number - 1]: kind for number, kind in zip(ids[1], slips[1], strict=True) if number}
    assert found[meant] == slip and typed not in found
    assert not ids[[0, 2]].any()
