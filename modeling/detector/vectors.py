"""The vocabulary of a network without an encoder, and the vectors that it starts from."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from gecforge.modeling.data import Rows
from gecforge.modeling.detector.inputs import distinct_tokens, word_of
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Network

# Rarer words share one vector, which so learns what a word looks like that it has never seen.
_LEAST_COUNT, _LARGEST_VOCABULARY = 3, 24_000


def _spelling(shape: Network) -> Callable[[str], str]:
    return (lambda token: bare(word_of(token))) if shape.strip_tones else word_of


def _words(rows: Rows, column: str, shape: Network) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
    for table in rows.windows([column]):
        tokens = tokenize(Text.from_arrow(table[column]))
        strings, which = distinct_tokens(tokens)
        yield list(map(_spelling(shape), strings)), which, tokens.offsets


def vocabulary(rows: Rows, shape: Network) -> list[str]:
    counts: Counter[str] = Counter()
    for words, which, _ in _words(rows, "text", shape):
        for word, count in zip(words, np.bincount(which).tolist(), strict=True):
            counts[word] += count
    return [word for word, count in counts.most_common(_LARGEST_VOCABULARY) if count >= _LEAST_COUNT]


class _CleanSentences:
    def __init__(self, rows: Rows, shape: Network) -> None:
        self._rows, self._shape = rows, shape

    def __iter__(self) -> Iterator[list[str]]:
        for words, which, offsets in _words(self._rows, "target", self._shape):
            flat = np.array(words, object)[which].tolist()
            yield from (flat[start:end] for start, end in pairwise(offsets.tolist()))


def start_vectors(table: torch.nn.Embedding, words: list[str], rows: Rows, shape: Network, seed: int) -> None:
    """Fill in the words that `shape.vectors` knows, at the scale of the random ones."""
    from gensim.models import KeyedVectors, Word2Vec

    if shape.vectors == "word2vec":
        known = Word2Vec(_CleanSentences(rows, shape), vector_size=shape.width, min_count=1, workers=1, seed=seed).wv
    else:
        try:
            with Path(shape.vectors or "").open("rb") as file:
                is_glove = len(file.readline(1 << 20).split()) != 2
            is_binary = Path(file.name).suffix == ".bin"
            known = KeyedVectors.load_word2vec_format(Path(file.name).resolve(), binary=is_binary, no_header=is_glove)
        except (OSError, ValueError, EOFError) as error:
            raise GecforgeError(f"{shape.vectors}: cannot be read as word2vec or GloVe vectors ({error})") from None
        if known.vector_size != shape.width:
            raise GecforgeError(
                f"{shape.vectors}: its vectors have {known.vector_size} numbers; set network.width to that"
            )
    # Such files list the commonest spelling of a word first.
    places = {_spelling(shape)(key): at for at, key in reversed(list(enumerate(known.index_to_key))) if key}
    found = [(number, places[word]) for number, word in enumerate(words, 1) if word in places]
    if not found:
        raise GecforgeError(f"{shape.vectors}: has no vector for any word of the dataset")
    numbers, sources = map(list, zip(*found, strict=True))
    with torch.no_grad():
        vectors = torch.from_numpy(known.vectors[sources])
        table.weight[numbers] = vectors * table.weight.std() / vectors.square().mean().sqrt()
