"""Put text together a column at a time, in Arrow. That includes JSON."""

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.text.batch import Text, arrow, list_offsets

_SPACE = ord(" ")  # JSON escapes every byte below it
_BREAKS = r"[\t-\r\x1c-\x1e\x{85}\x{2028}\x{2029}]"  # a tab, and whatever some reader takes for the end of a line


def scalar(text: str) -> pa.Scalar:
    """`pyarrow.scalar` would import pandas."""
    return Text.of([text]).to_arrow()[0]


def truths(flags: np.ndarray) -> pa.Array:
    """Convert NumPy's booleans to Arrow's."""
    return arrow(flags.astype(np.uint8)).cast(pa.bool_())


def on_one_line(strings: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Put a space in place of each tab and line break, so that no offset moves."""
    whole = strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
    return pc.replace_substring_regex(whole, _BREAKS, " ")


def concatenated(*parts: pa.Array | str) -> pa.Array:
    """For each row, its parts one after another. A string is the same in every row."""
    columns = [scalar(part) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*columns, scalar(""))


def joined(offsets: np.ndarray, items: pa.Array, separator: str = "") -> pa.Array:
    """For each row `i`, the items `offsets[i]` to `offsets[i + 1]` as one string."""
    return pc.binary_join(pa.ListArray.from_arrays(arrow(offsets), items), scalar(separator))


def utf8_of(strings: pa.StringArray) -> bytes:
    """All the strings, one after another."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return data[bounds[0] : bounds[-1]].to_pybytes() if data else b""


def _escaped(strings: pa.StringArray) -> pa.Array:
    """Escape strings for JSON. Most columns need no escape, so their bytes are searched first."""
    utf8 = utf8_of(strings)
    octets = np.frombuffer(utf8, np.uint8)
    controls = np.unique(octets[octets < _SPACE]).tobytes().decode()
    for char in '\\"' + controls:  # The backslash comes first, since the other escapes add more.
        if char.encode() in utf8:
            strings = pc.replace_substring(strings, char, orjson.dumps(char).decode()[1:-1])
    return strings


def _json_lists(column: pa.ListArray) -> pa.Array:
    items = column.flatten()
    if not pa.types.is_string(items.type) or items.null_count:
        return concatenated("[", joined(list_offsets(column), as_json(items), ","), "]")
    # Quoting each token by itself would cost more than all the rest.
    filled = concatenated('["', joined(list_offsets(column), _escaped(items), '","'), '"]')
    return pc.if_else(column.value_lengths().cast(pa.bool_()), filled, scalar("[]"))


def json_objects(names: list[str], columns: list[pa.Array], ending: str = "") -> pa.Array:
    """For each row, a JSON object with these keys."""
    parts: list[pa.Array | str] = []
    for name, column in zip(names, columns, strict=True):
        parts += [("," if parts else "{") + orjson.dumps(name).decode() + ":", as_json(column)]
    return concatenated(*parts, "}" + ending)


def as_json(column: pa.Array) -> pa.Array:
    """Each value of a column of strings, integers, lists or structs."""
    if pa.types.is_list(column.type):
        return _json_lists(column)
    if pa.types.is_struct(column.type):
        return json_objects([field.name for field in column.type], column.flatten())
    values = concatenated('"', _escaped(column), '"') if pa.types.is_string(column.type) else column.cast(pa.string())
    return pc.coalesce(values, scalar("null")) if values.null_count else values
