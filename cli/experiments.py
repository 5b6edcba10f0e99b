"""Commands that train several models and compare them."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import gecforge
from gecforge.cli.options import Out, with_options
from gecforge.cli.score import Split
from gecforge.cli.training import showing_phases

_PAPER_TABLES = {
    "comparison": "The Vietnamese paper's table of networks, and its plot.",
    "ablation": "The Vietnamese paper's table of its network's parts, and its plot.",
    "scaling": "The Vietnamese paper's curves of scores by training rows.",
    "correction": "The Chinese paper's table, and its plot.",
}

experiment = Typer(
    help="Compare recipes, or make one of the papers' tables. A run that was stopped goes on when it is repeated.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _run(name: str, data: list[str], **options: Any) -> list[Any]:
    run = gecforge.experiment  # First, since this names the extra to install if it is missing.
    with showing_phases():
        return run(name, data, **options)


@experiment.command()
@with_options(
    rows=Annotated[int | None, Option(min=1, help="Training rows for each model.  [default: the config's]")],
    config=Annotated[str | None, Option(metavar="NAME|FILE", help="The model.  [default: recipes]")],
    seeds=(Annotated[int, Option(min=1, help="Models to train on each recipe, and average.")], 1),
    false_alarms=(Annotated[float, Option(help="The share of right sentences that each model may mark.")], 0.05),
    type_column=Annotated[
        str | None, Option(metavar="NAME|N", help="The column of --gold that has each pair's kind of mistake.")
    ],
    split=Split,
)
@with_options("format", "text_column", "target_column", "no_header")
@with_options(
    encoding=(Annotated[str, Option(help="Of --gold, as are the five options above.")], "utf-8"),
    corpus_format=Annotated[str | None, Option(metavar="NAME", help="As build's --format.")],
    corpus_column=Annotated[str | None, Option(metavar="NAME|N", help="As build's --text-column.")],
    corpus_encoding=(Annotated[str, Option(help="As build's --encoding.")], "utf-8"),
    keep_script=(Annotated[bool, Option("--keep-script", help="Leave a Traditional Chinese corpus as it is.")], False),
)
def recipes(
    corpus: Annotated[list[str], Argument(metavar="CORPUS...", help="Clean text: files, folders or globs.")],
    recipe: Annotated[list[str], Option(metavar="NAME|FILE", help="A recipe to try. Repeat it for each.")],
    gold: Annotated[
        list[str], Option(metavar="PAIRS", help="Real mistakes, in any form that evaluate reads. May be repeated.")
    ],
    out: Out,
    *,
    generator: Annotated[
        list[str] | None, Option(metavar="NAME=FILE.py:FUNCTION", help="For the recipes that give it a share.")
    ] = None,
    backtranslate: Annotated[Path | None, Option(metavar="MODEL", help="For the recipes that give it a share.")] = None,
    **options: Any,
) -> None:
    """Train the same small model on each recipe, and say which teaches more."""
    from gecforge.pipelines.generators.functions import named_functions

    options["generators"] = named_functions(generator or ())
    options["backtranslator"] = gecforge.Backtranslator(backtranslate) if backtranslate else None
    results = _run("recipes", corpus, out=out, recipes=recipe, gold=gold, **options)
    from gecforge.modeling.experiments.recipe_results import report

    print(report(results), end="")


def _paper_table(name: str) -> Callable[..., None]:
    def command(
        data: Annotated[list[str], Argument(metavar="DATA...", help="Built datasets.")],
        out: Out,
        config: Annotated[
            str | None, Option(metavar="NAME|FILE", help="For the mBERT or MacBERT rows.  [default: see the docs]")
        ] = None,
        baseline: Annotated[str | None, Option(metavar="NAME|FILE", help="For the other rows.")] = None,
        glove: Annotated[Path | None, Option(metavar="FILE", help="Vectors for the GloVe rows of comparison.")] = None,
        gold: Annotated[Path | None, Option(metavar="FILE.m2", help="The test set of correction.")] = None,
        skip: Annotated[
            list[str] | None, Option(metavar="TEXT", help="Leave out the rows whose name holds this.")
        ] = None,
    ) -> None:
        results = _run(name, data, out=out, config=config, baseline=baseline, glove=glove, gold=gold, skip=skip or ())
        from gecforge.modeling.experiments.results import table

        print(table(results), end="")

    return command


for _name, _help in _PAPER_TABLES.items():
    experiment.command(_name, help=_help)(_paper_table(_name))
