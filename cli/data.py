"""Commands that make and show errors."""

import sys
import threading
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import gecforge
from gecforge.cli.options import RECIPE_HELP, Encoding, Exclude, Json, Lang, License, Out, Overwrite, Source, TextColumn
from gecforge.schemas.exceptions import needing


def build(
    context: Context,
    out: Out,
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT]...", help="Files, folders or globs.  [default: a bundled sample]")
    ] = None,
    lang: Lang = None,
    recipe: Annotated[str, Option(metavar="NAME|FILE", help=RECIPE_HELP)] = "default",
    size: Annotated[int | None, Option(min=1, help="Training rows.  [default: every sentence]")] = None,
    seed: Annotated[int, Option(help="Changes the errors, but not the splits.")] = 0,
    workers: Annotated[int | None, Option(min=1, help="Processes.  [default: every core that the input needs]")] = None,
    shards: Annotated[int | None, Option(min=1, help="Training shards.  [default: by the number of rows]")] = None,
    text_column: TextColumn = "text",
    encoding: Encoding = "utf-8",
    source: Source = None,
    license: License = None,
    dictionary: Annotated[
        str | None, Option(help="An earlier build's folder, or its confusions.tsv, to reuse.")
    ] = None,
    exclude: Exclude = None,
    skip_bad: Annotated[int, Option(min=0, metavar="N", help="Set up to this many broken records aside.")] = 0,
    backtranslate: Annotated[Path | None, Option(metavar="MODEL", help="Make the errors with this model.")] = None,
    cache: Annotated[str | None, Option(metavar="DIR", help="Where to keep the cleaned corpus.")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Keep no cleaned corpus, and use none.")] = False,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Build a dataset from clean text. Options after -- go to Beam."""
    from gecforge.cli.display import print_summary, progress_bar

    started = time.perf_counter()
    with progress_bar() as progress:
        manifest = gecforge.build(
            inputs or None,
            out=out,
            lang=lang,
            recipe=recipe,
            size=size,
            seed=seed,
            workers=workers,
            shards=shards,
            text_column=text_column,
            encoding=encoding,
            source=source,
            license=license,
            dictionary=dictionary,
            exclude=exclude or (),
            skip_bad=skip_bad,
            backtranslator=gecforge.Backtranslator(backtranslate) if backtranslate else None,
            cache=False if no_cache else cache or True,
            dask=dask,
            overwrite=overwrite,
            beam_options=context.obj or (),
            progress=progress,
        )
    print_summary(manifest, out)
    print(f"Took {time.perf_counter() - started:.1f} s.", file=sys.stderr)


def cluster(
    workers: Annotated[int | None, Option(min=1, help="Processes.  [default: one for each core]")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8786,
) -> None:
    """Start a Dask scheduler and workers on this machine, for build --dask. Ctrl-C stops them."""
    with needing("dask"):
        from gecforge.pipelines.beam.cluster import loopback_cluster

    with loopback_cluster(workers, port) as address, suppress(KeyboardInterrupt):
        print(address, flush=True)
        threading.Event().wait()


def show(
    folder: Annotated[str, Argument(metavar="DIR", help="A dataset.")],
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many examples.")] = 10,
    split: Annotated[str | None, Option(help="[default: the first, usually train]")] = None,
    kind: Annotated[str | None, Option("--type", "--rule", help="Only errors of this type or rule.")] = None,
    json: Json = False,
) -> None:
    """Print rows of a dataset, with their errors in colour."""
    from gecforge.cli.display import print_examples, print_json
    from gecforge.pipelines.dataset.viewing import examples

    (print_json if json else print_examples)(islice(examples(folder, split, kind), rows))
