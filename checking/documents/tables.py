"""CSV and TSV files. Every cell is a piece, unless it is a formula."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from gecforge.checking.documents.passages import Passage
from gecforge.checking.documents.strings import Span, StringsDocument
from gecforge.checking.findings import Finding
from gecforge.schemas.exceptions import GecforgeError

_SEPARATORS = "\t;|,"  # from the least likely to stand in a sentence
_SAMPLE_LENGTH = 100_000  # characters, from which the separator is told
_NAMED_SEPARATOR = re.compile(r'("?)sep=([^"\r\n])\1[,;\t]*+(?:\r\n|\r|\n)', re.IGNORECASE)  # Excel's first line
_OPENING_QUOTE = re.compile(r' *+"')
_FORMULA = re.compile(r"\s*+(?:=|[-+@]\S)")  # A dash and a space open an item of a list.
_FORMULA_SIGN = re.compile(r"\s*+[-=+@]")  # A spreadsheet may try to compute any cell that starts so.


def _first_rows(source: str) -> list[str]:
    """Give a sample of whole rows, without what they have in quotes."""
    rows = re.findall(r"[^\r\n]+", re.sub(r'"[^"]*+"', "_", source[:_SAMPLE_LENGTH]))
    return rows[:-1] if len(source) > _SAMPLE_LENGTH and len(rows) > 1 else rows


def _even_rows(rows: Sequence[str], separator: str) -> int:
    """Count the rows that a separator cuts into the usual number of cells. It must be in half of the rows."""
    counts = Counter(row.count(separator) for row in rows if separator in row)
    return max(counts.values(), default=0) if 2 * counts.total() >= len(rows) else 0


class Csv(StringsDocument):
    """A cell's span takes in its quotes. An edited cell that needs quotes gets them when the file is written."""

    def strings(self) -> Iterator[Span]:
        self._has_quoting = True
        return self._cells()

    def escapes_in(self, spelling: str) -> Iterator[tuple[re.Match[str], str]]:
        if self._is_quoted(spelling):
            for quotes in re.finditer(r'\A *+"|(")"|"\Z', spelling):
                yield quotes, quotes[1] or ""

    def escaped(self, passage: Passage, text: str) -> str:
        text = super().escaped(passage, text)
        cell = self.span_at(passage.runs[0].start)
        return text.replace('"', '""') if self._is_quoted(self.source, cell.start) else text

    def is_name(self, span: Span) -> bool:
        """A header that is typed without accents, such as "ghi chu", is a column's name for some program."""
        is_header = span.end <= self._first_row_end < len(self.source)
        return (is_header and self.source[span.start : span.end].isascii()) or super().is_name(span)

    def may_become(self, old: str, new: str) -> bool:
        new = self._with_needed_quotes(old, new)
        old_text = self.text_of(old)
        new_text = self.text_of(new)
        if _FORMULA.match(new_text) or (_FORMULA_SIGN.match(new_text) and not _FORMULA_SIGN.match(old_text)):
            return False
        return super().may_become(old, new)

    def written(self, findings: Sequence[Finding]) -> bytes:
        cells = [
            Finding(start, end, "cell", replacement=self._with_needed_quotes(self.source[start:end], new), is_safe=True)
            for (start, end), new in self.edited_strings(findings)
        ]
        return super().written(cells)

    def _is_quoted(self, text: str, cell_start: int = 0) -> bool:
        return self._has_quoting and _OPENING_QUOTE.match(text, cell_start) is not None

    def _with_needed_quotes(self, old: str, new: str) -> str:
        if self._is_quoted(old) or not (self._separator in new or '"' in new):
            return new
        return '"' + new.replace('"', '""') + '"'

    def _separator_of(self, rows: Sequence[str]) -> str:
        best = max(_SEPARATORS, key=lambda separator: _even_rows(rows, separator))
        return best if _even_rows(rows, best) else ","

    def _cells(self) -> Iterator[Span]:
        """The csv module gives no offsets, but a cell's length in the source follows from its text."""
        named = _NAMED_SEPARATOR.match(self.source)
        self._separator = named[2] if named else self._separator_of(_first_rows(self.source))
        lines = io.StringIO(self.source, newline="")
        at = lines.seek(named.end() if named else 0)
        csv.field_size_limit(max(csv.field_size_limit(), len(self.source)))
        rows = csv.reader(
            lines,
            delimiter=self._separator,
            quoting=csv.QUOTE_MINIMAL if self._has_quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        self._first_row_end = 0
        try:
            for row in rows:
                for cell in row:
                    start = at
                    while self.source.startswith(" ", at):
                        at += 1
                    at += len(cell) + (cell.count('"') + 2 if self._is_quoted(self.source, start) else 0)
                    if cell and not _FORMULA.match(cell):
                        yield Span(start, at)
                    at += 1
                at = lines.tell()
                if any(row) and not self._first_row_end:
                    self._first_row_end = at
        except csv.Error as error:
            cause = f"broken row ({error}); check its quotes"
            raise GecforgeError(f"{self.origin.name}: line {self.line_at(at)}: {cause}") from None


class Tsv(Csv):
    """Spreadsheets quote the cells of a TSV file, and most scripts do not. Edits are safe for both readings."""

    def strings(self) -> Iterator[Span]:
        try:
            return iter(list(super().strings()))
        except GecforgeError:
            self._has_quoting = False
            return self._cells()

    def may_become(self, old: str, new: str) -> bool:
        return _quotes_of(old) == _quotes_of(new) and super().may_become(old, new)

    def _with_needed_quotes(self, old: str, new: str) -> str:
        return new

    def _separator_of(self, rows: Sequence[str]) -> str:
        """Refuse a CSV file under this name, whose separators would be edited as if they were punctuation."""
        other = super()._separator_of(rows)
        if "\t" not in self.source and _even_rows(rows, other) == len(rows) > 1:
            cause = f"has no tabs, but {other!r} cuts all its rows alike; pass --format csv, or else --format text"
            raise GecforgeError(f"{self.origin.name}: {cause}")
        return "\t"


def _quotes_of(spelling: str) -> list[tuple[str, bool, bool]]:
    """Give each run of quotation marks, and whether it opens or closes the cell."""
    cell = spelling.strip(" ")
    return [(quotes[0], quotes.start() == 0, quotes.end() == len(cell)) for quotes in re.finditer('"+', cell)]
