"""An experiment's results as a table and a plot."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gecforge.schemas.scores import Score


class Result(NamedTuple):
    """One row of a table. Without a score it was not run, and `setting` says why."""

    name: str
    setting: str
    paper: float | None  # the published F0.5
    score: Score | None = None
    rows: int | None = None  # of training data
    minutes: float | None = None  # of training
    types: dict[str, float] = {}  # noqa: RUF012 - never changed


def table(results: Sequence[Result]) -> str:
    """In Markdown."""
    types = list(dict.fromkeys(name for result in results for name in result.types))
    head = ["Model", "Rows", "P", "R", "F1", "F0.5 (95% interval)", "Paper's F0.5", *types, "Minutes", "Setting"]
    lines = [head, ["---"] * len(head)]
    for name, setting, paper, score, rows, minutes, by_type in results:
        figures = ["", "", "", "not run"]
        if score:
            figures = [f"{rate:.1f}" for rate in (score.precision, score.recall, score.f1)]
            figures.append(f"{score.f05:.1f} ({score.interval[0]:.1f} to {score.interval[1]:.1f})")
        figures.append("" if paper is None else f"{paper:g}")
        figures += ["" if value is None else f"{value:.1f}" for value in (*map(by_type.get, types), minutes)]
        lines.append([name, f"{rows:,}" if rows else "", *figures, setting.replace("|", "\\|")])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _plot(results: Sequence[Result], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(result.name for result in results))
    is_curves = len(names) < len(results)
    figure = Figure(figsize=(7, 4 if is_curves else 1.4 + 0.35 * len(names)), layout="constrained")
    axes = figure.add_subplot()
    for at, name in enumerate(names):
        own = [(result.rows, result.score) for result in results if result.name == name and result.score]
        scores = [score.f05 for _, score in own]
        errors = [[abs(score.interval[side] - score.f05) for _, score in own] for side in (0, 1)]
        if is_curves and own:
            axes.errorbar([rows or 0 for rows, _ in own], scores, errors, marker="o", capsize=3, label=name)
        elif own:
            axes.barh(at, scores, xerr=errors, color="#7aa6d6", capsize=3, label="this run")
        elif not is_curves:
            axes.text(1, at, "not run", va="center", color="grey")
    if is_curves:
        axes.set(xlabel="Training rows", ylabel="F0.5")
    else:
        published = [(result.paper, at) for at, result in enumerate(results) if result.paper is not None]
        axes.scatter(*zip(*published, strict=True), marker="D", color="#c2410c", zorder=3, label="the paper")
        axes.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.6), xlabel="F0.5")
        axes.set_xlim(left=0)
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(title)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def write_results(results: Sequence[Result], title: str, stem: Path) -> None:
    stem.with_suffix(".md").write_text(table(results), encoding="utf-8")
    records = [result._asdict() | {"score": result.score and result.score._asdict()} for result in results]
    stem.with_suffix(".json").write_text(json.dumps(records, indent=1) + "\n", encoding="utf-8")
    _plot(results, title, stem.with_suffix(".png"))
