"""Sheets of questions for a blind reader, the key that is kept from the reader, and the answers."""

import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

ITEMS_PER_SHEET = 700
Z_95 = 1.96


class Question(NamedTuple):
    """What a reader is asked, and the names of the files that hold the items and the answers."""

    sheet: str
    answer_sheet: str
    choices: tuple[str, ...]  # in small letters
    instructions: str

    @property
    def listed_choices(self) -> str:
        *first, last = (f"`{choice}`" for choice in self.choices)
        return f"{', '.join(first)} or {last}"


def write_key(key: Any, folder: Path) -> None:
    """Write FOLDER/key.json, and make FOLDER/sheets, which is all that the reader gets."""
    (folder / "sheets").mkdir(parents=True)
    (folder / "key.json").write_text(json.dumps(key, ensure_ascii=False), encoding="utf-8")


def read_key(folder: Path) -> Any:
    return json.loads((folder / "key.json").read_text(encoding="utf-8"))


def write_question(question: Question, entries: list[str], folder: Path, per_sheet: int = ITEMS_PER_SHEET) -> None:
    """Share the entries evenly among sheets, each under the question's instructions."""
    sheets = math.ceil(len(entries) / per_sheet)
    for sheet in range(1, sheets + 1):
        part = entries[(sheet - 1) * len(entries) // sheets : sheet * len(entries) // sheets]
        where = (
            f"Write {question.answer_sheet}-{sheet}.txt beside this file, with one line for each item: "
            f"its number, a space, and {question.listed_choices}."
        )
        text = "\n".join([question.instructions, where, "", *part, ""])
        (folder / "sheets" / f"{question.sheet}-{sheet}.txt").write_text(text, encoding="utf-8")
    print(f"{len(entries)} items on {sheets} sheets: {folder / 'sheets' / question.sheet}-N.txt")


def read_answers(question: Question, folder: Path, numbers: Collection[int]) -> dict[int, str]:
    """Return the answer to each item. An item with no answer, or with two that differ, ends the program."""
    answers: dict[int, str] = {}
    for path in sorted(folder.glob(f"sheets/{question.answer_sheet}-*.txt")):
        for line in filter(str.strip, path.read_text(encoding="utf-8-sig").lower().splitlines()):
            fields = line.split()
            if len(fields) < 2 or not fields[0].isdecimal() or fields[1] not in question.choices:
                raise SystemExit(f"{path}: {line!r} is not a number and then {question.listed_choices}")
            if answers.setdefault(int(fields[0]), fields[1]) != fields[1]:
                raise SystemExit(f"{path}: item {fields[0]} has two answers")
    if unanswered := [number for number in numbers if number not in answers]:
        where = folder / "sheets" / f"{question.answer_sheet}-N.txt"
        raise SystemExit(f"{where}: {len(unanswered)} items have no answer, the first being {unanswered[0]}")
    return {number: answers[number] for number in numbers}


def wilson_interval(hits: float, size: float) -> tuple[float, float]:
    """Give the 95% interval of the share `hits / size`."""
    centre = hits + Z_95**2 / 2
    spread = Z_95 * math.sqrt(max(hits * (size - hits), 0) / size + Z_95**2 / 4)
    return max((centre - spread) / (size + Z_95**2), 0), min((centre + spread) / (size + Z_95**2), 1)
