"""Count the words and word pairs of the training text. A language's `dictionary` turns their sum into its tables."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.protocol import Counts, Language
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.pipelines.text.hashing import mixed

_BATCH = 20_000  # sentences; counting them takes some 50 MB
_LEAST_MERGED = 1 << 20  # keys, which take 16 MB with their counts


def count_words(sentences: Text, language: Language) -> Counts:
    """How often each word and each pair of neighbours occurs, under sorted keys."""
    batches = (np.arange(start, min(start + _BATCH, sentences.size)) for start in range(0, sentences.size, _BATCH))
    return summed(language.count(sentences.take(batch)) for batch in batches)


def summed(parts: Iterable[Counts]) -> Counts:
    """The sum of counts whose keys are sorted. Memory holds about twice the sum, however many parts there are."""
    total = Counts(np.empty(0, np.int64), np.empty(0, np.int64))
    waiting: list[Counts] = []
    for part in parts:
        waiting.append(part)
        # Merging costs as much as the total is long, so parts wait until they are worth it.
        if sum(len(counts.keys) for counts in waiting) >= max(len(total.keys), _LEAST_MERGED):
            total = _merged([total, *waiting])
            waiting = []
    return _merged([total, *waiting]) if waiting else total


def _merged(parts: Sequence[Counts]) -> Counts:
    keys = np.concatenate([part.keys for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    order = np.argsort(keys, kind="stable")  # This kind of sort merges runs that are already sorted.
    keys = keys[order]
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    firsts = np.flatnonzero(is_first)
    return Counts(keys[firsts], np.add.reduceat(counts[order], firsts))


def parted(counts: Counts, parts: int) -> list[Counts]:
    """Deal the keys out evenly, so that each part can be summed by another worker. Keys stay sorted."""
    part_of_key = (mixed(counts.keys, 0) % parts).astype(np.uint16)  # NumPy sorts short integers in linear time.
    order = np.argsort(part_of_key, kind="stable")
    bounds = np.cumsum(np.bincount(part_of_key, minlength=parts))[:-1]
    return [Counts(counts.keys[chosen], counts.counts[chosen]) for chosen in np.split(order, bounds)]


def as_table(counts: Counts) -> pa.Table:
    """Counts in the form in which they are shuffled and stored."""
    return pa.Table.from_arrays([arrow(counts.keys), arrow(counts.counts)], Counts._fields)


def from_table(table: pa.Table) -> Counts:
    """The reverse of `as_table`."""
    return Counts(to_numpy(table["keys"]), to_numpy(table["counts"]))
