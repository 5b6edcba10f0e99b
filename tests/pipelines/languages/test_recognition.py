"""Text in a language that we do not know is never taken for Vietnamese."""

import unicodedata

import pytest

import gecforge
from gecforge.pipelines.generators.trying import Trial
from gecforge.pipelines.languages.recognition import language_of

ENGLISH = [("I am in mi van.", "I am in my van."), ("The man can sat on it.", "The man can sit on it.")]
CHINESE = [("我对音乐很感兴去。", "我对音乐很感兴趣。"), ("他再学校学习汉语。", "他在学校学习汉语。")]


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Tôi có cá.", "vi"),
        (unicodedata.normalize("NFD", "Chúng tôi đã gặp Michael Jackson ở Los Angeles."), "vi"),
        ("hom nay toi khong di hoc duoc", "vi"),
        ("t k bít j lun, nhưng mà thấy cx dc", "vi"),
        ("Nhüng nguòi nòng dàn dā duoc chia ruòng dát", "vi"),
        ('Xem <a href="https://example.org/products/overview" class="external">ở đây</a>.', "vi"),
        ("我用iPhone给他打电话。", "zh"),
        ("這個問題很難。", "zh"),
        ("The man ran to my van, so I can go on.", None),
        ("She lives in Đà Nẵng with her parents.", None),
        ("Il va à la mer avec moi.", None),
        ("Mi mamá no va a la casa con su tío.", None),
        ("Ty máš to pivo, my máme víno.", None),
        ("Я иду в школу.", None),
        ("東京都知事選挙の結果を発表。", None),
        ("大韓民國의 主權은 國民에게 있다.", None),
        ("ฉันไปโรงเรียน", None),
        ("12 + 30", None),
    ],
)
def test_language_of(text, lang):
    assert language_of([text]) == lang


def pairs_file(tmp_path, pairs):
    path = tmp_path / "pairs.tsv"
    path.write_text("source\ttarget\n" + "".join(f"{wrong}\t{right}\n" for wrong, right in pairs), encoding="utf-8")
    return path


def test_import_and_learn_find_that_pairs_are_chinese(tmp_path):
    pairs = pairs_file(tmp_path, CHINESE)
    assert gecforge.import_pairs(pairs, out=tmp_path / "dataset").lang == "zh"
    gecforge.learn(pairs, out=tmp_path / "recipe.toml")
    assert gecforge.Corruptor(recipe=tmp_path / "recipe.toml").recipe.lang == "zh"


@pytest.mark.parametrize("command", [gecforge.import_pairs, gecforge.learn])
def test_import_and_learn_refuse_english(tmp_path, command):
    with pytest.raises(gecforge.GecforgeError, match=r"pairs\.tsv: .* is not Vietnamese or Chinese"):
        command(pairs_file(tmp_path, ENGLISH), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_build_refuses_a_language_of_which_a_sentence_passes_by_chance(tmp_path):
    lines = [f"O programa encontrou {number} arquivos neste diretório." for number in range(80)]
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("\n".join([*lines, "Bem-vindo à sua nova conta!"]), encoding="utf-8")
    with pytest.raises(gecforge.GecforgeError, match=r"not Vietnamese \(80 foreign sentences, 1 to keep"):
        gecforge.build(corpus, out=tmp_path / "out")


def test_a_corruptor_without_a_language_refuses_another():
    with pytest.raises(gecforge.GecforgeError, match="is Chinese, not Vietnamese; give --lang zh"):
        gecforge.Corruptor()(CHINESE[0])
    with pytest.raises(gecforge.GecforgeError, match="not Vietnamese or Chinese"):
        gecforge.Corruptor(recipe="spelling")(ENGLISH[0] * 5)


def test_foreign_lines_pass_once_the_language_is_named_or_seen():
    seen = gecforge.Corruptor()
    seen(["Chapter 1"])
    seen(["Nếu trời mưa thì tôi ở nhà sửa xe."])
    lines = [*CHINESE[0], *ENGLISH[0] * 5]
    for corrupt in (seen, gecforge.Corruptor("vi")):
        assert corrupt(lines)["text"].to_pylist() == lines


def test_the_command_fails_on_even_one_line_of_english():
    trial = Trial(lang=None, recipe=None, seed=None, dictionary=None, rule=None, generators=[])
    trial.rows([ENGLISH[0][1]], epoch=0)
    with pytest.raises(gecforge.GecforgeError, match="not Vietnamese or Chinese"):
        trial.remarks()
