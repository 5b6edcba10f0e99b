"""Add errors to a caller's own table, and keep its columns: a dict, a pandas DataFrame or a pyarrow Table."""

import sys
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from gecforge.schemas.exceptions import GecforgeError

# A row's id and origin are left out: the caller's table has its own.
ADDED = ("text", "target", "edits", "tokens", "labels")
_STORED_MAP = "datasets.arrow_dataset"
_STREAMED_MAP = "datasets.iterable_dataset"
_MAP_DEPTH = 4  # calls between `datasets.map` and this module


def _is_data_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def has_columns(value: object) -> bool:
    """Whether a value is a table. A plain iterable would give its columns' names in place of sentences."""
    return isinstance(value, Mapping | pa.Table | pa.RecordBatch) or _is_data_frame(value)


def map_caller() -> str | None:
    """The module whose `datasets.map` waits for the result, if one does.

    It adds a dict to the user's columns, but puts a Table in their place. So it must not be given a Table.
    """
    frame: Any = sys._getframe(2) if "datasets" in sys.modules else None
    for _ in range(_MAP_DEPTH):
        if frame is None:
            break
        if frame.f_globals.get("__name__") in (_STORED_MAP, _STREAMED_MAP):
            return frame.f_globals["__name__"]
        frame = frame.f_back
    return None


def sentences_in(table: Any, column: str, prefix: str) -> Any:
    """A table's sentences, once it is known that no added column would replace another of the caller's."""
    names = list(table.column_names if isinstance(table, pa.Table | pa.RecordBatch) else table.keys())
    if column not in names:
        raise GecforgeError(
            f"there is no column {column!r}; name one of these with column=: {', '.join(map(str, names))}"
        )
    # The sentences' own column may give way, since `target` keeps them.
    if taken := [prefix + name for name in ADDED if prefix + name in names and prefix + name != column]:
        raise GecforgeError(f"the column {taken[0]!r} would be replaced; rename it, or pass prefix='noisy_'")
    return table[column]


class MappedRows(dict[str, Any]):
    """New columns for `datasets.map`. They also have a Table's methods."""

    def __init__(self, rows: pa.Table, prefix: str, caller: str) -> None:
        super().__init__({prefix + name: rows[name].to_pylist() for name in ADDED})
        self._rows = rows
        for name in ADDED:
            # The first batch fixes each column's type, and empty lists have none. Arrow's own values keep theirs.
            if caller == _STORED_MAP and not any(self[prefix + name]) and pa.types.is_list(rows[name].type):
                self[prefix + name] = list(rows[name])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__getattribute__("_rows"), name)


def with_columns(table: Any, rows: pa.Table, column: str, prefix: str) -> Any:
    """A copy of the caller's table, of the same kind, with the columns of `rows` that ADDED names."""
    if isinstance(table, pa.Table | pa.RecordBatch):
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns |= {prefix + name: rows[name].combine_chunks() for name in ADDED}
        return type(table).from_arrays(list(columns.values()), list(columns))
    added = {prefix + name: rows[name].to_pylist() for name in ADDED}
    if _is_data_frame(table):
        return table.assign(**added)
    if isinstance(table[column], str):  # a single record
        added = {name: values[0] for name, values in added.items()}
    return {**table, **added}
