"""Commands that read sentences which people corrected."""

from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.options import Encoding, Exclude, License, Out, Overwrite, Source
from gecforge.cli.reading import Format, NoHeader, TargetColumn, TextColumn
from gecforge.schemas.build_options import KEEP_SCRIPT_HELP

Pairs = Annotated[
    list[str], Argument(metavar="PAIRS...", help="Wrong and corrected sentences: a table, JSON, M2 or CGED.")
]
PairsLang = Annotated[str | None, Option(metavar="CODE", help="vi or zh.  [default: the pairs' own]")]


def import_pairs(
    pairs: Pairs,
    out: Out,
    lang: PairsLang = None,
    split: Annotated[str, Option(help="train, validation or test.")] = "train",
    validation: Annotated[int, Option(min=0, metavar="N", help="Set this many pairs aside for validation.")] = 0,
    changed_only: Annotated[bool, Option("--changed-only", help="Drop pairs whose two sides are the same.")] = False,
    longest: Annotated[int | None, Option(min=1, metavar="N", help="Drop pairs with more characters a side.")] = None,
    exclude: Exclude = None,
    keep_script: Annotated[bool, Option("--keep-script", help=KEEP_SCRIPT_HELP)] = False,
    format: Format = None,
    text_column: TextColumn = None,
    target_column: TargetColumn = None,
    no_header: NoHeader = False,
    encoding: Encoding = "utf-8",
    source: Source = None,
    license: License = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn corrected sentences into a dataset."""
    from gecforge.cli.display import print_summary

    manifest = gecforge.import_pairs(
        pairs,
        out=out,
        lang=lang,
        split=split,
        validation=validation,
        changed_only=changed_only,
        longest=longest,
        exclude=exclude or (),
        keep_script=keep_script,
        format=format,
        text_column=text_column,
        target_column=target_column,
        no_header=no_header,
        encoding=encoding,
        source=source,
        license=license,
        overwrite=overwrite,
    )
    print_summary(manifest, out)
