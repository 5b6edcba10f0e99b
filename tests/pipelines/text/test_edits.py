import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.edits import corrected_texts, inverted, packed_edits
from gecforge.schemas.rows import Edit

PIECES = st.sampled_from(["nhà", "Nhà", "máy", " ", ".", ",", "我们", "公", "园", "😀"])
SENTENCES = st.lists(PIECES, max_size=8).map("".join)


def test_each_replacement_is_found_in_the_result_and_can_be_undone():
    edits = [[Edit(0, 1, "AA", "", ""), Edit(2, 2, "-", "", "")], [], [Edit(1, 3, "", "", "")]]
    texts, undoing = inverted(Text.of(["abc", "", "xyz"]), packed_edits(edits))
    assert texts.to_strings() == ["AAb-c", "", "x"]
    assert (undoing.starts.tolist(), undoing.ends.tolist()) == ([0, 3, 1], [2, 4, 1])
    assert inverted(texts, undoing)[0].to_strings() == ["abc", "", "xyz"]


@pytest.mark.parametrize("spans", [[(-1, 1)], [(2, 1)], [(0, 4)], [(0, 2), (1, 3)], [(2, 3), (0, 1)]])
def test_edits_outside_their_sentence_or_out_of_order_are_refused(spans):
    with pytest.raises(ValueError, match="outside"):
        corrected_texts(["abc", "def"], [[Edit(*span, "x", "", "") for span in spans], []])


@given(st.sampled_from(["vi", "zh"]), st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=5))
def test_aligned_edits_lead_to_the_correction_but_for_spaces(lang, pairs):
    wrong, right = zip(*pairs, strict=True)
    results = corrected_texts(wrong, list(edits_between(language(lang), wrong, right)))
    assert [result.replace(" ", "") for result in results] == [sentence.replace(" ", "") for sentence in right]


@pytest.mark.parametrize(
    "wrong, right, edits",
    [
        ("Tôi làm , em nghỉ.", "Tôi làm, em nghỉ.", [(" ,", ",")]),
        ("Tôi làm ,em nghỉ .", "Tôi làm, em nghỉ.", [(" ,", ", "), (" .", ".")]),
        ("Tôi lam ,em nghỉ.", "Tôi làm, em nghỉ.", [("lam ", "làm"), (",", ", ")]),
        ("Nhà ( số 5 ) , phố Huế.", "Nhà (số 5), phố Huế.", [("( ", "("), (" )", ")"), (" ,", ",")]),
        ("Tôi làm, em nghỉ.", "Tôi làm , em nghỉ .", []),
    ],
)
def test_spaces_around_punctuation_are_mended_but_not_spoilt(wrong, right, edits):
    [found] = edits_between(language("vi"), [wrong], [right])
    assert [(wrong[edit.start : edit.end], edit.replacement) for edit in found] == edits
