"""Keep one copy of each sentence, and say in which partition of the corpus the copies of a sentence meet."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.stages.roles import count_dropped, roles_of
from gecforge.pipelines.text.batch import arrow, to_numpy
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.rows import PLACE


def deduplicate(sentences: pa.Table) -> tuple[pa.Table, Tally]:
    """The distinct sentences of a table that `clean` made, in the order of their templates.

    Of several copies, the one with the highest draw stays. High draws are training text whatever the splits' shares,
    so a sentence that some training document holds never ends up in a test set. Within a document, the first stays.
    But a copy that a model has marked comes before all others, so that none of them becomes a target.
    """
    hashes = to_numpy(sentences["hash"])
    sort_keys = [to_numpy(sentences["template"]), hashes, -roles_of(sentences), -to_numpy(sentences["draw"])]
    sort_keys += [to_numpy(sentences[name]) for name in ("tie", *PLACE)]
    order = np.lexsort(sort_keys[::-1])  # NumPy sorts by the last key first.
    is_first = np.ones(len(order), np.bool_)
    is_first[1:] = hashes[order[1:]] != hashes[order[:-1]]
    tally = Tally()
    count_dropped(tally, "duplicate", sentences, order[~is_first])
    return sentences.take(arrow(order[is_first])), tally


def range_of(hashes: np.ndarray, ranges: int) -> np.ndarray:
    """Cut all 64-bit numbers into equal ranges, and give the range of each hash.

    Ranges, unlike remainders, keep sorted hashes in order. So the number of partitions does not change the order of
    the whole corpus.
    """
    upper_half = (hashes >> 32) + 2**31  # from 0 to 2**32
    return (upper_half * ranges) >> 32


def slices_by_address(table: pa.Table, addresses: np.ndarray) -> dict[int, pa.Table]:
    """The rows of each address. `addresses` has one number for each row, and is sorted."""
    distinct, starts, sizes = np.unique(addresses, return_index=True, return_counts=True)
    return dict(zip(distinct.tolist(), map(table.slice, starts.tolist(), sizes.tolist()), strict=True))
