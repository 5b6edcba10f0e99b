"""What each rule made and was refused, and what a user should be told of that."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from gecforge.pipelines.generators.catalogue import built_in_rules, rule_weights
from gecforge.pipelines.generators.own_rules import own_rules
from gecforge.schemas.manifest import RuleCounts
from gecforge.schemas.recipe import Recipe

_MOST_NAMED = 10  # rules in one line
_ENOUGH_EXPECTED = 20  # errors. With fewer, a rule may fall short by chance
_FAR_OFF = 1.6  # times more or fewer errors than a rule's weight asks for


def _asked(recipe: Recipe) -> Iterator[tuple[str, str, float | None]]:
    """The type, label and weight of each rule that the recipe allows."""
    for rule, weight in zip(built_in_rules(recipe.lang), rule_weights(recipe).tolist(), strict=True):
        if weight and recipe.types.get(rule.type) and sum(recipe.generators.values()) < 1:
            yield rule.type, rule.name, weight
    for own in own_rules(recipe):
        yield own.type, own.label, own.weight


def rule_counts(recipe: Recipe, counts: Mapping[tuple[str, ...], int]) -> dict[str, RuleCounts]:
    """For each rule, confusion and generator that the recipe allows, from the sum of `Injector.counts`."""
    labels = [label for _, label, _ in _asked(recipe)] + list(recipe.generators)
    labels += sorted(key[1] for key in counts if key[0] == "rule-made")
    return {
        label: RuleCounts(made=counts.get(("rule-made", label), 0), refused=counts.get(("rule-refused", label), 0))
        for label in labels
    }


def _listing(items: list[str]) -> str:
    more = f", and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more


def _far_from_weight(recipe: Recipe, rules: Mapping[str, RuleCounts]) -> Iterator[str]:
    weights: Counter[tuple[str, str]] = Counter()
    for error_type, label, weight in _asked(recipe):
        if weight and label in rules:
            weights[error_type, label] += weight  # type: ignore[assignment]
    type_weights: Counter[str] = Counter()
    type_errors: Counter[str] = Counter()
    for (error_type, label), weight in weights.items():
        type_weights[error_type] += weight
        type_errors[error_type] += rules[label].made
    for (error_type, label), weight in weights.most_common():
        share = weight / type_weights[error_type]
        expected = share * type_errors[error_type]
        if expected >= _ENOUGH_EXPECTED and rules[label].made and not 1 / _FAR_OFF < rules[label].made / expected < _FAR_OFF:
            yield f"{label} ({rules[label].made / type_errors[error_type]:.1%} of {error_type}, not {share:.1%})"


def remarks(recipe: Recipe, rules: Mapping[str, RuleCounts], also_named: Iterable[str] = ()) -> list[str]:
    """Plain lines on the recipe's own rules, on rules that made nothing, and on weights that were not met."""
    own = dict.fromkeys([*(rule.label for rule in own_rules(recipe)), *recipe.generators, *also_named])
    made = [
        f"{label} ({rules[label].made:,}; refused {rules[label].refused:,})"
        for label in own
        if label in rules and rules[label].made
    ]
    idle = [
        f"{label} (refused {rules[label].refused:,})" if rules[label].refused else label
        for label in dict.fromkeys([*own, *rules])
        if label in rules and not rules[label].made
    ]
    far_off = list(_far_from_weight(recipe, rules))
    lines = {"Made": made, "Made nothing": idle, "Weights not met, since some rules found too few sites": far_off}
    return [f"{title}: {_listing(items)}" for title, items in lines.items() if items]
