"""The table of commands. Each command imports what it needs when it runs, so that --help is quick."""

from typing import Annotated

import typer

import gecforge
from gecforge.cli import checking, corrupt, crawl, data, experiments, pairs, releases, score, training

app = typer.Typer(
    help="Make labelled grammatical errors from clean text.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"gecforge {gecforge.__version__}")
        raise typer.Exit


@app.callback()
def _options_of_the_program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declare the options that come before a command."""


app.command()(crawl.crawl)
app.command()(data.build)
app.command()(data.cluster)
app.command()(corrupt.corrupt)
app.command()(data.show)
app.command("import")(pairs.import_pairs)
app.command()(pairs.learn)
app.command()(score.score)
app.add_typer(training.train, name="train")
app.command()(checking.evaluate)
app.command()(checking.detect)
app.command()(checking.correct)
app.add_typer(experiments.experiment, name="experiment")
app.command()(data.export)
app.command()(releases.publish)
app.command()(releases.restore)
