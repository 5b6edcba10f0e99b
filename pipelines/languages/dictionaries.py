"""The three tables of a confusion dictionary, in the columns that a dataset stores for every language."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.text.batch import Text, arrow

LEAST_PAIR_COUNT = 2  # A pair seen once is as likely a slip as a phrase.
CONFUSION_COLUMNS = {
    "syllable": pa.string(),
    "confusion": pa.string(),
    "rule": pa.string(),
    "count": pa.int64(),
    "weight": pa.float64(),
}
SYLLABLE_COLUMNS = {"syllable": pa.string(), "count": pa.int64()}
NEIGHBOUR_COLUMNS = {"left": pa.string(), "right": pa.string(), "count": pa.int64()}


def confusion_table(rights: Text, wrongs: Text, rules: Text, counts: np.ndarray, weights: np.ndarray) -> pa.Table:
    """One row for each link. `counts` estimate how often each wrong side occurs."""
    columns = [rights.to_arrow(), wrongs.to_arrow(), rules.to_arrow(), arrow(counts.round().astype(np.int64))]
    return pa.Table.from_arrays([*columns, arrow(weights.round(2))], list(CONFUSION_COLUMNS))


def count_table(spellings: Text, counts: np.ndarray) -> pa.Table:
    """Syllables or words, the commonest first."""
    order = np.argsort(-counts, kind="stable")
    return pa.Table.from_arrays([spellings.take(order).to_arrow(), arrow(counts[order])], list(SYLLABLE_COLUMNS))


def neighbour_table(lefts: Text, rights: Text, counts: np.ndarray) -> pa.Table:
    """The pairs that are seen often enough to be believed."""
    kept = np.flatnonzero(counts >= LEAST_PAIR_COUNT)
    columns = [lefts.take(kept).to_arrow(), rights.take(kept).to_arrow(), arrow(counts[kept])]
    return pa.Table.from_arrays(columns, list(NEIGHBOUR_COLUMNS))
