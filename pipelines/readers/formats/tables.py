"""CSV and TSV files, as spreadsheets and scripts write them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from statistics import mode
from typing import NamedTuple

from gecforge.pipelines.readers.columns import (
    BAD_BYTES,
    TEXT,
    TEXT_NAMES,
    Fields,
    Record,
    broken,
    missing_columns,
    pair_columns,
)
from gecforge.pipelines.readers.formats.layouts import (
    Layout,
    Row,
    cell_of,
    is_counting_header,
    layout_of,
    may_be_header,
    may_be_name,
)
from gecforge.pipelines.readers.lines import lines_in
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import Purpose, ReadOptions, column_name
from gecforge.pipelines.text.batch import LONGEST_TEXT
from gecforge.pipelines.text.likeness import ends_sentence
from gecforge.pipelines.text.unicode import unescaped
from gecforge.schemas.exceptions import GecforgeError

_DELIMITERS = "\t;|,"  # from the least likely to stand in a sentence
_TITLE_LINES = 30  # how far down a header may stand
_LONGEST_HEADER = 20_000  # characters
_SAMPLE_ROWS = 1000
_FENCE = re.compile(r"\s*(?:```+|~~~+)\w*\s*")  # around a table that was copied from a chat or a Markdown page

NumberedRow = tuple[int, list[str]]


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def _are_known(names: Sequence[str], source: OpenFile) -> bool:
    if named := source.reading.named_columns:
        return all(column in names for column in named)
    is_known = TEXT in names or pair_columns(names, ReadOptions()) is not None
    return is_known and not any(map(ends_sentence, names))


def _may_hold_known_name(line: str, source: OpenFile) -> bool:
    """Look for a known name as plain text, which saves parsing each line of prose four times."""
    lowered = line.lower()
    return bool(source.reading.named_columns) or any(name in lowered for name in TEXT_NAMES)


def find_header(source: OpenFile) -> Header | None:
    """The first line that has the chosen columns, or else names that we know."""
    if source.reading.no_header:
        return None
    for number, line in enumerate(source.head[:_TITLE_LINES], 1):
        if len(line) > _LONGEST_HEADER or "\0" in line or not _may_hold_known_name(line, source):
            continue
        for delimiter in _DELIMITERS:
            names = list(map(column_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
            if _are_known(names, source):
                return Header(number, delimiter, names)
    return None


def _delimiter(head: Sequence[str], default: str) -> str:
    """Tell the delimiter of a table without a header."""
    lines = unescaped([line for line in head if line.strip()])  # The semicolon of an entity parts no cells.
    for delimiter in _DELIMITERS:
        share = sum(delimiter in line for line in lines) / max(len(lines), 1)
        if share >= (0.5 if delimiter == "\t" else 0.9):
            return delimiter
    return default


def _uses_quoting(source: OpenFile, skipped: int) -> bool:
    """Spreadsheets quote the cells of a TSV file. Most scripts do not, and there a quotation mark is just text."""
    lines = islice(lines_in(source.file, source.reading.encoding, is_tolerant=True), skipped, None)
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line + "\n"

    model_lines = source.head[:skipped][-1:] or source.head  # the header, if there is one
    usual_tabs = mode([line.count("\t") for line in model_lines if "\t" in line] or [0])
    has_bare_quotes = False  # which a spreadsheet would have doubled
    has_needed_quotes = False
    try:
        for cells in csv.reader(remembered(), delimiter="\t", strict=True):
            if len(taken) > 1:
                # Two marks that happen to pair up across lines swallow tabs, or join lines that are whole rows.
                are_whole_rows = all(line.count("\t") >= usual_tabs for line in taken)
                if are_whole_rows or any("\t" in cell and "\n" in cell for cell in cells):
                    return False
                has_needed_quotes = True
            elif '"' in taken[0]:
                typed = taken[0].split("\t")
                has_bare_quotes |= any('"' in cell and not cell.lstrip().startswith('"') for cell in typed)
                has_needed_quotes |= any(cell.startswith('"') and '""' in cell[1:-1] for cell in typed)
                has_needed_quotes |= 0 < usual_tabs < len(cells) < len(typed)  # around a tab
            taken.clear()
    except csv.Error:
        return False
    return has_needed_quotes or not has_bare_quotes


def _rows(source: OpenFile, skipped: int, delimiter: str, is_one_column: bool = False) -> Iterator[NumberedRow]:
    """The rows that are not empty and no Markdown fence, below the first `skipped` lines."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_TEXT))
    is_quoted = delimiter != "\t" or _uses_quoting(source, skipped)
    reader = csv.reader(
        (line + "\n" for line in islice(source.lines(), skipped, None)),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=delimiter != "\t" and not is_one_column,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    number = skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not (len(cells) == 1 and _FENCE.fullmatch(cells[0])):
                yield number, [delimiter.join(cells)] if is_one_column else cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        # After a stray quotation mark, there is no telling where the next row starts.
        raise GecforgeError(f"{source.name}: line {number}: broken row ({error}); check its quotes") from None


def _named_layout(source: OpenFile, names: list[str]) -> Layout:
    numbered = [column for column in source.reading.chosen_columns if column.isdecimal()]
    available = names + [column for column in numbered if int(column) <= len(names)]
    if source.purpose is Purpose.CORRECTIONS:
        suffice = pair_columns(available, source.reading) is not None
    else:
        suffice = source.purpose is Purpose.ALL_TEXT or (source.reading.text_column or TEXT) in available
    if not suffice:
        raise missing_columns(source.name, names, source.reading, source.purpose)
    padding = [""] * len(names)

    def fields_of(row: Row) -> Fields | None:
        if any(map(str.strip, row[len(names) :])):
            return None
        fields = dict(zip(names, chain(row, padding), strict=False))
        for column in numbered:
            fields.pop(names[int(column) - 1], None)  # or a column called "source" would be taken for the origin
            fields[column] = cell_of(row, int(column) - 1)
        return fields

    return fields_of


def _is_title(row: NumberedRow) -> bool:
    filled = [cell.strip() for cell in row[1] if cell.strip()]
    return len(filled) == 1 and row[0] <= _TITLE_LINES and not ends_sentence(filled[0]) and may_be_name(filled[0])


def _first_rows(source: OpenFile, rows: Iterator[NumberedRow]) -> list[NumberedRow]:
    """A sample from a table without a known header, less any title. Refuses one that may have an unknown header."""
    sample = list(islice(rows, _SAMPLE_ROWS))
    if source.reading.no_header or source.purpose is Purpose.ALL_TEXT or not sample:
        return sample
    below_title = list(dropwhile(_is_title, sample))
    if below_title and len(below_title[0][1]) > 1:
        sample = below_title
    if is_counting_header(sample[0][1]):
        return sample[1:]
    (number, first), *rest = sample
    if source.reading.named_columns:
        raise missing_columns(source.name, first, source.reading, source.purpose)
    if may_be_header(first, [cells for _, cells in rest]) and (len(first) > 1 or source.purpose is Purpose.CLEAN_TEXT):
        if source.reading.chosen_columns:  # Numbers do not say whether there is a header.
            raise GecforgeError(
                f"{source.name}: line {number} may be a header ({', '.join(first):.200}). If it is, give those names "
                "to --text-column and any --target-column, in place of numbers. If it is not, pass --no-header"
            )
        error = missing_columns(source.name, first, source.reading, source.purpose)
        raise GecforgeError(f"{error}. If line {number} is not a header, pass --no-header")
    return sample


def _records(
    source: OpenFile, rows: Iterable[NumberedRow], layout: Layout, delimiter: str, width: int
) -> Iterator[Record]:
    for number, cells in rows:
        fields = layout(cells)
        if fields is None:
            cause = f"broken row ({len(cells)} cells where {width} were expected); check its quotes and the header"
            fields = broken(cause, delimiter.join(cells))
        elif source.reading.is_tolerant and any("\0" in cell for cell in cells):
            fields = broken(BAD_BYTES, delimiter.join(cells))
        yield number, fields


def _is_header_again(cells: list[str], names: list[str]) -> bool:
    """Tell whether a row repeats the header, as where files were joined."""
    return (
        len(cells[-1]) <= _LONGEST_HEADER
        and all(map(str.__eq__, map(column_name, cells), names))
        and len(cells) == len(names)
    )


def table_records(source: OpenFile, default_delimiter: str) -> Iterator[Record]:
    """The rows, by the names in their header or else by what the columns hold."""
    if header := find_header(source):
        is_one_column = len(header.names) == 1
        delimiter = default_delimiter if is_one_column else header.delimiter
        layout = _named_layout(source, header.names)
        rows = _rows(source, header.line, delimiter, is_one_column)
        data = (row for row in rows if not _is_header_again(row[1], header.names))
        yield from _records(source, data, layout, delimiter, len(header.names))
        return
    delimiter = _delimiter(source.head, default_delimiter)
    rows = _rows(source, 0, delimiter)
    if sample := _first_rows(source, rows):
        layout = layout_of(source, [cells for _, cells in sample], delimiter)
        yield from _records(source, chain(sample, rows), layout, delimiter, len(sample[0][1]))
