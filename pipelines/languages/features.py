"""What networks need from a language. Each `languages/<code>/features.py` is a module of one of two shapes.

A language with spaces is read by tokens, and one without by characters. Stored weights depend on every feature here.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple, Protocol, cast

import numpy as np

from gecforge.pipelines.text.batch import Text, Tokens

MOST_CANDIDATES = 40


class Candidates(NamedTuple):
    """What a writer may have meant by each typed word, likeliest first. Both are [word, MOST_CANDIDATES] of uint16."""

    ids: np.ndarray  # in the vocabulary, and 0 after the last
    slips: np.ndarray  # how the typed word differs, as an index in SLIP_PROBABILITIES


class TokenFeatures(Hashable, Protocol):
    """A language for the networks that read tokens. A word is a token as `word_of` spells it."""

    SPELLING_FEATURES: int
    TAG_FEATURES: int
    SLIP_PROBABILITIES: np.ndarray  # for each kind of slip, about how often it gives one particular result

    def tokenize(self, sentences: Text) -> Tokens: ...

    def word_of(self, token: str) -> str:
        """Give one spelling for both cases, all accepted spellings, and numbers of one shape."""

    def without_accents(self, word: str) -> str: ...

    def is_syllable(self, word: str) -> bool: ...

    def capitalised(self, tokens: Text, letters: np.ndarray) -> Text:
        """Copy the tokens, with so many of each one's first letters in upper case."""

    def spelling_features(self, tokens: Sequence[str]) -> np.ndarray:
        """Describe each token by itself, as [token, SPELLING_FEATURES] of 0 or 1."""

    def tag_features(self, tokens: Tokens) -> np.ndarray:
        """Describe each token's part in its sentence, as [token, TAG_FEATURES] of 0 or 1."""

    def listed_syllables(self) -> list[str]:
        """Give every syllable of the language's word list."""

    def listed_pairs(self, syllables: list[str]) -> np.ndarray:
        """Find the listed syllables that are neighbours in an entry of the list, as [pair, 2] of their indices."""

    def frequencies(self, syllables: Text) -> np.ndarray:
        """Estimate each one's share of running text. It is 0 if the word list lacks it."""

    def candidate_finder(self, ids: dict[str, int], counts: np.ndarray) -> Callable[[Sequence[str]], Candidates]:
        """Prepare to look for candidates among these words. `counts` says how common each id is."""


OUTSIDE = 0  # the column of every character that an output vocabulary lacks
WORD_FEATURES = 7
CANDIDATE_FEATURES = 8
GAIN = 0  # A candidate's first feature is how much likelier it would make the text's best cut into words.
NATS = 10.0  # Features that are log-probabilities come in this unit, which keeps them near 1.


class LexiconFeatures(NamedTuple):
    """What the word list says of each place of a text. A candidate would make a listed word with its neighbours."""

    typed_words: np.ndarray  # [place, WORD_FEATURES]
    candidates: np.ndarray  # [place, candidate]: columns, or OUTSIDE where there are fewer
    candidate_features: np.ndarray  # [place, candidate, CANDIDATE_FEATURES]


class OutputVocabulary(Protocol):
    """The characters that a speller may change and write, each with a column, and how they are mistyped."""

    code_points: np.ndarray
    log_counts: np.ndarray
    relations: np.ndarray  # [column, column]: how alike two are. It is filled by `relate`, or with a model's weights
    log_priors: np.ndarray  # of a typo, by relation. The last relation is that of a character to itself

    def relate(self) -> None:
        """Work out the relations for a new model. A stored one keeps those that it was trained with."""

    def columns(self, code_points: np.ndarray) -> np.ndarray: ...

    def mistyped(self, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw for each column the code point of another character that might be typed for it."""

    def lexicon_features(self, code_points: np.ndarray) -> LexiconFeatures:
        """Describe sentences that lie end to end, with a line break between them."""


class CharacterFeatures(Protocol):
    """A language for the networks that read characters."""

    FULL_STOP: str

    def known_scripts(self, sentences: Text) -> tuple[str, ...]:
        """Name the scripts that a model learns from these sentences."""

    def to_simplified(self, sentences: Text) -> Text:
        """Give the same spans in the script of the word list, character for character."""

    def forms_of(self, char: str) -> Sequence[str]:
        """List the forms under which a vocabulary may have a character, best first."""

    def editable(self, characters: str, scripts: Collection[str]) -> frozenset[str]:
        """Choose those that a model which knows these scripts may change or write."""

    def is_in_word(self, code_points: np.ndarray) -> np.ndarray: ...

    def ends_clause(self, code_points: np.ndarray) -> np.ndarray: ...

    def sound_groups(self, characters: str) -> np.ndarray:
        """Number the groups that sound alike, as [degree of likeness, character]. The number 0 is no group."""

    def output_characters(self, characters: str, scripts: Collection[str]) -> str:
        """Choose those that a speller which knows these scripts may change or write."""

    def output_vocabulary(self, characters: str) -> OutputVocabulary: ...


@cache
def token_features(code: str) -> TokenFeatures:
    """Give the language with this code, such as "vi", for a network that reads tokens."""
    return cast(TokenFeatures, import_module(f"gecforge.pipelines.languages.{code}.features"))


@cache
def character_features(code: str) -> CharacterFeatures:
    """Give the language with this code, such as "zh", for a network that reads characters."""
    return cast(CharacterFeatures, import_module(f"gecforge.pipelines.languages.{code}.features"))
