"""CSV and TSV files. Every cell is a piece, unless it is a formula."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar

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


def _separator_of(sample: str) -> str:
    """Choose the separator that cuts the most rows into one number of cells. It must be in half of the rows."""
    rows = re.findall(r"[^\r\n]+", re.sub(r'"[^"]*+"', "_", sample))

    def even_rows(separator: str) -> int:
        counts = Counter(row.count(separator) for row in rows if separator in row)
        return max(counts.values(), default=0) if 2 * counts.total() >= len(rows) else 0

    best = max(_SEPARATORS, key=even_rows)
    return best if even_rows(best) else ","


class Csv(StringsDocument):
    """A cell's span takes in its quotes. An edited cell that needs quotes gets them when the file is written."""

    SEPARATOR: ClassVar[str | None] = None  # None if the file must tell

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

    def _cells(self) -> Iterator[Span]:
        """The csv module gives no offsets, but a cell's length in the source follows from its text."""
        named = _NAMED_SEPARATOR.match(self.source)
        self._separator = named[2] if named else self.SEPARATOR or _separator_of(self.source[:_SAMPLE_LENGTH])
        lines = io.StringIO(self.source, newline="")
        at = lines.seek(named.end() if named else 0)
        csv.field_size_limit(max(csv.field_size_limit(), len(self.source)))
        quoting = csv.QUOTE_MINIMAL if self._has_quoting else csv.QUOTE_NONE
        rows = csv.reader(lines, delimiter=self._separator, quoting=quoting, skipinitialspace=True, strict=True)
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
        except csv.Error as error:
            cause = f"broken row ({error}); check its quotes"
            raise GecforgeError(f"{self.origin.name}: line {self.line_at(at)}: {cause}") from None


class Tsv(Csv):
    """Spreadsheets quote the cells of a TSV file, and most scripts do not. Edits are safe for both readings."""

    SEPARATOR = "\t"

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


def _quotes_of(spelling: str) -> list[tuple[str, bool, bool]]:
    """Give each run of quotation marks, and whether it opens or closes the cell."""
    cell = spelling.strip(" ")
    return [(quotes[0], quotes.start() == 0, quotes.end() == len(cell)) for quotes in re.finditer('"+', cell)]
