from pathlib import Path

import pytest

from gecforge import Corruptor, GecforgeError
from gecforge.pipelines.generators.catalogue import built_in_rules
from gecforge.pipelines.generators.recipes import load_recipe

STORED = Path(__file__).parents[2] / "stored"
NO_CORRELATIVES = "\n".join(f"{rule.name} = 0" for rule in built_in_rules("vi") if rule.type == "correlative")


def test_what_is_left_out_comes_from_the_default_but_a_mix_is_whole(tmp_path):
    path = tmp_path / "own.toml"
    path.write_bytes("clean = 0.1\r\n[types]\r\norder = 1\r\n[splits.test]\r\nrows = 5\r\n".encode("utf-8-sig"))
    loaded = load_recipe(path)
    default = load_recipe("default")
    assert (loaded.clean, loaded.types, loaded.rules) == (0.1, {"order": 1}, default.rules)
    assert (loaded.splits.test.rows, loaded.splits.test.share) == (5, default.splits.test.share)


@pytest.mark.parametrize(
    "content, message",
    [
        ("claen = 0.1", "claen: unknown key"),
        ("clean = 40", "clean: Input should be less than or equal to 1"),
        ("clean = nan", "clean: Input should be a finite number"),
        ("clean = 1\nvariants = 3", "clean = 1 leaves every row as it is"),
        ("clean = ", "not valid TOML"),
        ("format_version = 3", "format_version: this gecforge reads formats 1 to 2"),
        ("[generators]\na = 0.7\nb = 0.7", "generators: the shares add up to more than 1"),
        ("[types]\ncorrelative = 1\n[rules]\n" + NO_CORRELATIVES, "rules: at least one weight"),
        ("[types]\nverb = 1", "types.verb: unknown key; choose from: conjunction"),
        ("[types]\norder = 0", "types: at least one weight"),
        ("[rules]\ntone_dropped = 1", "rules.tone_dropped: unknown key"),
        ("[splits.test]\nshare = 0.99", "splits: the shares leave nothing"),
        ("[splits.dev]\nshare = 0.1", "splits.dev: unknown key"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_key(tmp_path, content, message):
    (tmp_path / "own.toml").write_text(content)
    with pytest.raises(GecforgeError, match=f"own.toml: (line .: )?{message}"):
        load_recipe(tmp_path / "own.toml")


def test_unknown_names_list_the_known_ones():
    with pytest.raises(GecforgeError, match="built-in recipes are: chat, default, no-accents, ocr, paper, spelling"):
        load_recipe("speling")
    with pytest.raises(GecforgeError, match=r"unknown language 'fr'; choose from: .*vi"):
        load_recipe("default", "fr")


def test_format_1_keeps_its_guards_and_its_corpus():
    [confusion] = load_recipe(STORED / "1/recipe.toml").confusions
    assert (confusion.right, confusion.wrong, confusion.guarded, confusion.also_right) == ("không", "ko", True, True)
    assert confusion.rule == "chat-form"


def test_a_stored_recipe_of_format_2_keeps_its_meaning():
    corrupt = Corruptor(recipe=STORED / "2/recipe.toml", generators={"unused": lambda sentences, seeds: sentences})
    sentences = ["Bác sĩ chẩn đoán sai.", "Giá phụ thuộc vào mùa.", "Phòng khám Chẩn Đoán Xanh."]
    assert corrupt(sentences)["text"].to_pylist() == ["Bác sĩ chuẩn đoán sai.", "Giá phụ thuộc với mùa.", sentences[2]]


@pytest.mark.parametrize(
    "entry, line, cause",
    [
        ('match = "phụ_thuộc vào > với"', 6, "mark what changes with one pair of brackets"),
        ('match = "[vào]"', 6, "expected elements, then >"),
        ('match = [\n"[vào] > với",\n"$verbz [vào] > với"]', 8, "there is no set .verbz"),
        ('match = "<Verb> [vào] > với"', 6, "unknown tag <Verb>; choose from: N, "),
        ('match = "V [vào] > với"', 6, "write <V> for the tag"),
        ('match = "[vào] ? > với"', 6, "cannot read '.'; to mean the character itself, quote it"),
        ('match = "[vào] > swap"', 6, "write @swap for the action"),
        ('match = "[vào nhà] > @swap"', 6, "@swap needs two parts"),
        ('match = "[vào] > với|cho"', 6, "với.cho: part the outputs by spaces"),
        ('match = "vào [] > -"', 6, "an empty .. can only have a phrase"),
        ('match = "[vào+] > -"', 6, "a pattern needs one element"),
        ('match = "[vào] <any>{1,99} > -"', 6, ".*most is from 1 to 40"),
        ('match = "[<N>] > ~"', 6, "~ needs a span that is one list"),
        ('match = "[vào] > với"\nwieght = 2', 7, "patterns.0.wieght: unknown key"),
        ('match = "[vào] > vào"', 6, "the output is the same as the .span."),
        ('match = "[vào] > với, cho"', 6, "với, part the outputs by spaces alone"),
        ('match = "(đi|chạy) [vào] > với"', 6, ".*without parentheses"),
        ('match = "[vào] > với"\nprotect = ["a"]', 7, ".*move protect above the file's first"),
        ('match = "[vào] > với"\n[rules]\ntelex = 1\ntelx = 1', 9, "rules.telx: unknown key"),
        ('match = "[vào] > với"\n[splits.test]\nshare = 2', 8, "splits.test.share: "),
        ('confusions = ["chẩn đoán, chuẩn đoán"]', 6, "expected right > wrong"),
        ('match = "[$a] > với"\n[sets]\nb = "vào, cho"\na = "$b"', 8, "sets.b: part the phrases of a set by |"),
        ('match = "[$a] > với"\n[sets]\na = "vào|$a"', 8, "sets.a: the set .a is defined by itself"),
        (
            'match = "[vào] > với"\nexample = { right = "Đi vào nhà.", wrong = "Đi cho nhà." }',
            7,
            "the rule mine does not make its example; it makes only: Đi với nhà.",
        ),
        ('match = "[vào] > với"\n[[confusions]]\nright = "nhà"\nwrong = "nhà"', 8, "the right and the wrong phrase"),
        ('match = "[vào] > với"\n[[confusions]]\nright = "a"\nwrong = "b"\ntype = "Order"', 10, "unknown type 'Order'"),
    ],
)
def test_a_mistake_in_a_rule_gets_its_file_line_and_cause(tmp_path, entry, line, cause):
    path = tmp_path / "own.toml"
    path.write_text(f'clean = 0\n\n[[patterns]]\nname = "mine"\ntype = "preposition"\n{entry}\n', encoding="utf-8")
    with pytest.raises(GecforgeError, match=f"own.toml: line {line}: {cause}"):
        load_recipe(path)
