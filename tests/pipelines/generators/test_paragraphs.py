import random
import unicodedata
from collections import Counter

import pytest
from conftest import SENTENCES, ZH_SENTENCES, check_row, recipe, run
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.generators import paragraphs
from gecforge.pipelines.languages.protocol import language

A, B, C = SENTENCES[:3]
ODD = [*".!”“`…-😀a \n", "1.", "<b>", "TP."]
GAPS = {
    "vi": [" ", "  ", "\n", "\r\n\r\n", "\u00a0", " \t", "\n- ", "\n2. "],
    "zh": ["", " ", "\n\u3000\u3000", "\r\n"],
}


@pytest.fixture(scope="module")
def always():
    return gecforge.Corruptor(recipe=recipe(clean=0, protect=["Yahoo! Hỏi đáp"]))


def joined(parts, gaps):
    return "".join(gap + part for gap, part in zip(gaps, parts, strict=True)) + " \n"


@pytest.mark.parametrize("variants, epoch", [(1, 0), (3, 4)])
@pytest.mark.parametrize("lang, sentences", [("vi", SENTENCES), ("zh", ZH_SENTENCES)])
def test_each_sentence_gets_what_it_would_get_alone(monkeypatch, lang, sentences, variants, epoch):
    monkeypatch.setattr(paragraphs, "BATCH", 50)
    draws = random.Random(0)
    groups = [draws.sample(sentences, draws.randint(2, 5)) for _ in range(40)]
    gaps = [draws.choices(GAPS[lang], k=len(group)) for group in groups]
    texts = ["", sentences[0], *map(joined, groups, gaps)]
    together, apart = (gecforge.Corruptor(recipe=recipe(lang=lang, variants=variants), seed=3) for _ in range(2))

    _, single, *rows = together(texts, epoch).to_pylist()
    assert [single] == apart([sentences[0]], epoch).to_pylist()
    for row, text, group, its_gaps in zip(rows, texts[2:], groups, gaps, strict=True):
        alone = apart(group, epoch).to_pylist()
        assert (row["text"], row["target"]) == (joined([each["text"] for each in alone], its_gaps), text)
        assert [edit["rule"] for edit in row["edits"]] == [edit["rule"] for each in alone for edit in each["edits"]]
        check_row(row, language(lang).TYPES)
    assert together.rules == apart.rules
    assert len({row["id"] for row in [*rows, *together(texts[2:], epoch + 1).to_pylist()]}) == 2 * len(rows)


def test_decomposed_accents_are_split_alike(always):
    parts = [unicodedata.normalize("NFD", sentence) for sentence in SENTENCES]
    assert always(" ".join(parts))["text"].to_pylist() == [" ".join(always(parts)["text"].to_pylist())]


@pytest.mark.parametrize(
    "kept",
    [
        "`Hôm nay trời mưa. Chúng tôi ở nhà đọc sách`",
        '<a title="Hôm nay trời mưa. Chúng tôi ở nhà đọc sách">',
        "\n```\nHôm nay trời mưa.\nChúng tôi ở nhà đọc sách.\n```\n",
        "Yahoo! Hỏi đáp",
    ],
)
def test_no_cut_opens_what_is_protected(always, kept):
    text = f"{A} Xem {kept} nhé. {B}"
    assert all(kept in always(text, epoch)["text"][0].as_py() for epoch in range(150))


def test_a_row_lacks_a_site_only_if_all_its_sentences_do():
    corrupt = gecforge.Corruptor("vi", recipe(clean=0))
    corrupt([f"The fox runs. {A}", "The fox runs. The dog sleeps. The cat sits."])
    assert corrupt.rows_without_site == 1


def test_a_generator_gets_sentences():
    seen = Counter()

    def lose_n(sentences, seeds):
        seen.update(sentences)
        return [sentence.replace("n", "", 1) for sentence in sentences]

    corrupt = gecforge.Corruptor(recipe=recipe(clean=0, generators={"lost-n": 1}), generators={"lost-n": lose_n})
    [row] = corrupt(f"{A} {B}\n{C}").to_pylist()
    assert set(seen) == {A, B, C} and corrupt.rules["lost-n"].made == len(row["edits"]) == 3
    check_row(row)


@given(st.lists(st.lists(st.sampled_from([A, B, *ODD])).map("".join)))
def test_any_text_gives_an_exact_row(always, texts):
    rows = always(texts).to_pylist()
    assert [row["target"] for row in rows] == texts
    for row in rows:
        check_row(row)


def test_the_command_reads_a_line_as_a_paragraph():
    alone = gecforge.Corruptor()([A, B, C])["text"].to_pylist()
    assert run("corrupt", stdin=f"{A} {B} {C}\n").stdout == " ".join(alone) + "\n"
