"""Text in a language that we do not know is scored by plain tokens."""

import pytest

import gecforge
from gecforge.pipelines.metrics import plain_tokens
from gecforge.pipelines.metrics.tokens import token_lists
from gecforge.pipelines.text.batch import Text

METRICS = ["maxmatch", "spelling", "labels"]
PAIRS = {
    "English": [("This is mi book.", "This is my book."), ("I can see mi cat.", "I can see my cat.")],
    "Spanish": [("Es my casa, y ty estás aquí.", "Es mi casa, y tú estás aquí."), ("Sy, claro.", "Si, claro.")],
    "Czech": [("Mi jsme doma.", "My jsme doma."), ("Ti jsi tady.", "Ty jsi tady.")],
    "French": [("Il va a la mer.", "Il va à la mer."), ("Je suis la.", "Je suis là.")],
    "Russian": [("Я иду в школа.", "Я иду в школу."), ("Он читать книгу.", "Он читает книгу.")],
    "Japanese": [("私は学校を行きます。", "私は学校に行きます。"), ("東京大学が勉強中。", "東京大学で勉強中。")],
    "Korean": [("나는 학교를 있다.", "나는 학교에 있다."), ("그는 책이 읽는다.", "그는 책을 읽는다.")],
    "Thai": [("ฉันไปโรงเรียณ", "ฉันไปโรงเรียน"), ("ขอบคุนมาก", "ขอบคุณมาก")],
}


def gold_file(tmp_path, pairs):
    path = tmp_path / "gold.tsv"
    path.write_text("source\ttarget\n" + "".join(f"{wrong}\t{right}\n" for wrong, right in pairs), encoding="utf-8")
    return path


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("pairs", PAIRS.values(), ids=PAIRS)
def test_only_the_correction_is_right(tmp_path, pairs, metric):
    gold = gold_file(tmp_path, pairs)
    unchanged, corrected = (gecforge.score(side, gold, metric=metric) for side in zip(*pairs, strict=True))
    assert (unchanged.total.f05, corrected.total.f05) == (0, 100)
    assert "|lang:plain|" in corrected.signature


def test_an_m2_file_has_no_accepted_spellings_either(tmp_path):
    gold = tmp_path / "gold.m2"
    gold.write_text("S This is mi file_name .\nA 2 3|||R:SPELL|||my|||REQUIRED|||-NONE-|||0\n\n", encoding="utf-8")
    totals = [gecforge.score([f"This is {word} file_name."], gold).total.f05 for word in ("mi", "my")]
    assert totals == [0, 100]


def test_lang_says_whose_rules_apply(tmp_path):
    gold = gold_file(tmp_path, [("Bác sỹ đã đến đây.", "Bác sĩ đã đến đây.")])
    scores = {lang: gecforge.score(["Bác sỹ đã đến đây."], gold, lang=lang) for lang in (None, "vi-VN", "en")}
    assert [each.total.f05 for each in scores.values()] == [100, 100, 0]
    assert "|lang:vi|" in scores[None].signature
    with pytest.raises(gecforge.GecforgeError, match="--lang takes a code"):
        gecforge.score(["Bác sỹ đã đến đây."], gold, lang="Vietnamese")


@pytest.mark.parametrize(
    ("sentence", "tokens"),
    [
        ("Don't pay 3.50, it's well-known.", ["Don't", "pay", "3.50", ",", "it's", "well-known", "."]),
        ("मैं हिन्दी बोलता हूँ।", ["मैं", "हिन्दी", "बोलता", "हूँ", "।"]),
        ("PCを使う", ["PC", "を", "使", "う"]),
        ("", []),
    ],
)
def test_plain_tokens(sentence, tokens):
    assert token_lists(plain_tokens.tokenize(Text.of(["a b", sentence]))) == [["a", "b"], tokens]
