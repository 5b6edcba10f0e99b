"""Where the Vietnamese data lies: our own files, and those inside the installed underthesea package."""

import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gecforge.schemas.errors import GecforgeError

DATA = Path(__file__).parent / "data"


def data(name: str) -> dict[str, Any]:
    try:
        return tomllib.loads((DATA / name).read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise GecforgeError(f"{DATA / name}: {error}") from None


def items(listing: str) -> list[str]:
    """The entries of a comma-separated list in a data file."""
    return [" ".join(item.split()) for item in listing.split(",") if item.strip()]


def underthesea_file(relative: str) -> Path:
    """Found without importing the package, which would import torch."""
    spec = find_spec("underthesea")
    path = Path(spec.origin).parent / relative if spec and spec.origin else None
    if path is None or not path.is_file():
        raise GecforgeError(f"underthesea/{relative} is missing. Run: pip install 'underthesea>=9.5,<9.6'")
    return path
