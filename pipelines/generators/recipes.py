"""Find a recipe, fill in what it leaves out, and check it against its language."""

from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from gecforge.pipelines.generators.catalogue import (
    built_in_rules,
    default_settings,
    known_substitutions,
    own_weights,
    share_with_usual_errors,
    type_weights,
    types_of,
)
from gecforge.pipelines.generators.noise.checks import check_noise
from gecforge.pipelines.generators.own_rules import own_rules
from gecforge.pipelines.generators.patterns.examples import failed_examples
from gecforge.pipelines.languages.notation import confusion_pattern
from gecforge.pipelines.languages.protocol import Language, language, reader_languages
from gecforge.pipelines.languages.rule_files import invalid_rules, place_of, place_of_key, reading, recipe_rules
from gecforge.pipelines.languages.word_sets import plain
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import RECIPE_FORMAT, Confusion, Noise, Recipe
from gecforge.storage.paths import PathLike, read_settings

DEFAULT_LANGUAGE = "vi"
RecipeLike = PathLike | Recipe
_WHOLE_TABLES = ("types", "rules")
_MOST_OWN_TYPES = 100
_SCORE_ROWS = ("any", "typed")
_TYPO_LIKENESS = 0.85  # A new type whose name is this like another's is taken for a slip.


def _filled(given: dict[str, Any], default: dict[str, Any]) -> dict[str, Any]:
    """Tables of options are filled key by key. A table of weights is a whole mix, and replaces the default's."""
    filled = default | given
    for key, value in given.items():
        if key not in _WHOLE_TABLES and isinstance(value, dict) and isinstance(default.get(key), dict):
            filled[key] = _filled(value, default[key])
    return filled


def _confusion_from_format_1(confusion: Confusion, lang: Language) -> Confusion:
    """Format 1 guarded its confusions, named each by the rule that explains it, and dropped no sentence for one.

    It took only single syllables or short Chinese words, each with a weight. Anything else has no old meaning to keep.
    """
    if confusion.weight is None or " " in plain(confusion.right) or " " in plain(confusion.wrong):
        return confusion
    error_type, rule = lang.classify(confusion.wrong, confusion.right, ("", ""))
    old_meaning = {"guarded": True, "also_right": True, "rule": rule if error_type == lang.CONFUSED_TYPE else "other"}
    return confusion.model_copy(update=old_meaning | confusion.model_dump(exclude_defaults=True))


def _migrated(recipe: Recipe) -> Recipe:
    if recipe.format_version == RECIPE_FORMAT:
        return recipe
    confusions = [_confusion_from_format_1(confusion, language(recipe.lang)) for confusion in recipe.confusions]
    return recipe.model_copy(update={"format_version": RECIPE_FORMAT, "confusions": confusions})


def _check_own_types(recipe: Recipe, origin: object) -> None:
    built_in = language(recipe.lang).TYPES
    own = types_of(recipe)[len(built_in) :]
    if len(own) > _MOST_OWN_TYPES:
        raise GecforgeError(f"{origin}: its rules name {len(own)} types of their own; the limit is {_MOST_OWN_TYPES}")
    for name in own:
        if name in _SCORE_ROWS:
            raise GecforgeError(
                f"{place_of(origin, name)}: a type cannot be named {name!r}, which scores use for totals"
            )
        for meant in get_close_matches(name.lower(), built_in, 1, _TYPO_LIKENESS):
            cause = f"unknown type {name!r}; write {meant!r}, or give a type of your own a name that is less like it"
            raise GecforgeError(f"{place_of(origin, name)}: {cause}")


def _check_names(recipe: Recipe, origin: object) -> None:
    _check_own_types(recipe, origin)
    rule_names = [rule.name for rule in built_in_rules(recipe.lang)]
    for table, known in (("types", types_of(recipe)), ("rules", rule_names)):
        if unknown := [name for name in getattr(recipe, table) if name not in known]:
            where = place_of_key(origin, (table, unknown[0]))
            if table == "rules" and unknown[0] in {rule.name for rule in known_substitutions(recipe)}:
                raise GecforgeError(f"{where}: {unknown[0]} is a rule of noise; give it a rate in a [[noise]] table")
            raise GecforgeError(f"{where}: {table}.{unknown[0]}: unknown key; choose from: {', '.join(known)}")


def _check_phrases(recipe: Recipe, origin: object) -> None:
    if not all(phrase.strip() for phrase in recipe.protect):
        raise GecforgeError(f"{place_of_key(origin, ['protect'])}: protect: a phrase cannot be only spaces")
    for confusion in recipe.confusions:
        if not confusion.right.strip() or plain(confusion.wrong) in ("", plain(confusion.right)):
            with reading(origin, confusion.wrong):
                confusion_pattern(confusion.right, confusion.wrong)


def _check_weights(recipe: Recipe, origin: object) -> None:
    weighed = {name for name, weight in type_weights(recipe).items() if weight}
    has_unweighted = any(rule.weight is None for rule in own_rules(recipe))
    if not weighed & recipe.type_shares().keys() and not has_unweighted and not recipe.generators:
        if recipe.type_shares().keys() <= {rule.type for rule in recipe.substitutions}:
            raise GecforgeError(
                f"{origin}: types: its types have only rules of noise, which need no [types]; delete it"
            )
        raise GecforgeError(f"{origin}: rules: at least one weight must be above 0")


def _check_explanations(recipe: Recipe, origin: object) -> None:
    known = reader_languages(recipe.lang)
    for entries in (recipe.confusions, recipe.patterns, recipe.substitutions):
        for given in (entry.explanation for entry in entries if isinstance(entry.explanation, dict)):
            for code in (code for code in given if code not in known):
                cause = f"explanation: unknown language {code!r}; choose from: {', '.join(known)}"
                raise GecforgeError(f"{place_of(origin, given[code])}: {cause}")


def _check_file(recipe: Recipe, path: object) -> None:
    """What a file's writer should be told at once, and a program that varies a loaded recipe need not hear again."""
    if recipe.clean == 1 and recipe.variants > 1:
        raise GecforgeError(f"{path}: clean = 1 leaves every row as it is, so variants must be 1")
    for name, weight in own_weights(recipe).items():
        if weight and name not in recipe.types:
            raise GecforgeError(f"{path}: some of its own rules have the type {name}, which [types] gives no weight")
    rated = {name for kind in recipe.noise for name in kind.rates}
    for rule in recipe.substitutions:
        if rule.name not in rated:
            raise GecforgeError(f"{place_of(path, rule.name)}: no [[noise]] table has {rule.name} among its rates")
    if any(rule.weight != 0 for rule in own_rules(recipe)) and not share_with_usual_errors(recipe):
        cause = "every wrong row gets noise alone, so its confusions and patterns would never be made"
        raise GecforgeError(f"{path}: {cause}; lower a `share` of [[noise]], or set its `with_errors`")
    for entry, cause in failed_examples(language(recipe.lang), recipe_rules(recipe, path)):
        assert entry.settings.example
        raise GecforgeError(f"{place_of(path, entry.settings.example.wrong)}: {cause}")


def load_recipe(recipe: RecipeLike, lang: str | None = None, **overrides: object) -> Recipe:
    """A built-in recipe by its name, or a TOML file, in today's format. Overrides that are None are ignored."""
    origin: object = "the recipe" if isinstance(recipe, Recipe) else recipe
    if isinstance(recipe, Recipe):
        settings = recipe.model_dump()
    else:
        settings = read_settings(recipe, language(lang or DEFAULT_LANGUAGE).FOLDER / "recipes", "recipe")
    version = settings.setdefault("format_version", RECIPE_FORMAT)
    if not isinstance(version, int):
        raise GecforgeError(f"{origin}: format_version: write it as a number, without quotation marks")
    if version not in range(1, RECIPE_FORMAT + 1):
        raise GecforgeError(f"{origin}: format_version: this gecforge reads formats 1 to {RECIPE_FORMAT}; upgrade it")
    recipe_lang = str(settings.get("lang", lang or DEFAULT_LANGUAGE))
    if lang and recipe_lang != lang:
        raise GecforgeError(f"{origin}: the recipe is for {recipe_lang}, not for {lang}")
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        loaded = _migrated(Recipe.model_validate(_filled(settings, default_settings(recipe_lang)) | given))
    except ValidationError as error:
        raise invalid_rules(origin, error) from None
    _check_names(loaded, origin)
    _check_phrases(loaded, origin)
    recipe_rules(loaded, origin)
    _check_weights(loaded, origin)
    _check_explanations(loaded, origin)
    check_noise(loaded, origin)
    if version == RECIPE_FORMAT and not isinstance(recipe, Recipe) and "types" not in given:
        _check_file(loaded, origin)
    return loaded


def _is_named(confusion: Confusion, name: str) -> bool:
    """One that weighs 0 is tried only under its own name, however that is spaced or its accents are typed."""
    if ">" not in name:
        return name == confusion.rule and confusion.weight != 0
    return list(map(plain, name.split(">"))) == list(map(plain, confusion.label.split(">")))


def with_only_rule(recipe: Recipe, name: str) -> Recipe:
    """A recipe that makes one error by one rule wherever it can. A confusion is named "right > wrong"."""
    built_in = [rule for rule in built_in_rules(recipe.lang) if rule.name == name]
    confusions = [entry for entry in recipe.confusions if _is_named(entry, name)]
    banned = [entry for entry in recipe.confusions if entry.weight == 0 and not _is_named(entry, name)]
    patterns = [entry for entry in recipe.patterns if entry.name == name]
    if not built_in and not confusions and not patterns:
        of_noise = [rule.name for rule in known_substitutions(recipe)]
        if name in of_noise:
            noise = [Noise(rates={name: 1})]
            return recipe.model_copy(update={"clean": 0.0, "variants": 1, "generators": {}, "noise": noise})
        known = [*(rule.name for rules in (recipe.patterns, built_in_rules(recipe.lang)) for rule in rules), *of_noise]
        listing = ", ".join(dict.fromkeys(known))
        raise GecforgeError(f"unknown rule {name!r}; name a confusion as 'right > wrong', or one of: {listing}")
    only = {
        "clean": 0.0,
        "errors_per_sentence": [1.0],
        "usual_length": None,
        "variants": 1,
        "generators": {},
        "noise": [],
        "types": dict.fromkeys(types_of(recipe), 1.0),
        "rules": {rule.name: float(rule.name == name) for rule in built_in_rules(recipe.lang)},
        "confusions": [entry.model_copy(update={"weight": None}) for entry in confusions] + banned,
        "patterns": [entry.model_copy(update={"weight": None}) for entry in patterns],
    }
    return recipe.model_copy(update=only)
