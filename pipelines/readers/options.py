"""How files are to be read: the options that every command shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypedDict

from gecforge.schemas.exceptions import GecforgeError

_WITHOUT_COLUMNS = ("text", "paragraphs", "numbered", "wikipedia", "wikiextractor")


def column_name(name: str) -> str:
    """The form in which column names are compared."""
    return name.strip().lower()


class Purpose(Enum):
    """What a command wants from a file."""

    CLEAN_TEXT = auto()
    CORRECTIONS = auto()
    ALL_TEXT = auto()  # for --exclude, which need not know which column is which


class ReadKeywords(TypedDict, total=False):
    """The keywords that tell a public function how to read its files. Each is a field of ReadOptions."""

    format: str | None
    text_column: str | None
    target_column: Sequence[str] | str | None
    no_header: bool
    encoding: str


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about their files. A column is given by its name, or by its number from 1."""

    encoding: str = "utf-8"
    text_column: str | None = None  # the text, or the wrong sentence of a pair
    source: str | None = None  # of records that name none
    license: str | None = None
    is_tolerant: bool = False  # whether broken records are set aside, rather than refused
    format: str | None = None  # a key of formats.FORMATS; by default each file's own
    target_column: Sequence[str] | str | None = ()  # the corrections
    no_header: bool = False  # whether the first row of a table is data, whatever it looks like
    keep_script: bool = False  # whether Traditional Chinese stays so

    def __post_init__(self) -> None:
        given = self.target_column or ()
        targets = tuple(column_name(str(name)) for name in ([given] if isinstance(given, str | int) else given))
        object.__setattr__(self, "target_column", targets)
        if self.text_column is not None:
            object.__setattr__(self, "text_column", column_name(str(self.text_column)))
        if self.format is not None:
            object.__setattr__(self, "format", self.format.strip().lower())
        if self.text_column in targets:
            raise GecforgeError(f"--text-column and --target-column both name {self.text_column!r}")
        if "0" in self.chosen_columns:
            raise GecforgeError("columns are numbered from 1, so there is no column 0")
        if self.format in _WITHOUT_COLUMNS and self.chosen_columns:
            raise GecforgeError(f"--format {self.format} has no columns, so there is no {self.chosen_columns[0]!r}")
        if self.no_header and self.named_columns:
            raise GecforgeError(f"with --no-header there is no column {self.named_columns[0]!r}; give its number")

    @property
    def target_columns(self) -> tuple[str, ...]:
        return tuple(self.target_column or ())

    @property
    def chosen_columns(self) -> list[str]:
        return [column for column in (self.text_column, *self.target_columns) if column]

    @property
    def named_columns(self) -> list[str]:
        """The chosen columns that only a header can find."""
        return [column for column in self.chosen_columns if not column.isdecimal()]
