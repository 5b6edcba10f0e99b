"""Options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Option
from typer.models import OptionInfo

from gecforge.schemas.build_options import FLAGS, BuildOptions


def like_build(name: str) -> OptionInfo:
    """The option of `gecforge build` that has this name."""
    flag = FLAGS[name]
    names = flag.names or ["--" + name.replace("_", "-")]
    option: Any = Option(*names, help=flag.help, metavar=flag.metavar, min=flag.least, max=flag.most)
    return option


Out = Annotated[str, like_build("out")]
Lang = Annotated[str | None, like_build("lang")]
Encoding = Annotated[str, like_build("encoding")]
Overwrite = Annotated[bool, like_build("overwrite")]
Json = Annotated[bool, Option("--json", help="Print each whole row as one line of JSON.")]
Generators = Annotated[
    list[str] | None, Option(metavar="NAME=FILE.py:FUNCTION", help="A function that makes errors. May be repeated.")
]
RECIPE_HELP = FLAGS["recipe"].help

# The options that say how to read files of text, and files of pairs. docs/reference/inputs.md explains them.
READING_TEXT = ("format", "text_column", "no_header", "encoding")
READING_PAIRS = ("format", "text_column", "target_column", "no_header", "encoding")

Command = Callable[..., None]
_BUILD_PARAMETERS = signature(BuildOptions).parameters
_TARGET_COLUMN = Option(metavar="NAME|N", help="The column or key of the correction. Repeat it for several.")


def _declared(name: str, declaration: Any) -> Parameter:
    annotation, default = declaration if isinstance(declaration, tuple) else (declaration, None)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _shared(name: str) -> Parameter:
    if name == "target_column":  # A build reads no pairs, so this is not among its options.
        return _declared(name, Annotated[list[str], _TARGET_COLUMN])
    return _BUILD_PARAMETERS[name].replace(annotation=Annotated[FLAGS[name].type, like_build(name)])


def with_options(*names: str, **declarations: Any) -> Callable[[Command], Command]:
    """Give a command the options that it only passes on. It receives them in its `**options`.

    `names` are those of `build`. Any other is declared by its annotation, in a pair with its default unless None.
    """

    def decorate(command: Command) -> Command:
        own = [each for each in signature(command).parameters.values() if each.kind != Parameter.VAR_KEYWORD]
        added = [*map(_declared, declarations, declarations.values()), *map(_shared, names)]
        # Sorting by kind puts them before the command's keyword-only options, in --help too.
        parameters = sorted([*added, *own], key=lambda parameter: parameter.kind)
        command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return command

    return decorate
