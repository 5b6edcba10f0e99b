"""Refuse a recipe whose noise could not be made as it is written."""

from collections.abc import Iterator

from gecforge.pipelines.generators.catalogue import known_substitutions, noise_rules
from gecforge.pipelines.generators.noise.tables import LONGEST_PHRASE
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.languages.rule_files import place_of, place_of_key
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import BASIC_PLANE, normal_form
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe, Substitution

_MOST_RULES = 200


def _faults(lang: Language, rule: Substitution) -> Iterator[tuple[str, str]]:
    """Each key that could never match or be written, with the cause."""
    offsets = lang.tokenize(Text.of(list(rule.words))).offsets
    for phrase, tokens in zip(rule.words, (offsets[1:] - offsets[:-1]).tolist(), strict=True):
        if not 1 <= tokens <= LONGEST_PHRASE:
            yield phrase, f"a key of `words` has 1 to {LONGEST_PHRASE} words or marks"
    for key in rule.letters:
        letters = key.removeprefix("^").removesuffix("$")
        if letters.split() != [letters] or ord(letters[0]) >= BASIC_PLANE - 1:
            yield key, "a key of `letters` is part of one word, with no space"
    for key, chances in rule.accents.items():
        base = normal_form("NFD", key)[0]
        if len(normal_form("NFC", key)) > 1 or key == base or not base.islower():
            yield key, "a key of `accents` is one small letter with an accent; others belong in `letters`"
        if any(result and base not in normal_form("NFD", result) for result in chances):
            yield key, f"each of its results must keep the letter {base}; others belong in `letters`"
    for table in (rule.words, rule.letters, rule.accents):
        for key, chances in table.items():
            if any(map(str.isdigit, key)):
                yield key, "noise leaves alone every word that holds a digit"
            if not all(result.isprintable() and result == result.strip() for result in chances):
                yield key, "a result has no line break or tab, and no space at its ends"


def check_noise(recipe: Recipe, origin: object) -> None:
    """Raise GecforgeError, with the line of the first fault."""
    lang = language(recipe.lang)
    types: dict[str, str] = {}
    for rule in recipe.substitutions:
        for key, cause in _faults(lang, rule):
            raise GecforgeError(f"{place_of(origin, key)}: {rule.name}: {key!r}: {cause}")
        error_type = rule.type or lang.CONFUSED_TYPE
        if types.setdefault(rule.name, error_type) != error_type:
            cause = f"the rule {rule.name} has two types, {types[rule.name]} and {error_type}"
            raise GecforgeError(f"{place_of(origin, rule.name)}: {cause}")
    if not recipe.noise:
        return
    known = dict.fromkeys(rule.name for rule in known_substitutions(recipe))
    for number, kind in enumerate(recipe.noise):
        for name in (name for name in kind.rates if name not in known):
            choices = f"choose from: {', '.join(known)}" if known else "write it as a [[substitutions]] table"
            where = place_of_key(origin, ("noise", number, "rates"))
            raise GecforgeError(f"{where}: noise: unknown rule {name!r}; {choices}")
        if kind.share and not (max(kind.strength) and any(kind.rates.values())):
            where = place_of_key(origin, ("noise", number))
            raise GecforgeError(f"{where}: noise: at least one rate, and the strength, must be above 0")
    if len(noise_rules(recipe)) > _MOST_RULES:
        raise GecforgeError(f"{origin}: noise: it uses {len(noise_rules(recipe))} tables; the limit is {_MOST_RULES}")
