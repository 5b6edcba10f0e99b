import pickle
import sys

import pytest
from conftest import SENTENCES, check_row, recipe, rows_of, run, write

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
        (lambda sentences, seeds: [None, None], "it returned None, which is not a string"),
        (lambda sentences, seeds: [{"text": text} for text in sentences], "it returned {'text'.*not a string"),
        (lambda sentences, seeds: [text + "\ud83d" for text in sentences], "it returned .* half of a surrogate pair"),
        (lambda sentences, seeds: ["\udcff", "a"], "it returned .* half of a surrogate pair"),
        (lambda sentences, seeds: None, "TypeError: it must return a list of sentences, not None"),
        (lambda sentences, seeds: "ab", "TypeError: it must return a list"),
        (lambda sentences, seeds: dict.fromkeys(sentences, "a"), "TypeError: it must return a list"),
        (lambda sentences, seeds: sys.exit(), r"it called sys.exit\(\)"),
        (lambda sentences, seeds: (sys.exit("no key") for _ in sentences), r"it called sys.exit\('no key'\)"),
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


@pytest.mark.parametrize("line", ["import sys; sys.exit()", "import argparse; argparse.ArgumentParser().error('no')"])
def test_a_file_that_exits_when_it_is_imported_is_named(tmp_path, line):
    with pytest.raises(GecforgeError, match=r"mine.py: it called sys.exit"):
        named_functions([f"{write(tmp_path / 'mine.py', [line])}:shout"])


LOUD = [
    "import ctypes, subprocess, sys",
    "print('importing')",
    "def lower(sentences, seeds):",
    "    print('from Python')",
    "    subprocess.run([sys.executable, '-c', 'print(\"from a child\")'])",
    "    ctypes.CDLL(None).puts(b'from C')",
    "    return [text.lower() for text in sentences]",
]


@pytest.mark.slow
def test_what_a_generator_prints_goes_to_stderr(tmp_path):
    options = ["--recipe", write(tmp_path / "all.toml", ["clean = 0"])]
    result = run("corrupt", *options, "--generator", f"{write(tmp_path / 'loud.py', LOUD)}:lower", stdin="Tôi ở Huế.\n")
    assert result.stdout == "tôi ở huế.\n"
    assert {"importing", "from Python", "from a child", "from C"} < set(result.stderr.splitlines())


def with_neighbours(folder, mark):
    """A generator that gets its mark from a package beside it, through a module that it imports only when called."""
    write(folder / "marks/__init__.py", [f"MARK = {mark!r}"])
    write(folder / "slips.py", ["from marks import MARK", "def end(text):", "    return text[:-1] + MARK"])
    lines = ["def mine(sentences, seeds):", "    import slips", "    return list(map(slips.end, sentences))"]
    return named_functions([f"{write(folder / 'mine.py', lines)}:mine"])["mine"]


def test_a_generator_imports_the_files_beside_it_and_its_signature_follows_them(tmp_path):
    first = with_neighbours(tmp_path / "a", "!")
    assert first(["Đi."], None) == ["Đi!"] and str(tmp_path / "a") not in sys.path
    write(tmp_path / "a/unrelated.py", ["pass"])
    assert with_neighbours(tmp_path / "a", "!").signature == first.signature
    for folder, mark in (("a", "?!"), ("b", "?")):
        other = with_neighbours(tmp_path / folder, mark)
        assert other(["Đi."], None) == [f"Đi{mark}"] and other.signature != first.signature


@pytest.mark.slow
def test_workers_import_the_files_beside_a_generator(tmp_path):
    generators = {"mine": with_neighbours(tmp_path / "code", "!!")}
    gecforge.build(out=tmp_path / "out", recipe=recipe(clean=0), generators=generators, workers=2)
    assert all(row["text"].endswith("!!") for row in rows_of(tmp_path / "out"))
