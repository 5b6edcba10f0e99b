import pickle

import pytest
from conftest import SENTENCES, check_row, recipe, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.generators.functions import named_functions
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.text.batch import Text


def add_a_word(sentences, seeds):
    return [sentence[:-1] + (" ạ.", " nhé.")[seed % 2] for sentence, seed in zip(sentences, seeds, strict=True)]


def test_a_function_makes_its_share_and_the_rules_the_rest():
    corrupt = gecforge.Corruptor(recipe=recipe(clean=0, generators={"mine": 0.3}), generators={"mine": add_a_word})
    rows = [row for epoch in range(5) for row in corrupt(SENTENCES, epoch).to_pylist()]
    for row in rows:
        check_row(row)
    generated = sum(edit["rule"] == "mine" for row in rows for edit in row["edits"])
    assert generated / len(rows) == pytest.approx(0.3, abs=0.06) and generated == corrupt.rules["mine"].made
    assert rows[:20] == [corrupt(sentence).to_pylist()[0] for sentence in SENTENCES[:20]]


def test_a_generators_repeats_are_marked():
    injector = Injector(recipe(clean=0, variants=3), 0, generators={"mine": add_a_word})
    variants = list(injector.variants(Text.of(SENTENCES[:20]), clean=0))
    assert [int(variant.is_repeat.sum()) for variant in variants] == [0, 0, 20]
    assert all(map(str.__ne__, variants[0].texts.to_strings(), variants[1].texts.to_strings()))


def test_a_generator_may_not_change_a_protected_phrase():
    def misspell(sentences, seeds):
        return [sentence.replace("xanh", "sanh") for sentence in sentences]

    corrupt = gecforge.Corruptor(recipe=recipe(clean=0, protect=["chợ xanh"]), generators={"mine": misspell})
    assert corrupt(["Tôi đi chợ xanh.", "Trời rất xanh."])["text"].to_pylist() == ["Tôi đi chợ xanh.", "Trời rất sanh."]
    assert corrupt.rules["mine"].refused


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda sentences, seeds: sentences[1:], "it was given 2 sentences and returned 1"),
        (lambda sentences, seeds: [None, None], "it returned None, which is not one line"),
        (lambda sentences: sentences, "TypeError"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(GecforgeError, match=f"generator mine: {message}"):
        gecforge.Corruptor(recipe=recipe(clean=0), generators={"mine": function})(SENTENCES[:2])


def test_the_recipe_and_the_functions_must_agree():
    with pytest.raises(GecforgeError, match="pass it with --generator mine="):
        gecforge.Corruptor(recipe=recipe(generators={"mine": 0.5}))
    with pytest.raises(GecforgeError, match=r"generator other: the recipe's .generators. gives it no share"):
        gecforge.Corruptor(recipe=recipe(generators={"mine": 0.5}), generators={"other": add_a_word})
    with pytest.raises(GecforgeError, match=r"generators.mine: Input should be a valid number"):
        recipe(generators={"mine": "os:system"})


def test_a_function_in_a_file(tmp_path):
    path = write(
        tmp_path / "mine.py", ["def shout(sentences, seeds):", "    return [text.upper() for text in sentences]"]
    )
    functions = pickle.loads(pickle.dumps(named_functions([f"{path}:shout", f"loud={path}:shout"])))
    assert list(functions) == ["shout", "loud"] and functions["loud"](["a"], None) == ["A"]
    for option, message in ((f"{path}:whisper", "has no function whisper"), (str(path), "expected NAME=FILE.py")):
        with pytest.raises(GecforgeError, match=message):
            named_functions([option])
