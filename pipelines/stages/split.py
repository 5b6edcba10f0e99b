"""Part the cleaned corpus into training, validation and test text."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.stages.roles import count_dropped
from gecforge.pipelines.text.batch import to_numpy
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.recipe import Splits
from gecforge.schemas.rows import SPLITS


def split(sentences: pa.Table, shares: Splits) -> tuple[dict[str, np.ndarray], Tally]:
    """The row numbers of each split, in a table that `deduplicate` made.

    A sentence goes where its document goes. But sentences of one template, which differ only in names and numbers,
    would make a test too easy. So a template stays in the first of SPLITS that has it, and is dropped from the others.
    """
    if not sentences.num_rows:
        return {name: np.empty(0, np.int64) for name in SPLITS}, Tally()
    splits = _splits_of(to_numpy(sentences["draw"]), shares)
    _, template_starts, template_sizes = np.unique(
        to_numpy(sentences["template"]), return_index=True, return_counts=True
    )
    first_splits = np.minimum.reduceat(splits, template_starts)
    stays = splits == np.repeat(first_splits, template_sizes)

    tally = Tally()
    count_dropped(tally, "template-in-another-split", sentences, np.flatnonzero(~stays))
    return {name: np.flatnonzero(stays & (splits == number)) for number, name in enumerate(SPLITS)}, tally


def _splits_of(draws: np.ndarray, shares: Splits) -> np.ndarray:
    """Indices into SPLITS. Test takes the lowest draws, so that it stays the same when validation's share changes."""
    is_test = draws < shares.test.share
    is_held_out = draws < shares.test.share + shares.validation.share
    return np.select([is_test, is_held_out], [SPLITS.index("test"), SPLITS.index("validation")], SPLITS.index("train"))
