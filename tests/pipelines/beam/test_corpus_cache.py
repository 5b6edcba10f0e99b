import pytest
from conftest import DOCUMENTS, LONG_SENTENCES, ZH_DOCUMENTS, recipe, rows_of, write

import gecforge
from gecforge import GecforgeError


def test_a_cache_among_the_inputs_is_not_read_as_text(tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    write(corpus / "news.txt", DOCUMENTS)
    first = gecforge.build(corpus, out=tmp_path / "first", cache=corpus / "cache")
    second = gecforge.build(corpus, out=tmp_path / "second")
    assert (second.inputs, second.splits) == (first.inputs, first.splits)
    with pytest.raises(GecforgeError, match="part of gecforge's cache"):
        gecforge.build(corpus / "cache", out=tmp_path / "third")


@pytest.mark.parametrize("lang, documents, short", [("vi", DOCUMENTS, 40), ("zh", ZH_DOCUMENTS, 80)])
def test_builds_that_share_a_cache_each_keep_the_lengths_of_their_recipe(tmp_path, lang, documents, short):
    corpus = write(tmp_path / "news.txt", [*documents, LONG_SENTENCES[lang]])
    stored_earlier = recipe(lang=lang).model_copy(update={"longest_sentence": None})
    recipes = [recipe(lang=lang, longest_sentence=short), recipe(lang=lang), stored_earlier]
    for at, (own, stays) in enumerate(zip(recipes, [False, True, True], strict=True)):
        manifest = gecforge.build(corpus, out=tmp_path / str(at), recipe=own, cache=tmp_path / "cache")
        assert (LONG_SENTENCES[lang] in [row["target"] for row in rows_of(tmp_path / str(at))]) == stays
        assert ("too-long" not in manifest.dropped) == stays


@pytest.mark.parametrize("cache", ["news.txt", "news.txt/below"])
def test_a_cache_that_cannot_be_made_is_named(tmp_path, cache):
    corpus = write(tmp_path / "news.txt", DOCUMENTS)
    with pytest.raises(GecforgeError, match=f"{cache}: cannot be the cache folder"):
        gecforge.build(corpus, out=tmp_path / "out", cache=tmp_path / cache)
    assert [path.name for path in tmp_path.iterdir()] == ["news.txt"]
