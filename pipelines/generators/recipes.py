"""Find a recipe, fill in what it leaves out, and check it against its language."""

from typing import Any

from pydantic import ValidationError

from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.recipe import RECIPE_FORMAT, Recipe
from gecforge.storage.paths import PathLike, read_settings

DEFAULT_LANGUAGE = "vi"
RecipeLike = PathLike | Recipe


def _read(recipe: PathLike, lang: str) -> dict[str, Any]:
    return read_settings(recipe, language(lang).FOLDER / "recipes", "recipe")


def _filled(own: dict[str, Any], default: dict[str, Any]) -> dict[str, Any]:
    """Tables of options are filled key by key. A table of weights is a whole mix, and replaces the default's."""
    filled = default | own
    for key, value in own.items():
        if key not in ("types", "rules") and isinstance(value, dict) and isinstance(default.get(key), dict):
            filled[key] = _filled(value, default[key])
    return filled


def _check(recipe: Recipe, origin: object) -> None:
    spoken = language(recipe.lang)
    for table, known in (("types", spoken.TYPES), ("rules", spoken.WEIGHTED_RULES)):
        if unknown := [name for name in getattr(recipe, table) if name not in known]:
            raise GecforgeError(f"{origin}: {table}.{unknown[0]}: unknown key; choose from: {', '.join(known)}")
    for confusion in recipe.confusions:
        if not spoken.confusion(confusion.wrong, confusion.right, ("", "")):
            raise GecforgeError(
                f"{origin}: confusions: {confusion.wrong!r} is not {spoken.CONFUSION} {confusion.right!r}"
            )
    if not sum(recipe.rules.values()) + sum(confusion.weight for confusion in recipe.confusions):
        raise GecforgeError(f"{origin}: rules: at least one weight must be above 0")


def load_recipe(recipe: RecipeLike, lang: str | None = None, **overrides: object) -> Recipe:
    """A built-in recipe by its name, or a TOML file. Overrides that are None are ignored."""
    origin: object = "the recipe"
    if isinstance(recipe, Recipe):
        own = recipe.model_dump()
    else:
        own, origin = _read(recipe, lang or DEFAULT_LANGUAGE), recipe
    if own.get("format_version", RECIPE_FORMAT) != RECIPE_FORMAT:
        raise GecforgeError(f"{origin}: format_version: this gecforge reads format {RECIPE_FORMAT}; upgrade it")
    own_lang = str(own.get("lang", lang or DEFAULT_LANGUAGE))
    if lang and own_lang != lang:
        raise GecforgeError(f"{origin}: the recipe is for {own_lang}, not for {lang}")
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        loaded = Recipe.model_validate(_filled(own, _read("default", own_lang)) | given)
    except ValidationError as error:
        raise invalid(origin, error) from None
    _check(loaded, origin)
    return loaded
