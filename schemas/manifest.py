"""manifest.json: what a dataset holds, and how it was made."""

import hashlib
from typing import Annotated, Final, Literal

from pydantic import Field

from gecforge.schemas.recipe import Recipe, Strict

MANIFEST = "manifest.json"
FOUND = "found"  # the folder, inside a build's, of the dataset of the errors that --proofread found
# Format 5 lacks `proofreader`, `model_labelled` and `found_rows`. The recipe of format 4 has no lengths, noise,
# explanations or types of its own. Format 3 also lacks `given_dictionary`, `omitted` and `uncredited`, format 2
# `keep_script`, and format 1 `excluded`, `rules` and `checksums`.
MANIFEST_FORMAT: Final = 6


class InputFile(Strict):
    """A file that was read."""

    name: str
    sha256: str


class Shard(Strict):
    """A Parquet file of rows."""

    path: Annotated[str, Field(pattern=r"^\w+/[\w-]+\.parquet$")]  # never outside the folder
    rows: int
    sha256: str


class Split(Strict):
    """Its rows, how many of them are clean, and its errors by type and by rule."""

    rows: int
    clean: int
    types: dict[str, int]
    rules: dict[str, int]
    shards: list[Shard]


class Source(Strict):
    """How many rows have one source and licence."""

    name: str | None
    license: str | None
    rows: int


class Drop(Strict):
    """What was dropped for one reason."""

    count: int
    samples: list[str]


class Excluded(Strict):
    """How many distinct sentences the test sets of --exclude hold, and how many of them the input held."""

    sentences: int
    found: int


class RuleCounts(Strict):
    """How often a rule, pattern or confusion made an error, and how often a guard refused it one."""

    made: int
    refused: int


class Omitted(Strict):
    """What a release's recipe leaves out of the build's, since it is its author's own."""

    generators: dict[str, float] = {}  # the share of each. One is named only if a published row names it
    own_rules: int = 0  # confusions, patterns and substitutions


class Manifest(Strict):
    """docs/reference/dataset.md explains each key. Imported and found errors have no recipe and no seed."""

    format_version: Literal[1, 2, 3, 4, 5, 6] = MANIFEST_FORMAT
    lang: str
    keep_script: bool = False  # whether each sentence is in the script that it was written in
    labels: list[str]
    recipe: Recipe | None = None
    seed: int | None = None
    versions: dict[str, str]
    inputs: list[InputFile]
    documents: int
    splits: dict[str, Split]
    dropped: dict[str, Drop]
    refused: dict[str, int] = {}
    excluded: Excluded | None = None
    rules: dict[str, RuleCounts] = {}  # every one that the recipe allows, even if it made nothing
    shortfalls: list[str] = []
    sources: list[Source] = []
    error_model: str | None = None  # the signature of the model that made the errors, if rules did not
    proofreader: str | None = None  # the signature of the model of --proofread
    model_labelled: bool = False  # whether the rows are errors that it found, with its corrections
    found_rows: int = 0  # of the dataset in the folder FOUND
    given_dictionary: bool = False  # whether the confusions came from --dictionary, and not from this text
    omitted: Omitted = Omitted()  # in a release
    uncredited: int = 0  # in a release: rows whose licence asks for credit, and that have no title or address
    withheld: dict[str, list[Shard]] = {}  # in a release, by split: the files that stand for rows which may not go out
    checksums: dict[str, str] = {}  # the SHA-256 of each file but the shards, by which --overwrite sees a user's edits

    @property
    def is_labelled_by_people(self) -> bool:
        """Whether the rows are imported corrections, and so neither synthetic nor a model's."""
        return self.recipe is None and not self.model_labelled

    @property
    def all_shards(self) -> list[Shard]:
        """Every file of rows, and then every file of stubs."""
        groups = [*(split.shards for split in self.splits.values()), *self.withheld.values()]
        return [shard for group in groups for shard in group]

    @property
    def signature(self) -> str:
        """A short hash that changes with any row."""
        return hashlib.sha256("".join(shard.sha256 for shard in self.all_shards).encode()).hexdigest()[:16]

    @property
    def generators(self) -> dict[str, float]:
        """Each generator's share of the wrong rows."""
        shares = self.omitted.generators | (self.recipe.generators if self.recipe else {})
        return {name: share for name, share in shares.items() if share}

    @property
    def own_rules(self) -> int:
        """How many confusions, patterns and substitutions the build's recipe added to the built-in rules."""
        if not self.recipe:
            return 0
        names = {entry.name for entries in (self.recipe.patterns, self.recipe.substitutions) for entry in entries}
        return self.omitted.own_rules + len(self.recipe.confusions) + len(names)

    @property
    def withheld_rows(self) -> int:
        """How many rows a release has only as stubs."""
        return sum(shard.rows for shards in self.withheld.values() for shard in shards)

    @property
    def types(self) -> list[str]:
        """The types of error, in the order of their labels."""
        return [label[2:] for label in self.labels[1::2]]
