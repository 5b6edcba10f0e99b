"""The options that say how files are read. docs/formats.md explains them."""

from typing import Annotated

from typer import Option

from gecforge.cli.options import like_build

Format = Annotated[str | None, like_build("format")]
NoHeader = Annotated[bool, like_build("no_header")]
TextColumn = Annotated[
    str | None,
    Option(metavar="NAME|N", help="The column or key of the text; in pairs, of the wrong sentence. N counts from 1."),
]
TargetColumn = Annotated[
    list[str] | None, Option(metavar="NAME|N", help="The column or key of the correction. Repeat it for several.")
]
