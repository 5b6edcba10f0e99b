"""The vocabulary of a network without an encoder, and the vectors that it starts from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN, distinct_tokens, stored_entry
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import TokenFeatures, token_features
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import WORD2VEC, DetectorConfig, Network
from gecforge.schemas.exceptions import GecforgeError

# Rarer words share one vector, which so learns what a word looks like that it has never seen.
_LEAST_COUNT = 3
_LARGEST_VOCABULARY = 24_000
_LONGEST_FIRST_LINE = 1 << 20  # bytes, of a file of vectors


def _word(token: str, shape: Network, language: TokenFeatures) -> str:
    word = language.word_of(token)
    return language.without_accents(word) if shape.strip_tones else word


@dataclass
class _Sentences:
    """The words of each sentence in a column. gensim reads them once for each of its epochs."""

    rows: Rows
    column: str
    shape: Network

    def __iter__(self) -> Iterator[list[str]]:
        language = token_features(self.rows.lang)
        for table in self.rows.windows([self.column]):
            tokens = language.tokenize(Text.from_arrow(table[self.column]))
            strings, indices = distinct_tokens(tokens)
            words = np.array([_word(token, self.shape, language) for token in strings], object)[indices].tolist()
            yield from (words[start:end] for start, end in pairwise(tokens.offsets.tolist()))


def commonest_words(rows: Rows, shape: Network) -> list[str]:
    """Give the commonest words of the noisy text, sorted: the order in which they were met would spell it out."""
    counts = Counter(chain.from_iterable(_Sentences(rows, "text", shape)))
    commonest = [word for word, count in counts.most_common(_LARGEST_VOCABULARY) if count >= _LEAST_COUNT]
    return sorted(commonest, key=lambda word: stored_entry(word, token_features(rows.lang)))


def read_vectors(path: Path, width: int) -> Any:
    """Read a file of word2vec or GloVe vectors, each of which must have `width` numbers."""
    from gensim.models import KeyedVectors

    try:
        with path.open("rb") as file:
            # word2vec's first line has two numbers: of words, and of dimensions. GloVe has no such line.
            is_glove = len(file.readline(_LONGEST_FIRST_LINE).split()) != 2
        known = KeyedVectors.load_word2vec_format(path.resolve(), binary=path.suffix == ".bin", no_header=is_glove)
    except (OSError, ValueError, EOFError) as error:
        raise GecforgeError(f"{path}: cannot be read as word2vec or GloVe vectors ({error})") from None
    if known.vector_size != width:
        raise GecforgeError(f"{path}: its vectors have {known.vector_size} numbers; set network.width to that")
    return known


def start_vectors(table: torch.nn.Embedding, words: list[str], rows: Rows, config: DetectorConfig) -> None:
    """Fill in the words that `network.vectors` knows, at the scale of the random ones."""
    from gensim.models import Word2Vec

    shape = config.network
    language = token_features(rows.lang)
    if shape.vectors == WORD2VEC:
        sentences = _Sentences(rows, "target", shape)
        known = Word2Vec(sentences, vector_size=shape.width, min_count=1, workers=1, seed=config.training.seed).wv
    else:
        known = read_vectors(Path(shape.vectors or ""), shape.width)
    keys = [(key or "").removeprefix("\ufeff") for key in known.index_to_key]  # gensim keeps a byte-order mark.
    # Such files list the commonest spelling of a word first.
    places = {_word(key, shape, language): at for at, key in reversed(list(enumerate(keys))) if key}
    found = {number: places[word] for number, word in enumerate(words, UNKNOWN + 1) if word in places}
    if not found:
        raise GecforgeError(f"{shape.vectors}: has no vector for any word of the dataset")
    with torch.no_grad():
        vectors = torch.from_numpy(known.vectors[list(found.values())])
        table.weight[list(found)] = vectors * table.weight.std() / vectors.square().mean().sqrt()
