"""Dense noise: the three recipes, and the tables that a recipe can write."""

import random
import unicodedata
from collections import Counter

import pytest
from conftest import rows_of
from hypothesis import given, settings
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.generators.catalogue import built_in_substitutions
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Confusion

SENTENCE = "Tôi không biết mọi người ở Đà Nẵng đã nói gì, nhưng trước giờ anh ấy vẫn làm được."
MANY = [SENTENCE.replace("giờ", f"{number} giờ") for number in range(1500)]
DENSE = ("no-accents", "ocr", "chat")


@pytest.fixture
def noisy(tmp_path):
    def rows(recipe, sentences, lang="vi", **options):
        path = tmp_path / "recipe.toml"
        path.write_text(f'lang = "{lang}"\nclean = 0\n{recipe}', encoding="utf-8")
        return gecforge.Corruptor(recipe=path, **options)(sentences).to_pylist()

    return rows


def own(tables, rate=1):
    return f'[[noise]]\nrates = {{ own = {rate} }}\n[[substitutions]]\nname = "own"\n{tables}'


def mended(row):
    text = row["text"]
    for edit in reversed(row["edits"]):
        text = text[: edit["start"]] + edit["replacement"] + text[edit["end"] :]
    return text


def stripped(text):
    return bare(text).replace("Đ", "D")


STRIP_ALL = "[[noise]]\nrates = { no-accents = 1 }"


@pytest.mark.parametrize(
    "sentence",
    [
        SENTENCE,
        SENTENCE.upper(),
        unicodedata.normalize("NFD", SENTENCE),
        "Vi\u00ea\u0323t Nam c\u00f3 nhi\u00ea\u0300u ng\u01b0\u01a1\u0300i tr\u1ebb v\u1eb9\u0302 s\u0129.",
        "Giá ở Bà Rịa-Vũng Tàu là “rất rẻ”, tính bằng đồng/lít.",
    ],
)
def test_no_accents_strips_every_word_however_it_is_typed(noisy, sentence):
    [row] = noisy(STRIP_ALL, [sentence])
    assert row["text"] == stripped(sentence)


def test_each_changed_word_is_one_edit_with_its_own_label(noisy):
    [row] = noisy(STRIP_ALL, ["Anh ấy đã đi ra ngoài."])
    assert [edit["replacement"] for edit in row["edits"]] == ["ấy", "đã", "đi", "ngoài"]
    assert row["labels"] == [0, 9, 9, 9, 0, 9, 0]


def test_noise_spares_addresses_code_numbers_and_protected_phrases(noisy):
    sentence = "Hãy đọc https://a.vn/tài-liệu và `mã nguồn` của Hòa Phát về số 5đ12 này."
    [row] = noisy(f'protect = ["Hòa Phát"]\n{STRIP_ALL}', [sentence])
    assert row["text"] == "Hay doc https://a.vn/tài-liệu va `mã nguồn` cua Hòa Phát ve so 5đ12 nay."


def test_noise_never_makes_a_pair_that_weighs_nothing(noisy):
    banned = '[[confusions]]\nright = "nhưng"\nwrong = "nhung"\nweight = 0'
    [row] = noisy(f"{STRIP_ALL}\n{banned}", [SENTENCE])
    assert row["text"] == stripped(SENTENCE).replace("nhung", "nhưng")


@pytest.mark.parametrize("rate", [0.1, 0.6])
def test_a_rate_is_the_share_of_words_that_change(noisy, rate):
    rows = noisy(f"[[noise]]\nrates = {{ no-accents = {rate} }}", MANY)
    accented = sum(word != stripped(word) for word in SENTENCE.split())
    assert sum(len(row["edits"]) for row in rows) / len(rows) / accented == pytest.approx(rate, abs=0.01)


def test_strength_makes_light_rows_and_heavy_ones(noisy):
    def spread(keys):
        counts = sorted(len(row["edits"]) for row in noisy(f"[[noise]]\n{keys}", MANY))
        return counts[-150] - counts[150]

    assert spread("strength = [0, 1]\nrates = { no-accents = 1 }") > 2 * spread("rates = { no-accents = 0.5 }")


def test_one_table_and_one_strength_need_no_list(noisy):
    short = noisy("[noise]\nstrength = 0.5\nrates = { no-accents = 1 }", MANY[:20])
    assert short == noisy("[[noise]]\nrates = { no-accents = 0.5 }", MANY[:20])


def test_a_sized_build_keeps_the_errors_of_a_type_without_a_share(tmp_path):
    confusion = Confusion(right="một", wrong="mộc", type="terminology")
    recipe = load_recipe("default", "vi", confusions=[confusion], types={"syllable": 1}, clean=0, variants=10)
    gecforge.build(out=tmp_path / "rows", recipe=recipe, size=100, workers=1)
    rows = rows_of(tmp_path / "rows", "train")
    assert sum(edit["type"] == "terminology" for row in rows for edit in row["edits"]) >= 10


def test_stretches_keep_noisy_words_together(noisy):
    def turns(keys):
        rows = noisy(f"[[noise]]\n{keys}", [" ".join(["được"] * 30) + f" {number}." for number in range(300)])
        return sum(a != b for row in rows for a, b in zip(row["labels"], row["labels"][1:30], strict=False)) / 300

    assert turns("stretch = 6\nrates = { no-accents = 1 }") == pytest.approx(29 / 6, rel=0.15)
    assert turns("rates = { no-accents = 0.5 }") == pytest.approx(29 / 2, rel=0.15)


def test_noise_takes_its_share_of_the_rows_and_mixes_with_other_errors(noisy):
    rows = noisy("[[noise]]\nshare = 0.4\nwith_errors = 0.5\nrates = { no-accents = 1 }", MANY)
    kinds = Counter(frozenset(edit["rule"] == "no-accents" for edit in row["edits"]) for row in rows)
    assert kinds[frozenset([False])] / len(rows) == pytest.approx(0.6, abs=0.04)
    assert kinds[frozenset([True, False])] / len(rows) == pytest.approx(0.2, abs=0.04)
    for row in rows:
        assert mended(row) == row["target"]


def test_other_errors_in_a_row_without_accents_have_none_either(noisy):
    rows = noisy("[types]\nword-choice = 1\nsyllable = 1\n[[noise]]\nwith_errors = 1\nrates = { no-accents = 1 }", MANY)
    assert sum(edit["rule"] != "no-accents" for row in rows for edit in row["edits"]) > len(rows)
    assert [row["text"] for row in rows if not row["text"].isascii()] == []


@pytest.mark.parametrize(
    ("tables", "sentence", "expected"),
    [
        ('words."không" = { ko = 1 }', "Không, tôi KHÔNG đi, không đi.", "Ko, tôi KO đi, ko đi."),
        ('words = { "người" = { ng = 1 }, "người ta" = { ngta = 1 } }', "Có người ta và người.", "Có ngta và ng."),
        ('words."gì" = "j"', "Bạn làm gì?", "Bạn làm j?"),
        ('words."hòa" = { wa = 1 }', "Hai đội hoà nhau.", "Hai đội wa nhau."),
        ('words."," = { "" = 1 }', "Trời mưa, gió thổi.", "Trời mưa gió thổi."),
        ('words."thì" = { "" = 1 }', "Thì mưa thì thì nghỉ thì", "mưa nghỉ"),
        ('letters."ng$" = { g = 1 }', "Người trong làng ngủ.", "Người trog làg ngủ."),
        ('letters."^ph" = { f = 1 }', "Phải uống cà phê.", "Fải uống cà fê."),
        ("letters = { n = { u = 1 }, nh = { mh = 1 } }", "Anh ấy nói nhỏ.", "Amh ấy uói mhỏ."),
        ('accents."ả" = { "à" = 1 }', "Hỏi thử ở chỉ của ẩn.", "Hòi thử ở chì cùa ẩn."),
        ('accents."ả" = { "à" = 1 }\nletters."ỉ" = { i = 1 }', "Hỏi chỉ của tôi.", "Hòi chi cùa tôi."),
        ('action = "lower"', "Tôi ở Hà Nội.", "tôi ở hà nội."),
        ('action = "lower"\nnames = false', "Tôi ở Hà Nội.", "tôi ở Hà Nội."),
        ('action = "join"', "Tôi đi học, rồi về 5 lần.", "Tôiđihọc, rồivề 5 lần."),
        ('action = "split"', "Ta đi về 15 ở.", "T a đ i v ề 15 ở."),
    ],
)
def test_own_tables(noisy, tables, sentence, expected):
    [row] = noisy(own(tables), [sentence])
    assert row["text"] == expected
    assert mended(row) == sentence


def test_results_come_at_their_chances(noisy):
    rows = noisy(own('words."không" = { ko = 0.5, k = 0.2 }', rate=0.5), MANY)
    words = Counter(row["text"].split()[1] for row in rows)
    assert [words[word] / len(rows) for word in ("ko", "k", "không")] == pytest.approx([0.25, 0.1, 0.65], abs=0.03)


def test_results_far_longer_than_their_text_fit(noisy):
    [row] = noisy(own(f"letters.a = {{ {'b' * 60} = 1 }}"), ["Tôi đã " + "ra " * 3000 + "đi."])
    assert row["text"] == "Tôi đã " + f"r{'b' * 60} " * 3000 + "đi."


def test_a_word_keeps_its_label_beside_a_lost_mark(noisy):
    marks = '[[substitutions]]\nname = "stop"\ntype = "punctuation"\nwords."." = { "" = 1 }'
    recipe = own('words."không" = { ko = 1 }').replace("own = 1", "own = 1, stop = 1") + "\n" + marks
    [row] = noisy(recipe, ["Anh có đi không."])
    assert (row["text"], row["labels"]) == ("Anh có đi ko", [0, 0, 0, 9])


def test_chinese_recipes_can_have_noise_in_either_script(noisy):
    rows = noisy(
        own('words."已经" = { "己经" = 1 }\nletters."日" = { "曰" = 1 }'),
        ["他今日已经来了。", "他今日已經來了。"],
        "zh",
    )
    assert [row["text"] for row in rows] == ["他今曰己经来了。", "他今曰己經來了。"]


def test_own_types_get_labels_after_the_languages(noisy):
    confusion = '[[confusions]]\nright = "biết"\nwrong = "biếc"\ntype = "house-style"'
    recipe = own('type = "texting"\nwords."được" = { "đc" = 1 }').replace("[[noise]]", "[[noise]]\nwith_errors = 1")
    [row] = noisy(f"errors_per_sentence = [1]\n{recipe}\n{confusion}", [SENTENCE])
    assert [edit["type"] for edit in row["edits"]] == ["house-style", "texting"]
    first = 1 + 2 * len(language("vi").TYPES)
    assert [label for label in row["labels"] if label] == [first, first + 2]


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("[[noise]]\nrates = { no-acents = 1 }", "line 4: noise: unknown rule 'no-acents'; choose from: no-accents"),
        ("[[noise]]\nrates = { no-accents = 30 }", "less than or equal to 1"),
        ("[[noise]]\nrates = { no-accents = 0 }", "must be above 0"),
        (f"{STRIP_ALL}\n{STRIP_ALL}", "shares add up to more than 1"),
        (own("words.a = { b = 0.7, c = 0.7 }"), "chances add up to more than 1"),
        (own('words."a b c d e" = { f = 1 }'), "1 to 4 words"),
        (own('letters."a b" = { f = 1 }'), "part of one word"),
        (own('letters."^" = { f = 1 }'), "part of one word"),
        (own('letters."1" = { l = 1 }'), "holds a digit"),
        (own('accents."đ" = { d = 1 }'), "belong in `letters`"),
        (own('letters.a = { "b\\n" = 1 }'), "no line break"),
        (own('type = "any"\naction = "join"'), "which scores use for totals"),
        (own('explanation = { vn = "Dính chữ." }\naction = "join"'), "line 7: explanation: unknown language 'vn'"),
        ("[types]\nslang = 1\n" + own('type = "slang"\naction = "join"'), "need no [types]"),
        ("[rules]\nno-accents = 1", "give it a rate in a [[noise]] table"),
        (own(""), "needs either an `action`"),
        (own('type = "sylable"\naction = "join"'), "write 'syllable'"),
        ('[[substitutions]]\nname = "own"\naction = "join"', "no [[noise]] table has own"),
        (f'{STRIP_ALL}\n[[confusions]]\nright = "sẻ"\nwrong = "sẽ"', "would never be made"),
    ],
)
def test_mistakes_in_a_recipe_are_named(noisy, recipe, cause):
    with pytest.raises(GecforgeError) as error:
        noisy(recipe, [SENTENCE])
    assert "recipe.toml" in str(error.value)
    assert cause in str(error.value)


@pytest.mark.parametrize("rule", built_in_substitutions("vi"), ids=lambda rule: rule.name)
def test_each_built_in_rule_can_be_tried_alone(rule):
    recipe = with_only_rule(load_recipe("default", "vi"), rule.name)
    rows = gecforge.Corruptor(recipe=recipe)(MANY[:50]).to_pylist()
    assert {edit["rule"] for row in rows for edit in row["edits"]} == {rule.name}


@pytest.mark.parametrize("recipe", DENSE)
def test_rows_follow_from_the_seed_and_the_sentence_alone(recipe):
    corrupt = gecforge.Corruptor("vi", recipe)
    texts = dict(zip(MANY, corrupt(MANY)["text"].to_pylist(), strict=True))
    some = random.Random(0).sample(MANY, 40)
    assert corrupt(some)["text"].to_pylist() == [texts[sentence] for sentence in some]
    assert corrupt(MANY, epoch=1)["text"].to_pylist() != list(texts.values())


PIECES = [
    *SENTENCE.split(),
    *unicodedata.normalize("NFD", SENTENCE).split(),
    *'.,:"(😀 \t\u0301',
    "a.vn/ở",
    "15",
    "ĐƯỢC",
]


@pytest.mark.parametrize("recipe", DENSE)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", ""])), max_size=40), max_size=6))
def test_edits_lead_back_and_digits_stay(recipe, parts):
    sentences = ["".join(piece + gap for piece, gap in pieces) for pieces in parts]
    for row in gecforge.Corruptor("vi", recipe)(sentences).to_pylist():
        assert mended(row) == row["target"]
        assert all(row["text"][edit["start"] : edit["end"]] != edit["replacement"] for edit in row["edits"])
        assert row["text"].count("15") == row["target"].count("15")
        assert row["text"].count("😀") == row["target"].count("😀")


def test_a_long_sentence_gets_errors_in_proportion():
    clause = (
        "nhà máy sản xuất giấy ở tỉnh đã được xây dựng từ nhiều năm trước và hiện đang cần sửa chữa lại cho kịp mùa mưa"
    )

    def mean_errors(clauses, recipe="default"):
        sentences = [f"Năm {number}, {', '.join([clause] * clauses)}." for number in range(600)]
        edits = gecforge.Corruptor("vi", recipe)(sentences)["edits"].to_pylist()
        return sum(map(len, edits)) / len(edits)

    assert mean_errors(4) / mean_errors(1) == pytest.approx(3.75, rel=0.15)
    assert mean_errors(4, "paper") / mean_errors(1, "paper") == pytest.approx(1, rel=0.15)
