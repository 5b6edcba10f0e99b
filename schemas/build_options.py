"""The options of a build, spelt out once. `gecforge.build` and `gecforge build` both take theirs from here."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from gecforge.schemas.exceptions import GecforgeError

if TYPE_CHECKING:
    from gecforge.schemas.recipe import Recipe

PathLike = str | os.PathLike[str]
# The keys of pipelines.readers.formats.FORMATS, which is too slow to import for --help. A test keeps them equal.
FORMAT_NAMES = (
    "text, paragraphs, numbered, wikipedia, wikiextractor, conllu, "
    "jsonl, json, csv, tsv, parquet, m2, cged, conll, parallel"
)
# Told of each finished task: its step, and its share of that step.
Progress = Callable[[str, float], None]
# Gives the `Finding`s of each document, whose every line is one sentence.
Checker = Callable[[list[str]], Sequence[Sequence[Any]]]


class StoredModel(Protocol):
    """The address of a model, which goes to the workers in its place."""

    folder: Path
    lang: str
    signature: str

    @property
    def most_workers(self) -> int:
        """How many a build starts by default, since each holds a copy of the model."""


class ErrorModel(StoredModel, Protocol):
    """A model that makes errors. Loaded, it is a generator, or the `ErrorSampler` of generators/sampled_rows.py."""

    def load(self) -> Any: ...


class ProofreadingModel(StoredModel, Protocol):
    """A model that finds errors and mends them."""

    checksum: str  # of all in its folder that its findings depend on
    types: list[str]  # of error; those of its language may be left out

    def load(self) -> Checker: ...


class Flag(NamedTuple):
    """How the command line offers an option."""

    help: str
    type: Any = str
    metavar: str | None = None
    names: tuple[str, ...] = ()  # by default, the option's own
    least: int | None = None
    most: int | None = None


def _option(default: Any, help: str, **flag: Any) -> Any:
    return field(default=default, metadata={"flag": Flag(help, **flag)})


@dataclass(frozen=True)
class BuildOptions:
    """docs/reference/build.md explains each."""

    inputs: PathLike | Iterable[PathLike] | None = None
    _: KW_ONLY
    out: PathLike = _option(MISSING, "The folder to write.", metavar="DIR", names=("--out", "-o"))

    # Which rows to make.
    lang: str | None = _option(None, "vi or zh.  [default: the recipe's, or vi]", metavar="CODE")
    recipe: "PathLike | Recipe" = _option(
        "default", "default, spelling, or a TOML file. For vi also no-accents, ocr, chat or paper.", metavar="NAME|FILE"
    )
    size: int | None = _option(None, "Training rows.  [default: every sentence]", type=int, least=1)
    seed: int = _option(0, "Changes the errors, but not the splits.", type=int)
    dictionary: PathLike | None = _option(None, "An earlier build's folder, or its confusions.tsv, to reuse.")
    exclude: PathLike | Iterable[PathLike] | None = _option(
        None, "A test set, none of whose sentences may get in.", type=list[str], metavar="FILE"
    )
    keep_script: bool = _option(
        False, "Leave Traditional Chinese as it is.  [default: convert it to Simplified]", type=bool
    )
    proofread: PathLike | ProofreadingModel | None = _option(
        None, "Keep out what this model marks, and save the errors that it mends in DIR/found.", metavar="MODEL"
    )
    generators: Mapping[str, Callable[..., Sequence[str]]] | None = None
    backtranslator: ErrorModel | None = None

    # How to read the inputs.
    format: str | None = _option(None, f"One of: {FORMAT_NAMES}.  [default: each file's own]", metavar="NAME")
    text_column: str | None = _option(
        None, "The column or key of the text; in pairs, of the wrong sentence. N counts from 1.", metavar="NAME|N"
    )
    no_header: bool = _option(False, "A table's first row is data, whatever it looks like.", type=bool)
    encoding: str = _option("utf-8", "For files with no byte-order mark, such as gb18030, cp1258 or utf-16-le.")
    source: str | None = _option(None, "The source of records that name none.")
    license: str | None = _option(None, "The licence of records that name none.", names=("--license", "--licence"))
    skip_bad: int = _option(0, "Set up to this many broken records aside.", type=int, metavar="N", least=0, most=10_000)

    # How to run. None of these changes a row.
    shards: int | None = _option(None, "Training shards.  [default: by the number of rows]", type=int, least=1)
    workers: int | None = _option(None, "Processes.  [default: every core that the input needs]", type=int, least=1)
    cache: PathLike | bool | None = _option(None, "Where to keep the cleaned corpus.", metavar="DIR")
    dask: str | None = _option(None, "Run on this Dask scheduler.", metavar="ADDRESS")
    overwrite: bool = _option(False, "Replace what an earlier run wrote there.", type=bool)
    beam_options: Sequence[str] = ()
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for name, flag in FLAGS.items():
            value = getattr(self, name)
            if value is None or flag.least is None:
                continue
            if value < flag.least or (flag.most is not None and value > flag.most):
                allowed = f"{flag.least} or more" if flag.most is None else f"from {flag.least} to {flag.most:,}"
                raise GecforgeError(f"{name} must be {allowed}, not {value}")


FLAGS: dict[str, Flag] = {each.name: each.metadata["flag"] for each in fields(BuildOptions) if each.metadata}
