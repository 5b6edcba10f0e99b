"""Add errors to a caller's own table, and keep its columns: a dict, a pandas DataFrame or a pyarrow Table."""

import sys
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from gecforge.schemas.exceptions import GecforgeError

# A row's id and origin are left out: the caller's table has its own.
ADDED = ("text", "target", "edits", "tokens", "labels")


def _is_instance(value: object, module: str, class_name: str) -> bool:
    """`isinstance` for a class of an optional library, which this does not import."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))


def _is_data_frame(value: object) -> bool:
    return _is_instance(value, "pandas", "DataFrame")


def has_columns(value: object) -> bool:
    """Whether a value is a table. A plain iterable would give its columns' names in place of sentences."""
    return isinstance(value, Mapping | pa.Table | pa.RecordBatch) or _is_data_frame(value)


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


def _with_type(column: pa.ChunkedArray) -> list[Any]:
    """A column as a list from which Arrow infers its type. Empty lists show none, but Arrow's own scalars do."""
    values = column.to_pylist()
    return list(column) if pa.types.is_list(column.type) and not any(values) else values


def with_columns(table: Any, rows: pa.Table, column: str, prefix: str) -> Any:
    """A copy of the caller's table, of the same kind, with the columns of `rows` that ADDED names."""
    if isinstance(table, pa.Table | pa.RecordBatch):
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns |= {prefix + name: rows[name].combine_chunks() for name in ADDED}
        return type(table).from_arrays(list(columns.values()), list(columns))
    if _is_instance(table, "datasets.formatting.formatting", "LazyBatch"):
        # `Dataset.map` keeps the other columns itself, without decoding them. Its first batch fixes each column's type.
        return {prefix + name: _with_type(rows[name]) for name in ADDED}
    added = {prefix + name: rows[name].to_pylist() for name in ADDED}
    if _is_data_frame(table):
        return table.assign(**added)
    if isinstance(table[column], str):  # a single record
        added = {name: values[0] for name, values in added.items()}
    return {**table, **added}
