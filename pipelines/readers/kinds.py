"""Read the column in which a file of pairs says what kind of mistake each has."""

from collections.abc import Sequence
from dataclasses import replace

from gecforge.pipelines.readers.labelled import find_labelled, labelled_in
from gecforge.pipelines.readers.options import ReadOptions, column_name
from gecforge.pipelines.readers.records import chunks_of
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.exceptions import GecforgeError

_MOST_KINDS = 100  # More are some other column: ERRANT has 55.


def kinds_in(paths: Sequence[str], reading: ReadOptions, column: str) -> dict[str, str]:
    """Map each wrong sentence, composed, to its kind in lower case. The column has a name or a number from 1."""
    files, _ = find_labelled(paths, reading)
    column = column_name(str(column))
    try:
        as_text = replace(reading, text_column=column, target_column=())
        cells = {
            chunk.place(number): record.get(column)
            for file in files
            for chunk in chunks_of(file, as_text)
            for number, record in chunk.records()
        }
    except GecforgeError as error:
        raise GecforgeError(f"--type-column: {str(error).replace('--text-column', '--type-column')}") from None
    kinds = {
        normal_form("NFC", sentence.source): " ".join(normal_form("NFC", str(cell)).lower().split())
        for sentence in labelled_in(files, reading)
        if (cell := cells.get(sentence.place)) is not None
    }
    distinct = set(kinds.values()) - {""}
    if not 0 < len(distinct) <= _MOST_KINDS:
        raise GecforgeError(
            f"{files[0].shown}: the column {column!r} has {len(distinct):,} different values, "
            f"where --type-column needs 1 to {_MOST_KINDS}"
        )
    return kinds
