"""Find a recipe, fill in what it leaves out, and check it against its language."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.errors import GecforgeError, invalid
from gecforge.schemas.recipe import RECIPE_FORMAT, Recipe

DEFAULT_LANGUAGE = "vi"
RecipeLike = str | os.PathLike[str] | Recipe


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GecforgeError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise GecforgeError(f"{path}: a recipe must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GecforgeError(f"{path}: not valid TOML: {error}") from None


def _built_in(lang: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((language(lang).FOLDER / "recipes").glob("*.toml"))}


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
        if not spoken.is_confusion(confusion.wrong, confusion.right):
            raise GecforgeError(
                f"{origin}: confusions: {confusion.wrong!r} is not a misspelling of one {spoken.NAME} syllable "
                f"{confusion.right!r}"
            )
    if not sum(recipe.rules.values()) + sum(confusion.weight for confusion in recipe.confusions):
        raise GecforgeError(f"{origin}: rules: at least one weight must be above 0")


def load_recipe(recipe: RecipeLike, lang: str | None = None, **overrides: object) -> Recipe:
    """A built-in recipe by its name, or a TOML file. Overrides that are None are ignored."""
    built_in = _built_in(lang or DEFAULT_LANGUAGE)
    origin: object = "the recipe"
    if isinstance(recipe, Recipe):
        own = recipe.model_dump()
    elif str(recipe) in built_in or Path(recipe).exists():
        own = _read(built_in.get(str(recipe), Path(recipe)))
        origin = recipe
    else:
        raise GecforgeError(f"{recipe}: no such recipe file; the built-in recipes are: {', '.join(built_in)}")
    if own.get("format_version", RECIPE_FORMAT) != RECIPE_FORMAT:
        raise GecforgeError(f"{origin}: format_version: this gecforge reads format {RECIPE_FORMAT}; upgrade it")
    own_lang = str(own.get("lang", lang or DEFAULT_LANGUAGE))
    if lang and own_lang != lang:
        raise GecforgeError(f"{origin}: the recipe is for {own_lang}, not for {lang}")
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        loaded = Recipe.model_validate(_filled(own, _read(_built_in(own_lang)["default"])) | given)
    except ValidationError as error:
        raise invalid(origin, error) from None
    _check(loaded, origin)
    return loaded
