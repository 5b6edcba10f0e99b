"""Options that several commands share."""

from typing import Annotated, Any

from typer import Option
from typer.models import OptionInfo

from gecforge.schemas.build_options import FLAGS


def like_build(name: str) -> OptionInfo:
    """The option of `gecforge build` that has this name."""
    flag = FLAGS[name]
    option: Any = Option(*flag.names, help=flag.help, metavar=flag.metavar, min=flag.least, max=flag.most)
    return option


Out = Annotated[str, like_build("out")]
Lang = Annotated[str | None, like_build("lang")]
Encoding = Annotated[str, like_build("encoding")]
Source = Annotated[str | None, like_build("source")]
License = Annotated[str | None, like_build("license")]
Exclude = Annotated[list[str] | None, like_build("exclude")]
Overwrite = Annotated[bool, like_build("overwrite")]
Json = Annotated[bool, Option("--json", help="Print each whole row as one line of JSON.")]
RECIPE_HELP = FLAGS["recipe"].help
