import pytest
from conftest import DOCUMENTS, write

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


@pytest.mark.parametrize("cache", ["news.txt", "news.txt/below"])
def test_a_cache_that_cannot_be_made_is_named(tmp_path, cache):
    corpus = write(tmp_path / "news.txt", DOCUMENTS)
    with pytest.raises(GecforgeError, match=f"{cache}: cannot be the cache folder"):
        gecforge.build(corpus, out=tmp_path / "out", cache=tmp_path / cache)
    assert [path.name for path in tmp_path.iterdir()] == ["news.txt"]
