from hypothesis import given
from hypothesis import strategies as st

from gecforge.pipelines.text.batch import Text


@given(st.lists(st.text()), st.integers(0, 3))
def test_text_survives_arrow(strings, skip):
    assert Text.from_arrow(Text.of(strings).to_arrow()[skip:]).to_strings() == strings[skip:]


def test_every_character_is_encoded_as_python_does():
    every = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
    assert Text.of([every, "", "ế"]).to_strings() == [every, "", "ế"]
