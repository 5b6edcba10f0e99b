"""manifest.json: what a dataset holds, and how it was made."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from gecforge.schemas.errors import GecforgeError, invalid
from gecforge.schemas.recipe import Recipe, Strict

MANIFEST = "manifest.json"


class InputFile(Strict):
    name: str
    sha256: str


class Shard(Strict):
    path: str
    rows: int
    sha256: str


class Split(Strict):
    rows: int
    clean: int
    types: dict[str, int]
    rules: dict[str, int]
    shards: list[Shard]


class Drop(Strict):
    count: int
    samples: list[str]


class Manifest(Strict):
    """docs/format.md explains each key. An imported dataset has no recipe and no seed."""

    format_version: Literal[1] = 1
    lang: str
    labels: list[str]
    recipe: Recipe | None = None
    seed: int | None = None
    versions: dict[str, str]
    inputs: list[InputFile]
    documents: int
    splits: dict[str, Split]
    dropped: dict[str, Drop]
    refused: dict[str, int] = {}
    shortfalls: list[str] = []

    @classmethod
    def of(cls, folder: str | Path) -> "Manifest":
        path = Path(folder, MANIFEST)
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise GecforgeError(f"{folder}: not a gecforge dataset ({MANIFEST}: {error.strerror})") from None
        except ValidationError as error:
            raise invalid(f"{path} is damaged, or from a later gecforge", error) from None
