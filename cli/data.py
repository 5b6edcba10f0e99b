"""Commands that build a dataset, show it and export it."""

import sys
import threading
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import gecforge
from gecforge.cli.options import Generators, Json, with_options
from gecforge.schemas.build_options import FLAGS
from gecforge.schemas.exceptions import GecforgeError, needing

Dataset = Annotated[str, Argument(metavar="DIR", help="A dataset.")]
Split = Annotated[str | None, Option(help="[default: the first, usually train]")]


@with_options(*FLAGS)
def build(
    context: Context,
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT]...", help="Files, folders or globs.  [default: a bundled sample]")
    ] = None,
    *,
    no_cache: Annotated[bool, Option("--no-cache", help="Keep no cleaned corpus, and use none.")] = False,
    backtranslate: Annotated[Path | None, Option(metavar="MODEL", help="Make the errors with this model.")] = None,
    generator: Generators = None,
    **options: Any,
) -> None:
    """Build a dataset from clean text. Options after -- go to Beam."""
    from gecforge.cli.display import print_summary, progress_bar

    started = time.perf_counter()
    if no_cache:
        if options["cache"]:
            raise GecforgeError("--cache and --no-cache contradict each other; give one")
        options["cache"] = False
    if backtranslate:
        options["backtranslator"] = gecforge.Backtranslator(backtranslate)
    if generator:
        from gecforge.pipelines.generators.functions import named_functions

        options["generators"] = named_functions(generator)
    with progress_bar() as progress:
        manifest = gecforge.build(inputs or None, beam_options=context.obj or (), progress=progress, **options)
    print_summary(manifest, options["out"])
    print(f"Took {time.perf_counter() - started:.1f} s.", file=sys.stderr)


def cluster(
    workers: Annotated[int | None, Option(min=1, help="Processes.  [default: one for each core]")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8786,
) -> None:
    """Start a Dask scheduler and workers on this machine, for build --dask. Ctrl-C stops them."""
    with needing("dask"):
        from gecforge.pipelines.beam.dask_cluster import key_file_of, loopback_cluster

    with loopback_cluster(workers, port) as address, suppress(KeyboardInterrupt):
        print(address, flush=True)
        print(f"Its key is in {key_file_of(address.rpartition(':')[2])}", file=sys.stderr)
        threading.Event().wait()


def show(
    folder: Dataset,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many examples.")] = 10,
    split: Split = None,
    kind: Annotated[str | None, Option("--type", "--rule", help="Only errors of this type or rule.")] = None,
    json: Json = False,
) -> None:
    """Print rows of a dataset, with their errors in colour."""
    from gecforge.cli.display import print_examples, print_json
    from gecforge.pipelines.dataset.viewing import examples

    (print_json if json else print_examples)(islice(examples(folder, split, kind), rows))


def export(
    folder: Dataset,
    format: Annotated[
        str, Option("--format", "-f", help="m2, conll, tsv or jsonl; or source or target, for line-aligned files.")
    ],
    split: Split = None,
) -> None:
    """Print one split in another format."""
    from gecforge.pipelines.dataset.exporting import export_utf8

    sys.stdout.buffer.writelines(export_utf8(folder, format, split))
