"""What each row of a corpus is for, once a model has proofread it.

The model's verdicts go through the shuffle with the sentences. So a mark on one copy of a sentence removes every
copy, and a correction meets the sentences that are like it, from which the splits must keep it apart.
"""

from enum import IntEnum

import numpy as np
import pyarrow as pa

from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.pipelines.text.tally import Tally

ROLE = "role"  # the column
OF_CORRECTION = "correction-"  # before a reason, in a tally: a correction was dropped, and not a sentence


class Role(IntEnum):
    """Of several copies of a sentence, the one with the highest role stays."""

    TARGET = 0
    SUSPECTED_ERROR = 1  # The model marked it, and is not sure how to mend it.
    FOUND_ERROR = 2  # The model mended it, and its correction is another row.
    CORRECTION = 3


def roles_of(sentences: pa.Table) -> np.ndarray:
    """Give each row's Role. In a corpus that no model has read, all are targets."""
    if ROLE in sentences.column_names:
        return to_numpy(sentences[ROLE])
    return np.full(sentences.num_rows, Role.TARGET, np.int32)


def count_dropped(tally: Tally, reason: str, sentences: pa.Table, dropped: np.ndarray) -> None:
    """Count the rows with these numbers. Corrections are counted apart, since they belong to another dataset."""
    is_correction = roles_of(sentences)[dropped] == Role.CORRECTION
    for name, rows in ((reason, dropped[~is_correction]), (OF_CORRECTION + reason, dropped[is_correction])):
        if len(rows):
            tally.drop(name, Text.from_arrow(sentences["sentence"].take(arrow(rows))))
