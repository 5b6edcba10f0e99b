import pytest

from gecforge import GecforgeError
from gecforge.pipelines.generators.recipes import load_recipe


def test_what_is_left_out_comes_from_the_default_but_a_mix_is_whole(tmp_path):
    path = tmp_path / "own.toml"
    path.write_bytes("clean = 0.1\r\n[types]\r\norder = 1\r\n[splits.test]\r\nrows = 5\r\n".encode("utf-8-sig"))
    own, default = load_recipe(path), load_recipe("default")
    assert (own.clean, own.types, own.rules) == (0.1, {"order": 1}, default.rules)
    assert (own.splits.test.rows, own.splits.test.share) == (5, default.splits.test.share)


@pytest.mark.parametrize(
    "content, message",
    [
        ("claen = 0.1", "claen: unknown key"),
        ("clean = 40", "clean: Input should be less than or equal to 1"),
        ("clean = nan", "clean: Input should be a finite number"),
        ("clean = ", "not valid TOML"),
        ("format_version = 2", "format_version: this gecforge reads format 1"),
        ("[types]\nverb = 1", "types.verb: unknown key; choose from: conjunction"),
        ("[types]\norder = 0", "types: at least one weight"),
        ("[rules]\ntone_dropped = 1", "rules.tone_dropped: unknown key"),
        ("[splits.test]\nshare = 0.99", "splits: the shares leave nothing"),
        ("[splits.dev]\nshare = 0.1", "splits.dev: unknown key"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_key(tmp_path, content, message):
    (tmp_path / "own.toml").write_text(content)
    with pytest.raises(GecforgeError, match=f"own.toml: {message}"):
        load_recipe(tmp_path / "own.toml")


def test_unknown_names_list_the_known_ones():
    with pytest.raises(GecforgeError, match="built-in recipes are: default, paper, spelling"):
        load_recipe("speling")
    with pytest.raises(GecforgeError, match=r"unknown language 'fr'; choose from: .*vi"):
        load_recipe("default", "fr")
