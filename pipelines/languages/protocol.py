"""What the stages need from a language. Each `languages/<code>/language.py` is a module of this shape."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

import numpy as np
import pyarrow as pa

from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.changes import Changes
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe

KEPT = 0
FOREIGN_TEXT = "foreign"


class Cleaned(NamedTuple):
    """Normalised documents and their sentences. The arrays have one item for each sentence."""

    documents: Text
    sentences: Text
    owners: np.ndarray  # index of the document
    reasons: np.ndarray  # index in DROP_REASONS, or KEPT
    templates: np.ndarray  # a hash that ignores names and numbers


class Counts(NamedTuple):
    """How often things occur, under keys of the language's own. The counts of equal keys add up."""

    keys: np.ndarray
    counts: np.ndarray


class Dictionary(NamedTuple):
    """The tables that guide injection, as a dataset stores them."""

    confusions: pa.Table  # syllable, confusion, rule, count, weight
    syllables: pa.Table  # syllable, count
    neighbours: pa.Table  # left, right, count


# Try to add one error of a type to each of some rows: (type, rows, each row's random key, changes).
AddErrors = Callable[[str, np.ndarray, np.ndarray, Changes], None]


class Language(Protocol):
    NAME: str
    FOLDER: Path  # holds recipes/*.toml and data/sample.txt
    TYPES: tuple[str, ...]
    UNBLOCKED: float  # the share of a sentence's sites that an error leaves open
    WEIGHTED_RULES: tuple[str, ...]  # those that a recipe's [rules] may name
    DROP_REASONS: tuple[str, ...]
    GUARDS: tuple[str, ...]
    LIBRARIES: tuple[str, ...]  # whose versions the rows depend on
    CONFUSION: str  # what a recipe's [[confusions]] hold, for messages
    CONFUSED_TYPE: str  # the type of those errors
    IS_SPACED: bool  # whether spaces part its tokens, so that each is a word or a syllable of its own
    FARTHEST_MOVE: int  # tokens that a word may pass over and still count as one error of order

    def rules(self) -> Sequence[tuple[str, str]]:
        """The type and name of each rule that `Changes.rules` can point to."""

    def availability(self, recipe: Recipe) -> dict[str, float]:
        """Roughly, the share of sentences that take an error of each type when it is asked for."""

    def normalise(self, documents: Sequence[str]) -> Text: ...

    def clean(self, documents: Sequence[str]) -> Cleaned: ...

    def tokenize(self, sentences: Text) -> Tokens: ...

    def count(self, sentences: Text) -> Counts: ...

    def dictionary(self, counts: Counts, floor: int) -> Dictionary: ...

    def errors(self, recipe: Recipe, dictionary: Dictionary) -> Callable[[Text], AddErrors]: ...

    def token_keys(self, tokens: Text) -> np.ndarray:
        """A number for each token, equal for its accepted spellings."""

    def classify(self, wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
        """The type and rule of an error that a person made between two tokens. The rule "other" if none explains it."""

    def confusion(self, wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str] | None:
        """The entry of a recipe's [[confusions]] that would make this error, if one could."""


def language(code: str) -> Language:
    known = sorted(path.parent.name for path in Path(__file__).parent.glob("*/language.py"))
    if code not in known:
        raise GecforgeError(f"unknown language {code!r}; choose from: {', '.join(known)}")
    return cast(Language, import_module(f"gecforge.pipelines.languages.{code}.language"))
