"""Where a language's data lies: in our own files, and inside installed packages."""

import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gecforge.schemas.exceptions import GecforgeError


def read_data(path: Path) -> dict[str, Any]:
    """The contents of a TOML file."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise GecforgeError(f"{path}: {error}") from None


def package_file(package: str, relative: str) -> Path:
    """A data file of an installed package, found without importing the package, which can take seconds."""
    spec = find_spec(package)
    path = Path(spec.origin).parent / relative if spec and spec.origin else None
    if path is None or not path.is_file():
        raise GecforgeError(f"{package}/{relative} is missing; install gecforge again, with its dependencies")
    return path
