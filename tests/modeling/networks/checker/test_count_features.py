import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gecforge.modeling.networks.checker.count_features import LEVELS_FOR_EACH_E, Texts, count_features
from gecforge.modeling.networks.checker.count_lookups import CountTable
from gecforge.modeling.networks.checker.ngram_counts import EDGE, PAIR, WordStream, counted, keys_of
from gecforge.modeling.networks.checker.restoring import restored
from gecforge.modeling.networks.checker.spans import whole_spans
from gecforge.pipelines.languages.features import MOST_CANDIDATES, Candidates
from gecforge.pipelines.languages.vi.analysis.near_syllables import SLIP_PROBABILITIES
from gecforge.pipelines.text.batch import offsets_of

WORDS = 5
sentences = st.lists(st.integers(1, WORDS), min_size=1, max_size=12)
corpora = st.lists(st.lists(sentences, min_size=1, max_size=3), min_size=1, max_size=6)


def word_stream(rows):
    words = np.array([word for row in rows for word in row], np.int64)
    return WordStream.of(words, np.zeros(len(words), bool), offsets_of(np.array([len(row) for row in rows], np.int32)))


def table_for(documents, listed=(1, 1)):
    owners = np.array([number for number, document in enumerate(documents) for _ in document])
    counts = counted(word_stream([row for document in documents for row in document]), owners)
    return CountTable.of(counts.with_listed(keys_of(PAIR, np.array(listed[:1]), listed[1])), WORDS, SLIP_PROBABILITIES)


def evidence(table, row, candidates=(), clean=None):
    ids = np.zeros((1, MOST_CANDIDATES), np.uint16)
    ids[0, : len(candidates)] = candidates
    same_for_all = np.zeros(len(row), np.int64)
    texts = Texts(word_stream([row]), word_stream([row]), word_stream([clean or []]))
    return count_features(table, texts, Candidates(ids, ids * 0), same_for_all)


def framed(row):
    return [EDGE, EDGE, *row, EDGE, EDGE]


def places_of(phrase, row):
    return [at for at in range(len(row) + 4) if framed(row)[at : at + len(phrase)] == phrase]


def passages_with(documents, phrase):
    """The least of its documents, of the different three words before it, and of those after it."""
    found = []
    for number, document in enumerate(documents):
        for row in document:
            for at in places_of(phrase, row):
                last = at + len(phrase) - 1
                sides = framed(row)[max(at - 3, 0) : at + 1], framed(row)[last : last + 4]
                found.append((number, *(tuple(row if EDGE in side else side) for side in sides)))
    counts = [len(set(column)) for column in zip(*found, strict=True)] or [0]
    return counts[0] if len(phrase) == 1 else min(counts)


def phrases_of(row):
    extents = [(2, 3), (1, 3), (2, 4), (0, 3), (1, 4), (2, 5)]
    return [[framed(row)[at + start : at + end] for start, end in extents] for at in range(len(row))]


def levels(counts):
    """A count of 1 is not stored."""
    counts = np.array(counts)
    return np.round(LEVELS_FOR_EACH_E * np.log1p(counts * (counts > 1))).tolist()


@settings(max_examples=60)
@given(corpora, sentences)
def test_a_token_is_shown_in_how_many_passages_its_phrases_stand(documents, row):
    shown = evidence(table_for(documents), row).ngrams[:, 0, :6]
    assert shown.tolist() == levels([[passages_with(documents, phrase) for phrase in some] for some in phrases_of(row)])


@settings(max_examples=60)
@given(corpora, sentences, sentences)
def test_a_training_sentence_is_taken_out_of_its_own_evidence(others, clean, typed):
    documents = [*others, [clean]]
    shown = evidence(table_for(documents), typed, clean=clean).ngrams[:, 0, :6]
    counts = [
        [passages_with(documents, phrase) - bool(places_of(phrase, clean)) for phrase in some]
        for some in phrases_of(typed)
    ]
    assert shown.tolist() == levels(counts)


def test_the_candidate_that_fits_both_neighbours_comes_first_and_the_word_list_counts_too():
    table = table_for([[[1, 3, 5]], [[1, 3, 5, 1]], [[2, 2]], [[2]]], listed=(1, 2))
    found = evidence(table, [1, 4, 5], candidates=[5, 2, 3])
    assert found.candidates[1].tolist() == [3, 2, 5, 0]
    assert (found.ngrams[1, 1:4, 7] > 0).tolist() == [False, True, False]


def test_the_tokens_of_one_error_share_a_confidence_but_not_across_sentences():
    confidence = np.array([0.9, 0.5, 0.01, 0.8, 0.6], np.float32)
    shared, labels = whole_spans(confidence, np.array([7, 8, 8, 7, 8]), np.array([0, 4, 5]))
    assert shared == pytest.approx([0.7, 0.7, 0.01, 0.8, 0.6])
    assert labels.tolist() == [7, 8, 7, 7, 7]


def first_guess(table, rows, own=None):
    """The word 5 is noise, which stands for 2 or for 3."""
    ids = np.zeros((WORDS + 1, MOST_CANDIDATES), np.uint16)
    ids[5, :2] = 2, 3
    distinct = np.array([word for row in rows for word in row], np.int64)
    own_text = word_stream(own or [[]] * len(rows))
    words = restored(table, word_stream(rows), Candidates(ids, ids * 0), distinct, own_text).words
    return words[words != EDGE].tolist()


def test_the_first_guess_follows_neighbours_that_are_noisy_themselves():
    table = table_for(
        [[[1, 2, 2] + [1] * count] for count in range(6)] + [[[4, 3, 3] + [4] * count] for count in range(6)]
    )
    assert first_guess(table, [[1, 5, 5], [], [4, 5, 5], [5, 5, 4]]) == [1, 2, 2, 4, 3, 3, 3, 3, 4]


def test_the_first_guess_at_a_training_sentence_does_not_use_that_sentence():
    table = table_for([[[4, 2]], [[4, 2, 1]]] + [[[1, 3] + [1] * count] for count in range(9)])
    assert first_guess(table, [[4, 5, 4]]) == [4, 2, 4]
    assert first_guess(table, [[4, 5, 4]], own=[[4, 2]]) == [4, 3, 4]
