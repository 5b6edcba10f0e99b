import pytest
from conftest import SENTENCES
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.modeling.networks.checker.examples import Window, wanted_fixes
from gecforge.modeling.networks.checker.fixes import FIXES, FixKind, Site, fix_between, fixed
from gecforge.modeling.networks.tokens.model import gold_labels
from gecforge.pipelines.languages.features import token_features
from gecforge.pipelines.text.batch import Text

VI = token_features("vi")


@pytest.mark.parametrize(
    ("site", "wanted", "phrase"),
    [
        (Site(VI, " ", "suất", " "), " xuất ", "xuất"),
        (Site(VI, "", "Dây", " ", opens_sentence=True), "Đây ", "đây"),
        (Site(VI, "", "Tuy", "", opens_sentence=True), "Tuy nhiên", "nhiên"),
        (Site(VI, " ", "vì", " "), " cho nên ", "cho nên"),
        (Site(VI, " ", "sinh", " "), " là sinh ", "là"),
        (Site(VI, "", ".", ""), " nhau.", "nhau"),
        (Site(VI, " ", "Hàn", " "), ", Hàn ", ","),
        (Site(VI, " ", "rất", " "), " ", ""),
        (Site(VI, " ", "nhất", ""), "", ""),
        (Site(VI, "", "Các những", " ", opens_sentence=True), "Những ", ""),
        (Site(VI, " ", "hà nội", ""), " Hà Nội", ""),
        (Site(VI, " ", ",", " "), ", ", ""),
        (Site(VI, "", ",", "", touches_next_word=True), ", ", ""),
        (Site(VI, " ", "làmột", " "), " là một ", ""),
        (Site(VI, " ", "ổ n", " "), " ổn ", ""),
        (Site(VI, "", "Này nhà", " ", opens_sentence=True), "Nhà này ", ""),
        (Site(VI, " ", "bao giờ chưa", " "), " chưa bao giờ ", ""),
    ],
)
def test_each_kind_of_mistake_has_a_fix(site, wanted, phrase):
    fix, written = fix_between(site, wanted)
    assert (written, fixed(site, fix, written)) == (phrase, wanted)


def test_each_fix_keeps_the_number_under_which_models_store_it():
    site = Site(VI, " ", "mộT b c", " ")
    assert [fixed(site, fix, "x") for fix in range(FIXES)] == [
        *(" x ", " x mộT b c ", " mộT b c x ", " x b c ", " mộT b x ", " "),
        *(" MộT b c ", " một b c ", " MỘT B C ", " Một B C "),
        *("mộT b c ", " mộT b c", " mộT b c ", " mộT b c ", "mộT b c ", " mộTbc "),
        *(" b c mộT ", " c mộT b ", *[site.text] * 4),
        *(" b c ", " mộT ", " c ", site.text),
    ]
    assert list(FixKind)[-1] is FixKind.SPLIT


def test_a_fix_writes_in_the_case_of_a_headline():
    fix, phrase = fix_between(Site(VI, " ", "suất", " "), " xuất ")
    assert fixed(Site(VI, " ", "SUẤT", " "), fix, phrase) == " XUẤT "


spaces = st.sampled_from(["", " ", "\u00a0 "])
bodies = st.text("aĐế9.,( -ß", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    st.builds(Site, st.just(VI), spaces, bodies, spaces, st.booleans(), st.booleans()),
    st.sampled_from(["là", ",", "(", "vì vậy"]),
)
def test_any_fix_takes_any_site_and_the_fix_that_training_finds_gives_the_same(site, phrase):
    for fix in range(FIXES):
        wanted = fixed(site, fix, phrase)
        if wanted != site.text and (found := fix_between(site, wanted)) and not any(map(str.isdigit, found[1])):
            assert fixed(site, *found) == wanted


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
