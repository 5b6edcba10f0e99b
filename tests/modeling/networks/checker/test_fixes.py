import pytest
from conftest import SENTENCES
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.modeling.networks.checker.examples import Window, wanted_fixes
from gecforge.modeling.networks.checker.fixes import FIXES, FixKind, MarkedSpan, fix_between, fixed
from gecforge.modeling.networks.tokens.model import gold_labels
from gecforge.pipelines.languages.features import token_features
from gecforge.pipelines.text.batch import Text

VI = token_features("vi")


@pytest.mark.parametrize(
    ("span", "wanted", "phrase"),
    [
        (MarkedSpan(VI, " ", "suất", " "), " xuất ", "xuất"),
        (MarkedSpan(VI, "", "Dây", " ", opens_sentence=True), "Đây ", "đây"),
        (MarkedSpan(VI, "", "Tuy", "", opens_sentence=True), "Tuy nhiên", "nhiên"),
        (MarkedSpan(VI, " ", "vì", " "), " cho nên ", "cho nên"),
        (MarkedSpan(VI, " ", "sinh", " "), " là sinh ", "là"),
        (MarkedSpan(VI, "", ".", ""), " nhau.", "nhau"),
        (MarkedSpan(VI, " ", "Hàn", " "), ", Hàn ", ","),
        (MarkedSpan(VI, " ", "rất", " "), " ", ""),
        (MarkedSpan(VI, " ", "nhất", ""), "", ""),
        (MarkedSpan(VI, "", "Các những", " ", opens_sentence=True), "Những ", ""),
        (MarkedSpan(VI, " ", "hà nội", ""), " Hà Nội", ""),
        (MarkedSpan(VI, " ", ",", " "), ", ", ""),
        (MarkedSpan(VI, "", ",", "", touches_next_word=True), ", ", ""),
        (MarkedSpan(VI, " ", "làmột", " "), " là một ", ""),
        (MarkedSpan(VI, " ", "ổ n", " "), " ổn ", ""),
        (MarkedSpan(VI, "", "Này nhà", " ", opens_sentence=True), "Nhà này ", ""),
        (MarkedSpan(VI, " ", "bao giờ chưa", " "), " chưa bao giờ ", ""),
    ],
)
def test_each_kind_of_mistake_has_a_fix(span, wanted, phrase):
    fix, written = fix_between(span, wanted)
    assert (written, fixed(span, fix, written)) == (phrase, wanted)


def test_each_fix_keeps_the_number_under_which_models_store_it():
    span = MarkedSpan(VI, " ", "mộT b c", " ")
    assert [fixed(span, fix, "x") for fix in range(FIXES)] == [
        *(" x ", " x mộT b c ", " mộT b c x ", " x b c ", " mộT b x ", " "),
        *(" MộT b c ", " một b c ", " MỘT B C ", " Một B C "),
        *("mộT b c ", " mộT b c", " mộT b c ", " mộT b c ", "mộT b c ", " mộTbc "),
        *(" b c mộT ", " c mộT b ", *[span.text] * 4),
        *(" b c ", " mộT ", " c ", span.text),
    ]
    assert list(FixKind)[-1] is FixKind.SPLIT


def test_a_fix_writes_in_the_case_of_a_headline():
    fix, phrase = fix_between(MarkedSpan(VI, " ", "suất", " "), " xuất ")
    assert fixed(MarkedSpan(VI, " ", "SUẤT", " "), fix, phrase) == " XUẤT "


spaces = st.sampled_from(["", " ", "\u00a0 "])
bodies = st.text("aĐế9.,( -ß", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    st.builds(MarkedSpan, st.just(VI), spaces, bodies, spaces, st.booleans(), st.booleans()),
    st.sampled_from(["là", ",", "(", "vì vậy"]),
)
def test_any_fix_takes_any_site_and_the_fix_that_training_finds_gives_the_same(span, phrase):
    for fix in range(FIXES):
        wanted = fixed(span, fix, phrase)
        if wanted != span.text and (found := fix_between(span, wanted)) and not any(map(str.isdigit, found[1])):
            assert fixed(span, *found) == wanted


def test_nearly_every_error_of_the_default_recipe_has_a_fix():
    types = set()
    errors = mended = 0
    for seed in range(8):
        table = gecforge.Corruptor(seed=seed)(SENTENCES)
        texts = Text.from_arrow(table["text"])
        tokens = VI.tokenize(texts)
        found = wanted_fixes(Window(table, texts, tokens, gold_labels(table, tokens)), [""], VI)
        edits = [edit for row in table["edits"].to_pylist() for edit in row]
        types |= {edit["type"] for edit in edits}
        errors += len(edits)
        mended += (found.fixes >= 0).sum()
    assert len(types) == 11 and mended >= 0.98 * errors
