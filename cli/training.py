"""Commands that train models."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import gecforge
from gecforge.cli.options import with_options

Data = Annotated[
    list[str], Argument(metavar="DATA...", help="Built or imported datasets. Name one twice to double it.")
]
ModelOut = Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The folder to write.")]
Config = Annotated[
    str | None, Option(metavar="NAME|FILE", help="gpu, laptop, paper, tiny, or a TOML file.  [default: by hardware]")
]
Minutes = Annotated[float | None, Option(help="A time budget.")]
FreshErrors = Annotated[
    bool | None,
    Option(
        "--fresh-errors/--stored-errors",
        help="Draw new errors for built datasets in every epoch, or not.  [default: the config's]",
    ),
]

_with_run_options = with_options("overwrite", minutes=Minutes, seed=int | None, fresh_errors=FreshErrors)

_FEWEST_USEFUL_ROWS = 5000  # A dataset under this size is taken for a trial.

train = Typer(help="Train a model on datasets.", no_args_is_help=True, rich_markup_mode=None)


def _too_few_rows(training_rows: int, validation_rows: int) -> str:
    """Why a score from a handful of rows should not be believed, and what to do next."""
    doubt = f"That score says little: it comes from only {validation_rows} of the dataset's rows."
    if training_rows >= _FEWEST_USEFUL_ROWS:
        return f"{doubt} Build or import with more validation rows."
    return (
        f"{doubt}\n{training_rows:,} training rows are enough to try the commands. For a model that catches real "
        "errors, run `gecforge build` on 100,000 sentences or more."
    )


@contextmanager
def showing_phases() -> Iterator[None]:
    """Show on standard error what the models' code is doing. Of the processes that torchrun starts, the first does."""
    from gecforge.cli.display import status_line
    from gecforge.modeling.phases import watched

    if os.environ.get("RANK", "0") != "0":
        yield
        return
    with status_line() as show, watched(show, lambda line: print(line, file=sys.stderr)):
        yield


def _train(function: Callable[..., Any], data: list[str], out: Path, **options: Any) -> None:
    from gecforge.storage.model_card import sharing_warning

    with showing_phases():
        state = function(data, out=out, **options)
    if state.best is None:  # Of several processes, only the first reports.
        return
    effort = f"{state.rows:,} rows in {state.seconds:,.0f} s"
    print(f"Wrote {out}: validation {state.measure} {state.best:.1f}, after {effort}.")
    if not state.has_telling_score:
        print(_too_few_rows(state.training_rows, state.validation_rows))
    if warning := sharing_warning(out):
        print(warning)


@train.command()
@_with_run_options
def detector(
    data: Data,
    out: ModelOut,
    config: Config = None,
    second_opinion: Annotated[
        str | None, Option(metavar="NAME|DIR|none", help="In place of the config's pretrained masked model.")
    ] = None,
    **options: Any,
) -> None:
    """Train the Vietnamese checker. A run that was stopped goes on when the command is repeated."""
    _train(gecforge.train_detector, data, out, config=config, second_opinion=second_opinion, **options)


@train.command()
@_with_run_options
def corrector(
    data: Data,
    out: ModelOut,
    config: Config = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME|DIR", help="In place of the config's pretrained model.")
    ] = None,
    start_from: Annotated[Path | None, Option(metavar="MODEL", help="Train this model further.")] = None,
    reverse: Annotated[bool, Option("--reverse", help="Learn to make errors, for build --backtranslate.")] = False,
    **options: Any,
) -> None:
    """Train the Chinese corrector. A run that was stopped goes on when the command is repeated."""
    options |= {"encoder": encoder, "start_from": start_from, "reverse": reverse}
    _train(gecforge.train_corrector, data, out, config=config, **options)
