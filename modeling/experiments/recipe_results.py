"""What each recipe taught, beside the others, as records and as a table."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from gecforge.modeling.experiments.marking import ALL, Marking, RealMistakes
from gecforge.modeling.experiments.results import markdown_table
from gecforge.schemas.scores import compare, score


class Difference(NamedTuple):
    """One recipe's share of mistakes minus another's, in points, by a paired bootstrap over the sentences."""

    points: float
    interval: tuple[float, float]  # holds it with 95% confidence
    p_value: float  # two-sided
    differ: bool  # whether p is below 0.05


class Marked(NamedTuple):
    """How many of the mistakes of one type, or of all, a recipe's models marked."""

    mistakes: int
    percent: float
    interval: tuple[float, float]
    against: dict[str, Difference]  # by the name of each other recipe


class Run(NamedTuple):
    """How one model was trained, and what it marked."""

    model: str  # its folder, within the experiment's
    minutes: float  # of training
    fresh_errors: bool  # whether each epoch had new ones
    threshold: float
    false_alarms: float  # percent of the right sentences
    percent: float  # of all mistakes


class RecipeResult(NamedTuple):
    """What one recipe taught. With several seeds, `marked` is the mean of their models."""

    name: str
    dataset: str  # its folder, within the experiment's
    sentences: int  # in its training split
    rows: int  # that each model was trained on
    marked: dict[str, Marked]  # "all", and each type
    runs: list[Run]  # one for each seed


def marked_by(name: str, markings: Mapping[str, Sequence[Marking]], real: RealMistakes) -> dict[str, Marked]:
    """Score the recipe of this name, by type, against the others whose models did these markings."""
    marked = {}
    for error_type in real.types:
        counts = {recipe: real.counts(runs, error_type) for recipe, runs in markings.items()}
        comparisons = {other: compare(counts[name], counts[other]) for other in markings if other != name}
        against = {
            other: Difference(found.difference, found.interval, found.p_value, found.differ)
            for other, found in comparisons.items()
        }
        total = score(counts[name])
        marked[error_type] = Marked(total.gold // len(markings[name]), total.recall, total.interval, against)
    return marked


def _leaders(results: Sequence[RecipeResult], error_type: str) -> list[RecipeResult]:
    """List the best recipe, and then those that are not clearly behind it."""
    best, *others = sorted(results, key=lambda result: -result.marked[error_type].percent)
    return [best, *(other for other in others if not best.marked[error_type].against[other.name].differ)]


def _p(difference: Difference) -> str:
    return f"p = {difference.p_value:.{3 if difference.p_value < 0.1 else 2}f}"


def _type_cells(results: Sequence[RecipeResult], error_type: str) -> list[str]:
    leaders = _leaders(results, error_type)
    cells = [error_type, f"{results[0].marked[error_type].mistakes:,}"]
    for result in results:
        marked = result.marked[error_type]
        behind = marked.against.get(leaders[0].name)
        cells.append(f"{marked.percent:.1f} ({_p(behind)})" if behind else f"{marked.percent:.1f}")
    if len(results) > 1:
        cells.append(" or ".join(each.name for each in leaders) if len(leaders) < len(results) else "not clear")
    return cells


def _verdicts(results: Sequence[RecipeResult]) -> list[str]:
    """Give a sentence for each recipe but the best."""
    best = _leaders(results, ALL)[0]
    lines = []
    for name, lead in best.marked[ALL].against.items():
        low, high = lead.interval
        figures = f"{lead.points:.1f} points (95% interval {low:.1f} to {high:.1f}, {_p(lead)})"
        if lead.differ:
            lines.append(f"{best.name} teaches more than {name}, by {figures}.")
        else:
            lines.append(f"These pairs do not tell {best.name} from {name}: {best.name} leads by {figures}.")
    return lines


def _details(result: RecipeResult) -> str:
    low, high = result.marked[ALL].interval
    line = f"- {result.name}: {result.marked[ALL].percent:.1f}% (95% interval {low:.1f} to {high:.1f})"
    line += f", with {fmean(run.false_alarms for run in result.runs):.1f}% of the right sentences marked."
    if result.sentences < result.rows and not result.runs[0].fresh_errors:
        line += f" It is at a disadvantage, since it had to repeat the stored errors of {result.sentences:,} rows."
    if len(result.runs) > 1:
        line += f" By seed: {', '.join(f'{run.percent:.1f}' for run in result.runs)}."
    return line


def report(results: Sequence[RecipeResult]) -> str:
    """Give the table, each recipe's details and the verdicts, in Markdown."""
    title = f"Percent of real mistakes marked at equal false alarms, after {results[0].rows:,} training rows."
    head = ["Type", "Mistakes", *(result.name for result in results)]
    if len(results) > 1:
        title += "\nEach p is against the best of its line."
        head.append("Teaches more")
    table = markdown_table(
        head, [_type_cells(results, error_type) for error_type in results[0].marked], is_aligned=True
    )
    paragraphs = [title, table.rstrip(), "\n".join(map(_details, results)), "\n".join(_verdicts(results))]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
