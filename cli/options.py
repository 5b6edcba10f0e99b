"""Options that several commands share."""

from typing import Annotated

from typer import Option

Out = Annotated[str, Option("--out", "-o", metavar="DIR", help="The folder to write.")]
Lang = Annotated[str | None, Option(metavar="CODE", help="vi or zh.  [default: the recipe's, or vi]")]
Encoding = Annotated[str, Option(help="For files with no byte-order mark, such as gb18030, cp1258 or utf-16-le.")]
TextColumn = Annotated[str, Option(help="The column or key that holds the text.")]
Source = Annotated[str | None, Option(help="The source of records that name none.")]
License = Annotated[str | None, Option("--license", "--licence", help="The licence of records that name none.")]
Exclude = Annotated[list[str] | None, Option(metavar="FILE", help="A test set, none of whose sentences may get in.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what an earlier run wrote there.")]
Json = Annotated[bool, Option("--json", help="Print each whole row as one line of JSON.")]
RECIPE_HELP = "default, or a TOML file. For vi also spelling and paper."
