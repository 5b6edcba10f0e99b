"""Our own Chinese data files."""

from functools import cache
from pathlib import Path
from typing import Any

from gecforge.pipelines.languages.files import read_data

DATA = Path(__file__).parent / "data"


@cache
def data(name: str) -> dict[str, Any]:
    """The contents of a TOML file in `zh/data`. Callers share it, so they must not change it."""
    return read_data(DATA / name)
