"""The command that scores a system's output."""

from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.options import Encoding


def score(
    hypotheses: Annotated[str, Argument(help="A system's output, one line for each sentence of the gold.")],
    gold: Annotated[str, Argument(metavar="GOLD.m2")],
    segmentation: Annotated[
        str | None, Option(help="given, gold or characters.  [default: given if the output has spaces, else gold]")
    ] = None,
    encoding: Encoding = "utf-8",
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score corrections by MaxMatch."""
    from gecforge.cli.scores import print_corrections

    print_corrections(gecforge.score(hypotheses, gold, segmentation=segmentation, encoding=encoding), json)
