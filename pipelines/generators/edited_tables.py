"""The dictionary's text tables, which users edit in spreadsheets and by hand. One line is always one row."""

import io
import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import webencodings

from gecforge.pipelines.text.batch import Text
from gecforge.schemas.exceptions import GecforgeError

_DELIMITERS = "\t;,|"
_TITLE_LINES = 30  # how far down the header may stand
_QUOTED_CELL = r'^"(.*)"$'


def written_table(table: pa.Table) -> pa.Buffer:
    """With tabs. Cells are quoted only if one of them holds a quotation mark."""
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
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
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


def edited_table(content: bytes, path: str, columns: dict[str, pa.DataType]) -> pa.Table:
    """These columns of a file, in whatever order, case and delimiter its header has them."""
    try:
        text = webencodings.decode(content, "utf-8", "strict")[0]
    except UnicodeError:
        raise GecforgeError(f"{path}: a dictionary must be saved as UTF-8") from None
    lines = io.StringIO(text, newline=None).read().split("\n")
    header, delimiter, names = _header(lines, path, list(columns))
    has_cells = re.compile(f'[^\\s"{delimiter}]').search
    numbers = [number for number, line in enumerate(lines[header:], header + 1) if has_cells(line)]
    rows = [lines[number - 1].split(delimiter) for number in numbers]
    needed = 1 + max(map(names.index, columns))
    for number, row in zip(numbers, rows, strict=True):
        if len(row) < needed or any(map(str.strip, row[len(names) :])):
            raise GecforgeError(f"{path}: line {number} has {len(row)} cells, and the header {len(names)}")

    arrays = []
    for name, kind in columns.items():
        at = names.index(name)
        cells = Text.of([row[at] for row in rows]).to_arrow()
        cells = _unquoted(cells) if '"' in text else pc.utf8_trim_whitespace(cells)
        try:
            arrays.append((pc.utf8_lower(cells) if name == "rule" else cells).cast(_read_as(kind)).cast(kind))
        except pa.ArrowInvalid:
            number, cell = next(
                row for row in zip(numbers, cells.to_pylist(), strict=True) if not _is_number(row[1], kind)
            )
            raise GecforgeError(
                f"{path}: line {number}: the {name} {cell!r} is not a plain number, such as 1200 or 2.5"
            ) from None
    return pa.Table.from_arrays(arrays, list(columns))
