"""Files of real text as documents, each file in a part to tune on and a part to report on."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from gecforge.pipelines.languages.checking import checking_of
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.labelled import read_labelled
from gecforge.pipelines.readers.lines import lines_in
from gecforge.pipelines.text.batch import Text

PARTS = ("tuning", "reporting", "all")

T = TypeVar("T")


def lines_of(path: Path | str) -> list[str]:
    """Read a file in UTF-8, which may be compressed."""
    return [line.rstrip("\r\n") for line in lines_in(Input(str(path), 0), "utf-8")]


def evenly(items: list[T], most: int | None) -> list[T]:
    """Take at most so many, spread over them all."""
    if most is None or most >= len(items):
        return items
    return [items[at * len(items) // most] for at in range(most)]


def _by_thirds(items: list[str], part: str) -> list[str]:
    """Those whose index is a multiple of 3 are for tuning."""
    return [item for at, item in enumerate(items) if part == "all" or (at % 3 == 0) == (part == "tuning")]


def articles_in(path: Path, part: str) -> list[str]:
    """Read JSON Lines with the key `text`."""
    try:
        return [json.loads(line)["text"] for line in _by_thirds(list(filter(str.strip, lines_of(path))), part)]
    except (ValueError, KeyError, TypeError):
        raise SystemExit(f"{path}: expected JSON Lines with the key `text`") from None


def laws_in(path: Path, part: str) -> list[str]:
    """Read long documents with an empty line between them. The first third of the lines is for tuning."""
    lines = lines_of(path)
    cut = len(lines) // 3
    chosen = {"tuning": lines[:cut], "reporting": lines[cut:], "all": lines}[part]
    return list(filter(str.strip, re.split(r"\n\s*\n", "\n".join(chosen))))


def sentences_in(path: Path, part: str) -> list[str]:
    """Read the sentences as they were written from labelled JSON, or else the last column of each line."""
    if {".json", ".jsonl"}.intersection(path.suffixes):
        sentences = [sentence.source for sentence in read_labelled(path)]
    else:
        sentences = [line.rpartition("\t")[2] for line in lines_of(path)]
    return list(filter(str.strip, _by_thirds(sentences, part)))


def split(documents: Sequence[str], lang: str) -> Text:
    """Cut documents into sentences as a checker does. Of one document, their offsets are into it."""
    sentences, _ = checking_of(lang).sentences_of(Text.of(documents))
    return sentences
