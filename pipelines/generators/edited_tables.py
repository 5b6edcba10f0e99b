"""The dictionary's text tables, which users edit in spreadsheets and by hand. One line is always one row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import webencodings

from gecforge.pipelines.text.batch import arrow, to_numpy
from gecforge.schemas.exceptions import GecforgeError

_DELIMITERS = "\t;,|"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # The last is the ideographic space.
_TITLE_LINES = 30  # how far down the header may stand
_QUOTED_CELL = r'^"(.*)"$'


def written_table(table: pa.Table) -> pa.Buffer:
    """Write a table with tabs. Cells are quoted only if one of them holds a quotation mark."""
    for style in ("none", "needed"):
        sink = pa.BufferOutputStream()
        try:
            pa.csv.write_csv(
                table, sink, pa.csv.WriteOptions(delimiter="\t", quoting_style=style, quoting_header="none")
            )
        except pa.ArrowInvalid:
            continue
        break
    return sink.getvalue()


def _header(lines: list[str], path: str, wanted: list[str]) -> tuple[int, str, list[str]]:
    """The number of lines down to the header, its delimiter, and its names."""
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            names = [name.strip().strip('"').strip().lower() for name in line.split(delimiter)]
            if all(names.count(name) == 1 for name in wanted):
                return number, delimiter, names
    raise GecforgeError(f"{path}: expected a header with the columns {', '.join(wanted)}, each once")


def _unquoted(cells: pa.Array) -> pa.Array:
    """A spreadsheet puts a whole cell in quotation marks, and doubles those in it. Any other mark is text."""
    cells = pc.utf8_trim_whitespace(cells)
    inside = pc.replace_substring(pc.replace_substring_regex(cells, _QUOTED_CELL, r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(cells, _QUOTED_CELL), pc.utf8_trim_whitespace(inside), cells)


def _read_as(kind: pa.DataType) -> pa.DataType:
    """pandas writes the count 335 as 335.0."""
    return pa.float64() if pa.types.is_integer(kind) else kind


def _is_number(cell: str, kind: pa.DataType) -> bool:
    try:
        pa.scalar(cell).cast(_read_as(kind)).cast(kind)
    except pa.ArrowInvalid:
        return False
    return True


def _lines(content: bytes, path: str) -> pa.Array:
    try:
        text = webencodings.decode(content, "utf-8", "strict")[0]
    except UnicodeError:
        raise GecforgeError(f"{path}: a dictionary must be saved as UTF-8") from None
    encoded = text.replace("\r\n", "\n").replace("\r", "\n").encode()
    bounds = np.array([0, len(encoded)], np.int32)
    whole = pa.StringArray.from_buffers(1, pa.py_buffer(bounds), pa.py_buffer(encoded))
    return pc.split_pattern(whole, "\n").flatten()


def edited_table(content: bytes, path: str, columns: dict[str, pa.DataType]) -> pa.Table:
    """These columns of a file, in whatever order, case and delimiter its header has them."""
    lines = _lines(content, path)
    header, delimiter, names = _header(lines[:_TITLE_LINES].to_pylist(), path, list(columns))
    filled = pc.indices_nonzero(pc.utf8_length(pc.utf8_ltrim(lines[header:], f'{_SPACES}"{delimiter}')))
    line_numbers = to_numpy(filled) + header + 1
    rows = pc.split_pattern(lines[header:].take(filled), delimiter)
    starts = to_numpy(rows.offsets)[:-1]
    widths = to_numpy(pc.list_value_length(rows))
    needed = 1 + max(map(names.index, columns))
    for at in np.flatnonzero((widths < needed) | (widths > len(names))).tolist():
        if widths[at] < needed or any(map(str.strip, rows[at].as_py()[len(names) :])):
            raise GecforgeError(f"{path}: line {line_numbers[at]} has {widths[at]} cells, and the header {len(names)}")

    arrays = []
    for name, kind in columns.items():
        cells = rows.values.take(arrow(starts + names.index(name)))
        cells = _unquoted(cells) if b'"' in content else pc.utf8_trim_whitespace(cells)
        try:
            arrays.append((pc.utf8_lower(cells) if name == "rule" else cells).cast(_read_as(kind)).cast(kind))
        except pa.ArrowInvalid:
            number, cell = next(
                row for row in zip(line_numbers, cells.to_pylist(), strict=True) if not _is_number(row[1], kind)
            )
            raise GecforgeError(
                f"{path}: line {number}: the {name} {cell!r} is not a plain number, such as 1200 or 2.5"
            ) from None
    return pa.Table.from_arrays(arrays, list(columns))
