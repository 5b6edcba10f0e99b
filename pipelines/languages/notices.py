"""Other people's data that a language's rules and models draw on, as cards credit it."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from gecforge.pipelines.languages.files import read_data


class Notice(NamedTuple):
    """One table of a language's data/notices.toml."""

    title: str  # what it is, and whose
    license: str
    url: str
    use: str  # what gecforge takes from it


@cache
def notices_of(lang: str) -> dict[str, Notice]:
    """The language's notices, by their short names. Callers share the result, so they must not change it."""
    tables = read_data(Path(__file__).parent / lang / "data" / "notices.toml")
    return {name: Notice(**table) for name, table in tables.items()}
