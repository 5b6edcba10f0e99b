"""Records, which every format is read into, and the names of the columns that hold their sentences."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from gecforge.pipelines.readers.options import Purpose, ReadOptions
from gecforge.schemas.exceptions import GecforgeError

Fields = dict[str, Any]  # by their names in lower case
Record = tuple[int, Fields]  # with its line or row number

TEXT = "text"
TARGET = "target"
BROKEN = "\0broken"  # the key of the cause, in a record that could not be read
BAD_BYTES = "holds bytes that are not text"
_SHOWN_CHARACTERS = 10_000  # of a broken record

# Names that leave no doubt about which side is the wrong one. The first that a file has is taken.
_PAIR_NAMES = [
    (TEXT, TARGET),
    ("source", TARGET),
    ("src", "tgt"),
    ("src", "trg"),
    ("wrong", "right"),
    ("wrong", "correct"),
    ("incorrect", "correct"),
    ("original", "corrected"),
    ("input", "output"),
    ("original_text", "correct_text"),  # SIGHAN's JSON copies
    ("error_text", "correct_text"),
    ("incorrect_text", "correct_text"),
    ("incorrect_sentence", "correct_sentence"),
    ("input_text", "target_text"),
    ("source", "reference"),
    ("source", "ref"),
    ("src", "ref"),
    *((wrong, right) for wrong in (TEXT, "source", "sentence", "error") for right in ("correction", "corrected")),
    ("câu sai", "câu đúng"),
    ("sai", "đúng"),
    ("错误句子", "正确句子"),
    ("错句", "正句"),
]
TEXT_NAMES = {wrong for wrong, _ in _PAIR_NAMES}
_NUMBERING = re.compile(r"s?[ _-]?\d*$")  # target2 and targets hold more of what target does


class PairColumns(NamedTuple):
    text: str
    targets: list[str]


def pair_columns(names: Collection[str], reading: ReadOptions) -> PairColumns | None:
    """The columns of the wrong sentence and of its corrections: those that the user chose, or else known names."""
    return _pair_columns(tuple(names), reading)


@lru_cache(256)  # It is asked of every record, and a file's records mostly have the same names.
def _pair_columns(names: tuple[str, ...], reading: ReadOptions) -> PairColumns | None:
    if any(column not in names for column in reading.chosen_columns):
        return None
    if reading.text_column and reading.target_columns:
        return PairColumns(reading.text_column, list(reading.target_columns))
    for wrong, right in _PAIR_NAMES:
        text = reading.text_column or wrong
        if text in names:
            numbered = [name for name in names if name.startswith(right) and _NUMBERING.match(name, len(right))]
            targets = list(reading.target_columns) or numbered
            if targets and text not in targets:
                return PairColumns(text, targets)
    return None


def missing_columns(place: str, found: Iterable[str], reading: ReadOptions, purpose: Purpose) -> GecforgeError:
    """The error for a file or record that lacks the columns to be read."""
    found = list(found)
    listed = f"(found: {', '.join(found):.200})"
    absent = [column for column in reading.chosen_columns if column not in found]
    if purpose is not Purpose.CORRECTIONS:
        return GecforgeError(
            f"{place}: no column {reading.text_column or TEXT!r} {listed}; name the right one with --text-column"
        )
    wanted = f"column {absent[0]!r}" if absent else f"columns {TEXT!r} and {TARGET!r}"
    return GecforgeError(
        f"{place}: no {wanted} {listed}; name the wrong sentence's column with --text-column, "
        "and the correction's with --target-column"
    )


def broken(cause: str, typed: object) -> Fields:
    """What stands for a record that could not be read."""
    return {BROKEN: cause, "record": str(typed).replace("\0", "\ufffd")[:_SHOWN_CHARACTERS]}
