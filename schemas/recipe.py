"""What a dataset should hold: how many errors, of which kinds, in which splits."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

RECIPE_FORMAT = 1
MOST_ERRORS, MOST_VARIANTS, LONGEST_CONFUSION = 10, 100, 15

Weight = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]


class Strict(BaseModel):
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
    right: str
    wrong: Annotated[str, Field(min_length=1, max_length=LONGEST_CONFUSION)]
    weight: Weight


class Recipe(Strict):
    """docs/recipes.md explains each key."""

    format_version: Literal[1]
    lang: str
    size: Annotated[int, Field(ge=1)] | None = None
    clean: Share
    errors_per_sentence: Annotated[list[Weight], Field(min_length=1, max_length=MOST_ERRORS)]
    variants: Annotated[int, Field(ge=1, le=MOST_VARIANTS)]
    types: dict[str, Weight]
    rules: dict[str, Weight]
    splits: Splits
    dictionary: DictionaryOptions
    confusions: list[Confusion] = []

    @model_validator(mode="after")
    def _allow_some_error(self) -> Self:
        for key, weights in (("errors_per_sentence", self.errors_per_sentence), ("types", self.types.values())):
            if not sum(weights):
                raise ValueError(f"{key}: at least one weight must be above 0")
        return self

    def rows_of(self, split: str) -> int | None:
        """How many rows a split should have. None takes every sentence."""
        return self.size if split == "train" else getattr(self.splits, split).rows

    def clean_of(self, split: str) -> float:
        own = None if split == "train" else getattr(self.splits, split).clean
        return self.clean if own is None else own

    def type_shares(self) -> dict[str, float]:
        return {name: weight / sum(self.types.values()) for name, weight in self.types.items() if weight}
