"""What a new checker takes from its training rows before it learns: its words, its phrases and their counts."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gecforge.modeling.networks.checker.fixes import phrases_in
from gecforge.modeling.networks.checker.ngram_counts import Counts, WordStream, counted, listed_keys, once_a_group
from gecforge.modeling.networks.tokens.vocabulary import (
    UNKNOWN,
    distinct_tokens,
    ids_of,
    starts_with_capital,
    stored_entry,
)
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import TokenFeatures, token_features
from gecforge.pipelines.text.batch import Text, offsets_of, ranges
from gecforge.pipelines.text.hashing import uniform_draws

_MOST_COUNTED_ROWS = 1_000_000  # Half as many give 3 million counts, which are 17 MB on disk.
_LONGEST_DOCUMENT = 500  # sentences. A longer one may be a whole corpus, and counts as several.
_LEAST_DOCUMENTS = 3  # Rarer words are unknown, as some words of every new text will be.
_MOST_UNWRITABLE = 30_000
_LEAST_PHRASE_COUNT = 5
_MOST_PHRASES = 600
_LONGEST_PHRASE = 4  # syllables. The card shows each phrase, and a longer one could be someone's sentence.
_PHRASE_ROWS = 200_000


class _Corpus(NamedTuple):
    """Clean sentences, in the order of their documents."""

    words: list[str]
    indices: np.ndarray  # each token's, in `words`
    has_capital: np.ndarray
    offsets: np.ndarray
    documents: np.ndarray  # each sentence's


def are_counted(targets: Text, rows: Rows) -> np.ndarray:
    """Tell which of these sentences of the rows went into the counts. Of a large dataset, only a sample does."""
    return uniform_draws(targets.hashes(), 0) < _MOST_COUNTED_ROWS / rows.size


def _numbered_documents(sorted_names: np.ndarray) -> np.ndarray:
    opens = np.append(True, sorted_names[1:] != sorted_names[:-1])
    places = np.arange(len(opens))
    places_in_document = places - np.maximum.accumulate(places * opens)
    return np.cumsum(places_in_document % _LONGEST_DOCUMENT == 0)


def _read_corpus(rows: Rows, language: TokenFeatures) -> _Corpus:
    known: dict[str, int] = {}
    parts = []
    for table in rows.windows(["target", "document"]):
        targets = Text.from_arrow(table["target"])
        sample = np.flatnonzero(are_counted(targets, rows))
        tokens = language.tokenize(targets.take(sample))
        strings, distinct = distinct_tokens(tokens)
        indices = np.array([known.setdefault(language.word_of(token), len(known)) for token in strings], np.int32)
        # A sentence of no known document is one by itself.
        names = Text.from_arrow(pc.coalesce(table["document"], table["target"])).hashes()[sample]
        parts.append((indices[distinct], starts_with_capital(strings)[distinct], np.diff(tokens.offsets), names))
    indices, has_capital, lengths, names = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(names, kind="stable")
    offsets = offsets_of(lengths)
    places = ranges(offsets[order], offsets[order + 1])
    documents = _numbered_documents(names[order])
    return _Corpus(list(known), indices[places], has_capital[places], offsets_of(lengths[order]), documents)


def _chosen_words(corpus: _Corpus, language: TokenFeatures) -> list[str]:
    found = once_a_group(corpus.indices, np.repeat(corpus.documents, np.diff(corpus.offsets)))
    documents = Counter(dict(zip(corpus.words, np.bincount(found).tolist(), strict=True)))
    words = {word for word, count in documents.items() if count >= _LEAST_DOCUMENTS}.union(language.listed_syllables())
    entries = {word: stored_entry(word, language) for word in words}
    # Equal counts are ordered by entry, since the order in which words were met would spell out sentences.
    commonest = sorted(words, key=lambda word: (-documents[word], entries[word]))
    writable = [word for word in commonest if entries[word] == word]
    return writable + [word for word in commonest if entries[word] != word][:_MOST_UNWRITABLE]


def _commonest_phrases(rows: Rows, language: TokenFeatures) -> list[str]:
    """Find the commonest phrases of several syllables that fixes write, such as "tuy nhiên"."""
    counts: Counter[str] = Counter()
    for table in rows.at_most(_PHRASE_ROWS).windows(["text", "edits"]):
        counts.update(phrases_in(table, language))
    common = [phrase for phrase, count in counts.most_common() if count >= _LEAST_PHRASE_COUNT]
    short = [phrase for phrase in common if 1 < len(phrase.split()) <= _LONGEST_PHRASE]
    return sorted([phrase for phrase in short if all(map(language.is_syllable, phrase.split()))][:_MOST_PHRASES])


def corpus_statistics(rows: Rows) -> tuple[list[str], list[str], Counts]:
    """Gather the vocabulary, the phrases and the counts from the rows as they are stored, and from the word list.

    The vocabulary starts with the words that may be suggested. Within both parts, commoner words come first.
    """
    language = token_features(rows.lang)
    corpus = _read_corpus(rows, language)
    words = _chosen_words(corpus, language)
    ids = ids_of(words)
    word_ids = np.array([ids.get(word, UNKNOWN) for word in corpus.words], np.int64)
    vocabulary = [stored_entry(word, language) for word in words]
    text = WordStream.of(word_ids[corpus.indices], corpus.has_capital, corpus.offsets)
    counts = counted(text, corpus.documents).with_listed(listed_keys(vocabulary, language))
    return vocabulary, _commonest_phrases(rows, language), counts
