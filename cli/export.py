"""The command that prints a dataset in another format."""

import sys
from typing import Annotated

from typer import Argument, Option


def export(
    folder: Annotated[str, Argument(metavar="DIR", help="A dataset.")],
    format: Annotated[
        str, Option("--format", "-f", help="m2, conll, tsv or jsonl; or source or target, for line-aligned files.")
    ],
    split: Annotated[str | None, Option(help="[default: the first, usually train]")] = None,
) -> None:
    """Print one split in another format."""
    from gecforge.pipelines.dataset.exporting import export_utf8

    sys.stdout.buffer.writelines(export_utf8(folder, format, split))
