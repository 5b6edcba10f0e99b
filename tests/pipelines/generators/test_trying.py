import pytest
from conftest import SENTENCES, ZH_SENTENCES

from gecforge.pipelines.generators.trying import Trial


@pytest.mark.parametrize(
    ("lang", "lines", "is_foreign"),
    [("vi", ZH_SENTENCES, True), ("zh", SENTENCES, True), (None, [*ZH_SENTENCES[:5], *SENTENCES], False)],
)
def test_text_in_another_language_does_not_pass_in_silence(lang, lines, is_foreign):
    trial = Trial(lang=lang, recipe="spelling", seed=None, dictionary=None, rule=None, generators=[])
    trial.rows(lines[:20], 0)
    assert any("--lang" in remark for remark in trial.remarks()) == is_foreign
