from hypothesis import given
from hypothesis import strategies as st

from gecforge.pipelines.text.batch import Text


@given(st.lists(st.text()), st.integers(0, 3))
def test_text_survives_arrow(strings, skip):
    assert Text.from_arrow(Text.of(strings).to_arrow()[skip:]).to_strings() == strings[skip:]
