import random
import unicodedata

import pytest
from conftest import SENTENCES, rows_of
from hypothesis import given
from hypothesis import strategies as st

import gecforge


def agreement(sentences):
    """The share of sentences with underthesea's boundaries and tags. It respells words, so lengths stand for them."""
    import underthesea

    def outline(pairs):
        return [(len(word.replace(" ", "")), tag) for word, tag in pairs]

    tagged = zip(sentences, gecforge.tag(sentences), strict=True)
    return sum(outline(ours) == outline(underthesea.pos_tag(sentence)) for sentence, ours in tagged) / len(sentences)


def test_agrees_with_underthesea_on_the_sample():
    assert agreement(SENTENCES) >= 0.99


@pytest.mark.slow
def test_agrees_with_underthesea_on_real_text(news):
    rows = random.Random(0).sample(rows_of(news, "test"), 1000)
    assert agreement([row["target"] for row in rows] + [row["text"] for row in rows[:500]]) >= 0.99


def test_words_come_back_as_typed():
    [pairs] = gecforge.tag(["Trường đaị học nằm ở phía bắc."])
    assert pairs == [
        ("Trường", "N"),
        ("đaị học", "N"),
        ("nằm", "V"),
        ("ở", "E"),
        ("phía", "N"),
        ("bắc", "N"),
        (".", "CH"),
    ]


def test_decomposed_text_is_tagged_alike_and_stays_decomposed():
    expected = [[(unicodedata.normalize("NFD", word), tag) for word, tag in pairs] for pairs in gecforge.tag(SENTENCES)]
    assert gecforge.tag([unicodedata.normalize("NFD", sentence) for sentence in SENTENCES]) == expected


@given(st.lists(st.text() | st.text("aàđ .,-:/@&'1T\u0301"), max_size=5))
def test_no_character_is_lost_and_neighbours_change_nothing(sentences):
    tagged = gecforge.tag(sentences)
    assert ["".join("".join(word for word, _ in pairs).split()) for pairs in tagged] == [
        "".join(sentence.split()) for sentence in sentences
    ]
    assert tagged == [gecforge.tag(sentence)[0] for sentence in sentences]


@pytest.mark.parametrize("item", [None, 3, "\ud800"])
def test_what_is_not_text_is_named(item):
    with pytest.raises(gecforge.GecforgeError, match="sentence 2 is not text"):
        gecforge.tag(["Mèo ngủ.", item])
