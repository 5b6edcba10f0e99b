"""`import` gives people's errors the types that the rules make."""

from collections import Counter

import pytest
from conftest import SENTENCES, only

import gecforge
from gecforge.pipelines.languages.vi import language
from gecforge.pipelines.text.alignment import edits_between


def named(wrong, right):
    [edits] = edits_between(language, [wrong], [right])
    return [(edit.type, edit.rule) for edit in edits]


@pytest.mark.parametrize(
    "wrong, right, kind, rule",
    [
        ("Nó phụ thuộc với thời tiết.", "Nó phụ thuộc vào thời tiết.", "preposition", "after-governor"),
        ("Tôi đứng giữa cửa.", "Tôi đứng ngoài cửa.", "preposition", "unsaid-preposition"),
        ("Nó mệt, hơn nữa nó vẫn đi.", "Nó mệt, tuy vậy nó vẫn đi.", "conjunction", "unsaid-conjunction"),
        ("Ai mới vui.", "Ai cũng vui.", "correlative", "answering-adverb"),
        ("Tôi học đang bài.", "Tôi đang học bài.", "order", "adverb-misplaced"),
        ("Tôi mượn của bạn cuốn sách.", "Tôi mượn cuốn sách của bạn.", "order", "owner-before-noun"),
        ("Họ cứu nghiên kỹ.", "Họ nghiên cứu kỹ.", "order", "reversed"),
        ("Nhà máy sản suất giấy.", "Nhà máy sản xuất giấy.", "syllable", "initial-regional"),
        ("Tôi ko đi học.", "Tôi không đi học.", "syllable", "chat-form"),
        ("Tôi đi đi học.", "Tôi đi học.", "syllable", "doubled"),
        ("Tôi đihọc.", "Tôi đi học.", "syllable", "joined"),
        ("Tôi có hai cái mèo.", "Tôi có hai con mèo.", "classifier", "wrong-classifier"),
        ("Huế một thành phố.", "Huế là một thành phố.", "missing", "missing-copula"),
        ("Tôi mua ở chợ.", "Tôi mua xôi ở chợ.", "missing", "other"),
        ("Các những em đã về.", "Các em đã về.", "redundant", "extra-plural"),
        ("Em được ốm.", "Em bị ốm.", "word-choice", "duoc-bi"),
        ("Em có học phí cao.", "Em có học lực cao.", "word-choice", "shared-syllable"),
        ("Tôi ở Hà nội.", "Tôi ở Hà Nội.", "capital", "name-part-lowered"),
        ("tôi ở nhà.", "Tôi ở nhà.", "capital", "opening-lowered"),
        ("Tôi ở Nhà.", "Tôi ở nhà.", "capital", "capital-added"),
        ("Tôi đang, đọc sách.", "Tôi đang đọc sách.", "punctuation", "mark-inside-phrase"),
        ("Anh đi đâu.", "Anh đi đâu?", "punctuation", "wrong-mark"),
        ("Huế (miền Trung đẹp.", "Huế (miền Trung) đẹp.", "punctuation", "bracket-unpaired"),
    ],
)
def test_an_edit_is_named(wrong, right, kind, rule):
    assert named(wrong, right) == [(kind, rule)]


@pytest.mark.parametrize(
    "wrong, right, rule",
    [
        (" ,", ",", "space-before-mark"),
        (" ,", ", ", "space-before-mark"),
        (",", ", ", "space-missing"),
        ("(", " (", "space-missing"),
        ("( ", "(", "space-inside-bracket"),
        (" )", ")", "space-inside-bracket"),
        # A correction that was tokenised has spaces where no writer puts them.
        (",", " ,", "other"),
        ("(", "( ", "other"),
        (", ", ",", "other"),
        ("-", " - ", "other"),
    ],
)
def test_spacing_is_an_error_only_if_the_correction_is_conventional(wrong, right, rule):
    assert language.classify(wrong, right, ("mưa", "gió")) == ("punctuation", rule)


# Correlatives are left out: one edit does not show the other half. `import` names them from the whole sentence.
@pytest.mark.parametrize("kind", [kind for kind in language.TYPES if kind not in ("correlative", "punctuation")])
def test_most_of_our_own_errors_get_their_type_back(kind):
    rows = [row for row in gecforge.Corruptor(recipe=only(kind))(SENTENCES).to_pylist() if row["edits"]]
    found = edits_between(language, [row["text"] for row in rows], [row["target"] for row in rows])
    types = Counter(edits[0].type for edits in found)
    assert types[kind] > 0.75 * len(rows) > 0
