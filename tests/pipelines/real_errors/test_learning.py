import json
import tomllib
from collections import Counter

import pytest
from conftest import SENTENCES, recipe, write

import gecforge
from gecforge import GecforgeError


def test_learn_finds_the_recipe_that_made_the_pairs(tmp_path):
    mix = recipe(clean=0, errors_per_sentence=[3, 1], types={"syllable": 4, "order": 1}, rules={"telex": 2, "split": 1})
    corrupt = gecforge.Corruptor(recipe=mix)
    rows = [row for epoch in range(5) for row in corrupt(SENTENCES, epoch).to_pylist()]
    gecforge.learn(write(tmp_path / "a.jsonl", map(json.dumps, rows)), out=tmp_path / "own.toml", confusions=0)
    learned = gecforge.Corruptor(recipe=tmp_path / "own.toml").recipe
    assert learned.type_shares() == pytest.approx(mix.type_shares(), abs=0.05)
    assert learned.rules["telex"] / sum(learned.rules.values()) == pytest.approx(2 / 3, abs=0.06)
    assert learned.errors_per_sentence[0] / sum(learned.errors_per_sentence) == pytest.approx(0.75, abs=0.05)


def test_learned_confusions_are_drawn_most(tmp_path):
    pairs = [f"{text.replace('không', 'ko')}\t{text}" for text in SENTENCES if "không" in text]
    source = write(tmp_path / "a.tsv", [*pairs, "Tôi đi hoc.\tTôi đi học.", "Tôi học.\tTôi đi học."])
    assert gecforge.learn(source, out=tmp_path / "own.toml").unexplained == {"missing": 1}
    [confusion] = tomllib.loads((tmp_path / "own.toml").read_text("utf-8"))["confusions"]
    assert (confusion["right"], confusion["wrong"]) == ("không", "ko")
    corrupt = gecforge.Corruptor(recipe=tmp_path / "own.toml")
    texts = Counter(corrupt("Hôm nay tôi không đi học.", epoch)["text"][0].as_py() for epoch in range(50))
    assert texts.most_common(1)[0][0] == "Hôm nay tôi ko đi học."
    with pytest.raises(GecforgeError, match="already exists"):
        gecforge.learn(source, out=tmp_path / "own.toml")
