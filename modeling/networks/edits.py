"""The edits of a table of rows, as the arrays from which networks make their training targets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.text.batch import Text, to_numpy


class FlatEdits(NamedTuple):
    """The edits of all rows, in order. Each one's start and end count from the start of its own row's text."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    replacements: Text

    @classmethod
    def of(cls, table: pa.Table) -> "FlatEdits":
        lists = table["edits"].combine_chunks()
        edits = lists.flatten()
        rows = np.repeat(np.arange(len(lists)), to_numpy(pc.list_value_length(lists)))
        replacements = Text.from_arrow(edits.field("replacement"))
        return cls(rows, to_numpy(edits.field("start")), to_numpy(edits.field("end")), replacements)

    def within(self, first_places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the starts and the ends in an array where each row's text starts at its first place."""
        return first_places[self.rows] + self.starts, first_places[self.rows] + self.ends
