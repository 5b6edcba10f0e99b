"""The command that puts errors into a user's own lines."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.options import RECIPE_HELP, Encoding, Generators, Json, Lang


def corrupt(
    file: Annotated[Path | None, Argument(help="A sentence or a paragraph a line.  [default: standard input]")] = None,
    lang: Lang = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help=f"{RECIPE_HELP}  [default: default]")] = None,
    rule: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Try one rule: make one error by it in each sentence that has a site, or try noise on each word.",
        ),
    ] = None,
    generator: Generators = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    epoch: Annotated[int, Option(min=0, help="Each epoch gives another variant of every line.")] = 0,
    dictionary: Annotated[
        str | None, Option(metavar="DIR", help="Draw as this build did: its dictionary, and its recipe and seed.")
    ] = None,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Put errors into text: one line out for each line in."""
    from gecforge.pipelines.generators.assumed_language import OtherLanguage
    from gecforge.pipelines.generators.trying import Trial
    from gecforge.pipelines.readers.streaming import line_batches

    if json:  # Plain lines need not wait for these imports.
        from gecforge.cli.display import print_json
        from gecforge.pipelines.dataset.viewing import named_rows

    if rule and generator:
        raise gecforge.GecforgeError("--rule makes every error by one rule, so --generator could make none")
    trial = Trial(lang=lang, recipe=recipe, seed=seed, dictionary=dictionary, rule=rule, generators=generator or [])
    try:
        for lines in line_batches(file, encoding):
            rows = trial.rows(lines, epoch)
            if json:
                print_json(named_rows(rows))
            else:
                print(*rows["text"].to_pylist(), sep="\n", flush=True)
        remarks = trial.remarks()
    except OtherLanguage as error:
        raise gecforge.GecforgeError(f"{file or 'standard input'}: {error}") from None
    for remark in remarks:
        print(remark, file=sys.stderr)
