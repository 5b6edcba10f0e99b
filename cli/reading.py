"""The options that say how files are read. docs/formats.md explains them."""

from typing import Annotated

from typer import Option

# The keys of pipelines.readers.formats.FORMATS, which is too slow to import for --help. A test keeps them equal.
FORMAT_NAMES = (
    "text, paragraphs, numbered, wikipedia, wikiextractor, conllu, "
    "jsonl, json, csv, tsv, parquet, m2, cged, conll, parallel"
)

Format = Annotated[
    str | None, Option("--format", metavar="NAME", help=f"One of: {FORMAT_NAMES}.  [default: each file's own]")
]
TextColumn = Annotated[
    str | None,
    Option(metavar="NAME|N", help="The column or key of the text; in pairs, of the wrong sentence. N counts from 1."),
]
TargetColumn = Annotated[
    list[str] | None, Option(metavar="NAME|N", help="The column or key of the correction. Repeat it for several.")
]
NoHeader = Annotated[bool, Option("--no-header", help="A table's first row is data, whatever it looks like.")]
