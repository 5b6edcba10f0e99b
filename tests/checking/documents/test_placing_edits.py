"""What all formats share, tried on Markdown."""

import pytest
from document_checks import edit, read, replaced

from gecforge.checking.documents.markdown import Markdown
from gecforge.checking.findings import Finding


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        ("a **b** c", "a b c", "x b y", "x **b** y"),
        ("ch**i**a sẻ", "chia", "chìa", "ch**ì**a sẻ"),
        ("a b\nb c", "b b", "b", "a b\nc"),
        ("một hai\nba bốn", "hai ba", "haiba", "một haiba\nbốn"),
        ("a `b` c", "a \ufffc c", "x \ufffc y", "x `b` y"),
        ("a &fjlig; b", "f", "x", "a xj b"),
        ("vi&ecirc;t", "viêt", "viêc", "vi&ecirc;c"),
    ],
)
def test_an_edit_keeps_markup_and_line_breaks(source, old, new, expected):
    assert replaced(read(Markdown, source), old, new).decode() == expected


@pytest.mark.parametrize(("old", "new"), [("\ufffc", "x"), ("a", "\ufffc"), ("a \ufffc", "\ufffc a")])
def test_no_edit_drops_adds_or_moves_an_object(old, new):
    document = read(Markdown, "a `b` c")
    written = replaced(document, old, new).decode()
    assert written.count("`b`") == 1
    assert "\ufffc" not in written


def test_an_insertion_at_the_start_of_a_line_follows_its_prefix():
    document = read(Markdown, "> a\n> c")
    assert document.written(document.placed([[edit(2, 2, "b ")]])) == b"> a\n> b c"


def test_a_finding_without_a_replacement_gets_its_place():
    document = read(Markdown, "# a **s&#7869;** b")
    (finding,) = document.placed([[Finding(2, 4, "spelling")]])
    assert document.source[finding.start : finding.end] == "s&#7869;"
    assert not document.notes


def test_chinese_characters_stay_in_their_lines():
    assert replaced(read(Markdown, "去公\n圆玩", ""), "公圆", "公园").decode() == "去公\n园玩"


def test_an_edit_that_breaks_the_markup_costs_no_other_of_its_passage():
    document = read(Markdown, "**重要**的公圆", "")
    findings = document.placed([[edit(2, 2, "，"), edit(4, 5, "园")]])
    assert document.written(findings).decode() == "**重要**的公园"
    assert len(document.notes) == 1


def test_many_edits_that_break_the_markup_cost_no_others():
    document = read(Markdown, "x a\n\nb x\n\n" * 50)
    assert replaced(document, "x", "#") == b"x a\n\nb #\n\n" * 50
    assert len(document.notes) == 50
