"""What a dataset should hold: how many errors, of which kinds, in which splits."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

RECIPE_FORMAT = 2
MOST_ERRORS = 10  # in one sentence of the usual length
MOST_VARIANTS = 100
LONGEST_CONFUSION = 15  # characters, in a row of the confusion dictionary
LONGEST_PHRASE = 60  # characters, in a rule
LONGEST_SENTENCE = 1000  # syllables or Chinese characters
LONGEST_EXPLANATION = 500  # characters

Weight = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Phrase = Annotated[str, Field(min_length=1, max_length=LONGEST_PHRASE)]


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise ValueError("a name has 1 to 60 letters, digits, - and _, and no spaces")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]
Sentence = Annotated[str, Field(max_length=LONGEST_EXPLANATION)]
Explanation = Sentence | dict[str, Sentence]  # one for every reader, or one for each language code


def _at_most_certain(chances: dict[str, float]) -> dict[str, float]:
    if round(sum(chances.values()), 6) > 1:
        raise ValueError("the chances add up to more than 1")
    return chances


def _certain_if_alone(result: object) -> object:
    return {result: 1} if isinstance(result, str) else result


# What is written in place of something, with the chance of each. What the chances leave of 1, it stays as it is.
Chances = Annotated[
    dict[Annotated[str, Field(max_length=LONGEST_PHRASE)], Share],
    BeforeValidator(_certain_if_alone),
    AfterValidator(_at_most_certain),
]


class Strict(BaseModel):
    """A record that refuses unknown keys and never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class HeldOut(Strict):
    share: Share
    rows: Annotated[int, Field(ge=1)] | None = None
    clean: Share | None = None


class Splits(Strict):
    validation: HeldOut
    test: HeldOut

    @model_validator(mode="after")
    def _leave_training_text(self) -> Self:
        if self.validation.share + self.test.share >= 1:
            raise ValueError("the shares leave nothing to train on")
        return self


class DictionaryOptions(Strict):
    floor: Annotated[int, Field(ge=1)]
    outside: Weight


class Confusion(Strict):
    """A phrase, and the way in which people get it wrong."""

    right: Phrase
    wrong: Phrase
    weight: Weight | None = None  # None makes it wherever it can be made
    type: Name | None = None  # None is the language's type for misspellings
    rule: Name = "confusion"
    also_right: bool = False  # the wrong phrase is right elsewhere, so sentences that hold it stay in the corpus
    guarded: bool = False  # leave names alone, and refuse results that the corpus or the word list knows
    explanation: Explanation | None = None

    @property
    def label(self) -> str:
        """What its counts are reported under."""
        return f"{self.right} > {self.wrong}"


class Example(Strict):
    right: str
    wrong: str


class EvidenceNeeded(Strict):
    """What the corpus's counts must show of a new pair of neighbours, beside the pair that it replaces."""

    side: Literal["either", "left", "right", "both"] = "either"
    old: Weight = 8  # the old pair is seen at least this often
    ratio: Share = 0.01  # the new pair is seen at most this share as often
    expected: Weight = 1  # chance alone would have shown the new pair at least this often


class PatternEntry(Strict):
    """One `[[patterns]]` table. Entries that share a name are one rule. docs/reference/rules.md explains each key."""

    name: Name
    type: Name
    explanation: Explanation | None = None
    match: list[str] = []
    confusions: list[str] = []
    example: Example | None = None
    weight: Weight | None = None
    reach: Annotated[float, Field(gt=0, le=100)] | None = None
    rate: Share = 1
    guard: Literal["none", "words", "unattested", "unsaid"] = "words"
    evidence: EvidenceNeeded = Field(default_factory=EvidenceNeeded)
    names: bool = False
    whole_words: bool = True
    unless: str = ""
    also_right: bool = False

    @field_validator("match", "confusions", mode="before")
    @classmethod
    def _allow_one_line(cls, lines: object) -> object:
        return [lines] if isinstance(lines, str) else lines

    @model_validator(mode="after")
    def _need_lines(self) -> Self:
        if not self.match and not self.confusions:
            raise ValueError("needs `match` or `confusions`")
        return self


class Substitution(Strict):
    """One `[[substitutions]]` table: a rule of dense noise. docs/reference/noise.md explains each key."""

    name: Name
    type: Name | None = None  # None is the language's type for misspellings
    explanation: Explanation | None = None
    words: dict[Phrase, Chances] = {}
    letters: dict[Phrase, Chances] = {}
    accents: dict[Phrase, Chances] = {}
    action: Literal["join", "split", "lower"] | None = None
    names: bool = True

    @model_validator(mode="after")
    def _need_a_change(self) -> Self:
        if bool(self.words or self.letters or self.accents) == bool(self.action):
            raise ValueError("needs either an `action`, or tables of `words`, `letters` or `accents`")
        return self


class Noise(Strict):
    """One `[[noise]]` table: a kind of noisy text, with a rate for each word."""

    share: Share = 1  # of the rows with errors
    rates: Annotated[dict[str, Share], Field(min_length=1)]  # by rule: the chance that it is tried on a word
    strength: tuple[Share, Share] = (1, 1)  # each row draws one between these, by which the rates are multiplied
    stretch: Annotated[float, Field(ge=1)] | None = None  # the mean words in a noisy stretch, and in a clean one
    with_errors: Share = 0  # the share of its rows that also get the errors of `[types]`

    @field_validator("strength", mode="before")
    @classmethod
    def _allow_one_number(cls, strength: object) -> object:
        return (strength, strength) if isinstance(strength, int | float) else strength


class RuleFile(Strict):
    """What a language's file of rules holds. A recipe may hold the same."""

    sets: dict[str, str] = {}
    synonyms: list[str] = []
    patterns: list[PatternEntry] = []


class Recipe(Strict):
    """docs/reference/recipes.md explains each key."""

    format_version: Literal[1, 2]
    lang: str
    size: Annotated[int, Field(ge=1)] | None = None
    clean: Share
    errors_per_sentence: Annotated[list[Weight], Field(min_length=1, max_length=MOST_ERRORS)]
    # Recipes that were stored before there were these two have None.
    longest_sentence: Annotated[int, Field(ge=10, le=LONGEST_SENTENCE)] | None = None  # syllables or characters
    usual_length: Annotated[int, Field(ge=5)] | None = None  # tokens. A longer sentence gets more errors
    variants: Annotated[int, Field(ge=1, le=MOST_VARIANTS)]
    types: dict[str, Weight]
    rules: dict[str, Weight]
    splits: Splits
    dictionary: DictionaryOptions
    confusions: list[Confusion] = []
    sets: dict[str, str] = {}
    synonyms: list[str] = []
    patterns: list[PatternEntry] = []
    substitutions: list[Substitution] = []
    noise: list[Noise] = []
    protect: list[Phrase] = []
    generators: dict[Name, Share] = {}  # a recipe never names code: the caller passes it under these names

    @field_validator("noise", "substitutions", mode="before")
    @classmethod
    def _allow_one_table(cls, tables: object) -> object:
        return [tables] if isinstance(tables, dict) else tables

    @model_validator(mode="after")
    def _allow_some_error(self) -> Self:
        for key, weights in (("errors_per_sentence", self.errors_per_sentence), ("types", self.types.values())):
            if not sum(weights):
                raise ValueError(f"{key}: at least one weight must be above 0")
        if round(sum(self.generators.values()), 6) > 1:
            raise ValueError("generators: the shares add up to more than 1")
        if round(sum(noise.share for noise in self.noise), 6) > 1:
            raise ValueError("noise: the shares add up to more than 1")
        return self

    def rows_of(self, split: str) -> int | None:
        """How many rows a split should have. None takes every sentence."""
        return self.size if split == "train" else getattr(self.splits, split).rows

    def clean_of(self, split: str) -> float:
        """The share of a split's rows that are left without errors."""
        held_out_share = None if split == "train" else getattr(self.splits, split).clean
        return self.clean if held_out_share is None else held_out_share

    def type_shares(self) -> dict[str, float]:
        """Each type's share of the errors, without the types that weigh nothing."""
        total = sum(self.types.values())
        return {name: weight / total for name, weight in self.types.items() if weight}
