"""Files as users name them."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gecforge.schemas.exceptions import GecforgeError

PathLike = str | os.PathLike[str]


def is_remote(path: PathLike) -> bool:
    """Whether this is an address such as gs://bucket/name, and not a path on a disk."""
    return "://" in os.fspath(path)


def listed(paths: PathLike | Iterable[PathLike]) -> list[str]:
    """List the paths of an argument that takes one or several."""
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def built_in(folder: Path) -> dict[str, Path]:
    """The TOML files that the package holds in `folder`, by the names that users give them."""
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_settings(name: PathLike, folder: Path, kind: str) -> dict[str, Any]:
    """A recipe or a config: one of the built-in ones in `folder`, or else a TOML file."""
    bundled = built_in(folder)
    path = bundled.get(str(name), Path(name))
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise GecforgeError(f"{name}: no such {kind} file; the built-in {kind}s are: {', '.join(bundled)}") from None
    except OSError as error:
        raise GecforgeError(f"{name}: {error.strerror}") from None
    except UnicodeError:
        raise GecforgeError(f"{name}: a {kind} must be saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise GecforgeError(f"{name}: not valid TOML: {error}") from None
    if not settings:
        raise GecforgeError(f"{name}: the {kind} is empty")
    return settings
