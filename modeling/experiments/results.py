"""An experiment's results as a table and a plot."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.scores import Score
from gecforge.storage.ownership import Kind
from gecforge.storage.places import Place

_BLUE = "#7aa6d6"
_ORANGE = "#c2410c"


class Result(NamedTuple):
    """One row of a table. Without a score it was not run, and `setting` says why."""

    name: str
    setting: str
    paper: float | None  # the published F0.5
    score: Score | None = None
    rows: int | None = None  # of training data
    minutes: float | None = None  # of training
    types: dict[str, float] = {}  # noqa: RUF012 - never changed


def _cells(result: Result, types: Sequence[str]) -> list[str]:
    figures = ["", "", "", "not run"]
    if score := result.score:
        low, high = score.interval
        figures = [f"{rate:.1f}" for rate in (score.precision, score.recall, score.f1)]
        figures.append(f"{score.f05:.1f} ({low:.1f} to {high:.1f})")
    figures.append("" if result.paper is None else f"{result.paper:g}")
    figures += ["" if value is None else f"{value:.1f}" for value in (*map(result.types.get, types), result.minutes)]
    return [result.name, f"{result.rows:,}" if result.rows else "", *figures, result.setting]


def markdown_table(head: Sequence[str], rows: Sequence[Sequence[str]], *, is_aligned: bool = False) -> str:
    """Aligned, its columns also line up in a terminal."""
    lines = [[cell.replace("|", "\\|") for cell in cells] for cells in (head, ["---"] * len(head), *rows)]
    widths = [max(map(len, column)) * is_aligned for column in zip(*lines, strict=True)]
    return "".join(f"| {' | '.join(map(str.ljust, cells, widths))} |\n" for cells in lines)


def table(results: Sequence[Result]) -> str:
    """Give the results as a table in Markdown."""
    types = list(dict.fromkeys(name for result in results for name in result.types))
    head = ["Model", "Rows", "P", "R", "F1", "F0.5 (95% interval)", "Paper's F0.5", *types, "Minutes", "Setting"]
    return markdown_table(head, [_cells(result, types) for result in results])


def _error_bars(scores: Sequence[Score]) -> list[list[float]]:
    """Give the lengths of the bars below and above each F0.5."""
    return [[abs(score.interval[side] - score.f05) for score in scores] for side in (0, 1)]


def _draw_curves(axes: Any, results: Sequence[Result]) -> None:
    for name in dict.fromkeys(result.name for result in results):
        points = [(result.rows, result.score) for result in results if result.name == name and result.score]
        if points:
            rows, scores = zip(*points, strict=True)
            axes.errorbar(rows, [score.f05 for score in scores], _error_bars(scores), marker="o", capsize=3, label=name)
    axes.set(xlabel="Training rows", ylabel="F0.5")


def _draw_bars(axes: Any, results: Sequence[Result]) -> None:
    for row, result in enumerate(results):
        if result.score:
            axes.barh(row, result.score.f05, xerr=_error_bars([result.score]), color=_BLUE, capsize=3, label="this run")
        else:
            axes.text(1, row, "not run", va="center", color="grey")
        if result.paper is not None:
            axes.scatter(result.paper, row, marker="D", color=_ORANGE, zorder=3, label="the paper")
    names = [result.name for result in results]
    axes.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.6), xlabel="F0.5")
    axes.set_xlim(left=0)


def plot(results: Sequence[Result], title: str, path: Path) -> None:
    """Draw curves if a model was trained at several sizes, and otherwise bars."""
    from matplotlib.figure import Figure

    has_curves = len({result.name for result in results}) < len(results)
    figure = Figure(figsize=(7, 4 if has_curves else 1.4 + 0.35 * len(results)), layout="constrained")
    axes = figure.add_subplot()
    draw = _draw_curves if has_curves else _draw_bars
    draw(axes, results)
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))  # each label once
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(title)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def write_results(results: Sequence[Any], markdown: str, stem: Path) -> None:
    """Write STEM.md, and STEM.json with each named tuple as an object."""
    stem.with_suffix(".md").write_text(markdown, encoding="utf-8")
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    stem.with_suffix(".json").write_bytes(orjson.dumps(list(results), lambda record: record._asdict(), options))


def results_kind(name: str, fields: tuple[str, ...], suffixes: Sequence[str]) -> Kind:
    """Describe one experiment's results to `staged`. Others share their folder. Each JSON record has these fields."""

    def files_in(folder: Place) -> set[str]:
        path = folder / f"{name}.json"
        with suppress(OSError, ValueError, TypeError, RecursionError):
            if {tuple(record) for record in json.loads(path.read())} == {fields}:
                return {name + suffix for suffix in suffixes}
        raise GecforgeError(f"{path}: not the results of a gecforge experiment")

    return Kind("result", f"{name}.json", files_in, shares_folder=True)
