"""Each stage alone: no runner, no job and no file."""

from collections import Counter

import numpy as np
import pyarrow as pa
from conftest import DOCUMENTS, SENTENCES, check_row, only, recipe
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.languages.protocol import Counts, language
from gecforge.pipelines.stages.build_dictionary import count_words, parted, summed
from gecforge.pipelines.stages.clean import clean
from gecforge.pipelines.stages.deduplicate import deduplicate, range_of
from gecforge.pipelines.stages.inject import inject
from gecforge.pipelines.stages.split import split
from gecforge.pipelines.text.batch import Text

VIETNAMESE = language("vi")


def cleaned(documents, ids=None):
    blank = Text.of([""] * len(documents))
    return clean(documents, [blank, Text.of(ids) if ids else blank, blank, blank, blank], VIETNAMESE, 120)


def test_clean_keeps_sentences_with_their_origin_and_counts_the_rest():
    documents = [f"{SENTENCES[0]} {SENTENCES[1]}", "The quick brown fox jumps over the dog.", SENTENCES[2]]
    sentences, tally = cleaned(documents, ["first", "second", ""])
    assert sentences["sentence"].to_pylist() == SENTENCES[:3] and sentences["owner"].to_pylist() == [0, 0, 2]
    first, _, unnamed = sentences["document"].to_pylist()
    assert (first, len(unnamed), sentences["source"].null_count) == ("first", 16, 3)
    assert tally.under("dropped") == {"foreign": 1}


@given(st.permutations(range(12)))
def test_deduplicate_keeps_the_same_copies_in_any_order(order):
    documents = [f"{SENTENCES[at % 4]} {SENTENCES[4 + at]}" for at in range(12)]
    expected, _ = deduplicate(cleaned(documents)[0].drop_columns("owner"))
    distinct, tally = deduplicate(cleaned([documents[at] for at in order])[0].drop_columns("owner"))
    assert distinct.equals(expected) and tally.under("dropped") == {"duplicate": 8}
    assert sorted(distinct["sentence"].to_pylist()) == sorted(SENTENCES[:16])


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1), st.integers(1, 100_000))
def test_ranges_keep_hashes_in_order(hashes, ranges):
    found = range_of(np.array(sorted(hashes)), ranges)
    assert (np.diff(found) >= 0).all() and found[0] >= 0 and found[-1] < ranges


def test_split_keeps_a_template_in_the_first_split_that_has_it():
    draws = [0.05, 0.15, 0.9, 0.05, 0.15, 0.05]
    sentences = pa.table({"sentence": list("abcdef"), "template": [1, 1, 1, 2, 2, 3], "draw": draws})
    rows, tally = split(sentences, recipe(splits={"validation": {"share": 0.1}, "test": {"share": 0.1}}).splits)
    assert {name: found.tolist() for name, found in rows.items()} == {"train": [2], "validation": [4], "test": [5]}
    assert sorted(tally.drops()["template-in-another-split"].samples) == ["a", "b", "d"]


@given(st.lists(st.dictionaries(st.integers(0, 2**40), st.integers(1, 99)), max_size=5), st.integers(1, 7))
def test_counts_summed_in_parts_are_the_counts_summed_whole(partitions, summers):
    counts = [Counts(*np.array(sorted(each.items()), np.int64).reshape(-1, 2).T.copy()) for each in partitions]
    total = summed(map(summed, zip(*(parted(each, summers) for each in counts), strict=True)))
    expected = sum(map(Counter, partitions), Counter())
    assert list(zip(total.keys.tolist(), total.counts.tolist(), strict=True)) == sorted(expected.items())


def test_the_dictionary_has_the_texts_counts():
    dictionary = VIETNAMESE.dictionary(count_words(Text.of(SENTENCES), VIETNAMESE), floor=5)
    counts = dict(zip(*dictionary.syllables.to_pydict().values(), strict=True))
    assert counts["và"] == sum(sentence.split().count("và") for sentence in SENTENCES)


def test_inject_gives_the_wanted_variants_and_drops_repeats():
    sentences, _ = cleaned(DOCUMENTS[:5])
    wanted = np.zeros((sentences.num_rows, 2), np.bool_)
    wanted[::2, 1] = True
    rows, _ = inject(sentences, wanted, Injector(recipe(variants=2, clean=0), 5), 0)
    expected = gecforge.Corruptor(recipe=recipe(variants=2, clean=0), seed=5)(SENTENCES[:20:2], epoch=1)
    assert rows["text"].to_pylist() == expected["text"].to_pylist()
    for row in rows.to_pylist():
        check_row(row)

    no_site, _ = cleaned(["Con mèo đang ngủ."])
    rows, tally = inject(no_site, np.ones((1, 3), np.bool_), Injector(only("correlative", variants=3), 0), 0)
    assert (rows.num_rows, tally.under("dropped")) == (1, {"repeated-variant": 2})
