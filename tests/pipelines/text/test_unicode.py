import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecforge.pipelines.text.unicode import _LONG_RUN, normal_form

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]


@given(st.sampled_from(FORMS), st.text("aê \u0301\u0323\u0302，한\u1100\u1161ﬁ", max_size=100), st.integers(1, 9))
def test_ordinary_text_is_normalised_as_python_does_it(form, text, times):
    text = (text + " ") * times
    assert normal_form(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0f73\u0f71", "\uff9e\u0334", "\U0001d185\U0001d17b"])
def test_a_long_run_of_marks_is_normalised_whole(form, marks):
    """Python alone takes minutes on each of these."""
    text = "xe\u0301 x" + marks * 150_000 + " e\u0301"
    result = normal_form(form, text)
    assert result.startswith(unicodedata.normalize(form, "xé x")) and result.endswith(unicodedata.normalize(form, " é"))
    assert len(result) >= 300_000


def test_every_combining_mark_counts_towards_a_run():
    chars = (chr(code) for code in range(sys.maxunicode + 1) if not 0x20000 <= code < 0xE0000)
    marks = [char for char in chars if unicodedata.combining(unicodedata.normalize("NFKD", char)[0])]
    assert len(marks) > 900
    assert [mark for mark in marks if not _LONG_RUN.fullmatch(mark * 128)] == []
