import json
import random
import tomllib

import pytest
from conftest import SENTENCES, recipe, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.generators.noise.tables import letters_of
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.real_errors.noise.chances import LetterKeys, scaled
from gecforge.pipelines.real_errors.noise.letters import letters_written


def many_sentences(count=600):
    """Each joins the halves of two others, since equal pairs count once."""
    chance = random.Random(0)
    halves = [(chance.choice(SENTENCES).split()[:6], chance.choice(SENTENCES).split()[-6:]) for _ in range(count)]
    return [" ".join(first + second) for first, second in halves]


def learned(tmp_path, pairs, **options):
    file = write(tmp_path / "a.tsv", ["text\ttarget", *map("\t".join, pairs)])
    report = gecforge.learn(file, out=tmp_path / "own.toml", overwrite=True, **options)
    return load_recipe(tmp_path / "own.toml"), report


def round_trip(tmp_path, **settings):
    rows = gecforge.Corruptor(recipe=recipe(**settings))(many_sentences()).to_pylist()
    found, report = learned(tmp_path, [(row["text"], row["target"]) for row in rows], dense=True)
    assert report.word_error_rates[1] == pytest.approx(report.word_error_rates[0], rel=0.06)
    return found, {rule.name: rule for rule in found.substitutions}


def test_letters_are_found_in_their_context(tmp_path):
    letters = {"đ": {"d": 0.8}, "ng$": {"q": 0.5}, "^t": {"f": 0.4}}
    rule = {"name": "own", "letters": letters, "accents": {"ả": {"à": 0.7}}}
    found, rules = round_trip(tmp_path, clean=0.3, substitutions=[rule], noise=[{"rates": {"own": 1}}])
    keys = LetterKeys(letters_of(rules["learned-letters"]))
    for right, wrong, chance in (("đa", "da", 0.8), ("ang", "aq", 0.5), ("ta", "fa", 0.4), ("ỷ", "ỳ", 0.7)):
        assert keys.chance(right, wrong) == pytest.approx(chance, abs=0.1)
    assert keys.chance("nga", "qa") + keys.chance("at", "af") < 0.05
    assert "learned-words" not in rules and found.clean == pytest.approx(0.3, abs=0.07)


def test_words_spaces_capitals_and_marks_are_found(tmp_path):
    rule = {"name": "own", "words": {"không": {"k0": 0.6}, "chúng tôi": {"cty": 0.9}}}
    rates = {"own": 1, "space-lost": 0.1, "space-added": 0.05, "capital-lost": 0.5, "mark-lost": 1}
    found, rules = round_trip(tmp_path, clean=0, substitutions=[rule], noise=[{"rates": rates}])
    assert rules["learned-words"].words["không"]["k0"] == pytest.approx(0.6, abs=0.2)
    assert "cty" in rules["learned-words"].words["chúng tôi"] and "" in rules["learned-marks"].words["."]
    for name, rate in (("joins", 0.1), ("splits", 0.05), ("capitals", 0.5)):
        assert found.noise[0].rates[f"learned-{name}"] == pytest.approx(rate, rel=0.35)


@pytest.mark.parametrize("heaviness", [{}, {"strength": (0.2, 1)}, {"stretch": 4}])
def test_the_spread_of_the_noise_is_found(tmp_path, heaviness):
    found, _ = round_trip(tmp_path, noise=[{"rates": {"no-accents": 1}, **heaviness}])
    mean_strength = sum(kind.share * sum(kind.strength) / 2 for kind in found.noise)
    assert mean_strength == pytest.approx(sum(heaviness.get("strength", (1, 1))) / 2, abs=0.08)
    assert max(found.noise, key=lambda kind: kind.share).stretch == pytest.approx(heaviness.get("stretch"), abs=1)


def test_a_few_pairs_teach_the_accents_that_they_lack(tmp_path):
    pairs = [("toi di hoc o nha", "tôi đi học ở nhà"), ("ban da an com chua", "bạn đã ăn cơm chưa")]
    found, _ = learned(tmp_path, pairs)
    made = gecforge.Corruptor(recipe=load_recipe(found, clean=0))(["Sẵn sàng giúp đỡ những kẻ yếu."])
    assert made["text"][0].as_py() == "San sang giup do nhung ke yeu."


def test_no_name_and_no_word_of_one_sentence_is_listed(tmp_path):
    pairs = [(f"k gặp Qnh ở {place}", f"không gặp Quỳnh ở {place}") for place in ("chợ", "nhà", "đây")]
    pairs += [(f"{start} bị ugt", "tôi bị ung thư") for start in ("t", "tui", "tôy")]
    found, _ = learned(tmp_path, pairs)
    assert {word for rule in found.substitutions for word in rule.words} == {"không"}
    assert not any(word in (tmp_path / "own.toml").read_text("utf-8").lower() for word in ("quỳnh", "qnh", "ugt"))


def test_built_in_rules_make_what_was_seen_once(tmp_path):
    pairs = [
        ("ck e đi lm", "chồng em đi làm"),
        ("vk t cx bít", "vợ tôi cũng biết"),
        ("mn vs ny", "mọi người với người yêu"),
    ]
    assert learned(tmp_path, pairs)[0].noise[0].rates["chat-abbreviation"] > 0.5


def test_it_can_be_denied_or_asked_for(tmp_path):
    pairs = [(row["text"], row["target"]) for row in gecforge.Corruptor(recipe="ocr")(SENTENCES).to_pylist()]
    assert not learned(tmp_path, pairs, dense=False)[1].is_dense
    assert "substitutions" not in tomllib.loads((tmp_path / "own.toml").read_text("utf-8"))
    found, _ = learned(tmp_path, [(f"{who}己经未了。", f"{who}已经来了。") for who in ("我", "他", "你们")], dense=True)
    assert "己" in "".join(
        gecforge.Corruptor(recipe=found)([f"天已经黑了{n}次。" for n in "一两三四五"])["text"].to_pylist()
    )
    with pytest.raises(GecforgeError, match="no errors that a recipe could make"):
        learned(tmp_path, [(text, text) for text in SENTENCES], dense=True)


@pytest.mark.parametrize("seed", range(3))
def test_any_noise_gives_a_recipe_that_loads(tmp_path, seed):
    chance = random.Random(seed)
    pieces = ["", " ", '"', "\\", "$", "^", "1", "İ", "ß", "\u0301", "😀", "x" * 70, "."]
    swaps = {char: chance.sample(pieces, 2) for char in sorted(set("".join(SENTENCES)))}
    rights = many_sentences(100)
    wrongs = [
        "".join(chance.choice(swaps[char]) if chance.random() < 0.06 else char for char in text) for text in rights
    ]
    pairs = [{"text": wrong, "target": right} for wrong, right in zip(wrongs, rights, strict=True) if len(wrong) < 150]
    gecforge.learn(write(tmp_path / "a.jsonl", map(json.dumps, pairs)), out=tmp_path / "own.toml", dense=True)
    assert gecforge.Corruptor(recipe=tmp_path / "own.toml")(SENTENCES)["text"].to_pylist() != SENTENCES


def test_the_letters_written_spell_the_wrong_word():
    chance = random.Random(0)
    for _ in range(2000):
        right, wrong = ("".join(chance.choices("aáưnh", k=chance.randint(1, 5))) for _ in range(2))
        written = letters_written(right, wrong)
        assert written is None or (len(written), "".join(written)) == (len(right), wrong)


def test_rounded_chances_never_pass_one():
    chance = random.Random(0)
    for _ in range(500):
        table = {"a": {str(result): chance.random() for result in range(chance.randint(1, 20))}}
        chances = scaled(table, 2)["a"].values()
        assert round(sum(chances), 6) <= 1 and min(chances) > 0
