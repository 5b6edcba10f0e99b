"""What each rule made and was refused, and what a user should be told of that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from gecforge.pipelines.generators.catalogue import built_in_rules, noise_rules, rule_weights, share_with_usual_errors
from gecforge.pipelines.generators.own_rules import own_rules
from gecforge.pipelines.languages.protocol import language, scripts_of
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import RuleCounts
from gecforge.schemas.recipe import Recipe

_MOST_NAMED = 10  # rules in one line
_ENOUGH_EXPECTED = 20  # errors. With fewer, a rule may fall short by chance
_FAR_OFF = 1.6  # times more or fewer errors than a rule's weight asks for
_BY_CHANCE = 3  # standard deviations

# A generator's answers are counted under (ANSWERS, its name, their fault or FIT).
ANSWERS = "answers"
FIT = "fit"


def _asked(recipe: Recipe) -> Iterator[tuple[str, str, float | None]]:
    """The type, label and weight of each rule that the recipe allows."""
    for noise in noise_rules(recipe):
        yield noise.type or language(recipe.lang).CONFUSED_TYPE, noise.name, None
    if not share_with_usual_errors(recipe):
        return
    for rule, weight in zip(built_in_rules(recipe.lang), rule_weights(recipe).tolist(), strict=True):
        if weight and recipe.types.get(rule.type) and sum(recipe.generators.values()) < 1:
            yield rule.type, rule.name, weight
    for entry in own_rules(recipe):
        if entry.weight != 0:
            yield entry.type, entry.label, entry.weight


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


def _answers_by_generator(counts: Mapping[tuple[str, ...], int]) -> dict[str, Counter[str]]:
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for key, count in sorted(counts.items()):
        if key[0] == ANSWERS:
            answers[key[1]][key[2]] = count
    return answers


def _dropped_line(name: str, answers: Counter[str]) -> str:
    faults = _listing([f"{fault} {count:,}" for fault, count in answers.most_common() if fault != FIT])
    dropped = answers.total() - answers[FIT]
    return f"generator {name}: {dropped:,} of its {answers.total():,} answers were dropped ({faults})"


def dropped_answers(counts: Mapping[tuple[str, ...], int]) -> list[str]:
    """A line for each generator that gave unfit answers, from the sum of `Injector.counts`."""
    by_generator = _answers_by_generator(counts).items()
    return [_dropped_line(name, answers) for name, answers in by_generator if answers[FIT] < answers.total()]


def check_generators(counts: Mapping[tuple[str, ...], int], *, is_final: bool = True) -> None:
    """Raise GecforgeError if most of a generator's answers were unfit.

    While more are to come, they must be more than half by a margin that chance does not explain.
    """
    for name, answers in _answers_by_generator(counts).items():
        margin = 0 if is_final else _BY_CHANCE * answers.total() ** 0.5
        if answers.total() - 2 * answers[FIT] > margin:
            raise GecforgeError(
                f"{_dropped_line(name, answers)}. It must return the sentences in the order given, "
                "each with its errors and nothing else"
            )


def _far_from_weight(recipe: Recipe, rules: Mapping[str, RuleCounts]) -> Iterator[str]:
    """The rules whose share of their type's errors is not the one asked for, the furthest off first."""
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for error_type, label, weight in _asked(recipe):
        if weight and label in rules:
            weights[error_type][label] += weight
    misses = []
    for error_type, of_type in weights.items():
        errors = sum(rules[label].made for label in of_type)
        total_weight = sum(of_type.values())
        for label, weight in of_type.items():
            made = rules[label].made
            expected = errors * weight / total_weight
            if made and expected >= _ENOUGH_EXPECTED and not 1 / _FAR_OFF < made / expected < _FAR_OFF:
                line = f"{label} ({made / errors:.1%} of {error_type}, not {expected / errors:.1%})"
                misses.append((-abs(made - expected), line))
    return (line for _, line in sorted(misses))


def own_labels(recipe: Recipe) -> list[str]:
    """The names under which the recipe's own rules and generators are counted."""
    own_noise = (rule.name for rule in recipe.substitutions)
    return [*(rule.label for rule in own_rules(recipe)), *own_noise, *recipe.generators]


def remarks(recipe: Recipe, rules: Mapping[str, RuleCounts], also_named: Iterable[str] = ()) -> list[str]:
    """Plain lines on the recipe's own rules, on rules that made nothing, and on weights that were not met."""
    named = dict.fromkeys([*own_labels(recipe), *also_named])
    made = [
        f"{label} ({rules[label].made:,}; refused {rules[label].refused:,})"
        for label in named
        if label in rules and rules[label].made
    ]
    scripts = scripts_of(recipe.lang)
    may_be_idle = scripts.SECOND_RULES if scripts else ()
    idle = [
        f"{label} (refused {rules[label].refused:,})" if rules[label].refused else label
        for label in dict.fromkeys([*named, *rules])
        if label in rules and not rules[label].made and label not in may_be_idle
    ]
    far_off = list(_far_from_weight(recipe, rules))
    lines = {"Made": made, "Made nothing": idle, "Weights not met, since some rules found too few sites": far_off}
    return [f"{title}: {_listing(items)}" for title, items in lines.items() if items]
