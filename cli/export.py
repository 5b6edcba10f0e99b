"""The command that prints a dataset in another format."""

import sys
from typing import Annotated

from typer import Argument, Option

import gecforge


def export(
    folder: Annotated[str, Argument(metavar="DIR", help="A dataset.")],
    format: Annotated[str, Option("--format", "-f", help="m2, conll, tsv or jsonl.")],
    split: Annotated[str | None, Option(help="[default: the first, usually train]")] = None,
) -> None:
    """Print one split in another format."""
    sys.stdout.buffer.writelines(map(str.encode, gecforge.export(folder, format, split)))
