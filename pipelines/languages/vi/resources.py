"""Where the Vietnamese data lies: our own files, and those inside the installed underthesea package."""

from pathlib import Path
from typing import Any

from gecforge.pipelines.languages.files import package_file, read_data

DATA = Path(__file__).parent / "data"


def data(name: str) -> dict[str, Any]:
    """The contents of a TOML file in `vi/data`."""
    return read_data(DATA / name)


def items(listing: str) -> list[str]:
    """The entries of a comma-separated list in a data file."""
    return [" ".join(item.split()) for item in listing.split(",") if item.strip()]


def underthesea_file(relative: str) -> Path:
    """A model or word list inside the installed underthesea package."""
    return package_file("underthesea", relative)
