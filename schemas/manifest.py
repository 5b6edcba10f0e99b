"""manifest.json: what a dataset holds, and how it was made."""

import hashlib
from typing import Annotated, Literal

from pydantic import Field

from gecforge.schemas.recipe import Recipe, Strict

MANIFEST = "manifest.json"


class InputFile(Strict):
    name: str
    sha256: str


class Shard(Strict):
    path: Annotated[str, Field(pattern=r"^\w+/[\w-]+\.parquet$")]  # never outside the folder
    rows: int
    sha256: str


class Split(Strict):
    rows: int
    clean: int
    types: dict[str, int]
    rules: dict[str, int]
    shards: list[Shard]


class Source(Strict):
    name: str | None
    license: str | None
    rows: int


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
    sources: list[Source] = []
    error_model: str | None = None  # the signature of the model that made the errors, if rules did not
    withheld: dict[str, list[Shard]] = {}  # in a release, by split: the files that stand for rows which may not go out

    @property
    def signature(self) -> str:
        shards = (shard.sha256 for split in self.splits.values() for shard in split.shards)
        return hashlib.sha256("".join(shards).encode()).hexdigest()[:16]

    @property
    def types(self) -> list[str]:
        return [label[2:] for label in self.labels[1::2]]
