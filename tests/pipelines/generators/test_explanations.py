import subprocess
import sys

import pytest
from conftest import rows_of, run, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.generators.catalogue import built_in_rules, built_in_substitutions
from gecforge.pipelines.languages.protocol import language, language_codes
from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.schemas.rows import Edit

RECIPE = """
clean = 0
errors_per_sentence = [1]

[[confusions]]
right = "chẩn đoán"
wrong = "chuẩn đoán"
explanation = { vi = "Đoán.", en = "Guess." }

[[confusions]]
right = "chẩn trị"
wrong = "chuẩn trị"
explanation = "Treat."

[[confusions]]
right = "hòa thuận"
wrong = "hòa thuậng"
explanation = { vi = "Thuận." }

[[confusions]]
right = "rất là vui"
wrong = "rất vui"

[[patterns]]
name = "mine"
type = "word-choice"
explanation = "First."
match = "[uống] > ăn"
guard = "none"

[[patterns]]
name = "mine"
type = "word-choice"
match = "[đọc] > ngửi"
guard = "none"

[[patterns]]
name = "mine"
type = "word-choice"
explanation = "Third,\\n on one line."
match = "[mặc] > đội đeo"
guard = "none"

[[substitutions]]
name = "scanner"
explanation = "Scanned."
letters = { m = { rn = 1 } }

[[noise]]
share = 0
rates = { scanner = 0.1 }
"""


@pytest.mark.parametrize("lang", language_codes())
def test_every_built_in_rule_and_type_has_a_sentence_in_both_languages(lang):
    own, english = (gecforge.Explainer(lang, language=code) for code in (lang, "en"))
    rules = [(rule.type, rule.name) for rule in built_in_rules(lang)]
    rules += [(rule.type or language(lang).CONFUSED_TYPE, rule.name) for rule in built_in_substitutions(lang)]
    for explainer in (own, english):
        of_types = {name: explainer.edit("", Edit(0, 0, "", name, "other")) for name in language(lang).TYPES}
        assert all(of_types.values())
        assert not [name for kind, name in rules if explainer.rule(name) in (None, of_types.get(kind))]
    assert all(own.rule(name) != english.rule(name) for _, name in rules)
    given = [entry.settings.explanation for entry in language_rules(lang).entries if entry.settings.explanation]
    assert all(set(sentences) == {lang, "en"} for sentences in given)


def test_a_users_rules_are_told_apart_by_their_words(tmp_path):
    recipe = write(tmp_path / "recipe.toml", [RECIPE])
    english, own = (gecforge.Explainer(recipe=recipe, language=code) for code in ("en", None))
    of_type = gecforge.Explainer(language="en").rule("syllable")
    expected = {
        "Chẩn đoán của bác sĩ đúng.": "Guess.",
        "Bác sĩ chẩn trị cho họ.": "Treat.",
        "Họ sống hoà thuận với nhau.": of_type,
        "Tôi rất là vui hôm nay.": of_type,
        "Tôi uống nước cam.": "First.",
        "Tôi đọc sách hay.": "First.",
        "Tôi mặc áo xanh.": "Third, on one line.",
    }
    rows = gecforge.Corruptor(recipe=recipe)(list(expected)).to_pylist()
    assert [english(row) for row in rows] == [[sentence] for sentence in expected.values()]
    assert [own(row) for row in rows[:3]] == [["Đoán."], ["Treat."], ["Thuận."]]
    names = ("chẩn trị>chuẩn  trị", "mine", "scanner", "confusion")
    assert list(map(english.rule, names)) == ["Treat.", "First.", "Scanned.", of_type]


def test_a_confusion_is_known_in_either_script(tmp_path):
    entries = [("公园", "公圆", "这是园。"), ("学校", "学效", "这是校。")]
    lines = ['[[confusions]]\nright = "{}"\nwrong = "{}"\nexplanation.zh = "{}"'.format(*each) for each in entries]
    recipe = write(tmp_path / "recipe.toml", ['lang = "zh"', "clean = 0", "errors_per_sentence = [1]", *lines])
    rows = gecforge.Corruptor(recipe=recipe)(["我们去公园。", "我們去學校。"]).to_pylist()
    explainer = gecforge.Explainer(recipe=recipe, language="zh-hant")
    assert list(map(explainer, rows)) == [["這是園。"], ["這是校。"]]


def test_what_no_rule_explains():
    explainer = gecforge.Explainer()
    [rule] = language("vi").CODED_RULES[:1]
    assert explainer.edit("a", Edit(0, 1, "b", "order", rule.name)) == explainer.rule("order")
    assert explainer.edit("a", Edit(0, 1, "b", "my-type", "my-rule")) is None
    with pytest.raises(GecforgeError, match="no Vietnamese rule or type is named 'nothing'"):
        explainer.rule("nothing")


def test_show_explains_its_rows(demo):
    row = next(row for row in rows_of(demo, "train") if row["edits"])
    shown = run("show", demo, "-n", 1).stdout
    assert all(sentence in shown for sentence in gecforge.Explainer(language="en")(row))


def test_the_lookup_needs_no_torch_and_no_beam():
    code = "import gecforge, sys; gecforge.Explainer(); assert not {'torch', 'apache_beam'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
