"""Which column is which, in a table without a header. The cells themselves must leave no doubt."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from gecforge.pipelines.readers.columns import TARGET, TEXT, Fields
from gecforge.pipelines.readers.content import decoded, direction, may_correct
from gecforge.pipelines.readers.open_file import OpenFile
from gecforge.pipelines.readers.options import Purpose
from gecforge.pipelines.text.likeness import ends_sentence, likeness, units_of
from gecforge.pipelines.text.unicode import HAN
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import CANNOT_ANNOTATE, NO_ERROR

Row = Sequence[str]
Layout = Callable[[Row], Fields | None]  # None for a row that does not fit

_ID = re.compile(r"[!-~]*\d[!-~]*")  # 53, doc_7, (sid=12)
_LONGEST_NAME = 12  # words or Chinese characters in a column's name
_BACKWARDS = -3  # standard deviations; no stretch of 15 public test and training sets read rightly was below -1.2
_FEWEST_TO_JUDGE = 10  # cells of a column that most rows leave empty


def cell_of(row: Row, column: int) -> str:
    """Return a cell without its spaces, or "" where the row is too short."""
    return row[column].strip() if column < len(row) else ""


def _most(verdicts: Sequence[bool]) -> bool:
    return 2 * sum(verdicts) > len(verdicts)


def _filled(rows: Sequence[Row], column: int) -> list[str]:
    return [cell for row in rows if (cell := cell_of(row, column))]


def _is_id(cell: str) -> bool:
    return len(cell) <= 100 and _ID.fullmatch(cell) is not None


def _holds_ids(rows: Sequence[Row], column: int) -> bool:
    return _most(list(map(_is_id, _filled(rows, column))))


def _is_prose(cell: str) -> bool:
    return bool(HAN.search(cell)) or (sum(unit.isalpha() for unit in units_of(cell)) > 1 and " " in cell)


def may_be_name(cell: str) -> bool:
    """Whether a cell could be the name of a column."""
    return len(cell) <= 100 and not ends_sentence(cell) and len(units_of(cell)) <= _LONGEST_NAME


def is_counting_header(row: Row) -> bool:
    """Whether the columns are called 0, 1, 2, as pandas saves a table whose columns have no names."""
    names = [cell.strip() for cell in row if cell.strip()]
    return len(names) > 1 and names == [str(number) for number in range(len(names))]


def may_be_header(first: Row, rest: Sequence[Row]) -> bool:
    """Whether a first row might hold names that we do not know, rather than data."""
    cells = [cell.strip() for cell in first if cell.strip()]
    if not all(map(may_be_name, cells)) or NO_ERROR in cells or CANNOT_ANNOTATE in cells:
        return False
    for column in range(len(first)):
        if cell_of(first, column).isdecimal():
            return False
        if _holds_ids(rest, column):
            return not _is_id(cell_of(first, column))
    if len(cells) < 2:
        return True
    below = _filled(rest, len(first) - 1) + _filled(rest, 0)
    if all(map(str.isascii, cells)) and not all(map(str.isascii, below)):
        return True
    # The two sides of a short pair are more alike than two names, such as "câu gốc" and "câu sửa".
    alike = likeness(cells[0], cells[1])
    is_unlike_the_rest = bool(below) and (
        _most(list(map(ends_sentence, below))) or 2 * len(cells[0]) < median(map(len, below))
    )
    return alike < (0.85 if is_unlike_the_rest else 0.6)


@dataclass(frozen=True)
class _PairLayout:
    """A sentence, with ids before it, and with its corrections and perhaps notes after it."""

    source: OpenFile
    text: int
    references: list[int]
    notes: list[int]
    width: int | None  # of every row, where a cell too many means that a sentence was cut at a comma

    def _is_reference(self, row: Row, column: int) -> bool:
        if column in self.references or column in self.notes or column <= self.text:
            return column in self.references
        is_list_of_references = len(self.references) > 1 and not self.notes
        return is_list_of_references or may_correct(row[self.text], row[column])

    def __call__(self, row: Row) -> Fields | None:
        reading = self.source.reading
        text = cell_of(row, self.text)
        if len(row) <= self.text or (self.width not in (None, len(row)) and not self._has_only_corrections(row)):
            return None
        fields: Fields = {"id": cell_of(row, 0)} if self.text == 1 and _is_id(cell_of(row, 0)) else {}
        fields[reading.text_column or TEXT] = text
        if reading.target_columns:
            return fields | {column: cell_of(row, int(column) - 1) for column in reading.target_columns}
        references = [
            row[column] for column in range(len(row)) if cell_of(row, column) and self._is_reference(row, column)
        ]
        # NLPCC 2018's second column counts the corrections, and a sentence with none is right.
        is_right = not references and self.text == 2 and cell_of(row, 1) == "0"
        return fields | {TARGET: [text] if is_right else references}

    def _has_only_corrections(self, row: Row) -> bool:
        later = [cell for cell in row[self.text + 1 :] if cell.strip()]
        return all(may_correct(row[self.text], cell) for cell in later)


def _corrects(rows: Sequence[Row], text: int, column: int) -> bool:
    """Whether most of a column's cells are corrections of those in the column `text`."""
    pairs = [(cell_of(row, text), cell_of(row, column)) for row in rows]
    return _most([may_correct(*pair) for pair in pairs if all(pair)])


def _check_sides(source: OpenFile, rows: Sequence[Row], text: int, reference: int) -> None:
    """Refuse two columns if only their order says which is the wrong side, and their text casts doubt on it."""
    pairs = [(cell_of(row, text), cell_of(row, reference)) for row in rows]
    if direction(pairs) < _BACKWARDS:
        doubt = f"column {reference + 1} reads like the wrong side, and column {text + 1} like its correction"
    elif text > 1 and _filled(rows, 0) and not _filled(rows, text - 1):
        doubt = f"column {text} is empty, where the wrong sentences should be"
    else:
        return
    raise GecforgeError(f"{source.name}: {doubt}; say which is which with --text-column N and --target-column N")


def _layout_around(source: OpenFile, rows: Sequence[Row], text: int, width: int | None) -> Layout | None:
    """The layout with the wrong sentences in the column `text`, if other columns correct them."""
    reading = source.reading
    if targets := [int(column) - 1 for column in reading.target_columns]:
        is_found = text not in targets and (reading.text_column or _corrects(rows, text, targets[0]))
        return _PairLayout(source, text, targets, [], width) if is_found else None
    columns = range(max(map(len, rows)))
    others = [column for column in columns if column > text or (reading.text_column and column < text)]
    references = [column for column in others if _corrects(rows, text, column)]
    is_all_right = text == 2 and len(columns) == 3 and set(_filled(rows, 1)) == {"0"}  # by NLPCC's counts
    if not references and not is_all_right:
        return None
    if references and not reading.text_column:
        _check_sides(source, rows, text, references[0])
    judged = [column for column in others if len(_filled(rows, column)) >= min(len(rows), _FEWEST_TO_JUDGE)]
    return _PairLayout(source, text, references, [column for column in judged if column not in references], width)


def _pair_layout(source: OpenFile, rows: Sequence[Row], width: int | None) -> Layout:
    columns = range(max(map(len, rows)))
    without_ids = [column for column in columns if not _holds_ids(rows, column)]
    chosen = source.reading.text_column
    for text in [int(chosen) - 1] if chosen else without_ids:
        if layout := _layout_around(source, rows, text, width):
            return layout
    if len(columns) == 1:
        cause = "it has one column, so there are no corrections. For line-aligned files, pass --format parallel"
    elif 0 not in without_ids and len(without_ids) <= 1:
        cause = "the first column holds ids, and there are no corrections"
    else:
        cause = (
            "the columns share almost nothing, so none corrects another. "
            "Check the delimiter, --format, --text-column and --target-column"
        )
    raise GecforgeError(f"{source.name}: not pairs of sentences: {cause}")


def _text_column(source: OpenFile, rows: Sequence[Row], delimiter: str) -> int:
    if source.reading.text_column:
        return int(source.reading.text_column) - 1
    columns = range(max(map(len, rows)))
    if delimiter == "\t":
        candidates = [column for column in columns if _most(list(map(_is_prose, _filled(rows, column))))]
    else:  # Even one word beside the text may be a piece of it, cut off at a comma.
        candidates = [column for column in columns if _filled(rows, column) and not _holds_ids(rows, column)]
    if len(candidates) == 1:
        return candidates[0]
    found = f"columns {' and '.join(str(at + 1) for at in candidates)} hold" if candidates else "no column holds"
    raise GecforgeError(
        f"{source.name}: there is no header, and {found} text; give the number of the clean text's column "
        "with --text-column, or pass --format text to read whole lines"
    )


def _text_layout(source: OpenFile, rows: Sequence[Row], delimiter: str) -> Layout:
    width = max(map(len, rows))
    text = _text_column(source, rows, delimiter)
    has_ids = text > 0 and _holds_ids(rows, 0)

    def fields_of(row: Row) -> Fields | None:
        if len(row) <= text or any(map(str.strip, row[width:])):
            return None
        return {source.reading.text_column or TEXT: row[text], "id": row[0] if has_ids else None}

    return fields_of


def _every_text(row: Row, delimiter: str) -> Fields:
    """The cells that are no ids. Unquoted commas may have cut a sentence into cells, so their row comes whole too."""
    fields = {str(column): cell for column, cell in enumerate(row, 1) if not _is_id(decoded(cell).strip())}
    if len(fields) > 1 and delimiter != "\t":
        fields["row"] = delimiter.join(row)
    return fields


def layout_of(source: OpenFile, rows: Sequence[Row], delimiter: str) -> Layout:
    """How to read each row of a table that starts with `rows`."""
    width = max(map(len, rows))
    for column in source.reading.chosen_columns:
        if int(column) > width:
            raise GecforgeError(f"{source.name}: no column {column}; it has {width}")
    if source.purpose is Purpose.CORRECTIONS:
        return _pair_layout(source, rows, None if delimiter == "\t" else len(rows[0]))
    if source.purpose is Purpose.CLEAN_TEXT:
        return _text_layout(source, rows, delimiter)
    return lambda row: _every_text(row, delimiter)
