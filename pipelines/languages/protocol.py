"""What the stages need from a language. Each `languages/<code>/language.py` is a module of this shape."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.changes import Changes
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import LONGEST_SENTENCE, Recipe

KEPT = 0
FOREIGN_TEXT = "foreign"
ENGLISH = "en"

# How far a token is protected. A name yields to listed confusions, and may be moved whole. What is fixed never changes.
FREE, NAME, FIXED = range(3)
# The reasons for a refusal that every language's GUARDS start with.
SHARED_GUARDS = ("protected", "another-word", "fits-its-neighbours", "no-evidence", "synonym")
PROTECTED, ANOTHER_WORD, FITS_NEIGHBOURS, NO_EVIDENCE, SYNONYM = range(len(SHARED_GUARDS))
# Where a rule comes from. The last two are the recipe's own: with a weight, and without, to be made at every site.
CODED_RULE, BUILT_IN_PATTERN, WEIGHTED_RULE, DEMANDED_RULE = range(4)
# A sentence is in one of the two `Language.writings`, or could be in either. There a rule's phrase stays as typed.
WRITINGS = 3


class Cleaned(NamedTuple):
    """Normalised documents and their sentences. The arrays have one item for each sentence."""

    documents: Text
    sentences: Text
    owners: np.ndarray  # index of the document
    paragraphs: np.ndarray  # index of the paragraph in its document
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


class Analysis(NamedTuple):
    """A batch of sentences as patterns see it. A token is a Vietnamese syllable or a Chinese character."""

    tokens: Text
    offsets: np.ndarray  # the tokens of sentence `i` are those from `offsets[i]` to `offsets[i + 1]`
    # For each token:
    keys: np.ndarray  # int64, equal for its accepted spellings in either case
    units: np.ndarray  # int32, the id under which `Bigrams` counts it, or counts its word
    opens_word: np.ndarray  # bool
    tags: np.ndarray  # uint8, its word's index in TAGS
    protection: np.ndarray  # uint8: FREE, NAME or FIXED. A FREE token has a capital only because it opens a sentence
    # For each sentence:
    is_tagged: np.ndarray  # bool, whether `opens_word` and `tags` are filled in
    writing: np.ndarray  # uint8, which of `Language.writings` it is written in; 2 if it could be either


class AnalysedBatch(Protocol):
    """A language's view of some sentences. Tagging can cost more than all the rest, so it waits until it is needed."""

    @property
    def analysis(self) -> Analysis: ...

    @property
    def is_foreign(self) -> np.ndarray:
        """For each token, whether it is in a sentence, a quotation or a bracket of another language. It is FIXED."""

    def tag(self, rows: np.ndarray) -> None:
        """Fill in `opens_word` and `tags` for these sentences."""


class Rule(NamedTuple):
    """A rule that comes with a language: as patterns or, where those would not do, as a kernel."""

    type: str
    name: str
    coverage: float  # the share of sentences in which it makes an error when it is asked to


class ErrorMaker(Protocol):
    """A language's tables for one recipe and dictionary."""

    @property
    def bigrams(self) -> Bigrams: ...

    def add(self, batch: Any, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Try to add one error by a coded rule to each of these rows of a batch. Each row has a random key."""


class Language(Protocol):
    """A language supplies analysis and data. The pattern engine and the stages know nothing else of it."""

    NAME: str
    FOLDER: Path  # holds recipes/*.toml and data/sample.txt
    TYPES: tuple[str, ...]
    TAGS: tuple[str, ...]  # the parts of speech that patterns may name
    RULE_FILES: tuple[Path, ...]
    CODED_RULES: tuple[Rule, ...]  # its kernels write an index into these to `Changes.rules`
    TYPE_BIAS: Mapping[str, float]  # measured: each type's share over the one asked for, if nothing corrects it
    UNBLOCKED: float  # the share of a sentence's sites that an error leaves open
    DROP_REASONS: tuple[str, ...]
    GUARDS: tuple[str, ...]  # SHARED_GUARDS, and then the language's own
    LIBRARIES: tuple[str, ...]  # whose versions the rows depend on
    CONFUSED_TYPE: str  # the type of a recipe's [[confusions]], unless they name another
    IS_SPACED: bool  # whether spaces part its tokens, so that each is a word or a syllable of its own
    STOPS: str  # the marks that may end a sentence
    FARTHEST_MOVE: int  # tokens that a word may pass over and still count as one error of order

    def recognises(self, sample: str) -> bool:
        """Whether some prose in NFC is mainly in this language, however badly it is typed. See `recognition.py`."""

    def normalise(self, documents: Sequence[str]) -> Text: ...

    def clean(self, documents: Sequence[str], longest: int = LONGEST_SENTENCE) -> Cleaned:
        """A sentence of more than `longest` syllables or characters is too long. The limit moves no boundary."""

    def split(self, texts: Text) -> tuple[Text, np.ndarray]:
        """Cut texts into sentences where `clean` would, and give the text of each. Nothing is normalised or judged."""

    def tokenize(self, sentences: Text) -> Tokens: ...

    def count(self, sentences: Text) -> Counts: ...

    def dictionary(self, counts: Counts, floor: int) -> Dictionary: ...

    def analyse(self, sentences: Text) -> AnalysedBatch: ...

    def writings(self, phrase: str) -> tuple[str, str]:
        """A phrase in the language's two ways of writing: composed and decomposed, or Simplified and Traditional."""

    def error_maker(self, recipe: Recipe, dictionary: Dictionary, weights: np.ndarray) -> ErrorMaker:
        """`weights` has one for each of CODED_RULES."""

    def token_keys(self, tokens: Text) -> np.ndarray:
        """A number for each token, equal for its accepted spellings."""

    def classify(self, wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
        """The type and rule of an error that a person made between two tokens. The rule "other" if none explains it."""


class Scripts(Protocol):
    """What a language with two scripts adds, in `languages/<code>/scripts.py`. Its rules know the first."""

    SECOND_TAG: str  # the second script's language tag, as in HTML
    SECOND_RULES: tuple[str, ...]  # the rules that have sites only in the second script

    def normalise_as_written(self, documents: Sequence[str]) -> Text:
        """`Language.normalise`, which converts to the first script, without that."""

    def clean_as_written(self, documents: Sequence[str], longest: int = LONGEST_SENTENCE) -> Cleaned:
        """`Language.clean` likewise. A sentence has the same template in both scripts."""

    def read_as_first(self, sentences: Text) -> Text:
        """The same spans in the first script, character for character."""

    def comparable(self, chars: np.ndarray) -> np.ndarray:
        """For each code point, one that is the same in both scripts. It is only for hashing."""

    def readable_confusions(self, table: pa.Table) -> pa.Table:
        """`Dictionary.confusions`, with any rows of the second script in the first."""

    def is_mostly_second(self, texts: Sequence[str]) -> bool: ...

    def settle(self, analysis: Analysis, rows: np.ndarray, origins: np.ndarray, changes: Changes) -> np.ndarray:
        """Write the latest change of each row, none of which is in the first script, in that row's own.

        One that is no error there is taken back, and counted as refused. Returns whether each was. `origins` says
        for each rule where it comes from: CODED_RULE and so on.
        """

    def in_script_of(self, sentences: Sequence[str], rewritten: Sequence[str]) -> list[str]:
        """What was made of some sentences, each in the script of its own."""

    def in_second_script(self, sentences: Sequence[str], rewritten: Sequence[str]) -> list[str]:
        """The same for the sentences of the second script, which a generator may not know. The others pass."""

    def readable_in(self, known: Collection[str], sentences: Sequence[str]) -> list[str]:
        """Convert, character for character, the sentences whose script a model does not know."""

    def written_back(self, sentences: Sequence[str], readable: Sequence[str], rewritten: Sequence[str]) -> list[str]:
        """Put what the model changed in those into the sentences as they were typed."""


def language_codes() -> list[str]:
    """Return the codes of all the languages."""
    return sorted(path.parent.name for path in Path(__file__).parent.glob("*/language.py"))


@cache
def scripts_of(code: str) -> Scripts | None:
    """Return what a language knows of its two scripts, or None if it has one."""
    if not (Path(__file__).parent / code / "scripts.py").exists():
        return None
    return cast(Scripts, import_module(f"gecforge.pipelines.languages.{code}.scripts"))


def reader_languages(code: str) -> list[str]:
    """Return the codes of the languages in which a language's rules are explained."""
    scripts = scripts_of(code)
    return [code, *([scripts.SECOND_TAG] if scripts else []), ENGLISH]


class _AsWritten:
    """A language that converts no text to another script."""

    def __init__(self, converting: Language, scripts: Scripts) -> None:
        self._converting = converting
        self.normalise = scripts.normalise_as_written
        self.clean = scripts.clean_as_written

    def __getattr__(self, name: str) -> Any:
        return getattr(self._converting, name)


@cache
def language(code: str, *, keep_script: bool = False) -> Language:
    """The language with this code, such as "vi". With `keep_script`, it leaves each sentence in its own script."""
    if keep_script:
        scripts = scripts_of(code)
        if not scripts:
            raise GecforgeError(f"--keep-script is for Chinese, and {language(code).NAME} has one script; check --lang")
        return cast(Language, _AsWritten(language(code), scripts))
    known = language_codes()
    if code not in known:
        raise GecforgeError(f"unknown language {code!r}; choose from: {', '.join(known)}")
    return cast(Language, import_module(f"gecforge.pipelines.languages.{code}.language"))
