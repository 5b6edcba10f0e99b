"""Which recipes make only typos: errors that put one character for another, as a spelling corrector needs."""

from gecforge.pipelines.generators.catalogue import built_in_rules, rule_weights
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.recipe import Recipe


def rules_for_typos(lang: str) -> set[tuple[str, str]]:
    """The type and name of each rule of the recipe `spelling`."""
    return {(language(lang).CONFUSED_TYPE, name) for name in load_recipe("spelling", lang).rules}


def keeps_length(recipe: Recipe) -> bool:
    """Whether the recipe asks only for typos, in a language where they leave a sentence as long as it was."""
    lang = language(recipe.lang)
    if lang.IS_SPACED or {name for name, weight in recipe.types.items() if weight} != {lang.CONFUSED_TYPE}:
        return False
    weighted = zip(built_in_rules(recipe.lang), rule_weights(recipe).tolist(), strict=True)
    asked = {(rule.type, rule.name) for rule, weight in weighted if weight and rule.type == lang.CONFUSED_TYPE}
    return bool(asked) and asked <= rules_for_typos(recipe.lang)
