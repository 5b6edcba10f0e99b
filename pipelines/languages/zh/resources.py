"""Our own Chinese data files."""

from functools import cache
from pathlib import Path
from typing import Any

from gecforge.pipelines.languages.files import read_data

DATA = Path(__file__).parent / "data"


@cache
def data(name: str) -> dict[str, Any]:
    return read_data(DATA / name)
