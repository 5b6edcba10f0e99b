"""The command that puts errors into a user's own lines."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.options import RECIPE_HELP, Encoding, Json, Lang


def corrupt(
    file: Annotated[Path | None, Argument(help="One sentence a line.  [default: standard input]")] = None,
    lang: Lang = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help=f"{RECIPE_HELP}  [default: default]")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    epoch: Annotated[int, Option(min=0, help="Each epoch gives another variant of every line.")] = 0,
    dictionary: Annotated[
        str | None, Option(metavar="DIR", help="Draw as this build did: its dictionary, and its recipe and seed.")
    ] = None,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Put errors into text: one line out for each line in."""
    from gecforge.pipelines.readers.streaming import line_batches

    corruptor = gecforge.Corruptor(lang, recipe, seed, dictionary)
    for lines in line_batches(file, encoding):
        rows = corruptor(lines, epoch)
        if json:
            from gecforge.cli.display import print_json
            from gecforge.pipelines.dataset.viewing import named_rows

            print_json(named_rows(rows))
        else:
            print(*rows["text"].to_pylist(), sep="\n", flush=True)
